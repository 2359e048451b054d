//! What a store is asked, and what it answers.

use std::sync::Arc;

use serde_json::value::RawValue;
use wink_core::{Digest, RunId, Timestamp};

use crate::{Record, Result, SpendEntry, StoreError};

/// Which of a run's successive writers is writing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Epoch(pub u32);

impl Epoch {
    /// An epoch to create a run with. Any will do: the runtime picks one at random, so that a stale
    /// writer of a deleted run cannot pass for the writer of a new one with its id.
    pub const FIRST: Self = Self(1);
}

/// Records to add to a journal, with what they need.
///
/// An append at sequence number 0, or with a [`parent`](Self::parent), creates the run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Append {
    /// The run.
    pub run: RunId,
    /// The writer's epoch, which must be the run's current one.
    pub epoch: Epoch,
    /// The number of records that the writer believes the run has.
    pub seq: u32,
    /// The new records, of which there may be none.
    pub records: Vec<Record>,
    /// Blobs that the records name. One that is already stored is not stored again.
    pub blobs: Vec<(Digest, Arc<[u8]>)>,
    /// Replaces the run's summary in [listings](crate::Store::list).
    pub summary: Option<Box<RawValue>>,
    /// Whether the append must survive a power cut, and not only a killed process.
    pub sync: bool,
    /// Whether the writer lets go of the run with this append.
    pub release: bool,
    /// The run that a new one descends from. The new run's first `seq` records are its parent's,
    /// with their blobs: that is a fork, which is refused if the parent is
    /// [missing](StoreError::NotFound) or [too short](StoreError::TooShort). With a `seq` of 0 the
    /// parent need not be stored.
    pub parent: Option<RunId>,
    /// What a new run can be [found](Query::agent) by. A store may ignore it.
    pub heading: Option<Heading>,
    /// The run's entries that these records change, for a store that [keeps sums](crate::Store::spend).
    /// They are stored if the append is, and not otherwise.
    pub spend: Vec<SpendEntry>,
    /// Whether the append creates a run with neither its heading nor its entries, as an import does.
    /// The run is then [uncounted](crate::SpendStore::uncounted) until it is counted or deleted.
    pub is_uncounted: bool,
}

/// Whose run it is, and when it started.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Heading {
    /// The agent, as `ns/key`.
    pub agent: String,
    /// When the run started.
    pub started_at: Timestamp,
}

impl Heading {
    /// A heading with these fields.
    pub fn new(agent: String, started_at: Timestamp) -> Self {
        Self { agent, started_at }
    }
}

impl Append {
    /// An append of `records` alone.
    pub fn new(run: RunId, epoch: Epoch, seq: u32, records: Vec<Record>) -> Self {
        Self {
            run,
            epoch,
            seq,
            records,
            blobs: Vec::new(),
            summary: None,
            sync: false,
            release: false,
            parent: None,
            heading: None,
            spend: Vec::new(),
            is_uncounted: false,
        }
    }

    /// For stores: checks this append against the run's epoch and length, if the run is stored.
    ///
    /// # Errors
    ///
    /// Gives the error with which to refuse it.
    pub fn check(&self, stored: Option<(Epoch, u32)>) -> Result<()> {
        let refuse: fn(RunId) -> StoreError = match (stored, self.seq == 0 || self.parent.is_some())
        {
            (None, true) => return Ok(()),
            (None, false) => StoreError::NotFound,
            (Some(_), true) => StoreError::Exists,
            (Some(stored), false) if stored == (self.epoch, self.seq) => return Ok(()),
            (Some(_), false) => StoreError::Fenced,
        };
        Err(refuse(self.run.clone()))
    }

    /// For stores: the run whose records this append shares, if it creates a fork.
    pub fn forked_from(&self) -> Option<&RunId> {
        self.parent.as_ref().filter(|_| self.seq > 0)
    }
}

/// A request to become a run's writer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Claim {
    /// The run.
    pub run: RunId,
    /// Whether to take the run even from a live writer, which is then fenced out.
    pub take_over: bool,
}

impl Claim {
    /// A claim that fails if a live writer holds `run`.
    pub fn new(run: RunId) -> Self {
        Self { run, take_over: false }
    }
}

/// Which records to read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Read {
    /// The run.
    pub run: RunId,
    /// How many records to skip.
    pub from: u32,
}

impl Read {
    /// All the records of `run`.
    pub fn new(run: RunId) -> Self {
        Self { run, from: 0 }
    }
}

/// Which runs to list. The default is all of them.
///
/// The fields `agent`, `since` and `until` let a store leave out the runs whose [heading](Heading)
/// does not match, and the journals that have none and are not [uncounted](Append::is_uncounted).
/// It may ignore them, so the caller checks what it gets, as the runtime's `list_runs` does.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Query {
    /// At most this many, the newest.
    pub limit: Option<u32>,
    /// Only those with this [parent](Append::parent), whether or not it is still stored.
    pub parent: Option<RunId>,
    /// Only this run.
    pub run: Option<RunId>,
    /// Only the runs of this agent, named `ns/key`.
    pub agent: Option<String>,
    /// Only those that started at this time or later.
    pub since: Option<Timestamp>,
    /// Only those that started before this time.
    pub until: Option<Timestamp>,
}

impl Query {
    /// Whether a run of `agent` that `started_at` that time is asked for, as far as those two tell.
    pub fn matches(&self, agent: &str, started_at: Timestamp) -> bool {
        self.agent.as_ref().is_none_or(|wanted| wanted == agent)
            && self.since.is_none_or(|since| since <= started_at)
            && self.until.is_none_or(|until| started_at < until)
    }
}

/// One run in a list.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listing {
    /// The run.
    pub run: RunId,
    /// The latest [summary](Append::summary) that its writer gave.
    pub summary: Option<Box<RawValue>>,
    /// Its [parent](Append::parent).
    pub parent: Option<RunId>,
    /// Whether a live writer holds it.
    pub is_held: bool,
}

impl Listing {
    /// `run` with its `summary`, which has no parent and is not held.
    pub fn new(run: RunId, summary: Option<Box<RawValue>>) -> Self {
        Self { run, summary, parent: None, is_held: false }
    }
}
