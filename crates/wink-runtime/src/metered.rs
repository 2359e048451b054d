//! The run's model, as its tools, checks, chapter policy and summaries get it.

use std::sync::Arc;
use std::task::{Poll, ready};

use futures_channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use futures_util::{StreamExt, stream};
use parking_lot::{Mutex, MutexGuard};
use wink_core::{BoxFuture, ModelStream, Reply, Request, StopReason, Usage};
use wink_core::{Budget, Deadline, Digest, Message, Model, ModelError, ModelErrorKind, ModelEvent};

use crate::children::DriverCommand;
use crate::failover::{Failover, Models};
use crate::journal::ModelConsulted;
use crate::machine::{BYTES_PER_TOKEN, Window};
use crate::telemetry::Telemetry;

/// A run's models, and the budget that their replies count against.
pub(crate) struct Meter {
    pub(crate) models: Models,
    pub(crate) telemetry: Telemetry,
    pub(crate) budget: Budget,
    pub(crate) commands: UnboundedSender<DriverCommand>,
    /// The replies of this step that were journalled before the run was resumed.
    paid: Mutex<Vec<ModelConsulted>>,
}

impl Meter {
    /// Also gives the run's commands, in which come the replies that are to be journalled.
    pub(crate) fn new(
        models: Models,
        budget: Budget,
        telemetry: Telemetry,
    ) -> (Arc<Self>, UnboundedReceiver<DriverCommand>) {
        let (commands, inbox) = mpsc::unbounded();
        let meter = Self { models, telemetry, budget, commands, paid: Mutex::default() };
        (Arc::new(meter), inbox)
    }

    /// Asks `model`, and leaves the counting to the caller.
    pub(crate) fn stream<'a>(&self, model: &'a dyn Model, request: Request<'a>) -> ModelStream<'a> {
        self.telemetry.chat(model, request, || model.stream(request))
    }

    /// What `send` gives for `request`, under a span.
    pub(crate) fn traced<'a>(
        &self,
        request: Request<'a>,
        send: impl FnOnce() -> ModelStream<'a>,
    ) -> ModelStream<'a> {
        self.telemetry.chat(self.models.current(), request, send)
    }

    /// Counts `reply`, and marks it as one from the model that `failover` has come to.
    pub(crate) fn count(&self, failover: &Failover<'_>, reply: &mut Reply) {
        reply.model = failover.name_to_record();
        self.budget.spend(reply.reported_usage() + reply.estimated_usage);
        self.budget.spend_usd(failover.serving().prices.cost_of(reply));
    }

    /// Counts what was billed for a request that gave no reply, and makes a record of it.
    pub(crate) fn count_failure(
        &self,
        failover: &Failover<'_>,
        index: Option<usize>,
        billed: Usage,
        estimated: Usage,
    ) -> Option<ModelConsulted> {
        let mut reply = Reply::new(Vec::new(), StopReason::Other("the request failed".to_owned()));
        if (billed + estimated).total() == 0 {
            return None;
        }
        (reply.usage, reply.estimated_usage) = (Some(billed), estimated);
        self.count(failover, &mut reply);
        // No request has this digest, so the record is never taken for an answer.
        Some(ModelConsulted { index, request: Digest::of(""), reply })
    }

    pub(crate) fn paid(&self) -> MutexGuard<'_, Vec<ModelConsulted>> {
        self.paid.lock()
    }

    fn reuse(&self, index: Option<usize>, request: Digest) -> Option<Reply> {
        let mut paid = self.paid();
        let at = paid.iter().position(|paid| (paid.index, paid.request) == (index, request))?;
        Some(paid.remove(at).reply)
    }
}

/// Counts each reply against the budget, and hands it to the driver to be journalled.
pub(crate) struct Metered {
    pub(crate) meter: Arc<Meter>,
    pub(crate) deadline: Option<Deadline>,
    /// The place of the call that has this model, if a call has.
    pub(crate) index: Option<usize>,
}

impl Model for Metered {
    fn name(&self) -> &str {
        self.meter.models.current().name()
    }

    fn profile(&self) -> wink_core::Profile {
        self.meter.models.current().profile()
    }

    fn context_tokens(&self) -> BoxFuture<'_, Option<u64>> {
        self.meter.models.current().context_tokens()
    }

    fn stream<'a>(&'a self, mut request: Request<'a>) -> ModelStream<'a> {
        let meter = &self.meter;
        let index = self.index;
        request.deadline = request.deadline.or(self.deadline.as_ref());
        let digest = request.digest();
        if let Some(reply) = meter.reuse(index, digest) {
            let text = ModelEvent::Text(reply.text().into_owned());
            return stream::iter([text, ModelEvent::Done(reply)].map(Ok)).boxed();
        }
        // A context that outlives its run must not spend what nothing would record.
        let over = meter.commands.is_closed().then(|| "the run has ended".to_owned());
        if let Some(why) =
            over.or_else(|| meter.budget.check().err().map(|spent| spent.to_string()))
        {
            return stream::iter([Err(ModelError::new(ModelErrorKind::Quota, why))]).boxed();
        }
        let mut failover = meter.models.failover();
        let mut events = meter.stream(failover.serving().model.as_ref(), request);
        let counted = stream::poll_fn(move |context| {
            let mut event = ready!(events.poll_next_unpin(context));
            let consulted = match &mut event {
                Some(Ok(ModelEvent::Done(reply))) => {
                    drop_zero_usage(reply);
                    estimate(reply, || {
                        let messages =
                            request.history.messages().iter().map(Window::size).sum::<u64>();
                        (messages + request.history.instructions().len() as u64) / BYTES_PER_TOKEN
                    });
                    meter.count(&failover, reply);
                    Some(ModelConsulted { index, request: digest, reply: reply.clone() })
                }
                Some(Err(error)) => {
                    meter.count_failure(&failover, index, error.usage(), Usage::default())
                }
                _ => None,
            };
            if let Some(consulted) = consulted {
                _ = meter.commands.unbounded_send(DriverCommand::Consulted(consulted));
            }
            let Some(Err(error)) = event else { return Poll::Ready(event) };
            let retry = failover.after(error);
            if retry.is_ok() {
                events = meter.stream(failover.serving().model.as_ref(), request);
            }
            Poll::Ready(Some(retry.map(ModelEvent::Retrying)))
        });
        counted.boxed()
    }
}

/// A server that does not count may report zeros, which must not be priced as nothing spent.
pub(crate) fn drop_zero_usage(reply: &mut Reply) {
    reply.usage.take_if(|usage| *usage == reply.failed_usage);
}

/// Gives `reply` an estimate by size, if the server reported no usage. `input` counts its request.
pub(crate) fn estimate(reply: &mut Reply, input: impl FnOnce() -> u64) {
    if reply.usage.is_none_or(|usage| usage == reply.failed_usage) {
        let output = Window::size(&Message::Assistant(reply.parts.clone())) / BYTES_PER_TOKEN;
        reply.estimated_usage = Usage::new(input(), output);
    }
}
