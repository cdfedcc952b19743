//! What `interpolate` and `predict` add to a component, and how a struct comes apart for the first.

use crate::field::Field;
use crate::tokens::{naming_self, require};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::DeriveInput;
use syn::spanned::Spanned;

/// The items of `Replicate` that are about marked fields. `fields` are those that are sent.
pub(crate) fn items(fields: &[Field<'_>]) -> TokenStream {
    [predicted(fields), tolerances(fields), interpolated(fields)].into_iter().flatten().collect()
}

fn predicted(fields: &[Field<'_>]) -> Option<TokenStream> {
    let marked = fields.iter().enumerate().filter(|(_, field)| field.predict.is_some());
    let indices = Vec::from_iter(marked.map(|(index, _)| index));
    (!indices.is_empty()).then(|| quote!(const PREDICTED: &'static [usize] = &[#(#indices),*];))
}

fn tolerances(fields: &[Field<'_>]) -> Option<TokenStream> {
    let arms = Vec::from_iter(fields.iter().enumerate().filter_map(|(index, field)| {
        let ((_, tolerance), ty, format) = (field.tolerance.as_ref()?, field.ty, field.format());
        let is_within = quote_spanned!(ty.span()=> __support::is_within::<#ty>);
        Some(quote!(#index => #is_within(&#format, (#tolerance) as f64, __one, __other),))
    }));
    (!arms.is_empty()).then(|| {
        quote! {
            #[allow(clippy::unnecessary_cast)]
            fn is_within_tolerance(__field: usize, __one: &[u32], __other: &[u32]) -> bool {
                match __field {
                    #(#arms)*
                    _ => false,
                }
            }
        }
    })
}

fn interpolated(fields: &[Field<'_>]) -> Option<TokenStream> {
    let marked = fields.iter().enumerate().filter(|(_, field)| field.interpolate.is_some());
    let (indices, marked): (Vec<_>, Vec<_>) = marked.unzip();
    let parts = Vec::from_iter(marked.iter().map(|field| field.parts()));
    let formats = Vec::from_iter(marked.iter().map(|field| field.format()));
    let members = Vec::from_iter(marked.iter().map(|field| &field.member));
    (!marked.is_empty()).then(|| {
        quote! {
            const INTERPOLATED: &'static [(usize, __value::Curve)] =
                &[#((#indices, #parts::SPLIT.curve(&#formats))),*];

            fn drawn_kinds(__field: usize, __kinds: &mut ::std::vec::Vec<__support::PartKind>) {
                #(if __field == #indices {
                    #parts::kinds(&#formats, __kinds);
                })*
            }

            #[inline]
            fn drawn_part(
                __self: &Self,
                __field: usize,
                __nth: usize,
                __bytes: ::core::option::Option<&mut __netcore::BitWriter>,
            ) -> [f64; 4] {
                match __field {
                    #(#indices => #parts::get(&__self.#members, &#formats, __nth, __bytes),)*
                    _ => [0.0; 4],
                }
            }

            #[inline]
            fn set_drawn_parts(__self: &mut Self, __field: usize, __parts: &[__support::Part<'_>]) {
                #(if __field == #indices {
                    #parts::set(&mut __self.#members, &#formats, __parts);
                })*
            }

            fn axes(&self, __field: usize) -> [f64; 4] {
                #(if __field == #indices && #parts::SPLIT.is_axes() {
                    return #parts::get(&self.#members, &#formats, 0, ::core::option::Option::None);
                })*
                [0.0; 4]
            }

            fn set_axes(&mut self, __field: usize, __axes: [f64; 4]) {
                #(if __field == #indices && #parts::SPLIT.is_axes() {
                    #parts::set(&mut self.#members, &#formats, &[__support::Part::Axes(__axes)]);
                })*
            }
        }
    })
}

/// The items of `Value` by which a struct is drawn field by field, each in its `format`.
pub(crate) fn struct_parts(
    fields: &[&Field<'_>],
    format: fn(&Field<'_>) -> TokenStream,
) -> TokenStream {
    let parts = Vec::from_iter(fields.iter().map(|field| field.parts()));
    let formats = Vec::from_iter(fields.iter().map(|field| format(field)));
    let members = Vec::from_iter(fields.iter().map(|field| &field.member));
    quote! {
        const DRAWN_SPLIT: __support::Split = __support::Split::FIELDS #(.then(#parts::SPLIT))*;

        fn drawn_kinds(__format: &__value::Format, __kinds: &mut ::std::vec::Vec<__support::PartKind>) {
            #(#parts::kinds(#formats, __kinds);)*
        }

        #[inline]
        fn drawn_part(
            __self: &Self,
            __format: &__value::Format,
            mut __nth: usize,
            __bytes: ::core::option::Option<&mut __netcore::BitWriter>,
        ) -> [f64; 4] {
            #(if #parts::SPLIT.has(&mut __nth) {
                return #parts::get(&__self.#members, #formats, __nth, __bytes);
            })*
            [0.0; 4]
        }

        #[inline]
        fn set_drawn_parts(__self: &mut Self, __format: &__value::Format, mut __parts: &[__support::Part<'_>]) {
            #(#parts::set(&mut __self.#members, #formats, #parts::SPLIT.take(&mut __parts));)*
        }
    }
}

/// Items that fail to compile if the field's type does not suit its `predict` or its `tolerance`.
pub(crate) fn check(field: &Field<'_>, holder: &DeriveInput, layout: TokenStream) -> TokenStream {
    let (ty, format, mut checks) = (field.ty, field.format(), TokenStream::new());
    let is_known = !field.is_generic(holder);
    if let Some(span) = field.predict.filter(|_| is_known) {
        let message = "`predict` is for fields of fixed size: numbers, enums without fields, and \
                       arrays, options and structs of them";
        checks.extend(require(span, quote!(#layout.words(&#format) > 0), message));
    }
    let Some((span, tolerance)) = &field.tolerance else { return checks };
    let tolerance = naming_self(tolerance, &holder.ident);
    let is_positive = quote! {{
        #[allow(clippy::unnecessary_cast)]
        let tolerance = (#tolerance) as f64;
        tolerance.is_finite() && tolerance > 0.0
    }};
    let message = "`tolerance` must be a positive number, such as `tolerance = 0.01`";
    checks.extend(require(*span, is_positive, message));
    let message = "`tolerance` is for what has a distance: a number, an angle, a vector, a \
                   quaternion, or an array of them. Give each part of a struct a field of its own";
    let is_measured = quote!(<#ty as __value::Value>::DRAWN_SPLIT.is_measured());
    checks.extend(is_known.then(|| require(*span, is_measured, message)));
    checks
}
