//! Reasoning goes back to the model that wrote it, unchanged, and to no other.

use serde_json::{Value, json};
use wink_core::{History, Message, Model, Request, ToolResult};
use wink_testkit::{RawResponse, ScriptedServer};

use crate::events::{
    block, call_item, completed, delta, item_done, message_item, stopped, tool_use,
};
use crate::support::{CHAT, MESSAGES, RESPONSES, finish, hello, on, send, sent, sent_by, tools};

/// The conversation after `model`, which has one tool, answered with `events`.
async fn after(model: &str, events: &[Value]) -> History {
    let server = ScriptedServer::raw([RawResponse::events(events)]).unwrap();
    let (mut history, tools) = (hello(), tools(1));
    let mut request = Request::new(&history);
    request.tools = &tools;
    let reply = send(&on(model, &server).build().unwrap(), request).await.unwrap();
    // A resumed run has only what was stored.
    let stored = serde_json::to_string(&reply.parts).unwrap();
    history.push(Message::Assistant(serde_json::from_str(&stored).unwrap()));
    for call in reply.calls() {
        history.push(Message::Tool(ToolResult::ok(&call.id, "ok")));
    }
    history
}

async fn replayed(model: &str, history: &History, tool_count: usize) -> Value {
    let (mut request, tools) = (Request::new(history), tools(tool_count));
    request.tools = &tools;
    sent(model, request).await.body
}

fn reasoning_item(content: &str) -> Value {
    json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": content})
}

fn openai() -> Vec<Value> {
    let mut said = message_item("Looking.");
    said["phase"] = "commentary".into();
    vec![
        json!({"type": "response.output_item.added", "item": reasoning_item("PRIV")}),
        item_done(&reasoning_item("PRIVATE")),
        item_done(&said),
        item_done(&json!({"type": "reasoning", "id": "rs_2", "summary": []})),
        item_done(&call_item("a", "{}")),
        completed(),
    ]
}

fn anthropic() -> Vec<Value> {
    let thinking = json!({"type": "thinking", "thinking": "", "signature": ""});
    let events = [
        block(0, &thinking),
        delta(0, "thinking", "Let me "),
        delta(0, "thinking", "see."),
        delta(0, "signature", "PRIVATE1"),
        block(1, &thinking),
        delta(1, "signature", "PRIVATE2"),
        block(2, &json!({"type": "text", "text": "Looking."})),
        block(3, &json!({"type": "redacted_thinking", "data": "PRIVATE3"})),
        block(4, &tool_use("a", &json!({}))),
    ];
    [&events[..], &stopped("tool_use")].concat()
}

fn signature() -> Value {
    json!({"google": {"thought_signature": "PRIVATE"}})
}

/// Two calls, with `between` after the first.
fn chat_calls(between: Value) -> Vec<Value> {
    let call = |id| json!({"tool_calls": [{"id": id, "function": {"name": "f"}}]});
    let deltas = [call("a"), between, call("b")].map(|it| json!({"choices": [{"delta": it}]}));
    [&deltas[..], &[finish("stop")]].concat()
}

fn signed_by_gateway(field: &str) -> Vec<Value> {
    chat_calls(json!({field: [{"type": "thinking", "signature": "PRIVATE"}]}))
}

#[tokio::test]
async fn openai_gets_back_the_finished_encrypted_item_and_the_phase() {
    let body = replayed(RESPONSES, &after(RESPONSES, &openai()).await, 1).await;
    assert_eq!(body["store"], false);
    let expected = json!([
        {"role": "user", "content": "Hello."},
        reasoning_item("PRIVATE"),
        {"role": "assistant", "content": "Looking.", "phase": "commentary"},
        call_item("a", "{}"),
        {"type": "function_call_output", "call_id": "a", "output": "ok"},
    ]);
    assert_eq!(body["input"], expected);
}

#[tokio::test]
async fn openai_reasoning_that_led_to_nothing_is_not_replayed() {
    let mut history = after(RESPONSES, &[item_done(&reasoning_item("PRIVATE")), completed()]).await;
    history.push(Message::user("Well?"));
    let asked = ["Hello.", "Well?"].map(|text| json!({"role": "user", "content": text}));
    assert_eq!(replayed(RESPONSES, &history, 1).await["input"], json!(asked));
}

