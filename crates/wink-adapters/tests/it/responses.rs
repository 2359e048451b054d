//! Replies that are particular to Responses.

use serde_json::{Value, json};
use wink_core::ModelErrorKind::{BadRequest, ContextOverflow, Quota, Unavailable};
use wink_core::StopReason::{Finished, Other, Refused, Truncated};
use wink_core::{ModelError, Reply};
use wink_testkit::RawResponse;

use crate::events::{call_item, completed, item_done, message_item, stream};
use crate::support::{RESPONSES, calls, counts, decode_as};

async fn decode(events: &[Value]) -> Result<Reply, ModelError> {
    decode_as(RESPONSES, RawResponse::events(events)).await
}

#[tokio::test]
async fn responses_calls_come_from_whole_items_or_else_from_deltas() {
    let added = |id: &str| {
        let mut item = call_item(id, "");
        item["id"] = format!("fc_{id}").into();
        json!({"type": "response.output_item.added", "output_index": 0, "item": item})
    };
    let piece = |id: &str, delta: &str| {
        let (kind, id) = ("response.function_call_arguments.delta", format!("fc_{id}"));
        json!({"type": kind, "item_id": id, "delta": delta})
    };
    let begun = vec![added("a"), added("b"), piece("a", "{\"x\":"), piece("b", "{}")];
    let items = [call_item("a", r#"{"x":1}"#), call_item("b", "{}")];
    for rest in [
        vec![piece("a", "1}"), completed()],
        vec![item_done(&items[0]), item_done(&items[1]), completed()],
        vec![json!({"type": "response.completed", "response": {"output": items}})],
    ] {
        let reply = decode(&[begun.clone(), rest].concat()).await.unwrap();
        assert_eq!(calls(&reply), [r#"a f {"x":1}"#, "b f {}"]);
    }
}

#[tokio::test]
async fn responses_calls_get_ids_and_arguments() {
    let items = [call_item("a", ""), call_item("a", Value::Null), call_item("", json!({"x": 1}))];
    let events: Vec<_> = items.iter().map(item_done).chain([completed()]).collect();
    let expected = ["a f {}", "call_1_1 f {}", r#"call_1_2 f {"x":1}"#];
    assert_eq!(calls(&decode(&events).await.unwrap()), expected);
}

#[tokio::test]
async fn only_a_completed_response_is_success() {
    let incomplete = |reason| {
        let response = json!({"status": "incomplete", "incomplete_details": {"reason": reason}});
        json!({"type": "response.incomplete", "response": response})
    };
    let cancelled = json!({"type": "response.completed", "response": {"status": "cancelled"}});
    let refusal = json!({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]});
    let (said, mut cut) = (message_item("No."), message_item("No."));
    cut["status"] = "incomplete".into();
    for (item, last, stop) in [
        (&said, completed(), Finished),
        (&said, incomplete("max_output_tokens"), Truncated),
        (&said, incomplete("content_filter"), Refused),
        (&said, incomplete("novel"), Other("novel".into())),
        (&said, cancelled, Other("cancelled".into())),
        (&refusal, completed(), Refused),
        (&cut, completed(), Truncated),
    ] {
        let reply = decode(&[item_done(item), last]).await.unwrap();
        assert_eq!((&*reply.text(), &reply.stop), ("No.", &stop));
    }
}

#[tokio::test]
async fn a_failed_response_is_classified_and_its_output_discarded() {
    for (code, kind) in [
        ("server_error", Unavailable),
        ("rate_limit_exceeded", Unavailable),
        ("insufficient_quota", Quota),
        ("context_length_exceeded", ContextOverflow),
        ("invalid_prompt", BadRequest),
    ] {
        let error = json!({"code": code, "message": "Sorry"});
        for last in [
            json!({"type": "response.failed", "response": {"status": "failed", "error": error}}),
            json!({"type": "error", "code": code, "message": "Sorry"}),
        ] {
            let events = [stream(RESPONSES, "hi").0, vec![last]].concat();
            let error = decode(&events).await.unwrap_err();
            assert_eq!(error.kind(), kind, "{code}");
            assert!(error.to_string().contains("Sorry"), "{error}");
        }
    }
}

#[tokio::test]
async fn responses_usage_includes_its_cached_tokens() {
    let details = json!({"cached_tokens": 900, "cache_write_tokens": 60});
    let usage = json!({"input_tokens": 1000, "output_tokens": 7, "input_tokens_details": details});
    for (usage, expected) in [(usage, Some([40, 900, 60, 7])), (json!({}), None)] {
        let last = json!({"type": "response.completed", "response": {"usage": usage}});
        assert_eq!(counts(&decode(&[last]).await.unwrap()), expected);
    }
}
