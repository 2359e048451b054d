//! The runs in memory: their ids, lineage and holds.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use wink_core::{BoxFuture, Digest, RunId};

use super::spend::Accounts;
use super::tree::{Blobs, Key, Tree};
use crate::watch::Watch;
use crate::{Append, Claim, Epoch, Listing, Query, Record, Result, StoreError};

#[derive(Debug, Default)]
pub(crate) struct MemoryState {
    runs: HashMap<RunId, Run>,
    order: BTreeMap<Key, RunId>,
    children: BTreeSet<(RunId, Key)>,
    tree: Tree,
    watches: Vec<Watch>,
    pub(crate) accounts: Accounts,
}

#[derive(Debug)]
pub(crate) struct Run {
    key: Key,
    pub(crate) epoch: Epoch,
    pub(crate) listing: Listing,
}

impl MemoryState {
    pub(crate) fn run(&self, run: &RunId) -> Result<&Run> {
        self.runs.get(run).ok_or_else(|| StoreError::NotFound(run.clone()))
    }

    pub(crate) fn append(&mut self, append: Append) -> Result<()> {
        let stored = self.runs.get(&append.run);
        append.check(stored.map(|run| (run.epoch, self.tree.length(run.key))))?;
        let mut from = None;
        if let Some(parent) = append.forked_from() {
            let length = self.tree.length(*from.insert(self.run(parent)?.key));
            if length < append.seq {
                return Err(StoreError::TooShort(parent.clone(), length));
            }
        }
        self.accounts.put(&append.run, append.spend);
        self.accounts.uncounted.extend(append.is_uncounted.then(|| append.run.clone()));
        let run = self.runs.entry(append.run).or_insert_with_key(|run| {
            let key = self.tree.branch(from, append.seq as usize);
            self.order.insert(key, run.clone());
            self.children.extend(append.parent.clone().map(|parent| (parent, key)));
            let run = run.clone();
            let listing = Listing { run, summary: None, parent: append.parent, is_held: true };
            Run { key, epoch: append.epoch, listing }
        });
        run.listing.is_held &= !append.release;
        if append.summary.is_some() {
            run.listing.summary = append.summary;
        }
        self.tree.extend(run.key, append.records, append.blobs);
        Ok(())
    }

    /// Starts the `given` epoch, or else the next.
    pub(crate) fn claim(&mut self, claim: &Claim, given: Option<Epoch>) -> Result<Epoch> {
        let id = &claim.run;
        let run = self.runs.get_mut(id).ok_or_else(|| StoreError::NotFound(id.clone()))?;
        if run.listing.is_held {
            if !claim.take_over {
                return Err(StoreError::Held(id.clone()));
            }
            self.watches.extract_if(.., |watch| watch.run == *id).for_each(Watch::fire);
        }
        run.listing.is_held = true;
        run.epoch = given.unwrap_or(Epoch(run.epoch.0.wrapping_add(1)));
        Ok(run.epoch)
    }

    pub(crate) fn release(&mut self, run: &RunId, epoch: Epoch) {
        if let Some(run) = self.runs.get_mut(run).filter(|run| run.epoch == epoch) {
            run.listing.is_held = false;
        }
    }

    pub(crate) fn superseded(&mut self, run: &RunId, epoch: Epoch) -> BoxFuture<'static, ()> {
        let (watch, fired) = Watch::new(run, epoch);
        if self.runs.get(run).is_some_and(|run| run.epoch != watch.epoch) {
            watch.fire();
            return fired;
        }
        // Sweeping only when full, and then leaving as much room again, costs a constant a watch.
        if self.watches.len() == self.watches.capacity() {
            self.watches.retain(|watch| !watch.is_abandoned());
            self.watches.reserve(self.watches.len());
        }
        self.watches.push(watch);
        fired
    }

    pub(crate) fn read(&self, run: &RunId, from: u32) -> Result<Vec<Record>> {
        Ok(self.tree.records(self.run(run)?.key, from as usize))
    }

    pub(crate) fn blob(&self, run: &RunId, digest: Digest) -> Result<Option<Arc<[u8]>>> {
        Ok(self.tree.blob(self.run(run)?.key, digest))
    }

    /// The blobs of the appends that began at `from` or later.
    pub(crate) fn blobs(&self, run: &RunId, from: u32) -> Result<Blobs> {
        Ok(self.tree.blobs(self.run(run)?.key, from as usize))
    }

    pub(crate) fn list(&self, query: &Query) -> Vec<Listing> {
        let ids: Box<dyn DoubleEndedIterator<Item = &RunId>> = match (&query.run, &query.parent) {
            (Some(run), _) => Box::new([run].into_iter()),
            (None, Some(parent)) => {
                let children = self.children.range((parent.clone(), 0)..(parent.clone(), Key::MAX));
                Box::new(children.filter_map(|(_, key)| self.order.get(key)))
            }
            (None, None) => Box::new(self.order.values()),
        };
        ids.rev()
            .filter_map(|id| Some(&self.runs.get(id)?.listing))
            .filter(|listing| query.parent.is_none() || listing.parent == query.parent)
            .take(query.limit.unwrap_or(u32::MAX) as usize)
            .cloned()
            .collect()
    }

    pub(crate) fn delete(&mut self, run: &RunId) -> Result<()> {
        if self.run(run)?.listing.is_held {
            return Err(StoreError::Held(run.clone()));
        }
        if let Some(Run { key, listing, .. }) = self.runs.remove(run) {
            self.order.remove(&key);
            self.accounts.uncounted.remove(run);
            if let Some(parent) = listing.parent {
                self.children.remove(&(parent, key));
            }
            self.tree.delete(key);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropped_watches_do_not_pile_up_in_memory() {
        let mut state = MemoryState::default();
        let run = "a".parse().unwrap();
        for _ in 0..1000 {
            drop(state.superseded(&run, Epoch::FIRST));
        }
        assert!(state.watches.len() < 10);
    }
}
