use insta::assert_snapshot;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use wink_core::{Limits, Reply, ReplyPart, StopReason, ToolCall, ToolChoice};
use wink_prompt::{Denial, Output, Proposal, Section, tool};
use wink_runtime::{Agent, ErrorKind, Status};
use wink_testkit::ScriptedModel;

use crate::{Note, agent_with, prompt, results, runner, save, section, told};

#[derive(Deserialize, JsonSchema)]
struct Page {
    number: u8,
    #[serde(default)]
    wide: bool,
}

#[tokio::test]
async fn unknown_tools_and_bad_arguments_go_back_to_the_model() {
    let page = tool("page", "Turns a page.", async |page: Page, _| Ok((page.number, page.wide)));
    let hidden = Section::new("off", "Off", "").enabled(false).tool(save());
    let agent = Agent::new(prompt(section().tool(page)).section(hidden).build().unwrap()).unwrap();
    let calls = [
        ("pages", "{}"),
        ("save", r#"{"text": "a"}"#),
        ("page", r#"{"number": "#),
        ("page", "[1]"),
        ("page", ""),
        ("page", r#"{"number": "two"}"#),
        ("page", r#"{"number": 1, "tall": true}"#),
        ("page", r#"{"number": "2", "wide": null}"#),
    ];
    let calls =
        calls.map(|(name, arguments)| ReplyPart::Call(ToolCall::new("id", name, arguments)));
    let model =
        ScriptedModel::new().then(Reply::new(calls.into(), StopReason::Finished)).text("done");
    let outcome = runner(&model).run(&agent, ()).await.unwrap();
    assert_eq!(outcome.summary().status, Status::Completed);
    assert_snapshot!(results(&model).join("\n"));
}

#[tokio::test]
async fn a_denied_call_does_not_run_and_the_model_is_told_why() {
    let outer = section()
        .policy(|call: &Proposal<'_>| match call.arguments["text"].as_str() {
            Some("rude") => Err(Denial::new("that is rude", "Be polite.")),
            Some("panic") => panic!("a broken policy"),
            _ => Ok(()),
        })
        .child(Section::new("inner", "Inner", "").tool(save()));
    let prompt =
        prompt(outer).policy(|call: &Proposal<'_>| Ok(call.workspace.read("permit").map(drop)?));
    let script = ["rude", "panic", "fine"].map(|text| ("save", json!({"text": text})));
    let model = ScriptedModel::new().calls(script).text("done");
    let outcome =
        runner(&model).run(&Agent::new(prompt.build().unwrap()).unwrap(), ()).await.unwrap();
    assert!(outcome.state().slice::<Note>().is_empty());
    assert_snapshot!(results(&model).join("\n"));
}

#[tokio::test]
async fn an_overlong_result_is_cut_and_says_so() {
    let model = ScriptedModel::new().call("flood", json!({})).text("done");
    let flood = tool("flood", "Says a lot.", async |(), _| Ok("€".repeat(100_000)));
    runner(&model).run(&agent_with(flood), ()).await.unwrap();
    let result = results(&model).remove(0);
    assert_snapshot!(result.trim_start_matches('€').trim(), @"[Cut after 262143 of 300000 bytes. Ask for less at a time to see the rest.]");
}

#[tokio::test]
async fn a_repeated_call_is_noted_then_tools_are_withdrawn_then_the_run_stops() {
    let mut limits = Limits::default();
    limits.max_repeats = 2;
    let model =
        (0..9).fold(ScriptedModel::new(), |model, _| model.call("save", json!({"text": "a"})));
    let outcome = runner(&model).run(&agent_with(save()), ()).limits(limits).await.unwrap();

    assert!(!results(&model)[0].contains("repeated"));
    assert!(results(&model)[1].contains("you repeated a call of step 1"));
    let choices: Vec<_> = model.requests().iter().map(|request| request.tool_choice).collect();
    assert_eq!(choices, [ToolChoice::Auto, ToolChoice::Auto, ToolChoice::Auto, ToolChoice::None]);
    assert!(told(&model)[1].starts_with("You keep repeating"));
    assert_eq!(outcome.output().unwrap_err().kind, ErrorKind::Stalled);
    assert_eq!(outcome.summary().status, Status::Stopped);
}

#[tokio::test]
async fn the_same_call_with_a_new_result_is_not_a_repeat() {
    let next =
        tool("next", "Counts.", async |(), context| Ok(context.idempotency_key().to_owned()));
    let model = ScriptedModel::new().calls([("next", json!({})), ("next", json!({}))]).text("done");
    runner(&model).run(&agent_with(next), ()).id("r1".parse().unwrap()).await.unwrap();
    assert_eq!(results(&model), ["r1-1941f297c00-1-0-6cc1af42", "r1-1941f297c00-1-1-6cc1af42"]);
}

#[test]
fn a_broken_schema_is_refused_before_any_run() {
    let with =
        |schema| Agent::new(prompt(section()).output_with(Output::json(schema)).build().unwrap());
    assert!(
        with(json!({"type": "objekt"})).unwrap_err().to_string().contains("not valid JSON Schema")
    );
    assert!(with(json!({"$ref": "other.json"})).is_err());
}

#[tokio::test]
async fn a_list_or_an_object_that_comes_as_a_string_is_unquoted() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Arguments {
        labels: Vec<u32>,
        note: Option<crate::Note>,
        text: String,
    }
    let tag = wink_prompt::tool("tag", "Tags.", async |it: Arguments, _| {
        Ok(format!("{:?} {:?} {}", it.labels, it.note.map(|note| note.text), it.text))
    });
    let arguments = json!({"labels": "[1, \"2\"]", "note": "{\"text\": \"a\"}", "text": "[3]"});
    let model = ScriptedModel::new().call("tag", arguments).text("done");
    crate::runner(&model).run(&crate::agent_with(tag), ()).await.unwrap();
    assert_eq!(crate::results(&model), [r#"[1, 2] Some("a") [3]"#]);
}
