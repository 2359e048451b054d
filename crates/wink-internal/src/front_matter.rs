//! The YAML block at the top of a Markdown file.

use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Error};

/// The fields of the YAML front matter of `text`, and its body.
///
/// # Errors
///
/// Says what is wrong with it.
pub fn parse(text: &str) -> Result<(Value, &str), String> {
    parse_with(text, DuplicateKeyPolicy::Error)
}

/// As [`parse`], but a key that is repeated has its last value.
///
/// # Errors
///
/// Says what is wrong with it.
pub fn parse_with_repeats(text: &str) -> Result<(Value, &str), String> {
    parse_with(text, DuplicateKeyPolicy::LastWins)
}

fn parse_with(text: &str, repeats: DuplicateKeyPolicy) -> Result<(Value, &str), String> {
    let (front, body) = split(text)?;
    let options = serde_saphyr::options! { duplicate_keys: repeats };
    let fields = serde_saphyr::from_str_with_options(front, options);
    Ok((fields.map_err(|cause| describe(cause.without_snippet()))?, body))
}

fn describe(cause: &Error) -> String {
    if let Error::DuplicateMappingKey { key, location } = cause {
        let key = key.as_ref().map_or_else(|| "a key".to_owned(), |key| format!("{key:?}"));
        return format!("line {} repeats {key}: remove one", location.line());
    }
    let remedy = "indent with spaces, and put quotes around a value that holds `: `";
    format!("the front matter is not valid YAML: {cause}; {remedy}")
}

/// The front matter and the body. The first keeps its opening fence, so that YAML's line numbers
/// are the file's.
fn split(text: &str) -> Result<(&str, &str), &'static str> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let mut lines = text.split_inclusive('\n');
    let opening = lines.next().filter(|line| is_fence(line));
    let missing =
        "it has no front matter: start the file with `---`, `name: …`, `description: …`, `---`";
    let mut end = opening.ok_or(missing)?.len();
    for line in lines {
        if is_fence(line) {
            return Ok((&text[..end], &text[end + line.len()..]));
        }
        end += line.len();
    }
    Err("the front matter never ends: close it with a line of `---`")
}
