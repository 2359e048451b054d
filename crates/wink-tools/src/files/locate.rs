//! Finding what a model meant by a path. Only the workspace is ever consulted.

use std::collections::BTreeSet;

use globset::{Glob, GlobSet};
use wink_fs::{Entry, EntryKind, FsError, FsErrorKind, Workspace, with_literal_brackets};
use wink_internal::suggest::closest;
use wink_prompt::{Context, ToolError};

use crate::Result;

/// How many candidates an ambiguous path is answered with.
const MAX_CANDIDATES: usize = 5;
/// How many folders are dropped from the front of a path in search of a file.
const MAX_INVENTED_FOLDERS: usize = 12;

/// Adds the most similar existing path to an error that says that nothing is there.
pub(super) fn explain(error: &FsError, context: &Context) -> ToolError {
    if error.kind() != FsErrorKind::NotFound {
        return ToolError::new(error.to_string());
    }
    ToolError::new(match most_similar(error.path(), &all_files(context)) {
        Some(similar) => format!("{error} Did you mean `{similar}`?"),
        None => format!("{error} Paths start at the workspace's root, which is `/`."),
    })
}

/// Refuses to write at an invented prefix. Taken at its word, `/home/user/a.txt` would put a folder
/// called `home` into the project.
pub(crate) fn check_rooted(path: &str, workspace: &Workspace) -> Result<(), String> {
    let rooted = path.strip_prefix('/').or(path.starts_with("~/").then_some(path));
    match rooted.and_then(|path| path.split_once('/')) {
        Some((top, _)) if !workspace.exists(top) => Err(format!(
            "`{path:.500}` is not in the workspace. Give a path from its root, with no leading \
             slash."
        )),
        _ => Ok(()),
    }
}

/// The file to read for `path`, and whether an invented prefix had to be dropped to find it.
pub(super) fn file_to_read(path: &str, context: &Context) -> Result<(Entry, bool)> {
    let workspace = context.workspace();
    let error = match workspace.entry(path) {
        Ok(entry) => return Ok((entry, false)),
        Err(error) => error,
    };
    // A file that is missing from a real folder is just missing.
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    if error.kind() != FsErrorKind::NotFound || workspace.exists(folder) {
        return Err(explain(&error, context));
    }
    let starts = path.match_indices('/').take(MAX_INVENTED_FOLDERS);
    let tails = starts.filter_map(|(at, _)| workspace.entry(&path[at..]).ok());
    let mut found: Vec<_> = tails.filter(|entry| entry.kind() == EntryKind::File).collect();
    found.dedup_by(|a, b| a.path() == b.path());
    if found.is_empty() && path.starts_with('/') {
        found = all_files(context);
        found.retain(|entry| entry.name() == name);
    }
    if found.len() > 1 {
        let paths: Vec<_> = found.iter().take(MAX_CANDIDATES).map(Entry::path).collect();
        return Err(format!("{error} Did you mean `{}`?", paths.join("` or `")).into());
    }
    found.pop().map(|entry| (entry, true)).ok_or_else(|| explain(&error, context))
}

/// The files at or below `path`, sorted, and kept to those that `glob` matches.
pub(super) fn files_under(path: &str, glob: Option<&str>, context: &Context) -> Result<Vec<Entry>> {
    let workspace = context.workspace();
    let top = workspace.entry(path).map_err(|error| explain(&error, context))?;
    let excludes = glob.is_some_and(|glob| glob.starts_with('!'));
    let glob = glob
        .map(|glob| compile(&workspace.relative(glob.strip_prefix('!').unwrap_or(glob))))
        .transpose()?;
    let mut files = workspace.walk_until(path, || context.is_cancelled())?;
    if let Some(glob) = glob {
        files.retain(|file| {
            let below = file.path()[top.path().len()..].trim_start_matches('/');
            [below, file.name(), file.path()].iter().any(|form| glob.is_match(form)) != excludes
        });
    }
    Ok(files)
}

/// `[slug]` matches a name that is written so, as well as one of its letters.
fn compile(glob: &str) -> Result<GlobSet, globset::Error> {
    let glob = glob.trim_start_matches("./").trim_start_matches('/');
    let literal = with_literal_brackets(glob).and_then(|glob| Glob::new(&glob).ok());
    let plain = Glob::new(glob).or_else(|error| literal.clone().ok_or(error))?;
    GlobSet::new([plain].into_iter().chain(literal))
}

fn all_files(context: &Context) -> Vec<Entry> {
    context.workspace().walk_until("", || context.is_cancelled()).unwrap_or_default()
}

/// The file or folder with the nearest name and, among its namesakes, the nearest path.
fn most_similar<'a>(path: &str, files: &'a [Entry]) -> Option<&'a str> {
    fn name(path: &str) -> &str {
        path.rsplit('/').next().unwrap_or(path)
    }
    let path = path.trim_matches('/');
    let files = || files.iter().map(Entry::path);
    let folders = files().flat_map(|file| file.match_indices('/').map(|(at, _)| &file[..at]));
    let known: BTreeSet<_> = files().chain(folders).filter(|known| *known != path).collect();
    let names: BTreeSet<_> = known.iter().copied().map(name).collect();
    let nearest = names.get(name(path)).copied().or_else(|| closest(name(path), names))?;
    let mut namesakes = known.iter().copied().filter(|known| name(known) == nearest);
    closest(path, namesakes.clone()).or_else(|| namesakes.next())
}
