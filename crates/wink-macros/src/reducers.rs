//! `#[reducers]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{FnArg, ImplItem, ItemImpl, ReceiverKind, ReturnType, Signature, Type};

use crate::{paths, refuse};

pub(crate) fn expand(options: TokenStream, block: TokenStream) -> syn::Result<TokenStream> {
    if !options.is_empty() {
        return refuse(options, "`#[reducers]` takes no options");
    }
    let mut block: ItemImpl = syn::parse2(block)?;
    if !block.generics.params.is_empty() {
        return refuse(&block.generics, "`#[reducers]` needs one type: use `Reducers::on` here");
    }
    let session = paths::wink("session");
    let mut rules = Vec::new();
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item
            && let Some(mark) = method.attrs.iter().position(|a| a.path().is_ident("reducer"))
        {
            method.attrs.remove(mark).meta.require_path_only()?;
            let conditions = method.attrs.iter().filter(|a| a.path().is_ident("cfg"));
            let rule = rule(&method.sig, &session)?;
            rules.push(quote!(#(#conditions)* let reducers = reducers.on(#rule);));
        }
    }
    let state = &block.self_ty;
    if rules.is_empty() {
        return refuse(state, "mark at least one method `#[reducer]`");
    }
    Ok(quote! {
        #block

        impl #state {
            /// The reducers that keep this type's slice.
            pub fn reducers() -> #session::Reducers {
                // Made once, so that two sections which both add them reduce an event only once.
                static ONCE: ::std::sync::OnceLock<#session::Reducers> = ::std::sync::OnceLock::new();
                ::core::clone::Clone::clone(ONCE.get_or_init(|| {
                    let reducers = #session::Reducers::new();
                    #(#rules)*
                    reducers
                }))
            }
        }
    })
}

fn rule(method: &Signature, session: &TokenStream) -> syn::Result<TokenStream> {
    let name = &method.ident;
    let Some(event) = event_type(method) else {
        return refuse(name, &format!("a reducer is `fn {name}(&mut self, event: &Event)`"));
    };
    let check = match &method.output {
        ReturnType::Default => None,
        ReturnType::Type(_, output) => Some(quote_spanned!(output.span()=> ?)),
    };
    let start = quote_spanned!(name.span()=> <Self as ::core::default::Default>::default);
    Ok(quote! {
        |slice: &mut #session::Slice<Self>, event: &#event| {
            let mut state = slice.latest().cloned().unwrap_or_else(#start);
            let () = Self::#name(&mut state, event) #check;
            slice.set(state);
            ::core::result::Result::Ok(())
        }
    })
}

fn event_type(method: &Signature) -> Option<&Type> {
    let inputs: Vec<_> = method.inputs.iter().collect();
    let [FnArg::Receiver(receiver), FnArg::Typed(event)] = inputs[..] else { return None };
    let (ReceiverKind::Reference(_, _, Some(_)), Type::Reference(event)) =
        (&receiver.kind, &*event.ty)
    else {
        return None;
    };
    (method.asyncness.is_none() && event.mutability.is_none()).then_some(&event.elem)
}
