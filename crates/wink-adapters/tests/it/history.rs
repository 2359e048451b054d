//! Conversations that a server accepts, and that keep its prompt cache valid.

use serde_json::{Value, json};
use wink_core::{
    Content, History, Image, Message, ModelErrorKind, Part, ReplyPart, Request, ToolCall,
    ToolResult,
};
use wink_testkit::{ScriptedModel, ScriptedServer, WireRequest, text_reply};

use crate::support::{CHAT, MESSAGES, PROTOCOLS, RESPONSES, hello, on, send, sent, server, tools};

const MARKER: &str = r#","cache_control":{"type":"ephemeral"}"#;

fn calling(ids: &[&str]) -> Message {
    let cut = r#"{"text":"hel"#;
    Message::Assistant(ids.iter().map(|id| ReplyPart::Call(ToolCall::new(*id, "f", cut))).collect())
}

fn result(id: &str) -> Message {
    Message::Tool(ToolResult::ok(id, "ok"))
}

fn history(messages: impl IntoIterator<Item = Message>) -> History {
    let mut history = hello();
    for message in messages {
        history.push(message);
    }
    history
}

#[tokio::test]
async fn a_call_without_exactly_one_result_directly_after_it_is_never_sent() {
    let (server, user) = (server(), || Message::user("And?"));
    for messages in [
        vec![calling(&["t1"])],
        vec![calling(&["t1"]), user()],
        vec![calling(&["t1"]), user(), result("t1")],
        vec![calling(&["t0", "t1"]), result("t0"), user()],
        vec![calling(&["t1"]), result("t1"), result("t1")],
        vec![result("t1")],
    ] {
        let history = history(messages);
        for model in PROTOCOLS {
            let model = on(model, &server).build().unwrap();
            let error = send(&model, Request::new(&history)).await.unwrap_err();
            assert_eq!(error.kind(), ModelErrorKind::BadRequest);
            assert!(error.to_string().contains("`t1`"), "{error}");
        }
    }
    assert_eq!(server.requests(), []);
}

#[tokio::test]
async fn ids_for_anthropic_are_plain_and_unique_and_still_paired() {
    let turn = |ids: &[&str]| [vec![calling(ids)], ids.iter().map(|id| result(id)).collect()];
    let turns = [turn(&["functions.f:0", "functions_f_0", "ü"]), turn(&["functions.f:0", "ok-1"])];
    let body = sent(MESSAGES, Request::new(&history(turns.concat().concat()))).await.body;
    let ids = |message: usize, key: &str| -> Value {
        body["messages"][message]["content"]
            .as_array()
            .unwrap()
            .iter()
            .map(|b| b[key].clone())
            .collect()
    };
    assert_eq!(ids(1, "id"), json!(["functions_f_0", "functions_f_0_1", "_"]));
    assert_eq!(ids(3, "id"), json!(["functions_f_0_3", "ok-1"]));
    assert_eq!([ids(2, "tool_use_id"), ids(4, "tool_use_id")], [ids(1, "id"), ids(3, "id")]);
}

#[tokio::test]
async fn no_protocol_replays_arguments_that_were_cut() {
    let history = history([calling(&["a"]), result("a")]);
    for (model, path, expected) in [
        (CHAT, "/messages/2/tool_calls/0/function/arguments", json!("{}")),
        (RESPONSES, "/input/1/arguments", json!("{}")),
        (MESSAGES, "/messages/1/content/0/input", json!({})),
    ] {
        assert_eq!(sent(model, Request::new(&history)).await.body.pointer(path), Some(&expected));
    }
}

#[tokio::test]
async fn anthropic_gets_no_blank_block_and_sees_which_results_are_errors() {
    let script = ScriptedModel::new().text("ok");
    let server = ScriptedServer::start(script.clone()).unwrap();
    let failed = |text| Message::Tool(ToolResult::error("a", text));
    let blank = Message::Assistant(text_reply(" \n").parts);
    let history = history([blank, Message::user(""), calling(&["a"]), failed("")]);
    send(&on(MESSAGES, &server).build().unwrap(), Request::new(&history)).await.unwrap();
    let seen = script.requests().remove(0).messages;
    assert_eq!(
        (seen.len(), &seen[1], &seen[3]),
        (4, &Message::user("(empty)"), &failed("(empty)"))
    );
}

/// The body up to the end of its last message, without cache markers, and the rest of it.
fn halves(request: &WireRequest) -> (String, String) {
    let body = str::from_utf8(&request.raw_body).unwrap().replace(MARKER, "");
    let (start, rest) = body.split_once(r#"],"tools":"#).unwrap();
    (start.to_owned(), rest.to_owned())
}

#[tokio::test]
async fn each_request_extends_the_last_byte_for_byte_even_after_a_restart() {
    let picture = Content::from_iter([Part::Image(Image::new("image/png", "AAAA"))]);
    let said = |text| Message::Assistant(text_reply(text).parts);
    let steps = [
        vec![],
        vec![calling(&["f:0", "b"]), Message::Tool(ToolResult::ok("f:0", picture)), result("b")],
        vec![calling(&["f:0"]), result("f:0"), Message::user("Köln }]}")],
        vec![said("Paused.")],
        vec![said(""), Message::user("And?")],
    ];
    for name in PROTOCOLS {
        let (server, mut history) = (server(), hello());
        let model = on(name, &server).build().unwrap();
        for step in steps.clone() {
            for message in step {
                history.push(message);
            }
            let restarted = on(name, &server).build().unwrap();
            for (model, history) in [(&model, &history), (&restarted, &history.clone())] {
                let (mut request, tools) = (Request::new(history), tools(3));
                request.tools = &tools;
                send(model, request).await.unwrap();
            }
        }
        let requests = server.requests();
        for pair in requests.chunks(2) {
            assert_eq!(str::from_utf8(&pair[0].raw_body), str::from_utf8(&pair[1].raw_body));
        }
        let halves: Vec<_> = requests.iter().step_by(2).map(halves).collect();
        for ((last, last_rest), (next, rest)) in halves.iter().zip(&halves[1..]) {
            assert!(next.starts_with(last) && next != last, "{name}:\n{last}\n{next}");
            assert_eq!(rest, last_rest, "{name}");
        }
    }
}

#[tokio::test]
async fn cache_markers_are_on_the_instructions_and_the_ends_of_two_requests() {
    for model in [MESSAGES, "chat:anthropic/claude-x"] {
        let mut history = hello();
        for id in ["a", "b", "c"] {
            history.push(calling(&[id]));
            history.push(result(id));
            let body = sent(model, Request::new(&history)).await.body;
            let messages = body["messages"].as_array().unwrap();
            let system = body.get("system").unwrap_or(&messages[0]["content"]);
            let [.., before, _, last] = &messages[..] else { panic!("{body}") };
            for blocks in [system, &before["content"], &last["content"]] {
                assert_eq!(blocks[0]["cache_control"], json!({"type": "ephemeral"}), "{body}");
            }
            assert_eq!(body.to_string().matches(MARKER).count(), 3);
        }
    }
}
