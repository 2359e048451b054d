//! The three protocols, without I/O: each turns a program's messages into events and answers.
//!
//! Messages are read loosely, by field, as vendors add to them with every release.

mod acp;
mod claude;
mod codex;
mod rpc;

use std::collections::VecDeque;

use serde_json::{Value, json};
use wink_core::{Content, Image, ModelError, Part, Retry, StopReason, ToolCall, ToolResult, Usage};

pub(crate) use self::acp::{Acp, Counting, Habits};
pub(crate) use self::claude::Claude;
pub(crate) use self::codex::Codex;
use crate::own::Kind;

/// The method under which a dialect gets a hook's call of the endpoint, and the key that holds its
/// id in the answer.
pub(crate) const HOOK: &str = "wink/hook";

/// A person may take days to approve a call.
pub(crate) const HOOK_SECONDS: u64 = 2_000_000;

pub(crate) trait Dialect: Send {
    /// Begins the handshake, which ends with [`Event::Ready`].
    fn greet(&mut self, out: &mut Out);

    /// Begins a turn, which ends with [`Move::Ended`].
    fn prompt(&mut self, text: &str, images: &[&Image], out: &mut Out);

    fn handle(&mut self, message: &Value, out: &mut Out) -> Result<(), ModelError>;

    /// Whether later messages repeat all that `message` says, so that it is not worth keeping.
    fn is_fleeting(&self, message: &Value) -> bool;

    /// Whether it announces every call, though perhaps after making it.
    fn announces_late(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub(crate) struct Out {
    pub(crate) messages: Vec<Value>,
    pub(crate) events: VecDeque<Event>,
}

impl Out {
    fn send(&mut self, message: Value) {
        self.messages.push(message);
    }

    fn emit(&mut self, event: Event) {
        self.events.push_back(event);
    }
}

pub(crate) enum Event {
    Ready,
    /// More of what the model is saying.
    Text(String),
    /// What it has said, in place of all its text since the last move.
    Said(String),
    Spent(Usage),
    /// It has made another request of its model.
    Requested,
    Announced(Announced),
    Retrying(Retry),
    Move(Move),
    Performed(Performed),
}

/// A call that the model has written. These come in the model's order.
pub(crate) struct Announced {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) arguments: Value,
}

/// The points at which the program waits for us.
pub(crate) enum Move {
    /// A call of one of the agent's tools.
    Call(ToolCall, Answer),
    Permit(Box<Permit>),
    Ended(StopReason),
}

/// Takes a call's result, and gives the message that carries it, if one does.
pub(crate) type Answer = Box<dyn FnOnce(ToolResult) -> Option<Value> + Send>;

/// A request for leave to use one of the vendor's own tools.
pub(crate) struct Permit {
    /// The id that its [`Performed`] will have.
    pub(crate) id: String,
    pub(crate) kind: Kind,
    pub(crate) tool: String,
    pub(crate) input: Value,
    pub(crate) paths: Vec<String>,
    pub(crate) grant: Value,
    pub(crate) refusal: Refusal,
}

pub(crate) enum Refusal {
    /// The model hears no reason, and the turn may end.
    Bare(Value),
    Reasoned(Box<dyn FnOnce(&str) -> Value + Send>),
}

/// How a use of one of the vendor's own tools ended.
pub(crate) struct Performed {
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

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// From counts of input, cache reads, cache writes and output.
fn usage(counts: [&Value; 4]) -> Usage {
    let [input, read, written, output] = counts.map(|count| count.as_u64().unwrap_or_default());
    let mut usage = Usage::new(input, output);
    (usage.cache_read_tokens, usage.cache_write_tokens) = (read, written);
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
struct Counted(Usage);

impl Counted {
    /// What `total` adds.
    fn advance(&mut self, total: Usage) -> Usage {
        let news = total.since(self.0);
        self.0 += news;
        news
    }
}
