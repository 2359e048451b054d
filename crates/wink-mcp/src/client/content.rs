//! What a model is shown of a server's result.
//!
//! An image that a provider would refuse is replaced by a note: once in the history, it would fail
//! every later request of the run.

use serde_json::Value;
use wink_core::{Content, Image, Part};
use wink_prompt::{ToolError, ToolOutput};

const MAX_IMAGES: usize = 16;
/// Of base64.
const MAX_IMAGE_BYTES: usize = 5 << 20;

/// How each format that all providers take begins, in base64.
const FORMATS: [(&str, &str); 4] = [
    ("iVBORw0KGg", "image/png"),
    ("/9j/", "image/jpeg"),
    ("R0lGOD", "image/gif"),
    ("UklGR", "image/webp"),
];

pub(super) fn of(result: &Value) -> Result<ToolOutput, ToolError> {
    let blocks = match &result["content"] {
        Value::Array(blocks) => blocks.as_slice(),
        Value::Null => &[],
        lone => std::slice::from_ref(lone),
    };
    let mut parts: Vec<_> = blocks.iter().map(part).collect();
    for extra in parts.iter_mut().filter(|part| matches!(part, Part::Image(_))).skip(MAX_IMAGES) {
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
        ("image", ..) => return image(field(block, "data")),
        ("audio", ..) => format!("[Audio of type {} is left out.]", field(block, "mimeType")),
        ("resource", _, Some(text)) => format!("[Resource {uri}]\n{text}"),
        ("resource", ..) if media_type.starts_with("image/") => {
            return image(field(resource, "blob"));
        }
        ("resource", ..) => format!("[Resource {uri} is left out, as it is binary.]"),
        ("resource_link", ..) => {
            let [uri, name, about] = ["uri", "name", "description"].map(|key| field(block, key));
            format!("[Link to {uri}: {name}] {about}").trim_end().to_owned()
        }
        _ => block.as_str().map_or_else(|| block.to_string(), str::to_owned),
    })
}

fn field<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

/// The type is read from the bytes, since providers refuse an image that is labelled wrongly.
fn image(data: &str) -> Part {
    let data: String = data.split_ascii_whitespace().collect();
    let digits = data.trim_end_matches('=');
    let is_base64 = data.len() == digits.len().next_multiple_of(4)
        && digits.len() % 4 != 1
        && digits.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'));
    let why = match FORMATS.iter().find(|(start, _)| data.starts_with(start)) {
        Some(_) if data.len() > MAX_IMAGE_BYTES => "it is larger than 5 MiB in base64",
        Some((_, media_type)) if is_base64 => return Part::Image(Image::new(*media_type, data)),
        _ => "it is not a PNG, JPEG, GIF or WebP in base64",
    };
    Part::Text(format!("[An image is left out: {why}.]"))
}
