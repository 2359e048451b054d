//! What the calling crate calls wink's crates.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// The path of `wink-{part}`: that crate if the caller has it, or else its place in the facade.
pub(crate) fn wink(part: &str) -> TokenStream {
    if let Some(single) = dependency(&format!("wink-{part}")) {
        return single;
    }
    let module = format_ident!("{part}");
    match dependency("wink-agents") {
        Some(facade) if part == "core" => facade,
        Some(facade) => quote!(#facade::#module),
        // The compiler's error then names the crate to add.
        None => root(&format!("wink-{part}")),
    }
}

fn dependency(package: &str) -> Option<TokenStream> {
    Some(match crate_name(package).ok()? {
        FoundCrate::Name(name) => root(&name),
        FoundCrate::Itself => root(package),
    })
}

fn root(name: &str) -> TokenStream {
    let name = format_ident!("{}", name.replace('-', "_"));
    quote!(::#name)
}
