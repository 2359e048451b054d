//! Writing to stdout and stderr. Text from models, tools and files never controls a terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal};

use serde::Serialize;
use wink_agents::Timestamp;
pub(crate) use wink_internal::text::counted;

use crate::Result;
use crate::exit::Exit;
use crate::failure::Failure;
use crate::output::{STDERR, STDOUT};

/// Spells out the characters that would control a terminal or reorder its text.
pub(crate) fn escape_controls(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() && !matches!(c, '\n' | '\t') || reorders {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Also spells out what would not show at all, for text that a person must vouch for.
pub(crate) fn escape_hidden(text: &str) -> String {
    let is_hidden = |c: char| !c.is_ascii() && c.escape_debug().len() > 1;
    let shown = |c: char| if is_hidden(c) { c.escape_unicode().to_string() } else { c.into() };
    text.chars().map(shown).collect()
}

/// The start of `text`, as one harmless line of about `width` characters at most.
pub(crate) fn preview(text: &str, width: usize) -> String {
    let mut chars = text.trim().chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    let start: String = chars.by_ref().take(width).collect();
    escape_controls(&start) + if chars.next().is_some() { "…" } else { "" }
}

/// Writes a result: exactly to a pipe or a file, and made harmless on a terminal.
pub(crate) fn result(bytes: impl AsRef<[u8]>) -> Result<()> {
    let written = if io::stdout().is_terminal() {
        STDOUT.send(escape_controls(&String::from_utf8_lossy(bytes.as_ref())).as_bytes())
    } else {
        STDOUT.send(bytes.as_ref())
    };
    written.map_err(|cause| unwritten(&cause))
}

pub(crate) fn unwritten(cause: &io::Error) -> Failure {
    Failure::new(Exit::Failed, format!("cannot write the result: {cause}"))
}

/// Writes lines that are meant for a person, wherever they go.
pub(crate) fn report(lines: impl IntoIterator<Item = String>) -> Result<()> {
    result(
        lines.into_iter().map(|line| escape_controls(line.trim_end()) + "\n").collect::<String>(),
    )
}

pub(crate) fn json(value: &impl Serialize) -> Result<()> {
    result(serde_json::to_string(value)? + "\n")
}

/// Writes a line to stderr. If that is closed there is nobody to tell.
pub(crate) fn note(line: impl Display) {
    prompt(&format!("{line}\n"));
}

/// As [`note`], leaving the cursor after `text`.
pub(crate) fn prompt(text: &str) {
    _ = STDERR.send(escape_controls(text).as_bytes());
}

pub(crate) fn date(at: Timestamp) -> String {
    let seconds = (at.as_millis() / 1000).cast_signed();
    jiff::Timestamp::from_second(seconds).map_or_else(|_| "?".to_owned(), |date| date.to_string())
}

/// Pads every cell but the last of each row to its column's width.
pub(crate) fn columns<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let widths: [usize; N] = std::array::from_fn(|column| {
        let padded = rows.iter().filter(|_| column + 1 < N);
        padded.map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
        cells.collect::<Vec<_>>().join("  ")
    };
    rows.iter().map(line).collect()
}

/// Writes `rows` in columns, under `header`. No cell can pass for another row.
pub(crate) fn table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Result<()> {
    let rows = rows.map(|row| row.map(|cell| escape_controls(&cell.replace('\n', "\\n"))));
    report(columns(&std::iter::once(header.map(String::from)).chain(rows).collect::<Vec<_>>()))
}

/// A unified diff of two texts, whose sides are called `names`.
pub(crate) fn unified(before: &str, after: &str, [old, new]: [&str; 2]) -> String {
    let lines = |text: &str| if text.is_empty() { String::new() } else { format!("{text}\n") };
    let hunks = wink_agents::fs::diff_hunks(&lines(before), &lines(after));
    if hunks.is_empty() {
        hunks
    } else {
        format!(
            "--- {old}
+++ {new}
{hunks}"
        )
    }
}
