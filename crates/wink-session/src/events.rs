//! What a run tells its subscribers.
//!
//! [`PromptRendered`], [`ToolInvoked`] and [`PromptExecuted`] are also kept in log slices, and
//! can feed reducers. The rest only report progress.
//!
//! A tool's own events are delivered when its call commits. After a [`Retry`], discard the text
//! that was streamed for the failed request.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use wink_core::Retry;
use wink_core::{Content, RunId, ToolCall, ToolResult, Usage};

use crate::{Event, SliceKind, Stored};

/// The prompt was rendered, and the run is about to send it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PromptRendered {
    /// The run.
    pub run: RunId,
    /// The instructions that the model gets.
    pub text: Arc<str>,
}

impl PromptRendered {
    /// `run` rendered `text`.
    pub fn new(run: RunId, text: Arc<str>) -> Self {
        Self { run, text }
    }
}

impl Stored for PromptRendered {
    const NAME: &'static str = "wink.prompt_rendered";
    const KIND: SliceKind = SliceKind::Log;
}

/// A tool call ended, well or badly, and was journalled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(clippy::struct_excessive_bools, reason = "they are independent fields of a stored form")]
pub struct ToolInvoked {
    /// The step that made the call, from 1.
    pub step: u32,
    /// The tool that the model named.
    pub name: String,
    /// The arguments as the model wrote them.
    pub arguments: String,
    /// Whether the call committed.
    pub ok: bool,
    /// Whether it ran a command that failed. In a sandbox such a call still commits.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub command_failed: bool,
    /// Whether it began to act outside the run, however it ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub acted: bool,
    /// Whether it ran a fixed command on the staged files, so that its success is about those.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tested_files: bool,
    /// Whether it committed a change to a file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub changed_files: bool,
    /// Whether it [tested the files](Self::tested_files), and changed only reports of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_reported: bool,
    /// What the model was told.
    pub result: Content,
    /// How long the call took.
    pub elapsed: Duration,
}

impl ToolInvoked {
    /// `call`, made in `step`, gave `result` after `elapsed`.
    pub fn new(step: u32, call: &ToolCall, result: &ToolResult, elapsed: Duration) -> Self {
        Self {
            step,
            name: call.name.clone(),
            arguments: call.arguments.clone(),
            ok: !result.is_error,
            command_failed: false,
            acted: false,
            tested_files: false,
            changed_files: false,
            only_reported: false,
            result: result.content.clone(),
            elapsed,
        }
    }

    /// Whether a limit on calls counts it.
    pub fn is_counted(&self) -> bool {
        self.ok || self.acted
    }
}

impl Stored for ToolInvoked {
    const NAME: &'static str = "wink.tool_invoked";
    const KIND: SliceKind = SliceKind::Log;
}

/// The run ended, well or badly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PromptExecuted {
    /// The run.
    pub run: RunId,
    /// The validated output, if the run completed.
    pub output: Option<Value>,
    /// The number of model replies.
    pub steps: u32,
    /// The tokens of the whole run.
    pub usage: Usage,
}

impl PromptExecuted {
    /// `run` ended with `output` after `steps` replies that used `usage`.
    pub fn new(run: RunId, output: Option<Value>, steps: u32, usage: Usage) -> Self {
        Self { run, output, steps, usage }
    }
}

impl Stored for PromptExecuted {
    const NAME: &'static str = "wink.prompt_executed";
    const KIND: SliceKind = SliceKind::Log;
}

/// The model is being asked for a reply.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StepStarted {
    /// The step, from 1.
    pub step: u32,
}

impl StepStarted {
    /// `step` started.
    pub fn new(step: u32) -> Self {
        Self { step }
    }
}

/// More of the model's text arrived.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TextStreamed {
    /// The new text alone.
    pub text: String,
}

impl TextStreamed {
    /// `text` arrived.
    pub fn new(text: String) -> Self {
        Self { text }
    }
}

/// A reply arrived whole, and was journalled.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ModelReplied {
    /// The step, from 1.
    pub step: u32,
    /// The tokens of the run so far.
    pub usage: Usage,
}

impl ModelReplied {
    /// The reply of `step` brought the run's total to `usage`.
    pub fn new(step: u32, usage: Usage) -> Self {
        Self { step, usage }
    }
}

/// A call passed its checks, and its tool is about to run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolStarted {
    /// The step that made the call, from 1.
    pub step: u32,
    /// The call.
    pub call: ToolCall,
}

impl ToolStarted {
    /// `call`, made in `step`, started.
    pub fn new(step: u32, call: ToolCall) -> Self {
        Self { step, call }
    }
}

/// A stored run is going on.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Resumed {
    /// The run.
    pub run: RunId,
    /// The steps that it has taken.
    pub steps: u32,
}

impl Resumed {
    /// `run` goes on after `steps`.
    pub fn new(run: RunId, steps: u32) -> Self {
        Self { run, steps }
    }
}

/// The conversation was made smaller.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Compacted {
    /// Its estimated size before.
    pub tokens_before: u64,
    /// Its estimated size now.
    pub tokens_after: u64,
    /// Whether messages were summarised, and not only old tool output cleared.
    pub summarised: bool,
}

impl Compacted {
    /// The conversation went from `tokens_before` to `tokens_after`.
    pub fn new(tokens_before: u64, tokens_after: u64, summarised: bool) -> Self {
        Self { tokens_before, tokens_after, summarised }
    }
}

/// Counted calls that a run's parent or child has made, by tool. Limits on calls count
/// these too, so that delegating is no way round them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallsElsewhere {
    /// How often each tool was called.
    pub counts: BTreeMap<String, usize>,
    /// For each tool that has tested the files, those that have changed them since, and whether they
    /// [only reported](ToolInvoked::only_reported).
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub changers: BTreeMap<String, BTreeMap<String, bool>>,
}

impl Stored for CallsElsewhere {
    const NAME: &'static str = "wink.calls_elsewhere";
    const KIND: SliceKind = SliceKind::Log;
}

/// Those [calls](CallsElsewhere) whose work stands: it is rolled back with a helper's changes. Only
/// these meet a policy that requires a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct WorkElsewhere(pub CallsElsewhere);

impl Stored for WorkElsewhere {
    const NAME: &'static str = "wink.work_elsewhere";
}

impl Event for Compacted {}
impl Event for ModelReplied {}
impl Event for Resumed {}
impl Event for Retry {}
impl Event for StepStarted {}
impl Event for TextStreamed {}
impl Event for ToolStarted {}
