//! The completion checks: on the untouched files, and on valid output.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use serde_json::Value;
use wink_prompt::{Claim, Completion, Context};

use super::{ContextGuard, Driver, Update};
use crate::gateway::panic_message;
use crate::journal::{CheckFinished, Entry, MessageAdded};
use crate::{ErrorDetail, ErrorKind, Result, RunError, RunKind};

/// The event that a completion check has refused an answer, and that the model is to go on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SentBack {
    /// The step of the answer.
    pub step: u32,
    /// What the checks found left to do.
    pub reason: String,
}

impl wink_session::Event for SentBack {}

impl Driver<'_> {
    /// Whether to [take the baseline](Self::take_baseline) before the next request. A client to which
    /// tools are served is not kept waiting, so its run takes it at the end.
    pub(super) fn needs_baseline(&self) -> bool {
        let machine = &self.state.machine;
        machine.steps() == 0
            && !machine.has_baseline()
            && (self.options.baseline.is_some() || !self.completion.is_empty())
            && self.journal.summary().kind != RunKind::Served
    }

    /// Has the checks look at the files that the run began with, unless its parent has done so.
    pub(super) async fn take_baseline(&mut self) -> Result<()> {
        if let Some(inherited) = &self.options.baseline {
            return Ok(self.record(Entry::CheckFinished(CheckFinished::clone(inherited))).await?);
        }
        let checks = self.completion;
        let context = self.context_on(&self.state.first_files, self.key("baseline"), None);
        let open = ContextGuard(context.build());
        let looked = AssertUnwindSafe(async { checks.baseline(open.0.clone()).await });
        let found = match self.await_serving_commands(looked.catch_unwind()).await? {
            Ok(found) => found.map_err(|why| why.to_string()),
            Err(panic) => Err(format!("a completion check panicked: {}", panic_message(&*panic))),
        };
        // Once the work is done, only the checks on that work decide.
        let found = if self.state.machine.steps() == 0 { found } else { Ok(None) };
        let note = found.clone().unwrap_or_default();
        let finished =
            CheckFinished { is_baseline: found.is_ok(), note, ..CheckFinished::default() };
        self.record_check(finished, open.0.clone()).await?;
        found.map(drop).map_err(|why| RunError::new(ErrorKind::Blocked, why))
    }

    /// A flow has no model to send back, so whatever is left fails it.
    pub(super) async fn check_flow(&mut self, output: Value) -> Result<Value> {
        // The winner has passed these checks, on the same files.
        if self.journal.summary().winner.is_some() {
            return Ok(output);
        }
        match self.check(&output).await? {
            Some(left) => Err(RunError::new(ErrorKind::Incomplete, format!("not done: {left}"))),
            None => Ok(output),
        }
    }

    /// The error of a run whose model has said that its work is blocked, if it has.
    fn blocker(&self) -> Option<RunError> {
        let why = self.state.prompt.blocker(&self.state.session.snapshot())?;
        Some(RunError::new(ErrorKind::Blocked, why).with_detail(ErrorDetail::WorkBlocked))
    }

    /// The same, unless someone hears the answer.
    pub(super) fn unheard_blocker(&self) -> Option<RunError> {
        self.blocker().filter(|_| !self.options.is_attended())
    }

    /// What the completion checks find left for the model to do.
    pub(super) async fn check(&mut self, output: &Value) -> Result<Option<String>> {
        let checks = self.completion;
        if checks.is_empty() {
            return Ok(None);
        }
        if !self.state.machine.has_baseline() {
            self.take_baseline().await?;
        }
        let open = ContextGuard(self.context(self.key("done"), None).build());
        let claim = Claim::new(output.clone(), open.0.clone());
        let verdict = self
            .await_serving_commands(AssertUnwindSafe(checks.check(claim)).catch_unwind())
            .await?;
        self.record_check(CheckFinished::default(), open.0.clone()).await?;
        match verdict {
            Ok(Err(left)) if left.is_blocked() => Err(self
                .blocker()
                .unwrap_or_else(|| RunError::new(ErrorKind::Blocked, format!("not done: {left}")))),
            Ok(verdict) => Ok(verdict.err().map(|left| left.to_string())),
            Err(panic) => {
                Ok(Some(format!("A completion check panicked: {}.", panic_message(&*panic))))
            }
        }
    }

    /// Has the model go on with `message`, since the checks have refused its answer for `reason`.
    pub(super) async fn send_back(&mut self, message: MessageAdded, reason: String) -> Result<()> {
        self.tell(message).await?;
        self.state.session.publish(&SentBack { step: self.state.machine.steps(), reason });
        Ok(())
    }

    /// Journals `finished` with what the checks logged in `context`, if there is anything to keep.
    async fn record_check(&mut self, mut finished: CheckFinished, context: Context) -> Result<()> {
        let (mut logged, _) = context.finish();
        logged.roll_back();
        finished.events = logged.events().cloned().collect();
        if finished.events.is_empty() && finished.note.is_none() {
            return Ok(());
        }
        let entries = vec![Entry::CheckFinished(finished)];
        let update = Update { entries, staged: Some(logged.into()), ..Update::default() };
        Ok(Box::pin(self.record(update)).await?)
    }
}
