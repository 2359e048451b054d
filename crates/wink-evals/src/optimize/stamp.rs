//! A hash of a workspace's files, which is the same in every checkout of them.

use std::fmt::Write;
use std::io::Read;

use wink_core::Digest;
use wink_fs::{Entry, Workspace};

use crate::EvalError;

/// Of a larger file, only this much and its size count.
const MAX_HASHED_BYTES: u64 = 1 << 20;

/// Leaves out wink's own folders and the override files of `agent`, named `ns/key`: saving a
/// digest must not outdate it.
pub(super) fn stamp(workspace: &Workspace, agent: &str) -> Result<String, EvalError> {
    let is_own = |entry: &Entry| {
        let folder = entry.path().rsplit_once('/').map_or("", |(folder, _)| folder);
        folder.split('/').any(|name| matches!(name, ".wink" | ".weakincentives"))
            || std::path::Path::new(folder).ends_with(agent)
                && entry.name().strip_suffix(".json").is_some()
    };
    let (mut listing, mut bytes) = (String::new(), Vec::new());
    for entry in workspace.walk("/")?.iter().filter(|entry| !is_own(entry)) {
        bytes.clear();
        // A file that cannot be read counts by its name, which is all that a model would see.
        let size = entry.scan().ok().and_then(|file| {
            let size = file.size();
            file.take(MAX_HASHED_BYTES).read_to_end(&mut bytes).ok().map(|_| size)
        });
        _ = writeln!(listing, "{}\0{}\0{}", entry.path(), size.unwrap_or(0), Digest::of(&bytes));
    }
    if listing.is_empty() {
        return Err(EvalError::invalid("the workspace has no files to explore: mount a folder"));
    }
    Ok(format!("{:.16}", Digest::of(listing)))
}
