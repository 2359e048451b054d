//! What a model is told of its helper's work.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use wink_core::{Effect, ToolCall};
use wink_fs::{ChangeSet, FileChange};
use wink_prompt::GuardedTool;
use wink_runtime::{Agent, CallStatus, ErrorKind, Outcome, ReadError, Runner, StoredRun};
use wink_session::Snapshot;
use wink_session::events::{CallsElsewhere, ToolInvoked, WorkElsewhere};

use super::Delegation;

/// The most files, and the most outside effects, that are named.
const MAX_LISTED: usize = 50;
const MAX_ARGUMENT_BYTES: usize = 300;

/// The calls that count in a run, and those that stand: its own, and those that it has heard of after the first `skipped`
/// reports. A helper's first is of its parent's own calls.
pub(super) fn successes(state: &Snapshot, skipped: usize) -> (CallsElsewhere, WorkElsewhere) {
    let (calls, work) = (state.slice::<CallsElsewhere>(), state.slice::<WorkElsewhere>());
    let work = work.iter().skip(skipped).map(|work| &work.0);
    let (mut calls, mut work) = (sum(calls.iter().skip(skipped)), sum(work));
    for call in state.slice::<ToolInvoked>().iter() {
        if call.is_counted() {
            *calls.counts.entry(call.name.clone()).or_default() += 1;
        }
        if call.ok || call.command_failed {
            let count = work.counts.entry(call.name.clone()).or_default();
            *count = call.successes_after(*count);
        }
    }
    (calls, WorkElsewhere(work))
}

fn sum<'a>(heard: impl Iterator<Item = &'a CallsElsewhere>) -> CallsElsewhere {
    let mut all = CallsElsewhere::default();
    for (tool, count) in heard.flat_map(|it| &it.counts) {
        *all.counts.entry(tool.clone()).or_default() += count;
    }
    all
}

pub(super) async fn report(
    outcome: &Outcome<String>,
    changes: &ChangeSet,
    agent: &Agent,
    runner: &Runner,
) -> Result<Value, ReadError> {
    let (summary, calls) = (outcome.summary(), outcome.state().slice::<ToolInvoked>());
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

    let tools = agent.prompt().tools().iter().map(GuardedTool::tool);
    let outside =
        tools.filter(|tool| !matches!(tool.effect(), Effect::ReadOnly | Effect::Transactional));
    let outside: Vec<_> = outside.map(|tool| tool.spec().name()).collect();
    let is_whole = outcome.output().is_ok() && summary.cut_short.is_none();
    if !is_whole || calls.iter().any(|call| outside.contains(&call.name.as_str())) {
        let effects = effects(&StoredRun::load(runner.store(), &summary.id).await?, &outside);
        if !effects.is_empty() {
            report["outside_effects"] = effects.into();
        }
    }
    Ok(report)
}

/// The latest calls of the `outside` tools that began to run.
fn effects(run: &StoredRun, outside: &[&str]) -> Vec<Value> {
    let entry = |call: &ToolCall, outcome: &str| {
        let arguments = &call.arguments[..call.arguments.floor_char_boundary(MAX_ARGUMENT_BYTES)];
        json!({"tool": call.name, "arguments": arguments, "outcome": outcome})
    };
    let calls = run.calls().iter().filter(|it| outside.contains(&it.call.name.as_str()));
    let finished = calls.flat_map(|it| {
        let outcome = match it.status {
            // It acts only through its own helper, whose report ends its result.
            CallStatus::Committed | CallStatus::RolledBack if it.call.name == Delegation::TOOL => {
                let text = it.result.text();
                let report = text.lines().last().and_then(|line| line.parse::<Value>().ok());
                return report
                    .and_then(|it| it["outside_effects"].as_array().cloned())
                    .unwrap_or_default();
            }
            CallStatus::Committed => "done",
            CallStatus::RolledBack => "failed",
            CallStatus::InDoubt => "unknown",
            CallStatus::Skipped
                if it.call.name == Delegation::TOOL || it.result.text().contains("in doubt") =>
            {
                "unknown"
            }
            _ => return Vec::new(),
        };
        vec![entry(&it.call, outcome)]
    });
    let mut all: Vec<_> =
        finished.chain(run.in_doubt().map(|call| entry(&call, "unknown"))).collect();
    all.split_off(all.len().saturating_sub(MAX_LISTED))
}
