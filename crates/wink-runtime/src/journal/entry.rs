//! The bodies of journal records. Their serde forms are permanent: see `docs/journal.md`.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use wink_core::{Content, Effect, Limits, Prices, Reply, ToolSpec};
use wink_fs::{Manifest, Origin};
use wink_prompt::Feedback;
use wink_session::Transaction;

use crate::{RunError, Status};

/// One thing that happened in a run.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum Entry {
    RunStarted(Box<RunStarted>),
    PromptRendered(PromptRendered),
    MessageAdded(MessageAdded),
    ModelReplied(Reply),
    /// A reply to a tool, a check or the chapter policy, which is no part of the conversation.
    ModelConsulted(Reply),
    ToolStarted(ToolStarted),
    ToolFinished(Box<ToolFinished>),
    RunEnded(RunEnded),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RunStarted {
    pub(crate) ns: String,
    pub(crate) key: String,
    pub(crate) model: String,
    pub(crate) params: Map<String, Value>,
    pub(crate) limits: Limits,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) prices: Option<Prices>,
    pub(crate) workspace: Origin,
    /// The initial state.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) events: Vec<StoredEvent>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub(crate) labels: Map<String, Value>,
}

/// Apart from [`RunStarted`] so that runs with one long prompt share one blob.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PromptRendered {
    pub(crate) text: Arc<str>,
    pub(crate) tools: Vec<ToolSpec>,
    /// What opened the chapters that the model chose.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) events: Vec<StoredEvent>,
}

/// A user message, written by the caller or by the runtime.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct MessageAdded {
    pub(crate) purpose: Purpose,
    pub(crate) content: Content,
    /// Whether it shows the output's schema.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) shows_schema: bool,
    /// Whether the next reply is to be the answer, so that no tool may be called.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) wants_answer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Purpose {
    /// Sets the model to work.
    Request,
    /// Asks for the answer, of a model that has finished or is going in circles.
    Conclude,
    /// Sends invalid output back.
    Repair,
    /// Follows a reply that was empty or cut off.
    Retry,
    /// Asks for the rest of an answer that was cut off.
    Resume,
    /// Sends the model back to work, as a completion check failed.
    Continue,
}

/// The intent to act on the outside world, written before the tool runs.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ToolStarted {
    /// The call's place in the latest reply, from 0.
    pub(crate) index: usize,
    pub(crate) effect: Effect,
    pub(crate) idempotency_key: String,
}

/// A call's result, events and file changes, which commit by being in one record.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct ToolFinished {
    pub(crate) index: usize,
    pub(crate) ok: bool,
    pub(crate) content: Content,
    pub(crate) elapsed_ms: u64,
    /// The earlier step in which the same call had the same result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) repeats: Option<u32>,
    /// Whether the failure ends the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) fatal: bool,
    /// If the call failed, these reach only log slices.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) events: Vec<StoredEvent>,
    #[serde(default, skip_serializing_if = "Manifest::is_empty")]
    pub(crate) changes: Manifest,
    /// The sections that the call opened, which follow its result, and the tools that they add.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) opened: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) tools: Vec<ToolSpec>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) feedback: Vec<GivenFeedback>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct GivenFeedback {
    /// The provider's place among the prompt's.
    pub(crate) provider: usize,
    pub(crate) feedback: Feedback,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct StoredEvent {
    name: Cow<'static, str>,
    data: Box<RawValue>,
}

impl StoredEvent {
    pub(crate) fn all_of(transaction: &Transaction) -> Vec<Self> {
        let events = transaction.events();
        events.map(|(name, data)| Self { name: name.into(), data: data.to_owned() }).collect()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RunEnded {
    pub(crate) status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) output: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<RunError>,
}

impl From<Result<Value, RunError>> for RunEnded {
    fn from(result: Result<Value, RunError>) -> Self {
        match result {
            Ok(output) => Self { status: Status::Completed, output: Some(output), error: None },
            Err(error) => Self { status: error.kind.status(), output: None, error: Some(error) },
        }
    }
}
