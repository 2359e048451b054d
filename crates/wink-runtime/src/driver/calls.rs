//! Starting tool calls.
//!
//! Each call works on its own copy of the state and the files. Consecutive read-only calls start
//! from one snapshot and run at once, and so do those that delegate; any other call runs alone. They commit in the model's order.

use std::convert::identity;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tracing::Instrument;
use wink_core::{Clock, Content, Digest, Effect, ToolCall};
use wink_fs::ChangeSet;
use wink_prompt::{Context, Marks, ToolError};
use wink_session::{Transaction, events};

use super::input::{Clearance, Refusal};
use super::{Driver, Open};
use crate::gateway::Admitted;
use crate::journal::{Entry, ToolStarted, Unrun};
use crate::telemetry::Operation;
use crate::{ErrorKind, RunError};

const MAX_CONCURRENT_CALLS: usize = 16;

/// A call that has run, or was turned away, and has not committed.
pub(super) struct Attempt {
    pub(super) result: Result<Content, ToolError>,
    pub(super) unrun: Option<Unrun>,
    pub(super) marks: Marks,
    pub(super) events: Transaction,
    pub(super) files: ChangeSet,
    pub(super) elapsed: Duration,
    pub(super) traced: Operation,
}

impl Driver<'_> {
    /// Runs the next call, or the next run of read-only calls.
    pub(super) async fn call(&mut self) -> Result<(), RunError> {
        // No intent is journalled for a run that is already over.
        self.interrupt.guard(async { self.meter.budget.check() }).await??;
        if let Some(seat) = &mut self.seat {
            seat.before_calls(self.state.machine.request(self.rules), &self.state);
        }
        let (batch, first) = (self.batch(), self.state.machine.next_index());
        if self.delegates_next() {
            self.offer_tools();
        }
        let meter = Arc::clone(&self.meter);
        let mut attempts = Vec::with_capacity(batch.len());
        for (index, call) in (first..).zip(&batch) {
            let admitted = match self.clearance(index, call) {
                Clearance::Go(admitted) => Ok(admitted),
                Clearance::Refuse(refusal) => Err(refusal),
                Clearance::Ask(request) if index == first => {
                    return Box::pin(self.consult(*request)).await;
                }
                Clearance::Ask(_) => break,
            };
            let key = match &admitted {
                Ok(admitted) => self.start(index, call, admitted.tool.effect()).await?,
                Err(_) => String::new(),
            };
            let answer = self.journal.ledger.inputs.answer(index).cloned();
            let context = self.context(key, Some(index)).answer(answer).build();
            let (telemetry, is_known) = (&meter.telemetry, self.gateway.has(&call.name));
            let trace = move || telemetry.execute_tool(call, is_known);
            attempts.push(Box::pin(attempt(admitted, context, self.clock.as_ref(), trace)));
        }

        // Most calls come alone, and need no scheduler.
        let mut attempts = if attempts.len() == 1 {
            stream::iter(attempts).then(identity).left_stream()
        } else {
            stream::iter(attempts).buffered(MAX_CONCURRENT_CALLS).right_stream()
        };
        for call in &batch {
            let Some(attempt) = self.attend(attempts.next()).await? else { break };
            if attempt.result.as_ref().is_err_and(ToolError::is_postponed) {
                // The others get as far as they can, so that one visit can settle them all.
                let others: Vec<_> = self.attend(attempts.map(|it| it.traced).collect()).await?;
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
    pub(super) async fn settle_delegations(&mut self) -> Result<(), RunError> {
        self.offer_tools();
        let meter = Arc::clone(&self.meter);
        while self.delegates_next() {
            let Some((index, call)) = self.pending().next() else { break };
            let admitted = match self.clearance(index, &call) {
                Clearance::Go(admitted) => Ok(admitted),
                Clearance::Refuse(refusal) => Err(refusal),
                Clearance::Ask(_) => break,
            };
            let context = self.context(self.key(index), Some(index)).build();
            let trace = || meter.telemetry.execute_tool(&call, true);
            let attempt =
                self.attend(attempt(admitted, context, self.clock.as_ref(), trace)).await?;
            self.commit(&call, attempt).await?;
        }
        Ok(())
    }

    /// Announces a call, journals its intent if it acts outside, and gives its idempotency key.
    async fn start(
        &mut self,
        index: usize,
        call: &ToolCall,
        effect: Effect,
    ) -> Result<String, RunError> {
        let key = match self.state.machine.intent().filter(|intent| intent.index == index) {
            Some(retried) => retried.idempotency_key.clone(),
            None if matches!(
                effect,
                Effect::ReadOnly | Effect::Transactional | Effect::Delegating
            ) =>
            {
                self.key(index)
            }
            None => {
                // A power cut may lose this step, and its successor must not reuse the key for
                // another call.
                let seal = Digest::of(format!("{} {}", call.name, call.arguments));
                let key = self.key(format_args!("{index}-{seal:.8}"));
                let (idempotency_key, arguments) = (key.clone(), self.edit(index));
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

    /// The calls that can start now. A policy must see what earlier calls did, so a call that is
    /// under one joins no batch but its own. Calls that delegate do, unless a policy counts calls.
    fn batch(&self) -> Vec<ToolCall> {
        let is_free = |call| self.gateway.policies(call, &self.options.policies).next().is_none();
        let pending = self.state.machine.pending();
        let effect = pending.first().map(|call| self.gateway.effect(call));
        let may_delegate = effect == Some(Effect::Delegating)
            && !self.gateway.limits_calls(&self.options.policies);
        let joins = |at: &usize| {
            Some(self.gateway.effect(&pending[*at])) == effect
                && (may_delegate || effect == Some(Effect::ReadOnly) && is_free(&pending[*at]))
        };
        self.pending()
            .take(1 + (1..pending.len()).take_while(joins).count())
            .map(|(_, call)| call)
            .collect()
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

async fn attempt(
    admitted: Result<Admitted<'_>, Refusal>,
    context: Context,
    clock: &dyn Clock,
    trace: impl FnOnce() -> Operation,
) -> Attempt {
    let (started, traced, _open) = (clock.now(), trace(), Open(context.clone()));
    let (result, unrun) = match admitted {
        Ok(admitted) => {
            (admitted.run(context.clone(), clock).instrument(traced.span()).await, None)
        }
        Err((unrun, why)) => (Err(ToolError::new(why)), Some(unrun)),
    };
    let marks = context.marks();
    let (events, files) = context.finish();
    Attempt { result, unrun, marks, events, files, elapsed: clock.now().since(started), traced }
}
