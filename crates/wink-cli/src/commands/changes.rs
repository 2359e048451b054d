//! `wink diff` and `wink apply`.

use serde_json::{Value, json};
use wink_agents::RunId;
use wink_agents::fs::{self, ApplyError, ChangeKind, ChangeSet, FileChange};
use wink_agents::runtime::{Status, StoredRun};

use crate::args::Global;
use crate::exit::{Exit, Failure};
use crate::setup::load;
use crate::terminal::{self, note};

pub(super) async fn diff(id: &RunId, global: &Global) -> Result<(), Failure> {
    let run = load(id, global).await?;
    let patch = run.changes().patch();
    if let Some(folder) = folder_in_repository(&run).filter(|_| !patch.is_empty()) {
        // Without the flag, git passes over the patch in silence.
        note(format_args!(
            "note: the workspace is a subfolder of its repository, so git needs \
             `git apply --directory={folder:?}`"
        ));
    }
    if !global.json {
        return terminal::result(patch);
    }
    // JSON cannot hold other bytes, and a patch with some replaced would not apply.
    let patch = String::from_utf8(patch).ok();
    terminal::json(&json!({"id": id, "changes": listed(run.changes()), "patch": patch}))
}

pub(super) async fn apply(id: &RunId, global: &Global) -> Result<(), Failure> {
    let run = load(id, global).await?;
    let mounts = run.origin().mounts();
    let gone = mounts.iter().find(|mount| mount.at().is_empty() && !mount.host_path().exists());
    if let Some(mount) = gone.filter(|_| run.changes().changes_files()) {
        let folder = mount.host_path().display();
        let diff = global.command(format_args!("diff {id}"));
        let message = format!("the run's workspace, {folder}, is gone: put it back, or use {diff}");
        return Err(Failure { exit: Exit::Failed, message });
    }
    let changes = fs::rebase(run.origin(), run.commits());
    let applied = match fs::apply(run.origin(), &changes) {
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
    let status = run.summary().status;
    if written.is_empty() {
        note("nothing is left to write");
    } else {
        let folders: Vec<_> = mounts.iter().map(|m| m.host_path().display().to_string()).collect();
        note(format_args!("wrote to {}", folders.join(", ")));
        if status != Status::Completed {
            note(format_args!(
                "warning: the run's status is `{status}`, so its work may be unfinished"
            ));
        }
    }
    let is_written = |file: &&FileChange| {
        written.binary_search_by(|path| path.as_str().cmp(file.path())).is_ok()
    };
    terminal::report(changes.files().filter(is_written).map(described))
}

/// Where the root mount lies in its git repository, unless it is the top.
fn folder_in_repository(run: &StoredRun) -> Option<String> {
    let root = run.origin().mounts().iter().find(|mount| mount.at().is_empty())?.host_path();
    let top = root.ancestors().find(|folder| folder.join(".git").exists())?;
    Some(root.strip_prefix(top).ok()?.to_str()?.to_owned()).filter(|folder| !folder.is_empty())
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
