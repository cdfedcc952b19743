//! The paths by which generated code reaches repnet's crates.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::Path;

/// The crate that the user took a macro from, and so the only one that they surely depend on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Exporter {
    Repnet,
    Netcore,
    Reppropagate,
    Rpc,
}

pub(crate) struct Root {
    exporter: Exporter,
    path: TokenStream,
}

impl Root {
    pub(crate) fn new(exporter: Exporter, renamed: Option<Path>) -> Self {
        let path = match (renamed, exporter) {
            (Some(path), _) => path.into_token_stream(),
            (None, Exporter::Repnet) => quote!(::repnet),
            (None, Exporter::Netcore) => quote!(::repnet_netcore),
            (None, Exporter::Reppropagate) => quote!(::repnet_reppropagate),
            (None, Exporter::Rpc) => quote!(::repnet_rpc),
        };
        Self { exporter, path }
    }

    fn reach(&self, own: Exporter, name: TokenStream) -> TokenStream {
        let path = &self.path;
        if self.exporter == own { path.clone() } else { quote!(#path::__private::#name) }
    }

    /// Names netcore `__netcore`, its values `__value` and their hidden support `__support`.
    pub(crate) fn imports(&self) -> TokenStream {
        let netcore = self.reach(Exporter::Netcore, quote!(netcore));
        quote! {
            use #netcore as __netcore;
            use #netcore::value as __value;
            #[allow(unused_imports)]
            use #netcore::value::__private as __support;
        }
    }

    pub(crate) fn reppropagate(&self) -> TokenStream {
        self.reach(Exporter::Reppropagate, quote!(reppropagate))
    }

    pub(crate) fn rpc(&self) -> TokenStream {
        self.reach(Exporter::Rpc, quote!(rpc))
    }

    /// What a call's check sees unless it says otherwise.
    pub(crate) fn world(&self) -> TokenStream {
        let path = &self.path;
        if self.exporter == Exporter::Repnet { quote!(#path::World) } else { quote!(()) }
    }
}
