//! Starting tool calls.
//!
//! Each call works on its own copy of the state and the files. Consecutive read-only calls start
//! from one snapshot and run at once, and so do those that delegate; any other call runs alone. They commit in the model's order.

use std::convert::identity;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tracing::Instrument;
use wink_core::Effect::{Deferred, Delegating, ReadOnly, Transactional};
use wink_core::{Clock, Content, Digest, Effect, ToolCall};
use wink_fs::ChangeSet;
use wink_prompt::{CallReport, Context, ToolError};
use wink_session::{Transaction, events};

use super::input::{Admission, NotRun};
use super::{ContextGuard, Driver, Engine};
use crate::gateway::Admitted;
use crate::journal::{Entry, NotRunReason, ToolStarted};
use crate::machine::Concurrency;
use crate::telemetry::Operation;
use crate::{ErrorKind, Refusal, Result, RunError};

const MAX_CONCURRENT_CALLS: usize = 16;

/// A call that has run, or was turned away, and has not committed.
pub(super) struct StagedCall {
    pub(super) result: Result<Content, ToolError>,
    pub(super) not_run: Option<NotRunReason>,
    pub(super) refusal: Option<Refusal>,
    pub(super) report: CallReport,
    pub(super) events: Transaction,
    pub(super) files: ChangeSet,
    pub(super) elapsed: Duration,
    pub(super) traced: Operation,
}

