//! Which files a run's tests write for themselves, such as reports.

use std::collections::{HashMap, HashSet};

use wink_fs::{ChangeKind, ChangeSet};

/// For each file, the tests that have written it since any other tool did.
#[derive(Default)]
pub(crate) struct Reports(HashMap<String, HashSet<String>>);

impl Reports {
    /// Notes the `changes` of a call, which may be of a `test`. Says whether that only added files,
    /// or wrote again what it had written before. A formatter does neither.
    pub(crate) fn note(&mut self, changes: &ChangeSet, test: Option<&str>) -> bool {
        let mut only_reports = test.is_some();
        for file in changes.files() {
            if let Some(test) = test {
                let writers = self.0.entry(file.path().to_owned()).or_default();
                let is_first = writers.insert(test.to_owned());
                only_reports &= !is_first || file.kind() == ChangeKind::Added;
            } else {
                self.0.remove(file.path());
            }
        }
        only_reports
    }
}
