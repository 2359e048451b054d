//! The many ways in which servers say one thing.

use std::time::Duration;

use serde_json::{Value, json};
use wink_adapters::Retries;
use wink_core::ModelErrorKind::{BadReply, BadRequest, ContextOverflow, Quota, Unavailable};
use wink_core::{Message, Model, ModelError, Request, StopReason};
use wink_testkit::{RawResponse, ScriptedServer};

use crate::support::{MESSAGES, ask, chat, decode, decode_as, finish, hello, on, send, text};

async fn failure(status: u16, error: Value) -> ModelError {
    let body = json!({"error": error});
    // Google puts an error in a list.
    let body = if status == 200 { body } else { json!([body]) };
    decode(RawResponse::json(status, &body)).await.unwrap_err()
}

#[tokio::test]
async fn an_overflow_is_known_in_any_words_and_a_rate_limit_is_none() {
    for message in [
        "litellm.ContextWindowExceededError: something",
        "Input is too long for requested model.",
        "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
        "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
        "The number of tokens to keep from the initial prompt is greater than the context length.",
        "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
        "Input tokens exceed the configured limit of 272000 tokens.",
        "Please reduce the length. Current length is 9000 while limit is 8192",
        "Your request exceeded model token limit: 262144",
        "Please reduce the length of the messages or completion.",
        "Prompt exceeds max length",
        "prompt token count of 130000 exceeds the limit of 128000",
        "Range of input length should be [1, 129024]",
    ] {
        assert_eq!(failure(400, message.into()).await.kind(), ContextOverflow, "{message}");
    }
    let daily = json!([{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}]);
    let wrapped =
        json!({"message": "Provider returned error", "metadata": {"raw": "prompt is too long"}});
    for (status, error, kind) in [
        (500, json!("no user query found in messages"), ContextOverflow),
        (400, wrapped, ContextOverflow),
        (
            429,
            json!("This request would exceed the limit of 30,000 input tokens per minute"),
            Unavailable,
        ),
        (429, json!({"message": "Quota exceeded", "details": daily}), Quota),
        (403, json!("Key limit exceeded (daily limit)"), Quota),
        (429, json!("Your project has exceeded its monthly spending cap."), Quota),
        (403, json!("It requires moderation. Your input was flagged."), BadRequest),
        (499, json!("The operation was cancelled."), Unavailable),
        (400, json!("Invalid 'tools[0].name': string too long"), BadRequest),
        (200, json!({"code": "bio_policy"}), BadRequest),
        (200, json!({"code": "data_residency_mismatch"}), BadRequest),
        (200, json!({"code": "image_too_large"}), BadRequest),
        (200, json!({"code": "server_error"}), Unavailable),
    ] {
        assert_eq!(failure(status, error.clone()).await.kind(), kind, "{error}");
    }
}

#[tokio::test]
async fn a_wait_is_read_from_the_body() {
    for (error, millis) in [
        (json!("Rate limit reached. Please try again in 14.036s. Visit our site."), Some(14_036)),
        (json!("Please try again in 20ms"), Some(20)),
        (json!("Try again in 6m0s."), Some(360_000)),
        (json!("Please retry after 20 seconds. To raise it, go to the portal."), Some(20_000)),
        (json!({"details": [{"@type": "RetryInfo", "retryDelay": "37s"}]}), Some(37_000)),
        (json!({"type": "usage_limit_reached", "resets_in_seconds": 900}), Some(900_000)),
        (json!({"metadata": {"retry_after_seconds": 8}}), Some(8_000)),
        (json!("Please try again in a moment."), None),
    ] {
        for status in [429, 200] {
            let wait = failure(status, error.clone()).await.retry_after();
            assert_eq!(wait, millis.map(Duration::from_millis), "{error}");
        }
    }
    let spent = "You have reached your specified API usage limits. You will regain access on \
                 2999-01-01 at 00:00 UTC.";
    let error = failure(400, spent.into()).await;
    assert!(error.kind() == Quota && error.retry_after() > Some(Duration::from_hours(24)));
}

