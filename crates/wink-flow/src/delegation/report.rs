//! What a model is told of its helper's work.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use wink_core::{Effect, RunId, ToolCall};
use wink_fs::{ChangeSet, FileChange};
use wink_prompt::GuardedTool;
use wink_runtime::DeferredCall;
use wink_runtime::{Agent, CallStatus, ErrorKind, Outcome, ReadError, Runner, StoredRun};
use wink_session::events::{CallsElsewhere, ToolInvoked, WorkElsewhere};
use wink_session::{Snapshot, WorkTally};

use super::Delegation;

/// The most files, and the most outside effects, that are named.
const MAX_LISTED: usize = 50;
const MAX_ARGUMENT_BYTES: usize = 300;

/// The calls that count in a run, and those that stand. It looks at each only once.
pub(super) struct CallTally {
    counted: CallsElsewhere,
    work: WorkTally,
    /// How many of the run's own calls it has passed, and how many reports of others' calls.
    calls: usize,
    reports: usize,
}

impl CallTally {
    /// Unless it `inherits`, what the run's parent had done is left out.
    pub(super) fn new(inherits: bool) -> Self {
        let work = WorkTally::new(inherits);
        Self { counted: CallsElsewhere::default(), work, calls: 0, reports: (!inherits).into() }
    }

    /// Those of `state`, which must be the state that it was last given or a later one.
    pub(super) fn advance(&mut self, state: &Snapshot) -> (CallsElsewhere, WorkElsewhere) {
        let reports = state.slice::<CallsElsewhere>();
        for (tool, count) in reports.after(self.reports).flat_map(|it| &it.counts) {
            *self.counted.counts.entry(tool.clone()).or_default() += count;
        }
        let calls = state.slice::<ToolInvoked>();
        for call in calls.after(self.calls).filter(|call| call.is_counted()) {
            *self.counted.counts.entry(call.name.clone()).or_default() += 1;
        }
        (self.calls, self.reports) = (calls.len(), reports.len());
        (self.counted.clone(), self.work.advance(state).clone())
    }
}

/// Adds what a helper that was cut short has not heard of itself: its call in doubt, and all the
/// calls of its own helpers that never reported.
pub(super) async fn add_unreported(
    calls: &mut CallsElsewhere,
    helper: &RunId,
    runner: &Runner,
) -> Result<(), ReadError> {
    let mut pending = vec![helper.clone()];
    while let Some(id) = pending.pop() {
        let run = StoredRun::load_own(runner.store(), &id).await?;
        let has_run = |status| {
            matches!(status, CallStatus::Committed | CallStatus::RolledBack | CallStatus::InDoubt)
        };
        let finished = run.calls().iter().filter(|it| id != *helper && has_run(it.status));
        for tool in finished.map(|it| it.call.name.clone()).chain(run.in_doubt().map(|it| it.name))
        {
            *calls.counts.entry(tool).or_default() += 1;
        }
        let has_reported = |child: &RunId| {
            id == *helper && run.calls().iter().any(|it| it.child.as_ref() == Some(child))
        };
        let children = wink_runtime::list_children(runner.store(), &id).await?.into_iter();
        pending.extend(children.map(|child| child.id).filter(|child| !has_reported(child)));
    }
    Ok(())
}

pub(super) async fn report(
    outcome: &Outcome<String>,
    changes: &ChangeSet,
    agent: &Agent,
    runner: &Runner,
) -> Result<Value, ReadError> {
    let summary = outcome.summary();
    let calls = outcome.state().slice::<ToolInvoked>();
    let mut counts = BTreeMap::<&str, [usize; 2]>::new();
    for call in calls.iter() {
        counts.entry(&call.name).or_default()[usize::from(!call.ok || call.command_failed)] += 1;
    }
    let counts = counts
        .into_iter()
        .map(|(tool, [ok, failed])| json!({"tool": tool, "ok": ok, "failed": failed}));
    let (status, result) = match (outcome.output(), summary.cut_short) {
        (Ok(text), None) => ("completed", text.clone()),
        (Ok(text), Some(ErrorKind::Deadline)) => ("timeout", text.clone()),
        (Ok(text), Some(ErrorKind::Stalled)) => ("stalled", text.clone()),
        (Ok(text), Some(_)) => ("max_steps", text.clone()),
        (Err(error), _) if error.kind == ErrorKind::Cancelled => ("cancelled", error.message),
        (Err(error), _) => ("failed", error.message),
    };
    let mut report = json!({"status": status, "result": result, "id": summary.id, "calls": counts.collect::<Value>()});
    if summary.cut_short.is_some() {
        report["note"] = "It reached its limit, so this result is partial.".into();
    }
    if changes.changes_files() {
        let key = if outcome.output().is_ok() { "changed_files" } else { "discarded_files" };
        report[key] = changes.files().take(MAX_LISTED).map(FileChange::path).collect();
    }

    let deferred = outcome.state().slice::<DeferredCall>();
    if !deferred.is_empty() {
        let key = if outcome.output().is_ok() { "queued_calls" } else { "discarded_calls" };
        report[key] = deferred.iter().take(MAX_LISTED).map(|call| call.tool.as_str()).collect();
    }

    let tools = agent.prompt().tools().iter().map(GuardedTool::tool);
    let outside = tools.filter(|tool| {
        !matches!(tool.effect(), Effect::ReadOnly | Effect::Transactional | Effect::Deferred)
    });
    let outside: Vec<_> = outside.map(|tool| tool.spec().name()).collect();
    let is_whole = outcome.output().is_ok() && summary.cut_short.is_none();
    if !is_whole || calls.iter().any(|call| outside.contains(&call.name.as_str())) {
        let effects = effects(runner, &summary.id, &outside).await?;
        if !effects.is_empty() {
            report["outside_effects"] = effects.into();
        }
    }
    Ok(report)
}

/// The latest calls of the `outside` tools that began to run, in the run `id` and its helpers.
async fn effects(runner: &Runner, id: &RunId, outside: &[&str]) -> Result<Vec<Value>, ReadError> {
    let entry = |call: &ToolCall, outcome: &str| {
        let arguments = &call.arguments[..call.arguments.floor_char_boundary(MAX_ARGUMENT_BYTES)];
        json!({"tool": call.name, "arguments": arguments, "outcome": outcome})
    };
    let run = StoredRun::load_own(runner.store(), id).await?;
    let mut all = Vec::new();
    for stored in run.calls().iter().filter(|it| outside.contains(&it.call.name.as_str())) {
        let delegates = stored.call.name == Delegation::TOOL;
        match (&stored.child, stored.status) {
            (Some(helper), _) => all.extend(Box::pin(effects(runner, helper, outside)).await?),
            (None, CallStatus::Committed) => all.push(entry(&stored.call, "done")),
            (None, CallStatus::RolledBack) if !delegates => all.push(entry(&stored.call, "failed")),
            (None, CallStatus::InDoubt) => all.push(entry(&stored.call, "unknown")),
            (None, CallStatus::Skipped) if delegates => all.push(entry(&stored.call, "unknown")),
            _ => {}
        }
    }
    all.extend(run.in_doubt().map(|call| entry(&call, "unknown")));
    Ok(all.split_off(all.len().saturating_sub(MAX_LISTED)))
}
