//! `#[derive(Replicate)]`. Each method hands every field to its `Property` in turn.

use crate::attributes::TypeAttributes;
use crate::field::{Field, Holder};
use crate::root::Exporter;
use crate::timeline;
use crate::tokens::naming_self;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Generics, Result, parse_quote};

fn property(field: &Field<'_>) -> TokenStream {
    let (ty, encoding) = (field.ty, field.encoding());
    quote_spanned!(ty.span()=> <#ty as __state::__private::Property<#encoding>>)
}

pub(crate) fn derive(input: &DeriveInput, exporter: Exporter) -> Result<TokenStream> {
    let TypeAttributes { wire_name, root, since } = TypeAttributes::parse(input, exporter)?;
    let ident = &input.ident;
    let Data::Struct(data) = &input.data else {
        let message =
            "a component is a struct: derive `Value` for this, and make it a field of one";
        return Err(Error::new(ident.span(), message));
    };
    let mut fields = Field::parse_all(&data.fields, Holder::Component, 0)?;
    let location = location(&fields)?;
    fields.retain(Field::is_saved);
    let generics = with_bounds(input, &fields);
    let (saved_items, saved_form) = saved_form(input, &generics, &fields).unzip();
    fields.retain(|field| !field.skip);

    let members: Vec<_> = fields.iter().map(|field| &field.member).collect();
    let properties: Vec<_> = fields.iter().map(property).collect();
    let specs: Vec<_> = (0..fields.len()).map(|index| format_ident!("__SPEC{index}")).collect();
    let items = fields.iter().enumerate().map(|(index, field)| {
        let (name, format, spec) = (&field.wire_name, field.format(), &specs[index]);
        let condition = field.condition.clone().unwrap_or(quote!(__state::Condition::Always));
        let notify = field.notify.clone().unwrap_or(format_ident!("Never"));
        let resets = field.reset.is_some();
        let since = field.since.as_ref().map_or(quote!(0), |since| naming_self(since, ident));
        let (property, condition) = (&properties[index], naming_self(condition, ident));
        let checks = field.items(input, quote!(#property::LAYOUT));
        let predictable = timeline::check(field, input, quote!(#property::LAYOUT));
        quote! {
            #checks
            #predictable
            const #spec: __state::__private::Spec = __state::__private::Spec {
                index: #index,
                name: #name,
                format: #format,
                condition: #condition,
                resets: #resets,
                since: #since,
                notify: __state::__private::Notify::#notify,
            };
        }
    });
    let notifies = fields.iter().any(|field| field.notify.is_some());
    let marked = timeline::items(&fields);
    let since = since.map(|(_, since)| quote!(const SINCE_REVISION: u32 = #since;));
    let (reset, types) = (reset(&fields), fields.iter().map(|field| field.ty));
    let (imports, state) = (root.imports(), root.reppropagate());
    let wire_name = with_arguments(&wire_name, &input.generics);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let state_items = state_items(&fields, &specs, quote!(self));
    Ok(quote! {
        #imports
        use #state as __state;
        #(#items)*
        #saved_items
        #[automatically_derived]
        impl #parameters __state::Replicate for #ident #arguments #bounds {
            const MAY_NOTIFY: bool = #notifies || <Self as __state::Replicate>::HAS_ENTRIES;
            const FIELD_SPANS: &'static [(usize, usize)] =
                &[#((::core::mem::offset_of!(Self, #members), ::core::mem::size_of::<#types>())),*];
            #since
            #location
            #marked
            #reset

            fn wire_name() -> ::std::borrow::Cow<'static, str> {
                #wire_name
            }

            #state_items
            #saved_form
        }
    })
}

/// The items that carry state, for the `fields` of `holder`.
fn state_items(fields: &[Field<'_>], specs: &[Ident], holder: TokenStream) -> TokenStream {
    let members: Vec<_> = fields.iter().map(|field| &field.member).collect();
    let properties: Vec<_> = fields.iter().map(property).collect();
    let indices: Vec<_> = (0..fields.len()).collect();
    let result = quote!(::core::result::Result<(), __netcore::DecodeError>);
    let changes = quote!(&mut dyn ::core::ops::FnMut(__state::Change));
    quote! {
        const WORDS: usize = 0 #(+ #properties::LAYOUT.words(&#specs.format))*;
        const HAS_ENTRIES: bool = false #(|| #properties::LAYOUT.words(&#specs.format) == 0)*;

        fn fields() -> ::std::vec::Vec<__state::component::Field> {
            ::std::vec![#(#properties::field(&#specs)),*]
        }

        #[inline]
        fn pack(&self, __words: &mut [u32], __clamped: &mut impl ::core::ops::FnMut(usize)) {
            let mut __words = &mut __words[..<Self as __state::Replicate>::WORDS];
            #(if #properties::pack(&#holder.#members, &#specs, &mut __words).is_clamped() {
                __clamped(#indices);
            })*
        }

        fn write_entries(&mut self, __whole: bool, __sink: &mut dyn __state::component::EntrySink) {
            #(#properties::write_entries(&mut #holder.#members, &#specs, __whole, __sink);)*
        }

        #[inline]
        fn apply_words(
            &mut self,
            __old: ::core::option::Option<&[u32]>,
            __new: &[u32],
            __granted: &impl ::core::ops::Fn(usize) -> bool,
            __changes: #changes,
        ) -> #result {
            let mut __words = __state::__private::Received::new::<Self>(__old, __new)?;
            #(#properties::apply_words::<Self>(
                &mut #holder.#members, &#specs, &mut __words, __granted, __changes,
            )?;)*
            ::core::result::Result::Ok(())
        }

        fn apply_entries(
            &mut self,
            __field: usize,
            __edits: &[__state::component::EntryEdit<'_>],
            __changes: #changes,
        ) -> #result {
            match __field {
                #(#indices => #properties::apply_entries::<Self>(
                    &mut #holder.#members, &#specs, __edits, __changes,
                ),)*
                _ => ::core::result::Result::Err(__netcore::DecodeError::Invalid("field")),
            }
        }

        #[inline]
        fn references(
            &self,
            __field: usize,
            __visit: &mut dyn ::core::ops::FnMut(__netcore::value::Reference),
        ) {
            #(if __field == #indices {
                #properties::references(&#holder.#members, __visit);
            })*
        }
    }
}

