//! The server's side of Responses.

use serde_json::{Value, json};
use wink_core::{Message, Reply, ReplyPart, StopReason, ToolCall, ToolResult, ToolSpec};

use super::RawResponse;
use super::protocol::{Protocol, content, items, text, tool_choice, typed_events};
use crate::SeenRequest;
use crate::reply::deltas;

pub(super) const PROTOCOL: Protocol = Protocol {
    path: "/v1/responses",
    read,
    reply,
    garbled: |text| json!({"type": "response.completed", "response": text}),
};

fn read(body: &Value) -> SeenRequest {
    let mut messages = Vec::from_iter(body["input"].as_str().map(Message::user));
    for message in items(&body["input"]).filter_map(message) {
        // The parts of one reply are items of their own.
        match (messages.last_mut(), message) {
            (Some(Message::Assistant(parts)), Message::Assistant(more)) => parts.extend(more),
            (_, message) => messages.push(message),
        }
    }
    let tools = items(&body["tools"]).map(|tool| {
        ToolSpec::new(text(&tool["name"]), text(&tool["description"]), tool["parameters"].clone())
    });
    SeenRequest {
        instructions: text(&body["instructions"]).to_owned(),
        messages,
        tools: tools.collect(),
        tool_choice: tool_choice(&body["tool_choice"]),
        output_schema: body.pointer("/text/format/schema").cloned(),
        max_output_tokens: body["max_output_tokens"].as_u64(),
    }
}

fn message(item: &Value) -> Option<Message> {
    let id = text(&item["call_id"]);
    let said = content(&item["content"]);
    Some(match (text(&item["type"]), text(&item["role"])) {
        ("function_call", _) => {
            let call = ToolCall::new(id, text(&item["name"]), text(&item["arguments"]));
            Message::Assistant(vec![ReplyPart::Call(call)])
        }
        ("function_call_output", _) => Message::Tool(ToolResult::ok(id, content(&item["output"]))),
        (_, "assistant") => Message::Assistant(vec![ReplyPart::Text(said.text().into_owned())]),
        (_, "") => return None,
        _ => Message::User(said),
    })
}

fn reply(reply: &Reply) -> RawResponse {
    let begun =
        json!({"id": "resp_1", "object": "response", "status": "in_progress", "output": []});
    let mut events = vec![json!({"type": "response.created", "response": begun})];
    let mut output = Vec::new();
    for part in &reply.parts {
        output.extend(stream_item(part, output.len(), &mut events));
    }
    let reason = match &reply.stop {
        StopReason::Truncated => Some("max_output_tokens"),
        StopReason::Refused => Some("content_filter"),
        StopReason::Paused => Some("pause_turn"),
        StopReason::Other(reason) => Some(reason.as_str()),
        _ => None,
    };
    let status = if reason.is_some() { "incomplete" } else { "completed" };
    let usage = reply.usage.map(|usage| {
        json!({
            "input_tokens": usage.total_input(),
            "output_tokens": usage.output_tokens,
            "total_tokens": usage.total(),
            "input_tokens_details": {
                "cached_tokens": usage.cache_read_tokens,
                "cache_write_tokens": usage.cache_write_tokens,
            },
        })
    });
    events.push(json!({"type": format!("response.{status}"), "response": {
        "id": "resp_1", "object": "response", "status": status, "output": output, "usage": usage,
        "incomplete_details": reason.map(|reason| json!({"reason": reason})),
    }}));
    typed_events(events.into_iter().enumerate().map(|(number, mut event)| {
        event["sequence_number"] = number.into();
        event
    }))
}

/// Adds the events of `part`, and returns its finished item.
fn stream_item(part: &ReplyPart, index: usize, events: &mut Vec<Value>) -> Option<Value> {
    let id = format!("item_{index}");
    let mut emit = |kind: &str, key: &str, value: &Value| {
        events.push(json!({
            "type": format!("response.{kind}"), "output_index": index, "item_id": id,
            "content_index": 0, key: value,
        }));
    };
    let mut item = match part {
        ReplyPart::Text(said) => {
            let mut item = json!({"type": "message", "id": id, "role": "assistant", "content": []});
            let piece = |text| json!({"type": "output_text", "text": text, "annotations": []});
            emit("output_item.added", "item", &item);
            emit("content_part.added", "part", &piece(""));
            for delta in deltas(said) {
                emit("output_text.delta", "delta", &delta.into());
            }
            item["content"] = json!([piece(said)]);
            item
        }
        ReplyPart::Call(call) => {
            let mut item = json!({
                "type": "function_call", "id": id, "call_id": call.id, "name": call.name,
                "arguments": "",
            });
            emit("output_item.added", "item", &item);
            for delta in deltas(&call.arguments) {
                emit("function_call_arguments.delta", "delta", &delta.into());
            }
            item["arguments"] = call.arguments.as_str().into();
            item
        }
        _ => return None,
    };
    item["status"] = "completed".into();
    emit("output_item.done", "item", &item);
    Some(item)
}
