//! Between entries and records.

use serde::{Deserialize, Serialize};
use serde_json::from_slice;
use serde_json::value::to_raw_value;
use wink_core::{Digest, RunId, Timestamp};
use wink_fs::{Blobs, Mode, Unpacker, Version};
use wink_journal::{Record, Store};

use super::Entry;
use super::packer::Packer;
use crate::ReadError;

/// A body longer than this is stored as a blob.
const MAX_INLINE_BYTES: usize = 8 << 10;
/// The most that the packed bodies of one journal may unpack to.
const MAX_UNPACKED_BYTES: u64 = 4 << 30;
/// The version of a record that names a packed blob, which a reader of version 1 must refuse.
pub(super) const PACKED_VERSION: u32 = 2;
/// The kinds that have that version.
const PACKED_KINDS: [&str; 5] =
    ["run.started", "model.replied", "tool.finished", "flow.noted", "run.ended"];

/// Gives each variant of [`Entry`] its kind, in both directions.
macro_rules! kinds {
    ($($variant:ident = $kind:literal,)*) => {
        fn kind_of(entry: &Entry) -> &'static str {
            match entry {
                $(Entry::$variant(_) => $kind,)*
            }
        }

        fn parser(kind: &str) -> Option<fn(&[u8]) -> serde_json::Result<Entry>> {
            match kind {
                $($kind => Some(|body| from_slice(body).map(Entry::$variant)),)*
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

/// Stands in for a body that is in a blob.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Spilled {
    Blob(Digest),
    Packed(Digest),
}

pub(super) fn encode(
    entry: &Entry,
    at: Timestamp,
    packer: &mut Packer,
    blobs: &mut Blobs,
) -> serde_json::Result<Record> {
    let mut body = to_raw_value(entry)?;
    let mut is_packed = entry.packed_blobs().next().is_some();
    if body.get().len() > MAX_INLINE_BYTES {
        let bytes = body.get().as_bytes();
        let address = match entry {
            Entry::ModelReplied(reply) => {
                packer.pack_reply(reply, Version::new(bytes, Mode::Regular), blobs)
            }
            _ => None,
        };
        is_packed |= address.is_some();
        let spilled = if let Some(address) = address {
            Spilled::Packed(address)
        } else {
            let blob = Digest::of(bytes);
            blobs.push((blob, bytes.into()));
            Spilled::Blob(blob)
        };
        body = to_raw_value(&spilled)?;
    }
    let mut record = Record::new(kind_of(entry), at, body);
    // A reader that skips this one only counts a wait as work.
    record.required = !matches!(entry, Entry::InputPostponed(_));
    // A reader of version 1 would overlook a child's layer too, and so lose its files.
    if is_packed || entry.layer().is_some() {
        record.version = PACKED_VERSION;
    }
    Ok(record)
}

/// The blobs that hold the body of `record`, but for the packed ones of which `is_stored` holds.
pub(super) async fn body_blobs(
    store: &dyn Store,
    run: &RunId,
    record: &Record,
    unpacker: &mut Unpacker,
    is_stored: impl Fn(&Digest) -> bool,
) -> Result<Blobs, ReadError> {
    let mut blobs = Blobs::new();
    match from_slice(record.body.get().as_bytes()) {
        Ok(Spilled::Blob(blob)) => {
            blobs.push((blob, store.blob(run, blob).await?.ok_or_else(|| missing(run, blob))?));
        }
        Ok(Spilled::Packed(blob)) => {
            let body = unpacker.version(blob, |digest| store.blob(run, digest)).await?;
            body.ok_or_else(|| missing(run, blob))?.pack(None, is_stored, &mut blobs);
        }
        Err(_) => {}
    }
    Ok(blobs)
}

/// Decodes the records of one journal, in order.
#[derive(Default)]
pub(crate) struct Decoder {
    unpacker: Unpacker,
    unpacked_bytes: u64,
    /// For a writer that goes on from these records.
    pub(super) packer: Packer,
}

impl Decoder {
    /// Gives `None` for a record that is unknown but not required.
    pub(crate) async fn decode(
        &mut self,
        store: &dyn Store,
        run: &RunId,
        record: &Record,
    ) -> Result<Option<Entry>, ReadError> {
        let Record { kind, version, required, .. } = record;
        let is_known =
            *version == 1 || *version == PACKED_VERSION && PACKED_KINDS.contains(&&**kind);
        let Some(parse) = parser(kind).filter(|_| is_known) else {
            let run = run.clone();
            let kind = kind.to_string();
            let version = *version;
            return if *required {
                Err(ReadError::NewerFormat { run, kind, version })
            } else {
                Ok(None)
            };
        };
        let inline = record.body.get().as_bytes();
        let entry = match from_slice(inline) {
            Ok(Spilled::Blob(blob)) => {
                let bytes = store.blob(run, blob).await?.filter(|bytes| Digest::of(bytes) == blob);
                parse(&bytes.ok_or_else(|| missing(run, blob))?)
            }
            Ok(Spilled::Packed(blob)) => {
                let body = Box::pin(self.unpack(store, run, blob)).await?;
                let entry = parse(body.bytes());
                if let Ok(Entry::ModelReplied(reply)) = &entry {
                    self.packer.note_reply(reply, body);
                }
                entry
            }
            Err(_) => parse(inline),
        };
        let entry = entry
            .map_err(|cause| ReadError::damaged(run, format!("a `{kind}` record: {cause}")))?;
        self.packer.note_stored(entry.packed_blobs());
        Ok(Some(entry))
    }

    async fn unpack(
        &mut self,
        store: &dyn Store,
        run: &RunId,
        blob: Digest,
    ) -> Result<Version, ReadError> {
        let body = self.unpacker.version(blob, |digest| store.blob(run, digest)).await?;
        self.unpacked_bytes += body.as_ref().map_or(0, Version::size) as u64;
        if self.unpacked_bytes > MAX_UNPACKED_BYTES {
            let reason = format!("its replies unpack to over {} GiB", MAX_UNPACKED_BYTES >> 30);
            return Err(ReadError::damaged(run, reason));
        }
        self.packer.note_stored([blob]);
        body.filter(Version::is_intact).ok_or_else(|| missing(run, blob))
    }
}

fn missing(run: &RunId, blob: Digest) -> ReadError {
    ReadError::damaged(run, format!("blob {blob} is missing or altered"))
}
