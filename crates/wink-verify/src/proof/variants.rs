//! The files with some hunks of a change left out.

use std::ops::Range;

use wink_fs::{ChangeSet, FileChange, FsErrorKind, Hunk, Version, Workspace};

use super::HunkProof;
use super::test_code::inline_tests;

/// Names a variant by the hunks that it leaves out, in order.
pub(super) type LeftOut = Vec<usize>;

/// A change, cut into hunks that are numbered through all its files.
pub(super) struct Variants<'a> {
    base: Workspace,
    /// Each file, with the numbers of its hunks.
    files: Vec<(&'a FileChange, Range<usize>)>,
    hunks: Vec<Hunk>,
    pub(super) described: Vec<HunkProof>,
}

impl<'a> Variants<'a> {
    pub(super) fn new(
        base: &Workspace,
        changes: &'a ChangeSet,
        is_test_file: impl Fn(&str) -> bool,
    ) -> Self {
        let mut variants = Self {
            base: base.revealed(),
            files: Vec::new(),
            hunks: Vec::new(),
            described: Vec::new(),
        };
        for change in changes.files() {
            let first = variants.hunks.len();
            let is_test_file = is_test_file(change.path());
            let modules = inline_tests(change);
            for hunk in change.hunks() {
                let is_inline = hunk.edited().is_some_and(|edited| {
                    modules.iter().any(|it| it.start <= edited.start && edited.end <= it.end)
                });
                variants.described.push(HunkProof {
                    path: change.path().to_owned(),
                    header: hunk.header().to_owned(),
                    needed: None,
                    is_test: is_test_file || is_inline,
                });
                variants.hunks.push(hunk);
            }
            variants.files.push((change, first..variants.hunks.len()));
        }
        variants
    }

    pub(super) fn untouched(&self) -> LeftOut {
        (0..self.hunks.len()).collect()
    }

    /// The variant with only the tests, if the change has any.
    pub(super) fn tests_only(&self) -> Option<LeftOut> {
        let fix: LeftOut =
            (0..self.hunks.len()).filter(|at| !self.described[*at].is_test).collect();
        (fix.len() < self.hunks.len()).then_some(fix)
    }

    /// The files without the hunks `left_out`.
    ///
    /// # Errors
    ///
    /// Fails if they cannot exist together, as when a file would stand where a folder is.
    pub(super) fn files(&self, left_out: &[usize]) -> Result<Workspace, wink_fs::FsError> {
        let versions = self.files.iter().map(|(change, hunks)| {
            let kept: Vec<_> =
                hunks.clone().filter(|at| left_out.binary_search(at).is_err()).collect();
            let version = match kept.len() {
                0 => change.before().cloned(),
                all if all == hunks.len() => change.after().cloned(),
                _ => change.with_only(kept.iter().map(|at| &self.hunks[*at])),
            };
            (change.path(), version)
        });
        let files = self.base.fork();
        set(&files, versions.collect())?;
        Ok(files)
    }
}

/// Gives each path its version, whatever the host has there. The change may have been applied already.
fn set(
    files: &Workspace,
    mut versions: Vec<(&str, Option<Version>)>,
) -> Result<(), wink_fs::FsError> {
    // Removals come first, as they make room.
    versions.sort_by_key(|(_, version)| version.is_some());
    let is_folder = |path| {
        files
            .entry(path)
            .is_ok_and(|it| it.kind() == wink_fs::EntryKind::Folder && it.path() == path)
    };
    for (path, version) in versions {
        match version {
            Some(version) => files.put(path, version)?,
            None if is_folder(path) => {}
            None => match files.remove(path) {
                Err(error)
                    if !matches!(error.kind(), FsErrorKind::NotFound | FsErrorKind::NotFolder) =>
                {
                    return Err(error);
                }
                _ => {}
            },
        }
    }
    Ok(())
}
