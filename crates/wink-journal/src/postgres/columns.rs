//! How values are written in columns.

use std::borrow::Cow;

use wink_core::{Digest, Timestamp};

/// The most bytes of a name that an index keeps.
const LONGEST_NAME: usize = 1000;
/// Later times, from the year 10889 on, are indexed as this one.
pub(super) const LATEST_TIME: i64 = 1 << 48;

/// PostgreSQL's text cannot hold U+0000, so that becomes `\0`, and a backslash becomes `\\`.
pub(super) fn escape(text: &str) -> Cow<'_, str> {
    if text.contains(['\0', '\\']) {
        text.replace('\\', "\\\\").replace('\0', "\\0").into()
    } else {
        text.into()
    }
}

pub(super) fn unescape(text: &str) -> String {
    text.split("\\\\").map(|part| part.replace("\\0", "\0")).collect::<Vec<_>>().join("\\")
}

/// An agent's name. The end of one that is too long for an index is replaced by a digest.
pub(super) fn agent(name: &str) -> Cow<'_, str> {
    if name.len() <= LONGEST_NAME {
        return escape(name);
    }
    let start = &name[..name.floor_char_boundary(LONGEST_NAME - 100)];
    format!("{}...{}", escape(start), Digest::of(name)).into()
}

pub(super) fn indexed_time(time: Timestamp) -> i64 {
    time.as_millis().min(LATEST_TIME.cast_unsigned()).cast_signed()
}
