//! `wink apply`.

use std::collections::HashSet;

use serde_json::{Value, json};
use wink_agents::fs::{self, ApplyError, FileChange};
use wink_agents::launch::{Apply, ApplySettings, LaunchError, Written};
use wink_agents::runtime::Status;

use super::changes::{described, point_to_children};
use super::{branch, deferred};
use crate::Result;
use crate::args::{ApplyArgs, Global};
use crate::exit::Exit;
use crate::failure::Failure;
use crate::terminal::{self, note};

pub(super) async fn apply(args: &ApplyArgs, global: &Global) -> Result<Exit> {
    let launcher = global.launcher();
    let mut settings = ApplySettings::default();
    settings.force = args.force;
    settings.merge = args.merge;
    settings.workspace.clone_from(&args.workspace);
    settings.files_only = args.deferred.files_only;
    settings.accept_changes = args.deferred.accept_changes;
    settings.retry.clone_from(&args.deferred.retry);
    settings.skip.clone_from(&args.deferred.skip);
    settings.definition =
        args.deferred.agent.as_ref().map(|it| launcher.definition(it)).transpose()?;
    let mut apply = launcher.prepare_apply(&args.id, settings).await?;

    point_to_children(apply.run(), global).await?;
    let mut object = match &args.branch {
        Some(name) => branch::commit(apply.run(), name, args, global).await?,
        None => write(&mut apply, args, global).await?,
    };
    let withheld = apply.run().withholds_calls();
    let performed = apply.perform().await;
    if global.json {
        object["deferred"] = json!(performed.as_ref().ok().map(|it| &it.calls));
        terminal::json(&object)?;
    }
    let performed = performed.map_err(|error| Failure {
        exit: Exit::Failed,
        ..Failure::from(error).at("the files are applied, but deferred calls are left")
    })?;
    deferred::report(args, &performed, withheld, global)
}

/// Writes the files and lists them. Gives what `--json` prints of that.
async fn write(apply: &mut Apply, args: &ApplyArgs, global: &Global) -> Result<Value> {
    let Written { changes, applied, origin, .. } = match apply.write_files().await {
        Ok(written) => written,
        Err(error) => return Err(refusal(error, args, global)?),
    };
    let run = apply.run();
    let planned: HashSet<_> = changes.files().map(FileChange::path).collect();
    for file in fs::rebase(&origin, run.commits()).files().filter(|it| !planned.contains(it.path()))
    {
        let path = file.path().escape_debug();
        note(format_args!(
            "note: left {path} as it is, though the run made that change and undid it"
        ));
    }
    let written = applied.written();
    let already = applied.already_applied();
    let object =
        json!({"id": args.id, "written": written, "already_applied": already, "conflicts": []});
    if global.json {
        return Ok(object);
    }
    let status = run.summary().status;
    if written.is_empty() {
        note("nothing is left to write");
    } else {
        let folders = origin.mounts().iter().map(|mount| mount.host_path().display().to_string());
        note(format_args!("wrote to {}", folders.collect::<Vec<_>>().join(", ")));
        if status != Status::Completed {
            note(format_args!(
                "warning: the run's status is `{status}`, so its work may be unfinished"
            ));
        }
    }
    let is_written = |file: &&FileChange| {
        written.binary_search_by(|path| path.as_str().cmp(file.path())).is_ok()
    };
    terminal::report(changes.files().filter(is_written).map(described))?;
    Ok(object)
}

/// Why nothing was written, and the ways around that.
fn refusal(
    error: LaunchError,
    ApplyArgs { id, merge, .. }: &ApplyArgs,
    global: &Global,
) -> Result<Failure> {
    let with = |flag| global.command(format_args!("apply {id} {flag}"));
    let diff = global.command(format_args!("diff {id}"));
    let message = match &error {
        LaunchError::WorkspaceGone(_) => {
            format!("{error}: put it back, or use {diff} or {}", with("--workspace DIR"))
        }
        LaunchError::ChangedSource(_) => format!(
            "{error}: read the change with {diff}, and then use {}",
            with("--accept-changes")
        ),
        LaunchError::Write(ApplyError::SharedCheckout { .. }) => {
            return Ok(format!("{error} with {}", with("--workspace DIR")).into());
        }
        LaunchError::Write(ApplyError::Conflict { paths, .. }) => {
            if global.json {
                terminal::json(
                    &json!({"id": id, "written": [], "already_applied": [], "conflicts": paths}),
                )?;
            }
            let remedy = if *merge {
                "--merge cannot join these edits, so".to_owned()
            } else {
                format!("try {}, or", with("--merge"))
            };
            format!("{error}; {remedy} commit the run's changes with {}", with("--branch NAME"))
        }
        LaunchError::Write(_) => error.to_string(),
        _ => return Ok(error.into()),
    };
    Ok(Failure::new(Exit::Failed, message))
}
