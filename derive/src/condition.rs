//! `when = OwnerOnly | Custom(3)`.

use crate::attributes::Setting;
use crate::tokens::require;
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Result, Token, parenthesized, token};

const CONDITIONS: [&str; 17] = [
    "Always",
    "Never",
    "InitialOnly",
    "OwnerOnly",
    "SkipOwner",
    "SimulatedOnly",
    "AutonomousOnly",
    "SimulatedOrPhysics",
    "InitialOrOwner",
    "Viewed",
    "Group",
    "Chosen",
    "Predicted",
    "Custom",
    "ReplayOnly",
    "ReplayOrOwner",
    "SkipReplay",
];

/// A constant expression of type `Condition`, given that reppropagate is `__state`.
pub(crate) fn parse(setting: &Setting<'_>) -> Result<TokenStream> {
    let input = setting.input("OwnerOnly")?;
    let terms = Punctuated::<_, Token![|]>::parse_separated_nonempty_with(input, |input| {
        let name: Ident = input.parse()?;
        if !CONDITIONS.iter().any(|condition| name == condition) {
            let message =
                format!("`{name}` is not a condition: write one of {}", CONDITIONS.join(", "));
            return Err(Error::new(name.span(), message));
        }
        if name != "Custom" || !input.peek(token::Paren) {
            return Ok(quote!(__state::Condition::#name));
        }
        let switch;
        parenthesized!(switch in input);
        let switch: Expr = switch.parse()?;
        let exists = quote!((#switch) < __state::Condition::SWITCHES);
        let check =
            require(name.span(), exists, "an actor's switches are `Custom(0)` to `Custom(15)`");
        Ok(quote!({ #check __state::Condition::custom(#switch) }))
    })?;
    let terms = terms.iter();
    Ok(quote!(__state::Condition::Never #(.or(#terms))*))
}
