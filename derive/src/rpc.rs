//! `#[derive(Rpc)]`: a value, its declaration and its check.

use crate::attributes::{Setting, TypeAttributes, for_each_setting};
use crate::root::Exporter;
use crate::value;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Error, Expr, Result, Type, parse_quote};

/// What `#[rpc(…)]` says.
#[derive(Default)]
struct Call {
    name: Option<String>,
    since: Option<Expr>,
    /// A variant of `Target`.
    target: Option<&'static str>,
    reliable: Option<Span>,
    lane: Option<(Span, String)>,
    wait: Option<Span>,
    skip_lingering: Option<Span>,
    validate: Option<Expr>,
    /// Whether a failed check kicks.
    on_invalid: Option<(Span, bool)>,
    world: Option<(Span, Type)>,
    reply: Option<(Span, Type)>,
}

impl Call {
    fn take(&mut self, setting: &Setting<'_>) -> Result<()> {
        let span = setting.span();
        match setting.key.as_str() {
            "server" => self.aim(setting, "Server")?,
            "client" => self.aim(setting, "Client")?,
            "multicast" => self.aim(setting, "Multicast")?,
            "reliable" => self.reliable = setting.flag()?,
            "lane" => self.lane = Some((span, setting.name()?)),
            "wait" => self.wait = setting.flag()?,
            "skip_lingering" => self.skip_lingering = setting.flag()?,
            "validate" => self.validate = Some(setting.value("Self::is_legal")?),
            "on_invalid" => {
                self.on_invalid = Some((span, setting.choice(["reject", "kick"])? == 1))
            }
            "world" => self.world = Some((span, setting.value("MyWorld")?)),
            "reply" => self.reply = Some((span, setting.value("MyReply")?)),
            "name" => self.name = Some(setting.name()?),
            "since" => self.since = Some(setting.value("2")?),
            "unreliable" => {
                setting.error("a call is unreliable unless it says `reliable`: remove this")?
            }
            key => setting.error(format!(
                "unknown attribute `{key}`: a call takes server, client, multicast, reliable, \
                 lane, wait, reply, skip_lingering, validate, on_invalid, world, since and name"
            ))?,
        }
        Ok(())
    }

    fn aim(&mut self, setting: &Setting<'_>, target: &'static str) -> Result<()> {
        setting.flag()?;
        match self.target.replace(target) {
            Some(_) => setting.error("a call is `server`, `client` or `multicast`: keep one"),
            None => Ok(()),
        }
    }

    /// Refuses a setting that would have no effect.
    fn check(&self) -> Result<()> {
        let (reliable, validates) = (self.reliable.is_some(), self.validate.is_some());
        let reply = self.reply.as_ref().map(|reply| reply.0);
        let rules = [
            (reply, reliable, "only reliable calls have a reply: add `reliable`"),
            (
                reply,
                self.target != Some("Multicast"),
                "a request has one receiver: make it `server` or `client`",
            ),
            (
                self.lane.as_ref().map(|lane| lane.0),
                reliable,
                "only reliable calls have a lane: add `reliable`",
            ),
            (self.wait, reliable, "only reliable calls can wait: add `reliable`"),
            (
                self.skip_lingering,
                reliable && self.target == Some("Multicast"),
                "only a `multicast, reliable` call goes where its actor lingers: remove this",
            ),
            (
                self.on_invalid.map(|rule| rule.0),
                validates,
                "nothing checks this call: add `validate = path`",
            ),
            (
                self.world.as_ref().map(|world| world.0),
                validates,
                "only a check sees the world: add `validate = path`",
            ),
        ];
        let broken = rules
            .into_iter()
            .find_map(|(span, met, advice)| Some((span.filter(|_| !met)?, advice)));
        broken.map_or(Ok(()), |(span, advice)| Err(Error::new(span, advice)))
    }

    fn declaration(&self, name: &str) -> TokenStream {
        let target = format_ident!("{}", self.target.unwrap_or("Local"));
        let (reliable, waits) = (self.reliable.is_some(), self.wait.is_some());
        let lane = self.lane.as_ref().map_or("", |(_, lane)| lane);
        let since = self.since.iter();
        let reaches_lingering = self.skip_lingering.is_none();
        let kicks = self.on_invalid.is_none_or(|(_, kicks)| kicks);
        quote!({
            let mut __call = __rpc::Declaration::new(#name, __rpc::Target::#target);
            __call.reliable = #reliable;
            __call.lane = #lane;
            #(__call.since = #since;)*
            __call.waits_for_references = #waits;
            __call.reaches_lingering = #reaches_lingering;
            __call.kicks_if_invalid = #kicks;
            __call
        })
    }
}

pub(crate) fn derive(input: &DeriveInput, exporter: Exporter) -> Result<TokenStream> {
    let mut attributes = TypeAttributes::parse(input, exporter)?;
    let mut call = Call::default();
    for_each_setting(&input.attrs, "rpc", |setting| call.take(setting))?;
    call.check()?;
    // With two places for it, one would silently lose.
    for_each_setting(&input.attrs, "net", |setting| match setting.key.as_str() {
        "name" => {
            setting.error("a call is named in its other attribute: write `#[rpc(name = \"…\")]`")
        }
        "since" => {
            setting.error("a call is dated in its other attribute: write `#[rpc(since = …)]`")
        }
        _ => setting.value::<syn::Path>("path").map(drop),
    })?;
    attributes.wire_name = call.name.take().unwrap_or(attributes.wire_name);

    let (value, mut generics) = value::implement(input, &attributes)?;
    let reply = call.reply.as_ref().map(|(_, ty)| ty);
    if !generics.params.is_empty() {
        let bounds = &mut generics.make_where_clause().predicates;
        bounds.push(parse_quote!(Self: ::core::marker::Send + 'static));
        if let Some(ty) = reply {
            bounds.push(parse_quote!(#ty: __value::Value + ::core::marker::Send + 'static));
        }
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let (ident, rpc) = (&input.ident, attributes.root.rpc());
    let declaration = call.declaration(&attributes.wire_name);
    let request = reply.map(|ty| {
        quote! {
            #[automatically_derived]
            impl #parameters __rpc::Request for #ident #arguments #bounds {
                type Reply = #ty;
            }
        }
    });
    let reply_type = reply.map(|_| {
        quote! {
            const REPLY: ::core::option::Option<__rpc::__private::ReplyType> =
                ::core::option::Option::Some(__rpc::__private::ReplyType::of::<Self>());
        }
    });
    let validate = match &call.validate {
        Some(function) => {
            let world =
                call.world.map_or(attributes.root.world(), |(_, ty)| ty.into_token_stream());
            let run = quote_spanned!(function.span()=> <_ as __rpc::__private::Validator<Self, #world, _>>::run);
            quote! {
                impl #parameters __rpc::Validate<#world> for #ident #arguments #bounds {
                    fn validate(&self, __check: &__rpc::Check<'_, #world>) -> bool {
                        #run(#function, self, __check)
                    }
                }
            }
        }
        None => {
            let mut with_world = generics.clone();
            with_world.params.push(parse_quote!(__World));
            let (parameters, ..) = with_world.split_for_impl();
            quote!(impl #parameters __rpc::Validate<__World> for #ident #arguments #bounds {})
        }
    };
    Ok(quote! {
        #value
        use #rpc as __rpc;
        #[automatically_derived]
        impl #parameters __rpc::Rpc for #ident #arguments #bounds {
            const DECLARATION: __rpc::Declaration = #declaration;
            #reply_type
        }
        #request
        #[automatically_derived]
        #validate
    })
}
