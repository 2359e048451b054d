//! The JSON that the command line prints, and that the server answers with.

use serde_json::{Value, json};
use wink_core::{RunId, ToolCall, Usage};
use wink_fs::ChangeSet;
use wink_journal::{Query, Store};
use wink_mailbox::Envelope;
use wink_runtime::{StoredCall, StoredRun, list_runs};
use wink_tools::Plan;
use wink_verify::Evidence;

use crate::{LaunchError, Queued, Result};

/// All that is known of `run`, whose request may be `queued`, but for its transcript.
///
/// # Errors
///
/// Fails if the store does, or the run's evidence is damaged.
pub async fn run(store: &dyn Store, run: &StoredRun, queued: Option<&Queued>) -> Result<Value> {
    let evidence = Evidence::of(run).map_err(LaunchError::Proof)?;
    let steps = run.replies().iter().filter(|reply| reply.step.is_some());
    let in_doubt = run.in_doubt().map(|it| json!({"name": it.name, "arguments": arguments(&it)}));
    let state = run.state(&Plan::reducers());
    let unreadable = |cause| LaunchError::State { run: run.summary().id.clone(), source: cause };
    let state = state.map_err(|cause| unreadable(cause.into()))?;
    let mut children = Query::default();
    children.parent = Some(run.summary().id.clone());
    let children = list_runs(store, children).await?.into_iter().flatten();

    let mut object = json!(run.summary());
    object["params"] = run.params().clone().into();
    object["labels"] = run.labels().clone().into();
    object["plan"] = json!(state.latest().map_or(&[][..], Plan::steps));
    object["calls"] = run.calls().iter().map(call).collect();
    object["step_models"] = steps.map(|reply| reply.model.as_str()).collect();
    object["in_doubt"] = json!(in_doubt);
    object["changes"] = changes(run.changes());
    object["ancestors"] = json!(ancestors(store, run).await?);
    object["children"] = children.map(|child| child.id.to_string()).collect();
    object["queue"] = json!(queued.map(|queued| message(&queued.message)));
    object["verification"] = json!(evidence.verification());
    object["baseline"] = json!(evidence.baseline);
    object["proof"] = json!(evidence.proof);
    object["deferred"] = json!(run.deferred(store).await?);
    object["decisions"] = json!(run.decision_log());
    #[cfg(feature = "delivery")]
    {
        object["delivery"] = json!(wink_delivery::Delivered::of(run));
    }
    Ok(object)
}

/// The request `id`, which has no run yet.
pub fn queued(id: &RunId, queued: &Queued) -> Value {
    let mut object = unstarted(id, if queued.is_dead() { "dead" } else { "queued" });
    object["agent"] = json!(queued.agent);
    object["queue"] = message(&queued.message);
    object
}

/// The fields that every run has, for a request that has no run.
pub fn unstarted(id: &RunId, status: &str) -> Value {
    json!({
        "id": id, "status": status, "output": null, "steps": 0, "error": null, "pending": [],
        "usage": Usage::default(),
    })
}

/// Where a queued message stands.
pub fn message(message: &Envelope) -> Value {
    let Envelope { id, state, sent_at, deliveries, attempts, error, died_at, .. } = message;
    json!({
        "id": id, "state": state, "sent_at": sent_at, "deliveries": deliveries,
        "attempts": attempts, "reason": error, "died_at": died_at,
    })
}

/// The path of each changed file, and what happened to it.
pub fn changes(changes: &ChangeSet) -> Value {
    changes.files().map(|it| json!({"path": it.path(), "change": it.kind().to_string()})).collect()
}

/// Its parent, that run's parent and so on, up to one that has none or is deleted.
async fn ancestors(store: &dyn Store, run: &StoredRun) -> Result<Vec<RunId>> {
    let mut found = Vec::new();
    let mut next = run.summary().parent.clone();
    // An id can be used again once its run is deleted, which may close a loop.
    while let Some(id) = next.filter(|id| *id != run.summary().id && !found.contains(id)) {
        let mut query = Query::default();
        query.run = Some(id.clone());
        next = list_runs(store, query).await?.pop().and_then(|parent| parent.ok()?.parent);
        found.push(id);
    }
    Ok(found)
}

/// As JSON, or as the model's text if that is none.
fn arguments(call: &ToolCall) -> Value {
    call.arguments.parse().unwrap_or_else(|_| Value::from(call.arguments.as_str()))
}

fn call(
    StoredCall { step, call, rewritten_from, ok, result, elapsed_ms, .. }: &StoredCall,
) -> Value {
    let mut shown = json!({
        "step": step, "name": call.name, "arguments": arguments(call),
        "ok": ok, "result": result.text(), "elapsed_ms": elapsed_ms,
    });
    if let Some(written) = rewritten_from {
        shown["rewritten_from"] = arguments(written);
    }
    shown
}
