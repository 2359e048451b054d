//! Writing a run out.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use wink_core::{Digest, RunId};

use super::{BlobLine, FORMAT, Header, IMPORTED, RecordLine, TransferError};
use super::{SINGLE_VERSION, TREE_VERSION, passed_limit};
use crate::{Query, Read, Record, Result, Store, StoreError};

/// Writes `run` and the runs below it to `out` as JSON Lines, just as they are stored, for
/// [`import`](crate::import). A fork is written whole.
///
/// # Errors
///
/// Fails if the run is missing, damaged or too large to be imported, or if `out` fails. It refuses
/// a child whose first files are [stored with a run above it](TransferError::SharedFiles). The
/// runtime's `export` writes any run.
pub async fn export(
    store: &dyn Store,
    run: &RunId,
    out: impl Write + Send,
) -> Result<(), TransferError> {
    let first = first_body(store, run).await?;
    if let Some(files) = first["child"]["files"].as_str().and_then(|it| it.parse().ok())
        && store.blob(run, files).await?.is_none()
    {
        return Err(TransferError::SharedFiles { run: run.clone() });
    }
    // In this order a run that is still growing has every blob that its records name.
    let tree = run_tree(store, run).await?;
    let mut descendants = Some(tree.len() - 1).filter(|count| *count > 0);
    let version = if descendants.is_some() { TREE_VERSION } else { SINGLE_VERSION };
    let mut lines = Lines { out, version, line: 0, total: 0, blobs: HashSet::new() };
    for run in &tree {
        write_run(store, run, descendants.take(), &mut lines).await?;
    }
    Ok(lines.out.flush()?)
}

/// The runs that an [`export`] of `run` holds: itself, and then those below it, each after its parent.
///
/// # Errors
///
/// Fails if the store does.
pub async fn run_tree(store: &dyn Store, run: &RunId) -> Result<Vec<RunId>> {
    let mut tree = vec![run.clone()];
    let mut next = 0;
    while let Some(parent) = tree.get(next) {
        let found = children(store, parent).await?;
        tree.extend(found.into_iter().filter(|child| child != run));
        next += 1;
    }
    Ok(tree)
}

/// The runs whose first record says that `parent` started them. Its forks are listed under it too.
async fn children(store: &dyn Store, parent: &RunId) -> Result<Vec<RunId>> {
    let mut children = Vec::new();
    for listing in store.list(Query { parent: Some(parent.clone()), ..Query::default() }).await? {
        if first_body(store, &listing.run).await?["child"]["parent"] == parent.as_str() {
            children.push(listing.run);
        }
    }
    children.reverse();
    Ok(children)
}

/// The body of the first record of `run`, or else null.
async fn first_body(store: &dyn Store, run: &RunId) -> Result<Value> {
    let records = store.read(Read::new(run.clone())).await?;
    let first = records.first().and_then(|first| first.body.get().parse::<Value>().ok());
    let mut first = first.unwrap_or_default();
    // A long body is in a blob.
    if let Some(blob) = first["blob"].as_str().and_then(|it| it.parse().ok()) {
        let bytes = store.blob(run, blob).await?.unwrap_or_default();
        first = serde_json::from_slice(&bytes).unwrap_or_default();
    }
    Ok(first)
}

async fn write_run(
    store: &dyn Store,
    run: &RunId,
    descendants: Option<usize>,
    lines: &mut Lines<impl Write>,
) -> Result<(), TransferError> {
    let records = store.read(Read::new(run.clone())).await?;
    let mut digests: BTreeSet<_> = store.blobs(run).await?.into_iter().collect();
    digests.remove(&Digest::of(IMPORTED));
    let listing = store.list(Query { run: Some(run.clone()), ..Query::default() }).await?.pop();

    lines.write(&Header {
        format: FORMAT.into(),
        version: lines.version,
        run: run.clone(),
        parent: listing.and_then(|listing| listing.parent),
        records: records.len() as u64,
        blobs: digests.len() as u64,
        descendants,
    })?;
    for (seq, mut record) in (0..).zip(records) {
        // In JSON a line break can only be spacing.
        if record.body.get().contains(['\n', '\r']) {
            let body = RawValue::from_string(record.body.get().replace(['\n', '\r'], " "));
            record.body = body.map_err(io::Error::from)?;
        }
        let checksum = Some(record.checksum(seq));
        let Record { kind, version, required, at, body } = record;
        lines.write(&RecordLine { seq, kind, version, required, at, body, checksum })?;
    }
    for blob in digests {
        if !lines.blobs.insert(blob) {
            lines.write(&BlobLine { blob, text: None, base64: None })?;
            continue;
        }
        let bytes = store.blob(run, blob).await?.filter(|bytes| Digest::of(bytes) == blob);
        let bytes = bytes.ok_or_else(|| {
            StoreError::Damaged(format!(
                "run `{run}` is damaged: blob {blob} is missing or altered; \
                 delete the run, or restore the store from a backup"
            ))
        })?;
        let text = str::from_utf8(&bytes).ok().map(Into::into);
        let base64 = text.is_none().then(|| BASE64_STANDARD.encode(&bytes));
        lines.write(&BlobLine { blob, text, base64 })?;
    }
    Ok(())
}

struct Lines<W> {
    out: W,
    version: u64,
    line: u64,
    total: u64,
    /// The blobs whose contents have been written.
    blobs: HashSet<Digest>,
}

impl<W: Write> Lines<W> {
    fn write(&mut self, value: &impl Serialize) -> Result<(), TransferError> {
        let mut bytes = serde_json::to_vec(value).map_err(io::Error::from)?;
        bytes.push(b'\n');
        self.line += 1;
        self.total += bytes.len() as u64;
        match passed_limit(bytes.len() as u64, self.total) {
            Some(problem) => Err(TransferError::Line { line: self.line, problem }),
            None => Ok(self.out.write_all(&bytes)?),
        }
    }
}
