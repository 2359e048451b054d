//! What a model is shown of a server's result.
//!
//! An image or a PDF that a provider would refuse is replaced by a note: once in the history, it would fail
//! every later request of the run.

use serde_json::Value;
use wink_core::{Content, Part};
use wink_internal::text::text_of;
use wink_prompt::{ToolError, ToolOutput};

const MAX_IMAGES: usize = 16;

pub(super) fn of(result: &Value) -> Result<ToolOutput, ToolError> {
    let blocks = match &result["content"] {
        Value::Array(blocks) => blocks.as_slice(),
        Value::Null => &[],
        lone => std::slice::from_ref(lone),
    };
    let mut parts: Vec<_> = blocks.iter().map(part).collect();
    for extra in parts.iter_mut().filter(|part| !matches!(part, Part::Text(_))).skip(MAX_IMAGES) {
        *extra = Part::Text(format!("[An image is left out: a result may have {MAX_IMAGES}.]"));
    }
    parts.retain(|part| !matches!(part, Part::Text(text) if text.trim().is_empty()));
    let structured = &result["structuredContent"];
    if !structured.is_null() && !parts.iter().any(|part| repeats(part, structured)) {
        parts.push(Part::Text(structured.to_string()));
    }
    let content: Content = parts.into_iter().collect();
    match (result["isError"] == true, content.text()) {
        (true, text) if text.is_empty() => Err("The tool failed, and did not say why.".into()),
        (true, text) => Err(ToolError::new(text)),
        _ if content.parts().is_empty() => Ok(ToolOutput::new("(no output)")),
        _ => Ok(ToolOutput::new(content.clone())),
    }
}

/// Whether `part` says all that `structured` does, as the protocol asks of servers.
fn repeats(part: &Part, structured: &Value) -> bool {
    let Part::Text(text) = part else { return false };
    let wrapped = structured.as_object().filter(|fields| fields.len() == 1);
    wrapped.is_some_and(|fields| fields.values().all(|value| value == text))
        || wink_internal::numbers::quote_inexact_numbers(text)
            .parse::<Value>()
            .is_ok_and(|it| it == *structured)
        || text.parse::<Value>().is_ok_and(|parsed| parsed == *structured)
}

fn part(block: &Value) -> Part {
    let kind = field(block, "type");
    let resource = &block["resource"];
    let uri = field(resource, "uri");
    let media_type = field(resource, "mimeType");
    Part::Text(match (kind, block["text"].as_str(), resource["text"].as_str()) {
        ("text", Some(text), _) => text.to_owned(),
        ("image", ..) => return media("An image", "", field(block, "data")),
        ("audio", ..) => format!("[Audio of type {} is left out.]", field(block, "mimeType")),
        ("resource", _, Some(text)) => format!("[Resource {uri}]\n{text}"),
        ("resource", ..) if media_type.starts_with("image/") => {
            return media("An image", "", field(resource, "blob"));
        }
        ("resource", ..) if media_type == "application/pdf" => {
            return media("A PDF", uri.rsplit('/').next().unwrap_or(uri), field(resource, "blob"));
        }
        ("resource", ..) => format!("[Resource {uri} is left out, as it is binary.]"),
        ("resource_link", ..) => {
            let [uri, name, about] = ["uri", "name", "description"].map(|key| field(block, key));
            format!("[Link to {uri}: {name}] {about}").trim_end().to_owned()
        }
        _ => text_of(block).into_owned(),
    })
}

fn field<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

fn media(what: &str, name: &str, base64: &str) -> Part {
    Part::media_from_base64(name, base64)
        .unwrap_or_else(|why| Part::Text(format!("[{what} is left out: {why}.]")))
}
