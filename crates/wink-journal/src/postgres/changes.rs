//! Appends, claims and releases, which go to `change_runs` of `runs.sql` in batches.

use std::borrow::Cow;

use serde_json::value::RawValue;
use wink_core::RunId;

use super::columns::{self, escape, indexed_time};
use super::link::{Batched, Link, LinkError, Parameters, Replication};
use super::spend::Entries;
use crate::{Append, Claim, Epoch, Result, StoreError};

/// The server takes no message of 1 GiB.
const MOST_BYTES: usize = 1000 << 20;

const CALL: &str = "change_runs($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, \
    $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27)";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Create,
    Extend,
    Release,
    Claim,
    TakeOver,
    Withdraw,
}

/// Names a hold that the handle may have on a run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hold {
    Epoch(Epoch),
    /// What the claim with this number took, if anything.
    Claim(u32),
}

/// A claim or a release uses only the run and the epoch of its `append`, and its `seq` for the number
/// of a claim.
pub(super) struct Change {
    action: Action,
    append: Append,
    /// How many records the run has afterwards.
    length: u32,
}

impl Change {
    pub(super) fn append(link: &Link, append: Append) -> Result<Self> {
        let run = append.run.clone();
        let too_large = |limit| {
            let cause = format!("run `{run}` cannot take {limit}: keep it in another store");
            StoreError::Misconfigured(link.explain(cause))
        };
        let count = u32::try_from(append.records.len()).ok();
        let length = count.and_then(|count| count.checked_add(append.seq));
        let length = length.ok_or_else(|| too_large("so many records"))?;
        let is_new = append.seq == 0 || append.parent.is_some();
        let change =
            Self { action: if is_new { Action::Create } else { Action::Extend }, append, length };
        if change.size() > MOST_BYTES {
            return Err(too_large("more than 1,000 MiB at once"));
        }
        Ok(change)
    }

    pub(super) fn claim(claim: Claim, number: u32) -> Self {
        let action = if claim.take_over { Action::TakeOver } else { Action::Claim };
        Self { action, append: Append::new(claim.run, Epoch::FIRST, number, Vec::new()), length: 0 }
    }

    pub(super) fn release(run: RunId, hold: Hold) -> Self {
        let (action, epoch, number) = match hold {
            Hold::Epoch(epoch) => (Action::Release, epoch, 0),
            Hold::Claim(number) => (Action::Withdraw, Epoch::FIRST, number),
        };
        Self { action, append: Append::new(run, epoch, number, Vec::new()), length: 0 }
    }

    fn takes_hold(&self) -> bool {
        match self.action {
            Action::Create => !self.append.release,
            Action::Claim | Action::TakeOver => true,
            Action::Extend | Action::Release | Action::Withdraw => false,
        }
    }

    /// Whoever is told that a run has ended may drop the request for it.
    fn must_replicate(&self) -> bool {
        self.append.sync || self.append.release
    }

    fn action_name(&self) -> &'static str {
        match self.action {
            Action::Create => "create",
            Action::Extend => "extend",
            Action::Release => "release",
            Action::Claim => "claim",
            Action::TakeOver => "take over",
            Action::Withdraw => "withdraw",
        }
    }
}

impl Batched for Change {
    /// With the epoch that a claim began, and what an append has yet to wait for.
    type Answer = Result<(Epoch, Replication)>;

    fn size(&self) -> usize {
        let Append { records, blobs, summary, .. } = &self.append;
        let records = records.iter().map(|it| 64 + it.kind.len() + it.body.get().len());
        let blobs = blobs.iter().map(|(_, bytes)| 64 + bytes.len());
        records.chain(blobs).chain(summary.iter().map(|it| it.get().len())).sum()
    }

    fn key(&self) -> Option<&str> {
        Some(self.append.run.as_str())
    }

    async fn perform(link: &Link, batch: &[Self]) -> Result<Vec<Self::Answer>, LinkError> {
        if link.is_missing().await? && batch.iter().all(|change| change.action != Action::Create) {
            return Ok(batch
                .iter()
                .map(|it| Err(StoreError::NotFound(it.append.run.clone())))
                .collect());
        }
        if batch.iter().any(Self::takes_hold) {
            link.announce().await?;
        }
        let mut tables = Tables::default();
        (1..).zip(batch).for_each(|(number, change)| tables.add(number, change));
        let (outcomes, replication) =
            tables.send(link, batch.iter().any(Self::must_replicate)).await?;
        let answer = |(change, outcome): (&Self, i64)| {
            let epoch = accept(outcome, &change.append.run, change.append.parent.as_ref())?;
            Ok((
                epoch,
                if change.must_replicate() { replication.clone() } else { Replication::default() },
            ))
        };
        Ok(batch.iter().zip(outcomes).map(answer).collect())
    }
}

