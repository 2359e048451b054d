//! An MCP client as a harness: each of its calls is a reply, and each result an answer.

use std::sync::Arc;

use futures_util::{FutureExt, StreamExt};
use serde_json::Value;
use tokio::sync::{Mutex, Notify, OwnedMutexGuard};
use wink_core::{BoxError, BoxFuture, Effect, Message, ModelEvent, ModelStream, Part, Reply};
use wink_core::{ReplyPart, StopReason, ToolCall, ToolResult, ToolSpec, Usage};
use wink_runtime::{Harness, HarnessSession, SessionConfig, TurnInput};

use super::{Endpoint, IncomingCall, McpServer, wording};

/// What outlasts each attempt of the run. The run has it while it goes, and the server otherwise.
pub(super) struct McpSession {
    pub(super) endpoint: Endpoint,
    pub(super) signal: Option<BoxFuture<'static, ()>>,
    pub(super) effects: Vec<(String, Effect)>,
    /// Stops the run, if it cannot complete without an answer, which a client never gives.
    pub(super) halt: Option<Arc<Notify>>,
    /// A call that has been taken from the endpoint, and not put to the run.
    pub(super) held: Option<IncomingCall>,
    /// The call that the run works on, as it was journalled.
    pub(super) current: Option<(ToolCall, IncomingCall)>,
    /// Journalled calls that had to wait for a person. A repeat of one gets its result, once.
    owed: Vec<ToolCall>,
}

impl McpSession {
    pub(super) fn new(endpoint: Endpoint) -> Self {
        let (effects, owed) = (Vec::new(), Vec::new());
        Self { endpoint, signal: None, effects, halt: None, held: None, current: None, owed }
    }

    pub(super) fn offer(&self, instructions: &str, tools: &[ToolSpec]) {
        let with_effect = |tool: &ToolSpec| {
            let known = self.effects.iter().find(|(name, _)| name == tool.name());
            (tool.clone(), known.map(|(_, effect)| *effect).unwrap_or_default())
        };
        self.endpoint.offer(instructions, tools.iter().map(with_effect));
    }

    pub(super) async fn next_call(&mut self) -> Option<IncomingCall> {
        if let Some(held) = self.held.take() {
            return Some(held);
        }
        if let Some(signal) = &mut self.signal {
            tokio::select! {
                biased;
                () = signal => {}
                incoming = self.endpoint.next_call() => return incoming,
            }
            self.signal = None;
            self.endpoint.stop_accepting();
        }
        self.endpoint.next_call().await
    }

    /// Answers the current call if it has a result among `messages`.
    pub(super) fn deliver(&mut self, messages: &[Message]) {
        let result = self.current.as_ref().and_then(|(call, _)| result_of(call, messages));
        if let Some(result) = result
            && let Some((_, incoming)) = self.current.take()
        {
            incoming.answer(result.clone());
        }
    }

    /// Notes the calls that `messages` leave waiting.
    pub(super) fn owe(&mut self, messages: &[Message]) {
        for call in unanswered(messages) {
            if !self.owed.contains(call) {
                self.owed.push(call.clone());
            }
        }
    }

    /// The result that `call` is owed, if it repeats one that had to wait.
    fn repay(&mut self, call: &ToolCall, messages: &[Message]) -> Option<ToolResult> {
        let at = self.owed.iter().position(|owed| is_repeat(call, owed))?;
        let mut result = result_of(&self.owed.remove(at), messages)?.clone();
        if !matches!(messages.last(), Some(Message::Tool(last)) if *last == result) {
            let note = Part::Text(wording::EARLIER.to_owned());
            result.content = result.content.parts().iter().cloned().chain([note]).collect();
        }
        Some(result)
    }

    async fn next_action(&mut self, input: TurnInput<'_>) -> ReplyPart {
        let history = input.request.history;
        // First, so that news of a change can come with the answer that caused it.
        self.offer(history.instructions(), input.request.tools);
        self.deliver(input.new_messages);
        while let Some(incoming) = self.next_call().await {
            if let Some(result) = self.repay(incoming.call(), history.messages()) {
                incoming.answer(result);
                continue;
            }
            // The endpoint's ids begin again with each process, and a run may see several.
            let mut call = incoming.call().clone();
            call.id = format!("mcp-{}", history.messages().len());
            self.current = Some((call.clone(), incoming));
            return ReplyPart::Call(call);
        }
        if let Some(halt) = &self.halt {
            halt.notify_one();
            std::future::pending::<()>().await;
        }
        ReplyPart::Text(wording::ENDED.to_owned())
    }
}

/// The calls of the latest reply that have no result.
fn unanswered(messages: &[Message]) -> Vec<&ToolCall> {
    let at = messages.iter().rposition(|message| !matches!(message, Message::Tool(_)));
    let Some([Message::Assistant(parts), results @ ..]) = at.map(|at| &messages[at..]) else {
        return Vec::new();
    };
    let calls = parts.iter().filter_map(ReplyPart::as_call);
    calls.filter(|call| result_of(call, results).is_none()).collect()
}

fn result_of<'a>(call: &ToolCall, messages: &'a [Message]) -> Option<&'a ToolResult> {
    messages.iter().rev().filter_map(Message::as_result).find(|result| result.call_id == call.id)
}

/// The order of keys does not count.
fn is_repeat(call: &ToolCall, earlier: &ToolCall) -> bool {
    let arguments = |call: &ToolCall| call.arguments.parse::<Value>().ok();
    call.name == earlier.name && arguments(call) == arguments(earlier)
}

pub(super) struct Client(pub(super) Arc<Mutex<McpSession>>);

impl Harness for Client {
    fn name(&self) -> &str {
        McpServer::MODEL
    }

    fn kind(&self) -> wink_runtime::RunKind {
        wink_runtime::RunKind::Served
    }

    fn open(&self, config: SessionConfig<'_>) -> Result<Box<dyn HarnessSession>, BoxError> {
        config.run.ok_or(wording::NO_MODEL)?;
        let session =
            Arc::clone(&self.0).try_lock_owned().or(Err("an MCP server has only one run"))?;
        Ok(Box::new(ActiveSession(session)))
    }
}

struct ActiveSession(OwnedMutexGuard<McpSession>);

impl HarnessSession for ActiveSession {
    fn advance<'a>(&'a mut self, input: TurnInput<'a>) -> ModelStream<'a> {
        let done = |part| {
            let mut reply = Reply::new(vec![part], StopReason::Finished);
            reply.usage = Some(Usage::default());
            Ok(ModelEvent::Done(reply))
        };
        self.0.next_action(input).map(done).into_stream().boxed()
    }
}
