//! What a bad reply must not do to the requests, errors and counts that follow it.

use std::time::Duration;

use serde_json::{Value, json};
use wink_adapters::{HttpModel, Retries};
use wink_core::{
    History, Message, Model, Reply, ReplyPart, Request, StopReason, ToolCall, ToolResult, ToolSpec,
    Usage,
};
use wink_testkit::{RawResponse, ScriptedModel, ScriptedServer};

use crate::support::{self, decode_as, on};

async fn ask(name: &str, server: &ScriptedServer, request: Request<'_>) -> Reply {
    let mut retries = Retries::default();
    retries.first_delay = Duration::from_millis(1);
    let model = HttpModel::builder(name).env([]).base_url(server.url()).api_key("sk-secret");
    model.retries(retries).build().unwrap().reply(request).await.unwrap()
}

async fn answer(name: &str, bodies: &[Value]) -> Reply {
    let server =
        ScriptedServer::raw(bodies.iter().map(|body| RawResponse::json(200, body))).unwrap();
    let mut history = History::new("");
    history.push(Message::user("Go."));
    ask(name, &server, Request::new(&history)).await
}

#[tokio::test]
async fn an_invented_tool_name_is_replayed_in_a_form_that_servers_take() {
    let mut history = History::new("");
    history.push(Message::user("Go."));
    history.push(Message::Assistant(vec![ReplyPart::Call(ToolCall::new(
        "a",
        "multi.use x",
        "{}",
    ))]));
    history.push(Message::Tool(ToolResult::error("a", "No such tool.")));
    for name in ["openai:m", "anthropic:m", "chat:m"] {
        let server = ScriptedServer::start(ScriptedModel::new().text("Sorry.")).unwrap();
        ask(name, &server, Request::new(&history)).await;
        assert!(
            server.requests()[0].body.to_string().contains(r#""name":"multi_use_x""#),
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_nullable_enum_reaches_anthropic_as_a_union() {
    let field = json!({"type": ["string", "null"], "enum": ["a", null]});
    let tools = [ToolSpec::new("t", "", json!({"type": "object", "properties": {"f": field}}))];
    let mut history = History::new("");
    history.push(Message::user("Go."));
    let mut request = Request::new(&history);
    request.tools = &tools;
    let server = ScriptedServer::start(ScriptedModel::new().text("Hi.")).unwrap();
    ask("anthropic:m", &server, request).await;
    let sent = &server.requests()[0].body["tools"][0]["input_schema"]["properties"]["f"];
    assert_eq!(*sent, json!({"anyOf": [{"type": "string", "enum": ["a"]}, {"type": "null"}]}));
}

#[tokio::test]
async fn a_key_that_a_refusal_echoes_is_redacted() {
    let reply =
        answer("chat:m", &[json!({"choices": [{"message": {"refusal": "Not with sk-secret."}}]})])
            .await;
    assert_eq!((&*reply.text(), &reply.stop), ("Not with [secret].", &StopReason::Refused));
}

#[tokio::test]
async fn an_attempt_that_was_billed_and_failed_is_counted() {
    let stopped = |reason| json!({"content": [], "stop_reason": reason, "usage": {"input_tokens": 10, "output_tokens": 2}});
    let reply =
        answer("anthropic:m", &[stopped("schema_enforcement_failed"), stopped("end_turn")]).await;
    assert_eq!(reply.usage, Some(Usage::new(20, 4)));
    assert_eq!(reply.failed_usage, Usage::new(10, 2));
}

#[tokio::test]
async fn a_request_that_only_fails_reports_what_each_attempt_was_billed() {
    let usage = json!({"input_tokens": 10, "output_tokens": 2});
    let error = json!({"message": "Later."});
    let start = json!({"type": "message_start", "message": {"content": [], "usage": usage}});
    for (name, response) in [
        (
            "openai:m",
            json!({"type": "response.failed", "response": {"error": error, "usage": usage}}),
        ),
        ("chat:m", json!({"error": error, "usage": usage})),
        ("anthropic:m", start),
    ] {
        let server = ScriptedServer::raw([(); 2].map(|()| RawResponse::events([&response])));
        let mut retries = Retries::default();
        (retries.attempts, retries.first_delay) = (2, Duration::from_millis(1));
        let server = server.unwrap();
        let error = support::ask(on(name, &server).retries(retries));
        assert_eq!(error.await.unwrap_err().usage(), Usage::new(20, 4), "{name}");
    }
}

#[tokio::test]
async fn arguments_that_come_whole_keep_their_digits() {
    let arguments = r#"{"id":123456789012345678901234567890,"version":3.10}"#;
    let call = format!(r#"{{"type":"tool_use","id":"a","name":"t","input":{arguments}}}"#);
    let body = format!(r#"{{"content":[{call}],"stop_reason":"tool_use"}}"#);
    let reply = decode_as("anthropic:m", RawResponse::new(200).chunk(body)).await;
    assert_eq!(reply.unwrap().calls().next().unwrap().arguments, arguments);
}

#[tokio::test]
async fn a_paused_reply_ends_in_neither_thinking_nor_space() {
    let content = json!([{"type": "text", "text": "So far. "}, {"type": "thinking", "thinking": "", "signature": "s"}]);
    let reply =
        answer("anthropic:m", &[json!({"content": content, "stop_reason": "pause_turn"})]).await;
    assert_eq!(reply.parts, [ReplyPart::Text("So far.".into())]);
}
