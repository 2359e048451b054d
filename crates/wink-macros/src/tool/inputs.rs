//! A tool function's parameters, sorted into the model's arguments and the context.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, FnArg, Pat, Signature, Type};

use crate::refuse;

pub(super) struct Inputs {
    /// The struct of the plain parameters, if there are any.
    pub(super) definition: Option<TokenStream>,
    /// The type of the arguments.
    pub(super) actual: TokenStream,
    /// That type as the tool's signature can name it.
    pub(super) shown: TokenStream,
    /// What each parameter is given, from `__arguments` and `__context`.
    pub(super) passed: Vec<TokenStream>,
}

impl Inputs {
    /// Also removes from `signature` the attributes that only a field can carry.
    pub(super) fn take(signature: &mut Signature) -> syn::Result<Self> {
        let mut fields = Vec::new();
        let mut whole = None;
        let mut passed = Vec::new();
        for input in &mut signature.inputs {
            let FnArg::Typed(input) = input else {
                return refuse(input, "a tool has no `self`: use `context.resource()` instead");
            };
            let is_whole = !extract(&mut input.attrs, &["args"]).is_empty();
            let attributes = extract(&mut input.attrs, &["doc", "serde", "schemars"]);
            let ty = &input.ty;
            passed.push(match (&**ty, &*input.pat) {
                (Type::Reference(to), _) if is_context(&to.elem) => quote!(&__context),
                _ if !is_whole && is_context(ty) => quote!(__context),
                (Type::Reference(_) | Type::ImplTrait(_), _) => {
                    return refuse(ty, "an argument needs an owned type, such as `String`");
                }
                _ if whole.is_some() || (is_whole && !fields.is_empty()) => {
                    return refuse(&input.pat, "an `#[args]` struct must hold all the arguments");
                }
                _ if is_whole => {
                    whole = Some(ty.to_token_stream());
                    quote!(__arguments)
                }
                (_, Pat::Ident(binding)) => {
                    let name = &binding.ident;
                    fields.push(quote!(#(#attributes)* #name: #ty));
                    quote!(__arguments.#name)
                }
                (_, pattern) => return refuse(pattern, "name this argument, or mark it `#[args]`"),
            });
        }
        if fields.is_empty() {
            let actual = whole.unwrap_or_else(|| quote!(()));
            return Ok(Self { definition: None, shown: actual.clone(), actual, passed });
        }
        let definition = Some(quote! {
            #[derive(::serde::Deserialize, ::schemars::JsonSchema)]
            struct __Arguments { #(#fields),* }
        });
        let shown = quote!(impl ::serde::de::DeserializeOwned + ::core::marker::Send + 'static);
        Ok(Self { definition, actual: quote!(__Arguments), shown, passed })
    }
}

fn extract(attributes: &mut Vec<Attribute>, names: &[&str]) -> Vec<Attribute> {
    attributes.extract_if(.., |a| names.iter().any(|name| a.path().is_ident(name))).collect()
}

fn is_context(ty: &Type) -> bool {
    matches!(ty, Type::Path(ty) if ty.path.segments.last().is_some_and(|s| s.ident == "Context"))
}
