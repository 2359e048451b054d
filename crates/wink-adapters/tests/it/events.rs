//! The events of Responses and Messages, and one stream in each protocol.

use serde_json::{Value, json};

use crate::support::{CHAT, RESPONSES, finish, text};

pub(crate) fn item_done(item: &Value) -> Value {
    json!({"type": "response.output_item.done", "item": item})
}

pub(crate) fn message_item(text: &str) -> Value {
    json!({"type": "message", "content": [{"type": "output_text", "text": text}]})
}

pub(crate) fn call_item(id: &str, arguments: impl Into<Value>) -> Value {
    json!({"type": "function_call", "call_id": id, "name": "f", "arguments": arguments.into()})
}

pub(crate) fn completed() -> Value {
    json!({"type": "response.completed", "response": {"status": "completed"}})
}

pub(crate) fn block(index: usize, block: &Value) -> Value {
    json!({"type": "content_block_start", "index": index, "content_block": block})
}

pub(crate) fn delta(index: usize, key: &str, piece: &str) -> Value {
    json!({"type": "content_block_delta", "index": index, "delta": {key: piece}})
}

pub(crate) fn tool_use(id: &str, input: &Value) -> Value {
    json!({"type": "tool_use", "id": id, "name": "f", "input": input})
}

pub(crate) fn stopped(reason: &str) -> [Value; 2] {
    let delta = json!({"type": "message_delta", "delta": {"stop_reason": reason}});
    [delta, json!({"type": "message_stop"})]
}

/// The events that say `said` and call `f` with `{"x":1}`, and the one that makes it a reply.
pub(crate) fn stream(model: &str, said: &str) -> (Vec<Value>, Value) {
    let arguments = r#"{"x":1}"#;
    match model {
        CHAT => {
            let call = json!({"id": "a", "function": {"name": "f", "arguments": arguments}});
            let call = json!({"choices": [{"delta": {"tool_calls": [call]}}]});
            (vec![text(said), call], finish("tool_calls"))
        }
        RESPONSES => {
            let delta = json!({"type": "response.output_text.delta", "delta": said});
            let call = item_done(&call_item("a", arguments));
            (vec![delta, item_done(&message_item(said)), call], completed())
        }
        _ => {
            let [reason, last] = stopped("tool_use");
            let events = vec![
                block(0, &json!({"type": "text", "text": ""})),
                delta(0, "text", said),
                block(1, &tool_use("a", &json!({}))),
                delta(1, "partial_json", arguments),
                reason,
            ];
            (events, last)
        }
    }
}

pub(crate) fn whole_stream(model: &str, said: &str) -> Vec<Value> {
    let (mut events, last) = stream(model, said);
    events.push(last);
    events
}
