//! The YAML block at the top of a Markdown file.

use serde_json::Value;

/// The fields of the YAML front matter of `text`, and its body.
///
/// # Errors
///
/// Says what is wrong with it.
pub fn parse(text: &str) -> Result<(Value, &str), String> {
    let (front, body) = split(text)?;
    let fields: Value = serde_saphyr::from_str(front).map_err(|cause| {
        let remedy = "indent with spaces, and put quotes around a value that holds `: `";
        format!("the front matter is not valid YAML: {}; {remedy}", cause.without_snippet())
    })?;
    Ok((fields, body))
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
