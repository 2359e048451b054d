//! Every request that waits for a person, and what a person reads before approving a delivery.

use serde_json::{Value, json};
use wink_core::RunId;
use wink_journal::Query;
use wink_runtime::{StoredRun, list_runs};

use super::{Result, changes, checks, waiting};
use crate::Viewer;

/// A run's status does not matter: one that has completed may wait for its delivery to be approved.
pub(super) async fn all(viewer: &Viewer) -> Result<Value> {
    let (mut runs, mut unreadable) = (Vec::new(), 0);
    for run in list_runs(&viewer.store()?, Query::default()).await? {
        match run {
            // A child's requests are among those of its root.
            Ok(run) if run.pending.is_empty() || run.child_of().is_some() => {}
            Ok(run) => runs.push(run),
            Err(_) => unreadable += 1,
        }
    }
    let runs = runs.iter().rev().map(|run| {
        let requests = run.pending.iter().map(|it| waiting::request(viewer, &run.id, it));
        json!({
            "id": run.id, "agent": run.agent, "status": run.status, "updated_at": run.updated_at,
            "steps": run.steps + run.child_steps, "requests": requests.collect::<Value>(),
        })
    });
    Ok(json!({"runs": runs.collect::<Value>(), "unreadable": unreadable}))
}

/// The run is read once, so that the diff, the checks and the output are of the same moment.
pub(super) async fn result(viewer: &Viewer, id: &RunId) -> Result<Value> {
    let store = viewer.store()?;
    let run = StoredRun::load(&store, id).await?;
    Ok(json!({
        "output": run.summary().output,
        "changes": changes::of_run(&run, &store).await?,
        "checks": checks::of_run(viewer, &run),
    }))
}
