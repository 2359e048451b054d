//! What a file holds at one moment.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use wink_core::Digest;

use crate::MAX_FILE_BYTES;
use crate::packed::Packed;

/// Contents up to this size are stored as they are.
const MAX_PLAIN_BYTES: u64 = 8 << 10;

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
#[debug("Version({:?}, {} bytes, {:.8})", self.mode, self.size(), self.digest)]
pub struct Version {
    contents: Contents,
    pub(crate) digest: Digest,
    pub(crate) mode: Mode,
}

#[derive(Clone)]
enum Contents {
    Plain(Arc<[u8]>),
    Large(Arc<Large>),
}

/// Contents that are worth packing. They begin in one form, and gain the other when it is needed.
#[derive(Default)]
pub(crate) struct Large {
    pub(crate) bytes: OnceLock<Arc<[u8]>>,
    pub(crate) packed: OnceLock<Arc<Packed>>,
}

impl Large {
    fn unpacked(&self) -> Option<&Arc<[u8]>> {
        if self.bytes.get().is_none() {
            _ = self.bytes.set(self.packed.get()?.contents()?);
        }
        self.bytes.get()
    }
}

impl Version {
    /// Hashes `bytes` and pairs them with `mode`.
    pub fn new(bytes: impl Into<Arc<[u8]>>, mode: Mode) -> Self {
        let bytes: Arc<[u8]> = bytes.into();
        let digest = Digest::of(&bytes);
        let contents = if (MAX_PLAIN_BYTES + 1..=MAX_FILE_BYTES).contains(&(bytes.len() as u64)) {
            Contents::Large(Arc::new(Large { bytes: bytes.into(), ..Large::default() }))
        } else {
            Contents::Plain(bytes)
        };
        Self { contents, digest, mode }
    }

    pub(crate) fn of_large(large: Arc<Large>, digest: Digest) -> Self {
        Self { contents: Contents::Large(large), digest, mode: Mode::Regular }
    }

    pub(crate) fn with_mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// The contents. Those that were stored packed are rebuilt by the first call.
    pub fn bytes(&self) -> &[u8] {
        self.unpacked().map_or(&[], |bytes| bytes)
    }

    /// The length of the contents in bytes. It rebuilds nothing.
    pub fn size(&self) -> usize {
        let packed = self.large().and_then(|large| large.packed.get());
        packed.map_or_else(|| self.bytes().len(), |packed| packed.size())
    }

    /// Whether the contents match the digest, which only those from an [`Unpacker`](crate::Unpacker)
    /// can fail to do. It rebuilds them. A version that is not intact has no bytes.
    pub fn is_intact(&self) -> bool {
        self.unpacked().is_some()
    }

    pub(crate) fn shared_bytes(&self) -> Arc<[u8]> {
        self.unpacked().cloned().unwrap_or_default()
    }

    fn unpacked(&self) -> Option<&Arc<[u8]>> {
        match &self.contents {
            Contents::Plain(bytes) => Some(bytes),
            Contents::Large(large) => large.unpacked(),
        }
    }

    pub(crate) fn large(&self) -> Option<&Arc<Large>> {
        match &self.contents {
            Contents::Plain(_) => None,
            Contents::Large(large) => Some(large),
        }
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