/// If a field is marked `save_exact`: a wrapper whose fields are those that are saved, and the method that names it.
fn saved_form(
    input: &DeriveInput,
    generics: &Generics,
    fields: &[Field<'_>],
) -> Option<(TokenStream, TokenStream)> {
    fields.iter().find(|field| field.save_exact)?;
    let specs: Vec<_> = (0..fields.len()).map(|index| format_ident!("__SAVED{index}")).collect();
    let items = fields.iter().zip(&specs).enumerate().map(|(index, (field, spec))| {
        let (name, own, property) = (&field.wire_name, field.format(), property(field));
        let format = if field.save_exact { quote!(__value::Format::LOSSLESS) } else { quote!(#own) };
        let checks = field.skip.then(|| field.items(input, quote!(#property::LAYOUT)));
        quote! {
            #checks
            const #spec: __state::__private::Spec = __state::__private::Spec::saved(#index, #name, #format);
        }
    });
    let (ident, state_items) = (&input.ident, state_items(fields, &specs, quote!(self.0)));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let (declared, own_bounds) = (&input.generics, &input.generics.where_clause);
    let (visibility, component) = (&input.vis, quote!(#ident #arguments));
    let wrapper = quote! {
        #(#items)*
        #visibility struct __Saved #declared(#component) #own_bounds;

        impl #parameters ::core::default::Default for __Saved #arguments #bounds {
            fn default() -> Self {
                Self(::core::default::Default::default())
            }
        }

        impl #parameters __state::__private::SavedForm for __Saved #arguments #bounds {
            type Of = #component;

            fn wrap(__component: Self::Of) -> Self {
                Self(__component)
            }

            fn unwrap(self) -> Self::Of {
                self.0
            }
        }

        impl #parameters __state::Replicate for __Saved #arguments #bounds {
            fn wire_name() -> ::std::borrow::Cow<'static, str> {
                <#component as __state::Replicate>::wire_name()
            }

            #state_items
        }
    };
    let method = quote! {
        fn saved_form<__V: __state::__private::FormVisitor<Self>>(__visitor: __V) -> ::core::option::Option<__V::Output> {
            ::core::option::Option::Some(__visitor.visit::<__Saved #arguments>())
        }
    };
    Some((wrapper, method))
}

/// The trait's own `reset_field` leaves a default as the wire would round it. This one then makes it exact.
fn reset(fields: &[Field<'_>]) -> Option<TokenStream> {
    let marked = fields.iter().enumerate().filter(|(_, field)| field.reset.is_some());
    let (indices, members): (Vec<_>, Vec<_>) =
        marked.map(|(at, field)| (at, &field.member)).unzip();
    (!indices.is_empty()).then(|| {
        quote! {
            fn reset_field(
                &mut self,
                __field: usize,
                __changes: &mut dyn ::core::ops::FnMut(__state::Change),
            ) -> ::core::result::Result<(), __netcore::DecodeError> {
                let mut __default = <Self as ::core::default::Default>::default();
                __state::__private::reset_field(self, &mut __default, __field, __changes)?;
                #(if __field == #indices {
                    ::core::mem::swap(&mut self.#members, &mut __default.#members);
                })*
                ::core::result::Result::Ok(())
            }
        }
    })
}

/// `LOCATION_FIELD` and `location`.
fn location(fields: &[Field<'_>]) -> Result<TokenStream> {
    let mut marked = fields.iter().filter_map(|field| Some((field.location?, field)));
    let (first, second) = (marked.next(), marked.next());
    if let Some((span, _)) = second {
        return Err(Error::new(
            span,
            "an actor has one location: remove `location` from one field",
        ));
    }
    let name = first.iter().map(|(_, field)| &field.wire_name);
    let location = first.map_or(quote!(None), |(_, Field { member, ty, .. })| {
        quote!(Some(__state::__private::locate::<#ty>(&self.#member)))
    });
    Ok(quote! {
        #(const LOCATION_FIELD: ::core::option::Option<&'static str> = ::core::option::Option::Some(#name);)*

        #[inline]
        fn location(&self) -> ::core::option::Option<__netcore::Location> {
            ::core::option::Option::#location
        }
    })
}

/// The wire name, followed by the generic arguments that tell one instance from another.
fn with_arguments(name: &str, generics: &Generics) -> TokenStream {
    let types = generics.type_params().map(|parameter| &parameter.ident);
    let constants = generics.const_params().map(|parameter| &parameter.ident);
    let arguments: Vec<_> = types
        .map(|ty| quote!(__support::short_type_name::<#ty>()))
        .chain(constants.map(|constant| quote!(::std::format!("{}", #constant))))
        .collect();
    if arguments.is_empty() {
        return quote!(::std::borrow::Cow::Borrowed(#name));
    }
    quote!(::std::borrow::Cow::Owned(::std::format!("{}<{}>", #name, [#(#arguments),*].join(", "))))
}

fn with_bounds(input: &DeriveInput, fields: &[Field<'_>]) -> Generics {
    let mut generics = input.generics.clone();
    if generics.params.is_empty() {
        return generics;
    }
    let bounds = &mut generics.make_where_clause().predicates;
    let (ident, (_, arguments, _)) = (&input.ident, input.generics.split_for_impl());
    bounds.push(
        parse_quote!(#ident #arguments: ::core::default::Default + ::core::marker::Send + 'static),
    );
    for field in fields.iter().filter(|field| field.is_generic(input)) {
        let (ty, encoding) = (field.ty, field.encoding());
        bounds.push(parse_quote!(#ty: __state::__private::Property<#encoding>));
        match field.is_coded() {
            _ if field.interpolate.is_none() && field.tolerance.is_none() => {}
            true => bounds.push(parse_quote!(#encoding: __support::Encoding<#ty>)),
            false => bounds.push(parse_quote!(#ty: __value::Value)),
        }
    }
    generics
}
