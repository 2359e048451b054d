//! Starting tool calls.
//!
//! Each call works on its own copy of the state and the files. Consecutive read-only calls start
//! from one snapshot and run at once, and so do those that delegate; any other call runs alone. They commit in the model's order.

use std::convert::identity;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::json;
use tracing::Instrument;
use wink_core::Effect::{Deferred, Delegating, ReadOnly, Transactional};
use wink_core::{Clock, Content, Digest, Effect, ToolCall};
use wink_fs::ChangeSet;
use wink_prompt::{CallReport, Context, ToolError};
use wink_session::{Transaction, events};

use super::input::{Admission, NotRun};
use super::{ContextGuard, Driver, Engine};
use crate::gateway::{Admitted, PendingCall};
use crate::journal::{Edit, Entry, FlowNoted, NotRunReason, ToolStarted};
use crate::machine::Concurrency;
use crate::stored::annotations;
use crate::telemetry::Operation;
use crate::{ErrorKind, Refusal, Result, RunError};

const MAX_CONCURRENT_CALLS: usize = 16;

/// A call that has run, or was turned away, and has not committed.
pub(super) struct StagedCall {
    pub(super) pending: PendingCall,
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
        for mut pending in batch {
            let index = pending.index;
            let admitted = match self.admission(&mut pending) {
                Admission::Go(admitted) => Ok(admitted),
                Admission::Refuse(refusal) => Err(refusal),
                Admission::Ask(request) if index == first => {
                    return Box::pin(self.consult(*request)).await;
                }
                Admission::Ask(_) => break,
            };
            let key = match &admitted {
                Ok(admitted) => self.start(&pending, admitted.tool.effect()).await?,
                Err(_) => String::new(),
            };
            let answer = self.journal.ledger.inputs.answer(index).cloned();
            let context = self.context(key, Some(index)).answer(answer).build();
            let telemetry = &meter.telemetry;
            let is_known = self.gateway.has(&pending.call.name);
            let trace = move |call: &ToolCall| telemetry.execute_tool(call, is_known);
            let clock = self.clock.as_ref();
            attempts.push(Box::pin(perform(pending, admitted, context, clock, trace)));
        }

        // Most calls come alone, and need no scheduler.
        let count = attempts.len();
        let mut attempts = if count == 1 {
            stream::iter(attempts).then(identity).left_stream()
        } else {
            stream::iter(attempts).buffered(MAX_CONCURRENT_CALLS).right_stream()
        };
        for _ in 0..count {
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
            self.commit(attempt).await?;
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
            let Some(mut pending) = self.pending().next() else { break };
            let index = pending.index;
            let admitted = match self.admission(&mut pending) {
                Admission::Go(admitted) => Ok(admitted),
                Admission::Refuse(refusal) => Err(refusal),
                Admission::Ask(_) => break,
            };
            let context = self.context(self.key(index), Some(index)).build();
            let trace = |call: &ToolCall| meter.telemetry.execute_tool(call, true);
            let attempt = perform(pending, admitted, context, self.clock.as_ref(), trace);
            let attempt = self.await_serving_commands(attempt).await?;
            self.commit(attempt).await?;
        }
        Ok(())
    }

    /// Announces a call, journals its intent if it acts outside, and gives its idempotency key.
    async fn start(&mut self, pending: &PendingCall, effect: Effect) -> Result<String> {
        let PendingCall { index, ref call, ref edit, .. } = *pending;
        let key = match self.state.machine.intent().filter(|intent| intent.index == index) {
            Some(retried) => retried.idempotency_key.clone(),
            None if effect == Delegating && !pending.has_delegated => {
                let noted = FlowNoted::new(self.delegation_note(index), json!(edit));
                self.note(Box::new(noted)).await?;
                self.key(index)
            }
            None if matches!(effect, ReadOnly | Transactional | Delegating | Deferred) => {
                self.key(index)
            }
            None => {
                // A power cut may lose this step, and its successor must not reuse the key for
                // another call.
                let hash = Digest::of(format!("{} {}", call.name, call.arguments));
                let key = self.key(format_args!("{index}-{hash:.8}"));
                let idempotency_key = key.clone();
                let started = ToolStarted { index, effect, idempotency_key, edit: edit.clone() };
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
    fn batch(&self) -> Vec<PendingCall> {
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
        self.pending().take(count).collect()
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = PendingCall> {
        PendingCall::all(&self.state.machine, &self.journal.ledger.inputs).map(|pending| {
            let note =
                self.parent().and_then(|it| it.read_note(&self.delegation_note(pending.index)));
            note.and_then(|edit| Edit::deserialize(edit).ok())
                .into_iter()
                .fold(pending, PendingCall::delegated)
        })
    }

    /// The note which says that the call at `index` has begun to delegate, and with what edit. A fork
    /// starts children of its own, and so has other names.
    fn delegation_note(&self, index: usize) -> String {
        format!("{}delegated/{}", annotations::PREFIX, self.key(index))
    }
}

async fn perform(
    pending: PendingCall,
    admitted: Result<Admitted<'_>, NotRun>,
    context: Context,
    clock: &dyn Clock,
    trace: impl FnOnce(&ToolCall) -> Operation,
) -> StagedCall {
    let started = clock.now();
    let traced = trace(&pending.call);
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
        pending,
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
