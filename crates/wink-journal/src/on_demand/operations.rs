//! Each operation of a store, on a draft if there is one, or else on the backing store.

use std::path::Path;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{ready, select};
use wink_core::{BoxFuture, Digest, RunId};

use super::OnDemandStore;
use crate::memory::MemoryState;
use crate::{Append, Claim, Epoch, Listing, Query, Read, Record, Result, Store, StoreError};
use crate::{SpendStore, StoreFuture};

impl OnDemandStore {
    /// Asks the memory store about `run` if it is a draft, or else awaits the `backing` store.
    fn ask<'a, T: Send + 'a>(
        &self,
        run: &RunId,
        draft: impl FnOnce(&MemoryState) -> Result<T>,
        backing: impl FnOnce() -> StoreFuture<'a, T>,
    ) -> StoreFuture<'a, T> {
        let drafts = self.drafts.lock();
        if drafts.has(run) { ready(draft(&drafts.state)).boxed() } else { backing() }
    }

    /// Makes a draft of a run that this store has just claimed in the backing store.
    async fn adopt(&self, run: &RunId, epoch: Epoch) -> Result<()> {
        {
            let mut drafts = self.drafts.lock();
            if drafts.has(run) {
                drafts.state.claim(&Claim { run: run.clone(), take_over: true }, Some(epoch))?;
                // A draft with nothing unsaved may be out of date, and letting go forgets it.
                drafts.release(run, epoch);
            }
            if drafts.has(run) {
                return drafts.state.claim(&Claim::new(run.clone()), Some(epoch)).map(drop);
            }
        }
        let copy = self.copy(run, epoch).await?;
        let mut drafts = self.drafts.lock();
        let length = copy.records.len();
        drafts.state.append(copy)?;
        drafts.mark_saved(run, length);
        Ok(())
    }
}

impl Store for OnDemandStore {
    fn append(&self, mut append: Append) -> StoreFuture<'_, ()> {
        append.spend.retain(|_| self.backing.spend().is_some());
        Box::pin(async {
            let _turn = self.turn.lock().await;
            let run = append.run.clone();
            let epoch = append.epoch;
            let release = append.release;
            if !self.drafts.lock().has(&run) {
                match self.stored(&run).await {
                    Err(StoreError::NotFound(_)) => {}
                    Err(error) => return Err(error),
                    Ok(_) if append.seq == 0 || append.parent.is_some() => {
                        return Err(StoreError::Exists(run));
                    }
                    Ok(_) => return Err(StoreError::Fenced(run)),
                }
            }
            let mut copy = None;
            // A parent with nothing unsaved could be forgotten at any moment.
            let is_dirty = |run| self.drafts.lock().progress.get(run).is_some_and(|it| it.is_dirty);
            if let Some(parent) = append.forked_from().filter(|parent| !is_dirty(*parent)) {
                copy = Some(Append { release: true, ..self.copy(parent, epoch).await? });
            }
            {
                let mut drafts = self.drafts.lock();
                let copy = copy.filter(|copy| !drafts.has(&copy.run));
                drafts.append(append, copy)?;
            }
            let sent = self.send_entries(&run).await;
            if release {
                self.let_go(&mut self.drafts.lock(), &run, epoch);
            }
            sent
        })
    }

    fn claim(&self, claim: Claim) -> StoreFuture<'_, Epoch> {
        Box::pin(async move {
            let _turn = self.turn.lock().await;
            if self.drafts.lock().is_never_saved(&claim.run) {
                return self.drafts.lock().state.claim(&claim, None);
            }
            let epoch = self.backing.claim(claim.clone()).await?;
            let adopted = self.adopt(&claim.run, epoch).await;
            adopted.map(|()| epoch).inspect_err(|_| self.backing.release(&claim.run, epoch))
        })
    }

    fn release(&self, run: &RunId, epoch: Epoch) {
        self.let_go(&mut self.drafts.lock(), run, epoch);
    }

    fn superseded(&self, run: &RunId, epoch: Epoch) -> BoxFuture<'static, ()> {
        let here = self.drafts.lock().state.superseded(run, epoch);
        select(here, self.backing.superseded(run, epoch)).map(drop).boxed()
    }

    fn read(&self, read: Read) -> StoreFuture<'_, Vec<Record>> {
        let Read { run, from } = &read;
        self.ask(run, |state| state.read(run, *from), || self.backing.read(read.clone()))
    }

    fn blob<'a>(&'a self, run: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>> {
        self.ask(run, |state| state.blob(run, digest), || self.backing.blob(run, digest))
    }

    fn blobs<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Vec<Digest>> {
        let digests = |state: &MemoryState| Ok(state.blobs(run, 0)?.into_keys().collect());
        self.ask(run, digests, || self.backing.blobs(run))
    }

    fn list(&self, query: Query) -> StoreFuture<'_, Vec<Listing>> {
        Box::pin(async move {
            // A save in between would make its run show twice, or not at all.
            let _turn = self.turn.lock().await;
            let stored = self.backing.list(query.clone()).await?;
            let drafts = self.drafts.lock();
            let mut all = drafts.state.list(&Query { limit: None, ..query.clone() });
            all.retain(|draft| drafts.is_never_saved(&draft.run));
            for mut listing in stored.into_iter().filter(|it| !drafts.is_never_saved(&it.run)) {
                if let Ok(draft) = drafts.state.run(&listing.run) {
                    listing.summary.clone_from(&draft.listing.summary);
                }
                all.push(listing);
            }
            all.truncate(query.limit.unwrap_or(u32::MAX) as usize);
            Ok(all)
        })
    }

    fn delete<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, ()> {
        Box::pin(async {
            let _turn = self.turn.lock().await;
            if self.drafts.lock().is_held(run) {
                return Err(StoreError::Held(run.clone()));
            }
            self.send_entries(run).await?;
            if !self.drafts.lock().has(run) {
                return self.backing.delete(run).await;
            }
            if !self.drafts.lock().is_never_saved(run) {
                match self.backing.delete(run).await {
                    Ok(()) | Err(StoreError::NotFound(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            let mut drafts = self.drafts.lock();
            drafts.progress.remove(run);
            drafts.headings.remove(run);
            drafts.state.delete(run)
        })
    }

    fn spend(&self) -> Option<&dyn SpendStore> {
        self.backing.spend().and(Some(self))
    }

    fn local_path(&self) -> Option<&Path> {
        self.backing.local_path()
    }
}
