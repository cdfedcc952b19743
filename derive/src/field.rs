//! A field and what its `#[net(…)]` attribute says.

use crate::attributes::{Setting, for_each_setting, require_distinct};
use crate::condition;
use crate::format::FormatAttributes;
use crate::tokens::{mentions, naming_self, require, short_name};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DeriveInput, Error, Expr, Fields, Member, Result, Type};

/// What a field belongs to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holder {
    Value,
    Component,
}

pub(crate) struct Field<'a> {
    pub(crate) member: Member,
    pub(crate) ty: &'a Type,
    pub(crate) wire_name: String,
    pub(crate) skip: bool,
    pub(crate) save_exact: bool,
    pub(crate) location: Option<Span>,
    pub(crate) interpolate: Option<Span>,
    hold: Option<Span>,
    pub(crate) predict: Option<Span>,
    pub(crate) tolerance: Option<(Span, Expr)>,
    pub(crate) condition: Option<TokenStream>,
    pub(crate) reset: Option<Span>,
    pub(crate) since: Option<Expr>,
    /// A variant of `Notify`.
    pub(crate) notify: Option<Ident>,
    /// Its number among all the fields of its type, which names its generated items.
    serial: usize,
    format: FormatAttributes,
    serde: Option<Span>,
    /// Whether that is by MessagePack, and not by postcard.
    is_msgpack: bool,
    codec: Option<Type>,
}

impl<'a> Field<'a> {
    pub(crate) fn parse_all(
        fields: &'a Fields,
        holder: Holder,
        first_serial: usize,
    ) -> Result<Vec<Self>> {
        let parse =
            |(index, (field, member))| Self::parse(field, member, holder, first_serial + index);
        let fields = fields
            .iter()
            .zip(fields.members())
            .enumerate()
            .map(parse)
            .collect::<Result<Vec<_>>>()?;
        let named = fields.iter().filter(|field| field.is_saved());
        require_distinct(named.map(|field| (field.wire_name.as_str(), field.member.span())))?;
        Ok(fields)
    }

    fn parse(
        source: &'a syn::Field,
        member: Member,
        holder: Holder,
        serial: usize,
    ) -> Result<Self> {
        let mut field = Self {
            wire_name: match &member {
                Member::Named(name) => name.unraw().to_string(),
                Member::Unnamed(position) => position.index.to_string(),
            },
            member,
            ty: &source.ty,
            skip: false,
            save_exact: false,
            location: None,
            interpolate: None,
            hold: None,
            predict: None,
            tolerance: None,
            condition: None,
            reset: None,
            since: None,
            notify: None,
            serial,
            format: FormatAttributes::default(),
            serde: None,
            is_msgpack: false,
            codec: None,
        };
        let (mut about_sending, mut about_encoding) = (None, None);
        for_each_setting(&source.attrs, "net", |setting| {
            match setting.key.as_str() {
                "skip" | "location" | "save_exact" => {}
                "name" | "serde" | "codec" => about_encoding = Some(setting.span()),
                _ => about_sending = Some(setting.span()),
            }
            field.take(setting, holder)
        })?;
        let about_sending = about_sending.or(about_encoding.filter(|_| !field.save_exact));
        field.format.check()?;
        field.check_reset()?;
        field.check_marks(holder)?;
        let conflict = match (about_sending, field.serde, field.format.span) {
            (Some(span), ..) if field.skip => {
                (span, "a field marked `skip` is not sent: remove this, or `skip`")
            }
            (_, Some(span), _) if field.codec.is_some() => {
                (span, "a field has `serde` or a `codec`: remove one")
            }
            (.., Some(span)) if field.is_coded() => {
                (span, "`serde` and `codec` decide the whole encoding: remove this")
            }
            _ => return Ok(field),
        };
        Err(Error::new(conflict.0, conflict.1))
    }

    fn check_reset(&self) -> Result<()> {
        let is_initial = |name: &Ident| name == "InitialOnly" || name == "InitialOrOwner";
        let (span, advice) = match (self.reset, &self.condition) {
            (Some(span), None) => (span, "nothing withholds this field: add `when = …`"),
            (Some(span), Some(condition)) if mentions(condition, &is_initial) => {
                (span, "an initial field is withheld as soon as it has arrived: remove `reset`")
            }
            _ => return Ok(()),
        };
        Err(Error::new(span, advice))
    }

    fn check_marks(&self, holder: Holder) -> Result<()> {
        let (span, advice) = match (self.hold, &self.tolerance) {
            (Some(span), _) if holder == Holder::Component && self.interpolate.is_none() => {
                (span, "`hold` says how a field is drawn between ticks: add `interpolate`")
            }
            (_, Some((span, _))) if self.predict.is_none() => {
                (*span, "a `tolerance` is how far a prediction may be off: add `predict`")
            }
            (_, Some((span, _))) if self.is_coded() => {
                (*span, "a field with `serde` or a `codec` has no distance: remove `tolerance`")
            }
            _ => return Ok(()),
        };
        Err(Error::new(span, advice))
    }

