//! A harness as a model, for the requests that are no part of a run's conversation.

use std::sync::Arc;

use futures_util::{FutureExt, StreamExt};
use wink_core::{
    Effect, Limits, Model, ModelError, ModelErrorKind, ModelEvent, ModelStream, Reply, Request,
};
use wink_fs::Workspace;

use super::{Brief, Cue, Harness};

/// Gives each request a session of its own.
pub(crate) struct Alone(pub(crate) Arc<dyn Harness>);

impl Model for Alone {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        let reply = async move {
            let (limits, workspace) = (&Limits::default(), &Workspace::new());
            let tools: Vec<_> =
                request.tools.iter().map(|tool| (tool.clone(), Effect::External)).collect();
            let session =
                self.0.open(Brief { run: None, tools: &tools, guarded: &[], limits, workspace });
            let mut session =
                session.map_err(|why| ModelError::new(ModelErrorKind::BadRequest, why))?;
            let cue = Cue { request, withheld: &[], news: request.history.messages(), workspace };
            let reply = Reply::collect(session.advance(cue), drop).await;
            session.close().await;
            reply.map(ModelEvent::Done)
        };
        reply.into_stream().boxed()
    }
}
