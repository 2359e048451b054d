//! `ls` and `glob`.

use schemars::JsonSchema;
use serde::Deserialize;
use wink_fs::{Entry, EntryKind};
use wink_prompt::Context;

use super::locate::{explain, files_under};
use crate::Result;
use crate::page::Page;
use crate::schema::terse;

#[derive(Deserialize, JsonSchema)]
#[schemars(transform = terse)]
pub(super) struct Ls {
    #[serde(default)]
    pub(super) path: String,
}

pub(super) fn ls(Ls { path }: &Ls, context: &Context) -> Result<String> {
    let workspace = context.workspace();
    let entries = workspace.list(path).map_err(|error| explain(&error, context))?;
    if entries.is_empty() {
        return Ok("The folder is empty.".to_owned());
    }
    let is_folder = |entry: &Entry| match entry.kind() {
        EntryKind::Link => {
            workspace.entry(entry.path()).is_ok_and(|to| to.kind() == EntryKind::Folder)
        }
        kind => kind == EntryKind::Folder,
    };
    // Whole paths, so that a model can hand one to another tool as it is.
    let lines = entries.iter().map(|entry| [entry.path(), if is_folder(entry) { "/" } else { "" }]);
    Ok(finish(Page::of(lines.map(|line| line.concat())), entries.len()))
}

#[derive(Deserialize, JsonSchema)]
#[schemars(transform = terse)]
pub(super) struct Glob {
    pattern: String,
    #[serde(default)]
    pub(super) path: String,
}

pub(super) fn glob(Glob { pattern, path }: &Glob, context: &Context) -> Result<String> {
    let files = files_under(path, Some(pattern), context)?;
    if files.is_empty() {
        return Ok("No files match.".to_owned());
    }
    Ok(finish(Page::of(files.iter().map(Entry::path)), files.len()))
}

fn finish(mut page: Page, total: usize) -> String {
    if page.lines() < total {
        let remedy = "Use glob with a narrower pattern or path for more.";
        page.note(&format!("Output cut: {} of {total} shown. {remedy}", page.lines()));
    }
    page.finish()
}
