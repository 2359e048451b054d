//! Between entries and records.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::from_slice;
use serde_json::value::to_raw_value;
use wink_core::{Digest, RunId, Timestamp};
use wink_journal::{Record, Store};

use super::Entry;
use crate::ReadError;

/// A body longer than this is stored as a blob.
const MAX_INLINE_BYTES: usize = 8 << 10;

const RUN_STARTED: &str = "run.started";
const PROMPT_RENDERED: &str = "prompt.rendered";
const MESSAGE_ADDED: &str = "message.added";
const MODEL_REPLIED: &str = "model.replied";
const MODEL_CONSULTED: &str = "model.consulted";
const TOOL_STARTED: &str = "tool.started";
const TOOL_FINISHED: &str = "tool.finished";
const RUN_ENDED: &str = "run.ended";

pub(super) type Blobs = Vec<(Digest, Arc<[u8]>)>;

/// Stands in for a body that is in a blob.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Spilled {
    blob: Digest,
}

pub(super) fn encode(
    entry: &Entry,
    at: Timestamp,
    blobs: &mut Blobs,
) -> serde_json::Result<Record> {
    let kind = match entry {
        Entry::RunStarted(_) => RUN_STARTED,
        Entry::PromptRendered(_) => PROMPT_RENDERED,
        Entry::MessageAdded(_) => MESSAGE_ADDED,
        Entry::ModelReplied(_) => MODEL_REPLIED,
        Entry::ModelConsulted(_) => MODEL_CONSULTED,
        Entry::ToolStarted(_) => TOOL_STARTED,
        Entry::ToolFinished(_) => TOOL_FINISHED,
        Entry::RunEnded(_) => RUN_ENDED,
    };
    let mut body = to_raw_value(entry)?;
    if body.get().len() > MAX_INLINE_BYTES {
        let blob = Digest::of(body.get());
        blobs.push((blob, body.get().as_bytes().into()));
        body = to_raw_value(&Spilled { blob })?;
    }
    Ok(Record::new(kind, at, body))
}

/// Gives `None` for a record that is unknown but not required.
pub(super) async fn decode(
    store: &dyn Store,
    run: &RunId,
    record: &Record,
) -> Result<Option<Entry>, ReadError> {
    let parse: fn(&[u8]) -> serde_json::Result<Entry> = match (&*record.kind, record.version) {
        (RUN_STARTED, 1) => |body| from_slice(body).map(Entry::RunStarted),
        (PROMPT_RENDERED, 1) => |body| from_slice(body).map(Entry::PromptRendered),
        (MESSAGE_ADDED, 1) => |body| from_slice(body).map(Entry::MessageAdded),
        (MODEL_REPLIED, 1) => |body| from_slice(body).map(Entry::ModelReplied),
        (MODEL_CONSULTED, 1) => |body| from_slice(body).map(Entry::ModelConsulted),
        (TOOL_STARTED, 1) => |body| from_slice(body).map(Entry::ToolStarted),
        (TOOL_FINISHED, 1) => |body| from_slice(body).map(Entry::ToolFinished),
        (RUN_ENDED, 1) => |body| from_slice(body).map(Entry::RunEnded),
        (kind, version) if record.required => {
            return Err(ReadError::NewerFormat { run: run.clone(), kind: kind.into(), version });
        }
        _ => return Ok(None),
    };
    let damaged = |reason| ReadError::Damaged { run: run.clone(), reason };
    let inline = record.body.get().as_bytes();
    let entry = match from_slice(inline) {
        Ok(Spilled { blob }) => {
            let bytes = store.blob(run, blob).await?.filter(|bytes| Digest::of(bytes) == blob);
            parse(&bytes.ok_or_else(|| damaged(format!("blob {blob} is missing or altered")))?)
        }
        Err(_) => parse(inline),
    };
    entry.map(Some).map_err(|cause| damaged(format!("a `{}` record: {cause}", record.kind)))
}
