//! A store that lasts as long as the process.

mod spend;
mod state;
mod tree;

use std::sync::Arc;

use parking_lot::Mutex;
use wink_core::{BoxFuture, Digest, RunId};

pub(crate) use self::state::MemoryState;
use crate::{Append, Claim, Epoch, Listing, Query, Read, Record, Store, StoreFuture};
use crate::{Balance, Reservation, SpendCount, SpendQuery, SpendStore, SpendTotal};

/// Keeps journals in memory, until its last clone is dropped. Clones share their runs.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(Arc<Mutex<MemoryState>>);

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Store for MemoryStore {
    fn append(&self, append: Append) -> StoreFuture<'_, ()> {
        Box::pin(async { self.0.lock().append(append) })
    }

    fn claim(&self, claim: Claim) -> StoreFuture<'_, Epoch> {
        Box::pin(async move { self.0.lock().claim(&claim, None) })
    }

    fn release(&self, run: &RunId, epoch: Epoch) {
        self.0.lock().release(run, epoch);
    }

    fn superseded(&self, run: &RunId, epoch: Epoch) -> BoxFuture<'static, ()> {
        self.0.lock().superseded(run, epoch)
    }

    fn read(&self, read: Read) -> StoreFuture<'_, Vec<Record>> {
        Box::pin(async move { self.0.lock().read(&read.run, read.from) })
    }

    fn blob<'a>(&'a self, run: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>> {
        Box::pin(async move { self.0.lock().blob(run, digest) })
    }

    fn blobs<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Vec<Digest>> {
        Box::pin(async { Ok(self.0.lock().blobs(run, 0)?.into_keys().collect()) })
    }

    fn list(&self, query: Query) -> StoreFuture<'_, Vec<Listing>> {
        Box::pin(async move { Ok(self.0.lock().list(&query)) })
    }

    fn delete<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, ()> {
        Box::pin(async { self.0.lock().delete(run) })
    }

    fn spend(&self) -> Option<&dyn SpendStore> {
        Some(self)
    }
}

impl SpendStore for MemoryStore {
    fn totals(&self, query: SpendQuery) -> StoreFuture<'_, Vec<SpendTotal>> {
        Box::pin(async move { Ok(self.0.lock().accounts.totals(&query)) })
    }

    fn reserve(&self, reservation: Reservation) -> StoreFuture<'_, Balance> {
        Box::pin(async move { Ok(self.0.lock().accounts.reserve(&reservation)) })
    }

    fn uncounted(&self, limit: u32) -> StoreFuture<'_, Vec<RunId>> {
        Box::pin(async move {
            Ok(self.0.lock().accounts.uncounted.iter().take(limit as usize).cloned().collect())
        })
    }

    fn count(&self, count: SpendCount) -> StoreFuture<'_, ()> {
        Box::pin(async move {
            let accounts = &mut self.0.lock().accounts;
            accounts.put(&count.run, count.entries);
            accounts.uncounted.remove(&count.run);
            Ok(())
        })
    }
}
