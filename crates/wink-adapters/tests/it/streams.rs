//! Framing, endings and limits, which are alike in all three protocols.

use std::time::Duration;

use serde_json::{Value, json};
use wink_core::ModelErrorKind::{BadReply, Unavailable};
use wink_core::{StopReason, Usage};
use wink_testkit::{RawResponse, ScriptedServer};

use crate::events::{block, call_item, item_done, message_item, stream, tool_use, whole_stream};
use crate::support::{MESSAGES, PROTOCOLS, RESPONSES, ask, bytewise, calls, decode_as, on};

#[tokio::test]
async fn every_protocol_skips_comments_pings_and_unknown_events() {
    let noise = ": working\n\nevent: ping\ndata: {\"type\":\"ping\"}\n\n\
        data:{\"type\":\"keepalive\",\ndata: \"delta\":7}\n\n";
    for model in PROTOCOLS {
        let events = whole_stream(model, "a—b");
        let body = events.iter().map(|event| format!("{noise}data:{event}\n\n"));
        let body = body.collect::<Vec<_>>().concat().replace('\n', "\r\n");
        let reply = decode_as(model, bytewise(RawResponse::new(200), body.as_bytes())).await;
        let reply = reply.unwrap();
        assert_eq!((&*reply.text(), &reply.stop), ("a—b", &StopReason::Finished), "{model}");
        assert_eq!((calls(&reply), reply.usage), (vec![r#"a f {"x":1}"#.into()], None), "{model}");
    }
}

#[tokio::test]
async fn responses_and_messages_need_their_last_event() {
    for model in [RESPONSES, MESSAGES] {
        let begun = RawResponse::events(stream(model, "hi").0);
        for response in [begun.clone(), begun.clone().cut(), begun.chunk("data: [DONE]\n\n")] {
            assert_eq!(
                decode_as(model, response).await.unwrap_err().kind(),
                Unavailable,
                "{model}"
            );
        }
        let whole = RawResponse::events(whole_stream(model, "hi"));
        for response in [whole.clone().cut(), whole.hang()] {
            assert_eq!(decode_as(model, response).await.unwrap().text(), "hi", "{model}");
        }
    }
}

#[tokio::test]
async fn a_known_event_that_does_not_parse_fails_the_reply() {
    for (model, event) in [
        (RESPONSES, json!({"type": "response.output_text.delta", "delta": 7})),
        (RESPONSES, json!({"type": "response.output_item.done"})),
        (MESSAGES, json!({"type": "content_block_delta", "delta": {"text": 7}})),
        (MESSAGES, json!({"type": "content_block_delta", "index": 9, "delta": {"text": "x"}})),
    ] {
        let (mut events, last) = stream(model, "hi");
        events.extend([event.clone(), last]);
        let error = decode_as(model, RawResponse::events(events)).await.unwrap_err();
        assert_eq!(error.kind(), BadReply, "{event}");
    }
}

#[tokio::test]
async fn silence_times_out_in_responses_and_messages() {
    let silent = async |model| {
        let server = ScriptedServer::raw([RawResponse::events(stream(model, "hi").0).hang()]);
        let server = server.unwrap();
        let error = ask(on(model, &server).idle_timeout(Duration::from_millis(1))).await;
        assert!(error.unwrap_err().to_string().contains("idle timeout"), "{model}");
    };
    tokio::join!(silent(RESPONSES), silent(MESSAGES));
}

#[tokio::test]
async fn responses_and_messages_may_answer_in_plain_json() {
    let usage = json!({"input_tokens": 3, "output_tokens": 2});
    let output = [message_item("hi"), call_item("a", r#"{"x":1}"#)];
    let content = [json!({"type": "text", "text": "hi"}), tool_use("a", &json!({"x": 1}))];
    for (model, answer) in [
        (
            RESPONSES,
            json!({"status": "completed", "output": output, "usage": usage, "error": null}),
        ),
        (MESSAGES, json!({"content": content, "stop_reason": "tool_use", "usage": usage})),
    ] {
        let reply = decode_as(model, RawResponse::json(200, &answer)).await.unwrap();
        assert_eq!((&*reply.text(), reply.usage), ("hi", Some(Usage::new(3, 2))), "{model}");
        assert_eq!(calls(&reply), [r#"a f {"x":1}"#]);
        assert_eq!(reply.stop, StopReason::Finished);
        let foreign = decode_as(model, RawResponse::json(200, &json!({"status": "ok"}))).await;
        assert_eq!(foreign.unwrap_err().kind(), BadReply, "{model}");
    }
}

#[tokio::test]
async fn every_protocol_refuses_too_much_nesting_or_too_many_parts() {
    let nested = |depth| (0..depth).fold(json!("[[[\"{{{"), |inner, _| json!([inner]));
    for model in PROTOCOLS {
        let with = |depth| [vec![json!({"extra": nested(depth)})], whole_stream(model, "hi")];
        assert_eq!(decode_as(model, RawResponse::events(with(99).concat())).await.err(), None);
        let deep = json!({"extra": nested(100)});
        for response in [RawResponse::events([&deep]).hang(), RawResponse::json(200, &deep)] {
            let error = decode_as(model, response).await.unwrap_err();
            assert_eq!(error.kind(), BadReply);
            assert!(error.to_string().contains("100 levels"), "{error}");
        }
    }
    for (model, event) in [
        (RESPONSES, item_done(&call_item("", ""))),
        (MESSAGES, block(0, &tool_use("", &Value::Null))),
    ] {
        let error = decode_as(model, RawResponse::events([&event; 1025]).hang()).await.unwrap_err();
        assert!(error.to_string().contains("1024 tool calls"), "{error}");
    }
}
