//! Finding the runs that may share deferred calls, and telling cheaply whether they have changed since.

use std::collections::{BTreeSet, HashSet};

use serde::Deserialize;
use wink_core::RunId;
use wink_journal::{Query, Read, Store, StoreError};

use super::DeferredCall;
use crate::{ReadError, StoredRun, list_runs};

/// The annotation that names a run's deleted relatives, whose forks may be reachable by no other way.
pub(super) const DELETED: &str = "deleted_relatives";

#[derive(Default)]
pub(super) struct Family {
    /// A run's original, its forks, and theirs.
    pub(super) relatives: Vec<StoredRun>,
    /// While none of these has changed, another search would find the same records.
    pub(super) searched: Vec<Searched>,
}

/// A run whose forks were looked for, as it was then.
pub(super) struct Searched {
    id: RunId,
    /// How many records it had, which is 0 if it was not stored. The run that searched has no count.
    records: Option<u32>,
    newest_below: Option<RunId>,
}

impl Family {
    /// The runs that may share `calls` with `run`.
    pub(super) async fn find(
        store: &dyn Store,
        run: &StoredRun,
        calls: &[DeferredCall],
    ) -> Result<Self, ReadError> {
        let own = run.summary();
        let mut family = Self::default();
        if calls.is_empty() || own.child.is_some() {
            return Ok(family);
        }
        let mut seen = HashSet::new();
        // A call names the run that made it, which still ties forks together after a deletion.
        let mut pending: Vec<_> = calls.iter().map(|call| call.run.clone()).collect();
        pending.extend(own.parent.iter().chain([&own.id]).cloned().chain(deleted_relatives(run)));
        while let Some(id) = pending.pop() {
            if !seen.insert(id.clone()) {
                continue;
            }
            let mut records = None;
            if id != own.id {
                match StoredRun::load_own(store, &id).await {
                    Ok(child) if child.summary().child.is_some() => {
                        pending.extend(child.summary().parent.clone());
                        continue;
                    }
                    Ok(relative) => {
                        pending.extend(relative.summary().parent.clone());
                        pending.extend(deleted_relatives(&relative));
                        records = Some(relative.records);
                        family.relatives.push(relative);
                    }
                    Err(error) if error.is_not_found() => records = Some(0),
                    Err(error) => return Err(error),
                }
            }
            // Before the list, so that a fork which that misses is a change.
            let newest_below = newest_below(store, &id).await?;
            let mut query = Query::default();
            query.parent = Some(id.clone());
            let below = list_runs(store, query).await?.into_iter().flatten();
            pending.extend(below.filter(|run| run.child.is_none()).map(|fork| fork.id));
            family.searched.push(Searched { id, records, newest_below });
        }
        Ok(family)
    }
}

impl Searched {
    /// Whether it has been written to, deleted or forked since.
    pub(super) async fn has_changed(&self, store: &dyn Store) -> Result<bool, StoreError> {
        if let Some(records) = self.records {
            let mut later = Read::new(self.id.clone());
            later.from = records;
            match store.read(later).await {
                Ok(later) if later.is_empty() => {}
                Err(StoreError::NotFound(_)) if records == 0 => {}
                Ok(_) | Err(StoreError::NotFound(_)) => return Ok(true),
                Err(error) => return Err(error),
            }
        }
        Ok(newest_below(store, &self.id).await? != self.newest_below)
    }
}

/// The newest child or fork of `run`.
async fn newest_below(store: &dyn Store, run: &RunId) -> Result<Option<RunId>, StoreError> {
    let mut query = Query::default();
    (query.parent, query.limit) = (Some(run.clone()), Some(1));
    Ok(store.list(query).await?.pop().map(|listing| listing.run))
}

pub(super) fn deleted_relatives(run: &StoredRun) -> BTreeSet<RunId> {
    run.annotation(DELETED).and_then(|ids| BTreeSet::deserialize(ids).ok()).unwrap_or_default()
}
