//! A hash of a workspace's files, which is the same in every checkout of them.

use std::fmt::Write;
use std::io::Read;

use wink_core::Digest;
use wink_fs::{Entry, Workspace};

use crate::{EvalError, Result};

/// A file is hashed in pieces of this size, so that a large one takes little memory.
const PIECE_BYTES: u64 = 1 << 20;

/// Leaves out wink's own folders and the override files of `agent`, named `ns/key`: saving a
/// digest must not outdate it.
pub(super) fn stamp(workspace: &Workspace, agent: &str) -> Result<String> {
    let is_own = |entry: &Entry| {
        let folder = entry.path().rsplit_once('/').map_or("", |(folder, _)| folder);
        folder.split('/').any(|name| matches!(name, ".wink" | ".weakincentives"))
            || std::path::Path::new(folder).ends_with(agent)
                && entry.name().strip_suffix(".json").is_some()
    };
    let mut listing = String::new();
    let mut bytes = Vec::new();
    for entry in workspace.walk("/")?.iter().filter(|entry| !is_own(entry)) {
        // A file that cannot be read counts by its name, which is all that a model would see.
        let mut file = entry.open_uncapped().ok();
        let size = file.as_ref().map_or(0, wink_fs::FileReader::size);
        for _ in 0..size.div_ceil(PIECE_BYTES).max(1) {
            bytes.clear();
            _ = file.as_mut().map(|file| file.take(PIECE_BYTES).read_to_end(&mut bytes));
            _ = writeln!(listing, "{}\0{size}\0{}", entry.path(), Digest::of(&bytes));
        }
    }
    if listing.is_empty() {
        return Err(EvalError::invalid("the workspace has no files to explore: mount a folder"));
    }
    Ok(format!("{:.16}", Digest::of(listing)))
}
