//! Small operations on token streams, for which syn's `full` feature is not worth its build time.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};

/// Whether any identifier in `tokens` passes `test`.
pub(crate) fn mentions(tokens: impl ToTokens, test: &dyn Fn(&Ident) -> bool) -> bool {
    tokens.into_token_stream().into_iter().any(|token| match token {
        TokenTree::Ident(ident) => test(&ident),
        TokenTree::Group(group) => mentions(group.stream(), test),
        _ => false,
    })
}

/// Replaces `Self`, for use outside an `impl`.
pub(crate) fn naming_self(tokens: impl ToTokens, name: &Ident) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(ident) if ident == "Self" => name.clone().into(),
        TokenTree::Group(group) => {
            let mut inner = Group::new(group.delimiter(), naming_self(group.stream(), name));
            inner.set_span(group.span());
            inner.into()
        }
        other => other,
    };
    tokens.into_token_stream().into_iter().map(replace).collect()
}

/// A type as it is written, without spaces and module paths.
pub(crate) fn short_name(tokens: impl ToTokens) -> String {
    let mut name = String::new();
    for piece in tokens.into_token_stream().to_string().replace(char::is_whitespace, "").split("::")
    {
        name.truncate(name.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len());
        name.push_str(piece);
    }
    name
}

/// An item that fails to compile, pointing at `span`, unless the constant `condition` holds.
pub(crate) fn require(span: Span, condition: TokenStream, message: &str) -> TokenStream {
    quote_spanned!(span=> const _: () = if !(#condition) { ::core::panic!("{}", #message) };)
}
