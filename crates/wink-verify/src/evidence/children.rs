//! What a run's helpers, stages and attempts add to its evidence.

use std::collections::{HashSet, VecDeque};

use wink_core::RunId;
use wink_journal::{Store, StoreError};
use wink_runtime::{ReadError, StoredRun, list_children};

use super::Evidence;
use super::answers::add_secrets;
use super::context::folder_instructions;
use crate::external::{Fetched, HintedSource};
use crate::memory::Proposed;
use crate::{ManualCheck, Result, VerifyError};

impl Evidence {
    /// Gathers it from `run` and from its helpers, stages and attempts, at any depth. Once an attempt
    /// has won, the others add nothing.
    ///
    /// # Errors
    ///
    /// Fails if one of those runs cannot be read.
    pub async fn with_children(store: &dyn Store, run: &StoredRun) -> Result<Self> {
        let mut evidence = Self::of(run)?;
        let mut seen = HashSet::from([run.summary().id.clone()]);
        // What a person has told the runs above it may be in its params.
        let mut above = run.summary().child_of().cloned();
        while let Some(id) = above.take().filter(|id| seen.insert(id.clone())) {
            match StoredRun::load_own(store, &id).await {
                Ok(parent) => {
                    add_secrets(&mut evidence.secrets, parent.decision_log());
                    above = parent.summary().child_of().cloned();
                }
                Err(ReadError::Store(StoreError::NotFound(_))) => {}
                Err(cause) => return Err(unreadable(&id, &cause)),
            }
        }
        evidence.add_below(store, run).await?;
        Ok(evidence)
    }

    /// The [checks](Self::hint_checks) of that evidence, for which no run above `run` has to be read.
    ///
    /// # Errors
    ///
    /// Fails if `run` or one of its children cannot be read.
    pub async fn hint_checks_with_children(
        store: &dyn Store,
        run: &StoredRun,
    ) -> Result<Vec<ManualCheck>> {
        let mut evidence = Self::of(run)?;
        evidence.add_below(store, run).await?;
        Ok(evidence.hint_checks())
    }

    async fn add_below(&mut self, store: &dyn Store, run: &StoredRun) -> Result<()> {
        let mut seen = HashSet::from([run.summary().id.clone()]);
        let mut waiting = VecDeque::from(children(store, run).await?);
        while let Some(id) = waiting.pop_front() {
            if !seen.insert(id.clone()) {
                continue;
            }
            match StoredRun::load_own(store, &id).await {
                Ok(child) => {
                    waiting.extend(children(store, &child).await?);
                    self.add(&child);
                }
                // A fork outlives the run that it was forked from, and that run's helpers.
                Err(ReadError::Store(StoreError::NotFound(_))) => {
                    let sources = run.logged::<HintedSource>();
                    self.fetched.extend(sources.map(|(_, it)| it.unknown_calls(id.as_str())));
                }
                Err(cause) => return Err(unreadable(&id, &cause)),
            }
        }
        Ok(())
    }

    fn add(&mut self, child: &StoredRun) {
        add_new(&mut self.fetched, child.logged::<Fetched>().map(|(_, call)| call));
        add_new(&mut self.proposed, child.logged::<Proposed>().map(|(_, entry)| entry.0));
        add_new(&mut self.context, folder_instructions(child));
    }
}

/// A run has the events of its winning attempt already.
fn add_new<T: PartialEq>(list: &mut Vec<T>, items: impl Iterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

/// Its own children, and the helpers whose reports it has as a fork.
async fn children(store: &dyn Store, run: &StoredRun) -> Result<Vec<RunId>> {
    let summary = run.summary();
    if let Some(winner) = &summary.winner {
        return Ok(vec![winner.clone()]);
    }
    let own = list_children(store, &summary.id).await;
    let own = own.map_err(|cause| unreadable(&summary.id, &cause))?;
    let reported = run.calls().iter().filter_map(|call| call.child.clone());
    Ok(reported.chain(own.into_iter().map(|child| child.id)).collect())
}

fn unreadable(id: &RunId, cause: &ReadError) -> VerifyError {
    VerifyError::new(format!("run {id}"), cause)
}
