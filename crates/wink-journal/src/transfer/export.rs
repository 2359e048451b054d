//! Writing a run out.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use wink_core::{Digest, RunId};

use super::{BlobLine, FORMAT, Header, IMPORTED, RecordLine, TransferError, VERSION, passed_limit};
use crate::{Query, Read, Record, Result, Store, StoreError};

/// Writes `run` to `out` as JSON Lines, for [`import`](crate::import). A fork is written whole.
///
/// # Errors
///
/// Fails if the run is missing, damaged or too large to be imported, or if `out` fails.
pub async fn export(
    store: &dyn Store,
    run: &RunId,
    out: impl Write + Send,
) -> Result<(), TransferError> {
    // In this order a run that is still growing has every blob that its records name.
    let mut tree = vec![run.clone()];
    let mut next = 0;
    while let Some(parent) = tree.get(next) {
        let found = children(store, parent).await?;
        tree.extend(found.into_iter().filter(|child| child != run));
        next += 1;
    }
    let mut lines = Lines { out, line: 0, total: 0 };
    let mut descendants = Some(tree.len() - 1).filter(|count| *count > 0);
    for run in &tree {
        write_run(store, run, descendants.take(), &mut lines).await?;
    }
    Ok(lines.out.flush()?)
}

/// The runs whose first record says that `parent` started them. Its forks are listed under it too.
async fn children(store: &dyn Store, parent: &RunId) -> Result<Vec<RunId>> {
    let mut children = Vec::new();
    for listing in store.list(Query { parent: Some(parent.clone()), ..Query::default() }).await? {
        let records = store.read(Read::new(listing.run.clone())).await?;
        let first = records.first().and_then(|first| first.body.get().parse::<Value>().ok());
        if first.is_some_and(|first| first["child"]["parent"] == parent.as_str()) {
            children.push(listing.run);
        }
    }
    children.reverse();
    Ok(children)
}

async fn write_run(
    store: &dyn Store,
    run: &RunId,
    descendants: Option<usize>,
    lines: &mut Lines<impl Write>,
) -> Result<(), TransferError> {
    let records = store.read(Read::new(run.clone())).await?;
    let mut digests = store.blobs(run).await?;
    digests.retain(|digest| *digest != Digest::of(IMPORTED));
    digests.sort_unstable();
    let listing = store.list(Query { run: Some(run.clone()), ..Query::default() }).await?.pop();

    lines.write(&Header {
        format: FORMAT.into(),
        version: VERSION,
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
    line: u64,
    total: u64,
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
