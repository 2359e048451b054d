//! Asking a run's models within its limits, and counting their replies.

use std::sync::Arc;
use std::time::Duration;

use futures_channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use parking_lot::{Mutex, MutexGuard};
use wink_core::{Budget, Digest, Message, Model};
use wink_core::{ModelStream, Reply, Request, StopReason, Usage};

use crate::Result;
use crate::children::DriverCommand;
use crate::failover::{Failover, Models, PricedModel};
use crate::journal::{ModelConsulted, millis};
use crate::machine::{BYTES_PER_TOKEN, Window};
use crate::spend::{Allowance, CostLimits};
use crate::telemetry::Telemetry;

/// How fast a model is taken to write.
const TOKENS_PER_SECOND: u64 = 100;

/// A run's models, and the budget that their replies count against.
pub(crate) struct Meter {
    pub(crate) models: Models,
    pub(crate) telemetry: Telemetry,
    pub(crate) budget: Budget,
    pub(crate) costs: CostLimits,
    pub(crate) commands: UnboundedSender<DriverCommand>,
    /// The replies of this step that were journalled before the run was resumed.
    paid: Mutex<Vec<ModelConsulted>>,
}

impl Meter {
    /// Also gives the run's commands, in which come the replies that are to be journalled.
    pub(crate) fn new(
        models: Models,
        budget: Budget,
        costs: CostLimits,
        telemetry: Telemetry,
    ) -> (Arc<Self>, UnboundedReceiver<DriverCommand>) {
        let (commands, inbox) = mpsc::unbounded();
        let meter = Self { models, telemetry, budget, costs, commands, paid: Mutex::default() };
        (Arc::new(meter), inbox)
    }

    /// Sizes a request of `input` tokens to the model that `failover` has come to, if the cost is limited.
    pub(crate) async fn allow(
        &self,
        failover: &Failover<'_>,
        input: impl FnOnce() -> u64,
    ) -> Result<Option<Box<Allowance>>> {
        if !self.costs.is_limited() {
            return Ok(None);
        }
        Ok(Some(Box::new(Box::pin(self.costs.allow(failover.serving(), input())).await?)))
    }

    /// Gives back what is reserved for no request. If the store fails, that can wait: other runs
    /// release it once this one has ended.
    pub(crate) async fn release_unneeded(&self) {
        if let Err(error) = self.costs.daily.release_unneeded().await {
            tracing::debug!(event = "spend.release_failed", %error, "cannot release a reservation");
        }
    }

    /// Asks `model` within `allowance`, and leaves the counting to the caller.
    pub(crate) fn stream<'a>(
        &self,
        model: &'a dyn Model,
        mut request: Request<'a>,
        allowance: Option<&Allowance>,
    ) -> ModelStream<'a> {
        let caps = [request.max_output_tokens, allowance.and_then(Allowance::cap)];
        request.max_output_tokens = caps.into_iter().flatten().min();
        self.telemetry.chat(model, request, || model.stream(request))
    }

    /// A guess at what is billed for a request of `input` tokens that is abandoned after so much `time`.
    /// A model may reason for long before any of its reply is seen.
    pub(crate) fn abandoned(
        model: &PricedModel,
        allowance: Option<&Allowance>,
        input: u64,
        time: Duration,
    ) -> Usage {
        let caps = [allowance.and_then(Allowance::cap), model.model.max_output_tokens()];
        let written = millis(time).saturating_mul(TOKENS_PER_SECOND) / 1000;
        let guess = Usage::new(input, caps.into_iter().flatten().fold(written, u64::min));
        if model.prices.is_known() { guess } else { Usage::default() }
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
        let (prices, guessed) = (&failover.serving().prices, reply.estimated_usage);
        // An attempt that broke off was paid for too, although only a guess says how much.
        let unreported = prices.highest_cost(guessed.total_input(), guessed.output_tokens);
        self.costs.spend(prices.cost_of(reply).map(|usd| usd + unreported.unwrap_or(0.0)));
    }

    /// Counts what was billed for a request that gave no reply, and makes a record of it.
    pub(crate) fn count_failure(
        &self,
        failover: &Failover<'_>,
        index: Option<usize>,
        billed: Usage,
        estimated: Usage,
    ) -> Option<ModelConsulted> {
        if (billed + estimated).total() == 0 {
            return None;
        }
        let mut reply = Reply::new(Vec::new(), StopReason::Other("the request failed".to_owned()));
        (reply.usage, reply.estimated_usage) = (Some(billed), estimated);
        self.count(failover, &mut reply);
        Some(unused(index, reply))
    }

    pub(crate) fn paid(&self) -> MutexGuard<'_, Vec<ModelConsulted>> {
        self.paid.lock()
    }

    /// The reply that was journalled for `request` before the run was resumed.
    pub(crate) fn reuse(&self, index: Option<usize>, request: Digest) -> Option<Reply> {
        let mut paid = self.paid();
        let at = paid.iter().position(|paid| (paid.index, paid.request) == (index, request))?;
        Some(paid.remove(at).reply)
    }
}

/// The record of a reply that was paid for, and is never taken for an answer: no request has its digest.
pub(crate) fn unused(index: Option<usize>, reply: Reply) -> ModelConsulted {
    ModelConsulted { index, request: Digest::of(""), reply }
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
