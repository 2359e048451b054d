//! Reading a run in, and checking all of it before any is stored.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, Read};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::to_raw_value;
use wink_core::{Digest, RunId};
use wink_internal::text::without_bom;

use super::{BlobLine, FORMAT, Header, IMPORTED, MAX_LINE, RecordLine, Signature, TransferError};
use super::{SINGLE_VERSION, TREE_VERSION, passed_limit};
use crate::{Append, Epoch, Query, Record, Result, Store, StoreError};

const SEVERAL: &str = "another export begins here: put each in a file of its own";

/// Stores the run that [`export`](crate::export) wrote, all or nothing, under `id` or else its own
/// id, which is returned. The run keeps its parent's name, is not held and has no summary.
///
/// # Errors
///
/// Fails if `input` is not one whole and unaltered export, has a newer format, has a line over
/// 256 MiB or is over 4 GiB, or if the id is taken.
pub async fn import(
    store: &dyn Store,
    input: impl BufRead + Send,
    id: Option<RunId>,
) -> Result<RunId, TransferError> {
    let mut lines = Lines { input, text: String::new(), line: 0, total: 0, blobs: HashMap::new() };
    let header = lines.header()?;
    let descendants = header.descendants.unwrap_or(0);
    let own = header.run.clone();
    let mut root = lines.run(header)?;
    if let Some(id) = id.filter(|id| *id != own) {
        if let Some(reason) = keeps_id(&root.records, descendants > 0) {
            let problem =
                format!("run `{own}` {reason}, so it keeps its id: import it into another store");
            return Err(TransferError::Line { line: 1, problem });
        }
        root.parent = root.parent.filter(|parent| *parent != id);
        root.run = id;
    }
    let run = root.run.clone();
    let mut below = Vec::new();
    let mut tree = HashSet::from([run.clone()]);
    for _ in 0..descendants {
        let header: Header = lines.next("the header of a child")?;
        if !header.parent.as_ref().is_some_and(|it| tree.contains(it))
            || !tree.insert(header.run.clone())
        {
            return Err(lines.error("it is no child of the runs before it: export the run again"));
        }
        below.push(lines.run(header)?);
    }
    if lines.advance()? {
        let surplus = "the header counts fewer lines: remove the rest, or export the run again";
        return Err(lines.error(if lines.signature().is_some() { SEVERAL } else { surplus }));
    }
    if !store.list(Query { run: Some(run.clone()), ..Query::default() }).await?.is_empty() {
        return Err(StoreError::Exists(run).into());
    }
    // The run comes last, so it is never there without its children.
    for child in below {
        add_child(store, child).await?;
    }
    store.append(root).await?;
    Ok(run)
}

/// Why a copy of a run under another id would repeat an effect, if it would.
fn keeps_id(records: &[Record], has_children: bool) -> Option<&'static str> {
    let kinds = || records.iter().rev().map(|record| &*record.kind);
    // A run finds its children by its id, and would do their work again without them.
    if has_children || kinds().any(|kind| kind == "child.spent") {
        return Some("has children");
    }
    let mut in_last_step = kinds().take_while(|kind| *kind != "model.replied");
    in_last_step.any(|kind| kind == "input.given").then_some("has a decision in its latest step")
}

/// One that is there already, and the same, was left by an import that was cut short.
async fn add_child(store: &dyn Store, child: Append) -> Result<()> {
    let sums = |records: &[Record]| (0..).zip(records).map(|(seq, it)| it.checksum(seq)).collect();
    let (run, given): (_, Vec<_>) = (child.run.clone(), sums(&child.records));
    match store.append(child).await {
        Err(StoreError::Exists(_)) if sums(&store.read(crate::Read::new(run)).await?) == given => {
            Ok(())
        }
        added => added.map(drop),
    }
}

/// Whether `run` came by [`import`], or is a fork of one that did. What such a run says of hosts
/// and programs was written by somebody else.
///
/// # Errors
///
/// Fails if the store does.
pub async fn is_imported(store: &dyn Store, run: &RunId) -> Result<bool> {
    Ok(store.blob(run, Digest::of(IMPORTED)).await?.is_some())
}

struct Lines<R> {
    input: R,
    /// The current line.
    text: String,
    line: u64,
    total: u64,
    /// The blobs so far, which later runs only name.
    blobs: HashMap<Digest, Arc<[u8]>>,
}

impl<R: BufRead> Lines<R> {
    fn error(&self, problem: impl Into<String>) -> TransferError {
        TransferError::Line { line: self.line, problem: problem.into() }
    }

