//! Replies that are particular to Messages.

use serde_json::{Value, json};
use wink_core::ModelErrorKind::ContextOverflow;
use wink_core::StopReason::{Finished, Other, Paused, Refused, Truncated};
use wink_core::{ModelError, Reply};
use wink_testkit::RawResponse;

use crate::events::{block, delta, stopped, tool_use};
use crate::support::{MESSAGES, calls, counts, decode_as};

async fn decode(events: &[Value], reason: &str) -> Result<Reply, ModelError> {
    decode_as(MESSAGES, RawResponse::events([events, &stopped(reason)].concat())).await
}

#[tokio::test]
async fn messages_calls_get_ids_and_arguments() {
    let events = [
        block(0, &tool_use("a", &json!({}))),
        block(1, &tool_use("a", &Value::Null)),
        delta(0, "partial_json", r#"{"x":"#),
        delta(1, "partial_json", ""),
        delta(0, "partial_json", "1}"),
        block(1, &tool_use("", &json!({"y": 2}))),
    ];
    let reply = decode(&events, "end_turn").await.unwrap();
    assert_eq!(calls(&reply), [r#"a f {"x":1}"#, "call_1_1 f {}", r#"call_1_2 f {"y":2}"#]);
    assert_eq!(reply.stop, Finished);
}

#[tokio::test]
async fn each_stop_reason_of_messages_has_its_outcome() {
    let call = [block(0, &tool_use("a", &json!({}))), delta(0, "partial_json", r#"{"x":"hel"#)];
    for (reason, outcome) in [
        ("end_turn", Ok(Finished)),
        ("tool_use", Ok(Finished)),
        ("stop_sequence", Ok(Finished)),
        ("max_tokens", Ok(Truncated)),
        ("refusal", Ok(Refused)),
        ("pause_turn", Ok(Paused)),
        ("novel", Ok(Other("novel".into()))),
        ("model_context_window_exceeded", Err(ContextOverflow)),
        ("schema_enforcement_failed", Err(wink_core::ModelErrorKind::BadReply)),
    ] {
        let result = decode(&call, reason).await.map_err(|error| error.kind());
        assert!(result.iter().all(|reply| calls(reply) == [r#"a f {"x":"hel"#]), "it was repaired");
        assert_eq!(result.map(|reply| reply.stop), outcome, "{reason}");
    }
}

#[tokio::test]
async fn messages_usage_is_overwritten_and_never_added() {
    let report = |usage| json!({"type": "message_delta", "delta": {}, "usage": usage});
    let usage = json!({
        "input_tokens": 1, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 60,
        "output_tokens": 1,
    });
    let events = [
        json!({"type": "message_start", "message": {"usage": usage}}),
        report(json!({"input_tokens": 40, "output_tokens": 3})),
        report(json!({"cache_read_input_tokens": null, "output_tokens": 7})),
        report(json!({})),
    ];
    assert_eq!(counts(&decode(&events, "end_turn").await.unwrap()), Some([40, 900, 60, 7]));
}
