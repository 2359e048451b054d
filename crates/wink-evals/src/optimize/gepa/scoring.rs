//! One run's mark, and whether it says anything about the prompt.

use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_core::{Budget, Digest};
use wink_journal::Store;
use wink_runtime::{ErrorKind, RunError, Status, StoredRun, Summary, find_run, list_descendants};

use super::evaluation::Halt;
use super::{Ending, Gepa};
use crate::marking::{Marked, mark};
use crate::plan::Job;
use crate::{EvalError, SampleResult, Variant};

/// The annotation in which a run keeps its mark. A check may be slow or flaky, so a search that goes on
/// after a kill must not make it again.
const MARK: &str = "optimizer.mark";

/// The result of one wording on one sample.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Mark {
    /// Sets apart the search that gave it.
    search: Digest,
    pub(super) result: SampleResult,
    /// With a judge's.
    pub(super) cost_usd: Option<f64>,
    /// Whether the provider rejected a request, or the scorer failed. That may recur for ever on one sample,
    /// so it does not halt a search. The mark is not kept, and one that goes on tries again.
    #[serde(skip)]
    pub(super) is_inconclusive: bool,
}

pub(super) struct Scored {
    pub(super) mark: Mark,
    /// Whether its run was stored already.
    pub(super) is_reused: bool,
}

impl Mark {
    /// The one that `search` has given to `run`.
    pub(super) fn kept(run: &StoredRun, search: Digest) -> Option<Self> {
        Self::deserialize(run.annotation(MARK)?).ok().filter(|mark| mark.search == search)
    }

    /// From 0 to 1. Passing counts for half, since a score can rise while nothing more passes.
    pub(super) fn fitness(&self) -> f64 {
        f64::midpoint(self.result.score, f64::from(u8::from(self.result.passed)))
    }
}

/// Runs and marks `job`. If that halts the search, it also gives what the run cost.
pub(super) async fn score(
    variant: &Variant,
    gepa: &Gepa,
    job: &Job<'_>,
    search: Digest,
    budget: Option<&Budget>,
) -> Result<Scored, (Halt, f64)> {
    let store = variant.store();
    let mut marked = mark(variant, &gepa.scorer, job).await;
    // A completed run cannot be resumed, so one whose helper met a fault in the past is made anew.
    if marked.is_reused && has_disturbed_child(store, marked.run.as_ref()).await {
        variant.forget(&job.id).await.map_err(|cause| (cause.into(), 0.0))?;
        marked = mark(variant, &gepa.scorer, job).await;
    }
    let Marked { result, run, mut scorer_cost_usd, failed_judge, is_reused } = marked;
    let Some(run) = run else {
        let fault = format!("sample {:?}: {}", job.sample.id, result.error.unwrap_or_default());
        return Err((EvalError::Invalid(fault).into(), 0.0));
    };
    let cost_usd = cost_of(&run);
    let halt = |halt: Halt| (halt, cost_usd.unwrap_or(0.0));
    let is_inconclusive = if run.status == Status::Completed {
        result.error.is_some() || has_disturbed_child(store, Some(&run)).await
    } else {
        check_ending(store, &run, budget).await.map_err(halt)?
    };
    if let Some(judge) = failed_judge
        && let Ok(judge) = find_run(store, &judge).await
    {
        check_ending(store, &judge, None).await.map_err(halt)?;
        scorer_cost_usd = cost_of(&judge);
    }
    let cost_usd = cost_usd.zip(scorer_cost_usd).map(|(run, scorer)| run + scorer);
    let mark = Mark { search, result, cost_usd, is_inconclusive };
    if !is_inconclusive {
        let kept = async {
            StoredRun::load(store, &job.id).await?.annotate(store, MARK, json!(mark)).await
        };
        kept.await.map_err(|cause| halt(EvalError::invalid(cause).into()))?;
    }
    Ok(Scored { mark, is_reused })
}

/// Whether `run` completed although its provider failed one of its children.
async fn has_disturbed_child(store: &dyn Store, run: Option<&Summary>) -> bool {
    use ErrorKind::{Auth, Provider, Quota, Unavailable};

    let Some(run) = run.filter(|run| run.status == Status::Completed) else { return false };
    let children = list_descendants(store, &run.id).await.unwrap_or_default();
    let mut errors = children.iter().filter_map(|child| child.error.as_ref());
    errors.any(|error| matches!(error.kind, Auth | Provider | Quota | Unavailable))
}

/// What `run` cost. One that got no reply has no price, and cost nothing.
pub(super) fn cost_of(run: &Summary) -> Option<f64> {
    run.cost_usd.or((run.steps + run.child_steps == 0).then_some(0.0))
}

/// Halts the search if `run`, which did not complete, was stopped by something else than its own work.
/// To count that as a failure would be to blame the prompt. Otherwise it gives whether the provider
/// rejected a request.
pub(super) async fn check_ending(
    store: &dyn Store,
    run: &Summary,
    budget: Option<&Budget>,
) -> Result<bool, Halt> {
    use ErrorKind::{Auth, Blocked, Cancelled, Interrupted, Provider, Quota, Unavailable};

    let halted = |error: RunError| EvalError::Run { run: run.id.clone(), error }.into();
    if !run.pending.is_empty() {
        return Err(halted(RunError::new(ErrorKind::Waiting, "it waits for a person to decide")));
    }
    let children = list_descendants(store, &run.id).await.map_err(EvalError::invalid)?;
    let mut is_rejected = false;
    for error in [run].into_iter().chain(&children).filter_map(|it| it.error.as_ref()) {
        // A parent that ends stops its children.
        let is_own = run.error.as_ref() == Some(error);
        match error.kind {
            ErrorKind::Budget if budget.is_some_and(|budget| budget.check().is_err()) => {
                return Err(Halt::Ended(Ending::MaxCost));
            }
            _ if error.is_daily_limit() => return Err(halted(error.clone())),
            // That is the model's doing, and counts against the prompt.
            Blocked if error.detail == Some(wink_runtime::ErrorDetail::WorkBlocked) => {}
            Auth | Blocked | Quota | ErrorKind::Store | Unavailable => {
                return Err(halted(error.clone()));
            }
            Cancelled | Interrupted if is_own => return Err(halted(error.clone())),
            kind => is_rejected |= kind == Provider,
        }
    }
    Ok(is_rejected)
}
