//! Adding a sample to the end of a dataset's file.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use serde_json::{Map, Value};
use wink_internal::text::lock_folder;

use super::file::{folder_of, is_table, normalized, read_file};
use super::fit::plain;
use super::{Dataset, DatasetError, Sample, table, task};

/// Adds `sample` to the dataset in the file `path`, whose other bytes stay as they are. A missing file is
/// made.
///
/// # Errors
///
/// Fails, changing nothing, if the dataset has a mistake or a sample of that id, or is CSV and cannot
/// hold this one.
pub fn append(path: &Path, sample: &Sample) -> Result<(), DatasetError> {
    let name = path.display().to_string();
    let fault = |message: String| DatasetError::new(&name, None, message);
    let unwritten = |cause| fault(format!("cannot write it: {cause}"));
    if path.is_dir() {
        return Err(fault("it is a folder: name a file, such as regressions.jsonl".to_owned()));
    }
    let _lock = std::path::absolute(path).and_then(|it| lock_folder(&it)).map_err(unwritten)?;
    let old = if path.exists() { read_file(path)? } else { String::new() };
    let text = normalized(&old);
    let fields = fields(sample, folder_of(&name)).map_err(fault)?;
    let is_new = text.trim().is_empty();
    let is_csv = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("csv"));
    let end = if old.contains("\r\n") { "\r\n" } else { "\n" };
    let line = if if is_new { is_csv } else { is_table(&name, &text) } {
        rows(fields, table::header(&text), end).map_err(|why| {
            fault(format!(
                "{why}: add the sample to a file of JSON Lines, whose name ends in .jsonl"
            ))
        })?
    } else {
        format!("{}{end}", Value::Object(fields))
    };
    let added = [if is_new || text.ends_with('\n') { "" } else { end }, &line].concat();

    let whole: Dataset = Dataset::parse(&name, &format!("{old}{added}"))?;
    if whole.samples().last().is_none_or(|last| last.id != sample.id) {
        return Err(fault(format!("the sample {:?} would not be read back", sample.id)));
    }
    let mut file = File::options().create(true).append(true).open(path).map_err(unwritten)?;
    file.write_all(added.as_bytes()).and_then(|()| file.sync_all()).map_err(unwritten)
}

fn fields(sample: &Sample, folder: &Path) -> Result<Map<String, Value>, String> {
    let own = [
        ("id", sample.id.as_str().into()),
        ("input", sample.input.clone()),
        ("first_message", sample.first_message.as_deref().into()),
        ("expected", sample.expected.clone()),
    ];
    let own = own.into_iter().filter(|(_, value)| !value.is_null());
    let own = own.map(|(name, value)| (name.to_owned(), value));
    Ok(own.chain(task::written(sample, folder)?).collect())
}

/// The row for `fields` under `header`, or else a header and the row.
fn rows(
    mut fields: Map<String, Value>,
    header: Option<(u8, Vec<String>)>,
    end: &str,
) -> Result<String, String> {
    if fields.contains_key("first_message") {
        return Err("a table cannot hold a first message".to_owned());
    }
    match fields.shift_remove("input") {
        Some(Value::Object(params)) => {
            for (name, value) in params {
                if fields.insert(name.clone(), value).is_some() {
                    return Err(format!("the param `{name}` has the name of another column"));
                }
            }
        }
        lone => fields.extend(lone.map(|value| ("input".to_owned(), value))),
    }
    let has_header = header.is_some();
    let (separator, columns) = header.unwrap_or_else(|| (b',', fields.keys().cloned().collect()));
    let mut cells = vec![String::new(); columns.len()];
    for (name, value) in fields {
        let at = columns.iter().position(|column| plain(column).eq(plain(&name)));
        let at = at.ok_or_else(|| format!("it has no column `{name}`"))?;
        cells[at] = match value {
            // Cells are trimmed, and a spreadsheet runs some as formulas.
            Value::String(text)
                if text != text.trim()
                    || text.contains('\r')
                    || text.starts_with(['=', '+', '-', '@']) =>
            {
                return Err(format!("a cell would not keep the text of `{name}` as it is"));
            }
            Value::String(text) => text,
            other => other.to_string(),
        };
    }
    let terminator = if end == "\n" { csv::Terminator::Any(b'\n') } else { csv::Terminator::CRLF };
    let mut writer = csv::WriterBuilder::new()
        .delimiter(separator)
        .terminator(terminator)
        .from_writer(Vec::new());
    for row in (!has_header).then_some(&columns).into_iter().chain([&cells]) {
        writer.write_record(row).map_err(|cause| cause.to_string())?;
    }
    let bytes = writer.into_inner().map_err(|cause| cause.to_string())?;
    String::from_utf8(bytes).map_err(|cause| cause.to_string())
}
