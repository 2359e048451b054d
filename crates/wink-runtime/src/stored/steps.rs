//! The replies and calls of a stored run.

use serde::Serialize;
use wink_core::{Content, Digest, Reply, RunId, Timestamp, ToolCall};
use wink_fs::ChangeSet;

#[cfg(doc)]
use super::StoredRun;
use crate::Refusal;
use crate::journal::{NotRunReason, ToolFinished};

/// One reply that a [`StoredRun`] paid for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StoredReply {
    /// Its step, from 1. A reply to a tool, a check or a request for a summary has none.
    pub step: Option<u32>,
    /// The name of the model that gave it.
    pub model: String,
    /// How many messages of the [transcript](StoredRun::transcript) came before it.
    pub position: usize,
    /// The [digest](wink_core::Request::digest) of its request, if it has no step.
    pub request: Option<Digest>,
    /// What the model said.
    pub reply: Reply,
    /// When it arrived.
    pub at: Timestamp,
    /// The time since the record before it, in milliseconds, which is how long it was waited for.
    pub elapsed_ms: u64,
}

/// One finished call of a [`StoredRun`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StoredCall {
    /// The step that made it, from 1.
    pub step: u32,
    /// What the model asked for, with any change that a person or a policy made to the arguments.
    pub call: ToolCall,
    /// The call as the model wrote it, if a policy has rewritten its arguments.
    pub rewritten_from: Option<ToolCall>,
    /// Whether it succeeded, and so committed.
    pub ok: bool,
    /// Whether it ran a command that exited with an error.
    pub command_failed: bool,
    /// What the model was told.
    pub result: Content,
    /// How long it took, in milliseconds.
    pub elapsed_ms: u64,
    /// What became of it.
    pub status: CallStatus,
    /// Why the gateway refused it, or rolled back its changes.
    pub refusal: Option<Refusal>,
    /// The helper that it started, if it delegated.
    pub child: Option<RunId>,
    /// The file changes that it committed.
    pub changes: ChangeSet,
    /// What followed its result: the sections that it opened, and feedback.
    pub notes: Vec<String>,
}

/// What became of a [`StoredCall`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallStatus {
    /// It ran, and succeeded.
    Committed,
    /// It ran and failed, so its changes to state and files were dropped.
    RolledBack,
    /// It did not run, for its name, its arguments or a policy.
    Refused,
    /// It did not run, as a person denied it.
    Denied,
    /// It began before a crash, and may have had its effect.
    InDoubt,
    /// A message came before it could run.
    Skipped,
}

impl StoredCall {
    pub(super) fn new(
        step: u32,
        call: &ToolCall,
        finished: &ToolFinished,
        changes: ChangeSet,
        had_started: bool,
    ) -> Self {
        let ToolFinished { ok, elapsed_ms, .. } = *finished;
        let status = match finished.not_run {
            None if ok => CallStatus::Committed,
            None => CallStatus::RolledBack,
            Some(NotRunReason::Refused) => CallStatus::Refused,
            Some(NotRunReason::Denied) => CallStatus::Denied,
            Some(NotRunReason::InDoubt) => CallStatus::InDoubt,
            Some(NotRunReason::Skipped) if had_started => CallStatus::InDoubt,
            Some(NotRunReason::Skipped) => CallStatus::Skipped,
        };
        let opened = Some(finished.opened.clone()).filter(|text| !text.is_empty());
        let feedback = finished.feedback.iter().map(|given| given.feedback.to_string());
        let notes = opened.into_iter().chain(feedback).collect();
        Self {
            step,
            call: finished.edit.apply(call).into_owned(),
            rewritten_from: finished.edit.is_rewritten.then(|| call.clone()),
            ok,
            command_failed: finished.command_failed,
            result: finished.content.clone(),
            elapsed_ms,
            status,
            refusal: finished.refusal,
            child: finished.child.clone(),
            changes,
            notes,
        }
    }
}
