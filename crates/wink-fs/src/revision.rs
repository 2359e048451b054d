//! Revisions name the states that a workspace's staged files have gone through. With them, a later state
//! can be stored as its difference from an earlier one, without looking at the files that both share.

use std::collections::BTreeSet;
use std::sync::Arc;

use rpds::ListSync;
use sha2::{Digest as _, Sha256};
use wink_core::Digest;

use crate::{ChangeSet, FileChange, Workspace};

/// Each revision with the path whose change made it, newest first. Forks share their common part.
#[derive(Clone, Debug, Default)]
pub(crate) struct Revisions(ListSync<(Digest, Arc<str>)>);

impl Revisions {
    pub(crate) fn push(&mut self, change: &FileChange) {
        let mut hash = Sha256::new();
        hash.update(self.0.first().map_or([0; 32], |(latest, _)| *latest.as_bytes()));
        for version in [&change.before, &change.after] {
            hash.update(version.as_ref().map_or([0; 32], |it| *it.digest.as_bytes()));
            hash.update([version.as_ref().map_or(u8::MAX, |it| it.mode as u8)]);
        }
        hash.update(change.path.as_bytes());
        let revision = Digest::from(<[u8; 32]>::from(hash.finalize()));
        self.0.push_front_mut((revision, Arc::clone(&change.path)));
    }
}

/// Revisions.
impl Workspace {
    /// A digest for the staged files as they are now, and then one for each earlier state of them.
    ///
    /// The same changes in the same order give the same revisions in any process, and two workspaces
    /// at one revision have the same staged files. One that has never staged a file has no revision.
    pub fn revisions(&self) -> impl Iterator<Item = Digest> + use<> {
        let lists =
            std::iter::successors(Some(self.state().revisions.0.clone()), ListSync::drop_first);
        lists.filter_map(|list| list.first().map(|(revision, _)| *revision))
    }

    /// The part of [`staged`](Self::staged) that has changed after `revision`, and the paths that have
    /// changed back to their originals.
    ///
    /// To [merge](Self::merge) the first and [revert](Self::revert) the second takes a workspace from that
    /// revision to this one's staged files. With `None`, or a revision that this one never had, it takes
    /// an empty workspace there.
    pub fn staged_since(&self, revision: Option<Digest>) -> (ChangeSet, Vec<String>) {
        let state = self.state();
        let later = state.revisions.0.iter().take_while(|(it, _)| Some(*it) != revision);
        let paths: BTreeSet<_> = later.map(|(_, path)| path).collect();
        let mut changes = ChangeSet::default();
        let mut reverted = Vec::new();
        for change in paths.into_iter().filter_map(|path| state.staged.get(path)) {
            if change.before == change.after {
                reverted.push(change.path.to_string());
            } else {
                changes.files.insert(Arc::clone(&change.path), change.clone());
            }
        }
        (changes, reverted)
    }

    /// Changes the file that is staged at exactly `path`, if there is one, back to its original.
    pub fn revert(&self, path: &str) {
        let mut state = self.state();
        if let Some(FileChange { path, before, after }) = state.staged.get(path).cloned() {
            state.record(&FileChange { path, before: after, after: before });
        }
    }
}
