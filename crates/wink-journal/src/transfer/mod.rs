//! A run as JSON Lines: a header, then its records, then its blobs.

mod export;
mod import;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use wink_core::{Digest, RunId, Timestamp};

pub use self::export::{export, run_tree};
pub use self::import::{import, is_imported};
use crate::StoreError;

const FORMAT: &str = "wink-run";
/// The version of an export of one run, which the first release reads.
const SINGLE_VERSION: u64 = 1;
/// The version of an export with several runs, whose later ones may only name a blob.
const TREE_VERSION: u64 = 2;
/// A blob that marks a run as imported. It is never exported.
const IMPORTED: &[u8] = b"wink: this run was imported";
const MAX_LINE: u64 = 256 << 20;
/// An import is one append, so all of it is in memory at once.
const MAX_TOTAL: u64 = 4 << 30;

/// Why a run was not exported or imported. A failed import has stored nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TransferError {
    /// The store refused or failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The export could not be written or read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The files that a child began with are stored with a run above it.
    #[error(
        "the files that run `{run}` began with are stored with a run above it: \
         use `wink export` or the runtime's `export`, or export its root run"
    )]
    #[non_exhaustive]
    SharedFiles {
        /// The child.
        run: RunId,
    },
    /// A line is not what it must be.
    #[error("line {line} of the export: {problem}")]
    #[non_exhaustive]
    Line {
        /// Its number, from 1.
        line: u64,
        /// What is wrong, and the remedy.
        problem: String,
    },
}

/// The limit that a line of `length` bytes passes, which brings the export to `total` bytes.
fn passed_limit(length: u64, total: u64) -> Option<String> {
    if length > MAX_LINE {
        return Some(format!("it is over the limit of {} MiB for a line", MAX_LINE >> 20));
    }
    (total > MAX_TOTAL).then(|| format!("the export is over the limit of {} GiB", MAX_TOTAL >> 30))
}

/// What the header of every version has.
#[derive(Deserialize)]
struct Signature {
    format: String,
    version: serde_json::Value,
}

/// The counts show whether the file is whole.
#[derive(Serialize, Deserialize)]
struct Header {
    format: Cow<'static, str>,
    version: u64,
    run: RunId,
    parent: Option<RunId>,
    records: u64,
    blobs: u64,
    /// How many runs below it follow, each with a header of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    descendants: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct RecordLine {
    seq: u64,
    kind: Cow<'static, str>,
    version: u32,
    required: bool,
    at: Timestamp,
    body: Box<RawValue>,
    checksum: Option<u32>,
}

/// Has `text` if the blob is UTF-8, or else `base64`. It has neither if an earlier run had the blob.
#[derive(Serialize, Deserialize)]
struct BlobLine<'a> {
    blob: Digest,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
}