    fn take(&mut self, setting: &Setting<'_>, holder: Holder) -> Result<()> {
        match setting.key.as_str() {
            _ if self.format.take(setting)? => {}
            "name" => self.wire_name = setting.name()?,
            "skip" => self.skip = setting.flag()?.is_some(),
            "serde" => {
                self.serde = Some(setting.span());
                self.is_msgpack =
                    setting.has_value() && setting.choice(["msgpack", "postcard"])? == 0;
            }
            "codec" => self.codec = Some(setting.value("MyCodec")?),
            "since" if holder == Holder::Value => setting.error(
                "a value, or a call's arguments, is sent whole and cannot gain a part: add a field \
                 to the component with `#[net(since = …)]`, or a new call with `#[rpc(since = …)]`",
            )?,
            "since" => self.since = Some(setting.value("2")?),
            key @ ("location" | "when" | "reset" | "notify" | "interpolate" | "predict"
            | "tolerance" | "save_exact")
                if holder == Holder::Value =>
            {
                setting.error(format!(
                    "a value is sent whole, so `{key}` cannot apply to a part of it: \
                 put it on a field of a `#[derive(Replicate)]` struct"
                ))?
            }
            "location" => self.location = setting.flag()?,
            "save_exact" => self.save_exact = setting.flag()?.is_some(),
            "interpolate" => self.interpolate = setting.flag()?,
            "hold" => self.hold = setting.flag()?,
            "predict" => self.predict = setting.flag()?,
            "tolerance" => self.tolerance = Some((setting.span(), setting.value("0.01")?)),
            "when" => self.condition = Some(condition::parse(setting)?),
            "reset" => self.reset = setting.flag()?,
            "notify" => {
                let kinds = ["OnChanged", "Always"];
                let kind = if setting.has_value() { setting.choice(kinds)? } else { 0 };
                self.notify = Some(format_ident!("{}", kinds[kind]));
            }
            "server" | "client" | "multicast" | "reliable" => setting.error(
                "a field needs no direction, and always arrives: to tell the server something, \
                 make a call with `#[derive(Rpc)]` and `#[rpc(server)]`, or have it `lend` the \
                 component",
            )?,
            key => setting.error(format!(
                "unknown attribute `{key}`: a field takes step, range, angle, unit_vector, \
                 quaternion, bits, max_len, serde, codec, name{}",
                if holder == Holder::Value {
                    ", hold and skip"
                } else {
                    ", skip, location, when, reset, since, notify, interpolate, hold, predict, tolerance and save_exact"
                }
            ))?,
        }
        Ok(())
    }

    pub(crate) fn is_saved(&self) -> bool {
        !self.skip || self.save_exact
    }

    /// The variable that holds it in a pattern.
    pub(crate) fn binding(&self) -> Ident {
        format_ident!("__field{}", self.serial)
    }

    /// The constant that [`items`](Self::items) defines for its format.
    pub(crate) fn format(&self) -> Ident {
        format_ident!("__FORMAT{}", self.serial)
    }

    pub(crate) fn has_own_format(&self) -> bool {
        self.format.span.is_some()
    }

    pub(crate) fn is_coded(&self) -> bool {
        self.serde.is_some() || self.codec.is_some()
    }

    /// The type that implements `Encoding` for it.
    pub(crate) fn encoding(&self) -> TokenStream {
        let name = self.serde_name();
        match (&self.codec, self.serde) {
            (Some(codec), _) => quote!(__support::Coded<#codec>),
            (_, Some(_)) if self.is_msgpack => {
                quote!(__support::Coded<__support::MessagePack<#name>>)
            }
            (_, Some(_)) => quote!(__support::Coded<__support::Serde<#name>>),
            _ => quote!(__support::Own),
        }
    }

    /// The type that implements `Parts` for it.
    pub(crate) fn parts(&self) -> TokenStream {
        let (ty, encoding) = (self.ty, self.encoding());
        let parts = match self.hold.is_some() || self.is_coded() {
            true => quote_spanned!(ty.span()=> __support::Held<#encoding>),
            false => quote_spanned!(ty.span()=> __support::Own),
        };
        quote_spanned!(ty.span()=> <#parts as __support::Parts<#ty>>)
    }

    fn serde_name(&self) -> Ident {
        format_ident!("__Serde{}", self.serial)
    }

    /// Whether its type depends on a parameter of `holder`.
    pub(crate) fn is_generic(&self, holder: &DeriveInput) -> bool {
        let generics = &holder.generics;
        let is_parameter = |ident: &Ident| {
            generics.type_params().any(|parameter| parameter.ident == *ident)
                || generics.const_params().any(|parameter| parameter.ident == *ident)
                || generics.lifetimes().any(|parameter| parameter.lifetime.ident == *ident)
                || (ident == "Self" && !generics.params.is_empty())
        };
        mentions(self.ty, &is_parameter) || mentions(self.codec.to_token_stream(), &is_parameter)
    }

    /// Its format, and the checks that need the compiler's knowledge of its type.
    pub(crate) fn items(&self, holder: &DeriveInput, layout: TokenStream) -> TokenStream {
        let (format, expression) = (self.format(), self.format.expression());
        let mut items = quote! {
            #[allow(dead_code, clippy::unnecessary_cast)]
            const #format: __value::Format = #expression;
        };
        items.extend(self.format.checks(&format, (!self.is_generic(holder)).then_some(layout)));
        if let Some(span) = self.serde {
            let format = if self.is_msgpack { "msgpack" } else { "serde" };
            let (name, text) = (self.serde_name(), format!("{format} {}", short_name(self.ty)));
            let advice = "`#[net(serde)]` needs the `serde` feature of the crate that this macro came from: \
                          turn it on in Cargo.toml";
            items.extend(require(span, quote!(__support::HAS_SERDE), advice));
            items.extend(quote! {
                pub enum #name {}
                impl __support::SerdeName for #name {
                    const NAME: &'static str = #text;
                }
            });
        }
        naming_self(items, &holder.ident)
    }
}
