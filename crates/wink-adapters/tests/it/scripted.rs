//! A scripted model behind HTTP is the same model as in memory.

use serde_json::json;
use wink_core::ModelErrorKind::{Auth, BadReply, BadRequest, ContextOverflow, Quota, Unavailable};
use wink_core::{Message, ModelError, ReplyPart, Request, ToolResult, ToolSpec, Usage};
use wink_testkit::{ScriptedModel, ScriptedServer, calls_reply, check_model};

use crate::support::{PROTOCOLS, ask, hello, on, send};

#[tokio::test]
async fn all_three_protocols_pass_the_conformance_suite() {
    for model in PROTOCOLS {
        let connect = |script| {
            let server = ScriptedServer::start(script).unwrap();
            (on(model, &server).build().unwrap(), server)
        };
        assert_eq!(check_model(connect).await, Ok(()), "{model}");
    }
}

#[tokio::test]
async fn replies_and_requests_survive_the_wire() {
    for model in PROTOCOLS {
        round_trip(model).await;
    }
}

async fn round_trip(model: &str) {
    let mut scripted = calls_reply([("a", json!({"city": "Köln"})), ("b", json!({}))]);
    scripted.parts.insert(0, ReplyPart::Text("Let me \"look\".\n".into()));
    let mut usage = Usage::new(1, 2);
    (usage.cache_read_tokens, usage.cache_write_tokens) = (3, 4);
    scripted.usage = Some(usage);
    let script = ScriptedModel::new().then(scripted.clone()).text("Rain.");
    let server = ScriptedServer::start(script.clone()).unwrap();
    let (model, mut history) = (on(model, &server).build().unwrap(), hello());

    assert_eq!(send(&model, Request::new(&history)).await.unwrap(), scripted);
    history.push(Message::Assistant(scripted.parts));
    history.push(Message::Tool(ToolResult::ok("call_1", "rain")));
    history.push(Message::Tool(ToolResult::ok("call_2", "wind")));
    let schema =
        json!({"type": "object", "properties": {}, "required": [], "additionalProperties": false});
    let tools = [ToolSpec::new("a", "Looks.", schema.clone())];
    let mut request = Request::new(&history);
    (request.tools, request.output_schema) = (&tools, Some(&schema));
    assert_eq!(send(&model, request).await.unwrap().text(), "Rain.");

    let seen = &script.requests()[1];
    assert_eq!((&*seen.instructions, &*seen.messages), ("Be brief.", history.messages()));
    assert_eq!((&*seen.tools, seen.output_schema.as_ref()), (&tools[..], Some(&schema)));
}

#[tokio::test]
async fn a_scripted_failure_keeps_its_kind_over_the_wire() {
    for kind in [Auth, BadReply, BadRequest, ContextOverflow, Quota, Unavailable] {
        for model in PROTOCOLS {
            let script = ScriptedModel::new().fail(ModelError::new(kind, "as scripted"));
            let server = ScriptedServer::start(script).unwrap();
            let error = ask(on(model, &server)).await.unwrap_err();
            assert_eq!(error.kind(), kind);
            assert!(error.to_string().contains("as scripted"), "{error}");
        }
    }
}
