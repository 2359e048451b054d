//! `wink diff` and `wink apply`.

use serde_json::{Value, json};
use wink_agents::RunId;
use wink_agents::fs::{self, ApplyError, ChangeKind, ChangeSet, FileChange};

use super::inspect::load;
use crate::args::Global;
use crate::exit::{Exit, Failure};
use crate::terminal;

pub(super) async fn diff(id: &RunId, global: &Global) -> Result<(), Failure> {
    let run = load(id, global).await?;
    let patch = run.changes().patch();
    if !global.json {
        return terminal::result(patch);
    }
    // JSON cannot hold other bytes, and a patch with some replaced would not apply.
    let patch = String::from_utf8(patch).ok();
    terminal::json(&json!({"id": id, "changes": listed(run.changes()), "patch": patch}))
}

pub(super) async fn apply(id: &RunId, global: &Global) -> Result<(), Failure> {
    let run = load(id, global).await?;
    let applied = match fs::apply(run.origin(), run.changes()) {
        Ok(applied) => applied,
        Err(error) => {
            if let (true, ApplyError::Conflict { paths, .. }) = (global.json, &error) {
                let report =
                    json!({"id": id, "written": [], "already_applied": [], "conflicts": paths});
                terminal::json(&report)?;
            }
            return Err(Failure { exit: Exit::Failed, message: error.to_string() });
        }
    };
    let (written, already) = (applied.written(), applied.already_applied());
    if global.json {
        return terminal::json(
            &json!({"id": id, "written": written, "already_applied": already, "conflicts": []}),
        );
    }
    if written.is_empty() {
        terminal::note("nothing is left to write");
    }
    let is_written = |file: &&FileChange| {
        written.binary_search_by(|path| path.as_str().cmp(file.path())).is_ok()
    };
    terminal::report(run.changes().files().filter(is_written).map(described))
}

pub(super) fn listed(changes: &ChangeSet) -> Value {
    changes.files().map(|file| json!({"path": file.path(), "change": verb(file)})).collect()
}

pub(super) fn described(file: &FileChange) -> String {
    format!("{:8} {}", verb(file), file.path().replace('\n', "\\n"))
}

fn verb(file: &FileChange) -> &'static str {
    match file.kind() {
        ChangeKind::Added => "added",
        ChangeKind::Deleted => "deleted",
        _ => "modified",
    }
}
