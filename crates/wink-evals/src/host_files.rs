//! A hash of files as the host has them, whether or not git ignores them.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use walkdir::{DirEntry, WalkDir};
use wink_core::Digest;

/// A larger file goes by its size and time, so that it is not read.
const MAX_READ_BYTES: u64 = 1 << 20;

/// These change by themselves, and are no part of what a task is given.
const LEFT_OUT: [&str; 3] = [".git", ".wink", "__pycache__"];

/// The files in `root`, which may be a file itself, in order. No link below it is followed, and
/// nothing in `hidden` is listed.
pub(crate) fn list(root: &Path, hidden: &[PathBuf]) -> impl Iterator<Item = DirEntry> {
    let is_listed = |entry: &DirEntry| {
        (entry.depth() == 0 || !LEFT_OUT.iter().any(|name| entry.file_name() == *name))
            && hidden.binary_search_by(|path| path.as_path().cmp(entry.path())).is_err()
    };
    let walk = WalkDir::new(root).follow_root_links(false).sort_by_file_name().into_iter();
    walk.filter_entry(is_listed).flatten().filter(|entry| !entry.file_type().is_dir())
}

/// A hash of the paths, permissions and contents of what [`list`] gives. `hidden` is sorted, and must
/// have the store: to open and close its file would drop SQLite's locks on it.
pub(crate) fn digest(root: &Path, hidden: &[PathBuf]) -> Digest {
    let files = list(root, hidden).map(|entry| {
        let path = entry.path().strip_prefix(root).map(Path::to_string_lossy).ok();
        Digest::of_json(json!([path, contents(&entry)]))
    });
    Digest::of_json(json!(files.collect::<Vec<_>>()))
}

fn contents(entry: &DirEntry) -> Option<Value> {
    if entry.path_is_symlink() {
        return Some(fs::read_link(entry.path()).ok()?.to_string_lossy().into());
    }
    let about = entry.metadata().ok().filter(fs::Metadata::is_file)?;
    let contents = if about.len() > MAX_READ_BYTES {
        let age = about.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok();
        json!([about.len(), age])
    } else {
        json!(Digest::of(fs::read(entry.path()).ok()?))
    };
    Some(json!([format!("{:?}", about.permissions()), contents]))
}
