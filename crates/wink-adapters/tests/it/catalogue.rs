//! What the catalogue gives a model with no configuration, and what it refuses.

use wink_adapters::{HttpModel, HttpModelBuilder, ToolUse};
use wink_core::{Model, Request, Usage};

use crate::support::{ask, hello, on, sent, sent_by, server};

fn builder(model: &str) -> HttpModelBuilder {
    let env = [("AWS_REGION", "us-east-1"), ("GOOGLE_CLOUD_PROJECT", "p")];
    HttpModel::builder(model).env(env).api_key("key")
}

fn cost(builder: HttpModelBuilder, input_tokens: u64) -> Option<f64> {
    builder.build().unwrap().prices().cost(Usage::new(input_tokens, 0))
}

#[tokio::test]
async fn prices_and_windows_are_those_of_the_provider_that_serves_the_model() {
    assert_eq!(cost(builder("openai:gpt-6.2-sol"), 250_000), Some(0.5));
    assert_eq!(cost(builder("openai:gpt-6.2-sol"), 500_000), Some(2.0));
    assert_eq!(cost(builder("chat:anthropic/claude-sonnet-5.5"), 500_000), Some(1.0));
    assert_eq!(cost(builder("bedrock:anthropic.claude-sonnet-5-5"), 500_000), Some(1.1));
    assert_eq!(cost(builder("vertex:gemini-3.8-flash"), 1_000_000), Some(0.75));
    let regional = [("GOOGLE_CLOUD_PROJECT", "p"), ("CLOUD_ML_REGION", "us-east5")];
    assert_eq!(cost(builder("vertex:claude-sonnet-5-5").env(regional), 500_000), Some(1.1));
    assert_eq!(cost(builder("vertex:gemini-3.8-flash").env(regional), 1_000_000), Some(0.825));
    let in_europe = builder("openai:gpt-6.2-sol").base_url("https://eu.api.openai.com/v1");
    assert_eq!(cost(in_europe, 250_000), Some(0.55));
    let open_model = || builder("chat:openai/gpt-oss-120b");
    assert!(cost(open_model().base_url("https://api.groq.com/openai/v1"), 1).is_some());
    let unpriced = [
        open_model().base_url("http://127.0.0.1:8000/v1"),
        builder("chat:deepseek-v4-pro").base_url("http://127.0.0.1:8000/v1"),
        builder("ollama:deepseek-v4-pro"),
        builder("openai:gpt-6.2-sol").body_field("service_tier", "priority"),
    ];
    assert_eq!(unpriced.map(|model| cost(model, 1)), [None; 4]);
    let haiku = builder("anthropic:claude-haiku-4-5").build().unwrap();
    assert_eq!(haiku.context_tokens().await, Some(200_000));
}

#[test]
fn a_setting_that_the_model_refuses_is_refused_when_it_is_built() {
    let claude = || builder("anthropic:claude-sonnet-5-5");
    let refused = [
        builder("anthropic:claude-haiku-4-5").reasoning_effort("low"),
        builder("anthropic:claude-haiku-4-5").max_output_tokens(64_001),
        claude().tool_choice(ToolUse::Required),
        claude().temperature(0.0),
        claude().reasoning_effort("minimal"),
        builder("openai:gpt-6.2-sol").temperature(0.2),
        builder("openai:gpt-6.1-terra").temperature(0.2),
        builder("openai:gpt-5.4").temperature(0.2).reasoning_effort("low"),
    ];
    insta::assert_snapshot!(refused.map(|it| it.build().unwrap_err().to_string()).join("\n"));
    let taken = [
        claude().reasoning_effort("max").temperature(1.0),
        builder("openai:gpt-5.4").temperature(0.2).reasoning_effort("none"),
        builder("gemini:gemini-3.8-flash").temperature(0.2),
        builder("chat:claude-haiku-4-5").reasoning_effort("low"),
        builder("anthropic:claude-new-9").tool_choice(ToolUse::Required).temperature(0.0),
    ];
    assert!(taken.into_iter().all(|builder| builder.build().is_ok()));
}

#[tokio::test]
async fn defaults_suit_the_model() {
    let history = hello();
    for (model, field, value) in [
        ("anthropic:claude-opus-5-5", "max_tokens", 64_000.0),
        ("anthropic:another", "max_tokens", 16_384.0),
        ("ollama:qwen3:8b", "temperature", 0.6),
        ("ollama:llama3.2", "temperature", 0.0),
    ] {
        assert_eq!(
            sent(model, Request::new(&history)).await.body[field].as_f64(),
            Some(value),
            "{model}"
        );
    }
    let effort = |builder: HttpModelBuilder| builder.reasoning_effort("low");
    let body = sent_by("anthropic:claude-opus-4-5", effort, Request::new(&history)).await.body;
    assert!(body["output_config"]["effort"] == "low" && body["thinking"].is_null(), "{body}");
}

#[tokio::test]
async fn a_retired_model_has_a_warning_and_is_asked_all_the_same() {
    let server = server();
    let retirement = |name| on(name, &server).build().unwrap().retirement();
    assert!(retirement("openai:gpt-4").unwrap().contains("shut down on 2026-10-23: use gpt-"));
    assert_eq!(retirement("openai:unheard-of"), None);
    assert_eq!(ask(on("openai:gpt-4", &server)).await.unwrap().text(), "ok");
}
