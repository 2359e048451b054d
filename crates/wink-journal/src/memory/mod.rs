//! A store that lasts as long as the process.

mod shelf;
mod tree;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use wink_core::{BoxFuture, Digest, RunId};

pub(crate) use self::shelf::Shelf;
use crate::{Append, Claim, Epoch, Listing, Query, Read, Record, Store, StoreFuture};

/// Keeps journals in memory, until its last clone is dropped. Clones share their runs.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(Arc<Mutex<Shelf>>);

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn shelf(&self) -> MutexGuard<'_, Shelf> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store for MemoryStore {
    fn append(&self, append: Append) -> StoreFuture<'_, ()> {
        Box::pin(async { self.shelf().append(append) })
    }

    fn claim(&self, claim: Claim) -> StoreFuture<'_, Epoch> {
        Box::pin(async move { self.shelf().claim(&claim, None) })
    }

    fn release(&self, run: &RunId, epoch: Epoch) {
        self.shelf().release(run, epoch);
    }

    fn superseded(&self, run: &RunId, epoch: Epoch) -> BoxFuture<'static, ()> {
        self.shelf().superseded(run, epoch)
    }

    fn read(&self, read: Read) -> StoreFuture<'_, Vec<Record>> {
        Box::pin(async move { self.shelf().read(&read.run, read.from) })
    }

    fn blob<'a>(&'a self, run: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>> {
        Box::pin(async move { self.shelf().blob(run, digest) })
    }

    fn blobs<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Vec<Digest>> {
        Box::pin(async { Ok(self.shelf().blobs(run, 0)?.into_keys().collect()) })
    }

    fn list(&self, query: Query) -> StoreFuture<'_, Vec<Listing>> {
        Box::pin(async move { Ok(self.shelf().list(&query)) })
    }

    fn delete<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, ()> {
        Box::pin(async { self.shelf().delete(run) })
    }
}
