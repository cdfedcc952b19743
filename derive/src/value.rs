//! `#[derive(Value)]`. A struct is treated as an enum with one variant and no tag.

use crate::attributes::{TypeAttributes, for_each_setting, require_distinct};
use crate::field::{Field, Holder};
use crate::root::Exporter;
use crate::timeline;
use crate::tokens::mentions;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Generics, Result, parse_quote};

struct Variant<'a> {
    path: TokenStream,
    wire_name: String,
    span: Span,
    fields: Vec<Field<'a>>,
}

impl<'a> Variant<'a> {
    fn sent(&self) -> impl Iterator<Item = &Field<'a>> {
        self.fields.iter().filter(|field| !field.skip)
    }

    /// A pattern that binds the sent fields.
    fn pattern(&self) -> TokenStream {
        let (path, members) = (&self.path, self.sent().map(|field| &field.member));
        let bindings = self.sent().map(Field::binding);
        quote!(#path { #(#members: #bindings,)* .. })
    }

    /// An expression that makes each sent field with `make`, in order.
    fn construct(&self, make: impl Fn(&Field<'_>) -> TokenStream) -> TokenStream {
        let (path, members) = (&self.path, self.fields.iter().map(|field| &field.member));
        let values = self.fields.iter().map(|field| match field.skip {
            true => quote_spanned!(field.ty.span()=> ::core::default::Default::default()),
            false => make(field),
        });
        quote!(#path { #(#members: #values),* })
    }

    fn members(&self) -> TokenStream {
        let members = self.sent().map(|field| {
            let (name, codec, format) = (&field.wire_name, codec(field), stream_format(field));
            quote!(__value::schema::Member::new(#name, #codec::describe(#format, __ancestors)))
        });
        quote!(::std::vec![#(#members),*])
    }
}

fn codec(field: &Field<'_>) -> TokenStream {
    let (ty, encoding) = (field.ty, field.encoding());
    quote_spanned!(ty.span()=> <#encoding as __support::Encoding<#ty>>)
}

/// The field's own format, or else the one that the whole value was given.
fn format(field: &Field<'_>) -> TokenStream {
    let own = field.format();
    if field.has_own_format() { quote!(&#own) } else { quote!(__format) }
}

/// The same, unless the whole value is being saved exactly.
fn stream_format(field: &Field<'_>) -> TokenStream {
    let own = field.format();
    if field.has_own_format() { quote!(__format.of_part(&#own)) } else { quote!(__format) }
}

pub(crate) fn derive(input: &DeriveInput, exporter: Exporter) -> Result<TokenStream> {
    let attributes = TypeAttributes::parse(input, exporter)?;
    if let Some((span, _)) = attributes.since {
        let message = "a value is as old as the fields that hold it: put `since` on those";
        return Err(Error::new(span, message));
    }
    implement(input, &attributes).map(|(items, _)| items)
}

/// The implementation, and the generics under which it holds.
pub(crate) fn implement(
    input: &DeriveInput,
    attributes: &TypeAttributes,
) -> Result<(TokenStream, Generics)> {
    let variants = parse_variants(input)?;
    let fields: Vec<_> = variants.iter().flat_map(Variant::sent).collect();
    let items = fields.iter().map(|field| {
        let codec = codec(field);
        field.items(input, quote!(#codec::LAYOUT))
    });
    let layouts = fields.iter().map(|field| {
        let (codec, own) = (codec(field), field.format());
        if field.has_own_format() {
            quote!(#codec::LAYOUT.pinned(&#own))
        } else {
            quote!(#codec::LAYOUT)
        }
    });
    let layout = quote!(__support::Layout::EMPTY #(.then(#layouts))*);
    let name = &attributes.wire_name;
    let (tag, node, flat_form) = match &input.data {
        Data::Struct(_) => {
            let members = variants[0].members();
            let node =
                quote!(Struct { name: ::core::convert::From::from(#name), members: #members });
            let (flat_form, parts) =
                (flat_struct(&variants[0], layout), timeline::struct_parts(&fields, format));
            (None, node, quote!(#flat_form #parts))
        }
        _ => {
            let last = variants.len() as u32 - 1;
            let tag = quote!(__value::Word::up_to(#last));
            let names = variants.iter().map(|variant| &variant.wire_name);
            let members = variants.iter().map(Variant::members);
            let described =
                quote!(::std::vec![#(__value::schema::Variant::new(#names, #members)),*]);
            let node =
                quote!(Enum { name: ::core::convert::From::from(#name), variants: #described });
            let flat_form = match fields.is_empty() {
                true => flat_enum(&variants, &tag),
                false => {
                    quote!(const LAYOUT: __support::Layout = __support::Layout::bytes(#layout.kinds());)
                }
            };
            (Some(tag), node, flat_form)
        }
    };
    let stream_form = stream_form(&variants, tag);
    let generics = with_bounds(input, &fields);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let (ident, imports) = (&input.ident, attributes.root.imports());
    let implementation = quote! {
        #imports
        #(#items)*
        #[automatically_derived]
        impl #parameters __value::Value for #ident #arguments #bounds {
            const HAS_REFERENCES: bool = <Self as __value::Value>::LAYOUT.has_references();
            const KINDS_ON_HEAP: __support::Kinds = __support::Kinds::ANY;
            #flat_form
            #stream_form

            // Inline, so that no code is made for a type that nothing describes.
            #[inline]
            fn schema(__format: &__value::Format) -> __value::Schema {
                <Self as __value::Value>::describe(__format, &mut ::core::default::Default::default())
            }

            #[inline]
            fn describe(__format: &__value::Format, __ancestors: &mut __support::Ancestors) -> __value::Schema {
                __ancestors.enter::<Self>(#name, __format, |__ancestors| __value::schema::Node::#node)
            }
        }
    };
    Ok((implementation, generics))
}

fn parse_variants(input: &DeriveInput) -> Result<Vec<Variant<'_>>> {
    let span = input.ident.span();
    let source = match &input.data {
        Data::Struct(data) => {
            let fields = Field::parse_all(&data.fields, Holder::Value, 0)?;
            return Ok(vec![Variant {
                path: quote!(Self),
                wire_name: String::new(),
                span,
                fields,
            }]);
        }
        Data::Enum(data) if !data.variants.is_empty() => &data.variants,
        Data::Enum(_) => return Err(Error::new(span, "an enum needs a variant to be sent")),
        Data::Union(_) => return Err(Error::new(span, "a union cannot be sent: use an enum")),
    };
    let (mut variants, mut serial) = (Vec::new(), 0);
    for variant in source {
        let ident = &variant.ident;
        let mut wire_name = ident.unraw().to_string();
        for_each_setting(&variant.attrs, "net", |setting| match setting.key.as_str() {
            "name" => setting.name().map(|name| wire_name = name),
            "since" => setting.error(
                "an older build could not read a new variant: add a field of a new type to the \
                 component with `#[net(since = …)]`, or a new call with `#[rpc(since = …)]`",
            ),
            _ => setting.error("a variant takes only `name = \"…\"`: formats go on its fields"),
        })?;
        let fields = Field::parse_all(&variant.fields, Holder::Value, serial)?;
        serial += fields.len();
        variants.push(Variant {
            path: quote!(Self::#ident),
            wire_name,
            span: ident.span(),
            fields,
        });
    }
    require_distinct(variants.iter().map(|variant| (variant.wire_name.as_str(), variant.span)))?;
    Ok(variants)
}

/// Requires each generic field to be a value. Said of a recursive field, that would be circular, so
/// its parameters are bound instead.
fn with_bounds(input: &DeriveInput, fields: &[&Field<'_>]) -> Generics {
    let mut generics = input.generics.clone();
    let bounds = &mut generics.make_where_clause().predicates;
    for field in fields.iter().filter(|field| field.is_generic(input)) {
        let (ty, encoding) = (field.ty, field.encoding());
        if !mentions(ty, &|ident| ident == "Self" || *ident == input.ident) {
            bounds.push(match field.is_coded() {
                true => parse_quote!(#encoding: __support::Encoding<#ty>),
                false => parse_quote!(#ty: __value::Value),
            });
            continue;
        }
        for parameter in input.generics.type_params().map(|parameter| &parameter.ident) {
            bounds.push(parse_quote!(#parameter: __value::Value));
        }
    }
    generics
}

/// `write`, `read` and `references`.
fn stream_form(variants: &[Variant<'_>], tag: Option<TokenStream>) -> TokenStream {
    let patterns: Vec<_> = variants.iter().map(Variant::pattern).collect();
    let writes = variants.iter().zip(0u32..).map(|(variant, index)| {
        let tag = tag.iter();
        let parts = variant.sent().map(|field| {
            let (codec, binding, format) = (codec(field), field.binding(), stream_format(field));
            quote!(#codec::write(#binding, #format, __out))
        });
        quote!({ #(#tag.write(#index, __out);)* __value::Fit::Exact #(.and(#parts))* })
    });
    let visits = variants.iter().map(|variant| {
        let (codecs, bindings) = (variant.sent().map(codec), variant.sent().map(Field::binding));
        quote!({ #(#codecs::references(#bindings, __visit);)* })
    });
    let index = tag.as_ref().map_or(quote!(0u32), |tag| quote!(#tag.read(__input)?));
    let read = by_index(variants, index, |field| {
        let (codec, format) = (codec(field), stream_format(field));
        quote!(#codec::read(#format, __input)?)
    });
    quote! {
        #[inline]
        fn write(&self, __format: &__value::Format, __out: &mut __netcore::BitWriter) -> __value::Fit {
            match self { #(#patterns => #writes)* }
        }

        #[inline]
        fn read(
            __format: &__value::Format,
            __input: &mut __netcore::BitReader<'_>,
        ) -> ::core::result::Result<Self, __netcore::DecodeError> {
            #read
        }

        #[inline]
        fn references(&self, __visit: &mut dyn ::core::ops::FnMut(__netcore::value::Reference)) {
            match self { #(#patterns => #visits)* }
        }
    }
}

/// Constructs the variant numbered `index`.
fn by_index(
    variants: &[Variant<'_>],
    index: TokenStream,
    make: impl Fn(&Field<'_>) -> TokenStream,
) -> TokenStream {
    let values = variants.iter().map(|variant| variant.construct(&make));
    let indices = 0..variants.len() as u32;
    quote! {
        match #index {
            #(#indices => ::core::result::Result::Ok(#values),)*
            _ => ::core::result::Result::Err(__netcore::DecodeError::Invalid("enum variant")),
        }
    }
}

fn flat_struct(variant: &Variant<'_>, layout: TokenStream) -> TokenStream {
    let (codecs, formats) = (variant.sent().map(codec), variant.sent().map(format));
    let words = quote!(#(#codecs::words(#formats, __words);)*);
    let parts = variant.sent().map(|field| {
        let (codec, member, format) = (codec(field), &field.member, format(field));
        quote!(#codec::pack(&self.#member, #format, #codec::LAYOUT.take_mut(#format, &mut __words)))
    });
    let value = variant.construct(|field| {
        let (codec, format) = (codec(field), format(field));
        quote!(#codec::unpack(#format, #codec::LAYOUT.take(#format, &mut __words))?)
    });
    let pack = quote!(__value::Fit::Exact #(.and(#parts))*);
    flat_form(layout, words, pack, quote!(::core::result::Result::Ok(#value)))
}

fn flat_enum(variants: &[Variant<'_>], tag: &TokenStream) -> TokenStream {
    let (patterns, indices) = (variants.iter().map(Variant::pattern), 0..variants.len() as u32);
    flat_form(
        quote!(__support::Layout::flat(1, __support::Kinds::NONE)),
        quote!(__words.push(#tag);),
        quote!(__words[0] = match self { #(#patterns => #indices,)* }; __value::Fit::Exact),
        by_index(variants, quote!(__words[0]), |_| TokenStream::new()),
    )
}

fn flat_form(
    layout: TokenStream,
    words: TokenStream,
    pack: TokenStream,
    unpack: TokenStream,
) -> TokenStream {
    quote! {
        const LAYOUT: __support::Layout = #layout;

        fn words(__format: &__value::Format, __words: &mut ::std::vec::Vec<__value::Word>) {
            #words
        }

        #[inline(always)]
        fn pack(&self, __format: &__value::Format, mut __words: &mut [u32]) -> __value::Fit {
            #pack
        }

        #[inline(always)]
        fn unpack(
            __format: &__value::Format,
            mut __words: &[u32],
        ) -> ::core::result::Result<Self, __netcore::DecodeError> {
            #unpack
        }
    }
}
