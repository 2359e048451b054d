//! Starting tool calls.
//!
//! Each call works on its own copy of the state and the files. Consecutive read-only calls start
//! from one snapshot and run at once; any other call runs alone. They commit in the model's order.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use wink_core::{Clock, Content, Effect, ToolCall};
use wink_fs::ChangeSet;
use wink_prompt::{Context, ToolError};
use wink_session::{Transaction, events};

use super::{Driver, Open};
use crate::RunError;
use crate::gateway::{Admitted, Standing};
use crate::journal::{Entry, ToolStarted};

const MAX_CONCURRENT_CALLS: usize = 16;

/// A call that has run, or was turned away, and has not committed.
pub(super) struct Attempt {
    pub(super) result: Result<Content, ToolError>,
    pub(super) events: Transaction,
    pub(super) files: ChangeSet,
    pub(super) elapsed: Duration,
}

impl Driver<'_> {
    /// Runs the next call, or the next run of read-only calls.
    pub(super) async fn call(&mut self) -> Result<(), RunError> {
        // No intent is journalled for a run that is already over.
        self.interrupt.guard(async { self.meter.budget.check() }).await??;
        let (batch, step, state) = (self.batch(), self.machine.steps(), self.session.snapshot());
        let mut attempts = Vec::with_capacity(batch.len());
        for (index, call) in (self.machine.next_index()..).zip(&batch) {
            let standing = Standing {
                offered: self.machine.tools(),
                disclosure: &self.disclosure,
                state: &state,
                workspace: &self.workspace,
            };
            let admitted = self.gateway.admit(call, self.policies, &standing);
            let context = self.context(index);
            if let Ok(Admitted { tool, .. }) = &admitted {
                let effect = tool.effect();
                if !matches!(effect, Effect::ReadOnly | Effect::Transactional) {
                    let idempotency_key = context.idempotency_key().to_owned();
                    self.record(Entry::ToolStarted(ToolStarted { index, effect, idempotency_key }))
                        .await?;
                }
                self.session.publish(&events::ToolStarted::new(step, call.clone()));
            }
            attempts.push(attempt(admitted, context, self.clock));
        }

        let mut attempts = stream::iter(attempts).buffered(MAX_CONCURRENT_CALLS);
        for call in &batch {
            let Some(attempt) = self.attend(attempts.next()).await? else { break };
            self.commit(call, attempt).await?;
            if self.machine.pending().is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// The calls that can start now. A policy must see what earlier calls did, so a call that is
    /// under one joins no batch but its own.
    fn batch(&self) -> Vec<ToolCall> {
        let is_reader = |call: &ToolCall| self.gateway.effect(call) == Effect::ReadOnly;
        let is_free = |call: &ToolCall| self.gateway.policies(call, self.policies).next().is_none();
        let pending = self.machine.pending();
        let joins =
            |pair: &&[ToolCall]| pair.iter().all(is_reader) && pair.last().is_some_and(is_free);
        pending.iter().take(1 + pending.windows(2).take_while(joins).count()).cloned().collect()
    }
}

async fn attempt(
    admitted: Result<Admitted<'_>, String>,
    context: Context,
    clock: &dyn Clock,
) -> Attempt {
    let (started, _open) = (clock.now(), Open(context.clone()));
    let result = match admitted {
        Ok(admitted) => admitted.run(context.clone(), clock).await,
        Err(refusal) => Err(ToolError::new(refusal)),
    };
    let (events, files) = context.finish();
    Attempt { result, events, files, elapsed: clock.now().since(started) }
}
