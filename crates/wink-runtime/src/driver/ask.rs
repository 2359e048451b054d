//! Getting the next reply, and compacting the conversation so that the request fits.

use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;

use futures_util::StreamExt;
use wink_core::{ModelError, ModelErrorKind, ModelEvent, Reply, Usage};
use wink_session::events::{Compacted, ModelReplied, StepStarted, TextStreamed};

use super::Driver;

use crate::compaction::{Cause, Plan, Summariser, plan};
use crate::journal::Entry;
use crate::machine::BYTES_PER_TOKEN;
use crate::metered::{drop_zero_usage, estimate};
use crate::summary::NO_LIMITS;
use crate::{ErrorKind, RunError};

/// How often one step may be compacted and sent again after the provider finds it too long.
const MAX_OVERFLOWS: u32 = 3;
/// How many steps a run takes for one message from its caller, if nothing else limits it.
const DEFAULT_MAX_STEPS: u32 = 200;

impl Driver<'_> {
    pub(super) async fn ask(&mut self) -> Result<(), RunError> {
        self.check_default_limit()?;
        let step = self.state.machine.steps() + 1;
        self.interrupt.guard(async { self.meter.budget.begin_step() }).await??;
        self.state.session.publish(&StepStarted::new(step));
        if self.seat.is_none() && !self.state.machine.window().is_freshly_compacted() {
            self.compact(Cause::Routine).await?;
        }
        let mut overflows = 0;
        let mut reply = loop {
            let error = match self.request(step).await? {
                Ok(reply) => break reply,
                Err(error) => error,
            };
            overflows += 1;
            let may_shrink = error.kind() == ModelErrorKind::ContextOverflow
                && overflows <= MAX_OVERFLOWS
                && self.seat.is_none();
            if !may_shrink || self.compact(Cause::Overflow).await?.is_none() {
                return Err(error.into());
            }
        };
        // A harness may report a whole turn at its end.
        if self.seat.is_none() {
            drop_zero_usage(&mut reply);
        }
        if self.seat.is_none() || self.journal.summary().usage.total() == 0 {
            estimate(&mut reply, || self.state.machine.window().tokens());
        }
        self.meter.count(&reply);
        self.meter.paid().clear();
        let tokens = reply.usage.map(|usage| usage.total());
        tracing::info!(step, calls = reply.calls().count(), tokens, "model replied");
        self.record(Entry::ModelReplied(reply)).await?;
        self.state.workspace.mark_reply();
        if let Some(seat) = &mut self.seat {
            seat.seen = self.state.machine.window().history().messages().len();
        }
        self.state.session.publish(&ModelReplied::new(step, self.journal.summary().usage));
        Ok(())
    }

    fn check_default_limit(&self) -> Result<(), RunError> {
        let is_limited = || {
            self.options.is_endless
                || self.options.last_step.is_some()
                || self.meter.budget.is_limited()
        };
        if self.state.machine.steps_in_turn() < DEFAULT_MAX_STEPS || is_limited() {
            return Ok(());
        }
        let message = format!(
            "{NO_LIMITS}, and took {DEFAULT_MAX_STEPS} steps without an answer: resume it \
             for as many again, or set `max_steps`"
        );
        Err(RunError::new(ErrorKind::Budget, message))
    }

    async fn request(&mut self, step: u32) -> Result<Result<Reply, ModelError>, RunError> {
        let (meter, session) = (&self.meter, &self.state.session);
        let deadline = self.interrupt.deadline().cloned();
        let mut request = self.state.machine.request(self.rules);
        request.deadline = deadline.as_ref();
        let (mut billed, is_spent) = (Usage::default(), AtomicBool::new(false));
        // An attempt that broke off after some text was paid for, even if its server never said so.
        let (mut streamed, mut estimated, window) =
            (0, Usage::default(), self.state.machine.window());
        let guess = |streamed: u64| {
            if streamed == 0 {
                Usage::default()
            } else {
                Usage::new(window.tokens(), streamed / BYTES_PER_TOKEN)
            }
        };
        let on_event = |event| match event {
            ModelEvent::Text(text) => {
                streamed += text.len() as u64;
                session.publish(&TextStreamed::new(text));
            }
            ModelEvent::Retrying(retry) => {
                let unreported = guess(std::mem::take(&mut streamed));
                if billed == retry.error.usage() {
                    estimated += unreported;
                }
                billed = retry.error.usage();
                is_spent.store(!meter.budget.allows(billed + estimated), Ordering::Relaxed);
                let wait_ms = retry.wait.as_millis();
                tracing::info!(step, attempt = retry.attempt, wait_ms, error = %retry.error, "retrying");
                session.publish(&retry);
            }
            _ => {}
        };
        let (seat, state) = (&mut self.seat, &self.state);
        let reply = async {
            let stream = match seat {
                Some(seat) => meter.traced(request, move || seat.advance(request, state)),
                None => meter.stream(request),
            };
            // Failed attempts are billed too, so the retries end with the budget.
            let stream = stream.take_until(poll_fn(|_| {
                if is_spent.load(Ordering::Relaxed) { Poll::Ready(()) } else { Poll::Pending }
            }));
            Reply::collect(stream.boxed(), on_event).await
        };
        let replied = self.interrupt.guard(reply).await;
        if !matches!(&replied, Ok(Ok(_)))
            && !matches!(&replied, Ok(Err(error)) if error.usage().total() > billed.total())
        {
            estimated += guess(streamed);
        }
        let billed = match &replied {
            Ok(Ok(_)) => Usage::default(),
            Ok(Err(error)) if error.usage().total() > 0 => error.usage(),
            _ => billed,
        };
        if let Some(failure) = self.meter.count_failure(None, billed, estimated) {
            self.record(Entry::ModelConsulted(failure)).await?;
            if is_spent.load(Ordering::Relaxed) {
                self.meter.budget.check()?;
            }
        }
        replied
    }

    /// Gives `None` if there is no need, or nothing to gain.
    pub(crate) async fn compact(&mut self, cause: Cause) -> Result<Option<Compacted>, RunError> {
        let reminders = || self.state.prompt.reminders(&self.state.session.snapshot());
        match plan(&self.state.machine, self.rules.limits.context_tokens, cause, reminders) {
            // Boxed, as it is rare and would make every run's future larger.
            Some(plan) => Box::pin(self.carry_out(plan)).await.map(Some),
            None => Ok(None),
        }
    }

    async fn carry_out(&mut self, mut plan: Plan) -> Result<Compacted, RunError> {
        let before = self.state.machine.window().tokens();
        if plan.summarises {
            let (summariser, model) =
                (Summariser::new(self.state.machine.window(), &plan), self.metered(None));
            let summary = self.attend(summariser.run(&model)).await?;
            // The metered model reports a spent budget as the provider's quota.
            let spent = |error: ModelError| {
                self.meter.budget.check().map_or_else(Into::into, |()| RunError::from(error))
            };
            plan.how.summary = Some(summary.map_err(spent)?);
        }
        let entry = Entry::HistoryCompacted(plan.how);
        self.journal.write(std::slice::from_ref(&entry), Vec::new(), self.clock.now()).await?;
        self.state.conclude(entry)?;
        let compacted =
            Compacted::new(before, self.state.machine.window().tokens(), plan.summarises);
        tracing::info!(before, after = compacted.tokens_after, plan.summarises, "compacted");
        self.state.session.publish(&compacted);
        Ok(compacted)
    }
}
