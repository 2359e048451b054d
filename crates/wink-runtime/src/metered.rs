//! The run's model, as its tools, checks and chapter policy get it.

use std::sync::Arc;

use futures_channel::mpsc::UnboundedSender;
use futures_util::{StreamExt, TryStreamExt, stream};
use wink_core::{
    Budget, Model, ModelError, ModelErrorKind, ModelEvent, ModelStream, Reply, Request,
};

/// Counts each reply against the budget, and hands it to the driver to be journalled.
pub(crate) struct Metered {
    pub(crate) model: Arc<dyn Model>,
    pub(crate) budget: Budget,
    pub(crate) replies: UnboundedSender<Reply>,
}

impl Model for Metered {
    fn name(&self) -> &str {
        self.model.name()
    }

    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        // A context that outlives its run must not spend what nothing would record.
        let over = self.replies.is_closed().then(|| "the run has ended".to_owned());
        if let Some(why) = over.or_else(|| self.budget.check().err().map(|spent| spent.to_string()))
        {
            return stream::iter([Err(ModelError::new(ModelErrorKind::Quota, why))]).boxed();
        }
        let counted = self.model.stream(request).inspect_ok(|event| {
            if let ModelEvent::Done(reply) = event {
                self.budget.spend(reply.usage.unwrap_or_default());
                _ = self.replies.unbounded_send(reply.clone());
            }
        });
        counted.boxed()
    }
}
