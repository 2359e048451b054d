//! The run's model, as its tools, checks, chapter policy and summaries get it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use wink_core::{BoxFuture, Deadline, Digest, Model, ModelError, ModelErrorKind, ModelEvent};
use wink_core::{ModelStream, Reply, Request, Retry, Timestamp, Usage};

use crate::RunError;
use crate::children::DriverCommand;
use crate::failover::Failover;
use crate::journal::ModelConsulted;
use crate::machine::{BYTES_PER_DENSE_TOKEN, BYTES_PER_TOKEN, Window};
use crate::meter::{Meter, drop_zero_usage, estimate, unused};
use crate::spend::Allowance;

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

    fn max_output_tokens(&self) -> Option<u64> {
        self.meter.models.current().max_output_tokens()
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
        let failover = meter.models.failover();
        let consultation = Consultation {
            meter,
            index,
            request,
            digest,
            failover,
            events: None,
            allowance: None,
            sent_at: Timestamp::default(),
        };
        let events = stream::try_unfold(Some(consultation), async |consultation| {
            let Some(mut consultation) = consultation else { return Ok(None) };
            let event = consultation.next().await?;
            let is_last = matches!(event, Some(ModelEvent::Done(_)));
            Ok(event.map(|event| (event, (!is_last).then_some(consultation))))
        });
        events.boxed()
    }
}

/// One request of a [`Metered`] model, on its way through the run's models.
struct Consultation<'a> {
    meter: &'a Meter,
    index: Option<usize>,
    request: Request<'a>,
    digest: Digest,
    failover: Failover<'a>,
    /// The answer of the model that is being asked, what it may cost, and when it was asked.
    events: Option<ModelStream<'a>>,
    allowance: Option<Box<Allowance>>,
    sent_at: Timestamp,
}

impl Consultation<'_> {
    async fn next(&mut self) -> Result<Option<ModelEvent>, ModelError> {
        let events = if let Some(events) = &mut self.events {
            events
        } else {
            let Self { meter, request, .. } = *self;
            let allowed =
                meter.allow(&self.failover, || bytes(request) / BYTES_PER_DENSE_TOKEN).await;
            self.allowance = allowed.map_err(|error| self.stop(error))?;
            self.sent_at = meter.costs.now();
            let model = self.failover.serving().model.as_ref();
            self.events.insert(meter.stream(model, request, self.allowance.as_deref()))
        };
        match events.next().await.transpose() {
            Ok(Some(ModelEvent::Done(reply))) => self.end_with_reply(reply).map(Some),
            Ok(event) => Ok(event),
            Err(error) => self.end_with_error(error).map(Some),
        }
    }

    fn end_with_reply(&mut self, mut reply: Reply) -> Result<ModelEvent, ModelError> {
        self.events = None;
        drop_zero_usage(&mut reply);
        estimate(&mut reply, || bytes(self.request) / BYTES_PER_TOKEN);
        self.meter.count(&self.failover, &mut reply);
        let allowance = self.allowance.take();
        if let Some(cut) = allowance.as_deref().filter(|allowance| allowance.has_cut(&reply)) {
            let next = self.meter.costs.after_cut(cut);
            self.journal(unused(self.index, reply), allowance);
            let why = next.map_err(|error| self.stop(error))?;
            return Ok(ModelEvent::Retrying(Retry::new(2, Duration::ZERO, why)));
        }
        let consulted =
            ModelConsulted { index: self.index, request: self.digest, reply: reply.clone() };
        self.journal(consulted, allowance);
        Ok(ModelEvent::Done(reply))
    }

    fn end_with_error(&mut self, error: ModelError) -> Result<ModelEvent, ModelError> {
        let model = self.failover.serving();
        let resizes =
            self.allowance.as_ref().map(|it| self.meter.costs.resizes_after(it, model, &error));
        self.count_failure(error.usage(), Usage::default());
        if resizes.transpose().map_err(|error| self.stop(error))? == Some(true) {
            return Ok(ModelEvent::Retrying(Retry::new(2, Duration::ZERO, error)));
        }
        self.failover.after(error).map(ModelEvent::Retrying)
    }

    fn count_failure(&mut self, billed: Usage, estimated: Usage) {
        let allowance = self.allowance.take();
        self.events = None;
        if let Some(failure) =
            self.meter.count_failure(&self.failover, self.index, billed, estimated)
        {
            self.journal(failure, allowance);
        }
    }

    fn journal(&self, consulted: ModelConsulted, allowance: Option<Box<Allowance>>) {
        _ = self.meter.commands.unbounded_send(DriverCommand::Consulted(consulted, allowance));
    }

    /// Stops the run with `error`, and gives what the caller is told meanwhile.
    fn stop(&self, error: RunError) -> ModelError {
        let told = ModelError::new(ModelErrorKind::Quota, error.to_string());
        _ = self.meter.commands.unbounded_send(DriverCommand::Stop(error));
        told
    }
}

/// A request that is abandoned is billed too.
impl Drop for Consultation<'_> {
    fn drop(&mut self) {
        if self.events.is_some() {
            let (input, time) =
                (bytes(self.request) / BYTES_PER_TOKEN, self.meter.costs.now().since(self.sent_at));
            let guess =
                Meter::abandoned(self.failover.serving(), self.allowance.as_deref(), input, time);
            self.count_failure(Usage::default(), guess);
        }
    }
}

fn bytes(request: Request<'_>) -> u64 {
    let messages: u64 = request.history.messages().iter().map(Window::size).sum();
    messages + request.history.instructions().len() as u64
}
