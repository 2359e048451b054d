//! Running every sample on every variant, and marking the runs.

use std::sync::Arc;

use futures_util::{FutureExt, StreamExt, stream};
use serde::Serialize;
use serde_json::{Map, Value, json};
use wink_core::Clock;
use wink_runtime::{RunError, SystemClock};

use crate::marking::{Marked, mark};
use crate::plan::{Job, derived_id, plan};
use crate::{Comparison, Dataset, DatasetError, ExperimentResult, Report, Result};
use crate::{EvalError, SampleResult, Scorer, Variant};

type Observer = dyn Fn(&Progress<'_>) + Send + Sync;

/// A dataset, a scorer and the variants to compare. The first variant is the baseline.
///
/// ```
/// # async fn example(dataset: wink_evals::Dataset, old: wink_evals::Variant, new: wink_evals::Variant) -> Result<(), Box<dyn std::error::Error>> {
/// use wink_evals::{Eval, scorers};
///
/// let eval = Eval::new(&dataset, scorers::exact()).variant(old).variant(new).repeats(3);
/// println!("{}", eval.run().await?);
/// # Ok(())
/// # }
/// ```
#[derive(Clone, derive_more::Debug)]
#[must_use = "an eval does nothing until it is run"]
#[debug("Eval({:?})", self.variants)]
pub struct Eval {
    dataset: Result<Arc<Dataset>, DatasetError>,
    scorer: Arc<dyn Scorer>,
    variants: Vec<Variant>,
    repeats: u32,
    concurrency: usize,
    round: String,
    params: Map<String, Value>,
    observers: Vec<Arc<Observer>>,
}

/// A sample has been marked.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// How many runs have been marked, this one included.
    pub done: usize,
    /// How many there are.
    pub total: usize,
    /// The name of its experiment.
    pub experiment: &'a str,
    /// Its result.
    pub result: &'a SampleResult,
    /// Whether its run was stored already, and the agent did no more work on it.
    pub is_reused: bool,
}

impl Eval {
    /// An eval with no variant yet.
    pub fn new<I: Serialize, E: Serialize>(dataset: &Dataset<I, E>, scorer: impl Scorer) -> Self {
        Self {
            dataset: dataset.erased().map(Arc::new),
            scorer: Arc::new(scorer),
            variants: Vec::new(),
            repeats: 1,
            concurrency: 8,
            round: String::new(),
            params: Map::new(),
            observers: Vec::new(),
        }
    }

    /// Adds a variant.
    pub fn variant(mut self, variant: Variant) -> Self {
        if self.variants.is_empty() {
            let fitted =
                |it: Arc<Dataset>| Arc::unwrap_or_clone(it).for_agent(&variant.agent).map(Arc::new);
            self.dataset = self.dataset.and_then(fitted);
        }
        self.variants.push(variant);
        self
    }

    /// Sets params for the samples that do not give them.
    pub fn params(self, params: Map<String, Value>) -> Self {
        Self { params, ..self }
    }

    /// Runs each sample this many times, and at least once, which is the default.
    pub fn repeats(self, repeats: u32) -> Self {
        Self { repeats: repeats.max(1), ..self }
    }

    /// Has this many runs under way at once, and at least one. The default is 8.
    pub fn concurrency(self, concurrency: usize) -> Self {
        Self { concurrency: concurrency.max(1), ..self }
    }

    /// Uses only stored runs of the round `name`. A new name runs every sample afresh, and keeps
    /// the runs of other rounds.
    pub fn round(self, name: impl Into<String>) -> Self {
        Self { round: name.into(), ..self }
    }

    /// Calls `observer` as each sample is marked.
    pub fn on_progress(mut self, observer: impl Fn(&Progress<'_>) + Send + Sync + 'static) -> Self {
        self.observers.push(Arc::new(observer));
        self
    }

    /// Makes the checks with which [`run`](Self::run) begins, and touches no store.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn check(&self) -> Result<()> {
        self.plan().map(drop)
    }

    /// Deletes its stored runs, so that every sample runs again. That is needed when something has
    /// changed that wink cannot see, such as a tool's code or a mounted file.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run), and if the store fails or a live process holds one of the runs.
    pub async fn forget(&self) -> Result<()> {
        for job in self.plan()?.1 {
            self.variants[job.variant].forget(&job.id).await?;
        }
        Ok(())
    }

    fn plan(&self) -> Result<(&Dataset, Vec<Job<'_>>)> {
        let dataset = self.dataset.as_ref().map_err(Clone::clone)?;
        let rounds = (self.repeats, self.round.as_str());
        Ok((dataset, plan(dataset, &self.variants, &self.scorer, &self.params, rounds)?))
    }

    /// Runs what is not stored yet, and marks every run. If the future is dropped, or the process
    /// killed, the same eval goes on from there.
    ///
    /// # Errors
    ///
    /// Fails before anything runs if a sample does not fit the agent or the scorer, there is no
    /// variant, two have one name, or it comes to over a million runs. Fails too if the agent
    /// meets its daily limit on cost, and can then be run again later.
    pub async fn run(&self) -> Result<Report> {
        let (dataset, jobs) = self.plan()?;
        let mut marking = stream::iter(0..jobs.len())
            .map(|at| {
                let job = &jobs[at];
                mark(&self.variants[job.variant], &self.scorer, job).map(move |marked| (at, marked))
            })
            .buffer_unordered(self.concurrency);
        let mut results = vec![None; jobs.len()];
        let mut done = 0;
        let total = jobs.len();
        while let Some((at, Marked { result, is_reused, run, .. })) = marking.next().await {
            // To count that as a failure would be to blame whichever variant came last.
            if let Some(error) = run.and_then(|run| run.error).filter(RunError::is_daily_limit) {
                return Err(EvalError::Run { run: result.run, error });
            }
            let experiment = &self.variants[jobs[at].variant].experiment.name;
            done += 1;
            for observer in &self.observers {
                observer(&Progress { done, total, experiment, result: &result, is_reused });
            }
            results[at] = Some(result);
        }
        let mut samples = vec![Vec::new(); self.variants.len()];
        for (job, result) in jobs.iter().zip(results) {
            samples[job.variant].extend(result);
        }
        self.report(dataset, &jobs, samples)
    }

    fn report(
        &self,
        dataset: &Dataset,
        jobs: &[Job<'_>],
        samples: Vec<Vec<SampleResult>>,
    ) -> Result<Report> {
        let repeats = self.repeats;
        let scorer = self.scorer.name();
        let experiments: Vec<_> = (self.variants.iter().zip(samples))
            .map(|(variant, samples)| ExperimentResult::new(&variant.experiment, samples, repeats))
            .collect();
        let others = experiments.iter().skip(1);
        let runs: Vec<_> = jobs.iter().map(|job| &job.id).collect();
        Ok(Report {
            id: derived_id("eval", json!([scorer, runs]))?,
            agent: self.variants.first().map(|first| first.agent.name()).unwrap_or_default(),
            dataset: dataset.name().to_owned(),
            unsupported: dataset.unsupported().to_vec(),
            scorer,
            repeats,
            finished_at: SystemClock.now(),
            comparisons: others
                .map(|other| Comparison::new(&experiments[0], other, repeats))
                .collect(),
            experiments,
        })
    }
}