#[tokio::test]
async fn anthropic_gets_back_every_block_in_order_until_the_tools_change() {
    let history = after(MESSAGES, &anthropic()).await;
    let (said, call) = (json!({"type": "text", "text": "Looking."}), tool_use("a", &json!({})));
    let expected = json!([
        {"type": "thinking", "thinking": "Let me see.", "signature": "PRIVATE1"},
        {"type": "thinking", "thinking": "", "signature": "PRIVATE2"},
        said,
        {"type": "redacted_thinking", "data": "PRIVATE3"},
        call,
    ]);
    assert_eq!(replayed(MESSAGES, &history, 1).await["messages"][1]["content"], expected);
    assert_eq!(
        replayed(MESSAGES, &history, 2).await["messages"][1]["content"],
        json!([said, call])
    );
}

#[tokio::test]
async fn gemini_gets_back_its_signature_on_the_same_call() {
    let extra = json!({"extra_content": signature()});
    for own_delta in [json!({"tool_calls": [extra]}), extra] {
        let body = replayed(CHAT, &after(CHAT, &chat_calls(own_delta)).await, 1).await;
        let calls = body["messages"][2]["tool_calls"].as_array().unwrap();
        let extras: Vec<_> = calls.iter().map(|call| call.get("extra_content")).collect();
        assert_eq!(extras, [Some(&signature()), None]);
    }
}

#[tokio::test]
async fn deepseek_gets_back_its_reasoning_unless_that_is_turned_off() {
    let details = json!([{"type": "reasoning.encrypted", "data": "x"}]);
    let thought = json!({"reasoning_content": "Hmm.", "reasoning_details": details});
    let history = after(CHAT, &chat_calls(thought)).await;
    for (echo, expected) in [(true, Some(json!("Hmm."))), (false, None)] {
        let sent = sent_by(CHAT, |it| it.echo_reasoning(echo), Request::new(&history)).await;
        let message = &sent.body["messages"][2];
        assert_eq!(message.get("reasoning_content"), expected.as_ref());
        assert_eq!(message["reasoning_details"], details);
    }
}

#[tokio::test]
async fn reasoning_never_goes_to_another_model() {
    let chat = chat_calls(json!({"reasoning_content": "PRIVATE", "extra_content": signature()}));
    for (author, events) in [(CHAT, chat), (RESPONSES, openai()), (MESSAGES, anthropic())] {
        let history = after(author, &events).await;
        for reader in [CHAT, "chat:n", RESPONSES, "openai:n", MESSAGES, "anthropic:n"] {
            let body = replayed(reader, &history, 1).await.to_string();
            assert_eq!(body.contains("PRIVATE"), reader == author, "{author} to {reader}");
        }
    }
}

#[tokio::test]
async fn a_rewritten_history_drops_only_reasoning_that_is_signed_over_it() {
    for (model, events, is_kept) in [
        (MESSAGES, anthropic(), false),
        (RESPONSES, openai(), true),
        ("chat:claude-x", signed_by_gateway("thinking_blocks"), false),
        ("chat:claude-x", signed_by_gateway("reasoning_details"), false),
        ("chat:gemini-x", signed_by_gateway("reasoning_details"), true),
    ] {
        let history = after(model, &events).await;
        assert!(replayed(model, &history, 1).await.to_string().contains("PRIVATE"));
        let rewritten = History::rewritten("Shorter.", history.messages().to_vec());
        assert_eq!(replayed(model, &rewritten, 1).await.to_string().contains("PRIVATE"), is_kept);
    }
}

#[tokio::test]
async fn refused_reasoning_is_left_out_of_that_conversation_only() {
    for (name, events, message) in [
        (MESSAGES, anthropic(), "Invalid `signature` in `thinking` block."),
        (RESPONSES, openai(), "The encrypted content gAAA could not be verified."),
        (CHAT, signed_by_gateway("reasoning_details"), "Corrupted thought signature."),
    ] {
        let refusal = RawResponse::json(400, &json!({"error": {"message": message}}));
        let replies = std::iter::repeat_n(RawResponse::events(&events), 2);
        let server = ScriptedServer::raw([refusal].into_iter().chain(replies)).unwrap();
        let (model, tools) = (on(name, &server).build().unwrap(), tools(1));
        let mut history = after(name, &events).await;
        for _ in 0..2 {
            let mut request = Request::new(&history);
            request.tools = &tools;
            let reply = model.reply(request).await.unwrap();
            let results: Vec<_> = reply.calls().map(|it| ToolResult::ok(&it.id, "ok")).collect();
            history.push(Message::Assistant(reply.parts));
            for result in results {
                history.push(Message::Tool(result));
            }
        }
        let [first, second, third] =
            [0, 1, 2].map(|at| server.requests()[at].body.to_string().matches("PRIVATE").count());
        assert!(first > 0 && second == 0 && third == first, "{name}: {first} {second} {third}");
    }
}
