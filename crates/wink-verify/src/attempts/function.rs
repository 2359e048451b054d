//! Starting the attempts, at once or in turn, and taking them up again after a stop.

use std::collections::HashMap;
use std::fmt::Write;

use futures_util::future::join_all;
use serde_json::Value;
use wink_core::{BoxFuture, RunId};
use wink_fs::FileChange;
use wink_prompt::resources::Scope;
use wink_runtime::children::{AttemptSpec, FlowFunction, FlowResult, Parent};
use wink_runtime::{ErrorDetail, ErrorKind, Outcome, RunError, Status, Summary, list_children};

use super::{Attempts, choice};
use crate::words::{bullets, tail};
use crate::{Prover, Verification};

/// How many earlier attempts the next is told of, with how much of each.
const MAX_TOLD: usize = 3;
const MAX_TOLD_BYTES: usize = 3 << 10;
const MAX_TOLD_FILES: usize = 20;

type Ended = Result<Outcome<Value>, RunError>;

pub(super) struct Function {
    pub(super) attempts: Attempts,
    pub(super) prover: Prover,
}

impl FlowFunction for Function {
    fn call(&self, parent: Parent, _: Scope) -> BoxFuture<'_, FlowResult> {
        Box::pin(async move {
            let specs = self.specs(&parent).await?;
            let ended = if self.attempts.runners.is_empty() {
                join_all(specs.into_iter().map(|spec| parent.run_attempt(spec))).await
            } else {
                in_turn(&parent, specs).await
            };
            self.conclude(&parent, ended).await
        })
    }
}

impl Function {
    async fn specs(&self, parent: &Parent) -> Result<Vec<AttemptSpec>, RunError> {
        let Attempts { count, runners } = &self.attempts;
        let stored = list_children(parent.runner().store(), parent.id()).await?;
        let stored: HashMap<RunId, Summary> =
            stored.into_iter().map(|run| (run.id.clone(), run)).collect();
        let mut specs = Vec::new();
        let mut mendable = Vec::new();
        for (at, number) in (1..=*count).enumerate() {
            let earlier = stored.get(&parent.attempt_id(number)?);
            let mut spec = AttemptSpec::new(number);
            spec.runner = runners.get(at).or(runners.last()).cloned();
            spec.is_over = earlier.is_some_and(has_lost);
            mendable.extend(earlier.is_some_and(is_mendable).then_some(at));
            specs.push(spec);
        }
        // The run has failed, and its cause may have been mended since.
        if specs.iter().all(|spec| spec.is_over) {
            for at in mendable {
                specs[at].is_over = false;
            }
        }
        Ok(specs)
    }

    async fn conclude(&self, parent: &Parent, ended: Vec<Ended>) -> FlowResult {
        let mut passed = Vec::new();
        let mut lost = Vec::new();
        let mut unfinished = Vec::new();
        for ended in ended {
            match ended {
                Ok(outcome) if outcome.output().is_ok() => passed.push(outcome),
                Ok(outcome) if has_lost(outcome.summary()) => lost.push(outcome),
                Ok(outcome) => unfinished.extend(outcome.output().err()),
                Err(error) => unfinished.push(error),
            }
        }
        // These say nothing of an attempt's chances, so it keeps its turn.
        let must_wait = unfinished.iter().any(|error| {
            matches!(error.kind, ErrorKind::Waiting | ErrorKind::Interrupted | ErrorKind::Store)
                || error.detail == Some(ErrorDetail::Changed)
        });
        if !must_wait && let Some(winner) = choice::best(&self.prover, parent, passed).await {
            return parent.adopt(&winner).await;
        }
        let cause = unfinished.into_iter().min_by_key(|error| error.kind == ErrorKind::Waiting);
        Err(cause.unwrap_or_else(|| all_lost(&lost)))
    }
}

/// Runs each of `specs` until one has not lost.
async fn in_turn(parent: &Parent, specs: Vec<AttemptSpec>) -> Vec<Ended> {
    let mut ended = Vec::<Ended>::new();
    for mut spec in specs {
        let lost: Vec<_> = ended.iter().flatten().collect();
        spec.note = what_failed(&lost);
        let latest = parent.run_attempt(spec).await;
        let goes_on = latest.as_ref().is_ok_and(|outcome| has_lost(outcome.summary()));
        ended.push(latest);
        if !goes_on {
            break;
        }
    }
    ended
}

/// Whether an attempt has had its turn and not passed. What would stop any other too is no loss.
fn has_lost(run: &Summary) -> bool {
    use ErrorKind::{Auth, Blocked, Stalled, Store};
    let Some(error) = &run.error else { return false };
    run.status == Status::Failed && !matches!(error.kind, Auth | Blocked | Store)
        || error.kind == Stalled
        || run.has_used_turn()
        || error.detail == Some(ErrorDetail::ChildCancelled)
}

/// Whether an attempt has lost for a cause outside its work, such as a model's name.
fn is_mendable(run: &Summary) -> bool {
    run.status == Status::Failed && run.is_resumable()
}

/// What the next attempt is told of those that have `lost`.
fn what_failed(lost: &[&Outcome<Value>]) -> Option<String> {
    let mut text =
        "Earlier attempts at this task failed, and none of their changes was kept.".to_owned();
    for (at, outcome) in lost.iter().enumerate().skip(lost.len().saturating_sub(MAX_TOLD)) {
        let changes = outcome.workspace().changes();
        let paths: Vec<_> = changes.files().take(MAX_TOLD_FILES).map(FileChange::path).collect();
        let paths = if paths.is_empty() { "no file".to_owned() } else { paths.join(", ") };
        _ = write!(text, "\n\nAttempt {} changed {paths}. {}", at + 1, why_lost(outcome));
        let unmet: Vec<_> = judged(outcome).into_iter().flat_map(Verification::unmet).collect();
        for output in unmet.iter().filter_map(|it| it.output_within(MAX_TOLD_BYTES / unmet.len())) {
            _ = write!(text, "\n{output}");
        }
    }
    (!lost.is_empty()).then_some(text)
}

/// The verification that an attempt lost by, if it did so.
fn judged(outcome: &Outcome<Value>) -> Option<&Verification> {
    let is_incomplete = outcome.output().is_err_and(|error| error.kind == ErrorKind::Incomplete);
    Verification::of(outcome).filter(|it| is_incomplete && it.unmet().next().is_some())
}

fn why_lost(outcome: &Outcome<Value>) -> String {
    match judged(outcome) {
        Some(verification) => {
            verification.unmet().map(ToString::to_string).collect::<Vec<_>>().join(" ")
        }
        None => {
            tail(&outcome.output().err().map(|it| it.message).unwrap_or_default(), MAX_TOLD_BYTES)
        }
    }
}

fn all_lost(lost: &[Outcome<Value>]) -> RunError {
    let lines = lost.iter().map(|it| format!("{}: {}", it.summary().id, why_lost(it)));
    let message = format!("no attempt passed, and each is kept:\n{}", bullets(lines));
    let mendable = lost.iter().find(|outcome| is_mendable(outcome.summary()));
    match mendable.and_then(|outcome| outcome.output().err()) {
        Some(error) => RunError::new(error.kind, message).with_detail(error.detail),
        None => {
            RunError::new(ErrorKind::Incomplete, message).with_detail(ErrorDetail::NoAttemptPassed)
        }
    }
}
