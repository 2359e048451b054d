//! Listing, cancelling and pruning the runs of a store.

use serde_json::{Map, Value};
use wink_core::{Clock, RunId};
use wink_journal::{Claim, Listing, Query, Store, StoreError};

use crate::journal::{Entry, Journal, Ledger, RunEnded, RunStarted, Writer, migrate};
use crate::{ErrorDetail, ErrorKind, ReadError, RunError, Status, Summary, SystemClock};

type Result<T, E = ReadError> = std::result::Result<T, E>;

/// The summaries of the runs in `store`, newest first. A run that cannot be read is an error in
/// its place, and hides no other. Journals that are not runs, such as eval reports, are left out.
///
/// # Errors
///
/// Fails if the store cannot list its runs.
pub async fn list_runs(
    store: &dyn Store,
    mut query: Query,
) -> Result<Vec<Result<Summary, ReadError>>> {
    let wanted = query.limit.map_or(usize::MAX, |limit| limit as usize);
    loop {
        let listings = store.list(query.clone()).await?;
        let has_more = query.limit.is_some_and(|limit| listings.len() >= limit as usize);
        let mut summaries = Vec::new();
        for listing in listings {
            match summary(store, listing).await {
                Err(ReadError::NotARun { .. }) => {}
                Ok(run) if !query.matches(&run.agent, run.started_at) => {}
                read => summaries.push(read),
            }
            if summaries.len() == wanted {
                break;
            }
        }
        if summaries.len() == wanted || !has_more {
            return Ok(summaries);
        }
        // What was left out does not count.
        query.limit = query.limit.and_then(|limit| limit.checked_mul(2));
    }
}

async fn summary(store: &dyn Store, listing: Listing) -> Result<Summary> {
    let stored = listing.summary.and_then(|json| migrate::summary(json.get()));
    // A summary is stored only when a writer lets go, and so is behind while one is at work.
    if let Some(summary) = stored.filter(|summary| summary.status != Status::Running) {
        return Ok(summary);
    }
    let summary = Journal::read(store, &listing.run).await?.ledger.summary;
    Ok(if listing.is_held { summary } else { summary.unheld() })
}

/// The summary of the run `id`. Unless it is at work, its journal need not be read for this.
///
/// # Errors
///
/// Fails if there is no such run, or it cannot be read.
pub async fn find_run(store: &dyn Store, id: &RunId) -> Result<Summary> {
    summary(store, listing(store, id).await?).await
}

pub(crate) async fn listing(store: &dyn Store, id: &RunId) -> Result<Listing, StoreError> {
    let mut query = Query::default();
    query.run = Some(id.clone());
    store.list(query).await?.pop().ok_or_else(|| StoreError::NotFound(id.clone()))
}

/// Stops the run `id` and its children, whichever process has them, and gives its summary. A run that has
/// [finished](Summary::is_finished) is left as it is.
///
/// From this moment on its process can journal nothing, and so starts no outside effect. Its work
/// is kept, and it can still be resumed.
///
/// # Errors
///
/// Fails if there is no such run, or it cannot be read or written.
pub async fn cancel(store: &dyn Store, id: &RunId) -> Result<Summary> {
    let summary = cancel_one(store, id, true).await?;
    for child in list_descendants(store, id).await?.iter().filter(|child| !child.is_finished()) {
        cancel_one(store, &child.id, false).await?;
    }
    Ok(summary)
}

async fn cancel_one(store: &dyn Store, id: &RunId, is_named: bool) -> Result<Summary> {
    let mut claim = Claim::new(id.clone());
    claim.take_over = true;
    let (mut writer, _) = Writer::claim(store, claim).await?;
    let run = writer.summary();
    let is_direct = is_named && run.child.is_some();
    let is_firmer =
        is_direct && run.cause() == Some(ErrorKind::Cancelled) && run.error_detail().is_none();
    if !run.is_finished() || is_firmer {
        writer.close(&[cancellation(writer.summary(), is_direct)], SystemClock.now()).await?;
    }
    Ok(writer.summary().clone())
}

/// The stages and helpers of the run `id`, as far as they can be read. Forks are not children.
///
/// # Errors
///
/// Fails if the store cannot list its runs.
pub async fn list_children(store: &dyn Store, id: &RunId) -> Result<Vec<Summary>> {
    let mut query = Query::default();
    query.parent = Some(id.clone());
    let listed = list_runs(store, query).await?.into_iter().flatten();
    Ok(listed.filter(|run| run.child.is_some()).collect())
}

/// The [children](list_children) of the run `id`, and theirs. Parents come first.
///
/// # Errors
///
/// Fails if the store cannot list its runs.
pub async fn list_descendants(store: &dyn Store, id: &RunId) -> Result<Vec<Summary>> {
    let mut found = Vec::<Summary>::new();
    let mut pending = vec![id.clone()];
    while let Some(parent) = pending.pop() {
        // Imports could make a cycle of runs.
        for child in list_children(store, &parent).await?.into_iter().filter(|run| run.id != *id) {
            pending.push(child.id.clone());
            found.push(child);
        }
    }
    Ok(found)
}

/// Stores a run of `agent`, named `ns/key`, that was cancelled before it began, so that whoever
/// comes to start it [can tell](crate::IfStored::ResumeUnlessCancelled). If it has begun, it is [cancelled](cancel).
///
/// # Errors
///
/// Fails if the store does.
pub async fn cancel_unstarted(
    store: &dyn Store,
    id: &RunId,
    agent: &str,
    params: Map<String, Value>,
    labels: Map<String, Value>,
) -> Result<Summary> {
    let ((ns, key), now) = (agent.rsplit_once('/').unwrap_or(("", agent)), SystemClock.now());
    let mut started =
        RunStarted { ns: ns.into(), key: key.into(), params, ..RunStarted::default() };
    started.config.labels = labels;
    let mut writer = Writer::create(store, Ledger::new(id.clone(), &started, now));
    let entries = [Entry::RunStarted(Box::new(started)), cancellation(writer.summary(), false)];
    match writer.close(&entries, now).await {
        Err(StoreError::Exists(_)) => cancel(store, id).await,
        closed => Ok(closed.map(|()| writer.summary().clone())?),
    }
}

fn cancellation(run: &Summary, is_of_child: bool) -> Entry {
    let cancelled = if is_of_child {
        RunError::new(ErrorKind::Cancelled, "the child run was cancelled, and does not go on")
            .with_detail(ErrorDetail::ChildCancelled)
    } else {
        RunError::new(ErrorKind::Cancelled, "the run was cancelled")
    };
    Entry::RunEnded(RunEnded::new(Err(cancelled), run.working_ms))
}
