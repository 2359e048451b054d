//! Holds one run, appends entries to its journal, and keeps its ledger.

use std::hash::{BuildHasher, RandomState};

use serde_json::value::to_raw_value;
use wink_core::{BoxFuture, Day, Effect, RunId, Timestamp};
use wink_journal::{Append, Claim, Epoch, Heading, SpendEntry, Store, StoreError};

use super::codec::{Blobs, encode};
use super::{Entry, Journal, Ledger};
use crate::{ReadError, Summary};

pub(crate) struct Writer<'a> {
    hold: Hold<'a>,
    seq: u32,
    /// The run from which the first append descends.
    parent: Option<RunId>,
    /// What goes with the next append.
    deferred: Vec<Entry>,
    pub(crate) ledger: Ledger,
    /// The agents from the root of the run's tree down to its own. Only the driver of a child knows
    /// them, and nobody else adds to what a child has spent.
    pub(crate) agents: Vec<String>,
}

/// Lets go of a run even if its future is dropped.
struct Hold<'a> {
    store: &'a dyn Store,
    run: RunId,
    epoch: Epoch,
    is_held: bool,
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        if self.is_held {
            self.store.release(&self.run, self.epoch);
        }
    }
}

impl<'a> Writer<'a> {
    /// A writer for a run that its first append creates.
    pub(crate) fn create(store: &'a dyn Store, ledger: Ledger) -> Self {
        // No earlier run of this id is likely to have had it, so none of its writers can pass as ours.
        let epoch = Epoch(u32::try_from(RandomState::new().hash_one(()) >> 34).unwrap_or(0));
        let hold = Hold { store, run: ledger.summary.id.clone(), epoch, is_held: false };
        Self { parent: ledger.summary.parent.clone(), ..Self::new(hold, 0, ledger) }
    }

    fn new(hold: Hold<'a>, seq: u32, ledger: Ledger) -> Self {
        let summary = &ledger.summary;
        let of_root = summary.charged_to.iter().chain([&summary.agent]);
        let agents = of_root.filter(|_| summary.child.is_none()).cloned().collect();
        Self { hold, seq, parent: None, deferred: Vec::new(), ledger, agents }
    }

    /// A writer for a run that begins with the first `shared` records of `parent`.
    pub(crate) fn fork(store: &'a dyn Store, ledger: Ledger, parent: RunId, shared: u32) -> Self {
        Self { seq: shared, parent: Some(parent), ..Self::create(store, ledger) }
    }

    /// Takes hold of a stored run, and only then reads it, so that nothing is missed.
    pub(crate) async fn claim(
        store: &'a dyn Store,
        claim: Claim,
    ) -> Result<(Self, Journal), ReadError> {
        let run = claim.run.clone();
        let hold = Hold { store, epoch: store.claim(claim).await?, run, is_held: true };
        let journal = Journal::read(store, &hold.run).await?;
        Ok((Self::new(hold, journal.len, journal.ledger.clone()), journal))
    }

