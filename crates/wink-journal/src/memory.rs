//! A store that lasts as long as the process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use wink_core::{Digest, RunId};

use crate::{Append, Epoch, Listing, Query, Read, Record, Store, StoreError, StoreFuture};

/// Keeps journals in memory, until its last clone is dropped. Clones share their runs.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(Arc<Mutex<Shelf>>);

#[derive(Debug, Default)]
struct Shelf {
    /// Oldest first.
    order: Vec<RunId>,
    runs: HashMap<RunId, Journal>,
    blobs: HashMap<Digest, Arc<[u8]>>,
}

#[derive(Debug)]
struct Journal {
    listing: Listing,
    epoch: Epoch,
    records: Vec<Record>,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn with<'a, T>(
        &'a self,
        work: impl FnOnce(&mut Shelf) -> Result<T, StoreError> + Send + 'a,
    ) -> StoreFuture<'a, T> {
        Box::pin(async move { work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)) })
    }
}

impl Shelf {
    fn journal(&mut self, run: &RunId) -> Result<&mut Journal, StoreError> {
        self.runs.get_mut(run).ok_or_else(|| StoreError::NotFound(run.clone()))
    }

    fn append(&mut self, append: Append) -> Result<(), StoreError> {
        let length = |journal: &Journal| u32::try_from(journal.records.len()).unwrap_or(u32::MAX);
        append.check(self.runs.get(&append.run).map(|journal| (journal.epoch, length(journal))))?;
        let journal = self.runs.entry(append.run).or_insert_with_key(|run| {
            self.order.push(run.clone());
            let listing = Listing::new(run.clone(), None);
            Journal { listing, epoch: append.epoch, records: Vec::new() }
        });
        journal.records.extend(append.records);
        if append.summary.is_some() {
            journal.listing.summary = append.summary;
        }
        self.blobs.extend(append.blobs);
        Ok(())
    }
}

impl Store for MemoryStore {
    fn append(&self, append: Append) -> StoreFuture<'_, ()> {
        self.with(|shelf| shelf.append(append))
    }

    fn claim<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Epoch> {
        self.with(|shelf| {
            let journal = shelf.journal(run)?;
            journal.epoch.0 += 1;
            Ok(journal.epoch)
        })
    }

    fn read(&self, read: Read) -> StoreFuture<'_, Vec<Record>> {
        self.with(move |shelf| {
            Ok(shelf.journal(&read.run)?.records.iter().skip(read.from as usize).cloned().collect())
        })
    }

    fn blob<'a>(&'a self, _: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>> {
        self.with(move |shelf| Ok(shelf.blobs.get(&digest).cloned()))
    }

    fn list(&self, query: Query) -> StoreFuture<'_, Vec<Listing>> {
        self.with(move |shelf| {
            let newest = shelf.order.iter().rev().take(query.limit.unwrap_or(u32::MAX) as usize);
            Ok(newest.filter_map(|run| Some(shelf.runs.get(run)?.listing.clone())).collect())
        })
    }
}
