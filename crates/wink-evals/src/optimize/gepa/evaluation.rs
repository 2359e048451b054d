//! Running a wording on samples, each pair once, and counting what that costs.

use std::collections::HashMap;

use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_core::{Budget, Digest, Limits, RunId};
use wink_journal::Store;
use wink_runtime::{ErrorKind, RunError, StoredRun, Summary, list_descendants};

use super::{Ending, Gepa, Optimization, wording};
use crate::marking::mark;
use crate::plan::{Job, derived_id};
use crate::stats::float;
use crate::variant::program_stamp;
use crate::{EvalError, Result, SampleResult, Variant};

/// The annotation in which a run keeps its mark. A check may be slow or flaky, so a search that goes on
/// after a kill must not make it again.
const MARK: &str = "optimizer.mark";
/// A longer prompt costs more, so estimates leave this much room.
const MARGIN: f64 = 1.25;

/// Why a search goes no further.
pub(super) enum Halt {
    Ended(Ending),
    Failed(EvalError),
}

impl<E: Into<EvalError>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// The result of one wording on one sample.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Mark {
    /// Sets apart the search that gave it.
    search: Digest,
    pub(super) result: SampleResult,
    /// With a judge's.
    cost_usd: Option<f64>,
}

impl Mark {
    /// From 0 to 1. Passing counts for half, since a score can rise while nothing more passes.
    pub(super) fn fitness(&self) -> f64 {
        f64::midpoint(self.result.score, f64::from(u8::from(self.result.passed)))
    }
}

/// The marks so far, and the record that counts them.
pub(super) struct Evaluator<'a> {
    pub(super) gepa: &'a Gepa,
    pub(super) original: &'a Variant,
    /// The original's job for each sample.
    pub(super) jobs: Vec<Job<'a>>,
    pub(super) record: Optimization,
    /// A hash of the texts of each candidate.
    pub(super) wordings: Vec<Digest>,
    pub(super) marks: HashMap<(Digest, usize), Mark>,
}

impl Evaluator<'_> {
    pub(super) fn mark(&self, candidate: usize, sample: usize) -> Option<&Mark> {
        self.marks.get(&(self.wordings[candidate], sample))
    }

    /// Those of `samples` on which the candidate has not been run.
    pub(super) fn missing(&self, candidate: usize, samples: &[usize]) -> Vec<usize> {
        samples.iter().copied().filter(|sample| self.mark(candidate, *sample).is_none()).collect()
    }

    /// Ends the search unless the limits leave room for so many more `runs`.
    pub(super) fn reserve(&self, runs: usize) -> Result<(), Halt> {
        if self.record.runs + runs > self.gepa.max_runs {
            return Err(Halt::Ended(Ending::MaxRuns));
        }
        if self.usd_left().is_some_and(|left| self.estimate(runs) > left) {
            return Err(Halt::Ended(Ending::MaxCost));
        }
        Ok(())
    }

    /// What so many `runs` would cost, with their share of reflections.
    pub(super) fn estimate(&self, runs: usize) -> f64 {
        self.record.cost_usd.unwrap_or(0.0) / float(self.record.runs.max(1)) * float(runs) * MARGIN
    }

    fn usd_left(&self) -> Option<f64> {
        Some(self.gepa.max_cost_usd? - self.record.cost_usd.unwrap_or(0.0))
    }

    /// A budget of what is left, less `spent`. It stops runs that cost more than was foreseen.
    pub(super) fn budget(&self, spent: f64) -> Option<Budget> {
        Some(Budget::new(&Limits::default().with_max_cost_usd(self.usd_left()? - spent)))
    }

    pub(super) fn pay(&mut self, cost_usd: Option<f64>) -> Result<(), Halt> {
        self.record.cost_usd = self.record.cost_usd.zip(cost_usd).map(|(sum, cost)| sum + cost);
        if self.gepa.max_cost_usd.is_some() && cost_usd.is_none() {
            let fault = "there is a limit on cost, but what a reply cost is unknown: give each model \
                         its prices, and use a server that reports its usage";
            return Err(EvalError::invalid(fault).into());
        }
        Ok(())
    }

    pub(super) fn notify(&self) {
        self.gepa.observers.iter().for_each(|observer| observer(&self.record));
    }

    /// Gives the candidate a mark on each of `samples`.
    pub(super) async fn evaluate(
        &mut self,
        candidate: usize,
        samples: &[usize],
    ) -> Result<(), Halt> {
        let search =
            Digest::of_json(json!([self.record.id, self.record.started_at, program_stamp()]));
        let (store, gepa, wording) = (self.original.store(), self.gepa, self.wordings[candidate]);
        let (mut jobs, mut stored_cost) = (Vec::new(), 0.0);
        for sample in self.missing(candidate, samples) {
            let mut job = self.jobs[sample].clone();
            if wording != self.wordings[0] {
                job.id = derived_id("sample", json!([job.id, wording]))?;
            }
            let stored = StoredRun::load(store, &job.id).await.ok();
            let kept =
                stored.as_ref().and_then(|run| Mark::deserialize(run.annotation(MARK)?).ok());
            if let Some(mark) = kept.filter(|mark| mark.search == search) {
                self.add((wording, sample), mark, true)?;
            } else {
                stored_cost += stored.and_then(|run| run.summary().cost_usd).unwrap_or(0.0);
                jobs.push((sample, job));
            }
        }
        if jobs.is_empty() {
            return Ok(());
        }
        let mut variant = wording::variant(self.original, &self.record, candidate)?;
        let budget = self.budget(stored_cost);
        if let Some(budget) = budget.clone() {
            variant = variant.prepare(move |run| run.budget(&budget));
        }
        let run = |at: usize| run(&variant, gepa, &jobs[at].1, search, budget.as_ref());
        let mut marking =
            stream::iter(0..jobs.len()).map(run).buffered(gepa.concurrency).enumerate();
        // Runs that are under way are seen to their end, so that what they cost is not lost.
        let mut halt = None;
        while let Some((at, marked)) = marking.next().await {
            let added = match marked {
                Ok((mark, is_reused)) => self.add((wording, jobs[at].0), mark, is_reused),
                Err((cause, cost_usd)) => {
                    self.record.cost_usd = self.record.cost_usd.map(|sum| sum + cost_usd);
                    if matches!(cause, Halt::Failed(_)) {
                        return Err(cause);
                    }
                    Err(cause)
                }
            };
            halt = halt.or(added.err());
        }
        halt.map_or(Ok(()), Err)
    }

    fn add(&mut self, pair: (Digest, usize), mark: Mark, is_reused: bool) -> Result<(), Halt> {
        self.record.runs += 1;
        self.record.reused_runs += usize::from(is_reused);
        let cost_usd = mark.cost_usd;
        self.marks.insert(pair, mark);
        self.pay(cost_usd)?;
        self.notify();
        Ok(())
    }
}

