//! A store that does whatever a test wants at each append.

use std::sync::Arc;

use wink_core::{BoxFuture, Digest, RunId};
use wink_journal::{
    Append, Claim, Epoch, Listing, MemoryStore, Query, Read, Record, Store, StoreFuture,
};

type Hook = dyn for<'a> Fn(&'a MemoryStore, Append) -> StoreFuture<'a, ()> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Faulty(MemoryStore, Arc<Hook>);

impl Faulty {
    pub(crate) fn new(
        inner: &MemoryStore,
        append: impl for<'a> Fn(&'a MemoryStore, Append) -> StoreFuture<'a, ()> + Send + Sync + 'static,
    ) -> Self {
        Self(inner.clone(), Arc::new(append))
    }
}

impl Store for Faulty {
    fn append(&self, append: Append) -> StoreFuture<'_, ()> {
        (self.1)(&self.0, append)
    }

    fn claim(&self, claim: Claim) -> StoreFuture<'_, Epoch> {
        self.0.claim(claim)
    }

    fn release(&self, run: &RunId, epoch: Epoch) {
        self.0.release(run, epoch);
    }

    fn superseded(&self, run: &RunId, epoch: Epoch) -> BoxFuture<'static, ()> {
        self.0.superseded(run, epoch)
    }

    fn read(&self, read: Read) -> StoreFuture<'_, Vec<Record>> {
        self.0.read(read)
    }

    fn blob<'a>(&'a self, run: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>> {
        self.0.blob(run, digest)
    }

    fn blobs<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Vec<Digest>> {
        self.0.blobs(run)
    }

    fn list(&self, query: Query) -> StoreFuture<'_, Vec<Listing>> {
        self.0.list(query)
    }

    fn delete<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, ()> {
        self.0.delete(run)
    }
}
