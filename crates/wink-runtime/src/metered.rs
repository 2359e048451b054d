//! The run's model, as its tools, checks and chapter policy get it.

use std::sync::Arc;

use futures_channel::mpsc::UnboundedSender;
use futures_util::{StreamExt, TryStreamExt, stream};
use wink_core::{
    Budget, Deadline, Model, ModelError, ModelErrorKind, ModelEvent, ModelStream, Prices, Reply,
    Request,
};

/// A run's budget, and the prices at which its replies count against it.
#[derive(Clone)]
pub(crate) struct Meter {
    pub(crate) budget: Budget,
    pub(crate) prices: Prices,
}

impl Meter {
    pub(crate) fn count(&self, reply: &Reply) {
        self.budget.spend(reply.usage.unwrap_or_default());
        self.budget.spend_usd(reply.usage.and_then(|usage| self.prices.cost(usage)));
    }
}

/// Counts each reply against the budget, and hands it to the driver to be journalled.
pub(crate) struct Metered {
    pub(crate) model: Arc<dyn Model>,
    pub(crate) meter: Meter,
    pub(crate) deadline: Option<Deadline>,
    pub(crate) replies: UnboundedSender<Reply>,
}

impl Model for Metered {
    fn name(&self) -> &str {
        self.model.name()
    }

    fn stream<'a>(&'a self, mut request: Request<'a>) -> ModelStream<'a> {
        request.deadline = request.deadline.or(self.deadline.as_ref());
        // A context that outlives its run must not spend what nothing would record.
        let over = self.replies.is_closed().then(|| "the run has ended".to_owned());
        if let Some(why) =
            over.or_else(|| self.meter.budget.check().err().map(|spent| spent.to_string()))
        {
            return stream::iter([Err(ModelError::new(ModelErrorKind::Quota, why))]).boxed();
        }
        let counted = self.model.stream(request).inspect_ok(|event| {
            if let ModelEvent::Done(reply) = event {
                self.meter.count(reply);
                _ = self.replies.unbounded_send(reply.clone());
            }
        });
        counted.boxed()
    }
}
