//! `write_file`, `edit_file` and `rm`.
//!
//! Read-before-write is checked with the write itself, against the very bytes that are replaced,
//! and not by a policy beforehand: the host could change in between.

use schemars::JsonSchema;
use serde::Deserialize;
use wink_fs::MAX_FILE_BYTES;
use wink_prompt::{Context, ToolError};

use super::counted;
use super::locate::{check_rooted, explain};
use super::text::{Text, check_encoding};
use crate::Result;
use crate::schema::terse;

#[derive(Deserialize, JsonSchema)]
pub(super) struct WriteFile {
    file_path: String,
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
    file_path: String,
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

pub(super) fn edit_file(arguments: &EditFile, context: &Context) -> Result<String> {
    let EditFile { file_path, old_string, new_string, replace_all } = arguments;
    if old_string.is_empty() {
        return Err("old_string is empty. Give the text to replace, or use write_file.".into());
    }
    let workspace = context.workspace();
    workspace.entry(file_path).map_err(|error| explain(&error, context))?;
    let mut count = 0;
    workspace.update_pinned(file_path, |current| {
        let text = Text::new(current.unwrap_or_default());
        let matches = text.find(old_string);
        count = matches.count();
        Err(ToolError::new(if count == 0 {
            let remedy = "Copy it exactly, with its spaces and without line numbers.";
            format!("old_string is not in `{file_path}`. {remedy}")
        } else if matches.is_ambiguous() && !replace_all {
            let remedy = "Add the text around it, or set replace_all.";
            format!("old_string is in `{file_path}` {} times. {remedy}", count.max(2))
        } else if count.saturating_mul(new_string.len()) as u64 > MAX_FILE_BYTES {
            format!("This would make `{file_path}` larger than {} MiB.", MAX_FILE_BYTES >> 20)
        } else {
            check_encoding(file_path, current.unwrap_or_default(), new_string)?;
            return Ok(matches.replaced(new_string));
        }))
    })?;
    Ok(format!("Made {} in `{file_path}`.", counted(count, "replacement")))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Rm {
    path: String,
}

pub(super) fn rm(Rm { path }: &Rm, context: &Context) -> Result<String> {
    match context.workspace().remove(path).map_err(|error| explain(&error, context))? {
        0 => Ok(format!("`{path}` holds no files, so nothing was deleted.")),
        count => Ok(format!("Deleted `{path}` ({}).", counted(count, "file"))),
    }
}
