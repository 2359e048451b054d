//! `wink apply --branch`.

use std::path::Path;

use serde_json::{Value, json};
use wink_agents::fs::{Branch, BranchError, Omission};
use wink_agents::runtime::StoredRun;
use wink_agents::verify::{commit_message, forbidden_paths};

use super::changes::described;
use crate::Result;
use crate::args::{ApplyArgs, Global};
use crate::exit::Exit;
use crate::failure::Failure;
use crate::terminal::{self, note};

/// Commits the changes of `run` to the new branch `name`, in the repository that `args` name or in its own.
/// Gives what `--json` prints of that.
pub(super) async fn commit(
    run: &StoredRun,
    name: &str,
    args: &ApplyArgs,
    global: &Global,
) -> Result<Value> {
    let (id, store) = (&run.summary().id, global.existing_store()?);
    let uncommitted = run.uncommitted(&store).await?;
    let message = commit_message(run)?;
    let branch = Branch::new(name).concealing(forbidden_paths(&store, run).await?);
    let (branch, folder) =
        (args.include.iter().fold(branch, Branch::including), args.workspace.as_deref());
    let create = |folder: Option<&Path>| {
        folder.into_iter().fold(branch.clone(), Branch::in_repository).create(
            run.changes(),
            uncommitted.as_ref(),
            &message,
        )
    };
    let committed = match create(folder) {
        Err(BranchError::Elsewhere(_)) if folder.is_none() => create(Some(Path::new("."))),
        committed => committed,
    };
    let committed = committed.map_err(|error| {
        let flag = match error {
            BranchError::Elsewhere(_) | BranchError::MissingCommit { .. } => {
                " (--workspace names another)"
            }
            BranchError::Secret(_) => " (with --include PATH)",
            _ => "",
        };
        Failure::new(Exit::Failed, format!("{error}{flag}"))
    })?;
    // Without the mark, `prune` keeps the run.
    _ = run.mark_applied(&store).await;
    for (path, why) in &committed.left_out {
        note(format_args!(
            "warning: left out the uncommitted {}, which {why}",
            path.escape_debug()
        ));
    }
    if committed.left_out.values().any(|why| matches!(why, Omission::Secret | Omission::Concealed))
    {
        note("note: if the branch needs such a file, make another with --include PATH");
    }
    if uncommitted.is_none() && committed.uncommitted.is_some() {
        note(
            "warning: the run did not record your uncommitted changes, so the branch has today's: test it again",
        );
    }
    let object = json!({
            "id": id,
            "branch": name,
            "commit": committed.commit,
            "base": committed.base,
            "uncommitted": committed.uncommitted,
            "left_out": committed.left_out,
            "changes": wink_agents::launch::json::changes(run.changes()),
    });
    if global.json {
        return Ok(object);
    }
    if let Some(first) = &committed.uncommitted {
        note(format_args!(
            "your uncommitted changes come first, as a commit of their own: see `git show --stat {first:.12}`"
        ));
    }
    let (commit, repository) = (&committed.commit, committed.repository.display());
    note(if committed.is_new {
        format!("committed {commit:.12} to the branch {name} in {repository}")
    } else {
        format!("the branch {name} already has these changes")
    });
    terminal::report(run.changes().files().map(described))?;
    Ok(object)
}
