//! Reading a run back, with neither its definition nor its host folder.

use std::collections::HashMap;

use serde_json::{Map, Value};
use wink_core::{Content, History, RunId, ToolCall};
use wink_fs::{ChangeSet, Origin, Workspace};
use wink_journal::{Query, Read, Store};

use super::codec::decode;
use super::{Entry, RunStarted, ToolFinished};
use crate::machine::Machine;
use crate::{ReadError, Summary};

/// A run as its journal tells it.
#[derive(Debug)]
pub struct StoredRun {
    summary: Summary,
    started: RunStarted,
    machine: Machine,
    calls: Vec<StoredCall>,
    changes: ChangeSet,
    has_intent: bool,
}

/// One finished call of a [`StoredRun`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StoredCall {
    /// The step that made it, from 1.
    pub step: u32,
    /// What the model asked for.
    pub call: ToolCall,
    /// Whether it succeeded, and so committed.
    pub ok: bool,
    /// What the model was told.
    pub result: Content,
    /// How long it took, in milliseconds.
    pub elapsed_ms: u64,
}

impl StoredRun {
    /// Reads the run `id` from `store`.
    ///
    /// # Errors
    ///
    /// Fails if there is no such run, or it is damaged or was written by a newer release.
    pub async fn load(store: &dyn Store, id: &RunId) -> Result<Self, ReadError> {
        let Journal { summary, started, entries } = Journal::read(store, id).await?;
        let (mut machine, mut calls, files) = (Machine::default(), Vec::new(), Workspace::new());
        let mut has_intent = false;
        for entry in entries {
            has_intent |= matches!(entry, Entry::ToolStarted(_));
            if let Entry::ToolFinished(finished) = &entry {
                has_intent = false;
                let ToolFinished { ok, elapsed_ms, .. } = **finished;
                let call = machine.pending().first().cloned();
                let call = call.ok_or_else(|| damaged(id, "a result follows no call"))?;
                let (step, result) = (machine.steps(), finished.content.clone());
                calls.push(StoredCall { step, call, ok, result, elapsed_ms });
                files.merge(&load_changes(store, id, finished).await?);
            }
            machine.apply(entry);
        }
        Ok(Self { summary, started, machine, calls, changes: files.staged(), has_intent })
    }

    /// Its id, status, output and usage.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The params that it was given.
    pub fn params(&self) -> &Map<String, Value> {
        &self.started.params
    }

    /// The [labels](crate::Run::label) that it was given.
    pub fn labels(&self) -> &Map<String, Value> {
        &self.started.labels
    }

    /// The conversation, as the model saw it.
    pub fn history(&self) -> &History {
        self.machine.history()
    }

    /// Its finished calls, in order.
    pub fn calls(&self) -> &[StoredCall] {
        &self.calls
    }

    /// A call that began to act on the outside world, and whose end was never recorded.
    pub fn in_doubt(&self) -> Option<&ToolCall> {
        self.machine.pending().first().filter(|_| self.has_intent)
    }

    /// How its files differ from their originals.
    pub fn changes(&self) -> &ChangeSet {
        &self.changes
    }

    /// Where its workspace came from, and so where its changes apply.
    pub fn origin(&self) -> &Origin {
        &self.started.workspace
    }
}

/// The summaries of the runs in `store`, newest first. A run that cannot be read is an error in
/// its place, and hides no other.
///
/// # Errors
///
/// Fails if the store cannot list its runs.
pub async fn list_runs(
    store: &dyn Store,
    query: Query,
) -> Result<Vec<Result<Summary, ReadError>>, ReadError> {
    let mut summaries = Vec::new();
    for listing in store.list(query).await? {
        // Only a run that has ended has a stored summary.
        summaries.push(
            match listing.summary.and_then(|json| serde_json::from_str(json.get()).ok()) {
                Some(summary) => Ok(summary),
                None => Journal::read(store, &listing.run).await.map(|journal| journal.summary),
            },
        );
    }
    Ok(summaries)
}

struct Journal {
    summary: Summary,
    started: RunStarted,
    /// What followed the start.
    entries: Vec<Entry>,
}

impl Journal {
    async fn read(store: &dyn Store, id: &RunId) -> Result<Self, ReadError> {
        let mut journal: Option<Self> = None;
        for record in store.read(Read::new(id.clone())).await? {
            match (decode(store, id, &record).await?, &mut journal) {
                (Some(Entry::RunStarted(started)), None) => {
                    let summary = Summary::new(id.clone(), &started, record.at);
                    journal = Some(Self { summary, started: *started, entries: Vec::new() });
                }
                (Some(entry), Some(journal)) => {
                    journal.summary.apply(&entry, record.at, journal.started.prices);
                    journal.entries.push(entry);
                }
                (Some(_), None) => break,
                (None, _) => {}
            }
        }
        journal.ok_or_else(|| damaged(id, "its first record is missing"))
    }
}

async fn load_changes(
    store: &dyn Store,
    id: &RunId,
    finished: &ToolFinished,
) -> Result<ChangeSet, ReadError> {
    let mut blobs = HashMap::new();
    for digest in finished.changes.digests() {
        blobs.insert(digest, store.blob(id, digest).await?);
    }
    let changes = finished.changes.load(|digest| blobs.get(digest).cloned().flatten());
    changes.map_err(|missing| damaged(id, &missing.to_string()))
}

fn damaged(run: &RunId, reason: &str) -> ReadError {
    ReadError::Damaged { run: run.clone(), reason: reason.to_owned() }
}
