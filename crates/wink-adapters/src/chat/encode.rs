//! A request as a Chat Completions body.

use std::borrow::Cow;

use bytes::Bytes;
use serde::Serialize;
use serde_json::{Map, Value, json};
use wink_core::{Content, Message, Part, ReplyPart, Request, ToolSpec};

use crate::body::{self, Json};
use crate::media::is_media;
use crate::schema::{Dialect, Rewritten, StrictLimits};
use crate::settings::Settings;
use crate::wire::{data_url, replayed, replayed_name};
use crate::{Result, ToolUse};

#[derive(Clone, PartialEq)]
struct Key {
    name: String,
    echoes_reasoning: bool,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum WireMessage<'a> {
    System {
        content: &'a str,
    },
    User {
        content: Cow<'a, str>,
    },
    #[serde(rename = "user")]
    UserParts {
        content: Vec<WirePart<'a>>,
    },
    Assistant {
        content: Option<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<WireCall<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_content: Option<&'a Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_details: Option<&'a Value>,
    },
    Tool {
        tool_call_id: &'a str,
        content: Cow<'a, str>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum WirePart<'a> {
    Text { text: &'a str },
    ImageUrl { image_url: ImageUrl },
    File { file: Value },
}

#[derive(Serialize)]
struct ImageUrl {
    url: String,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct WireCall<'a> {
    id: &'a str,
    function: Invocation<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: String,
    arguments: &'a str,
}

pub(crate) fn encode(settings: &Settings, request: Request<'_>) -> Result<Bytes> {
    let instructions = request.history.instructions();
    let messages = request.history.messages();
    let extend = |json: &mut Json, (): &mut (), from: usize| {
        if json.is_empty() {
            json.raw(r#"{"model":"#).value(&settings.model);
            json.raw(r#","stream":true,"stream_options":{"include_usage":true},"messages":["#);
            if !instructions.is_empty() {
                json.item(&WireMessage::System { content: instructions });
            }
        }
        for (index, message) in messages.iter().enumerate().skip(from) {
            if !matches!(message, Message::Tool(_)) {
                result_media(json, &messages[..index]);
            }
            if let Some(message) = wire_message(message, settings) {
                json.item(&message);
            }
        }
    };
    let close = |json: &mut Json| {
        result_media(json, messages);
        options(json.raw("]"), settings, request);
    };
    let key = Key { name: settings.name.clone(), echoes_reasoning: settings.echoes_reasoning };
    body::build(request.history, &key, extend, close)
}

fn options(json: &mut Json, settings: &Settings, request: Request<'_>) {
    let dialect = Dialect::OpenAi.when(settings.strict);
    let mut options = Map::new();
    let mut set = |key: &str, value| _ = options.insert(key.to_owned(), value);
    if let Some(cap) = settings.max_output_tokens {
        // OpenAI's reasoning models refuse the old name, and Ollama ignores the new one.
        set(if settings.native { "max_completion_tokens" } else { "max_tokens" }, cap.into());
    }
    if let Some(choice) = settings.choice(request) {
        json.raw(r#","tools":"#).raw(&settings.tools.encode(request.tools, dialect, tool).json);
        match choice {
            ToolUse::Auto => {}
            ToolUse::None => set("tool_choice", "none".into()),
            ToolUse::Required => set("tool_choice", "required".into()),
            ToolUse::Tool(name) => {
                set("tool_choice", json!({"type": "function", "function": {"name": name}}));
            }
        }
    }
    let output =
        request.output_schema.and_then(|s| dialect.rewrite_output(s, StrictLimits::of(dialect)));
    if let Some(Rewritten { schema, strict }) = output {
        let format = json!({"name": "output", "strict": strict, "schema": schema});
        set("response_format", json!({"type": "json_schema", "json_schema": format}));
    }
    if let Some(effort) = &settings.reasoning_effort {
        set("reasoning_effort", effort.as_str().into());
    }
    settings.close(json, options);
}

fn tool(spec: &ToolSpec, Rewritten { schema, strict }: Rewritten) -> Value {
    let mut function =
        json!({"name": spec.name(), "description": spec.description(), "parameters": schema});
    if strict {
        function["strict"] = true.into();
    }
    json!({"type": "function", "function": function})
}

fn wire_message<'a>(message: &'a Message, settings: &Settings) -> Option<WireMessage<'a>> {
    Some(match message {
        Message::User(content) if content.parts().iter().any(is_media) => WireMessage::UserParts {
            content: content.parts().iter().filter_map(wire_part).collect(),
        },
        Message::User(content) => WireMessage::User { content: content.text() },
        Message::Assistant(parts) => wire_reply(parts, settings),
        Message::Tool(result) => {
            WireMessage::Tool { tool_call_id: &result.call_id, content: result.content.text() }
        }
        _ => return None,
    })
}

fn wire_reply<'a>(parts: &'a [ReplyPart], settings: &Settings) -> WireMessage<'a> {
    let mut text = String::new();
    let mut tool_calls = Vec::new();
    let mut extra = None;
    for part in parts {
        match part {
            ReplyPart::Text(more) => text.push_str(more),
            ReplyPart::Call(call) => {
                let function = Invocation { name: replayed_name(call), arguments: replayed(call) };
                tool_calls.push(WireCall { id: &call.id, function, extra_content: extra.take() });
            }
            _ => extra = settings.own(part).and_then(|data| data.get("extra_content")),
        }
    }
    let field = |name| parts.iter().find_map(|part| settings.own(part)?.get(name));
    WireMessage::Assistant {
        // Content may be null only beside calls.
        content: Some(text).filter(|text| !text.is_empty() || tool_calls.is_empty()),
        tool_calls,
        reasoning_content: field("reasoning_content").filter(|_| settings.echoes_reasoning),
        reasoning_details: field("reasoning_details"),
    }
}

/// A tool message takes only text, and nothing may come between the results of one reply. So the
/// images and documents in the results that end `messages` follow them, in a message from the user.
fn result_media(json: &mut Json, messages: &[Message]) {
    let results = messages.rsplit(|message| !matches!(message, Message::Tool(_))).next();
    let contents = results.into_iter().flatten().filter_map(|it| Some(&it.as_result()?.content));
    let images = contents.flat_map(Content::parts).filter(|part| is_media(part));
    let content: Vec<_> = images.filter_map(wire_part).collect();
    if !content.is_empty() {
        json.item(&WireMessage::UserParts { content });
    }
}

fn wire_part(part: &Part) -> Option<WirePart<'_>> {
    match part {
        Part::Text(text) => Some(WirePart::Text { text }),
        Part::Image(image) => Some(WirePart::ImageUrl {
            image_url: ImageUrl { url: data_url(&image.media_type, &image.base64) },
        }),
        Part::Document(it) => {
            let file =
                json!({"filename": it.name, "file_data": data_url(&it.media_type, &it.base64)});
            Some(WirePart::File { file })
        }
        _ => None,
    }
}
