use insta::assert_snapshot;
use serde_json::json;
use wink_core::{Message, ModelError, ModelErrorKind, Reply, StopReason, ToolChoice};
use wink_prompt::Output;
use wink_runtime::{Agent, ErrorKind, Status};
use wink_testkit::{ScriptedModel, calls_reply, text_reply};

use crate::{Note, agent_with, prompt, runner, save, section, told};

fn typed(output: Output<Note>) -> Agent<Note> {
    Agent::new(prompt(section().tool(save())).output_with(output).build().unwrap()).unwrap()
}

/// For each request: whether tools could be called, and whether a schema was sent.
fn modes(model: &ScriptedModel) -> Vec<(bool, bool)> {
    let requests = model.requests().into_iter();
    requests
        .map(|r| {
            (r.tool_choice == ToolChoice::Auto && !r.tools.is_empty(), r.output_schema.is_some())
        })
        .collect()
}

#[tokio::test]
async fn a_standard_model_knows_the_format_and_answers_with_no_further_turn() {
    let model = ScriptedModel::new().call("save", json!({"text": "a"})).text(r#"{"text": "a"}"#);
    let outcome = runner(&model).run(&typed(Output::typed()), ()).await.unwrap();
    assert_eq!(outcome.into_output().unwrap(), Note { text: "a".into() });
    assert_eq!(modes(&model), [(true, false), (true, false)]);
    assert!(told(&model)[0].contains("matches this schema"));
}

#[tokio::test]
async fn the_schema_is_sent_only_in_a_last_turn_without_tools() {
    let model = ScriptedModel::new()
        .with_profile(wink_core::Profile::Small)
        .call("save", json!({"text": "a"}))
        .text("I saved a note.")
        .text(r#"{"text": "a"}"#);
    let agent = typed(Output::typed().with_max_repairs(0));
    let outcome = runner(&model).run(&agent, ()).await.unwrap();
    assert_eq!(outcome.into_output().unwrap(), Note { text: "a".into() });
    assert_eq!(modes(&model), [(true, false), (true, false), (false, true)]);
    assert_snapshot!(told(&model).join("\n---\n"));
    for pair in model.requests().windows(2) {
        assert!(pair[1].messages.starts_with(&pair[0].messages), "history only grows");
    }
}

#[tokio::test]
async fn a_reply_that_is_valid_output_ends_the_run_at_once() {
    let model = ScriptedModel::new().text("Sure:\n```json\n{\"text\": \"a\"}\n```");
    let outcome = runner(&model).run(&typed(Output::typed()), ()).await.unwrap();
    assert_eq!(
        (outcome.summary().steps, &outcome.summary().output),
        (1, &Some(json!({"text": "a"})))
    );
}

#[tokio::test]
async fn the_schema_comes_first_when_announced_or_when_there_are_no_tools() {
    let toolless = Agent::new(prompt(section()).output::<Note>().build().unwrap()).unwrap();
    for (agent, mode) in
        [(toolless, (false, true)), (typed(Output::typed().with_announcement(true)), (true, false))]
    {
        let model = ScriptedModel::new().text(r#"{"text": "a"}"#);
        runner(&model).run(&agent, ()).message("Go.").await.unwrap();
        assert!(told(&model)[0].starts_with("Go.\n\nYour final answer must be only JSON"));
        assert_eq!(modes(&model), [mode]);
    }
}

#[tokio::test]
async fn invalid_output_is_repaired_a_bounded_number_of_times() {
    let invalid = || {
        ScriptedModel::new()
            .text("Done.")
            .text(r#"{"text": "a", "more": 1}"#)
            .text(r#"{"text": []}"#)
    };
    let agent = typed(Output::typed());

    let model = invalid().text(r#"{"text": "a"}"#);
    assert!(runner(&model).run(&agent, ()).await.unwrap().output().is_ok());
    assert_snapshot!(told(&model)[2..].join("\n"), @r#"
    That answer is not valid: there is no field `more`. Send the whole answer again, corrected.
    That answer is not valid: `text`: [] is not of type "string". Send the whole answer again, corrected.
    "#);

    let outcome = runner(&invalid().text("{}").text("unused")).run(&agent, ()).await.unwrap();
    let error = outcome.output().unwrap_err();
    assert_eq!(
        (outcome.summary().status, outcome.summary().steps, error.kind),
        (Status::Failed, 4, ErrorKind::InvalidOutput)
    );
    assert_snapshot!(error, @"no valid output, and `max_repairs` of 2 is used up: `text` is missing");
}

#[tokio::test]
async fn extra_keys_can_be_allowed() {
    let model = ScriptedModel::new().text(r#"{"text": "a", "more": 1}"#);
    let outcome =
        runner(&model).run(&typed(Output::typed_ignoring_extra_keys()), ()).await.unwrap();
    assert_eq!(outcome.into_output().unwrap().text, "a");
}

#[tokio::test]
async fn an_empty_reply_is_retried_first_with_tools_and_then_without() {
    let empty = || Reply::new(Vec::new(), StopReason::Finished);
    let model = ScriptedModel::new().then(empty()).text(" \n").text("done");
    let outcome = runner(&model).run(&agent_with(save()), ()).await.unwrap();
    assert_eq!(outcome.output().unwrap(), "done");
    assert_eq!(modes(&model), [(true, false), (true, false), (false, false)]);
    assert!(model.requests()[2].messages.iter().all(|message| matches!(message, Message::User(_))));

    let silent = ScriptedModel::from_fn(move |_| Ok(empty()));
    let outcome = runner(&silent).run(&agent_with(save()), ()).await.unwrap();
    assert_eq!(
        (outcome.output().unwrap_err().kind, outcome.summary().steps),
        (ErrorKind::InvalidOutput, 3)
    );
}

#[tokio::test]
async fn a_reply_that_was_cut_off_runs_no_call_and_is_not_output() {
    let (mut call, mut text) =
        (calls_reply([("save", json!({"text": "a"}))]), text_reply("The answer i"));
    (call.stop, text.stop) = (StopReason::Truncated, StopReason::Truncated);
    let model = ScriptedModel::new().then(call).then(text).text("done");
    let outcome = runner(&model).run(&agent_with(save()), ()).await.unwrap();
    assert_eq!(outcome.output().unwrap(), "done");
    assert!(outcome.state().slice::<Note>().is_empty());
    assert!(told(&model)[1].contains("cut off") && model.requests()[1].messages.len() == 2);
}

#[tokio::test]
async fn provider_trouble_fails_or_stops_the_run_by_its_kind() {
    let stopped_by = |stop| ScriptedModel::new().then(Reply::new(text_reply("No.").parts, stop));
    let failing = |kind| ScriptedModel::new().fail(ModelError::new(kind, "trouble"));
    for (model, kind, status) in [
        (stopped_by(StopReason::Refused), ErrorKind::Refused, Status::Failed),
        (stopped_by(StopReason::Other("odd".into())), ErrorKind::Provider, Status::Failed),
        (failing(ModelErrorKind::Auth), ErrorKind::Auth, Status::Failed),
        (failing(ModelErrorKind::Unavailable), ErrorKind::Unavailable, Status::Stopped),
    ] {
        let outcome = runner(&model).run(&agent_with(save()), ()).await.unwrap();
        assert_eq!((outcome.output().unwrap_err().kind, outcome.summary().status), (kind, status));
    }
}

#[tokio::test]
async fn an_answer_that_was_cut_off_is_continued_if_the_author_asks() {
    let cut = |text| Reply::new(text_reply(text).parts, StopReason::Truncated);
    let model = ScriptedModel::new()
        .then(cut(r#"{"text": "one "#))
        .then(cut(""))
        .then(cut("two "))
        .text(r#"three"}"#);
    let outcome =
        runner(&model).run(&typed(Output::typed().with_max_resumptions(3)), ()).await.unwrap();
    assert_eq!(outcome.into_output().unwrap().text, "one two three");
    assert_eq!(modes(&model), [(true, false), (false, false), (false, false), (false, false)]);

    // Past the bound the pieces are dropped, and the model starts again.
    let model = ScriptedModel::new().then(cut("[a")).then(cut("b")).text(r#"{"text": "short"}"#);
    let outcome =
        runner(&model).run(&typed(Output::typed().with_max_resumptions(1)), ()).await.unwrap();
    assert_eq!(outcome.into_output().unwrap().text, "short");
}

#[tokio::test]
async fn a_paused_turn_is_sent_again_as_it_is() {
    let model = ScriptedModel::new()
        .then(Reply::new(text_reply("Searching.").parts, StopReason::Paused))
        .text("done");
    assert_eq!(
        runner(&model).run(&agent_with(save()), ()).await.unwrap().output().unwrap(),
        "Searching. done"
    );
    assert!(matches!(model.requests()[1].messages[..], [Message::User(_), Message::Assistant(_)]));
}
