//! Text as files really hold it.
//!
//! A model sees no byte order mark and no carriage return before a line feed. What it writes is
//! put back into the file's own conventions, and no byte outside a match is touched.
use memchr::{memchr, memmem};
use wink_internal::text::bytes_without_bom;

/// Why a file is not shown as text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NotText {
    Utf16,
    Binary,
}

impl NotText {
    /// Judges a file by its first bytes.
    pub(super) fn detect(start: &[u8]) -> Option<Self> {
        /// As much as git looks at.
        const SAMPLE: usize = 8000;
        match start {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some(Self::Utf16),
            _ => memchr(0, &start[..start.len().min(SAMPLE)]).map(|_| Self::Binary),
        }
    }

    pub(super) fn message(self, path: &str) -> String {
        let what = match self {
            Self::Utf16 => "UTF-16 text",
            Self::Binary => "a binary file",
        };
        format!("`{path}` is {what}. Only UTF-8 text can be read, searched or edited.")
    }
}

pub(super) fn without_ending(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line)
}

/// The nearest place at or before `at` that is not inside a UTF-8 sequence.
pub(super) fn boundary(bytes: &[u8], at: usize) -> usize {
    let at = at.min(bytes.len());
    let starts = |at: &usize| bytes.get(*at).is_none_or(|byte| byte & 0xc0 != 0x80);
    (at.saturating_sub(3)..=at).rev().find(starts).unwrap_or(at)
}

fn with_crlf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', "\r\n")
}

/// A file's bytes, and the same as a model sees them.
pub(crate) struct Text<'a> {
    bom: &'a [u8],
    body: &'a [u8],
    seen: Vec<u8>,
    /// Where in `seen` a line feed lost its carriage return.
    crlfs: Vec<usize>,
}

impl<'a> Text<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        let (bom, body) = bytes.split_at(bytes.len() - bytes_without_bom(bytes).len());
        let mut seen = Vec::with_capacity(body.len());
        let mut crlfs = Vec::new();
        let mut copied = 0;
        for at in memmem::find_iter(body, b"\r\n") {
            seen.extend(&body[copied..at]);
            crlfs.push(seen.len());
            copied = at + 1;
        }
        seen.extend(&body[copied..]);
        Self { bom, body, seen, crlfs }
    }

    pub(super) fn seen(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.seen)
    }

    #[cfg(feature = "evaluate")]
    pub(crate) fn into_seen(self) -> Vec<u8> {
        self.seen
    }

    /// `content` with this file's byte order mark and its usual line ending.
    pub(crate) fn rewritten(&self, content: &str) -> Vec<u8> {
        let mostly_crlf = self.crlfs.len() * 2 > memchr::memchr_iter(b'\n', &self.seen).count();
        let content = if mostly_crlf { &with_crlf(content) } else { content };
        let content = content.as_bytes();
        [self.bom, if self.bom.is_empty() { content } else { bytes_without_bom(content) }].concat()
    }

    pub(super) fn find(&self, old: &str) -> Matches<'_> {
        let old = old.replace("\r\n", "\n");
        let starts: Vec<_> = memmem::find_iter(&self.seen, &old).collect();
        // `aa` is found once in `aaa`, yet there are two places that it could mean.
        let overlaps = matches!(starts[..], [at] if memmem::find(&self.seen[at + 1..], old.as_bytes()).is_some());
        Matches { text: self, starts, length: old.len(), overlaps }
    }

    /// Where a place in `seen` is in `body`.
    fn offset(&self, at: usize) -> usize {
        at + self.crlfs.partition_point(|crlf| *crlf < at)
    }
}

/// The places where some text, which is not empty, stands in a file.
pub(super) struct Matches<'a> {
    text: &'a Text<'a>,
    starts: Vec<usize>,
    length: usize,
    overlaps: bool,
}

impl Matches<'_> {
    pub(super) fn count(&self) -> usize {
        self.starts.len()
    }

    pub(super) fn is_ambiguous(&self) -> bool {
        self.count() > 1 || self.overlaps
    }

    /// The file with `new` at each place, in the line ending of the line where that place starts.
    pub(super) fn replaced(&self, new: &str) -> Vec<u8> {
        let Text { bom, body, seen, crlfs } = self.text;
        let new_crlf = with_crlf(new);
        let mut endings = memchr::memchr_iter(b'\n', seen);
        let mut edited = bom.to_vec();
        let mut copied = 0;
        let mut ending = None;
        for &start in &self.starts {
            // A last line that has no ending goes by the line before it.
            while ending.is_none_or(|at| at < start)
                && let Some(next) = endings.next()
            {
                ending = Some(next);
            }
            let is_crlf = ending.is_some_and(|at| crlfs.binary_search(&at).is_ok());
            edited.extend(&body[copied..self.text.offset(start)]);
            edited.extend(if is_crlf { &new_crlf } else { new }.as_bytes());
            copied = self.text.offset(start + self.length);
        }
        edited.extend(&body[copied..]);
        edited
    }
}

/// Refuses to put UTF-8 into a file that is in some other encoding. Which one is not guessed, so
/// only ASCII is safe, and not even that in UTF-16.
pub(crate) fn check_encoding(path: &str, file: &[u8], new: &str) -> Result<(), String> {
    if let Some(not_text) = NotText::detect(file) {
        return Err(not_text.message(path));
    }
    if new.is_ascii() || str::from_utf8(file).is_ok() {
        return Ok(());
    }
    Err(format!(
        "`{path}` is not UTF-8, so text outside ASCII would mix two encodings in it. Write ASCII \
         only, or have the file converted first."
    ))
}
