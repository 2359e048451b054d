//! What a file holds at one moment.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wink_core::Digest;

/// The kinds of file that git tells apart. Other permission bits stay as the host has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// An ordinary file.
    #[default]
    Regular,
    /// A file that its owner may execute.
    Executable,
    /// A symbolic link, whose bytes are its target.
    Symlink,
}

/// The bytes and mode of a file. Cloning shares the bytes.
#[derive(Clone, derive_more::Debug)]
#[debug("Version({:?}, {} bytes, {:.8})", self.mode, self.bytes.len(), self.digest)]
pub struct Version {
    pub(crate) bytes: Arc<[u8]>,
    pub(crate) digest: Digest,
    pub(crate) mode: Mode,
}

impl Version {
    /// Hashes `bytes` and pairs them with `mode`.
    pub fn new(bytes: impl Into<Arc<[u8]>>, mode: Mode) -> Self {
        let bytes = bytes.into();
        Self { digest: Digest::of(&bytes), bytes, mode }
    }

    /// The contents.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The hash of the contents.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The kind of file.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub(crate) fn is_link(&self) -> bool {
        self.mode == Mode::Symlink
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        (self.digest, self.mode) == (other.digest, other.mode)
    }
}

impl Eq for Version {}
