//! `template!`. Its placeholder rules are those of `wink-prompt`, and a test holds the two together.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{LitStr, Path, Token};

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
fn placeholders(mut text: &str) -> Result<BTreeSet<&str>, String> {
    let mut names = BTreeSet::new();
    while let Some((_, after)) = text.split_once('$') {
        if let Some(rest) = after.strip_prefix('$') {
            text = rest;
            continue;
        }
        let (name, rest) = split_placeholder(after).ok_or_else(|| {
            let word = after.chars().take(11).take_while(|c| !c.is_whitespace());
            ['$'].into_iter().chain(word).collect::<String>()
        })?;
        names.insert(name);
        text = rest;
    }
    Ok(names)
}

/// Splits a leading `name` or `{name}` from `text`.
fn split_placeholder(text: &str) -> Option<(&str, &str)> {
    let (text, close) = text.strip_prefix('{').map_or((text, ""), |braced| (braced, "}"));
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    let (name, rest) = text.split_at(end);
    name.starts_with(|c: char| !c.is_ascii_digit()).then_some((name, rest.strip_prefix(close)?))
}

#[cfg(test)]
mod tests {
    use wink_prompt::{Prompt, Section};

    use super::placeholders;

    #[test]
    fn the_macro_and_the_prompt_accept_the_same_templates() {
        const ALPHABET: [char; 8] = ['$', '{', '}', 'a', '_', '1', ' ', 'é'];
        // Every text of five of these characters.
        for number in 0..8_usize.pow(5) {
            let text: String = (0..5).map(|place| ALPHABET[(number >> (3 * place)) % 8]).collect();
            let prompt = Prompt::builder("ns", "key").param("a").param("_").param("a1");
            let builds = prompt.section(Section::new("s", "S", &text)).build().is_ok();
            let compiles = placeholders(&text)
                .is_ok_and(|names| names.iter().all(|name| ["a", "_", "a1"].contains(name)));
            assert_eq!(compiles, builds, "{text:?}");
        }
    }
}
