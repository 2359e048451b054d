//! The file tools.

mod change;
mod grep;
mod list;
pub(crate) mod locate;
pub(crate) mod read;
mod search;
pub(crate) mod text;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use wink_core::Effect;
use wink_prompt::{Context, Tool, Toolset, tool};

use crate::Result;

/// All seven file tools: those of [`read_only_files`], and `write_file`, `edit_file` and `rm`.
///
/// An existing file can be written or edited only if the model has read it, and it has not
/// changed since. So a set made with [`Toolset::only`] that can edit should keep `read_file`.
pub fn files() -> Toolset {
    let effect = Effect::Transactional;
    read_only_files()
        .tool(blocking("write_file", "Create or replace a file.", effect, change::write_file))
        .tool(blocking("edit_file", "Replace exact text in a file.", effect, change::edit_file))
        .tool(blocking("rm", "Delete a file or folder.", effect, change::rm))
}

/// The four file tools that only read: `ls`, `read_file`, `glob` and `grep`.
///
/// Like all stock tools, they refuse overrides until [`Toolset::accepts_overrides`] says otherwise.
pub fn read_only_files() -> Toolset {
    let effect = Effect::ReadOnly;
    Toolset::new()
        .accepts_overrides(false)
        .tool(blocking("ls", "List a folder.", effect, list::ls))
        .tool(blocking("read_file", "Read a text file.", effect, read::read_file))
        .tool(blocking("glob", "Find files by name, like *.py.", effect, list::glob))
        .tool(blocking("grep", "Search files for a regex.", effect, grep::grep))
}

/// A tool whose whole handler may block on the host's file system.
fn blocking<A: DeserializeOwned + JsonSchema + Send + 'static>(
    name: &str,
    description: &str,
    effect: Effect,
    handler: fn(&A, &Context) -> Result<String>,
) -> impl Tool {
    tool(name, description, move |arguments: A, context: Context| async move {
        context.blocking(move |context| handler(&arguments, context)).await
    })
    .with_effect(effect)
}

/// `count` with its noun, as in "1 file" and "2 files".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
