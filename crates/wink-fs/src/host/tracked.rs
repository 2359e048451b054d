//! The files that a git repository tracks.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::git::Repository;

/// The paths in a repository's index, which is read when one is first asked for.
#[derive(Debug)]
pub(super) struct Tracked {
    top: PathBuf,
    repository: Repository,
    paths: OnceLock<BTreeSet<PathBuf>>,
}

impl Tracked {
    pub(super) fn new(top: &Path, repository: Repository) -> Self {
        Self { top: top.to_owned(), repository, paths: OnceLock::new() }
    }

    /// Whether `path` is tracked, or is a folder with something tracked in it.
    pub(super) fn holds(&self, path: &Path) -> bool {
        let Ok(path) = path.strip_prefix(&self.top) else { return false };
        let paths = self.paths.get_or_init(|| self.repository.tracked(&self.top));
        let mut from = paths.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        from.next().is_some_and(|first| first.starts_with(path))
    }
}

/// Whether the repository around `file` tracks it.
pub fn is_tracked(file: &Path) -> bool {
    let Ok(file) = file.canonicalize() else { return false };
    Repository::around(&file)
        .is_some_and(|(top, repository)| Tracked::new(top, repository).holds(&file))
}
