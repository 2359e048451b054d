//! A request as a Responses body.

use bytes::Bytes;
use serde_json::{Map, Value, json};
use wink_core::{Content, Message, Part, ReplyPart, Request, ToolSpec};

use crate::body::{self, Json};
use crate::schema::{Dialect, Rewritten, StrictLimits};
use crate::settings::Settings;
use crate::wire::{data_url, replayed, replayed_id, replayed_name};
use crate::workaround::{Workaround, Workarounds};
use crate::{Result, ToolUse};

#[derive(Clone, PartialEq)]
struct Key(String, Workarounds);

pub(crate) fn encode(
    settings: &Settings,
    request: Request<'_>,
    workarounds: Workarounds,
) -> Result<Bytes> {
    let history = request.history;
    let extend = |json: &mut Json, (): &mut (), from: usize| {
        if json.is_empty() {
            settings.open(json, history, settings.keys_cache(workarounds));
            json.raw(r#","store":false"#);
            if !history.instructions().is_empty() {
                json.raw(r#","instructions":"#).value(history.instructions());
            }
            json.raw(r#","input":["#);
        }
        for message in &history.messages()[from..] {
            write_message(json, message, settings, workarounds);
        }
    };
    body::build(history, &Key(settings.name.clone(), workarounds), extend, |json| {
        options(json.raw("]"), settings, request, workarounds);
    })
}

fn write_message(
    json: &mut Json,
    message: &Message,
    settings: &Settings,
    workarounds: Workarounds,
) {
    match message {
        Message::User(content) => {
            write_content(json.start(r#"{"role":"user","content":"#), content);
        }
        Message::Assistant(parts) => write_reply(json, parts, settings, workarounds),
        Message::Tool(result) => {
            json.start(r#"{"type":"function_call_output","call_id":"#)
                .value(&replayed_id(&result.call_id, workarounds));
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
fn write_reply(
    json: &mut Json,
    parts: &[ReplyPart],
    settings: &Settings,
    workarounds: Workarounds,
) {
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
                json.start(r#"{"type":"function_call","call_id":"#)
                    .value(&replayed_id(&call.id, workarounds));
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

fn options(json: &mut Json, settings: &Settings, request: Request<'_>, workarounds: Workarounds) {
    let dialect = Dialect::OpenAi.when(settings.is_strict(workarounds));
    let mut options = Map::new();
    let mut set = |key: &str, value| _ = options.insert(key.to_owned(), value);
    if let Some(choice) = settings.choice(request) {
        json.raw(r#","tools":"#)
            .raw(&settings.tools.encode(request.tools, dialect, settings.is_claude, tool).json);
        match choice {
            ToolUse::Auto => {}
            ToolUse::None => set("tool_choice", "none".into()),
            ToolUse::Required => set("tool_choice", "required".into()),
            ToolUse::Tool(name) => set("tool_choice", json!({"type": "function", "name": name})),
        }
    }
    let output = request.output_schema.filter(|_| !workarounds.has(Workaround::NoOutputFormat));
    let output = output.and_then(|s| dialect.rewrite_output(s, StrictLimits::of(dialect)));
    if let Some(Rewritten { schema, strict }) = output {
        let format =
            json!({"type": "json_schema", "name": "output", "strict": strict, "schema": schema});
        set("text", json!({"format": format}));
    }
    if let Some(cap) = settings.cap(request, workarounds) {
        set("max_output_tokens", cap.into());
    }
    // A model that does not reason refuses `include`; one that does sends the content unasked.
    if let Some(effort) = &settings.reasoning_effort {
        set("reasoning", json!({"effort": effort}));
        set("include", json!(["reasoning.encrypted_content"]));
    }
    settings.close(json, options, request);
}

fn tool(spec: &ToolSpec, Rewritten { schema, strict }: Rewritten) -> Value {
    json!({
        "type": "function", "name": spec.name(), "description": spec.description(),
        "parameters": schema, "strict": strict,
    })
}
