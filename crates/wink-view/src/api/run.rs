//! One run: its prompt, its relatives, and a line for each step.

use std::collections::HashMap;

use serde_json::{Value, json};
use wink_core::RunId;
use wink_journal::Query;
use wink_runtime::{StoredCall, StoredRun, list_runs};
use wink_verify::Proof;

use super::text::preview;
use super::waiting::Waiting;
use super::{Result, catalogue, checks, decisions};
use crate::Viewer;

const MAX_CHILDREN: u32 = 200;

pub(super) async fn outline(viewer: &Viewer, id: &RunId) -> Result<Value> {
    let store = viewer.store()?;
    let run = StoredRun::load(&store, id).await?;
    let mut query = Query::default();
    (query.parent, query.limit) = (Some(id.clone()), Some(MAX_CHILDREN));
    let children = list_runs(&store, query).await?.into_iter().flatten().rev();
    let waiting = Waiting::of(&run, viewer).await?;
    let results: Vec<_> =
        checks::verifications(&run).map(|(step, it)| (step, it["result"].clone())).collect();
    let verifications = results.len();
    let checked: HashMap<_, _> = results.into_iter().collect();
    let steps = run.replies().iter().filter_map(|stored| {
        let step = stored.step?;
        let reply = &stored.reply;
        let finished = finished_in(&run, step);
        let calls = reply.calls().enumerate().map(|(at, call)| {
            let status =
                finished.get(at).map_or_else(|| waiting.call(step, call)["status"].take(), status);
            json!({"name": preview(&call.name, 64), "status": status})
        });
        Some(json!({
            "step": step,
            "text": preview(&reply.text(), 100),
            "model_ms": stored.elapsed_ms,
            "tools_ms": finished.iter().map(|call| call.elapsed_ms).sum::<u64>(),
            "tokens": reply.usage.map(|usage| usage.total()),
            "changes_files": finished.iter().any(|call| call.changes.changes_files()),
            "calls": calls.collect::<Value>(),
            "checked": checked.get(&step),
        }))
    });
    let decisions = decisions::of_run(viewer, &run).await;
    let deferred = run.deferred(&store).await?;
    Ok(json!({
        "summary": run.summary(),
        "waiting": waiting.requests(viewer),
        "resume": waiting.resumption(viewer),
        "decisions": decisions,
        "delivery": delivery(&run),
        "changed_files": run.changes().files().len(),
        "deferred": deferred.iter().map(|call| json!(call.status)).collect::<Value>(),
        "verifications": verifications,
        "proof": Proof::of(&run).map(|it| json!([it.verdict(), it.runs, it.elapsed_ms])),
        "params": run.params(),
        "labels": run.labels(),
        "prompt": run.history().instructions(),
        "tools": run.tools(),
        "children": children.map(|child| catalogue::row(&child, 0)).collect::<Value>(),
        "steps": steps.collect::<Value>(),
    }))
}

/// The latest delivery. A fork has the record of its original, which is not its own.
fn delivery(run: &StoredRun) -> Option<Value> {
    let is_own = |it: &&Value| it.get("run").is_none_or(|of| of == run.summary().id.as_str());
    let record = run.annotation("delivery").filter(is_own)?;
    Some(json!({
        "kind": record["kind"], "url": record["url"], "number": record["number"],
        "reason": record["reason"],
        "is_earlier": record["turn"].as_u64().is_some_and(|turn| turn < run.turns().into()),
    }))
}

pub(super) fn status(done: &StoredCall) -> Value {
    if done.ok && done.command_failed { json!("command_failed") } else { json!(done.status) }
}

pub(super) fn finished_in(run: &StoredRun, step: u32) -> &[StoredCall] {
    let calls = run.calls();
    &calls[calls.partition_point(|c| c.step < step)..calls.partition_point(|c| c.step <= step)]
}
