//! An author's settings, as each protocol spells them.

use serde_json::{Value, json};
use wink_adapters::{HttpModelBuilder, ToolUse};
use wink_core::{Message, Request, ToolChoice, ToolResult};
use wink_testkit::{RawResponse, ScriptedServer, calls_reply};

use crate::events::whole_stream;
use crate::support::{
    CHAT, MESSAGES, PROTOCOLS, RESPONSES, ask, hello, on, sent_by, server, tools,
};

#[tokio::test]
async fn sampling_effort_and_extra_fields_are_spelled_per_protocol() {
    let configure = |builder: HttpModelBuilder| {
        let builder = builder.temperature(0.5).max_output_tokens(99).reasoning_effort("low");
        builder.body_field("seed", 7).body_field("reasoning", json!({"summary": "auto"}))
    };
    let openai = json!({
        "max_output_tokens": 99, "reasoning": {"effort": "low", "summary": "auto"},
        "include": ["reasoning.encrypted_content"],
    });
    let anthropic = json!({
        "max_tokens": 99, "thinking": {"type": "adaptive"}, "output_config": {"effort": "low"},
    });
    for (model, expected) in [
        (CHAT, json!({"max_tokens": 99, "reasoning_effort": "low"})),
        ("chat:gpt-9", json!({"max_completion_tokens": 99, "max_tokens": null})),
        (RESPONSES, openai),
        (MESSAGES, anthropic),
    ] {
        let body = sent_by(model, configure, Request::new(&hello())).await.body;
        assert_eq!((&body["temperature"], &body["seed"]), (&json!(0.5), &json!(7)), "{model}");
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&body[key], value, "{model} {key}");
        }
    }
}

#[tokio::test]
async fn a_requests_own_cap_is_sent_and_no_setting_lifts_it() {
    let history = hello();
    let mut request = Request::new(&history);
    request.max_output_tokens = Some(3000);
    let caps = |body: &serde_json::Value| {
        ["max_tokens", "max_completion_tokens", "max_output_tokens"].map(|key| body[key].as_u64())
    };
    for model in PROTOCOLS {
        for (authors, expected) in [(None, 3000), (Some(5000), 3000), (Some(99), 99)] {
            let configure = |it| authors.into_iter().fold(it, HttpModelBuilder::max_output_tokens);
            let sent = caps(&sent_by(model, configure, request).await.body);
            assert_eq!(sent.into_iter().flatten().collect::<Vec<_>>(), [expected], "{model}");
        }
    }
    let configure = |it: HttpModelBuilder| it.body_field("max_completion_tokens", 9000);
    assert_eq!(caps(&sent_by(CHAT, configure, request).await.body), [None, Some(3000), None]);

    let thinking = json!({"type": "enabled", "budget_tokens": 8000});
    for (cap, expected) in [(9000, json!(8000)), (3000, json!(1500)), (1000, json!(null))] {
        request.max_output_tokens = Some(cap);
        let configure = |it: HttpModelBuilder| {
            it.max_output_tokens(16_000).body_field("thinking", thinking.clone())
        };
        let body = sent_by(MESSAGES, configure, request).await.body;
        assert_eq!(body["thinking"]["budget_tokens"], expected);
    }
}

#[tokio::test]
async fn extra_headers_and_fields_replace_the_usual_ones() {
    let configure = |builder: HttpModelBuilder| {
        let builder = builder.header("X-Team", "blue").header("anthropic-version", "2030");
        builder.temperature(0.5).body_field("temperature", 1)
    };
    for model in PROTOCOLS {
        let sent = sent_by(model, configure, Request::new(&hello())).await;
        let headers = ["x-team", "anthropic-version"].map(|name| sent.header(name));
        assert_eq!(headers, [Some("blue"), Some("2030")]);
        let raw = str::from_utf8(&sent.raw_body).unwrap();
        assert_eq!((raw.matches("temperature").count(), &sent.body["temperature"]), (1, &json!(1)));
    }
}

#[tokio::test]
async fn a_tool_is_forced_only_until_one_has_been_called() {
    let (fresh, mut later, tools) = (hello(), hello(), tools(1));
    later.push(Message::Assistant(calls_reply([("t0", json!({}))]).parts));
    later.push(Message::Tool(ToolResult::ok("call_1", "ok")));
    for (model, expected) in [
        (CHAT, json!(["none", "required", {"type": "function", "function": {"name": "t0"}}])),
        (RESPONSES, json!(["none", "required", {"type": "function", "name": "t0"}])),
        (MESSAGES, json!([{"type": "none"}, {"type": "any"}, {"type": "tool", "name": "t0"}])),
    ] {
        let choice = async |tool_use: ToolUse, history, turn| {
            let mut request = Request::new(history);
            (request.tools, request.tool_choice) = (&tools, turn);
            let configure =
                |it: HttpModelBuilder| it.honours_tool_choice(true).tool_choice(tool_use);
            sent_by(model, configure, request).await.body["tool_choice"].take()
        };
        let (named, auto) = (|| ToolUse::Tool("t0".into()), ToolChoice::Auto);
        assert_eq!(choice(ToolUse::None, &fresh, auto).await, expected[0]);
        assert_eq!(choice(ToolUse::Required, &fresh, ToolChoice::None).await, expected[0]);
        assert_eq!(choice(ToolUse::Required, &fresh, auto).await, expected[1]);
        assert_eq!(choice(named(), &fresh, auto).await, expected[2]);
        assert_eq!(choice(named(), &later, auto).await, Value::Null);
    }
}

#[tokio::test]
async fn an_explicit_proxy_carries_even_a_request_for_this_machine() {
    let target = server();
    for (model, path) in
        [(CHAT, "chat/completions"), (RESPONSES, "responses"), (MESSAGES, "messages")]
    {
        let proxy = ScriptedServer::raw([RawResponse::events(whole_stream(model, "hi"))]).unwrap();
        let reply = ask(on(model, &target).proxy(proxy.url().trim_end_matches("/v1"))).await;
        assert_eq!(reply.unwrap().text(), "hi");
        assert_eq!(proxy.requests()[0].path, format!("{}/{path}", target.url()));
    }
    assert_eq!(target.requests(), []);
}
