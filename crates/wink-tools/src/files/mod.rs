//! The file tools.

mod change;
mod descriptions;
mod grep;
mod list;
pub(crate) mod locate;
mod mismatch;
pub(crate) mod read;
mod search;
pub(crate) mod text;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use wink_core::{Content, Effect};
pub(crate) use wink_internal::text::counted;
use wink_prompt::{Context, Tool, ToolOutput, Toolset, tool};

use self::descriptions::Description;
use crate::{Result, instructions};

/// All seven file tools: those of [`read_only_files`], and `write_file`, `edit_file` and `rm`.
///
/// An existing file can be written or edited only if the model has read it, and it has not
/// changed since. So a set made with [`Toolset::only`] that can edit should keep `read_file`.
pub fn files() -> Toolset {
    let effect = Effect::Transactional;
    read_only_files()
        .tool(blocking(&descriptions::WRITE_FILE, effect, change::write_file))
        .tool(blocking(&descriptions::EDIT_FILE, effect, change::edit_file))
        .tool(blocking(&descriptions::RM, effect, change::rm))
}

/// The four file tools that only read: `ls`, `read_file`, `glob` and `grep`.
///
/// Like all stock tools, they refuse overrides until [`Toolset::accepts_overrides`] says otherwise.
pub fn read_only_files() -> Toolset {
    let effect = Effect::ReadOnly;
    Toolset::new()
        .accepts_overrides(false)
        .tool(blocking(&descriptions::LS, effect, list::ls))
        .tool(blocking(&descriptions::READ_FILE, effect, read::read_any))
        .tool(blocking(&descriptions::GLOB, effect, list::glob))
        .tool(blocking(&descriptions::GREP, effect, grep::grep))
}

/// The arguments of a tool that works on one path.
trait OnPath: DeserializeOwned + JsonSchema + Send + 'static {
    fn path(&mut self) -> &mut String;
}

/// Says which field of each type of arguments is the path.
macro_rules! on_path {
    ($($arguments:ty: $field:ident),*) => {$(
        impl OnPath for $arguments {
            fn path(&mut self) -> &mut String {
                &mut self.$field
            }
        }
    )*};
}

on_path!(list::Ls: path, list::Glob: path, grep::Grep: path, change::Rm: path);
on_path!(read::ReadFile: file_path, change::WriteFile: file_path, change::EditFile: file_path);

/// A tool whose whole handler may block on the host's file system.
fn blocking<A: OnPath, R: Into<Content> + 'static>(
    description: &Description,
    effect: Effect,
    handler: fn(&A, &Context) -> Result<R>,
) -> impl Tool {
    let call = move |mut arguments: A, context: &Context| {
        let path = context.workspace().relative(arguments.path());
        arguments.path().clone_from(&path);
        let result = handler(&arguments, context)?.into();
        instructions::after_touching(&path, result, context).map(ToolOutput::new)
    };
    tool(description.name, description.full, move |arguments: A, context: Context| async move {
        context.blocking(move |context| call(arguments, context)).await
    })
    .with_brief_spec(description.brief, description.brief_schema())
    .with_effect(effect)
}
