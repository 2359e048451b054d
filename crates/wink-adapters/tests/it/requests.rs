//! What is sent.

use serde_json::{Value, json};
use wink_adapters::HttpModel;
use wink_core::{
    Content, History, Image, Message, Opaque, Part, ReplyPart, Request, ToolCall, ToolChoice,
    ToolResult, ToolSpec,
};

use crate::support::{MESSAGES, RESPONSES, chat, hello, send, sent, server};

fn tools() -> [ToolSpec; 1] {
    let parameters = json!({"type": "object", "properties": {"path": {"type": "string"}}});
    [ToolSpec::new("read", "Read a file.", parameters)]
}

fn call(id: &str, arguments: &str) -> ReplyPart {
    ReplyPart::Call(ToolCall::new(id, "read", arguments))
}

fn conversation() -> Vec<Message> {
    let picture: Content =
        [Part::Text("A logo.".into()), Part::Image(Image::new("image/png", "AAAA"))]
            .into_iter()
            .collect();
    vec![
        Message::user("Look at \"these\"."),
        Message::Assistant(vec![
            ReplyPart::Opaque(Opaque::new("another:model", json!("private"))),
            call("a", r#"{"path": "logo.png"}"#),
            call("b", r#"{"path": "b"}"#),
        ]),
        Message::Tool(ToolResult::ok("a", picture.clone())),
        Message::Tool(ToolResult::error("b", "No such file.")),
        Message::Assistant(vec![]),
        Message::user(picture),
        Message::Assistant(vec![ReplyPart::Text("The same.".into())]),
    ]
}

#[tokio::test]
async fn a_request_holds_the_conversation_the_settings_and_the_tools() {
    let (server, tools, mut history) = (server(), tools(), History::new("Be brief."));
    for message in conversation() {
        history.push(message);
    }
    let model = chat(&server).temperature(0.2).max_output_tokens(100).build().unwrap();
    let mut request = Request::new(&history);
    request.tools = &tools;
    send(&model, request).await.unwrap();

    let first = server.requests().remove(0);
    assert_eq!(first.path, "/v1/chat/completions");
    assert_eq!(first.header("content-type"), Some("application/json"));
    insta::assert_snapshot!("request_body", format!("{:#}", first.body));
    for (name, model) in [("responses_body", RESPONSES), ("messages_body", MESSAGES)] {
        insta::assert_snapshot!(name, format!("{:#}", sent(model, request).await.body));
    }
}

#[tokio::test]
async fn a_kept_encoding_equals_a_fresh_one_whichever_model_asks() {
    let (server, tools, mut history) = (server(), tools(), History::new(""));
    let other = HttpModel::builder("ollama:other").env([]).base_url(server.url());
    let models =
        [chat(&server), chat(&server).temperature(1.0), other].map(|it| it.build().unwrap());
    for (step, message) in conversation().into_iter().enumerate() {
        history.push(message);
        // No request can come between calls and their last result.
        if matches!(step, 1 | 2) {
            continue;
        }
        for history in [&history, &history, &history.clone()] {
            let mut request = Request::new(history);
            request.tools = &tools[..step % 2];
            send(&models[step / 3], request).await.unwrap();
        }
    }
    let bodies: Vec<_> = server.requests().into_iter().map(|request| request.body).collect();
    assert_eq!(bodies[0]["messages"], json!([{"role": "user", "content": "Look at \"these\"."}]));
    for step in bodies.chunks(3) {
        assert_eq!([&step[0], &step[1]], [&step[2]; 2]);
    }
}

#[tokio::test]
async fn one_connection_serves_request_after_request() {
    let (server, history) = (server(), hello());
    let model = chat(&server).build().unwrap();
    for _ in 0..5 {
        send(&model, Request::new(&history)).await.unwrap();
    }
    assert_eq!(server.requests().iter().map(|it| it.connection).collect::<Vec<_>>(), [0; 5]);
}

#[tokio::test]
async fn arguments_that_are_no_json_object_are_replayed_empty() {
    let (server, mut history) = (server(), hello());
    let broken = [r#"{"path": "hel"#, "", "[1]", "null", "{}{}"];
    history.push(Message::Assistant(broken.map(|arguments| call("a", arguments)).into()));
    for _ in broken {
        history.push(Message::Tool(ToolResult::error("a", "Not run.")));
    }
    send(&chat(&server).build().unwrap(), Request::new(&history)).await.unwrap();

    let body = &server.requests()[0].body;
    let calls = body["messages"][2]["tool_calls"].as_array().unwrap();
    let replayed: Value = calls.iter().map(|call| call["function"]["arguments"].clone()).collect();
    assert_eq!(replayed, json!(["{}", "{}", "{}", "{}", "{}"]));
}

#[tokio::test]
async fn a_turn_without_tools_leaves_them_out_unless_the_server_obeys() {
    let (server, tools, history, schema) =
        (server(), tools(), hello(), json!({"type": "object", "properties": {}}));
    let mut request = Request::new(&history);
    (request.tools, request.tool_choice) = (&tools, ToolChoice::None);
    request.output_schema = Some(&schema);
    for builder in [chat(&server), chat(&server).honours_tool_choice(true)] {
        send(&builder.build().unwrap(), request).await.unwrap();
    }

    let [ignoring, obeying] = [0, 1].map(|index| server.requests().swap_remove(index).body);
    assert_eq!((ignoring.get("tools"), ignoring.get("tool_choice")), (None, None));
    assert_eq!(obeying["tools"][0]["function"]["name"], "read");
    assert_eq!(obeying["tool_choice"], "none");
    let format = json!({"name": "output", "strict": false, "schema": schema});
    assert_eq!(ignoring["response_format"], json!({"type": "json_schema", "json_schema": format}));
}
