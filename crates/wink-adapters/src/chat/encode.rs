//! A request as a Chat Completions body.

use std::borrow::Cow;

use bytes::Bytes;
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use wink_core::{Content, Message, Part, ReplyPart, Request, ToolCall, ToolChoice};

use super::Settings;
use crate::body::{self, Json};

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
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: &'a str,
    arguments: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct WireTool<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
}

pub(crate) fn encode(settings: &Settings, request: Request<'_>) -> Bytes {
    let (instructions, messages) = (request.history.instructions(), request.history.messages());
    let extend = |json: &mut Json, from: usize| {
        if json.is_empty() {
            json.raw(r#"{"model":"#).value(&settings.head.model);
            json.raw(r#","stream":true,"stream_options":{"include_usage":true},"messages":["#);
            if !instructions.is_empty() {
                json.item(&WireMessage::System { content: instructions });
            }
        }
        for (index, message) in messages.iter().enumerate().skip(from) {
            if !matches!(message, Message::Tool(_)) {
                result_images(json, &messages[..index]);
            }
            if let Some(message) = wire_message(message) {
                json.item(&message);
            }
        }
    };
    let close = |json: &mut Json| {
        result_images(json, messages);
        options(json.raw("]"), settings, request);
        json.raw("}");
    };
    body::build(request.history, &settings.head, extend, close)
}

fn options(json: &mut Json, settings: &Settings, request: Request<'_>) {
    if let Some(temperature) = settings.temperature {
        json.raw(r#","temperature":"#).value(&temperature);
    }
    if let Some(cap) = settings.max_output_tokens {
        // OpenAI's reasoning models refuse the old name, and Ollama ignores the new one.
        json.raw(if settings.openai {
            r#","max_completion_tokens":"#
        } else {
            r#","max_tokens":"#
        });
        json.value(&cap);
    }
    let forbidden = request.tool_choice == ToolChoice::None;
    if !request.tools.is_empty() && (!forbidden || settings.honours_tool_choice) {
        json.raw(r#","tools":["#);
        for tool in request.tools {
            let (name, description) = (tool.name(), tool.description());
            let function = Function { name, description, parameters: tool.parameters() };
            json.item(&WireTool { function });
        }
        json.raw(if forbidden { r#"],"tool_choice":"none""# } else { "]" });
    }
    if let Some(schema) = request.output_schema {
        json.raw(r#","response_format":{"type":"json_schema","json_schema":"#);
        json.raw(r#"{"name":"output","strict":false,"schema":"#).value(schema).raw("}}");
    }
}

fn wire_message(message: &Message) -> Option<WireMessage<'_>> {
    Some(match message {
        Message::User(content) if content.parts().iter().any(is_image) => WireMessage::UserParts {
            content: content.parts().iter().filter_map(wire_part).collect(),
        },
        Message::User(content) => WireMessage::User { content: content.text() },
        Message::Assistant(parts) => {
            let (mut text, mut tool_calls) = (String::new(), Vec::new());
            for part in parts {
                match part {
                    ReplyPart::Text(more) => text.push_str(more),
                    ReplyPart::Call(call) => tool_calls.push(wire_call(call)),
                    _ => {}
                }
            }
            // Content may be null only beside calls.
            let content = Some(text).filter(|text| !text.is_empty() || tool_calls.is_empty());
            WireMessage::Assistant { content, tool_calls }
        }
        Message::Tool(result) => {
            WireMessage::Tool { tool_call_id: &result.call_id, content: result.content.text() }
        }
        _ => return None,
    })
}

fn wire_call(call: &ToolCall) -> WireCall<'_> {
    // Servers parse old arguments to fill their chat template, so one bad call would fail every
    // later request.
    let is_object = call.arguments.trim_start().starts_with('{')
        && serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok();
    let arguments = if is_object { &call.arguments } else { "{}" };
    WireCall { id: &call.id, function: Invocation { name: &call.name, arguments } }
}

/// A tool message takes only text, and nothing may come between the results of one reply. So the
/// images in the results that end `messages` follow them, in a message from the user.
fn result_images(json: &mut Json, messages: &[Message]) {
    let results = messages.rsplit(|message| !matches!(message, Message::Tool(_))).next();
    let contents = results.into_iter().flatten().filter_map(|message| match message {
        Message::Tool(result) => Some(&result.content),
        _ => None,
    });
    let images = contents.flat_map(Content::parts).filter(|part| is_image(part));
    let content: Vec<_> = images.filter_map(wire_part).collect();
    if !content.is_empty() {
        json.item(&WireMessage::UserParts { content });
    }
}

fn is_image(part: &Part) -> bool {
    matches!(part, Part::Image(_))
}

fn wire_part(part: &Part) -> Option<WirePart<'_>> {
    match part {
        Part::Text(text) => Some(WirePart::Text { text }),
        Part::Image(image) => {
            let url = format!("data:{};base64,{}", image.media_type, image.base64);
            Some(WirePart::ImageUrl { image_url: ImageUrl { url } })
        }
        _ => None,
    }
}
