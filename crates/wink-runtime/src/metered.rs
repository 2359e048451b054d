//! The run's model, as its tools, checks, chapter policy and summaries get it.

use std::sync::Arc;

use futures_channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use futures_util::{StreamExt, stream};
use parking_lot::{Mutex, MutexGuard};
use wink_core::{Budget, Deadline, Digest, Message, Model, ModelError, ModelErrorKind, ModelEvent};
use wink_core::{ModelStream, Prices, Reply, Request, StopReason, Usage};

use crate::children::DriverCommand;
use crate::journal::ModelConsulted;
use crate::machine::{BYTES_PER_TOKEN, Window};
use crate::telemetry::Telemetry;

/// A run's model, its budget, and the prices at which replies count against that.
pub(crate) struct Meter {
    model: Arc<dyn Model>,
    pub(crate) telemetry: Telemetry,
    pub(crate) budget: Budget,
    prices: Prices,
    pub(crate) commands: UnboundedSender<DriverCommand>,
    /// The replies of this step that were journalled before the run was resumed.
    paid: Mutex<Vec<ModelConsulted>>,
}

impl Meter {
    /// Also gives the run's commands, in which come the replies that are to be journalled.
    pub(crate) fn new(
        model: Arc<dyn Model>,
        budget: Budget,
        prices: Prices,
        telemetry: Telemetry,
    ) -> (Arc<Self>, UnboundedReceiver<DriverCommand>) {
        let (commands, inbox) = mpsc::unbounded();
        let meter = Self { model, telemetry, budget, prices, commands, paid: Mutex::default() };
        (Arc::new(meter), inbox)
    }

    /// Asks the model, and leaves the counting to the caller.
    pub(crate) fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        self.traced(request, || self.model.stream(request))
    }

    /// What `send` gives for `request`, under a span.
    pub(crate) fn traced<'a>(
        &self,
        request: Request<'a>,
        send: impl FnOnce() -> ModelStream<'a>,
    ) -> ModelStream<'a> {
        self.telemetry.chat(self.model.as_ref(), request, send)
    }

    pub(crate) fn count(&self, reply: &Reply) {
        self.budget.spend(reply.reported_usage() + reply.estimated_usage);
        self.budget.spend_usd(reply.usage.and_then(|usage| self.prices.cost(usage)));
    }

    /// Counts what was billed for a request that gave no reply, and makes a record of it.
    pub(crate) fn count_failure(
        &self,
        index: Option<usize>,
        billed: Usage,
        estimated: Usage,
    ) -> Option<ModelConsulted> {
        let mut reply = Reply::new(Vec::new(), StopReason::Other("the request failed".to_owned()));
        if (billed + estimated).total() == 0 {
            return None;
        }
        (reply.usage, reply.estimated_usage) = (Some(billed), estimated);
        self.count(&reply);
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
        self.meter.model.name()
    }

    fn profile(&self) -> wink_core::Profile {
        self.meter.model.profile()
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
        #[expect(clippy::result_large_err, reason = "it is the stream's own item")]
        let counted = meter.stream(request).map(move |mut event| {
            let consulted = match &mut event {
                Ok(ModelEvent::Done(reply)) => {
                    drop_zero_usage(reply);
                    estimate(reply, || {
                        let messages =
                            request.history.messages().iter().map(Window::size).sum::<u64>();
                        (messages + request.history.instructions().len() as u64) / BYTES_PER_TOKEN
                    });
                    meter.count(reply);
                    Some(ModelConsulted { index, request: digest, reply: reply.clone() })
                }
                Err(error) => meter.count_failure(index, error.usage(), Usage::default()),
                Ok(_) => None,
            };
            _ = consulted.map(|consulted| {
                meter.commands.unbounded_send(DriverCommand::Consulted(consulted))
            });
            event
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
