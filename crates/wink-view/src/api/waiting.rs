//! A run's calls that have no result yet, and what a person can do, or has done, about them.

use serde_json::{Value, json};
use wink_core::{RunId, ToolCall};
use wink_runtime::{Decision, Pending, Status, StoredRun};

use super::Result;
use crate::Viewer;

/// `pending`, which waits in the run `root`, with the command that consents and the one that refuses.
pub(super) fn request(viewer: &Viewer, root: &RunId, pending: &Pending) -> Value {
    let consent = match &pending.question {
        None => format!("approve {root}"),
        Some(question) if question.fields.is_empty() => format!("answer {root} TEXT"),
        Some(_) => format!("answer {root} JSON"),
    };
    let commands = [consent, format!("deny {root}")]
        .map(|words| viewer.command_line(format_args!("{words} --call {}", pending.id)));
    json!({
        "id": pending.id, "step": pending.step, "tool": pending.tool, "arguments": pending.arguments,
        "rewritten_from": pending.rewritten_from, "question": pending.question, "run": pending.run,
        "commands": commands,
    })
}

/// A child's calls are decided at the root of its tree.
pub(super) struct Waiting<'a> {
    run: &'a StoredRun,
    root: Option<StoredRun>,
}

impl<'a> Waiting<'a> {
    pub(super) async fn of(run: &'a StoredRun, viewer: &Viewer) -> Result<Self> {
        let summary = run.summary();
        let root = match summary.child_of().filter(|_| !summary.pending.is_empty()) {
            Some(parent) => Some(viewer.launcher.load_root(parent).await?.run),
            None => None,
        };
        Ok(Self { run, root })
    }

    /// Each call that waits in the run or below it, with the commands that settle it.
    pub(super) fn requests(&self, viewer: &Viewer) -> Value {
        let root = self.root().summary();
        let is_listed =
            |it: &&Pending| self.run.summary().pending.iter().any(|own| own.id == it.id);
        let requests = root.pending.iter().filter(is_listed).map(|pending| {
            let mut shown = request(viewer, &root.id, pending);
            shown["run"] =
                json!(Some(self.maker(pending)).filter(|id| **id != self.run.summary().id));
            shown
        });
        requests.collect()
    }

    /// The command that takes the run on, if it waits and every call is decided.
    pub(super) fn resumption(&self, viewer: &Viewer) -> Option<String> {
        let root = self.root().summary();
        let is_decided = root.status == Status::Waiting && root.pending.is_empty();
        is_decided.then(|| viewer.command_line(format_args!("resume {}", root.id)))
    }

    /// `call`, which was made in `step`, as it now stands.
    pub(super) fn call(&self, step: u32, call: &ToolCall) -> Value {
        let summary = self.run.summary();
        let is_its =
            |it: &Pending| (it.step, &it.call_id, self.maker(it)) == (step, &call.id, &summary.id);
        let mut shown = json!({"name": call.name, "arguments": call.arguments});
        let begun = self.run.in_doubt().filter(|it| it.id == call.id);
        let decision = self.root().decisions().find(|(request, _)| is_its(request));
        let waiting = self.root().summary().pending.iter().find(|it| is_its(it));
        let request = waiting.or(decision.map(|(request, _)| request));
        if let Some(request) = request.filter(|it| it.rewritten_from.is_some()) {
            shown["arguments"] = request.arguments.to_string().into();
        }
        shown["status"] = match (begun, decision.map(|(_, decision)| decision)) {
            (Some(begun), _) => {
                shown["arguments"] = begun.arguments.into();
                if summary.status == Status::Running { "pending" } else { "in_doubt" }
            }
            (_, Some(Decision::Deny(reason) | Decision::DenyTool(reason))) => {
                shown["said"] = reason.as_str().into();
                "denied"
            }
            (_, Some(Decision::Answer(answer))) => {
                shown["said"] = answer.clone();
                "answered"
            }
            (_, Some(Decision::AllowWith(edited))) => {
                shown["arguments"] = edited.to_string().into();
                "approved_with_edits"
            }
            (_, Some(_)) => "approved",
            _ if waiting.is_some() => "waiting",
            _ => "pending",
        }
        .into();
        shown
    }

    fn root(&self) -> &StoredRun {
        self.root.as_ref().unwrap_or(self.run)
    }

    fn maker<'b>(&'b self, request: &'b Pending) -> &'b RunId {
        request.run.as_ref().unwrap_or(&self.root().summary().id)
    }
}
