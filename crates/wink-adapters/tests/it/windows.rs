//! Asking a local server for its window.

use serde_json::json;
use wink_core::{Message, Model, ModelErrorKind, Request, ToolResult};
use wink_testkit::{RawResponse, calls_reply};

use crate::support::{hello, on, server};

#[tokio::test]
async fn a_local_server_is_asked_for_its_window() {
    let loaded = json!({"models": [{"name": "m:1b", "context_length": 1}, {"name": "m:latest", "context_length": 9000}]});
    for (model, path, page, window) in [
        ("ollama:m", "/api/ps", loaded.clone(), Some(9000)),
        ("chat:m", "/api/ps", loaded, Some(9000)),
        ("chat:m", "/props", json!({"default_generation_settings": {"n_ctx": 8000}}), Some(8000)),
        (
            "openai:m",
            "/v1/models",
            json!({"data": [{"id": "m", "max_model_len": 7000}]}),
            Some(7000),
        ),
        (
            "anthropic:m",
            "/api/v0/models",
            json!({"data": [{"id": "m", "loaded_context_length": 6000}]}),
            Some(6000),
        ),
        ("chat:m", "/v1/models", json!({"data": [{"id": "other", "max_model_len": 7000}]}), None),
        ("ollama:m", "/api/ps", json!("Forbidden"), Some(4096)),
        ("ollama:m-cloud", "/api/ps", json!("Forbidden"), None),
    ] {
        let server = server();
        server.serve_at(path, RawResponse::json(200, &page));
        assert_eq!(
            on(model, &server).build().unwrap().context_tokens().await,
            window,
            "{model} {path}"
        );
        assert_eq!(server.requests(), []);
    }
}

#[tokio::test]
async fn ollama_is_not_sent_a_prompt_from_which_it_would_drop_the_task() {
    let server = server();
    let loaded = json!({"models": [{"name": "m", "context_length": 4096}]});
    server.serve_at("/api/ps", RawResponse::json(200, &loaded));
    let model = on("ollama:m", &server).build().unwrap();
    let ask = async |result: String| {
        let mut history = hello();
        history.push(Message::Assistant(calls_reply([("read", json!({}))]).parts));
        history.push(Message::Tool(ToolResult::ok("call_1", result)));
        model.reply(Request::new(&history)).await
    };
    // Both have 9,000 bytes, but a digit is a token.
    ask("some plain words. ".repeat(500)).await.unwrap();
    let error = ask("20261231, ".repeat(900)).await.unwrap_err();
    assert_eq!((error.kind(), server.requests().len()), (ModelErrorKind::ContextOverflow, 1));
    assert!(error.to_string().contains("OLLAMA_CONTEXT_LENGTH"), "{error}");
}
