//! The files with some hunks of a change left out.

use std::ops::Range;

use wink_fs::{ChangeSet, FileChange, FsErrorKind, Hunk, Version, Workspace};

use super::HunkProof;
use super::test_code::{declarations, inline_tests, new_tested_modules};

/// Names a variant by the parts that it leaves out, in order.
pub(super) type LeftOut = Vec<usize>;

/// A change, cut into parts. Each hunk is one, numbered through all the files. Tests that share a hunk
/// with other code stay when that is left out: together they are the one part after the hunks.
pub(super) struct Variants<'a> {
    base: Workspace,
    /// Each file, with its edits and the part that each is in.
    files: Vec<(&'a FileChange, Vec<(usize, Hunk)>)>,
    /// The hunks that are neither tests nor there to have tests run.
    fix: LeftOut,
    /// Whether there is that last part.
    has_mixed_hunks: bool,
    pub(super) described: Vec<HunkProof>,
}

/// Stands for the number of the part after the hunks.
const MIXED_TESTS: usize = usize::MAX;

impl<'a> Variants<'a> {
    pub(super) fn new(
        base: &Workspace,
        changes: &'a ChangeSet,
        is_test_file: impl Fn(&str) -> bool,
    ) -> Self {
        let mut variants = Self {
            base: base.revealed(),
            files: Vec::new(),
            fix: Vec::new(),
            has_mixed_hunks: false,
            described: Vec::new(),
        };
        let modules = new_tested_modules(changes);
        for change in changes.files() {
            variants.add(change, is_test_file(change.path()), &declarations(change, &modules));
        }
        variants
    }

    fn add(&mut self, change: &'a FileChange, is_test_file: bool, declarations: &[Range<usize>]) {
        let tests = inline_tests(change);
        let mut cuts: Vec<_> =
            tests.iter().chain(declarations).flat_map(|it| [it.start, it.end]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let is_test = |edit: &Hunk| is_test_file || is_within(edit, &tests);
        let is_fix = |edit: &Hunk| !is_test(edit) && !is_within(edit, declarations);
        let mut parts = Vec::new();
        for hunk in change.hunks() {
            let (number, edits) = (self.described.len(), hunk.split(&cuts));
            let has_fix = edits.iter().any(is_fix);
            self.fix.extend(has_fix.then_some(number));
            self.described.push(HunkProof {
                path: change.path().to_owned(),
                header: hunk.header().to_owned(),
                needed: None,
                is_test: edits.iter().all(is_test),
            });
            for edit in edits {
                let is_mixed_in = has_fix && !is_fix(&edit);
                self.has_mixed_hunks |= is_mixed_in;
                parts.push((if is_mixed_in { MIXED_TESTS } else { number }, edit));
            }
        }
        self.files.push((change, parts));
    }

    pub(super) fn untouched(&self) -> LeftOut {
        (0..self.described.len()).chain(self.has_mixed_hunks.then_some(MIXED_TESTS)).collect()
    }

    /// The variant with only the tests, if the change has any.
    pub(super) fn tests_only(&self) -> Option<LeftOut> {
        Some(self.fix.clone()).filter(|fix| *fix != self.untouched())
    }

    /// The hunks of the fix, and then the others. A fix that is left out with its test would seem idle.
    pub(super) fn by_kind(&self) -> [LeftOut; 2] {
        let others = (0..self.described.len()).filter(|at| self.fix.binary_search(at).is_err());
        [self.fix.clone(), others.collect()]
    }

    /// The files without the parts `left_out`.
    ///
    /// # Errors
    ///
    /// Fails if they cannot exist together, as when a file would stand where a folder is.
    pub(super) fn files(&self, left_out: &[usize]) -> Result<Workspace, wink_fs::FsError> {
        let versions = self.files.iter().map(|(change, edits)| {
            let is_kept = |(part, _): &&(usize, Hunk)| left_out.binary_search(part).is_err();
            let version = if edits.iter().all(|edit| is_kept(&edit)) {
                change.after().cloned()
            } else {
                change.with_only(edits.iter().filter(is_kept).map(|(_, edit)| edit))
            };
            (change.path(), version)
        });
        let files = self.base.fork();
        set(&files, versions.collect())?;
        Ok(files)
    }
}

/// An edit has been cut at the edges of `ranges`. A deletion at an edge is outside.
fn is_within(edit: &Hunk, ranges: &[Range<usize>]) -> bool {
    edit.edited().is_some_and(|edited| {
        let overlaps = |range: &Range<usize>| range.start < edited.end && edited.start < range.end;
        ranges.iter().any(overlaps)
    })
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
