//! The contract of a store.

use std::path::Path;
use std::sync::Arc;

use wink_core::{BoxFuture, Digest, RunId};

use crate::{Append, Claim, Epoch, Listing, Query, Read, Record, Result, SpendStore};

/// What a [`Store`] method returns.
pub type StoreFuture<'a, T> = BoxFuture<'a, Result<T>>;

/// Keeps the journals of many runs. `wink-testkit` has a suite that checks an implementation.
///
/// A run has at most one writer, which is said to *hold* it. A writer gets its hold by creating or
/// [claiming](Self::claim) the run, and keeps it until it lets go, another takes over, or its
/// process dies.
#[auto_impl::auto_impl(Arc)]
pub trait Store: Send + Sync + 'static {
    /// Adds to a journal, all or nothing.
    fn append(&self, append: Append) -> StoreFuture<'_, ()>;

    /// Starts a new epoch for a run, and holds it. Appends of earlier epochs are then refused.
    ///
    /// Fails as [`Held`](crate::StoreError::Held) if a live writer holds the run, unless the claim
    /// [takes over](Claim::take_over).
    fn claim(&self, claim: Claim) -> StoreFuture<'_, Epoch>;

    /// Lets go of `run`, if `epoch` still holds it. This is called when a writer is dropped, so it
    /// must not wait. It takes effect before any later operation on this store.
    fn release(&self, run: &RunId, epoch: Epoch);

    /// Completes soon after another writer has taken `run` over from `epoch`, so that the old one
    /// stops at once. By default it never does, and the old writer finds out at its next append.
    ///
    /// It may be called before the run is stored.
    fn superseded(&self, run: &RunId, epoch: Epoch) -> BoxFuture<'static, ()> {
        let _ = (run, epoch);
        Box::pin(std::future::pending())
    }

    /// A run's records, in order. Those of a fork begin with what it shares with its parent.
    fn read(&self, read: Read) -> StoreFuture<'_, Vec<Record>>;

    /// A blob that came with one of the records of `run`.
    fn blob<'a>(&'a self, run: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>>;

    /// The digests of the blobs that came with the records of `run`, each once.
    fn blobs<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Vec<Digest>>;

    /// The stored runs, newest first.
    fn list(&self, query: Query) -> StoreFuture<'_, Vec<Listing>>;

    /// Removes `run`, and whatever no other run needs. Its forks stay whole.
    ///
    /// Fails as [`Held`](crate::StoreError::Held) if a live writer holds it.
    fn delete<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, ()>;

    /// The sums of what agents spend in a day, if the store keeps them. Without them a run with
    /// `max_cost_usd_per_day` is refused.
    fn spend(&self) -> Option<&dyn SpendStore> {
        None
    }

    /// The file that holds the store, if it is on this machine. Runs cannot reach it.
    fn local_path(&self) -> Option<&Path> {
        None
    }
}
