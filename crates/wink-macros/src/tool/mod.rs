//! `#[tool]`. The function moves inside one of the same name, which hands it to `wink_prompt::tool`.

mod inputs;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, ExprLit, GenericArgument, Ident, ItemFn, Lit, LitStr, PathArguments};
use syn::{ReturnType, Type, Visibility};

use self::inputs::Inputs;
use crate::{paths, refuse};

#[derive(Default)]
struct Options {
    name: Option<LitStr>,
    effect: Option<Ident>,
    timeout: Option<Expr>,
}

impl Options {
    fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|option| {
            let repeated = match option.path.require_ident()?.to_string().as_str() {
                "name" => options.name.replace(option.value()?.parse()?).is_some(),
                "effect" => options.effect.replace(option.value()?.parse()?).is_some(),
                "timeout" => options.timeout.replace(option.value()?.parse()?).is_some(),
                _ => return Err(option.error("the options are `name`, `effect` and `timeout`")),
            };
            if repeated { Err(option.error("give each option once")) } else { Ok(()) }
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}

pub(crate) fn expand(options: TokenStream, function: TokenStream) -> syn::Result<TokenStream> {
    let Options { name, effect, timeout } = Options::parse(options)?;
    let mut function: ItemFn = syn::parse2(function)?;
    let ident = function.sig.ident.clone();
    if function.sig.asyncness.is_none() {
        return refuse(function.sig.fn_token, "a tool is an `async fn`");
    }
    if !function.sig.generics.params.is_empty() {
        return refuse(&function.sig.generics, "a tool has one schema, so it cannot be generic");
    }
    let docs: Vec<_> = function.attrs.extract_if(.., |a| a.path().is_ident("doc")).collect();
    let description = description(&docs)?;
    if description.is_empty() {
        return refuse(ident, "add a doc comment: it tells the model what this tool does");
    }
    let Inputs { definition, actual, shown, passed } = Inputs::take(&mut function.sig)?;
    let visibility = std::mem::replace(&mut function.vis, Visibility::Inherited);
    let Some(output) = success_type(&function.sig.output) else {
        let message = "a tool returns `Result<T, ToolError>`, or a `Result` of another error";
        return refuse(ident, message);
    };

    let core = paths::wink("core");
    let prompt = paths::wink("prompt");
    let name = name.map_or_else(|| ident.unraw().to_string(), |name| name.value());
    let effect = effect.map(|effect| quote!(.with_effect(#core::Effect::#effect)));
    let timeout = timeout.map(|timeout| quote!(.with_timeout(#timeout)));
    let convert = quote_spanned!(function.sig.output.span()=> #prompt::ToolError::from);
    Ok(quote! {
        #(#docs)*
        #visibility fn #ident() -> #prompt::FnTool<#shown, #output> {
            #definition
            #[allow(clippy::unused_async, reason = "a tool is async whether or not it waits")]
            #function
            #prompt::tool(#name, #description, async |__arguments: #actual, __context| {
                #ident(#(#passed),*).await.map_err(#convert)
            })
            #effect
            #timeout
        }
    })
}

fn description(docs: &[Attribute]) -> syn::Result<String> {
    let mut lines = Vec::new();
    for doc in docs.iter().filter_map(|doc| doc.meta.require_name_value().ok()) {
        let Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) = &doc.value else {
            return refuse(&doc.value, "a tool's description must be written out as a doc comment");
        };
        let line = line.value();
        lines.push(line.strip_prefix(' ').unwrap_or(&line).to_owned());
    }
    Ok(lines.join("\n").trim().to_owned())
}

/// The `T` of `Result<T, E>`, or of an alias such as `io::Result<T>`.
fn success_type(output: &ReturnType) -> Option<&Type> {
    let ReturnType::Type(_, output) = output else { return None };
    let Type::Path(output) = &**output else { return None };
    let last = output.path.segments.last().filter(|s| s.ident.to_string().ends_with("Result"))?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    let GenericArgument::Type(success) = arguments.args.first()? else { return None };
    Some(success)
}
