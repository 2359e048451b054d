//! CSV, as people and spreadsheets save it.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde_json::{Map, Value};
use wink_internal::text::without_bom;

use super::{LineError, Sample};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many rows that are not blank may come above the header.
const MAX_TITLE_ROWS: usize = 20;
/// A row that is put after the last. An unclosed quote swallows it, and so shows.
const END: &str = "\0end";

struct Row {
    line: usize,
    cells: Vec<String>,
}

pub(super) fn read(text: &str) -> Result<Vec<Sample>, LineError> {
    let text = format!("{text}\n{END}");
    let Some((separator, at)) = find_header(&text) else { return Ok(Vec::new()) };
    if text.lines().nth(super::MAX_SAMPLES).is_some() {
        // The header and the mark of the end are no samples.
        let lines = rows(&text, separator).skip(at + 1);
        super::check_count(lines.scan(None, |last, row| Some(last.replace(row.line))).flatten())?;
    }
    let mut rows: Vec<_> = rows(&text, separator).skip(at).collect();
    if let Some(open) = rows.pop().filter(|last| last.cells != [END]) {
        let fault = "a quote is never closed: close it, and double each quote within a cell";
        return Err((open.line, fault.to_owned()));
    }
    let Some((header, rows)) = rows.split_first() else { return Ok(Vec::new()) };
    let mut names = HashSet::new();
    if let Some(name) = header.filled().find(|name| !names.insert(name.to_lowercase())) {
        return Err((header.line, format!("two columns are called {name:?}: rename one")));
    }
    let rows = rows.iter().filter(|row| row.cells != header.cells);
    rows.map(|row| sample(header, row).map_err(|fault| (row.line, fault))).collect()
}

/// The separator and the names of the columns.
pub(super) fn header(text: &str) -> Option<(u8, Vec<String>)> {
    let (separator, at) = find_header(text)?;
    Some((separator, rows(text, separator).nth(at)?.cells))
}

/// The separator and the row that look most like a header: by having `id` and `expected`, then by
/// coming first, and then by having the most cells.
fn find_header(text: &str) -> Option<(u8, usize)> {
    let candidates = SEPARATORS.into_iter().flat_map(|separator| {
        let first = rows(text, separator).take(MAX_TITLE_ROWS + 1).enumerate();
        first.map(move |(at, row)| {
            let has = |name: &str| row.filled().any(|cell| cell.eq_ignore_ascii_case(name));
            let known = u8::from(has("id")) + u8::from(has("expected"));
            let width = row.filled().count();
            ((Reverse(known), at, Reverse(width)), (separator, at))
        })
    });
    candidates.min_by_key(|(rank, _)| *rank).map(|(_, found)| found)
}

/// The rows that are not blank.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    // Rows of any length are allowed and the text is UTF-8, so no record is an error.
    let records = builder.from_reader(text.as_bytes()).into_records().flatten();
    let rows = records.map(|record| {
        let start = record.position().map_or((1, 0), |at| (at.line(), at.byte()));
        let [line, byte] = [start.0, start.1].map(|n| usize::try_from(n).unwrap_or_default());
        // A record's position is that of the empty lines before it.
        let empty = text.bytes().skip(byte).take_while(|byte| *byte == b'\n').count();
        let cells = record.iter().map(|cell| without_bom(cell).to_owned());
        Row { line: line + empty, cells: cells.collect() }
    });
    rows.filter(|row| row.filled().next().is_some())
}

impl Row {
    fn filled(&self) -> impl Iterator<Item = &String> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    /// Its cells up to the last that is filled.
    fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}

fn sample(header: &Row, row: &Row) -> Result<Sample, String> {
    let columns = header.width();
    let counts =
        |cells| format!("the row has {cells} of the {columns} cells of line {}", header.line);
    if row.cells.len() < columns {
        return Err(format!("{}: add those that are missing", counts(row.cells.len())));
    }
    if row.width() > columns {
        let cells = row.width();
        let line = header.line;
        return Err(format!(
            "the row has {cells} cells, and the header on line {line} has {columns}: put quotes \
             around a cell that holds the separator"
        ));
    }
    let mut id = String::new();
    let mut input = Map::new();
    let mut expected = Value::Null;
    for (column, (name, cell)) in (1_usize..).zip(header.cells.iter().zip(&row.cells)) {
        match name.to_ascii_lowercase().as_str() {
            "" | "expected" if cell.is_empty() => {}
            "" => return Err(format!("column {column} has no header: name it, or delete it")),
            "id" => id.clone_from(cell),
            "expected" => expected = cell.as_str().into(),
            _ => _ = input.insert(name.clone(), cell.as_str().into()),
        }
    }
    Ok(Sample { line: Some(row.line), ..Sample::new(id, input.into(), expected) })
}
