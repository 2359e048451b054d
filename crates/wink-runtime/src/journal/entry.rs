//! The bodies of journal records. Their serde forms are permanent: see `specs/journal.md`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wink_core::{Content, Digest, Effect, Limits, Prices, Profile, Reply, RunId};
use wink_core::{ToolCall, ToolSpec};
use wink_fs::{Manifest, Origin, Uncommitted};
use wink_prompt::{Feedback, Fingerprint, ToolChanges};
use wink_session::StoredEvent;

use super::{ChildOrigin, ChildSpent, FlowNoted};
use crate::{Decision, Pending, Refusal, Result, RunError, RunKind, Status};

/// One thing that happened in a run.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum Entry {
    RunStarted(Box<RunStarted>),
    RunResumed(Box<RunConfig>),
    RunForked(Box<RunForked>),
    PromptRendered(PromptRendered),
    MessageAdded(MessageAdded),
    ModelReplied(Reply),
    ModelConsulted(ModelConsulted),
    InputRequested(Box<InputRequested>),
    InputGiven(InputGiven),
    InputPostponed(InputPostponed),
    ToolStarted(ToolStarted),
    ToolFinished(Box<ToolFinished>),
    HistoryCompacted(HistoryCompacted),
    CheckFinished(CheckFinished),
    ChildSpent(ChildSpent),
    FlowNoted(Box<FlowNoted>),
    RunEnded(RunEnded),
}

impl Entry {
    /// The reply that it holds, which was paid for.
    pub(crate) fn reply(&self) -> Option<&Reply> {
        match self {
            Self::ModelReplied(reply) => Some(reply),
            Self::ModelConsulted(consulted) => Some(&consulted.reply),
            _ => None,
        }
    }

    /// The file changes that it holds.
    pub(crate) fn changes(&self) -> Option<&Manifest> {
        match self {
            Self::RunStarted(started) => Some(&started.changes),
            Self::ToolFinished(finished) => Some(&finished.changes),
            Self::FlowNoted(noted) => Some(&noted.changes),
            _ => None,
        }
    }

    pub(super) fn changes_mut(&mut self) -> Option<&mut Manifest> {
        match self {
            Self::RunStarted(started) => Some(&mut started.changes),
            Self::ToolFinished(finished) => Some(&mut finished.changes),
            Self::FlowNoted(noted) => Some(&mut noted.changes),
            _ => None,
        }
    }

    /// The user's uncommitted work, if it ends a run that has some.
    pub(super) fn uncommitted(&self) -> Option<&Uncommitted> {
        let Self::RunEnded(ended) = self else { return None };
        ended.uncommitted.as_deref()
    }

    /// The blobs in which the files that it names are packed.
    pub(super) fn packed_blobs(&self) -> impl Iterator<Item = Digest> {
        let changed = self.changes().into_iter().flat_map(Manifest::packed_blobs);
        changed.chain(self.uncommitted().into_iter().flat_map(Uncommitted::packed_blobs))
    }

    /// The events that it holds, if any, and whether they reach more than log slices.
    pub(crate) fn events(&self) -> Option<(&[StoredEvent], bool)> {
        let (events, ok) = match self {
            Self::RunStarted(started) => (&started.events, true),
            Self::PromptRendered(prompt) => (&prompt.events, true),
            Self::ToolFinished(finished) => (&finished.events, finished.ok),
            Self::CheckFinished(checked) => (&checked.events, false),
            Self::FlowNoted(noted) => (&noted.events, true),
            _ => return None,
        };
        (!events.is_empty()).then_some((events, ok))
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct RunStarted {
    pub(crate) ns: String,
    pub(crate) key: String,
    pub(crate) params: Map<String, Value>,
    #[serde(flatten)]
    pub(crate) config: RunConfig,
    /// The initial state.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) events: Vec<StoredEvent>,
    /// The files that were staged already.
    #[serde(default, skip_serializing_if = "Manifest::is_empty")]
    pub(crate) changes: Manifest,
    /// The caller's first message, if it is for the run's attempts, or if the model has to choose
    /// chapters before it can be added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) message: Option<Content>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) child: Option<ChildOrigin>,
    /// The agent whose spending it counts as, if that is not its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) charged_to: Option<String>,
    /// Absent from the records of the first release, whose wording is now that for small models.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) profile: Option<Profile>,
}

/// The settings of one execution of a run. Each resumption records its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RunConfig {
    /// Absent from the records of the first release, which [`super::migrate`] completes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) kind: Option<RunKind>,
    /// The only tools that the run may call. A resumption without it keeps the earlier list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) allowlist: Option<Vec<String>>,
    pub(crate) model: String,
    pub(crate) definition: Fingerprint,
    pub(crate) limits: Limits,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) prices: Option<Prices>,
    /// The models that may take over, each with its prices.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) fallback_prices: BTreeMap<String, Prices>,
    pub(crate) workspace: Origin,
    /// On a resumption, these are laid over the earlier ones.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub(crate) labels: Map<String, Value>,
    /// On a resumption, this replaces the [latest message's](MessageAdded::allowed_tools).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) allowed_tools: Option<Vec<String>>,
    /// All the tools that the run has gained and lost so far.
    #[serde(default, skip_serializing_if = "ToolChanges::is_empty")]
    pub(crate) tool_changes: ToolChanges,
}

