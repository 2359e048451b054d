//! Tool calls as transactions.
//!
//! Each call works on its own copy of the state and the files. Consecutive read-only calls start
//! from one snapshot and run at once; any other call runs alone. They commit in the model's order.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use wink_core::{Clock, Content, Effect, ToolCall, ToolResult};
use wink_fs::ChangeSet;
use wink_prompt::{Context, ToolError};
use wink_session::Transaction;
use wink_session::events::{self, ToolInvoked};

use super::Driver;
use crate::gateway::{Admitted, capped};
use crate::journal::{Entry, StoredEvent, ToolFinished, ToolStarted};
use crate::{RunError, wording};

const MAX_CONCURRENT_CALLS: usize = 16;

/// A call that has run, or was turned away, and has not committed.
struct Attempt {
    result: Result<Content, ToolError>,
    events: Transaction,
    files: ChangeSet,
    elapsed: Duration,
}

/// Ends a call's context even if the call is dropped, so that its blocking work gives up.
struct Open(Context);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Driver<'_> {
    /// Runs the next call, or the next run of read-only calls.
    pub(super) async fn call(&mut self) -> Result<(), RunError> {
        // No intent is journalled for a run that has already been interrupted.
        self.interrupt.guard(async {}).await?;
        let gateway = self.gateway;
        let pending = self.machine.pending();
        let readers = pending.iter().take_while(|call| gateway.effect(call) == Effect::ReadOnly);
        let batch = pending[..readers.count().max(1)].to_vec();
        let (step, state) = (self.machine.steps(), self.session.snapshot());

        let mut attempts = Vec::with_capacity(batch.len());
        for (index, call) in (self.machine.next_index()..).zip(&batch) {
            let admitted = gateway.admit(call, self.machine.tools(), &state, &self.workspace);
            let run = self.journal.summary();
            // The start time tells apart runs that reuse one id in different stores.
            let key = format!("{}-{:x}-{step}-{index}", run.id, run.started_at.as_millis());
            let context = Context::builder(&self.session, &self.workspace)
                .call(run.id.clone(), key.clone())
                .spawn_blocking(|job| drop(tokio::task::spawn_blocking(job)));
            if let Ok(Admitted { tool, .. }) = &admitted {
                let effect = tool.effect();
                if !matches!(effect, Effect::ReadOnly | Effect::Transactional) {
                    let intent = ToolStarted { index, effect, idempotency_key: key };
                    self.record(Entry::ToolStarted(intent)).await?;
                }
                self.session.publish(&events::ToolStarted::new(step, call.clone()));
            }
            attempts.push(attempt(admitted, context.build(), self.clock));
        }

        let mut attempts = stream::iter(attempts).buffered(MAX_CONCURRENT_CALLS);
        for call in &batch {
            let Some(attempt) = self.interrupt.guard(attempts.next()).await? else { break };
            self.commit(call, attempt).await?;
            if self.machine.pending().is_empty() {
                break;
            }
        }
        Ok(())
    }

    async fn commit(&mut self, call: &ToolCall, attempt: Attempt) -> Result<(), RunError> {
        let Attempt { mut result, mut events, mut files, elapsed } = attempt;
        if let Err(refusal) = events.rebase(&self.session.snapshot()) {
            result = result.and(Err(refusal.into()));
        }
        if files.changes_files() && self.gateway.effect(call) == Effect::ReadOnly {
            result = result.and(Err(ToolError::new(wording::READ_ONLY)));
        }
        let (ok, fatal) = (result.is_ok(), result.as_ref().is_err_and(ToolError::is_fatal));
        if !ok {
            events.roll_back();
            files = ChangeSet::default();
        }
        let content = capped(result.unwrap_or_else(|error| error.to_string().into()));
        let step = self.machine.steps();
        let elapsed_ms = u64::try_from(elapsed.as_millis()).unwrap_or(u64::MAX);
        let entry = Entry::ToolFinished(ToolFinished {
            index: self.machine.next_index(),
            ok,
            repeats: self.repeats.notice(step, call, &content),
            content: content.clone(),
            elapsed_ms,
            fatal,
            events: StoredEvent::all_of(&events),
            changes: files.manifest(),
        });
        let blobs = files.blobs().collect();
        self.journal.write(std::slice::from_ref(&entry), blobs, self.clock.now()).await?;

        self.machine.apply(entry);
        self.workspace.merge(&files);
        self.session.commit(events)?;
        tracing::info!(step, tool = call.name.as_str(), ok, elapsed_ms, "tool finished");
        let mut result = ToolResult::ok(String::new(), content);
        result.is_error = !ok;
        Ok(self.session.dispatch(ToolInvoked::new(step, call, &result, elapsed))?)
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
