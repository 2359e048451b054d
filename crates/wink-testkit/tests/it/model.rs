//! The scripted model.

use futures_util::{FutureExt, TryStreamExt};
use serde_json::json;
use wink_core::{
    History, Message, Model, ModelError, ModelErrorKind, ModelEvent, Reply, Request, ToolResult,
};
use wink_testkit::{ScriptedModel, text_reply};

/// The events of the next reply, or `None` if it hangs.
fn ask(model: &ScriptedModel, history: &History) -> Option<Result<Vec<ModelEvent>, ModelError>> {
    model.stream(Request::new(history)).try_collect().now_or_never()
}

fn reply(model: &ScriptedModel, history: &History) -> Reply {
    match ask(model, history).unwrap().unwrap().pop() {
        Some(ModelEvent::Done(reply)) => reply,
        other => panic!("the stream ended with {other:?}"),
    }
}

#[test]
fn steps_are_served_in_order_and_then_run_out() {
    let outage = ModelError::new(ModelErrorKind::Unavailable, "down");
    let model = ScriptedModel::new()
        .call("a", json!({"x": 1}))
        .calls([("b", json!({})), ("c", json!({}))])
        .fail(outage.clone())
        .hang();
    let history = History::new("");
    let calls = || -> Vec<String> {
        let reply = reply(&model, &history);
        reply.calls().map(|call| format!("{} {} {}", call.id, call.name, call.arguments)).collect()
    };

    assert_eq!(calls(), [r#"call_1 a {"x":1}"#]);
    assert_eq!(calls(), ["call_2 b {}", "call_3 c {}"]);
    assert_eq!(ask(&model, &history), Some(Err(outage)));
    assert_eq!(ask(&model, &history), None);
    let past = ask(&model, &history).unwrap().unwrap_err();
    assert_eq!(past.to_string(), "the script has no reply for request 5; add one to the model");
}

#[test]
fn text_arrives_in_pieces_and_has_a_usage() {
    let mut whole = text_reply("Grüße");
    whole.usage = Some(ScriptedModel::USAGE);
    let pieces = ["Gr", "üß", "e"].map(|piece| ModelEvent::Text(piece.to_owned()));

    let events = ask(&ScriptedModel::new().text("Grüße"), &History::new("")).unwrap().unwrap();
    assert_eq!(events, [&pieces[..], &[ModelEvent::Done(whole)]].concat());
}

#[test]
fn a_function_answers_from_the_request_and_clones_share_the_record() {
    let model =
        ScriptedModel::from_fn(|request| Ok(text_reply(request.tool_results()[0].content.text())));
    let mut history = History::new("Be brief.");
    history.push(Message::Tool(ToolResult::ok("call_1", "14 degrees")));

    assert_eq!(reply(&model.clone(), &history).text(), "14 degrees");
    let [seen] = &model.requests()[..] else { panic!("expected one request") };
    assert_eq!((seen.instructions.as_str(), &seen.messages[..]), ("Be brief.", history.messages()));
}
