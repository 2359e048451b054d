//! Knowing whether a run's file changes have reached the host.

use std::collections::HashSet;

use serde_json::{Value, json};
use wink_core::Digest;
use wink_fs::{ChangeSet, FileChange, Uncommitted, Unpacker};
use wink_journal::Store;

use super::StoredRun;
use crate::ReadError;

/// The annotation that holds the digest and the paths of the changes that were last applied.
pub(super) const APPLIED: &str = "applied";

impl StoredRun {
    /// Whether it has no file changes, the host has them all, or they were
    /// [marked](Self::mark_applied) as applied.
    pub fn is_applied(&self) -> bool {
        self.applied == Some(self.mark()) || self.changes.is_on_host()
    }

    pub(crate) fn was_marked_applied(&self) -> bool {
        self.applied.is_some()
    }

    /// Its [commits](Self::commits), for `wink_fs::rebase`. A file that has ended as it began is left
    /// out, unless it was among the changes last [marked](Self::mark_applied) as applied, in this run or
    /// one that it was forked from. Otherwise what the host has of it is the user's work.
    pub async fn commits_to_apply(&self, store: &dyn Store) -> Vec<ChangeSet> {
        let mut mark = self.applied.clone();
        let mut next = self.summary.parent.clone();
        let mut seen = HashSet::new();
        while mark.is_none()
            && let Some(id) = next.filter(|id| seen.insert(id.clone()))
            && let Ok(run) = Self::load(store, &id).await
        {
            (mark, next) = (run.applied, run.summary.parent);
        }
        let mark = mark.or_else(|| self.inherited.clone());
        let applied = mark.iter().filter_map(|mark| mark["paths"].as_array()).flatten();
        let listed = self.changes.files().map(FileChange::path);
        let kept: HashSet<_> = listed.chain(applied.filter_map(Value::as_str)).collect();
        self.commits.iter().map(|commit| commit.clone().only(|path| kept.contains(path))).collect()
    }

    /// The user's uncommitted work as it was when the run last ended, for `wink_fs::Branch`. There is no
    /// record of that if it was killed, or changed no file in a repository.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot be read.
    pub async fn uncommitted(&self, store: &dyn Store) -> Result<Option<Uncommitted>, ReadError> {
        let Some(mut uncommitted) = self.uncommitted.as_deref().cloned() else { return Ok(None) };
        let fetch = |digest| store.blob(&self.summary.id, digest);
        Unpacker::default().fill(&mut uncommitted, fetch).await?;
        Ok(Some(uncommitted))
    }

    /// Notes that its changes were applied, so that they count as that even after the user has
    /// edited the files further.
    ///
    /// # Errors
    ///
    /// Fails if the run is running, or the store cannot be written.
    pub async fn mark_applied(&self, store: &dyn Store) -> Result<(), ReadError> {
        if !self.commits.iter().any(ChangeSet::changes_files) || self.applied == Some(self.mark()) {
            return Ok(());
        }
        self.annotate(store, APPLIED, self.mark()).await
    }

    fn mark(&self) -> Value {
        let paths: Vec<_> = self.changes.files().map(FileChange::path).collect();
        json!({"digest": Digest::of_json(json!(self.changes.manifest())), "paths": paths})
    }
}
