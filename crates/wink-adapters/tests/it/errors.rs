//! Failures: their kinds, and what a person reads.

use std::net::TcpListener;

use serde_json::{Value, json};
use wink_adapters::{HttpModel, Retries};
use wink_core::ModelErrorKind::{Auth, BadReply, BadRequest, ContextOverflow, Quota, Unavailable};
use wink_testkit::{RawResponse, ScriptedServer};

use crate::events::stream;
use crate::support::{PROTOCOLS, ask, chat, decode, decode_as, portless, text};

fn error(status: u16, error: &Value) -> RawResponse {
    RawResponse::json(status, &json!({"error": error}))
}

#[tokio::test]
async fn errors_have_one_kind_under_a_status_or_inside_a_stream() {
    let spent = json!({"error_code": "enforced_spend_limit_reached"});
    for (status, body, kind) in [
        (401, json!({"code": "invalid_api_key"}), Auth),
        (403, json!({"code": 403}), Auth),
        (400, json!({"message": "API key not valid. Please pass a valid API key."}), Auth),
        (429, json!({"code": "rate_limit_exceeded"}), Unavailable),
        (529, json!({"type": "overloaded_error"}), Unavailable),
        (408, json!("timed out"), Unavailable),
        (409, json!({}), Unavailable),
        (429, json!({"type": "insufficient_quota"}), Quota),
        (429, json!({"code": "credit_balance_exhausted"}), Quota),
        (429, json!({"code": "project_spend_limit_exceeded"}), Quota),
        (429, json!({"type": "rate_limit_error", "details": spent}), Quota),
        (400, json!({"message": "Your credit balance is too low"}), Quota),
        (402, json!({"code": 402}), Quota),
        (400, json!({"code": "context_length_exceeded"}), ContextOverflow),
        (400, json!({"message": "prompt is too long: 9 > 8"}), ContextOverflow),
        (500, json!({"type": "exceed_context_size_error"}), ContextOverflow),
        (400, json!("This model's maximum context length is 8"), ContextOverflow),
        (400, json!({"type": "invalid_request_error"}), BadRequest),
        (413, json!({"code": 413}), ContextOverflow),
    ] {
        let wrapped = json!({"error": body});
        for model in PROTOCOLS {
            let (begun, last) = stream(model, "partial");
            let begun = RawResponse::events(begun);
            for response in [
                error(status, &body),
                RawResponse::json(status, &json!([wrapped])),
                error(200, &body),
                begun.clone().chunk(format!("data: {wrapped}\n\ndata: {last}\n\n")),
                begun.chunk(format!("event: error\ndata: {body}\n\n")),
            ] {
                let found = decode_as(model, response).await.unwrap_err().kind();
                assert_eq!(found, kind, "{model} {status} {body}");
            }
        }
    }
}

#[tokio::test]
async fn an_answer_that_is_not_the_protocol_is_a_bad_reply() {
    for response in [
        RawResponse::events(["{\"choices\": 3}", "[DONE]"]),
        RawResponse::events(["hello", "[DONE]"]),
        RawResponse::json(200, &json!({"status": "ok"})),
        RawResponse::new(200).chunk("Ollama is running"),
    ] {
        assert_eq!(decode(response).await.unwrap_err().kind(), BadReply);
    }
}

#[tokio::test]
async fn a_failed_request_says_what_to_change() {
    let denied = || error(401, &json!({"message": "Not authorised."}));
    let missing = || error(404, &json!({"message": "model 'qwen3:8b' not found"}));
    let mut messages = Vec::new();
    for (model, key, response) in [
        ("chat:m", "", denied()),
        ("chat:m", "sk-wrong", denied()),
        ("ollama:qwen3:8b", "", denied()),
        ("ollama:qwen3:8b", "", missing()),
        ("chat:qwen3:8b", "", missing()),
        ("chat:m", "", RawResponse::new(502).chunk("<h1>\n  Bad \x1b[31mgateway\n</h1>").cut()),
        ("chat:m", "", RawResponse::new(503)),
        ("chat:m", "", RawResponse::new(200).chunk("<title>Chat</title>")),
        ("chat:m", "", RawResponse::events([text("partial")])),
    ] {
        let server = ScriptedServer::raw([response]).unwrap();
        let url = server.url();
        let env = [("OPENAI_BASE_URL", url), ("OLLAMA_HOST", url), ("OPENAI_API_KEY", key)];
        let error =
            ask(HttpModel::builder(model).env(env).retries(Retries::none())).await.unwrap_err();
        messages.push(format!("{:?}: {}", error.kind(), portless(&error, &server)));
    }
    insta::assert_snapshot!("request_errors", messages.join("\n"));
}

#[tokio::test]
async fn a_long_error_is_cut() {
    let server = ScriptedServer::raw([RawResponse::new(500).chunk("é".repeat(1 << 20)).hang()]);
    let server = server.unwrap();
    let message = portless(ask(chat(&server)).await.unwrap_err(), &server);
    assert_eq!(message, format!("URL answered 500: {}….", "é".repeat(600)));
}

#[tokio::test]
async fn an_unreachable_server_is_named_with_what_to_start_or_set() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let url = format!("http://{closed}/v1");
    let with_secrets = format!("http://me:hunter2@{closed}/v1?key=hunter2");
    for (builder, remedy) in [
        (
            HttpModel::builder("ollama:m").env([("OLLAMA_HOST", url.as_str())]),
            "Start Ollama with `ollama serve`, or put its address in OLLAMA_HOST.",
        ),
        (
            HttpModel::builder("chat:m").env([]).base_url(with_secrets),
            "or put its address in the given base URL (which overrides OPENAI_BASE_URL).",
        ),
        (
            HttpModel::builder("chat:m").env([]).base_url(&url).proxy(format!("http://{closed}")),
            "Check the proxy, and the given base URL (which overrides OPENAI_BASE_URL).",
        ),
    ] {
        let error = ask(builder.retries(Retries::none())).await.unwrap_err();
        let message = error.to_string();
        assert_eq!(error.kind(), Unavailable);
        assert!(message.starts_with(&format!("cannot reach {url}: ")), "{message}");
        assert!(message.ends_with(remedy) && !message.contains("hunter2"), "{message}");
    }
}
