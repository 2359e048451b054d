//! Getting the next reply, and compacting the conversation so that the request fits.

use std::cmp::max_by_key;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Duration;

use futures_util::StreamExt;
use wink_core::{ModelError, ModelEvent, Reply, Retry, Usage};
use wink_session::events::{Compacted, ModelReplied, StepStarted, TextStreamed};

use super::{Driver, Engine};
use crate::compaction::{Cause, Plan, Summariser, plan};
use crate::failover::Failover;
use crate::journal::Entry;
use crate::machine::BYTES_PER_TOKEN;
use crate::meter::{Meter, drop_zero_usage, estimate, unused};
use crate::spend::Allowance;
use crate::{Result, RunError, RunKind};

/// Messages of fewer bytes leave room in any window, so the model is not asked for its own.
const SHORT_CONVERSATION_BYTES: u64 = 4 << 10;

/// What came of one request.
enum Answer {
    Reply(Reply),
    Error(ModelError),
    /// Its failed attempts cost so much that the next one must be sized anew.
    Resize,
}

impl Driver<'_> {
    pub(super) async fn ask(&mut self) -> Result<()> {
        let step = self.state.machine.steps() + 1;
        self.interrupt.guard(async { self.meter.budget.begin_step() }).await??;
        self.state.session.publish(&StepStarted::new(step));
        let meter = Arc::clone(&self.meter);
        let (mut failover, mut overflows) = (None, 0);
        let (reply, allowance) = loop {
            if self.state.machine.compacts_before_request(self.rules) {
                self.compact(Cause::Routine).await?;
            }
            // A summary may have moved the run to another model.
            let failover = failover.get_or_insert_with(|| meter.models.failover());
            let input = || self.state.machine.window().most_tokens();
            let mut allowance = self.interrupt.guard(meter.allow(failover, input)).await??;
            let error = match self.request(step, failover, &mut allowance).await? {
                Answer::Reply(mut reply) => {
                    self.count_reply(failover, &mut reply);
                    let is_model = matches!(self.engine, Engine::Model);
                    let Some(cut) = allowance.take_if(|it| is_model && it.has_cut(&reply)) else {
                        break (reply, allowance);
                    };
                    // Half a reply is no step. It is paid for, and asked for again.
                    let next = meter.costs.after_cut(&cut);
                    Box::pin(
                        self.record_paid(Entry::ModelConsulted(unused(None, reply)), Some(cut)),
                    )
                    .await?;
                    self.state.session.publish(&Retry::new(2, Duration::ZERO, next?));
                    continue;
                }
                Answer::Error(error) => error,
                Answer::Resize => continue,
            };
            if let Some(allowance) = allowance.filter(|_| matches!(self.engine, Engine::Model))
                && meter.costs.resizes_after(&allowance, failover.serving(), &error)?
            {
                continue;
            }
            match failover.after(error) {
                Ok(retry) => {
                    meter.budget.check()?;
                    self.state.session.publish(&retry);
                }
                Err(error) => {
                    overflows += 1;
                    let may_shrink = self.rules.compacts_after(error.kind(), overflows);
                    if !may_shrink || self.compact(Cause::Overflow).await?.is_none() {
                        return Err(error.into());
                    }
                }
            }
        };
        self.meter.paid().clear();
        let tokens = reply.usage.map(|usage| usage.total());
        tracing::info!(
            event = "model.replied",
            step,
            calls = reply.calls().count(),
            tokens,
            "model replied"
        );
        Box::pin(self.record_paid(Entry::ModelReplied(reply), allowance)).await?;
        if let Engine::Harness(harness) = &mut self.engine {
            harness.seen = self.state.machine.window().history().messages().len();
        }
        self.state.session.publish(&ModelReplied::new(step, self.journal.summary().usage));
        Ok(())
    }

    fn count_reply(&self, failover: &Failover<'_>, reply: &mut Reply) {
        let is_model = matches!(self.engine, Engine::Model);
        // A harness may report a whole turn at its end.
        if is_model {
            drop_zero_usage(reply);
        }
        let summary = self.journal.summary();
        // A served run has no model of its own to pay for.
        if is_model || summary.kind == RunKind::Harness && summary.usage.total() == 0 {
            estimate(reply, || self.state.machine.window().tokens());
        }
        self.meter.count(failover, reply);
    }

    async fn request(
        &mut self,
        step: u32,
        failover: &Failover<'_>,
        allowance: &mut Option<Box<Allowance>>,
    ) -> Result<Answer> {
        let meter = &self.meter;
        let session = &self.state.session;
        let deadline = self.interrupt.deadline().cloned();
        let mut request = self.state.machine.request(self.rules);
        request.deadline = deadline.as_ref();
        // A harness makes its own attempts, whether or not it is listened to.
        let sized = allowance.as_deref().filter(|_| matches!(self.engine, Engine::Model));
        let mut billed = Usage::default();
        let is_spent = AtomicBool::new(false);
        // An attempt that broke off after some text was paid for, even if its server never said so.
        let mut streamed = 0;
        let mut estimated = Usage::default();
        let window = self.state.machine.window();
        let guess = |streamed: u64| {
            if streamed == 0 {
                Usage::default()
            } else {
                Usage::new(window.tokens(), streamed / BYTES_PER_TOKEN)
            }
        };
        let clock = self.clock;
        let mut sent_at = clock.now();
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
                let wasted = billed + estimated;
                let is_paid = sized.is_none_or(|it| it.survives(failover.serving(), wasted));
                is_spent.store(!is_paid || !meter.budget.allows(wasted), Ordering::Relaxed);
                sent_at = clock.now() + retry.wait;
                let wait_ms = retry.wait.as_millis();
                tracing::info!(event = "model.retrying", step, attempt = retry.attempt, wait_ms, error = %retry.error, "retrying");
                session.publish(&retry);
            }
            _ => {}
        };
        let engine = &mut self.engine;
        let state = &self.state;
        let mut was_sent = false;
        let reply = async {
            was_sent = matches!(engine, Engine::Model);
            let stream = match engine {
                Engine::Harness(harness) => {
                    meter.traced(request, move || harness.advance(request, state))
                }
                _ => meter.stream(failover.serving().model.as_ref(), request, sized),
            };
            // Failed attempts are billed too, so the retries end with the budget.
            let stream = stream.take_until(poll_fn(|_| {
                if is_spent.load(Ordering::Relaxed) { Poll::Ready(()) } else { Poll::Pending }
            }));
            Reply::collect(stream.boxed(), on_event).await
        };
        let replied = self.interrupt.guard(reply).await;
        estimated += match &replied {
            Ok(Ok(_)) => Usage::default(),
            Ok(Err(error)) if error.usage().total() > billed.total() => Usage::default(),
            Err(_) if was_sent && sent_at <= clock.now() => {
                let time = clock.now().since(sent_at);
                let unseen = Meter::abandoned(failover.serving(), sized, window.tokens(), time);
                max_by_key(unseen, guess(streamed), Usage::total)
            }
            _ => guess(streamed),
        };
        let billed = match &replied {
            Ok(Ok(_)) => Usage::default(),
            Ok(Err(error)) if error.usage().total() > 0 => error.usage(),
            _ => billed,
        };
        if let Some(failure) = self.meter.count_failure(failover, None, billed, estimated) {
            Box::pin(self.record_paid(Entry::ModelConsulted(failure), allowance.take())).await?;
            if is_spent.load(Ordering::Relaxed) {
                self.meter.budget.check()?;
                return replied.map(|_| Answer::Resize);
            }
        }
        Ok(replied?.map_or_else(Answer::Error, Answer::Reply))
    }

    /// Gives `None` if there is no need, or nothing to gain.
    pub(crate) async fn compact(&mut self, cause: Cause) -> Result<Option<Compacted>> {
        let is_short = self.state.machine.window().message_bytes() < SHORT_CONVERSATION_BYTES;
        let mut window = self.rules.limits.context_tokens;
        if window.is_none() && !(is_short && cause == Cause::Routine) {
            window = self.interrupt.guard(self.meter.models.current().context_tokens()).await?;
        }
        let reminders = || self.state.prompt.reminders(&self.state.session.snapshot());
        match plan(&self.state.machine, window, cause, reminders) {
            // Boxed, as it is rare and would make every run's future larger.
            Some(plan) => Box::pin(self.carry_out(plan)).await.map(Some),
            None => Ok(None),
        }
    }

    async fn carry_out(&mut self, mut plan: Plan) -> Result<Compacted> {
        let before = self.state.machine.window().tokens();
        self.meter.costs.forget_refusals();
        if plan.summarises {
            let summariser = Summariser::new(self.state.machine.window(), &plan);
            let model = self.metered(None);
            let summary = self.await_serving_commands(summariser.run(&model)).await?;
            // The metered model reports a spent budget as the provider's quota.
            let spent = |error: ModelError| {
                self.meter.budget.check().map_or_else(Into::into, |()| RunError::from(error))
            };
            plan.how.summary = Some(summary.map_err(spent)?);
        }
        self.record(Entry::HistoryCompacted(plan.how)).await?;
        self.meter.costs.forget_refusals();
        let compacted =
            Compacted::new(before, self.state.machine.window().tokens(), plan.summarises);
        tracing::info!(
            event = "history.compacted",
            before,
            after = compacted.tokens_after,
            plan.summarises,
            "compacted"
        );
        self.state.session.publish(&compacted);
        Ok(compacted)
    }
}
