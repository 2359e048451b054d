//! Knowing whether a run's file changes have reached the host.

use std::collections::HashSet;

use serde_json::{Value, json};
use wink_core::Digest;
use wink_fs::{ChangeSet, FileChange, Manifest};
use wink_journal::{Claim, Store};

use super::StoredRun;
use crate::ReadError;
use crate::journal::{Entry, FlowNoted, Writer};

/// The note that holds the digest of the changes that were last applied.
pub(super) const APPLIED: &str = "wink.applied";

impl StoredRun {
    /// Whether it has no file changes, the host has them all, or they were
    /// [marked](Self::mark_applied) as applied.
    pub fn is_applied(&self) -> bool {
        self.applied == Some(self.digest()) || self.changes.is_on_host()
    }

    /// Its [commits](Self::commits), for `wink_fs::rebase`. A file that has ended as it began is left
    /// out, unless an earlier version of the run, or one that it was forked from, was
    /// [marked](Self::mark_applied) as applied. Otherwise what the host has of it is the user's work.
    pub async fn commits_to_apply(&self, store: &dyn Store) -> Vec<ChangeSet> {
        let may_undo = match &self.applied {
            Some(applied) => *applied != self.digest(),
            None => self.is_fork_of_applied(store).await,
        };
        let listed: HashSet<_> = self.changes.files().map(FileChange::path).collect();
        let is_kept = |path: &str| may_undo || listed.contains(path);
        self.commits.iter().map(|commit| commit.clone().only(is_kept)).collect()
    }

    async fn is_fork_of_applied(&self, store: &dyn Store) -> bool {
        let (mut next, mut seen) = (self.summary.parent.clone(), HashSet::new());
        while let Some(id) = next.filter(|id| seen.insert(id.clone())) {
            let Ok(run) = Self::load(store, &id).await else { break };
            if run.applied.is_some() {
                return true;
            }
            next = run.summary.parent;
        }
        false
    }

    /// Notes that its changes were applied, so that they count as that even after the user has
    /// edited the files further.
    ///
    /// # Errors
    ///
    /// Fails if the run is running, or the store cannot be written.
    pub async fn mark_applied(&self, store: &dyn Store) -> Result<(), ReadError> {
        let is_bare = !self.changes.changes_files() && self.applied.is_none();
        if is_bare || self.applied == Some(self.digest()) {
            return Ok(());
        }
        let (mut writer, _) = Writer::claim(store, Claim::new(self.summary.id.clone())).await?;
        let (name, value) = (APPLIED.to_owned(), self.digest());
        let note = FlowNoted { name, value, is_intent: false, changes: Manifest::default() };
        // The run itself is no newer for it.
        let at = writer.summary().updated_at;
        Ok(writer.close(&[Entry::FlowNoted(Box::new(note))], at).await?)
    }

    fn digest(&self) -> Value {
        json!(Digest::of_json(json!(self.changes.manifest())))
    }
}
