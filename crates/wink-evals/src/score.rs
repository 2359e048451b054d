//! The contract of a scorer.

use std::fmt;

use serde_json::Value;
use wink_core::{BoxError, BoxFuture, RunId};
use wink_fs::Workspace;
use wink_runtime::Summary;
use wink_session::Snapshot;
use wink_session::events::ToolInvoked;

use crate::Sample;

/// Marks a run that has completed. The stock ones are in [`scorers`](crate::scorers).
///
/// A closure is a scorer:
///
/// ```
/// use wink_evals::{Score, Scorer, Trial};
///
/// fn brief() -> impl Scorer {
///     |trial: &Trial<'_>| Score::check(trial.run.steps <= 3, "it took over three steps")
/// }
/// ```
#[auto_impl::auto_impl(Arc)]
pub trait Scorer: Send + Sync + 'static {
    /// Marks `trial`. An error or a panic makes it an errored sample.
    fn score<'a>(&'a self, trial: &'a Trial<'a>) -> BoxFuture<'a, Result<Score, ScoreError>>;

    /// What reports call it.
    fn name(&self) -> String {
        "custom".to_owned()
    }

    /// Checks, before anything runs, that `sample` can be marked.
    ///
    /// # Errors
    ///
    /// Says what the sample lacks.
    fn check(&self, sample: &Sample) -> Result<(), ScoreError> {
        let _ = sample;
        Ok(())
    }
}

impl<F: Fn(&Trial<'_>) -> Score + Send + Sync + 'static> Scorer for F {
    fn score<'a>(&'a self, trial: &'a Trial<'a>) -> BoxFuture<'a, Result<Score, ScoreError>> {
        Box::pin(async move { Ok(self(trial)) })
    }
}

/// A sample, and the run that an agent completed on it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Trial<'a> {
    /// The sample, with its input and what it expects.
    pub sample: &'a Sample,
    /// The run's result: a string for text.
    pub output: &'a Value,
    /// Its id, steps and usage.
    pub run: &'a Summary,
    /// The slices that it left, its calls among them.
    pub state: &'a Snapshot,
    /// The calls of its helpers and stages, at any depth.
    pub child_calls: &'a [ToolInvoked],
    /// The files that it left. Of a run on a queue worker whose sample has no check, only those that
    /// it changed.
    pub workspace: &'a Workspace,
}

/// A mark.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// From 0 to 1. Any other makes the sample an errored one.
    pub value: f64,
    /// Whether the sample passes.
    pub passed: bool,
    /// Why, for the report and for an optimizer's reflecting model. It may be empty.
    pub reason: String,
    /// What a model was paid for the mark, if that is known.
    pub(crate) cost_usd: Option<f64>,
}

impl Score {
    /// A mark of `value`.
    pub fn new(value: f64, passed: bool, reason: impl Into<String>) -> Self {
        Self { value, passed, reason: reason.into(), cost_usd: Some(0.0) }
    }

    /// Sets what a model was paid for the mark, which an optimizer's limit on cost counts. `None` is
    /// unknown.
    #[must_use]
    pub fn with_cost_usd(self, cost_usd: Option<f64>) -> Self {
        Self { cost_usd, ..self }
    }

    /// 1 if `passed`, and else 0 for the reason `otherwise`.
    pub fn check(passed: bool, otherwise: impl fmt::Display) -> Self {
        if passed { Self::new(1.0, true, "") } else { Self::new(0.0, false, otherwise.to_string()) }
    }
}

/// Why a scorer gave no mark. Any error or string converts to one.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{message}")]
pub struct ScoreError {
    message: String,
    /// The run of a judge that gave no verdict.
    pub(crate) run: Option<RunId>,
}

impl ScoreError {
    pub(crate) fn of_run(run: RunId, cause: impl fmt::Display) -> Self {
        Self { message: format!("in run `{run}`: {cause}"), run: Some(run) }
    }
}

impl<E: Into<BoxError>> From<E> for ScoreError {
    fn from(error: E) -> Self {
        Self { message: error.into().to_string(), run: None }
    }
}
