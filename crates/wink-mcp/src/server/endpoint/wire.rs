//! Tools and results as the protocol writes them.

use rmcp::model::{CallToolResult, ContentBlock, Tool, ToolAnnotations};
use serde_json::{Map, Value, json};
use wink_core::{Effect, Part, ToolResult, ToolSpec};

pub(super) fn tool((spec, effect): &(ToolSpec, Effect)) -> Tool {
    let stays_inside = matches!(effect, Effect::ReadOnly | Effect::Transactional);
    let hints = ToolAnnotations::new()
        .read_only(*effect == Effect::ReadOnly)
        .destructive(!stays_inside)
        .idempotent(matches!(effect, Effect::ReadOnly | Effect::Idempotent));
    // A tool that only reads may read anything, so that is left unsaid.
    let hints = if *effect == Effect::ReadOnly { hints } else { hints.open_world(!stays_inside) };
    Tool::new(spec.name().to_owned(), spec.description().to_owned(), schema(spec.parameters()))
        .with_annotations(hints)
}

/// The protocol wants a `type`, and an object for each property. Clients refuse a whole list for one
/// tool that has neither.
fn schema(parameters: &Value) -> Map<String, Value> {
    let mut schema = parameters.as_object().cloned().unwrap_or_default();
    schema.insert("type".to_owned(), "object".into());
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in properties.into_iter().flat_map(Map::values_mut) {
        if let Value::Bool(takes_any) = *property {
            *property = if takes_any { json!({}) } else { json!({"not": {}}) };
        }
    }
    schema
}

pub(super) fn result(result: &ToolResult) -> CallToolResult {
    let blocks = result.content.parts().iter().filter_map(|part| match part {
        Part::Text(text) => Some(ContentBlock::text(text)),
        Part::Image(image) => Some(ContentBlock::image(&image.base64, &image.media_type)),
        Part::Document(it) => {
            let contents =
                rmcp::model::ResourceContents::blob(&it.base64, format!("file:///{}", it.name));
            Some(ContentBlock::resource(contents.with_mime_type(&it.media_type)))
        }
        _ => None,
    });
    let finish = if result.is_error { CallToolResult::error } else { CallToolResult::success };
    finish(blocks.collect())
}
