use futures_util::StreamExt;
use insta::assert_snapshot;
use serde_json::json;
use wink_journal::{MemoryStore, Store};
use wink_runtime::{ErrorKind, Runner, TurnEvent};
use wink_testkit::ScriptedModel;

use crate::faulty::Faulty;
use crate::{Note, agent_with, id, results, runner, save, told};

#[tokio::test]
async fn turns_stream_events_and_share_history_state_and_files() {
    let model = ScriptedModel::new().call("save", json!({"text": "a"})).text("Saved.").text("Yes.");
    let (runner, agent) = (runner(&model), agent_with(save()));
    let mut chat = runner.run(&agent, ()).id(id("r")).into_conversation();
    let events = chat.send("Save a.").map(|event| match event {
        TurnEvent::StepStarted(started) => format!("[step {}]", started.step),
        TurnEvent::Text(piece) => piece.text,
        TurnEvent::ToolStarted(started) => format!("[{}]", started.call.name),
        TurnEvent::ToolFinished(finished) => format!("[{}]", finished.ok),
        TurnEvent::Ended(ended) => format!("[{}]", ended.unwrap().summary().status),
        _ => String::new(),
    });
    assert_snapshot!(events.collect::<String>().await, @"[step 1][save][true][step 2]Saved.[completed]");

    let mut elsewhere = runner.resume(&agent, id("r")).into_conversation();
    let second = elsewhere.send("Sure?").outcome().await.unwrap();
    assert!(second.workspace().exists("a") && second.state().latest::<Note>().is_some());
    assert_eq!((told(&model), second.summary().steps), (vec!["Save a.".into(), "Sure?".into()], 3));
}

#[tokio::test]
async fn an_allowlist_holds_for_one_message_and_leaves_the_tool_list_alone() {
    let model = ScriptedModel::new().call("save", json!({"text": "a"})).text("No.");
    let model = model.call("save", json!({"text": "b"})).text("Yes.");
    let mut chat = runner(&model).run(&agent_with(save()), ()).into_conversation();
    let typo = chat.send("Try.").allow_tools(["safe"]).outcome().await.unwrap_err();
    assert_snapshot!(typo, @"the agent has no tool `safe`; its tools are: save");
    chat.send("Try.").allow_tools([""; 0]).outcome().await.unwrap();
    chat.send("Again.").outcome().await.unwrap();
    assert_eq!(
        results(&model),
        [
            "Denied: `save` is not allowed for this message. Answer without tools.",
            r#"{"text":"b"}"#
        ]
    );
    assert!(model.requests().iter().all(|request| request.tool_names() == ["save"]));
}

#[tokio::test]
async fn a_staged_message_arrives_between_steps_even_after_an_answer() {
    let model = ScriptedModel::new().call("save", json!({"text": "a"})).text("Done.").text("Both.");
    // Appends that take time let the reader of the events keep pace.
    let store = Faulty::new(&MemoryStore::new(), |inner, append| {
        Box::pin(async {
            tokio::task::yield_now().await;
            inner.append(append).await
        })
    });
    let mut chat =
        Runner::new(model.clone(), store).run(&agent_with(save()), ()).into_conversation();
    let handle = chat.handle();
    let mut turn = chat.send("Go.");
    while let Some(event) = turn.next().await {
        match event {
            TurnEvent::StepStarted(started) if started.step < 3 => {
                handle.stage(format!("Also {}.", started.step));
            }
            TurnEvent::Ended(ended) => assert_eq!(ended.unwrap().into_output().unwrap(), "Both."),
            _ => {}
        }
    }
    assert_eq!(
        (told(&model), results(&model).len()),
        (vec!["Go.".into(), "Also 1.".into(), "Also 2.".into()], 1)
    );
}

#[tokio::test]
async fn a_cancelled_turn_can_be_resumed_or_followed() {
    let model = ScriptedModel::new().hang().text("Late.").hang().text("Fine.");
    let mut chat = runner(&model).run(&agent_with(save()), ()).into_conversation();
    let handle = chat.handle();
    for (message, expected) in [(None, "Late."), (Some("Never mind."), "Fine.")] {
        let mut turn = chat.send("Think.");
        assert!(matches!(turn.next().await, Some(TurnEvent::StepStarted(_))));
        handle.cancel();
        assert_eq!(
            turn.outcome().await.unwrap().output().unwrap_err().kind,
            ErrorKind::Interrupted
        );
        let next = match message {
            Some(message) => chat.send(message),
            None => chat.resume(),
        };
        assert_eq!(next.outcome().await.unwrap().into_output().unwrap(), expected);
    }
}

#[tokio::test]
async fn an_allowlist_also_holds_for_a_resumed_turn() {
    let outage = wink_core::ModelError::new(wink_core::ModelErrorKind::Unavailable, "down");
    let model = ScriptedModel::new().fail(outage).call("save", json!({"text": "a"})).text("No.");
    let mut chat = runner(&model).run(&agent_with(save()), ()).into_conversation();
    chat.send("Go.").outcome().await.unwrap();
    chat.resume().allow_tools([""; 0]).outcome().await.unwrap();
    assert!(results(&model)[0].starts_with("Denied"));
}

#[tokio::test]
async fn a_call_is_no_repeat_after_a_new_message() {
    let model = ScriptedModel::new().call("save", json!({"text": "a"})).text("Saved.");
    let model = model.call("save", json!({"text": "a"})).text("Saved.");
    let mut chat = runner(&model).run(&agent_with(save()), ()).into_conversation();
    chat.send("Save.").outcome().await.unwrap();
    chat.send("Again.").outcome().await.unwrap();
    assert_eq!(results(&model), [r#"{"text":"a"}"#; 2]);
}
