//! `#[derive(Stored)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, LitStr};

use crate::{paths, refuse};

pub(crate) fn expand(item: &DeriveInput) -> syn::Result<TokenStream> {
    let session = paths::wink("session");
    let mut name = None::<LitStr>;
    let mut kind = None;
    for attribute in item.attrs.iter().filter(|attribute| attribute.path().is_ident("stored")) {
        attribute.parse_nested_meta(|option| {
            if option.path.is_ident("name") {
                name = Some(option.value()?.parse()?);
            } else if option.path.is_ident("log") {
                kind = Some(quote!(const KIND: #session::SliceKind = #session::SliceKind::Log;));
            } else {
                return Err(option.error("the options are `name` and `log`"));
            }
            Ok(())
        })?;
    }
    let ident = &item.ident;
    if !item.generics.params.is_empty() {
        return refuse(&item.generics, "each type needs its own name: implement `Stored` by hand");
    }
    let Some(name) = name else {
        return refuse(ident, "name this type for journals: add `#[stored(name = \"app.thing\")]`");
    };
    Ok(quote! {
        #[automatically_derived]
        impl #session::Stored for #ident {
            const NAME: &'static str = #name;
            #kind
        }
    })
}
