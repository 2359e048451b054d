//! From a job to its mark.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use serde_json::Value;
use wink_core::RunId;
use wink_internal::text::text_of;
use wink_runtime::{Status, Summary};

use crate::plan::Job;
use crate::report::excerpt;
use crate::running::FinishedRun;
use crate::{SampleResult, Score, Scorer, Trial, Variant};

/// A job that has been run and marked.
pub(crate) struct Marked {
    pub(crate) result: SampleResult,
    /// Its run, unless that could not be started.
    pub(crate) run: Option<Summary>,
    /// What the scorer paid a model, if that is known.
    pub(crate) scorer_cost_usd: Option<f64>,
    /// The run of a judge that gave no verdict.
    pub(crate) failed_judge: Option<RunId>,
    pub(crate) is_reused: bool,
}

pub(crate) async fn mark(variant: &Variant, scorer: &dyn Scorer, job: &Job<'_>) -> Marked {
    let ran = variant.run(job).await.map_err(|error| error.to_string());
    let score = match &ran {
        Ok(ran) => score(scorer, job, ran).await,
        Err(error) => Err((error.clone(), None)),
    };
    let (Score { value, passed, reason, cost_usd }, error, failed_judge) = match score {
        Ok(score) => (score, None, None),
        Err((error, judge)) => (Score::check(false, ""), Some(error), judge),
    };
    let is_reused = ran.as_ref().is_ok_and(|ran| ran.is_reused);
    let summary = ran.ok().map(|ran| ran.summary);
    let run = summary.as_ref();
    let output =
        run.and_then(|run| run.output.as_ref()).map(|it| excerpt(&text_of(it)).into_owned());
    let result = SampleResult {
        id: job.sample.id.clone(),
        repeat: job.repeat,
        run: job.id.clone(),
        passed,
        score: value,
        reason,
        error,
        output,
        latency_ms: run.map(|run| run.working_ms),
        cut_short: run.and_then(|run| run.cut_short),
        usage: run.map(|run| run.usage).unwrap_or_default(),
        cost_usd: run.and_then(|run| run.cost_usd),
    };
    Marked { result, run: summary, scorer_cost_usd: cost_usd, failed_judge, is_reused }
}

/// An error has the run of a judge, if that is what failed.
async fn score(
    scorer: &dyn Scorer,
    job: &Job<'_>,
    ran: &FinishedRun,
) -> Result<Score, (String, Option<RunId>)> {
    let FinishedRun { summary: run, state, child_calls, workspace, .. } = ran;
    if run.status != Status::Completed {
        let waits = || "the run waits for a person: decide, and run the eval again".to_owned();
        return Err((run.error.as_ref().map_or_else(waits, ToString::to_string), None));
    }
    let output = run.output.as_ref().unwrap_or(&Value::Null);
    let trial = Trial { sample: job.sample, output, run, state, child_calls, workspace };
    match AssertUnwindSafe(async { scorer.score(&trial).await }).catch_unwind().await {
        Ok(Ok(score)) if (0.0..=1.0).contains(&score.value) => Ok(score),
        Ok(Ok(score)) => {
            Err((format!("the scorer gave {}, which is not from 0 to 1", score.value), None))
        }
        Ok(Err(error)) => Err((format!("the scorer failed: {error}"), error.run)),
        Err(_) => Err(("the scorer panicked".to_owned(), None)),
    }
}
