//! Tools from functions, reducers from methods, and templates checked at compile time.
//!
//! Each macro expands to public API that can be written by hand. The code names `wink-core`,
//! `wink-prompt` and `wink-session` where your manifest has them, and `wink-agents` otherwise.

mod params;
mod paths;
mod reducers;
mod stored;
mod template;
mod tool;

use proc_macro::TokenStream;

/// Turns an async function into a function of the same name that returns a tool.
///
/// The doc comment is what the model is told. Each parameter is an argument, described by its own
/// doc comment and shaped by its `serde` and `schemars` attributes; your crate must depend on those
/// two. Or mark one struct `#[args]`, which `with_example` needs. A parameter of type `Context` or
/// `&Context` gets the call's context.
///
/// | Option | Default |
/// |---|---|
/// | `name = "count"` | the function's name |
/// | `effect = ReadOnly` | `External` |
/// | `timeout = Duration::from_secs(5)` | the runtime's |
///
/// ```
/// use wink_prompt::{Context, Section, ToolError};
///
/// /// Count a file's lines.
/// #[wink_macros::tool(effect = ReadOnly)]
/// async fn count_lines(
///     /// The file to measure.
///     path: String,
///     context: Context,
/// ) -> Result<usize, ToolError> {
///     Ok(context.workspace().read_text(&path)?.lines().count())
/// }
///
/// let section = Section::new("size", "Size", "Find the longest file.").tool(count_lines());
/// ```
#[proc_macro_attribute]
pub fn tool(options: TokenStream, function: TokenStream) -> TokenStream {
    finish(tool::expand(options.into(), function.into()))
}

/// Adds `fn reducers() -> Reducers` to a type, with a reducer for each method marked `#[reducer]`.
///
/// Such a method takes `&mut self` and `&Event`, and returns nothing or a `Result<(), _>`. The
/// type's slice holds one value, which starts as its `Default`.
///
/// ```
/// use serde::{Deserialize, Serialize};
/// use wink_macros::{Stored, reducers};
///
/// #[derive(Clone, Serialize, Deserialize, Stored)]
/// #[stored(name = "shop.sale")]
/// struct Sale(u32);
///
/// #[derive(Clone, Default, Serialize, Deserialize, Stored)]
/// #[stored(name = "shop.takings")]
/// struct Takings(u32);
///
/// #[reducers]
/// impl Takings {
///     #[reducer]
///     fn add(&mut self, sale: &Sale) {
///         self.0 += sale.0;
///     }
/// }
///
/// let mut session = wink_session::Session::new(Takings::reducers());
/// session.dispatch(Sale(4))?;
/// assert_eq!(session.latest::<Takings>().map(|takings| takings.0), Some(4));
/// # Ok::<(), wink_session::SessionError>(())
/// ```
#[proc_macro_attribute]
pub fn reducers(options: TokenStream, block: TokenStream) -> TokenStream {
    finish(reducers::expand(options.into(), block.into()))
}

/// Implements `Stored`, given `#[stored(name = "review.finding")]`. Add `log` for a slice that
/// never rolls back. The name has no default, so that renaming the type cannot orphan stored data.
#[proc_macro_derive(Stored, attributes(stored))]
pub fn derive_stored(item: TokenStream) -> TokenStream {
    finish(syn::parse(item).and_then(|item| stored::expand(&item)))
}

/// Lets [`template!`] check against a struct's fields, under the names that serde reads.
///
/// What hides those names from a macro is refused: `flatten`, `transparent`, `from`, `try_from`,
/// and renaming or skipping through `#[schemars]`.
#[proc_macro_derive(Params, attributes(serde, schemars))]
pub fn derive_params(item: TokenStream) -> TokenStream {
    finish(syn::parse(item).and_then(|item| params::expand(&item)))
}

/// A string literal that compiles only if each placeholder in it is a field of one of the
/// [`Params`] structs before it. It serves as a body, a summary or a message.
///
/// ```
/// use wink_macros::{Params, template};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema, Params)]
/// struct Review {
///     focus: String,
/// }
///
/// let body = template!(Review, "Review this for ${focus}, at no more than $$2.");
/// let section = wink_prompt::Section::new("task", "Task", body).params::<Review>();
/// ```
#[proc_macro]
pub fn template(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(|input| template::expand(&input)))
}

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

fn refuse<T>(place: impl quote::ToTokens, message: &str) -> syn::Result<T> {
    Err(syn::Error::new_spanned(place, message))
}
