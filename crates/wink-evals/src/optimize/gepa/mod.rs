//! Reflective prompt evolution, after GEPA (Agrawal and others, 2025).
//!
//! Every choice follows from the seed and from stored runs. So the search keeps no state of its own: one
//! that was killed starts over, finds its runs stored, and takes the same path at no cost.

mod evaluation;
mod parent;
mod record;
mod reflection;
mod scoring;
mod search;
mod split;
mod text;
mod trace;
mod wording;

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};
use wink_core::BoxFuture;
use wink_runtime::Runner;

pub use self::record::{Batch, Candidate, Ending, HeldOut, Optimization, Section, Verdict};
use self::search::Search;
use super::{Optimizer, Rewording, Target};
use crate::variant::Executor;
use crate::{Dataset, DatasetError, Result, Scorer, Variant};

type Observer = dyn Fn(&Optimization) + Send + Sync;

/// Improves the sections of a prompt that take overrides. A model reads what went wrong on a few
/// samples and proposes new text, which is kept if it does better.
///
/// The dataset is split in three. The reflecting model sees only the training part, and the validation
/// part chooses the winner. The held-out part is run last, and says whether that beats the original.
///
/// ```
/// # async fn example(dataset: wink_evals::Dataset, target: wink_evals::optimize::Target) -> Result<(), Box<dyn std::error::Error>> {
/// use wink_evals::optimize::{Gepa, Optimizer};
///
/// let gepa = Gepa::new(&dataset, wink_evals::scorers::exact(), 200).seed(7);
/// let rewording = gepa.optimize(&target).await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone, derive_more::Debug)]
#[must_use = "an optimizer does nothing until it is run"]
#[debug("Gepa({max_runs} runs, seed {seed})")]
pub struct Gepa {
    dataset: Result<Arc<Dataset>, DatasetError>,
    scorer: Arc<dyn Scorer>,
    max_runs: usize,
    max_cost_usd: Option<f64>,
    reflector: Option<Runner>,
    seed: u64,
    sections: Vec<String>,
    concurrency: usize,
    round: String,
    params: Map<String, Value>,
    observers: Vec<Arc<Observer>>,
}

impl Gepa {
    /// One that runs the agent at most `max_runs` times, the held-out runs included. `dataset` needs at
    /// least 30 samples.
    pub fn new<I: Serialize, E: Serialize>(
        dataset: &Dataset<I, E>,
        scorer: impl Scorer,
        max_runs: usize,
    ) -> Self {
        Self {
            dataset: dataset.erased().map(Arc::new),
            scorer: Arc::new(scorer),
            max_runs,
            max_cost_usd: None,
            reflector: None,
            seed: 0,
            sections: Vec::new(),
            concurrency: 8,
            round: String::new(),
            params: Map::new(),
            observers: Vec::new(),
        }
    }

    /// Limits what the agent, the reflecting model and a judge cost together. Their prices must be known.
    pub fn max_cost_usd(self, usd: f64) -> Self {
        Self { max_cost_usd: Some(usd), ..self }
    }

    /// Has the model of `runner` propose the texts, in place of the agent's own.
    pub fn reflect_with(self, runner: &Runner) -> Self {
        Self { reflector: Some(runner.clone()), ..self }
    }

    /// Sets the seed of the split and of every other random choice. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Rewrites the section at `path`, and no other but those named likewise. One of a flow's stage may
    /// be given as `ns/key:path`.
    pub fn section(mut self, path: impl Into<String>) -> Self {
        self.sections.push(path.into());
        self
    }

    /// As [`Eval::params`](crate::Eval::params).
    pub fn params(self, params: Map<String, Value>) -> Self {
        Self { params, ..self }
    }

    /// As [`Eval::concurrency`](crate::Eval::concurrency). It does not change the result.
    pub fn concurrency(self, concurrency: usize) -> Self {
        Self { concurrency: concurrency.max(1), ..self }
    }

    /// As [`Eval::round`](crate::Eval::round).
    pub fn round(self, name: impl Into<String>) -> Self {
        Self { round: name.into(), ..self }
    }

    /// Calls `observer` after each run, and as each proposal is decided.
    pub fn on_progress(mut self, observer: impl Fn(&Optimization) + Send + Sync + 'static) -> Self {
        self.observers.push(Arc::new(observer));
        self
    }

    /// Makes the checks with which [`run`](Self::run) begins, and touches no store.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn check(&self, original: &Variant) -> Result<()> {
        Search::new(self, &self.dataset_for(original)?, original).map(drop)
    }

    /// Searches for better words than those of `original`, and keeps the record in its store as it
    /// goes. If the future is dropped, or the process killed, the same call goes on from there.
    ///
    /// # Errors
    ///
    /// Fails before anything runs if a sample does not fit, there are too few samples or runs, or no
    /// section can be rewritten. Fails later, resumably, if a run says nothing about the prompt: it met
    /// an outage, say, or waits for a person.
    pub async fn run(&self, original: &Variant) -> Result<Optimization> {
        let dataset = self.dataset_for(original)?;
        // What a fallback answered would be credited to the prompt.
        let mut original = original.clone();
        match &mut original.executor {
            Executor::Here(runner) => *runner = runner.clone().without_fallbacks(),
            #[cfg(feature = "queue")]
            Executor::Queue(..) => {}
        }
        let search = Search::new(self, &dataset, &original)?;
        Box::pin(search.run()).await
    }

    fn dataset_for(&self, original: &Variant) -> Result<Dataset> {
        Ok(Arc::unwrap_or_clone(self.dataset.clone()?).for_agent(&original.agent)?)
    }
}

impl Optimizer for Gepa {
    fn optimize<'a>(&'a self, target: &'a Target) -> BoxFuture<'a, Result<Rewording>> {
        Box::pin(async move {
            let Target { runner, agent, workspace } = target;
            let original = Variant::new("original", runner, agent).with_workspace(workspace.fork());
            Ok(self.run(&original).await?.rewording(agent))
        })
    }
}
