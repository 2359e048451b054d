//! The files with some hunks of a change left out.

use std::ops::Range;

use wink_fs::{ChangeSet, FileChange, FsErrorKind, Hunk, Version, Workspace};

use super::HunkProof;
use super::inline_tests::InlineTests;

/// Names a variant by the hunks that it leaves out, in order. One of two marks may follow them.
pub(super) type LeftOut = Vec<usize>;

/// Marks the untouched files. In other variants, tests stay when a hunk that they share is left out.
const WITHOUT_TESTS: usize = usize::MAX;
/// Marks the variant with only the tests, in which a new module's must still run.
const WITH_DECLARATIONS: usize = usize::MAX - 1;

/// A change, cut into hunks that are numbered through all its files.
pub(super) struct Variants<'a> {
    base: Workspace,
    /// Each file, with the numbers of its hunks.
    files: Vec<(&'a FileChange, Range<usize>)>,
    hunks: Vec<Hunk>,
    inline_tests: InlineTests<'a>,
    /// The numbers of the hunks that have both tests and other code.
    mixed: Vec<usize>,
    /// Those of the hunks without which some new tests would not run.
    pub(super) declaring: Vec<usize>,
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
            inline_tests: InlineTests::of(changes),
            mixed: Vec::new(),
            declaring: Vec::new(),
            described: Vec::new(),
        };
        for change in changes.files() {
            let first = variants.hunks.len();
            let is_test_file = is_test_file(change.path());
            let tests = variants.inline_tests.in_file(change.path());
            for hunk in change.hunks() {
                let edited = hunk.edited().unwrap_or(0..usize::MAX);
                let overlaps = |it: &&Range<usize>| it.start < edited.end && edited.start < it.end;
                let test = tests.iter().find(overlaps);
                let is_test = is_test_file
                    || test.is_some_and(|it| it.start <= edited.start && edited.end <= it.end);
                variants.mixed.extend((test.is_some() && !is_test).then_some(variants.hunks.len()));
                if variants.inline_tests.is_declared_by(change.path(), &hunk) {
                    variants.declaring.push(variants.hunks.len());
                }
                variants.described.push(HunkProof {
                    path: change.path().to_owned(),
                    header: hunk.header().to_owned(),
                    needed: None,
                    is_test,
                });
                variants.hunks.push(hunk);
            }
            variants.files.push((change, first..variants.hunks.len()));
        }
        variants
    }

    pub(super) fn untouched(&self) -> LeftOut {
        (0..self.hunks.len()).chain((!self.mixed.is_empty()).then_some(WITHOUT_TESTS)).collect()
    }

    /// The variant with only the tests, if the change has any.
    pub(super) fn tests_only(&self) -> Option<LeftOut> {
        let [mut fix, tests] = self.by_kind();
        fix.extend(self.inline_tests.needs_declarations().then_some(WITH_DECLARATIONS));
        (!tests.is_empty() || !self.mixed.is_empty()).then_some(fix)
    }

    /// The hunks in sets that no group may mix. A fix that is left out with its test would seem idle.
    pub(super) fn sets(&self) -> [LeftOut; 3] {
        let [mut fix, mut tests] = self.by_kind();
        for set in [&mut fix, &mut tests] {
            set.retain(|at| self.declaring.binary_search(at).is_err());
        }
        [fix, self.declaring.clone(), tests]
    }

    /// The hunks of the fix, and those of tests.
    fn by_kind(&self) -> [LeftOut; 2] {
        let all = 0..self.hunks.len();
        [false, true]
            .map(|kind| all.clone().filter(|at| self.described[*at].is_test == kind).collect())
    }

    /// The files without the hunks `left_out`.
    ///
    /// # Errors
    ///
    /// Fails if they cannot exist together, as when a file would stand where a folder is.
    pub(super) fn files(&self, left_out: &[usize]) -> Result<Workspace, wink_fs::FsError> {
        let version = |(change, hunks): &(&'a FileChange, Range<usize>)| {
            (change.path(), self.version(change, hunks.clone(), left_out))
        };
        let files = self.base.fork();
        set(&files, self.files.iter().map(version).collect())?;
        Ok(files)
    }

    fn version(
        &self,
        change: &FileChange,
        hunks: Range<usize>,
        left_out: &[usize],
    ) -> Option<Version> {
        let is_out = |at: &usize| left_out.binary_search(at).is_ok();
        if !hunks.clone().any(|at| is_out(&at)) {
            return change.after().cloned();
        }
        let keeps_tests = !is_out(&WITHOUT_TESTS)
            && hunks.clone().any(|at| is_out(&at) && self.mixed.binary_search(&at).is_ok());
        // Its tests are then put in whole, since a diff may pair their braces with those of other code.
        let kept = hunks.filter(|at| !(is_out(at) || keeps_tests && self.described[*at].is_test));
        let mut version = change.with_only(kept.map(|at| &self.hunks[at]));
        if keeps_tests {
            version = self.inline_tests.with_tests(change, version.as_ref());
        }
        if is_out(&WITH_DECLARATIONS) {
            version = self.inline_tests.with_declarations(change, version);
        }
        version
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
