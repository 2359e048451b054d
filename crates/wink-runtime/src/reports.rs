//! Which files a run's tests write for themselves, such as reports.

use std::collections::HashMap;

use wink_fs::{ChangeKind, ChangeSet};

/// Each file that a test wrote last, with that test.
#[derive(Default)]
pub(crate) struct Reports {
    /// Those that it added.
    added: HashMap<String, String>,
    /// The others, since a tool that is no test last changed any file.
    rewritten: HashMap<String, String>,
}

impl Reports {
    /// Notes the `changes` of a call, which may be of a `test`. Says whether that wrote only files
    /// that it added, or that it writes even when nothing else has changed, as no formatter does.
    pub(crate) fn note(&mut self, changes: &ChangeSet, test: Option<&str>) -> bool {
        let mut only_reports = test.is_some();
        for file in changes.files() {
            let adder = self.added.remove(file.path());
            let Some(test) = test else {
                self.rewritten.clear();
                continue;
            };
            let path = file.path().to_owned();
            let name = test.to_owned();
            if file.kind() == ChangeKind::Added || adder.as_deref() == Some(test) {
                self.added.insert(path, name);
            } else {
                only_reports &= self.rewritten.insert(path, name).as_deref() == Some(test);
            }
        }
        only_reports
    }
}
