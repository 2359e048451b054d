//! The envelope around every journal entry.

use std::borrow::Cow;

use serde_json::value::RawValue;
use wink_core::Timestamp;

/// One entry of a journal. The envelope can be read without understanding the body, so a record
/// of an unknown kind is kept as it is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Record {
    /// What happened, such as `tool.finished`.
    pub kind: Cow<'static, str>,
    /// The version of this kind's body, from 1.
    pub version: u32,
    /// Whether a reader that does not know this kind and version must refuse the run.
    pub required: bool,
    /// When it happened.
    pub at: Timestamp,
    /// The details.
    pub body: Box<RawValue>,
}

impl Record {
    /// A required record of version 1.
    pub fn new(kind: impl Into<Cow<'static, str>>, at: Timestamp, body: Box<RawValue>) -> Self {
        Self { kind: kind.into(), version: 1, required: true, at, body }
    }

    /// A CRC-32 of this record and of its `place`, so that one which has moved shows too.
    pub(crate) fn checksum(&self, place: u64) -> u32 {
        let mut crc = crc32fast::Hasher::new();
        crc.update(&place.to_le_bytes());
        crc.update(&self.at.as_millis().to_le_bytes());
        crc.update(&self.version.to_le_bytes());
        crc.update(&[self.required.into()]);
        crc.update(self.kind.as_bytes());
        crc.update(self.body.get().as_bytes());
        crc.finalize()
    }
}