impl Driver<'_> {
    /// Runs the next call, or the next run of read-only calls.
    pub(super) async fn call(&mut self) -> Result<()> {
        // No intent is journalled for a run that is already over.
        self.interrupt.guard(async { self.meter.budget.check() }).await??;
        if let Engine::Harness(harness) = &mut self.engine {
            harness.before_calls(self.state.machine.request(self.rules), &self.state);
        }
        let batch = self.batch();
        let first = self.state.machine.next_index();
        if self.delegates_next() {
            self.offer_tools();
        }
        let meter = Arc::clone(&self.meter);
        let mut attempts = Vec::with_capacity(batch.len());
        for (index, call) in (first..).zip(&batch) {
            let admitted = match self.admission(index, call) {
                Admission::Go(admitted) => Ok(admitted),
                Admission::Refuse(refusal) => Err(refusal),
                Admission::Ask(request) if index == first => {
                    return Box::pin(self.consult(*request)).await;
                }
                Admission::Ask(_) => break,
            };
            let key = match &admitted {
                Ok(admitted) => self.start(index, call, admitted.tool.effect()).await?,
                Err(_) => String::new(),
            };
            let answer = self.journal.ledger.inputs.answer(index).cloned();
            let context = self.context(key, Some(index)).answer(answer).build();
            let telemetry = &meter.telemetry;
            let is_known = self.gateway.has(&call.name);
            let trace = move || telemetry.execute_tool(call, is_known);
            attempts.push(Box::pin(perform(admitted, context, self.clock.as_ref(), trace)));
        }

        // Most calls come alone, and need no scheduler.
        let mut attempts = if attempts.len() == 1 {
            stream::iter(attempts).then(identity).left_stream()
        } else {
            stream::iter(attempts).buffered(MAX_CONCURRENT_CALLS).right_stream()
        };
        for call in &batch {
            let Some(attempt) = self.await_serving_commands(attempts.next()).await? else { break };
            if attempt.result.as_ref().is_err_and(ToolError::is_postponed) {
                // The others get as far as they can, so that one visit can settle them all.
                let others: Vec<_> =
                    self.await_serving_commands(attempts.map(|it| it.traced).collect()).await?;
                let unexplained = || RunError::new(ErrorKind::Interrupted, "a call was postponed");
                let halt = self.take_halt().unwrap_or_else(unexplained);
                if halt.kind == ErrorKind::Waiting {
                    others.into_iter().chain([attempt.traced]).for_each(Operation::tool_waits);
                }
                return Err(halt);
            }
            self.commit(call, attempt).await?;
            if self.state.machine.pending().is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// Whether the next call is one that delegates.
    pub(super) fn delegates_next(&self) -> bool {
        let next = self.state.machine.pending().first();
        next.is_some_and(|call| self.gateway.effect(call) == Effect::Delegating)
    }

    /// Makes the delegating calls that come next, as far as none needs a person.
    pub(super) async fn settle_delegations(&mut self) -> Result<()> {
        self.offer_tools();
        let meter = Arc::clone(&self.meter);
        while self.delegates_next() {
            let Some((index, call)) = self.pending().next() else { break };
            let admitted = match self.admission(index, &call) {
                Admission::Go(admitted) => Ok(admitted),
                Admission::Refuse(refusal) => Err(refusal),
                Admission::Ask(_) => break,
            };
            let context = self.context(self.key(index), Some(index)).build();
            let trace = || meter.telemetry.execute_tool(&call, true);
            let attempt = self
                .await_serving_commands(perform(admitted, context, self.clock.as_ref(), trace))
                .await?;
            self.commit(&call, attempt).await?;
        }
        Ok(())
    }

    /// Announces a call, journals its intent if it acts outside, and gives its idempotency key.
    async fn start(&mut self, index: usize, call: &ToolCall, effect: Effect) -> Result<String> {
        let key = match self.state.machine.intent().filter(|intent| intent.index == index) {
            Some(retried) => retried.idempotency_key.clone(),
            None if matches!(effect, ReadOnly | Transactional | Delegating | Deferred) => {
                self.key(index)
            }
            None => {
                // A power cut may lose this step, and its successor must not reuse the key for
                // another call.
                let hash = Digest::of(format!("{} {}", call.name, call.arguments));
                let key = self.key(format_args!("{index}-{hash:.8}"));
                let idempotency_key = key.clone();
                let arguments = self.edit(index);
                let started = ToolStarted { index, effect, idempotency_key, arguments };
                self.record(Entry::ToolStarted(started)).await?;
                key
            }
        };
        self.state
            .session
            .publish(&events::ToolStarted::new(self.state.machine.steps(), call.clone()));
        Ok(key)
    }

    /// The calls that can start now.
    fn batch(&self) -> Vec<ToolCall> {
        let policies = &self.options.policies;
        let count = self.state.machine.batch(|call| match self.gateway.effect(call) {
            Effect::ReadOnly if self.gateway.policies(call, policies).next().is_none() => {
                Concurrency::Read
            }
            Effect::ReadOnly => Concurrency::GuardedRead,
            // Under a policy that counts calls, each helper must see what the last one did.
            Effect::Delegating if !self.gateway.limits_calls(policies) => Concurrency::Delegation,
            _ => Concurrency::Exclusive,
        });
        self.pending().take(count).map(|(_, call)| call).collect()
    }

    /// The pending calls with their places, as a person may have edited them.
    pub(super) fn pending(&self) -> impl Iterator<Item = (usize, ToolCall)> {
        (self.state.machine.next_index()..).zip(self.state.machine.pending()).map(
            |(index, call)| {
                let edited = self.edit(index).map(|edit| ToolCall::new(&call.id, &call.name, edit));
                (index, edited.unwrap_or_else(|| call.clone()))
            },
        )
    }

    /// The arguments that a person gave the call at `index`.
    pub(super) fn edit(&self, index: usize) -> Option<String> {
        match self.state.machine.intent().filter(|intent| intent.index == index) {
            Some(intent) => intent.arguments.clone(),
            None => self.journal.ledger.inputs.edit(index).map(ToString::to_string),
        }
    }
}

async fn perform(
    admitted: Result<Admitted<'_>, NotRun>,
    context: Context,
    clock: &dyn Clock,
    trace: impl FnOnce() -> Operation,
) -> StagedCall {
    let started = clock.now();
    let traced = trace();
    let _open = ContextGuard(context.clone());
    let (result, not_run, refusal) = match admitted {
        Ok(mut admitted) => {
            let result = admitted.run(context.clone(), clock).instrument(traced.span()).await;
            let changes = || context.workspace().changes();
            match result.is_ok().then(|| admitted.check_changes(changes)) {
                Some(Err(refused)) => {
                    (Err(ToolError::new(refused.message)), None, Some(refused.reason))
                }
                _ => (result, None, None),
            }
        }
        Err(NotRun { reason, refusal, message }) => {
            (Err(ToolError::new(message)), Some(reason), refusal)
        }
    };
    let report = context.report();
    let (events, files) = context.finish();
    StagedCall {
        result,
        not_run,
        refusal,
        report,
        events,
        files,
        elapsed: clock.now().since(started),
        traced,
    }
}
