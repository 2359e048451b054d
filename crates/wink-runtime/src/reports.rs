//! Which files a run's tests write for themselves, such as reports.

use std::collections::HashSet;

use wink_fs::{ChangeKind, ChangeSet, FileChange};

#[derive(Default)]
pub(crate) struct Reports {
    /// The files that a test added, and that no other tool has changed.
    added: HashSet<String>,
    /// Each test with each file that it has written, since another tool last changed any.
    written: HashSet<(String, String)>,
}

impl Reports {
    /// Notes the `changes` of a call, which may be of a `test`. Says whether that wrote only files
    /// that tests added, or that it writes even when nothing else has changed, as no formatter does.
    pub(crate) fn note(&mut self, changes: &ChangeSet, test: Option<&str>) -> bool {
        let Some(test) = test else {
            for path in changes.files().map(FileChange::path) {
                self.added.remove(path);
                self.written.clear();
            }
            return false;
        };
        let mut only_reports = true;
        for file in changes.files() {
            let path = file.path().to_owned();
            self.added.extend((file.kind() == ChangeKind::Added).then(|| path.clone()));
            only_reports &= self.added.contains(&path) || !self.written.insert((test.into(), path));
        }
        only_reports
    }
}
