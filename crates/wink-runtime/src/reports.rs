//! Which files a run's tests have made for themselves, such as reports.

use std::collections::HashSet;

use wink_fs::{ChangeKind, ChangeSet};

/// The files that a test added, and that nothing else has changed since.
#[derive(Default)]
pub(crate) struct Reports(HashSet<String>);

impl Reports {
    /// Notes the `changes` of a call, and says whether it is a test that changed only such files.
    pub(crate) fn note(&mut self, changes: &ChangeSet, is_test: bool) -> bool {
        let mut only_reports = is_test;
        for file in changes.files() {
            if !is_test {
                self.0.remove(file.path());
            } else if file.kind() == ChangeKind::Added {
                self.0.insert(file.path().to_owned());
            }
            only_reports = only_reports && self.0.contains(file.path());
        }
        only_reports
    }
}
