//! The server's side of Chat Completions: a request for the scripted model, and its step back.

use serde_json::{Value, json};
use wink_core::{
    Message, ModelError, ModelErrorKind, Reply, ReplyPart, StopReason, ToolCall, ToolChoice,
    ToolResult, ToolSpec,
};

use super::{RawResponse, WireRequest};
use crate::model::Step;
use crate::reply::deltas;
use crate::{ScriptedModel, SeenRequest};

const PATH: &str = "/v1/chat/completions";

pub(super) fn answer(model: &ScriptedModel, request: &WireRequest) -> RawResponse {
    if request.path.split('?').next() != Some(PATH) {
        return error(404, "", &format!("only {PATH} is served"));
    }
    if request.body["stream"] != true {
        return error(400, "", "only streaming requests are served");
    }
    match model.answer(&seen(&request.body)) {
        Step::Reply(reply) => RawResponse::events(chunks(&reply)).chunk("data: [DONE]\n\n"),
        Step::Fail(error) => failure(&error),
        Step::Hang => RawResponse::new(200).header("content-type", "text/event-stream").hang(),
    }
}

pub(super) fn error(status: u16, code: &str, message: &str) -> RawResponse {
    RawResponse::json(status, &json!({"error": {"message": message, "code": code}}))
}

fn failure(failure: &ModelError) -> RawResponse {
    let message = failure.to_string();
    match failure.kind() {
        ModelErrorKind::Auth => error(401, "invalid_api_key", &message),
        ModelErrorKind::ContextOverflow => error(400, "context_length_exceeded", &message),
        ModelErrorKind::Quota => error(429, "insufficient_quota", &message),
        ModelErrorKind::Unavailable => error(503, "", &message),
        ModelErrorKind::BadReply => RawResponse::events([json!({"choices": message})]),
        _ => error(400, "", &message),
    }
}

fn seen(body: &Value) -> SeenRequest {
    let (system, messages): (Vec<_>, Vec<_>) =
        items(&body["messages"]).partition(|message| message["role"] == "system");
    let tools = items(&body["tools"]).map(|tool| &tool["function"]).map(|tool| {
        ToolSpec::new(text(&tool["name"]), text(&tool["description"]), tool["parameters"].clone())
    });
    let forbidden = body["tool_choice"] == "none";
    SeenRequest {
        instructions: system.into_iter().map(content).collect(),
        messages: messages.into_iter().map(message).collect(),
        tools: tools.collect(),
        tool_choice: if forbidden { ToolChoice::None } else { ToolChoice::Auto },
        output_schema: body.pointer("/response_format/json_schema/schema").cloned(),
    }
}

fn message(message: &Value) -> Message {
    let content = content(message);
    match text(&message["role"]) {
        "tool" => Message::Tool(ToolResult::ok(text(&message["tool_call_id"]), content)),
        "assistant" => {
            let calls = items(&message["tool_calls"]).map(|call| {
                let (name, arguments) = (&call["function"]["name"], &call["function"]["arguments"]);
                ReplyPart::Call(ToolCall::new(text(&call["id"]), text(name), text(arguments)))
            });
            let said = (!content.is_empty()).then_some(ReplyPart::Text(content));
            Message::Assistant(said.into_iter().chain(calls).collect())
        }
        _ => Message::user(content),
    }
}

fn content(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => parts.iter().map(|part| text(&part["text"])).collect(),
        other => text(other).to_owned(),
    }
}

fn chunks(reply: &Reply) -> Vec<Value> {
    let chunk = |delta: Value, finish: Option<&str>| {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": finish});
        json!({"object": "chat.completion.chunk", "choices": [choice]})
    };
    let mut changes = vec![json!({"role": "assistant"})];
    changes.extend(deltas(&reply.text()).iter().map(|piece| json!({"content": piece})));
    for (index, call) in reply.calls().enumerate() {
        let function = json!({"name": call.name, "arguments": ""});
        let start =
            json!({"index": index, "id": call.id, "type": "function", "function": function});
        changes.push(json!({"tool_calls": [start]}));
        changes.extend(deltas(&call.arguments).iter().map(
            |piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}),
        ));
    }
    let finish = match &reply.stop {
        StopReason::Truncated => "length",
        StopReason::Refused => "content_filter",
        StopReason::Other(reason) => reason,
        _ if reply.calls().next().is_some() => "tool_calls",
        _ => "stop",
    };
    let usage = reply.usage.map(|usage| {
        json!({"object": "chat.completion.chunk", "choices": [], "usage": {
            "prompt_tokens": usage.total_input(),
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.total(),
            "prompt_tokens_details": {
                "cached_tokens": usage.cache_read_tokens,
                "cache_write_tokens": usage.cache_write_tokens,
            },
        }})
    });
    let changes = changes.into_iter().map(|delta| chunk(delta, None));
    changes.chain([chunk(json!({}), Some(finish))]).chain(usage).collect()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