#[tokio::test]
async fn a_call_that_the_server_cannot_read_is_asked_for_again_and_is_no_outage() {
    let mut retries = Retries::default();
    (retries.attempts, retries.first_delay) = (3, Duration::ZERO);
    for bad in [
        RawResponse::json(400, &json!({"error": {"code": "tool_use_failed"}})),
        RawResponse::json(500, &json!({"error": "error parsing tool call: raw='{'"})),
        RawResponse::events([finish("UNEXPECTED_TOOL_CALL")]),
        RawResponse::events([finish("function_call_filter: MALFORMED_FUNCTION_CALL")]),
    ] {
        let good = RawResponse::events([text("ok"), finish("stop")]);
        let server = ScriptedServer::raw([bad.clone(), bad.clone(), good.clone(), good]).unwrap();
        let model = chat(&server).retries(retries).build().unwrap();
        let mut history = hello();
        for _ in 0..2 {
            history
                .push(Message::Assistant(model.reply(Request::new(&history)).await.unwrap().parts));
            history.push(Message::user("More."));
        }
        let is_told =
            |at: usize| server.requests()[at].body.to_string().contains("could not be read");
        assert_eq!([0, 1, 2, 3].map(is_told), [false, false, true, true]);
        assert_eq!(decode(bad).await.unwrap_err().kind(), BadReply);
    }
}

#[tokio::test]
async fn a_refusal_has_its_reason_and_a_refused_setting_its_remedy() {
    let details = json!({"category": "cyber", "explanation": "It looks like an exploit."});
    let answer = json!({"content": [], "stop_reason": "refusal", "stop_details": details});
    let reply = decode_as(MESSAGES, RawResponse::json(200, &answer)).await.unwrap();
    let reason = "It looks like an exploit. (category: cyber)";
    assert_eq!((&reply.stop, &*reply.text()), (&StopReason::Refused, reason));

    for (message, remedy) in [
        (
            "To use function tools, use /v1/responses.",
            "Use `openai:m`, which speaks the Responses API.",
        ),
        ("Unsupported value: 'temperature'", "Change or remove the setting `temperature`."),
    ] {
        let server =
            ScriptedServer::raw([RawResponse::json(400, &json!({"error": message}))]).unwrap();
        assert_eq!(ask(chat(&server).temperature(0.5)).await.unwrap_err().remedy(), Some(remedy));
    }
}

#[tokio::test]
async fn reasoning_goes_back_whole_in_the_form_that_it_came_in() {
    let detail = |fields: Value| {
        let mut detail = json!({"type": "reasoning.text", "index": 0});
        detail.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        json!({"reasoning": fields["text"], "reasoning_details": [detail]})
    };
    let pieces = [
        json!({"text": "A"}),
        json!({"text": "B"}),
        json!({"signature": "S"}),
        json!({"text": "C"}),
    ];
    let merged = json!([
        {"type": "reasoning.text", "index": 0, "text": "AB", "signature": "S"},
        {"type": "reasoning.text", "index": 0, "text": "C"},
    ]);
    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]});
    for (deltas, mut expected) in [
        (vec![json!({"reasoning": "A"}), json!({"reasoning": "B"})], json!({"reasoning": "AB"})),
        (vec![json!({"reasoning_content": ""})], json!({"reasoning_content": ""})),
        (
            [json!({"thinking": "A"}), json!({"thinking": "A", "signature": "S"})]
                .map(|it| json!({"thinking_blocks": [it]}))
                .into(),
            json!({"thinking_blocks": [{"thinking": "A", "signature": "S"}]}),
        ),
        (pieces.map(detail).into(), json!({"reasoning_details": merged})),
        (
            vec![json!({"content": [thinking]})],
            json!({"content": [thinking, {"type": "text", "text": "ok"}]}),
        ),
    ] {
        let deltas = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]}));
        let stream = RawResponse::events(deltas.chain([text("ok"), finish("stop")]));
        let server = ScriptedServer::raw([stream.clone(), stream]).unwrap();
        let (model, mut history) = (on("chat:m", &server).build().unwrap(), hello());
        history.push(Message::Assistant(send(&model, Request::new(&history)).await.unwrap().parts));
        history.push(Message::user("More."));
        send(&model, Request::new(&history)).await.unwrap();
        expected["role"] = "assistant".into();
        expected.as_object_mut().unwrap().entry("content").or_insert("ok".into());
        assert_eq!(server.requests()[1].body["messages"][2], expected);
    }
}

#[tokio::test]
async fn half_a_character_does_not_lose_the_reply() {
    let cut = r#"{"choices":[{"delta":{"content":"a\ud83d"},"finish_reason":"stop"}]}"#;
    assert_eq!(decode(RawResponse::events([cut])).await.unwrap().text(), "a\u{fffd}");
}

#[tokio::test]
async fn usage_that_follows_a_bad_call_is_counted() {
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 900, "completion_tokens": 5}});
    let stream = RawResponse::events([finish("MALFORMED_FUNCTION_CALL"), usage]);
    let error = decode(stream).await.unwrap_err();
    assert_eq!((error.kind(), error.usage().total()), (BadReply, 905));
}