    pub(crate) fn store(&self) -> &'a dyn Store {
        self.hold.store
    }

    pub(crate) fn summary(&self) -> &Summary {
        &self.ledger.summary
    }

    /// Completes once another writer has taken the run.
    pub(crate) fn superseded(&self) -> BoxFuture<'static, ()> {
        self.hold.store.superseded(&self.hold.run, self.hold.epoch)
    }

    /// Appends `entries` as one unit, with the `blobs` of their file changes.
    pub(crate) async fn write(
        &mut self,
        entries: &[Entry],
        blobs: Blobs,
        at: Timestamp,
    ) -> Result<(), StoreError> {
        self.append(entries, blobs, at, false).await
    }

    /// Leaves `entry`, which a resumption can do without, for the next append.
    pub(crate) fn defer(&mut self, entry: Entry) {
        self.deferred.push(entry);
    }

    pub(crate) fn has_deferred(&self) -> bool {
        !self.deferred.is_empty()
    }

    /// Appends the last `entries`, and lets go of the run.
    pub(crate) async fn close(
        &mut self,
        entries: &[Entry],
        at: Timestamp,
    ) -> Result<(), StoreError> {
        let uncommitted = entries.iter().filter_map(|entry| match entry {
            Entry::RunEnded(ended) => ended.uncommitted.as_ref(),
            _ => None,
        });
        let blobs = uncommitted.flat_map(|it| it.blobs()).collect();
        self.append(entries, blobs, at, true).await
    }

    /// What `entries` change in the store's sums, if the journal then has so many `records`.
    fn spend(&self, entries: &[Entry], at: Timestamp, records: u32) -> Vec<SpendEntry> {
        use Entry::{RunEnded, RunForked, RunResumed, RunStarted};

        let config = &self.ledger.config;
        // The tokens of a model without prices can wait for the run's end, which saves a write a step.
        let first_day = |entry: &Entry| match entry {
            RunStarted(_) | RunForked(_) | RunResumed(_) | RunEnded(_) => Some(Day(0)),
            _ => config.prices_of(entry.reply()?).map(|_| Day::of(at)),
        };
        let Some(first) = entries.iter().filter_map(first_day).min() else { return Vec::new() };
        let mut tally = self.ledger.tally.clone();
        for entry in entries {
            tally.apply(entry, at, config);
        }
        tally.entries(&self.agents, first, records)
    }

    async fn append(
        &mut self,
        entries: &[Entry],
        mut blobs: Blobs,
        at: Timestamp,
        release: bool,
    ) -> Result<(), StoreError> {
        let unwritable = |cause| StoreError::Backend(format!("cannot encode a record: {cause}"));
        // Before the end of a wait for a person, they would make that wait count as work.
        let ends_wait = matches!(entries, [Entry::InputGiven(_) | Entry::InputPostponed(_)]);
        let due = if ends_wait { 0 } else { self.deferred.len() };
        let all = self.deferred[..due].iter().chain(entries);
        let records = all.clone().map(|entry| encode(entry, at, &mut blobs));
        let records = records.collect::<Result<_, _>>().map_err(unwritable)?;
        let mut append = Append::new(self.hold.run.clone(), self.hold.epoch, self.seq, records);
        (append.blobs, append.release, append.parent) = (blobs, release, self.parent.take());
        if self.seq == 0 || append.parent.is_some() {
            // That is when it starts, for a fork too.
            append.heading = Some(Heading::new(self.ledger.summary.agent.clone(), at));
        }
        append.spend = self.spend(entries, at, all.clone().fold(self.seq, |seq, _| seq + 1));
        append.sync = entries.iter().any(|entry| {
            matches!(entry, Entry::ToolStarted(started) if started.effect == Effect::External)
                || matches!(entry, Entry::FlowNoted(noted) if noted.is_intent)
                // What a person was told has been taken cannot be worked out again.
                || matches!(entry, Entry::InputGiven(_))
                || matches!(entry, Entry::RunEnded(ended) if ended.is_cancellation())
        });
        // A listing trusts a summary unless it says `running`, so a resumption must replace it.
        if release || entries.iter().any(|entry| matches!(entry, Entry::RunResumed(_))) {
            let mut next = self.ledger.clone();
            for entry in all.clone() {
                next.apply(entry, at);
            }
            append.summary = Some(to_raw_value(&next.summary).map_err(unwritable)?);
        }
        // A new run may come to exist even if this future is dropped.
        let was_held = std::mem::replace(&mut self.hold.is_held, true);
        let appended = self.hold.store.append(append).await;
        self.hold.is_held = if appended.is_ok() { !release } else { was_held };
        appended?;
        for entry in all {
            self.seq += 1;
            self.ledger.apply(entry, at);
        }
        self.deferred.drain(..due);
        Ok(())
    }
}
