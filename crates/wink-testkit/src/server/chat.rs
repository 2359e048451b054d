//! The server's side of Chat Completions.

use serde_json::{Value, json};
use wink_core::{Message, Reply, ReplyPart, StopReason, ToolCall, ToolResult, ToolSpec};

use super::RawResponse;
use super::protocol::{Protocol, content, items, text, tool_choice};
use crate::SeenRequest;
use crate::reply::deltas;

pub(super) const PROTOCOL: Protocol = Protocol {
    path: "/v1/chat/completions",
    read,
    reply: |reply| RawResponse::events(chunks(reply)).chunk("data: [DONE]\n\n"),
    garbled: |text| json!({"choices": text}),
};

fn read(body: &Value) -> SeenRequest {
    let (system, messages): (Vec<_>, Vec<_>) =
        items(&body["messages"]).partition(|message| message["role"] == "system");
    let tools = items(&body["tools"]).map(|tool| &tool["function"]).map(|tool| {
        ToolSpec::new(text(&tool["name"]), text(&tool["description"]), tool["parameters"].clone())
    });
    SeenRequest {
        instructions: system.iter().map(|it| content(&it["content"]).text().into_owned()).collect(),
        messages: messages.into_iter().map(message).collect(),
        tools: tools.collect(),
        tool_choice: tool_choice(&body["tool_choice"]),
        output_schema: body.pointer("/response_format/json_schema/schema").cloned(),
        max_output_tokens: body["max_tokens"].as_u64().or(body["max_completion_tokens"].as_u64()),
    }
}

fn message(message: &Value) -> Message {
    let content = content(&message["content"]);
    match text(&message["role"]) {
        "tool" => Message::Tool(ToolResult::ok(text(&message["tool_call_id"]), content)),
        "assistant" => {
            let calls = items(&message["tool_calls"]).map(|call| {
                let name = &call["function"]["name"];
                let arguments = &call["function"]["arguments"];
                ReplyPart::Call(ToolCall::new(text(&call["id"]), text(name), text(arguments)))
            });
            let said = Some(content.text().into_owned())
                .filter(|said| !said.is_empty())
                .map(ReplyPart::Text);
            Message::Assistant(said.into_iter().chain(calls).collect())
        }
        _ => Message::user(content),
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
        StopReason::Paused => "pause_turn",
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
