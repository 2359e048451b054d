//! The order in which a program's changes are collected, and the limits on them.

use std::collections::BTreeSet;

use super::ignoring::RULES;
use super::{MirrorError, Result};
use crate::path;

const MAX_BYTES: (u64, &str) = (256 << 20, "256 MiB");
const MAX_FILES: (u64, &str) = (100_000, "100,000 files");
const MAX_DEPTH: (u64, &str) = (128, "128 levels of folders");

/// The paths that are still to be looked at. A folder's rules come before all else in it.
#[derive(Default)]
pub(super) struct Backlog {
    paths: BTreeSet<(usize, bool, String)>,
    files: u64,
    bytes: u64,
}

impl Backlog {
    pub(super) fn pop(&mut self) -> Option<String> {
        self.paths.pop_first().map(|(.., path)| path)
    }

    /// Counts a change against the limits. Originals are held in memory too, so deletions count.
    pub(super) fn count(&mut self, path: &str, bytes: u64) -> Result<()> {
        (self.files, self.bytes) = (self.files + 1, self.bytes.saturating_add(bytes));
        let depth = path.matches('/').count() as u64;
        let limits = [(self.files, MAX_FILES), (self.bytes, MAX_BYTES), (depth, MAX_DEPTH)];
        match limits.into_iter().find(|(used, (max, _))| used > max) {
            Some((_, (_, limit))) => Err(MirrorError::TooMuch { path: path.to_owned(), limit }),
            None => Ok(()),
        }
    }
}

impl Extend<String> for Backlog {
    fn extend<I: IntoIterator<Item = String>>(&mut self, paths: I) {
        let rank = |path: String| (path.matches('/').count(), path::name(&path) != RULES, path);
        self.paths.extend(paths.into_iter().map(rank));
    }
}
