//! The attributes that make up a field's `Format`.

use crate::attributes::Setting;
use crate::tokens::require;
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Error, Expr, LitInt, Result, Token};

const DEFAULT_BITS: u32 = 12;

#[derive(Default)]
pub(crate) struct FormatAttributes {
    /// `angle`, `unit_vector` or `quaternion`.
    shape: Option<Ident>,
    bits: Option<(Span, Expr)>,
    step: Option<(Span, Expr)>,
    range: Option<(Span, [TokenStream; 2])>,
    max_len: Option<(Span, Expr)>,
    /// The last of all these.
    pub(crate) span: Option<Span>,
}

impl FormatAttributes {
    /// Takes the setting if it is part of a format.
    pub(crate) fn take(&mut self, setting: &Setting<'_>) -> Result<bool> {
        let span = setting.span();
        match setting.key.as_str() {
            key @ ("angle" | "unit_vector" | "quaternion") => {
                setting.flag()?;
                if let Some(other) = self.shape.replace(Ident::new(key, span)) {
                    return setting.error(format!("a field is `{other}` or `{key}`: remove one"));
                }
            }
            "bits" => self.bits = Some((span, setting.value("16")?)),
            "step" => self.step = Some((span, setting.value("0.01")?)),
            "range" => self.range = Some((span, parse_range(setting)?)),
            "max_len" => self.max_len = Some((span, setting.value("32")?)),
            _ => return Ok(false),
        }
        self.span = Some(span);
        Ok(true)
    }

    /// Refuses attributes that contradict each other.
    pub(crate) fn check(&self) -> Result<()> {
        let numeric =
            self.step.as_ref().map(|step| step.0).or(self.range.as_ref().map(|range| range.0));
        match (&self.shape, numeric, &self.bits) {
            (Some(shape), Some(span), _) => {
                let message =
                    format!("`{shape}` has its own range and step: write `bits = 16` to refine it");
                Err(Error::new(span, message))
            }
            (None, _, Some((span, _))) => Err(Error::new(
                *span,
                "`bits` goes with `angle`, `unit_vector` or `quaternion`: \
                 give other numbers a `range`, and floats a `step`",
            )),
            _ => Ok(()),
        }
    }

    /// A constant expression of type `Format`.
    pub(crate) fn expression(&self) -> TokenStream {
        let mut format = match (&self.shape, &self.bits) {
            (Some(shape), Some((_, bits))) => quote!(__value::Format::#shape(#bits)),
            (Some(shape), None) => quote!(__value::Format::#shape(#DEFAULT_BITS)),
            (None, _) => quote!(__value::Format::EXACT),
        };
        if let Some((_, step)) = &self.step {
            format.extend(quote!(.with_step((#step) as f64)));
        }
        if let Some((_, [min, max])) = &self.range {
            let ([min_float, min_integer], [max_float, max_integer]) = (bound(min), bound(max));
            format.extend(
                quote!(.with_bounds((#min_float, #max_float), (#min_integer, #max_integer))),
            );
        }
        if let Some((_, max_len)) = &self.max_len {
            format.extend(quote!(.with_max_len(#max_len)));
        }
        format
    }

    /// Items that fail to compile if the constant `format` makes no sense, or does not suit a type
    /// with this `layout`.
    pub(crate) fn checks(&self, format: &Ident, layout: Option<TokenStream>) -> TokenStream {
        let Some(span) = self.span else { return TokenStream::new() };
        let mut checks = quote_spanned! {span=>
            const _: () = if let ::core::option::Option::Some(problem) = #format.problem() {
                ::core::panic!("{}", problem)
            };
        };
        let Some(layout) = layout else { return checks };
        let mut needs = |span: Span, kinds: TokenStream, message: &str| {
            checks.extend(require(
                span,
                quote!(#layout.kinds().has(__support::Kinds::#kinds)),
                message,
            ));
        };
        if let Some((span, _)) = self.step {
            needs(span, quote!(FLOAT), "`step` is for floats: give an integer a `range = 0..=100`");
        }
        if let Some((span, _)) = self.range {
            needs(
                span,
                quote!(NUMBER),
                "`range` is for numbers: limit a string or a collection with `max_len = 32`",
            );
        }
        if let Some((span, _)) = self.max_len {
            needs(
                span,
                quote!(LENGTH),
                "`max_len` is for strings and collections that are sent whole: give a number a `range = 0..=100`",
            );
        }
        if let Some(shape) = &self.shape {
            let (kinds, message) = match shape.to_string().as_str() {
                "angle" => (quote!(FLOAT), "`angle` is for radians in an `f32` or an `f64`"),
                "unit_vector" => {
                    (quote!(VECTOR), "`unit_vector` is for two or three floats, such as `[f32; 3]`")
                }
                _ => (quote!(QUATERNION), "`quaternion` is for four floats, such as `[f32; 4]`"),
            };
            needs(shape.span(), kinds, message);
        }
        checks
    }
}

fn parse_range(setting: &Setting<'_>) -> Result<[TokenStream; 2]> {
    let input = setting.input("0..=100")?;
    let [mut min, mut max] = [TokenStream::new(), TokenStream::new()];
    let at_end = || input.is_empty() || input.peek(Token![,]);
    while !at_end() && !input.peek(Token![..]) {
        input.parse::<TokenTree>()?.to_tokens(&mut min);
    }
    if input.parse::<Option<Token![..=]>>()?.is_some() {
        while !at_end() {
            input.parse::<TokenTree>()?.to_tokens(&mut max);
        }
    }
    if min.is_empty() || max.is_empty() {
        return setting.error("a range includes both of its ends: write `range = 0..=100`");
    }
    Ok([min, max])
}

/// A bound as an `f64` and as an `i128`, whichever type it was written in.
fn bound(bound: &TokenStream) -> [TokenStream; 2] {
    // Cast straight to a float, an integer literal would be an `i32`.
    let is_integer = syn::parse2::<LitInt>(bound.clone()).is_ok();
    let float = if is_integer { quote!((#bound) as i128 as f64) } else { quote!((#bound) as f64) };
    [float, quote!((#bound) as i128)]
}
