//! `wink diff` and `wink apply`.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};
use wink_agents::RunId;
use wink_agents::fs::{self, ApplyError, ChangeKind, ChangeSet, FileChange, Mount, MountOrigin};
use wink_agents::fs::{Origin, Workspace, WorkspaceBuilder};
use wink_agents::runtime::{Status, StoredRun, Summary, unapplied_work};
use wink_agents::verify::check_applicable;

use crate::args::{ApplyArgs, Global};
use crate::exit::Exit;
use crate::failure::Failure;
use crate::terminal::{self, note};
use crate::{Result, logging};

pub(super) async fn diff(id: &RunId, global: &Global) -> Result<()> {
    let run = global.load(id).await?;
    let patch = run.changes().patch();
    point_to_children(&run, global).await?;
    if !global.json {
        return terminal::result(patch);
    }
    // JSON cannot hold other bytes, and a patch with some replaced would not apply.
    let patch = String::from_utf8(patch).ok();
    terminal::json(&json!({"id": id, "changes": listed(run.changes()), "patch": patch}))
}

pub(super) async fn apply(args: &ApplyArgs, global: &Global) -> Result<()> {
    let id = &args.id;
    let run = global.load(&args.id).await?;
    if !args.force
        && let Err(fault) = check_applicable(&global.existing_store()?, &run).await
    {
        let message = format!("{fault}, so nothing was written: give --force to apply it as it is");
        return Err(Failure::new(Exit::Failed, message));
    }
    if let Some(name) = &args.branch {
        point_to_children(&run, global).await?;
        return super::branch::commit(&run, name, args, global).await;
    }
    let origin = match &args.workspace {
        Some(folder) => moved(run.origin(), folder)?,
        None => run.origin().clone(),
    };
    let mounts = origin.mounts();
    let root = mounts.iter().find(|mount| mount.at().is_empty()).map(MountOrigin::host_path);
    let elsewhere = global.command(format_args!("apply {id} --workspace DIR"));
    if let Some(root) = root.filter(|root| run.changes().changes_files() && !root.exists()) {
        let diff = global.command(format_args!("diff {id}"));
        let remedy = format!("put it back, or use {diff} or {elsewhere}");
        let message = format!("the run's workspace, {}, is gone: {remedy}", root.display());
        return Err(Failure::new(Exit::Failed, message));
    }
    let store = global.existing_store()?;
    let mut changes = fs::rebase(&origin, &run.commits_to_apply(&store).await);
    if args.merge {
        changes = fs::merge(&origin, &changes);
    }
    let applied = match fs::apply(&origin, &changes) {
        Ok(applied) => applied,
        Err(error @ ApplyError::SharedCheckout { .. }) => {
            return Err(format!("{error} with {elsewhere}").into());
        }
        Err(error) => return Err(refusal(&error, args, global)?),
    };
    // Without the mark, `prune` keeps the run, and a later apply names what it leaves.
    _ = run.mark_applied(&store).await;
    let planned: HashSet<_> = changes.files().map(FileChange::path).collect();
    for file in fs::rebase(&origin, run.commits()).files().filter(|it| !planned.contains(it.path()))
    {
        let path = file.path().escape_debug();
        note(format_args!(
            "note: left {path} as it is, though the run made that change and undid it"
        ));
    }
    point_to_children(&run, global).await?;
    let written = applied.written();
    let already = applied.already_applied();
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

/// Why nothing was written, and for a conflict, the ways around it.
fn refusal(
    error: &ApplyError,
    ApplyArgs { id, merge, .. }: &ApplyArgs,
    global: &Global,
) -> Result<Failure> {
    let ApplyError::Conflict { paths, .. } = error else {
        return Ok(Failure::new(Exit::Failed, error));
    };
    if global.json {
        terminal::json(
            &json!({"id": id, "written": [], "already_applied": [], "conflicts": paths}),
        )?;
    }
    let [merging, branch] =
        ["--merge", "--branch NAME"].map(|flag| global.command(format_args!("apply {id} {flag}")));
    let remedy = if *merge {
        "--merge cannot join these edits, so".to_owned()
    } else {
        format!("try {merging}, or")
    };
    Ok(Failure::new(
        Exit::Failed,
        format!("{error}; {remedy} commit the run's changes with {branch}"),
    ))
}

/// Names the children whose changes have not reached `run`, and so are in neither its patch nor an apply.
async fn point_to_children(run: &StoredRun, global: &Global) -> Result<()> {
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

/// `origin` with `root` at its root, and without the mounts that this machine lacks.
fn moved(origin: &Origin, root: &Path) -> Result<Origin> {
    let others = origin.mounts().iter().filter(|m| !m.at().is_empty() && m.host_path().exists());
    let others = others.map(|mount| Mount::new(mount.host_path()).at(mount.at()));
    let mounts = others.chain([Mount::new(root).at("/")]);
    let workspace = mounts.fold(Workspace::builder(), WorkspaceBuilder::mount).build()?;
    origin.hidden().iter().for_each(|path| workspace.hide(path));
    Ok(workspace.origin())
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
