//! `write_file`, `edit_file` and `rm`.
//!
//! Read-before-write is checked with the write itself, against the very bytes that are replaced,
//! and not by a policy beforehand: the host could change in between.

use schemars::JsonSchema;
use serde::Deserialize;
use wink_fs::MAX_FILE_BYTES;
use wink_prompt::{Context, ToolError};

use super::locate::{check_rooted, explain};
use super::text::{Text, check_encoding};
use super::{counted, mismatch};
use crate::Result;
use crate::schema::terse;

const MAX_EDITS: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub(super) struct WriteFile {
    pub(super) file_path: String,
    content: String,
}

pub(super) fn write_file(arguments: &WriteFile, context: &Context) -> Result<String> {
    let WriteFile { file_path, content } = arguments;
    let workspace = context.workspace();
    check_rooted(file_path, workspace)?;
    let mut verb = "Created";
    workspace.replace_pinned(file_path, |current| {
        let Some(current) = current else { return Ok(content.clone().into_bytes()) };
        if content.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(current).is_err() {
            return Err(ToolError::new(format!(
                "`{file_path}` has bytes that are not UTF-8, and writing \u{fffd} would destroy \
                 them. Use edit_file on the text around them."
            )));
        }
        check_encoding(file_path, current, content)?;
        verb = "Replaced";
        Ok(Text::new(current).rewritten(content))
    })?;
    Ok(format!("{verb} `{file_path}`."))
}

#[derive(Deserialize, JsonSchema)]
#[schemars(transform = terse)]
pub(super) struct EditFile {
    pub(super) file_path: String,
    #[serde(default)]
    #[schemars(with = "String")]
    old_string: Option<String>,
    #[serde(default)]
    #[schemars(with = "String")]
    new_string: Option<String>,
    #[serde(default)]
    replace_all: bool,
    /// Several changes, in place of the three arguments before.
    #[serde(default)]
    edits: Vec<Edit>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline, transform = terse)]
struct Edit {
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

pub(super) fn edit_file(arguments: &EditFile, context: &Context) -> Result<String> {
    let EditFile { file_path, old_string, new_string, replace_all, edits } = arguments;
    let is_blank = |text: &Option<String>| text.as_ref().is_none_or(String::is_empty);
    let edits = match old_string.clone().zip(new_string.clone()) {
        Some((old_string, new_string)) if edits.is_empty() => {
            &vec![Edit { old_string, new_string, replace_all: *replace_all }]
        }
        _ if edits.len() > MAX_EDITS => {
            return Err(format!("Give at most {MAX_EDITS} edits at once.").into());
        }
        _ if !edits.is_empty() && is_blank(old_string) && is_blank(new_string) => edits,
        _ => return Err("Give both old_string and new_string, or else edits.".into()),
    };
    let workspace = context.workspace();
    workspace.entry(file_path).map_err(|error| explain(&error, context))?;
    let mut count = 0;
    workspace.update_pinned(file_path, |current| {
        (1..).zip(edits).try_fold(current.unwrap_or_default().to_vec(), |bytes, (number, edit)| {
            edit.make(&bytes, file_path, &mut count).map_err(|fault| match edits.len() {
                1 => ToolError::new(fault),
                all => ToolError::new(format!(
                    "Edit {number} of {all} failed, so none was made. {fault}"
                )),
            })
        })
    })?;
    Ok(format!("Made {} in `{file_path}`.", counted(count, "replacement")))
}

impl Edit {
    /// The file's `bytes` with this made. The replacements are added to `total`.
    fn make(&self, bytes: &[u8], path: &str, total: &mut usize) -> Result<Vec<u8>, String> {
        let Self { old_string, new_string, replace_all } = self;
        if old_string.is_empty() {
            return Err("old_string is empty. Give the text to replace, or use write_file.".into());
        }
        let text = Text::new(bytes);
        let matches = text.find(old_string);
        let count = matches.count();
        Err(if count == 0 {
            format!(
                "old_string is not in `{path}`. {}",
                mismatch::explain(&text.seen(), old_string)
            )
        } else if matches.is_ambiguous() && !replace_all {
            let remedy = "Add the text around it, or set replace_all.";
            format!("old_string is in `{path}` {} times. {remedy}", count.max(2))
        } else if count.saturating_mul(new_string.len()) as u64 > MAX_FILE_BYTES
            || bytes.len() as u64 > MAX_FILE_BYTES
        {
            format!("This would make `{path}` larger than {} MiB.", MAX_FILE_BYTES >> 20)
        } else {
            check_encoding(path, bytes, new_string)?;
            *total += count;
            return Ok(matches.replaced(new_string));
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Rm {
    pub(super) path: String,
}

pub(super) fn rm(Rm { path }: &Rm, context: &Context) -> Result<String> {
    match context.workspace().remove(path).map_err(|error| explain(&error, context))? {
        0 => Ok(format!("`{path}` holds no files, so nothing was deleted.")),
        count => Ok(format!("Deleted `{path}` ({}).", counted(count, "file"))),
    }
}
