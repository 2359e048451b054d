//! Knowing whether a run's file changes have reached the host.

use serde_json::{Value, json};
use wink_core::Digest;
use wink_fs::Manifest;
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

    /// Notes that its changes were applied, so that they count as that even after the user has
    /// edited the files further.
    ///
    /// # Errors
    ///
    /// Fails if the run is running, or the store cannot be written.
    pub async fn mark_applied(&self, store: &dyn Store) -> Result<(), ReadError> {
        if !self.changes.changes_files() || self.applied == Some(self.digest()) {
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
