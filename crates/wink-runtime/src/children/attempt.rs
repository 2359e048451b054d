//! Attempts: children that each do their parent's whole task, and of which it takes one's result.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use wink_core::{Limits, RunId};

use super::{ChildSpec, FlowResult, Kept, Parent};
use crate::journal::{CheckFinished, Entry, Journal};
use crate::run::Role;
use crate::{ErrorDetail, ErrorKind, IfStored, Outcome, Result, Run, RunError, Runner, find_run};

/// One attempt of a run whose agent [makes several](crate::Agent::with_attempts_function).
#[derive(Debug)]
#[non_exhaustive]
pub struct AttemptSpec {
    /// Which one it is, from 1.
    pub number: u32,
    /// Its model or harness, in place of the parent's.
    pub runner: Option<Runner>,
    /// What to add to its first message.
    pub note: Option<String>,
    /// Whether it has had its turn, and is only asked for its outcome.
    pub is_over: bool,
}

impl AttemptSpec {
    /// The attempt `number`, on its parent's model.
    pub fn new(number: u32) -> Self {
        Self { number, runner: None, note: None, is_over: false }
    }
}

impl Parent {
    /// The id of the attempt `number`. It is the same in every resumption.
    ///
    /// # Errors
    ///
    /// As for [`child_id`](Self::child_id).
    pub fn attempt_id(&self, number: u32) -> Result<RunId> {
        self.child_id(&format!("attempt-{number}"), &json!(number))
    }

    /// Runs an attempt, or resumes it. It starts from this run's params, first message, state, files
    /// and baseline.
    ///
    /// # Errors
    ///
    /// As for [`run_stage`](Self::run_stage), and if this run makes no attempts or its time is up.
    pub async fn run_attempt(&self, attempt: AttemptSpec) -> Result<Outcome<Value>> {
        let AttemptSpec { number, runner, note, is_over } = attempt;
        let single = || RunError::new(ErrorKind::Flow, "this run makes no attempts");
        let agent = self.0.attempt.clone().ok_or_else(single)?;
        let runner = runner.unwrap_or_else(|| self.0.runner.clone());
        let mut run = Run::new(runner, agent, Some(Ok(self.0.prompt.clone())));

        let journal = self.journal_of(self.id()).await?;
        let id = self.attempt_id(number)?;
        let Limits { deadline: allowed, deadline_at, .. } = journal.ledger.config.limits;
        // Each attempt keeps the run's deadline, so that the run can still choose when that has passed.
        let worked = find_run(self.0.runner.store(), &id).await.map_or(0, |run| run.working_ms);
        let mut limits = Limits::default();
        limits.deadline_at = deadline_at;
        limits.deadline = allowed.map(|allowed| {
            allowed.saturating_sub(self.worked_by(&journal)) + Duration::from_millis(worked)
        });
        let mut baseline = CheckFinished { is_baseline: true, ..CheckFinished::default() };
        for recorded in journal.entries {
            match recorded.entry {
                Entry::RunStarted(started) => {
                    run.options.initial_events = Some(started.events.into());
                    run = started.message.into_iter().fold(run, Run::opening);
                }
                Entry::CheckFinished(checked) if checked.is_baseline => baseline = checked,
                _ => {}
            }
        }
        let notes: Vec<_> = baseline.note.into_iter().chain(note).collect();
        baseline.note = (!notes.is_empty()).then(|| notes.join("\n\n"));
        run.options.baseline = Some(Arc::new(baseline));
        if is_over {
            run = run.if_stored(IfStored::GiveOutcome);
        }

        let name = format!("attempt-{number}");
        let spec = ChildSpec::new(&name, id, self.first_files());
        let role = Role::Stage(self.link(&spec));
        let outcome = self.run_child(spec, role, run.limits(limits)).await?;
        match (outcome.output().err().filter(|error| error.kind == ErrorKind::Deadline), allowed) {
            (Some(late), _) if late.detail == Some(ErrorDetail::DeadlineAt) => Err(late),
            (Some(_), Some(allowed)) => Err(RunError::late(allowed)),
            _ => Ok(outcome),
        }
    }

    /// The [opening message](Run::opening) that this run was given.
    ///
    /// # Errors
    ///
    /// Fails if the run cannot be read.
    pub async fn opening(&self) -> Result<Option<wink_core::Content>> {
        let first = self.journal_of(self.id()).await?.entries.into_iter().next();
        Ok(match first.map(|recorded| recorded.entry) {
            Some(Entry::RunStarted(started)) => started.message,
            _ => None,
        })
    }

    /// What is left of this run's time, if it has a deadline.
    ///
    /// # Errors
    ///
    /// Fails if the run cannot be read.
    pub async fn time_left(&self) -> Result<Option<Duration>> {
        let journal = self.journal_of(self.id()).await?;
        let now = self.0.runner.clock.now();
        Ok(journal.ledger.config.limits.time_left(self.worked_by(&journal), now))
    }

    /// Makes the output, files, state and deferred calls of `winner` this run's. Return the result from
    /// the function. Whatever has stopped another attempt then no longer stops the run.
    ///
    /// # Errors
    ///
    /// Fails if that attempt has not completed, or cannot be read.
    pub async fn adopt(&self, winner: &Outcome<Value>) -> FlowResult {
        let output = winner.output()?.clone();
        let id = &winner.summary().id;
        let mut kept = Kept { winner: Some(id.clone()), ..Kept::default() };
        for recorded in self.journal_of(id).await?.entries {
            match (&recorded.entry, recorded.entry.events()) {
                // This run has those already.
                (Entry::RunStarted(_), _) | (_, None) => {}
                (Entry::CheckFinished(checked), _) if checked.is_baseline => {}
                (_, Some((events, true))) => kept.events.extend_from_slice(events),
                (_, Some((events, false))) => kept.logged.extend_from_slice(events),
            }
        }
        let mut registry = self.registry();
        registry.kept = kept;
        registry.halt = None;
        Ok((output, winner.workspace().changes().only(|_| true)))
    }

    /// The run has been at work since its latest record too.
    fn worked_by(&self, journal: &Journal) -> Duration {
        let summary = &journal.ledger.summary;
        let since = self.0.runner.clock.now().since(summary.updated_at);
        Duration::from_millis(summary.working_ms) + since
    }

    async fn journal_of(&self, id: &RunId) -> Result<Journal> {
        Journal::read(self.0.runner.store(), id).await.map_err(RunError::from)
    }
}