/// Reads an outcome, as `change_runs` describes them.
pub(super) fn accept(outcome: i64, run: &RunId, parent: Option<&RunId>) -> Result<Epoch> {
    let number = |value: i64| u32::try_from(value).unwrap_or(u32::MAX);
    let parent = parent.unwrap_or(run);
    Err(match outcome {
        0.. => return Ok(Epoch(number(outcome))),
        -1 => StoreError::NotFound(run.clone()),
        -2 => StoreError::Exists(run.clone()),
        -3 => StoreError::Fenced(run.clone()),
        -4 => StoreError::Held(run.clone()),
        -5 => StoreError::NotFound(parent.clone()),
        ..=-6 => StoreError::TooShort(parent.clone(), number(-6 - outcome)),
    })
}

/// The arguments of `change_runs`.
#[derive(Default)]
struct Tables<'a> {
    actions: Vec<&'a str>,
    ids: Vec<&'a str>,
    epochs: Vec<i64>,
    seqs: Vec<i64>,
    lengths: Vec<i64>,
    releases: Vec<bool>,
    summaries: Vec<Option<&'a str>>,
    parents: Vec<Option<&'a str>>,
    agents: Vec<Option<Cow<'a, str>>>,
    starts: Vec<Option<i64>>,
    uncounted: Vec<bool>,

    record_owners: Vec<i32>,
    record_seqs: Vec<i64>,
    times: Vec<i64>,
    versions: Vec<i32>,
    checksums: Vec<i32>,
    required: Vec<bool>,
    kinds: Vec<Cow<'a, str>>,
    bodies: Vec<&'a str>,

    /// Each with its digest first and its owner last.
    blobs: Vec<(&'a [u8], &'a [u8], i32)>,
    entries: Entries<'a>,
}

impl<'a> Tables<'a> {
    fn add(&mut self, number: i32, change: &'a Change) {
        let append = &change.append;
        self.actions.push(change.action_name());
        self.ids.push(append.run.as_str());
        self.epochs.push(append.epoch.0.into());
        self.seqs.push(append.seq.into());
        self.lengths.push(change.length.into());
        self.releases.push(append.release);
        self.summaries.push(append.summary.as_deref().map(RawValue::get));
        self.parents.push(append.parent.as_ref().map(RunId::as_str));
        self.agents.push(append.heading.as_ref().map(|it| columns::agent(&it.agent)));
        self.starts.push(append.heading.as_ref().map(|it| indexed_time(it.started_at)));
        self.uncounted.push(append.is_uncounted);
        for (seq, record) in (append.seq..change.length).zip(&append.records) {
            self.record_owners.push(number);
            self.record_seqs.push(seq.into());
            self.times.push(record.at.as_millis().cast_signed());
            self.versions.push(record.version.cast_signed());
            self.checksums.push(record.checksum(seq.into()).cast_signed());
            self.required.push(record.required);
            self.kinds.push(escape(&record.kind));
            self.bodies.push(record.body.get());
        }
        for (digest, bytes) in &append.blobs {
            self.blobs.push((digest.as_bytes(), bytes, number));
        }
        self.entries.add(number, &append.run, &append.spend);
    }

    async fn send(
        mut self,
        link: &Link,
        replicates: bool,
    ) -> Result<(Vec<i64>, Replication), LinkError> {
        self.blobs.sort_by_key(|(digest, ..)| *digest);
        let (digests, blobs, blob_owners): (Vec<_>, Vec<_>, Vec<_>) =
            self.blobs.into_iter().collect();
        let parameters: Parameters<'_> = &[
            &link.handle(),
            &self.actions,
            &self.ids,
            &self.epochs,
            &self.seqs,
            &self.lengths,
            &self.releases,
            &self.summaries,
            &self.parents,
            &self.agents,
            &self.starts,
            &self.uncounted,
            &self.record_owners,
            &self.record_seqs,
            &self.times,
            &self.versions,
            &self.checksums,
            &self.required,
            &self.kinds,
            &self.bodies,
            &blob_owners,
            &digests,
            &blobs,
            &self.entries.owners,
            &self.entries.runs,
            &self.entries.agents,
            &self.entries.numbers,
        ];
        if replicates {
            link.write_to_replicate(CALL, parameters).await
        } else {
            Ok((link.write(CALL, parameters).await?, Replication::default()))
        }
    }
}
