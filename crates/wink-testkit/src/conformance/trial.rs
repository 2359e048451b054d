//! One model under test, and the rules that hold for every request to it.

use std::sync::Arc;

use futures_util::StreamExt;
use serde_json::json;
use wink_core::ToolSpec;
use wink_core::{History, Message, Model, ModelError, ModelEvent, Reply, Request, ToolChoice};

use crate::verdict::Verdict;
use crate::{ScriptedModel, SeenRequest};

pub(super) const INSTRUCTIONS: &str = "Be brief. Sei höflich.";

/// More than any scripted reply needs, so that a stream that never ends fails.
const MAX_EVENTS: usize = 10_000;

pub(super) struct Trial {
    pub(super) model: Arc<dyn Model>,
    pub(super) script: ScriptedModel,
}

impl Trial {
    /// The text that was streamed and the event that ended it, which must be the only one to.
    pub(super) async fn stream(
        &self,
        messages: &[Message],
        choice: ToolChoice,
    ) -> Verdict<(String, Result<Reply, ModelError>)> {
        let mut history = History::new(INSTRUCTIONS);
        for message in messages {
            history.push(message.clone());
        }
        let city = json!({"city": {"type": "string"}});
        let parameters = json!({"type": "object", "properties": city, "required": ["city"]});
        let tools =
            ["weather", "map"].map(|name| ToolSpec::new(name, "Looks.", parameters.clone()));
        let mut request = Request::new(&history);
        (request.tools, request.tool_choice) = (&tools, choice);

        let mut events = self.model.stream(request).take(MAX_EVENTS);
        let mut text = String::new();
        let ending = loop {
            match events.next().await.ok_or("the stream gave neither a reply nor an error")? {
                Ok(ModelEvent::Done(reply)) => break Ok(reply),
                Err(error) => break Err(error),
                Ok(ModelEvent::Text(more)) => text.push_str(&more),
                Ok(ModelEvent::Retrying(_)) => text.clear(),
                Ok(_) => {}
            }
        };
        match events.next().await {
            Some(event) => Err(format!("the stream went on after its end, with {event:?}")),
            None => Ok((text, ending)),
        }
    }

    pub(super) async fn reply(&self, messages: &[Message]) -> Verdict<Reply> {
        let (_, ending) = self.stream(messages, ToolChoice::Auto).await?;
        ending.map_err(|error| format!("the request failed: {error}"))
    }

    /// The last request that reached the script.
    pub(super) fn seen(&self) -> Verdict<SeenRequest> {
        self.script.requests().pop().ok_or_else(|| "no request reached the script".to_owned())
    }
}
