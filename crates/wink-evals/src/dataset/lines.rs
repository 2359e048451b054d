//! JSON Lines.

use std::path::Path;

use serde_json::Value;
use wink_internal::suggest::closest;
use wink_internal::text::without_bom;

use super::{LineError, Sample, task};

/// Paths start at `folder`.
pub(super) fn read(text: &str, folder: &Path) -> Result<Vec<Sample>, LineError> {
    // Files that were joined have a byte order mark where each began.
    let lines = (1..).zip(text.lines().map(without_bom));
    let lines = lines.filter(|(_, line)| !line.trim().is_empty());
    super::check_count(lines.clone().map(|(number, _)| number))?;
    lines
        .map(|(number, line)| sample(number, line, folder).map_err(|fault| (number, fault)))
        .collect()
}

fn sample(number: usize, line: &str, folder: &Path) -> Result<Sample, String> {
    const REMEDY: &str =
        r#"write one object a line, such as {"id": "a", "input": {}, "expected": "b"}"#;
    if line.trim_start().starts_with('[') {
        return Err(format!("this is a JSON array: {REMEDY}"));
    }
    let fields = match line.parse() {
        Ok(Value::Object(fields)) => fields,
        Ok(_) => return Err(format!("this is not an object: {REMEDY}")),
        Err(error) => return Err(format!("bad JSON at column {}: {REMEDY}", error.column())),
    };
    wink_internal::numbers::check_numbers(line).map_err(|error| error.to_string())?;
    let mut sample = Sample { line: Some(number), ..Sample::new("", Value::Null, Value::Null) };
    let mut stray = None;
    // Elsewhere, a key such as `solution` is likely a note.
    let is_task =
        fields.iter().any(|(name, value)| match name.trim().to_ascii_lowercase().as_str() {
            "workspace" => !value.is_null(),
            "hidden" | "check" => value.is_string(),
            "solution" => {
                value.as_str().is_some_and(|it| !it.trim().is_empty() && folder.join(it).is_dir())
            }
            _ => false,
        });
    for (name, value) in fields {
        match (name.trim().to_ascii_lowercase().as_str(), value) {
            ("id", Value::String(id)) => id.trim().clone_into(&mut sample.id),
            ("id", Value::Number(id)) => sample.id = id.to_string(),
            ("id", Value::Null) => {}
            ("id", _) => return Err("`id` must be text or a number".to_owned()),
            ("input", value) => sample.input = value,
            ("expected", value) => sample.expected = value,
            ("first_message", Value::String(text)) => sample.first_message = Some(text),
            (field, value) if is_task && task::FIELDS.contains(&field) => {
                task::set(&mut sample, field, value, folder)?;
            }
            (other, _)
                if is_task
                    && let Some(meant) = closest(other, task::FIELDS)
                    && other.len().abs_diff(meant.len()) <= 1 =>
            {
                return Err(format!(
                    "there is no field `{other}`: write `{meant}`, or a name less like that"
                ));
            }
            _ => stray = stray.or(Some(name)),
        }
    }
    // Beside an input, another key is a note. Without one, it is likely meant as a param.
    match stray.filter(|_| sample.input.is_null()) {
        Some(name) => Err(format!("there is {name:?} but no `input`: put the params in `input`")),
        None => Ok(sample),
    }
}
