//! `grep`.
//!
//! Files are searched in parallel, a batch at a time in the order of their paths. So the output
//! is the same every time, and the search ends once the page is full.

use grep_regex::RegexMatcherBuilder;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use wink_fs::{Entry, EntryKind};
use wink_prompt::{Context, ToolError};

use super::counted;
use super::locate::files_under;
use super::search::{FileSearcher, Hits};
use crate::Result;
use crate::page::{PAGE_ITEMS, Page};
use crate::schema::terse;

/// Enough to keep every core busy, and few enough that their hits stay small.
const BATCH_FILES: usize = 1024;
/// Fewer files than this are not worth another searcher.
const FILES_PER_TASK: usize = 64;
const MAX_CONTEXT: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[schemars(transform = terse)]
pub(super) struct Grep {
    pattern: String,
    /// The file or folder to search.
    #[serde(default)]
    pub(super) path: String,
    /// Only the files that match this, such as `*.rs`.
    #[serde(default)]
    glob: String,
    /// Lines to show before and after each match.
    #[serde(default)]
    context: usize,
    #[serde(default)]
    ignore_case: bool,
}

pub(super) fn grep(arguments: &Grep, context: &Context) -> Result<String> {
    let Grep { pattern, path, glob, context: around, ignore_case } = arguments;
    let matcher = RegexMatcherBuilder::new()
        .multi_line(true)
        .crlf(true)
        .case_insensitive(*ignore_case)
        .build(pattern);
    let remedy = "To find a symbol as it is, put a backslash before it.";
    let matcher = matcher.map_err(|error| format!("{:.1000}\n{remedy}", error.to_string()))?;
    let mut files = files_under(path, (!glob.is_empty()).then_some(glob), context)?;
    // What a link leads to is searched under its own path.
    files.retain(|file| file.kind() == EntryKind::File);

    let mut report = Report::new();
    let names_binary = files.len() == 1;
    for batch in files.chunks(BATCH_FILES) {
        let searched = batch.par_iter().with_min_len(FILES_PER_TASK).map_init(
            || FileSearcher::new(&matcher, MAX_CONTEXT.min(*around), context),
            |searcher, file| searcher.search(file, names_binary),
        );
        for (file, hits) in batch.iter().zip(searched.collect::<Vec<_>>()) {
            report.add(file, hits);
        }
        if report.is_cut || context.is_cancelled() {
            break;
        }
    }
    Ok(report.finish(if *around == 0 { "matches" } else { "lines" }))
}

struct Report {
    page: Page,
    is_cut: bool,
    has_cut_line: bool,
    skipped: usize,
    first_reason: Option<ToolError>,
}

impl Report {
    fn new() -> Self {
        let page = Page::new(PAGE_ITEMS);
        Self { page, is_cut: false, has_cut_line: false, skipped: 0, first_reason: None }
    }

    fn add(&mut self, file: &Entry, hits: Result<Hits>) {
        if self.is_cut || hits.as_ref().is_ok_and(|hits| hits.lines.is_empty()) {
            return;
        }
        // Showing part of a file counts as loading it, against the `max_bytes` of its mount.
        match hits.and_then(|hits| file.open().map(|_| hits).map_err(Into::into)) {
            Ok(hits) => {
                self.has_cut_line |= hits.has_cut_line;
                self.is_cut = !hits.lines.iter().all(|line| self.page.push(line));
            }
            Err(reason) => {
                self.skipped += 1;
                self.first_reason.get_or_insert(reason);
            }
        }
    }

    fn finish(mut self, unit: &str) -> String {
        if self.page.lines() == 0 {
            self.page.push("No matches.");
        }
        if let Some(reason) = &self.first_reason {
            self.page.note(&format!("Skipped {}. {reason}", counted(self.skipped, "file")));
        }
        if self.has_cut_line {
            self.page.note("Long lines were cut. Use read_file with limit=1 for more of one.");
        }
        if self.is_cut {
            let remedy = "Use a narrower pattern, path or glob for more.";
            self.page.note(&format!("Output cut after {} {unit}. {remedy}", self.page.lines()));
        }
        self.page.finish()
    }
}
