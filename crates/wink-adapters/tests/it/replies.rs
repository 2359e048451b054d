//! Chat Completions replies, in all the shapes that servers really send.

use std::time::Duration;

use serde_json::{Value, json};
use wink_core::{ModelErrorKind, StopReason, Usage};
use wink_testkit::{RawResponse, ScriptedServer};

use crate::support::{ask, bytewise, calls, chat, counts, decode, finish, text};

fn piece(piece: &Value) -> Value {
    json!({"choices": [{"delta": {"tool_calls": [piece]}}]})
}

/// The calls made of `pieces`, each a position (index and id), a name and arguments.
async fn assemble(pieces: &[(Value, &str, Value)]) -> Vec<String> {
    let events = pieces.iter().cloned().map(|(mut call, name, arguments)| {
        call["function"] = json!({"name": name, "arguments": arguments});
        piece(&call)
    });
    let reply = decode(RawResponse::events(events.chain([finish("stop")]))).await.unwrap();
    assert_eq!(reply.stop, StopReason::Finished);
    calls(&reply)
}

#[tokio::test]
async fn pieces_of_calls_are_matched_by_index_or_id_or_order() {
    let (open, close) = (|| json!(r#"{"x":"#), || json!("1}"));
    let both = [r#"a f {"x":1}"#, r#"b g {"x":1}"#];
    let a = || (json!({"index": 0, "id": "a"}), "f", open());
    let b = || (json!({"index": 1, "id": "b"}), "g", open());

    let by_index = |index| (json!({"index": index, "id": ""}), "", close());
    assert_eq!(assemble(&[a(), b(), by_index(0), by_index(1)]).await, both);
    let by_id = |id| (json!({"id": id}), "", close());
    assert_eq!(assemble(&[a(), b(), by_id("a"), by_id("b")]).await, both);
    let by_order = || (json!({}), "", close());
    assert_eq!(assemble(&[a(), by_order(), b(), by_order()]).await, both);
    let same_index = (json!({"index": 0, "id": "b"}), "g", open());
    assert_eq!(assemble(&[a(), by_index(0), same_index, by_index(0)]).await, both);
    let repeated = (json!({"index": 0, "id": "a"}), "f", close());
    assert_eq!(assemble(&[a(), repeated]).await, both[..1]);
}

#[tokio::test]
async fn missing_and_repeated_ids_are_replaced() {
    let call = |position| (position, "f", json!("{}"));
    let twice = [call(json!({"index": 0, "id": "a"})), call(json!({"index": 1, "id": "a"}))];
    assert_eq!(assemble(&twice).await, ["a f {}", "call_1_1 f {}"]);
    let none = [call(json!({"id": ""})), call(json!({"id": null}))];
    assert_eq!(assemble(&none).await, ["call_1_1 f {}", "call_1_2 f {}"]);
    let taken = [call(json!({"index": 0, "id": "call_1_1"})), call(json!({"index": 1}))];
    assert_eq!(assemble(&taken).await, ["call_1_1 f {}", "call_1_2 f {}"]);
}

#[tokio::test]
async fn arguments_may_be_empty_null_or_an_object() {
    for (sent, kept) in [(json!(""), "{}"), (json!(null), "{}"), (json!({"x": 1}), r#"{"x":1}"#)] {
        assert_eq!(assemble(&[(json!({"id": "a"}), "f", sent)]).await, [format!("a f {kept}")]);
    }
}

#[tokio::test]
async fn any_legal_framing_and_harmless_noise_is_read() {
    let lines = [
        "\u{feff}data:{\"choices\":[{\"delta\":{\"content\":\"a—\"},\"finish_reason\":\"\"}]}",
        "",
        ": still working",
        "",
        "event: ping",
        r#"data: {"type":"keepalive"}"#,
        "",
        r#"data: {"usage":{},"error":null,"choices":"#,
        r#"data: [{"delta":{"content":"b","tool_calls":null}}]}"#,
        "",
        "data: [DONE]",
    ];
    for ending in ["\n", "\r\n", "\r"] {
        let (head, body) = (RawResponse::new(200), lines.join(ending));
        for response in [head.clone().chunk(body.clone()), bytewise(head, body.as_bytes())] {
            let reply = decode(response).await.unwrap();
            assert_eq!((&*reply.text(), &reply.stop), ("a—b", &StopReason::Finished));
            assert_eq!(reply.usage, None);
        }
    }
}

#[tokio::test]
async fn a_finish_reason_or_done_is_enough_however_the_body_ends() {
    let finished = RawResponse::events([text("hi"), finish("stop")]);
    let done = RawResponse::events([text("hi")]).chunk("data: [DONE]\n\n");
    for response in
        [finished.clone(), finished.cut(), done.clone(), done.clone().cut(), done.hang()]
    {
        assert_eq!(decode(response).await.unwrap().text(), "hi");
    }
}

#[tokio::test]
async fn a_stream_that_ends_early_gives_no_reply() {
    let call = piece(&json!({"id": "a", "function": {"name": "rm", "arguments": "{}"}}));
    let begun = RawResponse::events([call]);
    let empty = RawResponse::events([""; 0]);
    for response in [begun.clone(), begun.clone().cut(), begun.chunk(r#"data: {"choi"#), empty] {
        assert_eq!(decode(response).await.unwrap_err().kind(), ModelErrorKind::Unavailable);
    }
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let server = ScriptedServer::raw(vec![RawResponse::events([text("hi")]).hang(); 2]).unwrap();
    for (builder, said) in [
        (chat(&server).idle_timeout(Duration::from_millis(1)), "the idle timeout of 1ms"),
        (chat(&server).reply_timeout(Duration::from_millis(1)), "the reply timeout of 1ms"),
    ] {
        let error = ask(builder).await.unwrap_err();
        assert_eq!(error.kind(), ModelErrorKind::Unavailable);
        assert!(error.to_string().contains(said), "{error}");
    }
}

#[tokio::test]
async fn a_plain_json_answer_works_like_a_stream() {
    let call = json!({"id": "a", "function": {"name": "f", "arguments": "{}"}});
    let answer = json!({
        "choices": [{"message": {"content": "hi", "tool_calls": [call, call]}}],
        "usage": {"prompt_tokens": 3, "completion_tokens": 2},
    });
    let mislabelled = RawResponse::new(200).header("content-type", "text/event-stream");
    let mislabelled = bytewise(mislabelled, format!("\n\n{answer:#}").as_bytes());
    for response in [RawResponse::json(200, &answer), mislabelled] {
        let reply = decode(response).await.unwrap();
        assert_eq!((&*reply.text(), reply.usage), ("hi", Some(Usage::new(3, 2))));
        assert_eq!(calls(&reply), ["a f {}", "call_1_1 f {}"]);
    }
}

#[tokio::test]
async fn refusals_truncation_and_unknown_reasons_are_not_success() {
    let refusal = json!({"choices": [{"delta": {"content": null, "refusal": "No."}}]});
    for (events, stop) in [
        ([refusal, finish("stop")], StopReason::Refused),
        ([text("No."), finish("content_filter")], StopReason::Refused),
        ([text("No."), finish("length")], StopReason::Truncated),
        ([text("No."), finish("abort")], StopReason::Other("abort".to_owned())),
    ] {
        let events = events.into_iter().chain([finish("stop")]);
        let reply = decode(RawResponse::events(events)).await.unwrap();
        assert_eq!((&*reply.text(), &reply.stop), ("No.", &stop));
    }
}

#[tokio::test]
async fn calls_that_reach_the_output_cap_are_truncated_whatever_the_server_says() {
    let call = piece(&json!({"id": "a", "function": {"name": "f", "arguments": "{}"}}));
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 20}});
    let response = RawResponse::events([call, finish("tool_calls"), usage]);
    let server = ScriptedServer::raw(vec![response; 2]).unwrap();
    for (cap, stop) in [(20, StopReason::Truncated), (21, StopReason::Finished)] {
        assert_eq!(ask(chat(&server).max_output_tokens(cap)).await.unwrap().stop, stop);
    }
}

#[tokio::test]
async fn usage_is_four_disjoint_counts() {
    for (cached, total, expected) in [(900, 1007, [40, 900, 60, 7]), (5000, 1050, [0, 1000, 0, 50])]
    {
        let usage = json!({"usage": {
            "prompt_tokens": 1000, "completion_tokens": 7, "total_tokens": total,
            "prompt_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 60},
        }});
        let events = [finish("stop"), usage, json!({"usage": {}})];
        assert_eq!(counts(&decode(RawResponse::events(events)).await.unwrap()), Some(expected));
    }
}

#[tokio::test]
async fn a_reply_past_a_limit_is_refused() {
    let mebibyte = || vec![b' '; 1 << 20];
    let endless_line = (0..17).fold(RawResponse::new(200), |it, _| it.chunk(mebibyte()));
    let endless_stream = (0..128).fold(RawResponse::events([text("hi")]), |it, _| {
        it.chunk(":").chunk(mebibyte()).chunk("\n")
    });
    let many_calls = RawResponse::events((0..1025).map(|index| piece(&json!({"index": index}))));
    for (response, limit) in
        [(endless_line, "16 MiB"), (endless_stream, "128 MiB"), (many_calls, "1024 tool calls")]
    {
        let error = decode(response.hang()).await.unwrap_err();
        assert_eq!(error.kind(), ModelErrorKind::BadReply);
        assert!(error.to_string().contains(limit), "{error}");
    }
}

#[tokio::test]
async fn deep_nesting_does_not_overflow_the_stack() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let event = RawResponse::events([format!(r#"{{"extra":{deep}}}"#)]);
    assert_eq!(decode(event).await.unwrap_err().kind(), ModelErrorKind::BadReply);
    let error = decode(RawResponse::new(400).chunk(deep)).await.unwrap_err();
    assert_eq!(error.kind(), ModelErrorKind::BadRequest);
}
