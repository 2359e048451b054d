//! Going on without what a server refuses.

use serde_json::{Value, json};
use wink_core::{
    Content, History, Image, Message, Model, Part, Request, ToolChoice, ToolResult, ToolSpec,
};
use wink_testkit::{RawResponse, ScriptedModel, ScriptedServer, calls_reply};

use crate::events::whole_stream;
use crate::support::{CHAT, MESSAGES, RESPONSES, hello, on, sent, tools};

/// The starts of PNGs that are 128 and 2,001 pixels high.
const SMALL: &str = "iVBORw0KGgoAAAANSUhEUgAAAIAAAACAAQMAAAD58POI";
const TALL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAgAAAfRAQMAAAAOV1+h";

fn refusal(message: &str) -> RawResponse {
    RawResponse::json(400, &json!({"error": {"message": message}}))
}

fn answer(model: &str) -> RawResponse {
    let mut protocols = [CHAT, RESPONSES, MESSAGES].into_iter();
    RawResponse::events(whole_stream(
        protocols.find(|it| model.starts_with(&it[..it.len() - 1])).unwrap(),
        "ok",
    ))
}

fn add_result(history: &mut History, result: impl Into<Content>) {
    history.push(Message::Assistant(calls_reply([("t0", json!({}))]).parts));
    history.push(Message::Tool(ToolResult::ok("call_1", result)));
}

/// The bodies that `model` sends for two conversations, on a server that gives `responses`.
async fn bodies(model: &str, responses: Vec<RawResponse>) -> Vec<String> {
    let server = ScriptedServer::raw(responses).unwrap();
    let model = on(model, &server).build().unwrap();
    let (tools, schema) = (tools(1), json!({"type": "object", "properties": {}}));
    let tools = [ToolSpec::new(tools[0].name(), "", schema.clone())];
    for _ in 0..2 {
        let mut history = hello();
        add_result(&mut history, "done");
        let mut request = Request::new(&history);
        (request.tools, request.output_schema) = (&tools, Some(&schema));
        _ = model.reply(request).await;
    }
    server.requests().iter().map(|request| request.body.to_string()).collect()
}

#[tokio::test]
async fn what_a_server_refuses_is_changed_at_once_and_stays_so() {
    for (model, message, mark, was_there) in [
        (MESSAGES, "The compiled grammar is too large", r#""strict":true"#, true),
        (RESPONSES, "Invalid schema for function 't0'", r#""strict":true"#, true),
        (MESSAGES, "output_config: Extra inputs are not permitted", "json_schema", true),
        (CHAT, "This response_format type is unavailable now", "json_object", false),
        ("chat:gpt-9", "Unrecognized request argument: prompt_cache_key", "prompt_cache_key", true),
        ("chat:claude-x", "Unknown field cache_control", "cache_control", true),
        (CHAT, "stream_options: extra_forbidden", "stream_options", true),
        ("anthropic:claude-x", "max_tokens: 64000 > 32000", "64000", true),
        (CHAT, "The reasoning_content must be passed back to the API", "reasoning_content", false),
        (CHAT, "Function call is missing a thought_signature", "thought_signature", false),
        (CHAT, "Tool call id was call_1 but must be a-z, A-Z, 0-9", "call_1", true),
    ] {
        let bodies = bodies(model, vec![refusal(message), answer(model), answer(model)]).await;
        let has: Vec<_> = bodies.iter().map(|body| body.contains(mark)).collect();
        assert_eq!(has, [was_there, !was_there, !was_there], "{message}: {bodies:#?}");
    }
}

#[tokio::test]
async fn a_change_that_did_not_help_is_forgotten_and_other_errors_change_nothing() {
    let unhelped = bodies(CHAT, vec![refusal("bad response_format"); 4]).await;
    let format =
        |at: usize| unhelped[at].parse::<Value>().unwrap()["response_format"]["type"].clone();
    assert_eq!(
        json!([0, 1, 2, 3].map(format)),
        json!(["json_schema", "json_object", null, "json_schema"])
    );
    for message in ["No such model.", "Unknown field cache_control"] {
        assert_eq!(bodies(RESPONSES, vec![refusal(message); 9]).await.len(), 2);
    }
}

#[tokio::test]
async fn only_images_past_a_stated_size_are_left_out_from_then_on() {
    let both =
        || Content::from_iter([SMALL, TALL].map(|png| Part::Image(Image::new("image/png", png))));
    for (message, small) in [
        (
            "image dimensions exceed max allowed size for many-image requests: 2000 pixels",
            [1, 1, 2],
        ),
        ("This model does not support image input", [1, 0, 0]),
    ] {
        let server =
            ScriptedServer::raw([refusal(message), answer(MESSAGES), answer(MESSAGES)]).unwrap();
        let (model, mut history) = (on(MESSAGES, &server).build().unwrap(), hello());
        for _ in 0..2 {
            add_result(&mut history, both());
            model.reply(Request::new(&history)).await.unwrap();
        }
        let count =
            |png| [0, 1, 2].map(|at| server.requests()[at].body.to_string().matches(png).count());
        assert_eq!([count(SMALL), count(TALL)], [small, [1, 0, 0]]);
    }
}

#[tokio::test]
async fn mistral_gets_a_reply_between_a_result_and_the_user() {
    let refused = refusal("Unexpected role 'user' after role 'tool'");
    let server = ScriptedServer::raw([refused, answer(CHAT)]).unwrap();
    let mut history = hello();
    add_result(&mut history, "done");
    history.push(Message::user("Stop repeating."));
    on(CHAT, &server).build().unwrap().reply(Request::new(&history)).await.unwrap();
    let role = |at: usize| server.requests()[1].body["messages"][at]["role"].clone();
    assert_eq!([3, 4, 5].map(role), ["tool", "assistant", "user"]);
}

#[tokio::test]
async fn a_property_name_that_claude_refuses_is_given_in_words() {
    let inner = json!({"type": "object", "properties": {"a b": {"type": "integer"}}});
    let properties = json!({"$filter": {"type": "string"}, "page": inner});
    let schema =
        json!({"type": "object", "properties": properties, "required": ["$filter", "page"]});
    let (history, tools) = (hello(), [ToolSpec::new("find", "", schema)]);
    let mut request = Request::new(&history);
    request.tools = &tools;
    insta::assert_snapshot!(format!("{:#}", sent(MESSAGES, request).await.body["tools"]));
    let for_others = sent(CHAT, request).await.body;
    assert_eq!(for_others["tools"][0]["function"]["parameters"]["properties"], properties);
}

#[tokio::test]
async fn a_closing_turn_that_kept_the_cache_is_enforced_if_the_model_calls() {
    let server =
        ScriptedServer::start(ScriptedModel::new().call("t0", json!({})).text("ok")).unwrap();
    let (mut history, tools) = (hello(), tools(1));
    add_result(&mut history, "word ".repeat(5000));
    let mut request = Request::new(&history);
    (request.tools, request.tool_choice, request.favours_cache) = (&tools, ToolChoice::None, true);
    let reply = on("anthropic:claude-x", &server).build().unwrap().reply(request).await.unwrap();
    let choices = [0, 1].map(|at| server.requests()[at].body["tool_choice"].clone());
    assert_eq!(choices, [json!(null), json!({"type": "none"})]);
    assert!(reply.calls().count() == 0 && reply.failed_usage.total() > 0, "{reply:?}");
}
