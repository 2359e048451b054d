//! Holding a run that has ended, to act on it alone and to stage files that came from elsewhere.

use serde_json::Value;
use wink_core::RunId;
use wink_fs::ChangeSet;
use wink_journal::{Claim, Store};

use super::{StoredRun, annotations};
use crate::ReadError;
use crate::journal::{Entry, Writer};

/// A stored run that nobody else can resume, annotate or hold until this is dropped.
///
/// ```
/// # async fn example(store: wink_journal::MemoryStore) -> Result<(), Box<dyn std::error::Error>> {
/// let held = wink_runtime::HeldRun::claim(&store, &"review-1".parse()?).await?;
/// if held.run().annotation("announced").is_none() {
///     println!("{} is {}", held.run().summary().id, held.run().summary().status);
///     held.annotate("announced", true.into()).await?;
/// }
/// # Ok(())
/// # }
/// ```
#[derive(derive_more::Debug)]
#[debug("HeldRun({:?})", self.run.summary.id)]
pub struct HeldRun<'a> {
    writer: Writer<'a>,
    run: Box<StoredRun>,
}

impl<'a> HeldRun<'a> {
    /// Takes hold of the run `id`, and then reads it.
    ///
    /// # Errors
    ///
    /// Fails if the run is running, is held already, or cannot be read.
    pub async fn claim(store: &'a dyn Store, id: &RunId) -> Result<Self, ReadError> {
        let (writer, _) = Writer::claim(store, Claim::new(id.clone())).await?;
        let mut run = Box::new(StoredRun::load(store, id).await?);
        // The hold is this one, so a run that says that it is running was killed.
        run.summary = run.summary.unheld();
        Ok(Self { writer, run })
    }

    /// The run, which cannot change while it is held.
    pub fn run(&self) -> &StoredRun {
        &self.run
    }

    /// Records `value` as [`StoredRun::annotate`] does, and lets go of the run.
    ///
    /// # Errors
    ///
    /// Fails if another writer has taken over, or the store cannot be written.
    pub async fn annotate(self, name: &str, value: Value) -> Result<(), ReadError> {
        self.stage(name, value, &ChangeSet::default()).await
    }

    /// As [`annotate`](Self::annotate), and the same record stages `changes` over the run's files.
    /// They become its latest [commit](StoredRun::commits), and its next turn sees them.
    ///
    /// # Errors
    ///
    /// As for [`annotate`](Self::annotate).
    pub async fn stage(
        mut self,
        name: &str,
        value: Value,
        changes: &ChangeSet,
    ) -> Result<(), ReadError> {
        let mut entry = annotations::entry(name, value, false);
        if let Entry::FlowNoted(noted) = &mut entry {
            noted.changes = changes.manifest();
        }
        let at = self.writer.summary().updated_at;
        let mut entries = [entry];
        let blobs = self.writer.pack(&mut entries, changes);
        self.writer.write(&entries, blobs, at).await?;
        Ok(self.writer.close(&[], at).await?)
    }
}
