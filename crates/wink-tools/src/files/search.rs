//! Finding the lines of one file that match a regex. The file is streamed, whatever its size.

use std::io::{self, BufRead, BufReader};

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use wink_fs::Entry;
use wink_internal::text::bytes_without_bom;
use wink_prompt::Context;

use super::text::{NotText, boundary, without_ending};
use crate::Result;
use crate::page::PAGE_BYTES;

/// A file with a longer line is not searched.
const MAX_LINE_BYTES: usize = 128 << 20;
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

    /// Adds a line that has a match `at` some place, or that is only near one.
    fn push(&mut self, path: &str, number: u64, line: &[u8], at: Option<usize>) {
        let (mark, at) = at.map_or(('-', 0), |at| (':', at));
        let lead = if line.len() > SHOWN_BYTES { at.saturating_sub(SHOWN_BYTES / 4) } else { 0 };
        let shown = boundary(line, lead)..boundary(line, lead + SHOWN_BYTES);
        let before = if shown.start > 0 { "[cut] " } else { "" };
        let after = if shown.end < line.len() { " [cut]" } else { "" };
        self.has_cut_line |= shown.len() < line.len();
        let hit = format!(
            "{path}{mark}{number}{mark}{before}{}{after}",
            String::from_utf8_lossy(&line[shown])
        );
        self.bytes += hit.len();
        self.lines.push(hit);
    }
}

/// What one thread searches with. A matcher of its own spares it from sharing a cache.
pub(super) struct FileSearcher<'a> {
    matcher: RegexMatcher,
    searcher: Searcher,
    context: &'a Context,
}

impl<'a> FileSearcher<'a> {
    pub(super) fn new(matcher: &RegexMatcher, lines_around: usize, context: &'a Context) -> Self {
        let mut builder = SearcherBuilder::new();
        builder.line_terminator(grep_matcher::LineTerminator::crlf()).bom_sniffing(false);
        builder.before_context(lines_around).after_context(lines_around);
        let searcher = builder.heap_limit(Some(MAX_LINE_BYTES)).build();
        Self { matcher: matcher.clone(), searcher, context }
    }

    /// The hits in `file`, or why it was not searched. A binary file simply has none, unless
    /// `names_binary` is set.
    pub(super) fn search(&mut self, file: &Entry, names_binary: bool) -> Result<Hits> {
        let unreadable = |error| format!("`{}` cannot be read: {error}.", file.path());
        let mut reader = BufReader::new(file.scan()?);
        let mut hits = Hits::default();
        let start = reader.fill_buf().map_err(unreadable)?;
        match NotText::detect(start) {
            Some(NotText::Binary) if !names_binary => return Ok(hits),
            Some(not_text) => return Err(not_text.message(file.path()).into()),
            None => {}
        }
        let bom_bytes = start.len() - bytes_without_bom(start).len();
        reader.consume(bom_bytes);

        let sink = Collector { hits: &mut hits, path: file.path(), matcher: &self.matcher };
        let reader = UntilCancelled(reader, self.context);
        self.searcher.search_reader(&self.matcher, reader, sink).map_err(unreadable)?;
        Ok(hits)
    }
}

struct Collector<'a> {
    hits: &'a mut Hits,
    path: &'a str,
    matcher: &'a RegexMatcher,
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        let text = without_ending(line.bytes());
        let at = self.matcher.find(text).ok().flatten().map_or(0, |found| found.start());
        self.hits.push(self.path, line.line_number().unwrap_or(0), text, Some(at));
        Ok(!self.hits.is_full())
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        self.hits.push(
            self.path,
            line.line_number().unwrap_or(0),
            without_ending(line.bytes()),
            None,
        );
        Ok(!self.hits.is_full())
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        self.hits.lines.push("--".to_owned());
        Ok(true)
    }
}

/// Ends a file early once the call is over.
struct UntilCancelled<'a, R>(R, &'a Context);

impl<R: io::Read> io::Read for UntilCancelled<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_cancelled() { Ok(0) } else { self.0.read(buffer) }
    }
}
