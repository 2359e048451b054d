//! What parent and child say to each other.
//!
//! The child writes the [`GREETING`], and gets its [`Limits`] and the code. Then it sends
//! [`Request`]s on stdout and reads each [`Reply`] from stdin. Its stderr is the text for the model.
//! A frame is two lengths, a head in JSON and a body of plain bytes.

use std::io;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wink_fs::MAX_FILE_BYTES;

pub(super) const GREETING: &[u8] =
    concat!("wink evaluator ", env!("CARGO_PKG_VERSION"), "\n").as_bytes();

const MAX_HEAD_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Limits {
    pub(super) timeout: Duration,
    pub(super) memory_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    File(Operation, String),
    /// The code has ended, with or without an exception.
    Done {
        ok: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) enum Operation {
    /// Answered with a [`Stat`], in JSON.
    Stat,
    /// Answered with a boolean, in JSON.
    IsLink,
    /// Answered with the names, in JSON.
    List,
    Read(Form),
    Write(Form),
    Append(Form),
    Remove,
    RenameTo(String),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Form {
    /// As the file tools show it: with no byte order mark, and `\n` for `\r\n`.
    Text,
    Bytes,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Stat {
    /// From the workspace's root, with links followed.
    pub(super) path: String,
    pub(super) is_folder: bool,
    pub(super) is_executable: bool,
    pub(super) size: u64,
}

pub(super) type Reply = Result<(), monty_types::MontyException>;

/// What goes before `body` in a frame.
pub(super) fn prefix(head: &impl Serialize, body: &[u8]) -> io::Result<Vec<u8>> {
    let head = serde_json::to_vec(head)?;
    let lengths = [head.len(), body.len()].map(|length| (length as u64).to_le_bytes());
    size(lengths)?;
    Ok([lengths.as_flattened(), &head].concat())
}

/// A frame as it is read: first its lengths, and then the rest into [`Frame::buffer`].
pub(super) struct Frame {
    head_bytes: usize,
    bytes: Vec<u8>,
}

pub(super) type Lengths = [[u8; 8]; 2];

impl Frame {
    pub(super) fn new(lengths: Lengths) -> io::Result<Self> {
        let (head_bytes, body_bytes) = size(lengths)?;
        Ok(Self { head_bytes, bytes: vec![0; head_bytes + body_bytes] })
    }

    pub(super) fn buffer(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    pub(super) fn parse<T: DeserializeOwned>(mut self) -> io::Result<(T, Vec<u8>)> {
        let head = serde_json::from_slice(self.bytes.drain(..self.head_bytes).as_slice())?;
        Ok((head, self.bytes))
    }
}

fn size(lengths: Lengths) -> io::Result<(usize, usize)> {
    match lengths.map(|length| usize::try_from(u64::from_le_bytes(length))) {
        [Ok(head @ ..=MAX_HEAD_BYTES), Ok(body)] if body as u64 <= MAX_FILE_BYTES => {
            Ok((head, body))
        }
        _ => Err(io::Error::other(format!(
            "a path is over 4096 bytes, or a file over {} MiB",
            MAX_FILE_BYTES >> 20
        ))),
    }
}