    /// Moves to the next line that is not blank, if there is one.
    fn advance(&mut self) -> Result<bool, TransferError> {
        loop {
            let mut bytes = Vec::new();
            let length = self.input.by_ref().take(MAX_LINE + 1).read_until(b'\n', &mut bytes)?;
            self.line += 1;
            self.total += length as u64;
            if let Some(problem) = passed_limit(length as u64, self.total) {
                return Err(self.error(problem));
            }
            self.text = String::from_utf8(bytes).map_err(|_| {
                self.error("it is not UTF-8, or is cut short: save the whole export as UTF-8")
            })?;
            if length == 0 || !self.json().is_empty() {
                return Ok(length > 0);
            }
        }
    }

    fn json(&self) -> &str {
        without_bom(&self.text).trim()
    }

    fn signature(&self) -> Option<Signature> {
        serde_json::from_str(self.json()).ok().filter(|it: &Signature| it.format == FORMAT)
    }

    fn header(&mut self) -> Result<Header, TransferError> {
        if !self.advance()? {
            return Err(self.error("the file is empty: export the run again"));
        }
        match self.signature().map(|signature| signature.version.as_u64()) {
            Some(Some(SINGLE_VERSION | TREE_VERSION) | None) => serde_json::from_str(self.json())
                .map_err(|cause| self.error(format!("the header is damaged: {cause}"))),
            Some(Some(version)) => Err(self.error(format!(
                "it has format `{FORMAT}` version {version}, which needs a newer wink"
            ))),
            None => Err(self.error(format!(
                "this is not a wink export, which has one JSON object on each line \
                 and begins with {{\"format\":\"{FORMAT}\""
            ))),
        }
    }

    fn next<T: DeserializeOwned>(&mut self, what: &str) -> Result<T, TransferError> {
        let cut = format!("the file is cut short, at {what}: export the run again");
        if !self.advance()? {
            return Err(self.error(cut));
        }
        serde_json::from_str(self.json()).map_err(|cause| match self.signature() {
            Some(_) => self.error(SEVERAL),
            None if cause.is_eof() => self.error(cut),
            None => {
                // Its own line number is always 1.
                let cause = cause.to_string().replace(" at line 1 column ", " at column ");
                self.error(format!("expected {what} ({cause}): export the run again"))
            }
        })
    }

    /// The run that `header` begins.
    fn run(&mut self, header: Header) -> Result<Append, TransferError> {
        let records = (0..header.records).map(|seq| self.record(seq)).collect::<Result<_, _>>()?;
        let mut append = Append::new(header.run, Epoch::FIRST, 0, records);
        let mut digests = HashSet::new();
        for _ in 0..header.blobs {
            let (digest, bytes) = self.blob()?;
            if !digests.insert(digest) {
                return Err(self.error("it repeats a blob: export the run again"));
            }
            append.blobs.push((digest, bytes));
        }
        let mark = Digest::of(IMPORTED);
        append.blobs.extend(digests.insert(mark).then(|| (mark, IMPORTED.into())));
        append.parent = header.parent.filter(|parent| *parent != append.run);
        (append.sync, append.release, append.is_uncounted) = (true, true, true);
        Ok(append)
    }

    fn record(&mut self, expected: u64) -> Result<Record, TransferError> {
        let RecordLine { seq, kind, version, required, at, body, checksum } =
            self.next(&format!("record {expected}"))?;
        if seq != expected {
            let problem = format!("expected record {expected}, not {seq}: export the run again");
            return Err(self.error(problem));
        }
        let is_intact = |record: &Record| checksum.is_none_or(|sum| sum == record.checksum(seq));
        let record = Record { kind, version, required, at, body };
        if is_intact(&record) {
            return Ok(record);
        }
        // Where a tool has only changed spacing or escapes, writing the body anew undoes that.
        let body = serde_json::from_str(record.body.get()).and_then(|it: Value| to_raw_value(&it));
        body.ok().map(|body| Record { body, ..record }).filter(is_intact).ok_or_else(|| {
            self.error(
                "the record has changed since the export, as when a JSON tool rounds numbers or \
                 sorts keys: import the original, or remove `checksum` to accept the change",
            )
        })
    }

    fn blob(&mut self) -> Result<(Digest, Arc<[u8]>), TransferError> {
        let BlobLine { blob, text, base64 } = self.next("a blob")?;
        let bytes = match (text, base64) {
            (Some(text), _) => Some(text.into_owned().into_bytes()),
            (None, Some(base64)) => BASE64_STANDARD.decode(base64).ok(),
            (None, None) => {
                let earlier = self.blobs.get(&blob).map(|bytes| (blob, Arc::clone(bytes)));
                let lacking = "no line before it has the blob's contents: export the run again";
                return earlier.ok_or_else(|| self.error(lacking));
            }
        };
        match bytes.filter(|bytes| Digest::of(bytes) == blob) {
            Some(bytes) => Ok((blob, Arc::clone(self.blobs.entry(blob).or_insert(bytes.into())))),
            None => Err(self.error("the blob does not match its digest: export the run again")),
        }
    }
}
