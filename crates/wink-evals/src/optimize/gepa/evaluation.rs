//! Running a wording on samples, each pair once, and counting what that costs.

use std::collections::HashMap;
use std::future::ready;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::{StreamExt, stream};
use serde_json::json;
use wink_core::{Budget, Digest, Limits};
use wink_runtime::{ErrorKind, RunError, StoredRun};

use super::scoring::{Mark, Scored, score};
use super::{Ending, Gepa, Optimization, wording};
use crate::plan::{Job, derived_id};
use crate::stats::float;
use crate::variant::program_stamp;
use crate::{EvalError, Result, Variant};

/// After this many inconclusive runs in a row, the fault is taken to lie with a server or the scorer.
pub(super) const MAX_INCONCLUSIVE: usize = 3;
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
    /// How many of the original's latest runs were inconclusive.
    pub(super) inconclusive: usize,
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
        if self.usd_left().is_some_and(|left| left < 0.0) {
            return Err(Halt::Ended(Ending::MaxCost));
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
            if let Some(mark) = stored.as_ref().and_then(|run| Mark::kept(run, search)) {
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
        // After a halt no run starts. Those under way are seen to their end, so that no call is cut short.
        let is_halted = AtomicBool::new(false);
        let due =
            stream::iter(0..jobs.len()).take_while(|_| ready(!is_halted.load(Ordering::Relaxed)));
        let scored = due.map(|at| score(&variant, gepa, &jobs[at].1, search, budget.as_ref()));
        let mut scored = scored.buffered(gepa.concurrency).enumerate();
        let mut halt = None;
        while let Some((at, result)) = scored.next().await {
            let added = match result {
                Ok(Scored { mark, is_reused }) => self.add((wording, jobs[at].0), mark, is_reused),
                Err((cause, cost_usd)) => {
                    self.record.cost_usd = self.record.cost_usd.map(|sum| sum + cost_usd);
                    Err(cause)
                }
            };
            halt = halt.or(added.err());
            is_halted.store(halt.is_some(), Ordering::Relaxed);
        }
        halt.map_or(Ok(()), Err)
    }

    fn add(&mut self, pair: (Digest, usize), mark: Mark, is_reused: bool) -> Result<(), Halt> {
        self.record.runs += 1;
        self.record.reused_runs += usize::from(is_reused);
        // A candidate's own text may be what is rejected, on every sample.
        if pair.0 == self.wordings[0] {
            self.inconclusive = if mark.is_inconclusive { self.inconclusive + 1 } else { 0 };
        }
        let (cost_usd, run, fault) =
            (mark.cost_usd, mark.result.run.clone(), mark.result.error.clone());
        self.marks.insert(pair, mark);
        self.pay(cost_usd)?;
        if self.inconclusive >= MAX_INCONCLUSIVE {
            let error = RunError::new(
                ErrorKind::Provider,
                fault.unwrap_or_else(|| "the provider failed its helper".to_owned()),
            );
            return Err(EvalError::Run { run, error }.into());
        }
        self.notify();
        Ok(())
    }
}
