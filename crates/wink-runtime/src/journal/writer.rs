//! Appends entries to one run's journal, and keeps its summary.

use serde_json::value::to_raw_value;
use wink_core::{Effect, Prices, RunId, Timestamp};
use wink_journal::{Append, Epoch, Store, StoreError};

use super::codec::{Blobs, encode};
use super::{Entry, RunStarted};
use crate::Summary;

pub(crate) struct Writer<'a> {
    store: &'a dyn Store,
    seq: u32,
    summary: Summary,
    prices: Option<Prices>,
}

impl<'a> Writer<'a> {
    /// A writer for a run that its first append creates.
    pub(crate) fn new(
        store: &'a dyn Store,
        id: RunId,
        started: &RunStarted,
        at: Timestamp,
    ) -> Self {
        Self { store, seq: 0, summary: Summary::new(id, started, at), prices: started.prices }
    }

    pub(crate) fn summary(&self) -> &Summary {
        &self.summary
    }

    pub(crate) fn into_summary(self) -> Summary {
        self.summary
    }

    /// Appends `entries` as one unit, with the `blobs` of their file changes.
    pub(crate) async fn write(
        &mut self,
        entries: &[Entry],
        mut blobs: Blobs,
        at: Timestamp,
    ) -> Result<(), StoreError> {
        let unwritable = |cause| StoreError::Backend(format!("cannot encode a record: {cause}"));
        let records = entries.iter().map(|entry| encode(entry, at, &mut blobs));
        let records = records.collect::<Result<_, _>>().map_err(unwritable)?;
        let mut append = Append::new(self.summary.id.clone(), Epoch::FIRST, self.seq, records);
        append.blobs = blobs;
        let mut seq = self.seq;
        for entry in entries {
            seq += 1;
            self.summary.apply(entry, at, self.prices);
            match entry {
                Entry::RunEnded(_) => {
                    append.summary = Some(to_raw_value(&self.summary).map_err(unwritable)?);
                }
                Entry::ToolStarted(started) => append.sync |= started.effect == Effect::External,
                _ => {}
            }
        }
        self.store.append(append).await?;
        self.seq = seq;
        Ok(())
    }

    /// Notes in the summary an ending that the store would not take.
    pub(crate) fn end_unwritten(&mut self, ended: &Entry, at: Timestamp) {
        self.summary.apply(ended, at, self.prices);
    }
}