impl RunConfig {
    /// The prices of the model that gave `reply`.
    pub(crate) fn prices_of(&self, reply: &Reply) -> Option<&Prices> {
        let of_fallback = reply.model.as_ref().and_then(|model| self.fallback_prices.get(model));
        of_fallback.or(self.prices.as_ref())
    }
}

/// A fork's first record of its own. Those before it are its parent's.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RunForked {
    /// The latest limits of its parent, and that run's latest allowlist.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) limits: Option<Limits>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) allowlist: Option<Vec<String>>,
    pub(crate) parent: RunId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) model: Option<String>,
    /// What is to drive it.
    pub(crate) kind: Option<RunKind>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub(crate) labels: Map<String, Value>,
}

/// Apart from [`RunStarted`] so that runs with one long prompt share one blob. It comes again when
/// a run is resumed on a changed definition.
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
    /// The model is made to answer, since it was getting nowhere.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_forced: bool,
    /// The only tools that may be called until the caller's next message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) allowed_tools: Option<Vec<String>>,
}

impl MessageAdded {
    pub(crate) fn from_user(content: Content, allowed_tools: Option<Vec<String>>) -> Self {
        Self {
            purpose: Purpose::User,
            content,
            shows_schema: false,
            wants_answer: false,
            is_forced: false,
            allowed_tools,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Purpose {
    /// Sets the model to work, in the words of the prompt.
    Request,
    /// Sets the model to work, in the words of the caller.
    User,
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
    /// Has the model try again what blocked it, as the run has been resumed.
    Unblock,
    /// Gives a helper its last turn, as it has no steps left.
    OutOfSteps,
    /// Gives a helper its last turn, as it has no time left.
    OutOfTime,
}

/// A reply that is no part of the conversation: to a tool, a check, the chapter policy or a request
/// for a summary. If the run is killed meanwhile, the same request is answered from here.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ModelConsulted {
    /// The place in the latest reply of the call that asked, if a call did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) index: Option<usize>,
    pub(crate) request: Digest,
    pub(crate) reply: Reply,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct InputRequested {
    /// The call's place in the latest reply, unless the request is a child's or a flow's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) index: Option<usize>,
    pub(crate) request: Pending,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct InputGiven {
    /// The [`Pending::id`] that it settles.
    pub(crate) id: String,
    pub(crate) decision: Decision,
    /// Who decided, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) by: Option<String>,
}

/// The end of a wait for a handler that decided nothing.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct InputPostponed {
    /// The [`Pending::id`] that stays open.
    pub(crate) id: String,
}

/// The intent to act on the outside world, written before the tool runs.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ToolStarted {
    /// The call's place in the latest reply, from 0.
    pub(crate) index: usize,
    pub(crate) effect: Effect,
    pub(crate) idempotency_key: String,
    #[serde(flatten)]
    pub(crate) edit: Edit,
}

/// How a call differs from what the model wrote.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Edit {
    /// The arguments that it runs with, if they are not the model's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) arguments: Option<String>,
    /// Whether those are a policy's, and not a person's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_rewritten: bool,
}

impl Edit {
    /// The model's `call`, as it runs.
    pub(crate) fn apply<'c>(&self, call: &'c ToolCall) -> Cow<'c, ToolCall> {
        let edited = |arguments| Cow::Owned(ToolCall::new(&call.id, &call.name, arguments));
        self.arguments.as_ref().map_or(Cow::Borrowed(call), edited)
    }

    pub(crate) fn is_personal(&self) -> bool {
        self.arguments.is_some() && !self.is_rewritten
    }
}

