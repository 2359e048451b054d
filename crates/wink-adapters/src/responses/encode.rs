//! A request as a Responses body.

use bytes::Bytes;
use serde_json::{Map, Value, json};
use wink_core::{Content, Message, Part, ReplyPart, Request, ToolSpec};

use crate::body::{self, Json};
use crate::schema::{Dialect, Rewritten, StrictLimits};
use crate::settings::Settings;
use crate::wire::{data_url, replayed, replayed_name};
use crate::{Result, ToolUse};

#[derive(Clone, PartialEq)]
struct Key(String);

pub(crate) fn encode(settings: &Settings, request: Request<'_>) -> Result<Bytes> {
    let history = request.history;
    let extend = |json: &mut Json, (): &mut (), from: usize| {
        if json.is_empty() {
            json.raw(r#"{"model":"#).value(&settings.model).raw(r#","stream":true,"store":false"#);
            if !history.instructions().is_empty() {
                json.raw(r#","instructions":"#).value(history.instructions());
            }
            json.raw(r#","input":["#);
        }
        for message in &history.messages()[from..] {
            write_message(json, message, settings);
        }
    };
    body::build(history, &Key(settings.name.clone()), extend, |json| {
        options(json.raw("]"), settings, request);
    })
}

fn write_message(json: &mut Json, message: &Message, settings: &Settings) {
    match message {
        Message::User(content) => {
            write_content(json.start(r#"{"role":"user","content":"#), content);
        }
        Message::Assistant(parts) => write_reply(json, parts, settings),
        Message::Tool(result) => {
            json.start(r#"{"type":"function_call_output","call_id":"#).value(&result.call_id);
            write_content(json.raw(r#","output":"#), &result.content);
        }
        _ => {}
    }
}

/// Writes `content`, and closes the item that holds it.
fn write_content(json: &mut Json, content: &Content) {
    if content.parts().iter().all(|part| matches!(part, Part::Text(_))) {
        json.value(&content.text()).raw("}");
        return;
    }
    let parts = content.parts().iter().filter_map(|part| match part {
        Part::Text(text) => Some(json!({"type": "input_text", "text": text})),
        Part::Document(it) => {
            let data = data_url(&it.media_type, &it.base64);
            Some(json!({"type": "input_file", "filename": it.name, "file_data": data}))
        }
        Part::Image(image) => {
            Some(json!({"type": "input_image", "image_url": data_url(&image.media_type, &image.base64), "detail": "auto"}))
        }
        _ => None,
    });
    json.value(&parts.collect::<Value>()).raw("}");
}

/// Calls and text go back without their item ids. With an id, the server would insist on the
/// reasoning that came before, which another model's history does not have.
fn write_reply(json: &mut Json, parts: &[ReplyPart], settings: &Settings) {
    // The server rejects reasoning that no text or call follows.
    let last = parts.iter().rposition(|part| !matches!(part, ReplyPart::Opaque(_)));
    let mut phase = None;
    for part in &parts[..last.map_or(0, |last| last + 1)] {
        match (part, settings.own(part)) {
            (ReplyPart::Text(text), _) => {
                json.start(r#"{"role":"assistant","content":"#).value(text);
                if let Some(phase) = phase.take() {
                    json.raw(r#","phase":"#).value(phase);
                }
                json.raw("}");
            }
            (ReplyPart::Call(call), _) => {
                json.start(r#"{"type":"function_call","call_id":"#).value(&call.id);
                json.raw(r#","name":"#).value(&replayed_name(call));
                json.raw(r#","arguments":"#).value(replayed(call)).raw("}");
            }
            // An id alone names nothing, since the server stored nothing.
            (_, Some(item))
                if item["encrypted_content"].is_string() || item["content"][0].is_object() =>
            {
                json.item(item);
            }
            (_, Some(item)) => phase = item.get("phase"),
            _ => {}
        }
    }
}

fn options(json: &mut Json, settings: &Settings, request: Request<'_>) {
    let dialect = Dialect::OpenAi.when(settings.strict);
    let mut options = Map::new();
    let mut set = |key: &str, value| _ = options.insert(key.to_owned(), value);
    if let Some(choice) = settings.choice(request) {
        json.raw(r#","tools":"#).raw(&settings.tools.encode(request.tools, dialect, tool).json);
        match choice {
            ToolUse::Auto => {}
            ToolUse::None => set("tool_choice", "none".into()),
            ToolUse::Required => set("tool_choice", "required".into()),
            ToolUse::Tool(name) => set("tool_choice", json!({"type": "function", "name": name})),
        }
    }
    let output =
        request.output_schema.and_then(|s| dialect.rewrite_output(s, StrictLimits::of(dialect)));
    if let Some(Rewritten { schema, strict }) = output {
        let format =
            json!({"type": "json_schema", "name": "output", "strict": strict, "schema": schema});
        set("text", json!({"format": format}));
    }
    if let Some(cap) = settings.max_output_tokens {
        set("max_output_tokens", cap.into());
    }
    // A model that does not reason refuses `include`; one that does sends the content unasked.
    if let Some(effort) = &settings.reasoning_effort {
        set("reasoning", json!({"effort": effort}));
        set("include", json!(["reasoning.encrypted_content"]));
    }
    settings.close(json, options);
}

fn tool(spec: &ToolSpec, Rewritten { schema, strict }: Rewritten) -> Value {
    json!({
        "type": "function", "name": spec.name(), "description": spec.description(),
        "parameters": schema, "strict": strict,
    })
}
