//! Holds one run, appends entries to its journal, and keeps its ledger.

use std::hash::{BuildHasher, RandomState};

use serde_json::value::to_raw_value;
use wink_core::{BoxFuture, Day, Effect, RunId, Timestamp};
use wink_fs::{Blobs, ChangeSet};
use wink_journal::{Append, Claim, Epoch, Heading, Read, Record, SpendEntry, Store, StoreError};

use super::codec::{PACKED_VERSION, encode};
use super::packer::Packer;
use super::{Decoder, Entry, FlowNoted, Journal, Ledger};
use crate::{ReadError, Summary};

pub(crate) struct Writer<'a> {
    hold: Hold<'a>,
    seq: u32,
    /// The run from which the first append descends.
    parent: Option<RunId>,
    /// What goes with the next append.
    deferred: Vec<Entry>,
    packer: Packer,
    pub(crate) ledger: Ledger,
    /// The agents from the root of the run's tree down to its own. Only the driver of a child knows
    /// them, and nobody else adds to what a child has spent.
    pub(crate) agents: Vec<String>,
}

/// What a writer knew when it let go of its run.
pub(crate) struct Released {
    epoch: Epoch,
    seq: u32,
    packer: Packer,
    ledger: Ledger,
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
        let packer = Packer::default();
        Self { hold, seq, parent: None, deferred: Vec::new(), packer, ledger, agents }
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
        Self::read(hold).await
    }

    async fn read(hold: Hold<'a>) -> Result<(Self, Journal), ReadError> {
        let mut decoder = Decoder::default();
        let journal = Journal::read_with(hold.store, &hold.run, &mut decoder).await?;
        let writer = Self::new(hold, journal.len, journal.ledger.clone());
        Ok((Self { packer: decoder.packer, ..writer }, journal))
    }

    /// As [`claim`](Self::claim), but the journal is read only if it may have changed since `released`.
    pub(crate) async fn claim_again(
        store: &'a dyn Store,
        claim: Claim,
        Released { epoch, seq, packer, ledger }: Released,
    ) -> Result<(Self, Option<Journal>), ReadError> {
        let run = claim.run.clone();
        let hold = Hold { store, epoch: store.claim(claim).await?, run, is_held: true };
        // Every other writer would have had an epoch. The last record tells a run that has taken the id.
        if hold.epoch == Epoch(epoch.0.wrapping_add(1)) {
            let mut last = Read::new(hold.run.clone());
            last.from = seq.saturating_sub(1);
            if matches!(&store.read(last).await?[..], [it] if it.at == ledger.summary.updated_at) {
                return Ok((Self { packer, ..Self::new(hold, seq, ledger) }, None));
            }
        }
        Self::read(hold).await.map(|(writer, journal)| (writer, Some(journal)))
    }

    /// What a writer that has [closed](Self::close) its run needs to [claim it again](Self::claim_again).
    pub(crate) fn released(self) -> Released {
        Released { epoch: self.hold.epoch, seq: self.seq, packer: self.packer, ledger: self.ledger }
    }

    /// Appends `noted`, which names a [layer](super::Layer), with those of its `blobs` that are new.
    pub(crate) async fn write_layer(
        &mut self,
        noted: FlowNoted,
        mut blobs: Blobs,
        at: Timestamp,
    ) -> Result<(), StoreError> {
        blobs.retain(|(digest, _)| !self.packer.is_stored(digest));
        let digests: Vec<_> = blobs.iter().map(|(digest, _)| *digest).collect();
        self.write(&[Entry::FlowNoted(Box::new(noted))], blobs, at).await?;
        self.packer.note_stored(digests);
        Ok(())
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

    /// Gives the blobs of `files`, and notes in the first of `entries`, whose changes they are, which
    /// of them are packed.
    pub(crate) fn pack(&self, entries: &mut [Entry], files: &ChangeSet) -> Blobs {
        let manifest = entries.first_mut().and_then(Entry::changes_mut);
        let pack = |manifest| files.pack(manifest, |blob| self.packer.is_stored(blob));
        manifest.filter(|_| files.changes_files()).map(pack).unwrap_or_default()
    }

    /// Appends `entries` as one unit, with the [`blobs`](Self::pack) of their file changes.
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
        let uncommitted = entries.iter().filter_map(Entry::uncommitted);
        let blobs = uncommitted.flat_map(|it| it.blobs(|blob| self.packer.is_stored(blob)));
        let blobs = blobs.collect();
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
        let records = all.clone().map(|entry| encode(entry, at, &mut self.packer, &mut blobs));
        let records: Vec<Record> = records.collect::<Result<_, _>>().map_err(unwritable)?;
        let mut packed = Vec::new();
        if records.iter().any(|record| record.version == PACKED_VERSION) {
            packed.extend(blobs.iter().map(|(digest, _)| *digest));
        }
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
        self.packer.note_stored(packed);
        for entry in all {
            self.seq += 1;
            self.ledger.apply(entry, at);
        }
        self.deferred.drain(..due);
        Ok(())
    }
}
