//! The three protocols, without I/O: each turns a program's messages into events and answers.
//!
//! Vendors add messages and fields with every release, so unknown ones are ignored. A known message
//! that lacks a field which we need is an error.

mod acp;
mod claude;
mod codex;
mod rpc;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use serde::Deserialize;
use serde_json::{Value, json};
use wink_core::{Content, Image, Part, Retry, StopReason, ToolCall, ToolResult, Usage};

pub(crate) use self::acp::{Acp, Counting, Quirks};
pub(crate) use self::claude::Claude;
pub(crate) use self::codex::Codex;
use crate::kind::ToolKind;
use crate::{Result, errors};

/// The name of the MCP server that has the agent's tools.
pub(crate) const SERVER: &str = "wink";

/// The method under which a protocol gets a hook's call of the endpoint, and the key that holds its
/// id in the answer.
pub(crate) const HOOK: &str = "wink/hook";

/// A person may take days to approve a call.
pub(crate) const HOOK_SECONDS: u64 = 2_000_000;

pub(crate) trait Protocol: Send {
    /// Begins the handshake, which ends with [`Event::Ready`].
    fn initialize(&mut self, out: &mut Outbox);

    /// Begins a turn, which ends with [`Action::Ended`].
    fn prompt(&mut self, text: &str, content: &Content, out: &mut Outbox);

    /// Whether a prompt may have a PDF.
    fn takes_documents(&self) -> bool {
        false
    }

    fn handle(&mut self, message: &Value, out: &mut Outbox) -> Result<()>;

    /// Whether it announces every call, though perhaps after making it.
    fn announces_late(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub(crate) struct Outbox {
    pub(crate) messages: Vec<Value>,
    pub(crate) events: VecDeque<Event>,
    /// Set if later messages repeat all that the latest one says, so that it is not worth keeping.
    pub(crate) is_transient: bool,
}

impl Outbox {
    fn send(&mut self, message: Value) {
        self.messages.push(message);
    }

    fn emit(&mut self, event: Event) {
        self.events.push_back(event);
    }

    fn ask(&mut self, request: PermissionRequest) {
        self.emit(Event::Action(Action::Permission(Box::new(request))));
    }

    fn end_turn(&mut self, reason: StopReason) {
        self.emit(Event::Action(Action::Ended(reason)));
    }
}

pub(crate) enum Event {
    Ready,
    /// More of what the model is saying.
    Text(String),
    /// What it has said, in place of all its text since the last action.
    Said(String),
    Spent(Usage),
    /// It has made another request of its model.
    Requested,
    Announced(AnnouncedCall),
    Retrying(Retry),
    Action(Action),
    Finished(CallOutput),
}

/// A call that the model has written. These come in the model's order.
pub(crate) struct AnnouncedCall {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) arguments: Value,
}

/// The points at which the program waits for us.
pub(crate) enum Action {
    /// A call of one of the agent's tools.
    Call(ToolCall, Answer),
    Permission(Box<PermissionRequest>),
    Ended(StopReason),
}

/// Takes a call's result, and gives the message that carries it, if one does.
pub(crate) type Answer = Box<dyn FnOnce(ToolResult) -> Option<Value> + Send>;

/// A request for permission to use one of the vendor's own tools.
pub(crate) struct PermissionRequest {
    /// The id that its [`CallOutput`] will have.
    pub(crate) id: String,
    pub(crate) kind: ToolKind,
    pub(crate) tool: String,
    pub(crate) input: Value,
    pub(crate) paths: Vec<String>,
    pub(crate) grant: Value,
    pub(crate) refusal: Refusal,
}

impl PermissionRequest {
    /// The call that stands for it. It is the same wherever the working folder `root` is.
    pub(crate) fn to_call(&self, root: &str) -> ToolCall {
        let mut input = self.input.clone();
        if let Some(fields) = input.as_object_mut() {
            fields.shift_remove("description");
        }
        let paths = self.paths.iter().map(|path| {
            path.strip_prefix(root).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path)
        });
        let arguments =
            json!({"tool": self.tool, "input": input, "paths": paths.collect::<Value>()});
        ToolCall::new("", self.kind.tool(), arguments.to_string().replace(root, "."))
    }
}

pub(crate) enum Refusal {
    /// The model hears no reason, and the turn may end.
    Bare(Value),
    Reasoned(Box<dyn FnOnce(&str) -> Value + Send>),
}

/// How a use of one of the vendor's own tools ended.
pub(crate) struct CallOutput {
    pub(crate) id: String,
    pub(crate) output: String,
    pub(crate) has_failed: bool,
}

pub(crate) fn images(content: &Content) -> Vec<&Image> {
    let parts = content.parts().iter();
    parts
        .filter_map(|part| if let Part::Image(image) = part { Some(image) } else { None })
        .collect()
}

/// What a hook before a tool answers, in Claude Code and in Codex.
fn hook_decision(decision: &str, reason: &str) -> Value {
    json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }})
}

/// Reads a message, or a part of one, as a `T`.
fn parse<'a, T: Deserialize<'a>>(value: &'a Value) -> Result<T> {
    T::deserialize(value).map_err(|cause| {
        errors::bad_reply(format!(
            "it sent a message that wink cannot read ({cause}): update wink, or use the version \
             of the program that wink's manual names"
        ))
    })
}

fn usage(input: u64, output: u64, cache_read: Option<u64>, cache_write: Option<u64>) -> Usage {
    let mut usage = Usage::new(input, output);
    usage.cache_read_tokens = cache_read.unwrap_or_default();
    usage.cache_write_tokens = cache_write.unwrap_or_default();
    usage
}

/// `usage`, for a vendor whose input includes what was cached.
fn disjoint(mut usage: Usage) -> Usage {
    let cached = usage.cache_read_tokens.saturating_add(usage.cache_write_tokens);
    usage.input_tokens = usage.input_tokens.saturating_sub(cached);
    usage
}

/// What has been reported of a running total.
#[derive(Default)]
struct RunningTotal(Usage);

impl RunningTotal {
    /// What `total` adds.
    fn advance(&mut self, total: Usage) -> Usage {
        let news = total.since(self.0);
        self.0 += news;
        news
    }
}
