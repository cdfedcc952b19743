//! Reading `#[net(…)]` and `#[rpc(…)]`.

use crate::root::{Exporter, Root};
use proc_macro2::{Ident, Span};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Attribute, DeriveInput, Error, Expr, LitStr, Result, Token};

/// One `key` or `key = value` in an attribute.
pub(crate) struct Setting<'a> {
    pub(crate) key: String,
    meta: ParseNestedMeta<'a>,
}

impl<'a> Setting<'a> {
    pub(crate) fn span(&self) -> Span {
        self.meta.path.span()
    }

    pub(crate) fn error<T>(&self, message: impl std::fmt::Display) -> Result<T> {
        Err(Error::new(self.span(), message))
    }

    pub(crate) fn has_value(&self) -> bool {
        self.meta.input.peek(Token![=])
    }

    /// Requires a bare key.
    pub(crate) fn flag(&self) -> Result<Option<Span>> {
        if !self.meta.input.is_empty() && !self.meta.input.peek(Token![,]) {
            return self.error(format!("`{0}` takes no value: write just `{0}`", self.key));
        }
        Ok(Some(self.span()))
    }

    /// What follows the `=`.
    pub(crate) fn input(&self, example: &str) -> Result<ParseStream<'a>> {
        if !self.has_value() {
            return self.error(format!("`{0}` needs a value: write `{0} = {example}`", self.key));
        }
        self.meta.value()
    }

    pub(crate) fn value<T: Parse>(&self, example: &str) -> Result<T> {
        let expected = |error: Error| {
            Error::new(error.span(), format!("expected something like `{} = {example}`", self.key))
        };
        self.input(example)?.parse().map_err(expected)
    }

    /// The index in `choices` of the word after the `=`.
    pub(crate) fn choice(&self, choices: [&str; 2]) -> Result<usize> {
        let (word, key, [first, second]) = (self.value::<Ident>(choices[0])?, &self.key, choices);
        choices.iter().position(|choice| word == choice).ok_or_else(|| {
            Error::new(word.span(), format!("write `{key} = {first}` or `{key} = {second}`"))
        })
    }

    /// A name in quotes.
    pub(crate) fn name(&self) -> Result<String> {
        let name: LitStr = self.value("\"text\"")?;
        // Brackets and commas would let two different schemas have one text.
        let is_legal = |c: char| c.is_alphanumeric() || "_-.:/ ".contains(c);
        if name.value().is_empty() || !name.value().chars().all(is_legal) {
            let message = "a name is one or more letters, digits, spaces or any of `_-.:/`";
            return Err(Error::new(name.span(), message));
        }
        Ok(name.value())
    }
}

/// Calls `read` with each setting in the attributes called `attribute`, and refuses repeats.
pub(crate) fn for_each_setting(
    attributes: &[Attribute],
    attribute: &str,
    mut read: impl FnMut(&Setting<'_>) -> Result<()>,
) -> Result<()> {
    let mut seen = Vec::new();
    for attribute in attributes.iter().filter(|found| found.path().is_ident(attribute)) {
        attribute.parse_nested_meta(|meta| {
            let setting = Setting { key: meta.path.to_token_stream().to_string(), meta };
            if seen.contains(&setting.key) {
                return setting.error(format!("`{}` is given twice: remove one", setting.key));
            }
            seen.push(setting.key.clone());
            read(&setting)
        })?;
    }
    Ok(())
}

/// What `#[net(…)]` on a type says.
pub(crate) struct TypeAttributes {
    pub(crate) wire_name: String,
    pub(crate) root: Root,
    /// The revision that added it. Only a component can say so here.
    pub(crate) since: Option<(Span, Expr)>,
}

impl TypeAttributes {
    pub(crate) fn parse(input: &DeriveInput, exporter: Exporter) -> Result<Self> {
        let (mut wire_name, mut renamed) = (input.ident.unraw().to_string(), None);
        let mut since = None;
        for_each_setting(&input.attrs, "net", |setting| {
            match setting.key.as_str() {
                "name" => wire_name = setting.name()?,
                "since" => since = Some((setting.span(), setting.value("2")?)),
                "crate" => renamed = Some(setting.value("my_engine::repnet")?),
                key => setting.error(format!(
                    "a type takes `name = \"…\"`, `crate = path` and on a component `since = 2`, but not `{key}`: \
                     formats and conditions go on its fields"
                ))?,
            }
            Ok(())
        })?;
        Ok(Self { wire_name, root: Root::new(exporter, renamed), since })
    }
}

/// Refuses the second of two equal wire names.
pub(crate) fn require_distinct<'a>(names: impl Iterator<Item = (&'a str, Span)>) -> Result<()> {
    let mut seen = Vec::new();
    for (name, span) in names {
        if seen.contains(&name) {
            let message = format!("the wire name `{name}` is taken: choose another with `name`");
            return Err(Error::new(span, message));
        }
        seen.push(name);
    }
    Ok(())
}