/// The mark for `job`, and whether its run was stored already. Or else why there is none, and what it cost.
async fn run(
    variant: &Variant,
    gepa: &Gepa,
    job: &Job<'_>,
    search: Digest,
    budget: Option<&Budget>,
) -> Result<(Mark, bool), (Halt, f64)> {
    let store = variant.store();
    let marked = mark(variant, &gepa.scorer, job).await;
    let result = marked.result;
    // A run that used no token has no price.
    let cost_usd = result.cost_usd.or(marked
        .run
        .as_ref()
        .filter(|it| it.steps + it.child_steps == 0)
        .map(|_| 0.0));
    let halt = |halt: Halt| (halt, cost_usd.unwrap_or(0.0));
    if let Some(fault) = &result.error {
        let Some(run) = marked.run.as_ref().filter(|run| run.output.is_none()) else {
            return Err(halt(
                EvalError::Invalid(format!("sample {:?}: {fault}", job.sample.id)).into(),
            ));
        };
        check_ending(store, run, budget).await.map_err(halt)?;
    }
    let cost_usd = cost_usd.zip(marked.scorer_cost_usd).map(|(run, scorer)| run + scorer);
    let mark = Mark { search, result, cost_usd };
    let kept =
        async { StoredRun::load(store, &job.id).await?.annotate(store, MARK, json!(mark)).await };
    kept.await.map_err(|cause| halt(EvalError::invalid(cause).into()))?;
    Ok((mark, marked.is_reused))
}

/// Halts the search if `run`, which did not complete, was stopped by something else than its own work.
/// To count that as a failure would be to blame the prompt.
pub(super) async fn check_ending(
    store: &dyn Store,
    run: &Summary,
    budget: Option<&Budget>,
) -> Result<(), Halt> {
    let children = list_descendants(store, &run.id).await.map_err(EvalError::invalid)?;
    let halted = |id: &RunId, error: RunError| EvalError::Run { run: id.clone(), error }.into();
    if !run.pending.is_empty() {
        let fault = "it waits for a person: decide, and repeat the command";
        return Err(halted(&run.id, RunError::new(ErrorKind::Waiting, fault)));
    }
    for error in [run].into_iter().chain(&children).filter_map(|it| it.error.as_ref()) {
        use ErrorKind::{Auth, Blocked, Cancelled, Interrupted, Provider, Quota, Unavailable};
        // A parent that ends stops its children.
        let is_own = run.error.as_ref() == Some(error);
        match error.kind {
            ErrorKind::Budget if budget.is_some_and(|budget| budget.check().is_err()) => {
                return Err(Halt::Ended(Ending::MaxCost));
            }
            Auth | Blocked | Provider | Quota | ErrorKind::Store | Unavailable => {}
            Cancelled | Interrupted if is_own => {}
            _ => continue,
        }
        return Err(halted(&run.id, error.clone()));
    }
    Ok(())
}
