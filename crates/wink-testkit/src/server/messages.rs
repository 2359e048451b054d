//! The server's side of Messages.

use serde_json::{Value, json};
use wink_core::{Message, Reply, ReplyPart, StopReason, ToolCall, ToolResult, ToolSpec};

use super::RawResponse;
use super::protocol::{Protocol, content, items, text, tool_choice, typed_events};
use crate::SeenRequest;
use crate::reply::deltas;

pub(super) const PROTOCOL: Protocol = Protocol {
    path: "/v1/messages",
    read,
    reply,
    garbled: |text| json!({"type": "message_start", "message": text}),
};

fn read(body: &Value) -> SeenRequest {
    let tools = items(&body["tools"]).map(|tool| {
        ToolSpec::new(text(&tool["name"]), text(&tool["description"]), tool["input_schema"].clone())
    });
    SeenRequest {
        instructions: content(&body["system"]).text().into_owned(),
        messages: items(&body["messages"]).flat_map(messages).collect(),
        tools: tools.collect(),
        tool_choice: tool_choice(&body["tool_choice"]),
        output_schema: body.pointer("/output_config/format/schema").cloned(),
        max_output_tokens: body["max_tokens"].as_u64(),
    }
}

/// A message from the user may hold the results of many calls, and then text.
fn messages(message: &Value) -> Vec<Message> {
    let blocks = match &message["content"] {
        Value::Array(blocks) => blocks.clone(),
        said => vec![json!({"type": "text", "text": said})],
    };
    if message["role"] == "assistant" {
        return vec![Message::Assistant(blocks.iter().filter_map(reply_part).collect())];
    }
    let (results, rest): (Vec<_>, Vec<_>) =
        blocks.into_iter().partition(|block| block["type"] == "tool_result");
    let results = results.iter().map(|block| {
        let mut result = ToolResult::ok(text(&block["tool_use_id"]), content(&block["content"]));
        result.is_error = block["is_error"] == true;
        Message::Tool(result)
    });
    results.chain((!rest.is_empty()).then(|| Message::User(content(&rest.into())))).collect()
}

fn reply_part(block: &Value) -> Option<ReplyPart> {
    let id = text(&block["id"]);
    let name = text(&block["name"]);
    match text(&block["type"]) {
        "text" => Some(ReplyPart::Text(text(&block["text"]).to_owned())),
        "tool_use" => Some(ReplyPart::Call(ToolCall::new(id, name, block["input"].to_string()))),
        _ => None,
    }
}

fn reply(reply: &Reply) -> RawResponse {
    let usage = reply.usage.unwrap_or_default();
    let mut events = vec![json!({"type": "message_start", "message": {
        "id": "msg_1", "type": "message", "role": "assistant", "content": [],
        "usage": {
            "input_tokens": usage.input_tokens,
            "cache_read_input_tokens": usage.cache_read_tokens,
            "cache_creation_input_tokens": usage.cache_write_tokens,
            "output_tokens": 1,
        },
    }})];
    let blocks = reply.parts.iter().filter_map(|part| match part {
        ReplyPart::Text(said) => {
            Some((json!({"type": "text", "text": ""}), "text_delta", "text", said))
        }
        ReplyPart::Call(call) => {
            let block = json!({"type": "tool_use", "id": call.id, "name": call.name, "input": {}});
            Some((block, "input_json_delta", "partial_json", &call.arguments))
        }
        _ => None,
    });
    for (index, (block, kind, key, whole)) in blocks.enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(deltas(whole).iter().map(|piece| {
            let delta = json!({"type": kind, key: piece});
            json!({"type": "content_block_delta", "index": index, "delta": delta})
        }));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let reason = match &reply.stop {
        StopReason::Truncated => "max_tokens",
        StopReason::Refused => "refusal",
        StopReason::Paused => "pause_turn",
        StopReason::Other(reason) => reason,
        _ if reply.calls().next().is_some() => "tool_use",
        _ => "end_turn",
    };
    events.push(json!({
        "type": "message_delta", "delta": {"stop_reason": reason},
        "usage": {"output_tokens": usage.output_tokens},
    }));
    events.push(json!({"type": "message_stop"}));
    typed_events(events)
}
