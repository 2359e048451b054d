//! `template!`, which checks placeholders against structs at compile time.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{LitStr, Path, Token};
use wink_internal::placeholders::Token::Text;
use wink_internal::placeholders::{excerpt, tokens};

use crate::refuse;

pub(crate) struct Input {
    structs: Vec<Path>,
    text: LitStr,
}

impl Parse for Input {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let mut structs = Vec::new();
        while !input.peek(LitStr) || structs.is_empty() {
            let usage = input.error("write `template!(Params, \"text with ${a_field}\")`");
            let path = input.parse().and_then(|path| input.parse::<Token![,]>().map(|_| path));
            structs.push(path.map_err(|_| usage)?);
        }
        let text = input.parse()?;
        input.parse::<Option<Token![,]>>()?;
        Ok(Self { structs, text })
    }
}

pub(crate) fn expand(Input { structs, text }: &Input) -> syn::Result<TokenStream> {
    let source = text.value();
    let names = placeholders(&source).or_else(|fragment| {
        let remedy = "write `${name}` for a param, or `$$` for a dollar sign";
        refuse(text, &format!("`{fragment}` is not a placeholder: {remedy}"))
    })?;
    let owners = structs.iter().filter_map(|path| path.segments.last());
    let owners = owners.map(|last| format!("`{}`", last.ident)).collect::<Vec<_>>().join(" or ");
    let checks = names.into_iter().map(|name| {
        let message = format!("the placeholder `{name}` is not a field of {owners}");
        quote_spanned! {text.span()=>
            // An item, since `cargo check` does not evaluate a `const` block.
            const _: () = ::core::assert!(#(<#structs>::derived_params_contain(#name))||*, #message);
        }
    });
    Ok(quote!({ #(#checks)* #text }))
}

/// The names that `text` uses, or the first `$` that is a mistake, with what follows it.
fn placeholders(text: &str) -> Result<BTreeSet<&str>, String> {
    let others = tokens(text).filter(|(_, token)| !matches!(token, Text(_)));
    others.map(|(offset, token)| token.name().ok_or_else(|| excerpt(text, offset))).collect()
}
