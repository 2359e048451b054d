//! Finding the lines of one file that match a regex. The file is streamed, whatever its size.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr};
use regex::bytes::Regex;
use wink_fs::Entry;
use wink_prompt::Context;

use super::text::{NotText, boundary, without_bom, without_ending};
use crate::page::PAGE_BYTES;

/// How much of a file is searched at once, before it is rounded up to a whole line.
const CHUNK_BYTES: u64 = 256 << 10;

/// A longer line is searched in pieces, and a match across two of them is missed.
const MAX_LINE_BYTES: u64 = 16 << 20;

/// How much of a long line is shown around its match.
const SHOWN_BYTES: usize = 400;

/// The matching lines of one file, stopping a little past what a page holds.
#[derive(Default)]
pub(super) struct Hits {
    pub(super) lines: Vec<String>,
    bytes: usize,
    pub(super) has_cut_line: bool,
}

impl Hits {
    fn is_full(&self) -> bool {
        self.bytes > PAGE_BYTES
    }

    fn push(&mut self, path: &str, number: usize, line: &[u8], at: usize) {
        let lead = if line.len() > SHOWN_BYTES { at.saturating_sub(SHOWN_BYTES / 4) } else { 0 };
        let shown = boundary(line, lead)..boundary(line, lead + SHOWN_BYTES);
        let before = if shown.start > 0 { "[cut] " } else { "" };
        let after = if shown.end < line.len() { " [cut]" } else { "" };
        self.has_cut_line |= shown.len() < line.len();
        let hit =
            format!("{path}:{number}:{before}{}{after}", String::from_utf8_lossy(&line[shown]));
        self.bytes += hit.len();
        self.lines.push(hit);
    }
}

/// What one thread searches with. A regex of its own spares it from sharing a cache.
pub(super) struct Searcher<'a> {
    regex: Regex,
    buffer: Vec<u8>,
    context: &'a Context,
}

impl<'a> Searcher<'a> {
    pub(super) fn new(regex: &Regex, context: &'a Context) -> Self {
        Self { regex: regex.clone(), buffer: Vec::new(), context }
    }

    /// The hits in `file`, or why it was not searched. A binary file simply has none, unless
    /// `names_binary` is set.
    pub(super) fn search(&mut self, file: &Entry, names_binary: bool) -> Result<Hits, String> {
        let reader = file.scan().map_err(|error| error.to_string())?;
        let (mut left, mut reader) = (reader.size(), BufReader::new(reader));
        let (mut hits, mut first_line, mut is_start) = (Hits::default(), 1, true);
        while left > 0 && !hits.is_full() && !self.context.is_cancelled() {
            self.fill(&mut reader, left)
                .map_err(|error| format!("`{}` cannot be read: {error}.", file.path()))?;
            left -= self.buffer.len() as u64;
            let mut chunk = &self.buffer[..];
            if std::mem::take(&mut is_start) {
                match NotText::detect(chunk) {
                    Some(NotText::Binary) if !names_binary => break,
                    Some(not_text) => return Err(not_text.message(file.path())),
                    None => chunk = without_bom(chunk),
                }
            }
            let counted = self.search_chunk(file.path(), chunk, &mut first_line, &mut hits);
            if left > 0 {
                first_line += memchr_iter(b'\n', &chunk[counted..]).count();
            }
        }
        Ok(hits)
    }

    fn fill(&mut self, reader: &mut impl BufRead, left: u64) -> io::Result<()> {
        self.buffer.resize(usize::try_from(left.min(CHUNK_BYTES)).map_err(io::Error::other)?, 0);
        reader.read_exact(&mut self.buffer)?;
        if left > CHUNK_BYTES {
            reader.take(MAX_LINE_BYTES).read_until(b'\n', &mut self.buffer)?;
        }
        Ok(())
    }

    /// Searches all of `chunk` at once, and then checks the lines of each candidate one by one,
    /// since a pattern such as `a\s+b` can match across lines. Says how far `number` has counted.
    fn search_chunk(&self, path: &str, chunk: &[u8], number: &mut usize, hits: &mut Hits) -> usize {
        let mut done = 0;
        while done < chunk.len()
            && let Some(candidate) = self.regex.find_at(chunk, done)
        {
            let lines = whole_lines(chunk, candidate.range());
            *number += memchr_iter(b'\n', &chunk[done..lines.start]).count();
            done = lines.end;
            for line in chunk[lines].split_inclusive(|byte| *byte == b'\n') {
                let text = without_ending(line);
                if let Some(found) = self.regex.find(text) {
                    hits.push(path, *number, text, found.start());
                }
                *number += usize::from(line.ends_with(b"\n"));
                if hits.is_full() {
                    return done;
                }
            }
        }
        done
    }
}

/// `range` grown to the lines that it touches, endings included.
fn whole_lines(chunk: &[u8], range: Range<usize>) -> Range<usize> {
    let start = memrchr(b'\n', &chunk[..range.start]).map_or(0, |at| at + 1);
    start..memchr(b'\n', &chunk[range.end..]).map_or(chunk.len(), |at| range.end + at + 1)
}
