//! The contract of a store.

use std::path::Path;
use std::sync::Arc;

use serde_json::value::RawValue;
use wink_core::{BoxFuture, Digest, RunId};

use crate::{Record, StoreError};

/// What a [`Store`] method returns.
pub type StoreFuture<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// Keeps the journals of many runs.
pub trait Store: Send + Sync + 'static {
    /// Adds to a journal, all or nothing. An append at sequence number 0 creates the run.
    fn append(&self, append: Append) -> StoreFuture<'_, ()>;

    /// Starts a new epoch for `run`, after which appends of earlier epochs are refused.
    fn claim<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Epoch>;

    /// A run's records, in order.
    fn read(&self, read: Read) -> StoreFuture<'_, Vec<Record>>;

    /// A blob that an append to `run` carried.
    fn blob<'a>(&'a self, run: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>>;

    /// The stored runs, newest first.
    fn list(&self, query: Query) -> StoreFuture<'_, Vec<Listing>>;

    /// The file that holds the store, if it is on this machine. Runs cannot reach it.
    fn local_path(&self) -> Option<&Path> {
        None
    }
}

impl<S: Store + ?Sized> Store for Arc<S> {
    fn append(&self, append: Append) -> StoreFuture<'_, ()> {
        (**self).append(append)
    }

    fn claim<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Epoch> {
        (**self).claim(run)
    }

    fn read(&self, read: Read) -> StoreFuture<'_, Vec<Record>> {
        (**self).read(read)
    }

    fn blob<'a>(&'a self, run: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>> {
        (**self).blob(run, digest)
    }

    fn list(&self, query: Query) -> StoreFuture<'_, Vec<Listing>> {
        (**self).list(query)
    }

    fn local_path(&self) -> Option<&Path> {
        (**self).local_path()
    }
}

/// Which of a run's successive writers is writing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Epoch(pub u32);

impl Epoch {
    /// The epoch of the writer that creates a run.
    pub const FIRST: Self = Self(1);
}

/// Records to add to a journal, with what they need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Append {
    /// The run.
    pub run: RunId,
    /// The writer's epoch, which must be the run's current one.
    pub epoch: Epoch,
    /// The number of records that the writer believes the run has.
    pub seq: u32,
    /// The new records.
    pub records: Vec<Record>,
    /// Blobs that the records name. One that is already stored is not stored again.
    pub blobs: Vec<(Digest, Arc<[u8]>)>,
    /// Replaces the run's summary in [listings](Store::list).
    pub summary: Option<Box<RawValue>>,
    /// Whether the append must survive a power cut, and not only a killed process.
    pub sync: bool,
}

impl Append {
    /// An append of `records` alone.
    pub fn new(run: RunId, epoch: Epoch, seq: u32, records: Vec<Record>) -> Self {
        Self { run, epoch, seq, records, blobs: Vec::new(), summary: None, sync: false }
    }

    /// For stores: checks this append against the run's epoch and length, if the run is stored.
    ///
    /// # Errors
    ///
    /// Gives the error with which to refuse it.
    pub fn check(&self, stored: Option<(Epoch, u32)>) -> Result<(), StoreError> {
        let refuse: fn(RunId) -> StoreError = match (stored, self.seq) {
            (None, 0) => return Ok(()),
            (None, _) => StoreError::NotFound,
            (Some(_), 0) => StoreError::Exists,
            (Some(stored), seq) if stored == (self.epoch, seq) => return Ok(()),
            (Some(_), _) => StoreError::Fenced,
        };
        Err(refuse(self.run.clone()))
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
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Query {
    /// At most this many, the newest.
    pub limit: Option<u32>,
}

/// One run in a list.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listing {
    /// The run.
    pub run: RunId,
    /// The latest [summary](Append::summary) that its writer gave.
    pub summary: Option<Box<RawValue>>,
}

impl Listing {
    /// `run`, with its `summary`.
    pub fn new(run: RunId, summary: Option<Box<RawValue>>) -> Self {
        Self { run, summary }
    }
}
