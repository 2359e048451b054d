//! Deleting runs, with their children.

use std::collections::HashSet;

use crate::deferred::hand_over;
use wink_core::{Digest, RunId};
use wink_fs::{ChangeSet, FileChange, Version};
use wink_journal::{Query, Store, StoreError};

use crate::catalogue::{list_descendants, listing};
use crate::{ReadError, Status, StoredRun, Summary, find_run, list_runs};

type Result<T, E = ReadError> = std::result::Result<T, E>;

/// Deletes a run and its children, but not its forks, and gives their ids. The run itself goes
/// last, so a deletion that was cut short can be repeated.
///
/// # Errors
///
/// Fails if there is no such run, it is running, or it is a child that its parent still needs.
pub async fn delete_run(store: &dyn Store, id: &RunId) -> Result<Vec<RunId>> {
    if listing(store, id).await.is_ok_and(|listing| listing.is_held) {
        return Err(StoreError::Held(id.clone()).into());
    }
    if let Ok(run) = find_run(store, id).await
        && let Some(parent) = run.child_of()
        && find_run(store, parent).await.is_ok_and(|parent| parent.is_resumable())
    {
        return Err(ReadError::Needed { run: id.clone(), parent: parent.clone() });
    }
    // Its spending outlives it. Deleting is the remedy for a damaged store, so it does not depend on this.
    _ = crate::count_spend(store).await;
    hand_over(store, id).await?;
    let children = list_descendants(store, id).await?.into_iter().map(|child| child.id);
    let tree = std::iter::once(id.clone()).chain(children);
    let mut deleted = Vec::new();
    for run in tree.rev() {
        match store.delete(&run).await {
            Ok(()) => deleted.push(run),
            Err(StoreError::NotFound(_)) if run != *id || !deleted.is_empty() => {}
            Err(error) => return Err(error.into()),
        }
    }
    deleted.reverse();
    Ok(deleted)
}

/// The runs whose file changes or deferred calls were never applied, and would be dropped with the run `id`. If it has
/// not completed, some may still lie with its children.
///
/// # Errors
///
/// Fails if it or a child cannot be read.
pub async fn unapplied_work(store: &dyn Store, id: &RunId) -> Result<Vec<RunId>> {
    let run = StoredRun::load(store, id).await?;
    let has_calls = run.deferred(store).await?.iter().any(|call| call.status.is_due());
    let mut holders = Vec::from_iter((has_calls || !run.is_applied()).then(|| id.clone()));
    if run.summary().status == Status::Completed {
        return Ok(holders);
    }
    let mut committed: HashSet<_> = versions(&run).collect();
    let mut is_first = true;
    // A parent comes before its children.
    for child in list_descendants(store, id).await? {
        let is_own = |file: &FileChange| !committed.contains(&version(file));
        // The newest child with work stands for those whose files it took over. Any other is judged by
        // its own files, unless it was applied as a whole.
        let mut child = StoredRun::load_own(store, &child.id).await?;
        if child.was_marked_applied()
            || child.changes().files().any(is_own) && std::mem::take(&mut is_first)
        {
            child = StoredRun::load(store, &child.summary().id).await?;
        }
        if child.changes().files().any(is_own) && !child.is_applied() {
            holders.push(child.summary().id.clone());
        }
        committed.extend(versions(&child));
    }
    Ok(holders)
}

fn version(file: &FileChange) -> (String, Option<Digest>) {
    (file.path().to_owned(), file.after().map(Version::digest))
}

fn versions(run: &StoredRun) -> impl Iterator<Item = (String, Option<Digest>)> {
    run.commits().iter().flat_map(ChangeSet::files).map(version)
}

/// Deletes the runs that `is_unwanted` picks, with their children, and gives their ids. It spares
/// those that are running, cannot be read or have [unapplied work](unapplied_work). A child
/// goes only with its parent.
///
/// # Errors
///
/// Fails if the store does.
pub async fn prune(
    store: &dyn Store,
    is_unwanted: impl FnMut(&Summary) -> bool,
) -> Result<Vec<RunId>> {
    delete_unwanted(store, is_unwanted, true).await
}

/// As [`prune`], but unapplied work goes too.
///
/// # Errors
///
/// Fails if the store does.
pub async fn prune_including_unapplied(
    store: &dyn Store,
    is_unwanted: impl FnMut(&Summary) -> bool,
) -> Result<Vec<RunId>> {
    delete_unwanted(store, is_unwanted, false).await
}

async fn delete_unwanted(
    store: &dyn Store,
    mut is_unwanted: impl FnMut(&Summary) -> bool,
    spares_work: bool,
) -> Result<Vec<RunId>> {
    let mut deleted = Vec::new();
    let runs: Vec<_> = list_runs(store, Query::default()).await?.into_iter().flatten().collect();
    let ids: HashSet<_> = runs.iter().map(|run| &run.id).collect();
    let is_needed = |run: &Summary| run.child_of().is_some_and(|parent| ids.contains(parent));
    for run in runs.iter().filter(|run| !is_needed(run) && is_unwanted(run)) {
        if spares_work && !unapplied_work(store, &run.id).await.is_ok_and(|runs| runs.is_empty()) {
            continue;
        }
        match delete_run(store, &run.id).await {
            Ok(gone) => deleted.extend(gone),
            Err(ReadError::Store(StoreError::Held(_) | StoreError::NotFound(_))) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(deleted)
}
