//! The sums, which are the backing store's: money is spent whether or not its run is saved.

use wink_core::RunId;

use super::OnDemandStore;
use crate::{Append, Balance, Reservation, Result, SpendCount, SpendQuery, SpendStore};
use crate::{SpendTotal, StoreError, StoreFuture};

impl OnDemandStore {
    fn sums(&self) -> Result<&dyn SpendStore> {
        let fault = "the backing store keeps no sums of what agents spend";
        self.backing.spend().ok_or_else(|| StoreError::Misconfigured(fault.to_owned()))
    }

    /// Gives the backing store the entries of `run` that it lacks. Call it with the turn. If this
    /// fails or is dropped, they go with the run's next append or save.
    pub(super) async fn send_entries(&self, run: &RunId) -> Result<()> {
        let Some(entries) = self.drafts.lock().unsent.get(run).cloned() else { return Ok(()) };
        // A count would also say that the saved part of the run has been counted.
        let append = self.drafts.lock().empty_append(run);
        let mut is_sent = false;
        if let Some(append) = append {
            match self.backing.append(Append { spend: entries.clone(), ..append }).await {
                Ok(()) => is_sent = true,
                Err(StoreError::Fenced(_) | StoreError::NotFound(_)) => {}
                Err(error) => return Err(error),
            }
        }
        if !is_sent {
            self.sums()?.count(SpendCount { entries, ..SpendCount::new(run.clone()) }).await?;
        }
        self.drafts.lock().unsent.remove(run);
        Ok(())
    }
}

impl SpendStore for OnDemandStore {
    fn totals(&self, query: SpendQuery) -> StoreFuture<'_, Vec<SpendTotal>> {
        Box::pin(async { self.sums()?.totals(query).await })
    }

    fn reserve(&self, reservation: Reservation) -> StoreFuture<'_, Balance> {
        Box::pin(async { self.sums()?.reserve(reservation).await })
    }

    fn uncounted(&self, limit: u32) -> StoreFuture<'_, Vec<RunId>> {
        Box::pin(async move {
            let _turn = self.turn.lock().await;
            let stored = self.sums()?.uncounted(limit).await?;
            let mut all = self.drafts.lock().state.accounts.uncounted.clone();
            all.extend(stored);
            Ok(all.into_iter().take(limit as usize).collect())
        })
    }

    fn count(&self, count: SpendCount) -> StoreFuture<'_, ()> {
        Box::pin(async move {
            let _turn = self.turn.lock().await;
            self.sums()?.count(count.clone()).await?;
            let mut drafts = self.drafts.lock();
            drafts.state.accounts.uncounted.remove(&count.run);
            if drafts.is_never_saved(&count.run) {
                drafts.headings.extend(count.heading.map(|heading| (count.run, heading)));
            }
            Ok(())
        })
    }
}
