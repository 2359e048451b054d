//! A store that counts the work that it is given.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use wink_core::{Digest, RunId};
use wink_journal::{
    Append, Claim, Epoch, Listing, MemoryStore, Query, Read, Record, Store, StoreFuture,
};

#[derive(Clone, Default)]
pub(crate) struct Counting {
    inner: MemoryStore,
    written: Arc<AtomicUsize>,
    read: Arc<AtomicUsize>,
}

impl Counting {
    /// The bytes written, and the records, blobs and listings read, since this was last asked.
    pub(crate) fn take(&self) -> [usize; 2] {
        [&self.written, &self.read].map(|count| count.swap(0, Ordering::Relaxed))
    }

    fn counted<'a, T: Send + 'a>(
        &'a self,
        read: StoreFuture<'a, Vec<T>>,
    ) -> StoreFuture<'a, Vec<T>> {
        Box::pin(async {
            read.await.inspect(|all| _ = self.read.fetch_add(all.len(), Ordering::Relaxed))
        })
    }
}

/// Fails unless each count for ten times the work is at most eleven times the `usual` one.
#[track_caller]
pub(crate) fn assert_linear(usual: &[usize], tenfold: &[usize]) {
    let is_linear = usual.iter().zip(tenfold).all(|(usual, tenfold)| *tenfold <= 11 * (usual + 1));
    assert!(is_linear, "{usual:?} grew to {tenfold:?}");
}

impl Store for Counting {
    fn append(&self, append: Append) -> StoreFuture<'_, ()> {
        let records = append.records.iter().map(|record| record.body.get().len());
        let blobs = append.blobs.iter().map(|(_, bytes)| bytes.len());
        self.written.fetch_add(records.chain(blobs).sum(), Ordering::Relaxed);
        self.inner.append(append)
    }

    fn claim(&self, claim: Claim) -> StoreFuture<'_, Epoch> {
        self.inner.claim(claim)
    }

    fn release(&self, run: &RunId, epoch: Epoch) {
        self.inner.release(run, epoch);
    }

    fn read(&self, read: Read) -> StoreFuture<'_, Vec<Record>> {
        self.counted(self.inner.read(read))
    }

    fn blob<'a>(&'a self, run: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>> {
        self.read.fetch_add(1, Ordering::Relaxed);
        self.inner.blob(run, digest)
    }

    fn blobs<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Vec<Digest>> {
        self.counted(self.inner.blobs(run))
    }

    fn list(&self, query: Query) -> StoreFuture<'_, Vec<Listing>> {
        self.counted(self.inner.list(query))
    }

    fn delete<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, ()> {
        self.inner.delete(run)
    }
}
