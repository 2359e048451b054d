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

/// Gives each variant of [`Entry`] its kind, in both directions.
macro_rules! kinds {
    ($($variant:ident = $kind:literal,)*) => {
        fn kind_of(entry: &Entry) -> &'static str {
            match entry {
                $(Entry::$variant(_) => $kind,)*
            }
        }

        fn parser(kind: &str, version: u32) -> Option<fn(&[u8]) -> serde_json::Result<Entry>> {
            match (kind, version) {
                $(($kind, 1) => Some(|body| from_slice(body).map(Entry::$variant)),)*
                _ => None,
            }
        }
    };
}

kinds! {
    RunStarted = "run.started",
    RunResumed = "run.resumed",
    RunForked = "run.forked",
    PromptRendered = "prompt.rendered",
    MessageAdded = "message.added",
    ModelReplied = "model.replied",
    ModelConsulted = "model.consulted",
    InputRequested = "input.requested",
    InputGiven = "input.given",
    InputPostponed = "input.postponed",
    ToolStarted = "tool.started",
    ToolFinished = "tool.finished",
    HistoryCompacted = "history.compacted",
    CheckFinished = "check.finished",
    ChildSpent = "child.spent",
    FlowNoted = "flow.noted",
    RunEnded = "run.ended",
}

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
    let mut body = to_raw_value(entry)?;
    if body.get().len() > MAX_INLINE_BYTES {
        let blob = Digest::of(body.get());
        blobs.push((blob, body.get().as_bytes().into()));
        body = to_raw_value(&Spilled { blob })?;
    }
    // A reader that skips this one only counts a wait as work.
    let required = !matches!(entry, Entry::InputPostponed(_));
    let mut record = Record::new(kind_of(entry), at, body);
    record.required = required;
    Ok(record)
}

/// Gives `None` for a record that is unknown but not required.
pub(crate) async fn decode(
    store: &dyn Store,
    run: &RunId,
    record: &Record,
) -> Result<Option<Entry>, ReadError> {
    let Record { kind, version, required, .. } = record;
    let Some(parse) = parser(kind, *version) else {
        let run = run.clone();
        let kind = kind.to_string();
        let version = *version;
        return if *required {
            Err(ReadError::NewerFormat { run, kind, version })
        } else {
            Ok(None)
        };
    };
    let damaged = |reason: String| ReadError::damaged(run, reason);
    let inline = record.body.get().as_bytes();
    let entry = match from_slice(inline) {
        Ok(Spilled { blob }) => {
            let bytes = store.blob(run, blob).await?.filter(|bytes| Digest::of(bytes) == blob);
            parse(&bytes.ok_or_else(|| damaged(format!("blob {blob} is missing or altered")))?)
        }
        Err(_) => parse(inline),
    };
    entry.map(Some).map_err(|cause| damaged(format!("a `{kind}` record: {cause}")))
}
