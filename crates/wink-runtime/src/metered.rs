//! The run's model, as its tools, checks, chapter policy and summaries get it.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use wink_core::{BoxFuture, Deadline, Digest, Model, ModelError, ModelErrorKind, ModelEvent};
use wink_core::{ModelStream, Reply, Request, Usage};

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
        let consultation =
            Consultation { meter, index, request, digest, failover, events: None, allowance: None };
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
    /// The answer of the model that is being asked, and what it may cost.
    events: Option<ModelStream<'a>>,
    allowance: Option<Box<Allowance>>,
}

impl Consultation<'_> {
    async fn next(&mut self) -> Result<Option<ModelEvent>, ModelError> {
        let Self { meter, index, mut request, .. } = *self;
        let mut events = if let Some(events) = self.events.take() {
            events
        } else {
            let allowed =
                meter.allow(&self.failover, || bytes(request) / BYTES_PER_DENSE_TOKEN).await;
            self.allowance = allowed.map_err(|error| self.stop(error))?;
            let cap = self.allowance.as_ref().and_then(|allowance| allowance.cap());
            request.max_output_tokens = cap.into_iter().chain(request.max_output_tokens).min();
            meter.stream(self.failover.serving().model.as_ref(), request)
        };
        match events.next().await.transpose() {
            Ok(Some(ModelEvent::Done(reply))) => self.count(reply).map(ModelEvent::Done).map(Some),
            Ok(event) => {
                self.events = Some(events);
                Ok(event)
            }
            Err(error) => {
                let allowance = self.allowance.take();
                let failure =
                    meter.count_failure(&self.failover, index, error.usage(), Usage::default());
                failure.into_iter().zip([allowance]).for_each(|(it, paid)| self.journal(it, paid));
                self.failover.after(error).map(ModelEvent::Retrying).map(Some)
            }
        }
    }

    fn count(&mut self, mut reply: Reply) -> Result<Reply, ModelError> {
        drop_zero_usage(&mut reply);
        estimate(&mut reply, || bytes(self.request) / BYTES_PER_TOKEN);
        self.meter.count(&self.failover, &mut reply);
        let allowance = self.allowance.take();
        if let Some(cut) = allowance.as_deref().filter(|allowance| allowance.has_cut(&reply)) {
            let error = self.meter.costs.cut_off(cut);
            self.journal(unused(self.index, reply), allowance);
            return Err(self.stop(error));
        }
        let consulted =
            ModelConsulted { index: self.index, request: self.digest, reply: reply.clone() };
        self.journal(consulted, allowance);
        Ok(reply)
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

fn bytes(request: Request<'_>) -> u64 {
    let messages: u64 = request.history.messages().iter().map(Window::size).sum();
    messages + request.history.instructions().len() as u64
}
