//! Finding the checks that passed on a run's final files.

use wink_core::RunId;
use wink_fs::ChangeSet;
use wink_journal::Store;
use wink_runtime::{RunKind, StoredRun, list_children, list_descendants};
use wink_verify::{CheckStatus, Evidence, Proof, Verification};

use crate::{Deliverer, Result};

/// A contract's pass, and the proof of the same changes if one is recorded.
#[derive(Debug)]
pub(crate) struct Verified {
    pub(crate) verification: Verification,
    pub(crate) proof: Option<Proof>,
    /// The run whose proof counts, if any would.
    provable: Option<RunId>,
}

impl Deliverer {
    /// The run to prove before the run `id` is delivered, unless that is done or would not count. It is `id`
    /// itself or, in a flow with no contract of its own, the stage that made and checked all its changes.
    ///
    /// # Errors
    ///
    /// Fails if a run cannot be read.
    pub async fn run_to_prove(&self, id: &RunId) -> Result<Option<RunId>> {
        let run = StoredRun::load(&*self.store, id).await?;
        let verified = Verified::of(&*self.store, &run).await?;
        Ok(verified.filter(|it| it.proof.is_none()).and_then(|it| it.provable))
    }
}

impl Verified {
    /// That of `run`. A flow with no contract of its own has that of a stage which ended with
    /// exactly the flow's files.
    pub(crate) async fn of(store: &dyn Store, run: &StoredRun) -> Result<Option<Self>> {
        let evidence = Evidence::of(run)?;
        if evidence.contract.is_some() || run.summary().kind != RunKind::Flow {
            return Ok(Self::passed(run, evidence));
        }
        let mut stages = list_descendants(store, &run.summary().id).await?;
        // A stage comes before its attempts, which have ended earlier.
        stages.sort_by_key(|stage| std::cmp::Reverse(stage.updated_at));
        let mut unproven = None;
        for stage in stages {
            let has_passed = {
                let own = StoredRun::load_own(store, &stage.id).await?;
                Self::passed(&own, Evidence::of(&own)?).is_some()
            };
            if !has_passed {
                continue;
            }
            let stage = StoredRun::load(store, &stage.id).await?;
            if !has_same_files(stage.changes(), run.changes()) {
                continue;
            }
            match Self::passed(&stage, Evidence::of(&stage)?) {
                // A stage's proof is of its own changes only.
                Some(it) if !stage.initial_changes().changes_files() => {
                    return Ok(Some(it));
                }
                passed => {
                    unproven =
                        unproven.or(passed.map(|it| Self { proof: None, provable: None, ..it }));
                }
            }
        }
        Ok(unproven)
    }

    fn passed(run: &StoredRun, evidence: Evidence) -> Option<Self> {
        let passed = evidence.verification().filter(|it| it.result == CheckStatus::Pass)?;
        Some(Self {
            verification: passed.clone(),
            proof: evidence.proof,
            provable: Some(run.summary().id.clone()),
        })
    }
}

/// Whether `run` is a flow without a contract, whose outside context calls for a check that no stage has passed.
pub(crate) async fn has_uninspected_hints(store: &dyn Store, run: &StoredRun) -> Result<bool> {
    if run.summary().kind != RunKind::Flow || Evidence::of(run)?.contract.is_some() {
        return Ok(false);
    }
    for stage in list_children(store, &run.summary().id).await? {
        let stage = StoredRun::load_own(store, &stage.id).await?;
        let evidence = Evidence::of(&stage)?;
        let is_open = if stage.summary().kind == RunKind::Flow && evidence.contract.is_none() {
            Box::pin(has_uninspected_hints(store, &stage)).await?
        } else {
            // A pass includes the checks of all its hints.
            Verified::passed(&stage, evidence).is_none()
                && !Evidence::hint_checks_with_children(store, &stage).await?.is_empty()
        };
        if is_open {
            return Ok(true);
        }
    }
    Ok(false)
}

fn has_same_files(one: &ChangeSet, other: &ChangeSet) -> bool {
    one.files().eq(other.files())
}
