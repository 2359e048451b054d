//! `#[derive(Params)]`: a `const fn` that knows a struct's param names, for `template!` to call.

use proc_macro2::{Literal, TokenStream, TokenTree};
use quote::{format_ident, quote};
use serde_derive_internals::ast::{Container, Data, Style};
use serde_derive_internals::{Ctxt, Derive};
use syn::{Attribute, DeriveInput};

use crate::refuse;

/// The `schemars` options by which a schema's fields can differ from serde's.
const RESHAPING: [&str; 6] =
    ["rename", "rename_all", "skip", "skip_deserializing", "flatten", "transparent"];

pub(crate) fn expand(item: &DeriveInput) -> syn::Result<TokenStream> {
    // Serde's own reading of its attributes, so that the two cannot disagree.
    let errors = Ctxt::new();
    let container = Container::from_ast(&errors, item, Derive::Deserialize, &format_ident!("_"));
    errors.check()?;
    let ident = &item.ident;
    let Some(Container { data: Data::Struct(Style::Struct, fields), attrs, .. }) = container else {
        return refuse(ident, "params must be a struct with named fields");
    };
    if attrs.transparent() || attrs.type_from().or(attrs.type_try_from()).is_some() {
        return refuse(ident, "serde reads this as another type: derive `Params` on that one");
    }
    refuse_reshaping(&item.attrs)?;

    let mut names = Vec::new();
    for field in fields.iter().filter(|field| !field.attrs.skip_deserializing()) {
        if field.attrs.flatten() {
            let remedy = "`Params` cannot see into a flattened field: keep the structs apart, \
                          and give both to `template!`";
            return refuse(&field.member, remedy);
        }
        refuse_reshaping(&field.original.attrs)?;
        let name = field.attrs.name().deserialize_name().to_string();
        names.push(Literal::byte_string(name.as_bytes()));
    }
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    Ok(quote! {
        impl #generics #ident #arguments #bounds {
            #[doc(hidden)]
            pub const fn derived_params_contain(name: &str) -> bool {
                match name.as_bytes() {
                    #(#names => true,)*
                    _ => false,
                }
            }
        }
    })
}

fn refuse_reshaping(attributes: &[Attribute]) -> syn::Result<()> {
    let lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    let found = lists
        .filter(|list| list.path.is_ident("schemars"))
        .flat_map(|list| list.tokens.clone())
        .find(
            |token| matches!(token, TokenTree::Ident(word) if RESHAPING.iter().any(|r| word == r)),
        );
    found.map_or(Ok(()), |option| refuse(option, "put this in `#[serde]`, where `Params` reads it"))
}
