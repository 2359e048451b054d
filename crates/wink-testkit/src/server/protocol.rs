//! What the server's protocols share: routing, errors, and reading JSON of any shape.

use serde_json::{Value, json};
use wink_core::{Content, Document, Image, ModelError, ModelErrorKind, Part, Reply, ToolChoice};

use super::{RawResponse, WireRequest, chat, messages, responses};
use crate::model::Step;
use crate::{ScriptedModel, SeenRequest};

/// The server's side of one protocol.
pub(super) struct Protocol {
    pub(super) path: &'static str,
    pub(super) read: fn(&Value) -> SeenRequest,
    pub(super) reply: fn(&Reply) -> RawResponse,
    /// A known event with text in place of its payload.
    pub(super) garbled: fn(&str) -> Value,
}

const PROTOCOLS: [Protocol; 3] = [chat::PROTOCOL, responses::PROTOCOL, messages::PROTOCOL];

pub(super) fn answer(model: &ScriptedModel, request: &WireRequest) -> RawResponse {
    let path = request.path.split('?').next();
    let Some(protocol) = PROTOCOLS.iter().find(|protocol| path == Some(protocol.path)) else {
        let paths = PROTOCOLS.map(|protocol| protocol.path).join(", ");
        return error(404, "not_found_error", &format!("only these are served: {paths}"));
    };
    if request.body["stream"] != true {
        return bad_request("only streaming requests are served");
    }
    match model.answer(&(protocol.read)(&request.body)) {
        Step::Reply(reply) => (protocol.reply)(&reply),
        Step::Fail(error) => failure(&error, protocol),
        Step::Hang => typed_events([]).hang(),
    }
}

pub(super) fn bad_request(message: &str) -> RawResponse {
    error(400, "invalid_request_error", message)
}

/// An error that reads as both OpenAI's and Anthropic's.
fn error(status: u16, code: &str, message: &str) -> RawResponse {
    let error = json!({"type": code, "code": code, "message": message});
    RawResponse::json(status, &json!({"type": "error", "error": error}))
}

fn failure(failure: &ModelError, protocol: &Protocol) -> RawResponse {
    let message = failure.to_string();
    match failure.kind() {
        ModelErrorKind::Auth => error(401, "authentication_error", &message),
        ModelErrorKind::ContextOverflow => error(400, "context_length_exceeded", &message),
        ModelErrorKind::Quota => error(429, "insufficient_quota", &message),
        ModelErrorKind::Unavailable => error(503, "overloaded_error", &message),
        ModelErrorKind::BadReply => RawResponse::events([(protocol.garbled)(&message)]),
        _ => bad_request(&message),
    }
}

/// A stream in which each event is named after its `type`.
pub(super) fn typed_events(events: impl IntoIterator<Item = Value>) -> RawResponse {
    let head = RawResponse::new(200).header("content-type", "text/event-stream");
    events.into_iter().fold(head, |response, event| {
        response.chunk(format!("event: {}\ndata: {event}\n\n", text(&event["type"])))
    })
}

pub(super) fn tool_choice(choice: &Value) -> ToolChoice {
    if choice == "none" || choice["type"] == "none" { ToolChoice::None } else { ToolChoice::Auto }
}

/// A string, or a list of parts in any of the protocols.
pub(super) fn content(content: &Value) -> Content {
    match content {
        Value::Array(parts) => parts.iter().map(part).collect(),
        other => text(other).into(),
    }
}

fn part(part: &Value) -> Part {
    let url = &part["image_url"];
    let source = &part["source"];
    let file = part.get("file").unwrap_or(part);
    let data = text(file.get("file_data").or(url.get("url")).unwrap_or(url)).strip_prefix("data:");
    let inline = source["media_type"].as_str().zip(source["data"].as_str());
    match data.and_then(|data| data.split_once(";base64,")).or(inline) {
        Some(("application/pdf", base64)) => {
            Part::Document(Document::pdf(text(&file["filename"]), base64))
        }
        Some((media_type, base64)) => Part::Image(Image::new(media_type, base64)),
        None => Part::Text(text(&part["text"]).to_owned()),
    }
}

pub(super) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
