//! A scripted model in the same process, so that only wink's own work grows with the job.

use std::time::Duration;

use futures_util::stream;
use wink_agents::{
    Model, ModelEvent, ModelStream, Reply, ReplyPart, Request, StopReason, ToolCall,
};

/// Calls `tool` for `steps` steps, with arguments made from the step's number, then answers.
pub(crate) struct Script {
    pub(crate) tool: &'static str,
    pub(crate) arguments: fn(usize) -> String,
    pub(crate) steps: usize,
    /// How long each reply takes.
    pub(crate) delay: Option<Duration>,
}

impl Script {
    pub(crate) fn new(tool: &'static str, steps: usize, arguments: fn(usize) -> String) -> Self {
        Self { tool, arguments, steps, delay: None }
    }
}

impl Model for Script {
    fn name(&self) -> &'static str {
        "script"
    }

    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        let step = request.history.messages().len() / 2;
        let part = if step < self.steps {
            ReplyPart::Call(ToolCall::new("call", self.tool, (self.arguments)(step)))
        } else {
            ReplyPart::Text("done".to_owned())
        };
        Box::pin(stream::once(async {
            if let Some(delay) = self.delay {
                tokio::time::sleep(delay).await;
            }
            Ok(ModelEvent::Done(Reply::new(vec![part], StopReason::Finished)))
        }))
    }
}
