//! A harness as a model, for the requests that are no part of a run's conversation.

use std::sync::Arc;

use futures_util::{FutureExt, StreamExt};
use wink_core::{Effect, Limits, Model, ModelError, ModelErrorKind, ModelEvent, ModelStream};
use wink_core::{Reply, Request};
use wink_fs::Workspace;

use super::{Harness, SessionConfig, TurnInput};

/// Gives each request a session of its own.
pub(crate) struct HarnessAsModel(pub(crate) Arc<dyn Harness>);

impl Model for HarnessAsModel {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        let reply = async move {
            let limits = &Limits::default();
            let workspace = &Workspace::new();
            let tools: Vec<_> =
                request.tools.iter().map(|tool| (tool.clone(), Effect::External)).collect();
            let config =
                SessionConfig { run: None, tools: &tools, guarded: &[], limits, workspace };
            let session = self.0.open(config);
            let mut session = session
                .map_err(|why| ModelError::new(ModelErrorKind::BadRequest, why.to_string()))?;
            let new_messages = request.history.messages();
            let input = TurnInput { request, withheld: &[], new_messages, workspace };
            let reply = Reply::collect(session.advance(input), drop).await;
            session.close().await;
            reply.map(ModelEvent::Done)
        };
        reply.into_stream().boxed()
    }
}
