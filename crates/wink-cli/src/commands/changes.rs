//! `wink diff`, and how changes are listed.

use serde_json::json;
use wink_agents::RunId;
use wink_agents::fs::FileChange;
use wink_agents::launch::json;
use wink_agents::runtime::{Status, StoredRun, Summary, unapplied_work};

use crate::args::Global;
use crate::terminal::{self, counted};
use crate::{Result, logging};

pub(super) async fn diff(id: &RunId, global: &Global) -> Result<()> {
    let run = global.load(id).await?;
    let patch = run.changes().patch();
    point_to_children(&run, global).await?;
    let deferred = run.deferred(&global.existing_store()?).await?;
    if !global.json {
        let due = deferred.iter().filter(|call| call.status.is_due()).count();
        if due > 0 {
            let show = global.command(format_args!("show {id}"));
            let calls = counted(due, "deferred call");
            logging::advice(format!("note: `apply` would also perform {calls}: see {show}"));
        }
        return terminal::result(patch);
    }
    // JSON cannot hold other bytes, and a patch with some replaced would not apply.
    let patch = String::from_utf8(patch).ok();
    terminal::json(
        &json!({"id": id, "changes": json::changes(run.changes()), "patch": patch, "deferred": deferred}),
    )
}

/// Names the children whose changes have not reached `run`, and so are in neither its patch nor an apply.
pub(super) async fn point_to_children(run: &StoredRun, global: &Global) -> Result<()> {
    let Summary { id, status, .. } = run.summary();
    if *status != Status::Completed {
        let holders = unapplied_work(&global.existing_store()?, id).await;
        for child in holders.iter().flatten().filter(|holder| *holder != id) {
            let diff = global.command(format_args!("diff {child}"));
            logging::advice(format!("note: the child {child} has changes of its own: see {diff}"));
        }
    }
    Ok(())
}

pub(super) fn described(file: &FileChange) -> String {
    format!("{:8} {}", file.kind().to_string(), file.path().replace('\n', "\\n"))
}
