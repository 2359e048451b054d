//! A run's calls that have no result yet, and what a person can do, or has done, about them.

use serde_json::{Value, json};
use wink_agents::runtime::{CallStatus, Decision, Pending, Status, StoredRun};
use wink_agents::{RunId, ToolCall};

use crate::Result;
use crate::args::Global;
use crate::ending;

/// A child's calls are decided at the root of its tree.
pub(super) struct Waiting<'a> {
    run: &'a StoredRun,
    root: Option<StoredRun>,
}

impl<'a> Waiting<'a> {
    pub(super) async fn of(run: &'a StoredRun, global: &Global) -> Result<Self> {
        let summary = run.summary();
        let root = match summary.child_of().filter(|_| !summary.pending.is_empty()) {
            Some(parent) => Some(global.launcher().load_root(parent).await?.run),
            None => None,
        };
        Ok(Self { run, root })
    }

    /// Each call that waits in the run or below it, with the commands that settle it.
    pub(super) fn requests(&self, global: &Global) -> Value {
        let root = self.root().summary();
        let is_listed =
            |it: &&Pending| self.run.summary().pending.iter().any(|own| own.id == it.id);
        let requests = root.pending.iter().filter(is_listed).map(|request| {
            let words = ending::decision_words(request, &root.id, true);
            json!({
                "tool": request.tool, "arguments": request.arguments, "question": request.question,
                "run": Some(self.maker(request)).filter(|id| **id != self.run.summary().id),
                "commands": words.map(|words| global.command_line(words)),
            })
        });
        requests.collect()
    }

    /// The status and the arguments of `call`, which was made in `step`.
    pub(super) fn call(&self, step: u32, call: &ToolCall) -> (Value, String) {
        let summary = self.run.summary();
        let is_its =
            |it: &Pending| (it.step, &it.call_id, self.maker(it)) == (step, &call.id, &summary.id);
        let as_made = |status| (json!(status), call.arguments.clone());
        if let Some(begun) = self.run.in_doubt().filter(|it| it.id == call.id) {
            let is_running = summary.status == Status::Running;
            let status = if is_running { json!("pending") } else { json!(CallStatus::InDoubt) };
            return (status, begun.arguments);
        }
        match self.root().decisions().find(|(request, _)| is_its(request)) {
            Some((_, Decision::Deny(_))) => as_made("denied"),
            Some((_, Decision::Answer(_))) => as_made("answered"),
            Some((_, Decision::AllowWith(edited))) => {
                (json!("approved_with_edits"), edited.to_string())
            }
            Some(_) => as_made("approved"),
            None if self.root().summary().pending.iter().any(is_its) => as_made("waiting"),
            None => as_made("pending"),
        }
    }

    fn root(&self) -> &StoredRun {
        self.root.as_ref().unwrap_or(self.run)
    }

    fn maker<'b>(&'b self, request: &'b Pending) -> &'b RunId {
        request.run.as_ref().unwrap_or(&self.root().summary().id)
    }
}