/// A call's result, events and file changes, which commit by being in one record.
#[derive(Debug, Default, Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent fields of a stored form")]
pub(crate) struct ToolFinished {
    pub(crate) index: usize,
    pub(crate) ok: bool,
    pub(crate) content: Content,
    pub(crate) elapsed_ms: u64,
    /// Why the tool gave no result of its own.
    #[serde(rename = "unrun", skip_serializing_if = "Option::is_none")]
    pub(crate) not_run: Option<NotRunReason>,
    /// Why the gateway refused the call, or the changes that it made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) refusal: Option<Refusal>,
    /// The child run that the result reports on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) child: Option<RunId>,
    /// What the model is shown in place of `content`, if the result must not be stored.
    #[serde(skip)]
    pub(crate) unstored: Option<Content>,
    #[serde(flatten)]
    pub(crate) edit: Edit,
    /// The earlier step in which the same call had the same result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) repeats: Option<u32>,
    /// Whether the failure ends the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) fatal: bool,
    /// It ran a command that failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) command_failed: bool,
    /// It ran a fixed command on the staged files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) tested_files: bool,
    /// It repeats a call, and its result differs in noise.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_near_repeat: bool,
    /// If the call failed, these reach only log slices.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) events: Vec<StoredEvent>,
    #[serde(default, skip_serializing_if = "Manifest::is_empty")]
    pub(crate) changes: Manifest,
    /// The files that have come to count against a mount's `max_bytes`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) loaded: Vec<String>,
    /// The sections that the call opened, which follow its result, and the tools that they add.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) opened: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) tools: Vec<ToolSpec>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) feedback: Vec<GivenFeedback>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NotRunReason {
    /// By the gateway: for its name, its arguments or a policy.
    Refused,
    /// By a person.
    Denied,
    /// It began before a crash, and may have had its effect.
    InDoubt,
    /// A message from the caller came before it could run, or be retried.
    Skipped,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct GivenFeedback {
    /// The provider's place among the prompt's.
    pub(crate) provider: usize,
    pub(crate) feedback: Feedback,
}

/// How to make the conversation smaller. The first message always stays.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct HistoryCompacted {
    /// The place in the conversation from which messages are kept.
    pub(crate) kept_from: usize,
    /// What replaces the earlier ones, and any earlier summary. Without it they stay, and only their
    /// tool output is cleared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) summary: Option<String>,
    /// The size to which the results that are kept are cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max_result_bytes: Option<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) reminders: Vec<String>,
}

/// What the completion checks logged, whatever their verdict.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct CheckFinished {
    pub(crate) events: Vec<StoredEvent>,
    /// Whether this is the run's baseline: the checks have looked at the untouched files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_baseline: bool,
    /// What the model is told of that, at the end of its first message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) note: Option<String>,
    /// How long a check has just waited for a person, which was no working time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) waited_ms: Option<u64>,
}

/// The end of an attempt. A resumption may follow.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RunEnded {
    pub(crate) status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) output: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<RunError>,
    pub(crate) working_ms: u64,
    /// The user's uncommitted work, if the run has changes to lay over it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) uncommitted: Option<Box<Uncommitted>>,
}

impl RunEnded {
    pub(crate) fn is_cancellation(&self) -> bool {
        self.error.as_ref().is_some_and(|error| error.kind == crate::ErrorKind::Cancelled)
    }

    pub(crate) fn new(result: Result<Value>, working_ms: u64) -> Self {
        let status =
            result.as_ref().map_or_else(|error| error.kind.status(), |_| Status::Completed);
        let error = result.as_ref().err().filter(|_| status != Status::Waiting).cloned();
        Self { status, output: result.ok(), error, working_ms, uncommitted: None }
    }
}
