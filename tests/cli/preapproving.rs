//! `--approve`: approvals that the operator gives in advance.

use serde_json::json;
use wink_testkit::{ScriptedModel, calls_reply, text_reply};

use crate::approving::{guarded, page};
use crate::project::serve;

/// Pages once for each message.
fn pager() -> ScriptedModel {
    ScriptedModel::from_fn(|seen| {
        Ok(match seen.messages.last() {
            Some(wink_agents::Message::Tool(_)) => {
                text_reply(seen.instructions.split_whitespace().last().unwrap())
            }
            _ => calls_reply([page("hi")]),
        })
    })
}

#[test]
fn a_tool_that_is_approved_in_advance_waits_for_nobody() {
    let (project, server) = (guarded(), serve(&pager()));
    let model = ["--model", "chat:m", "--base-url", server.url()];
    let approved = [&model[..], &["--approve", "ask_user, notify"]].concat();
    let with = |args: &[&'static str]| [args, &approved[..]].concat();
    project.run_on(&server, &[]).exits(3);
    project.wink(&["resume", "r1", "--approve", "notify"]).exits(0);
    project.wink(&with(&["run", "agent.toml", "--id", "r2"])).exits(0);
    assert_eq!(project.show("r2")["decisions"][0]["request"]["tool"], "notify");
    project.wink(&["replay", "r2"]).exits(0);
    project.pipe("one\n", &with(&["chat", "agent.toml"])).exits(0);

    project.write("cases.jsonl", json!({"id": "a", "input": {}, "expected": "x"}).to_string());
    let eval = ["eval", "agent.toml", "cases.jsonl", "--scorer", "completed", "--threshold", "1"];
    project.wink(&[&eval[..], &model].concat()).exits(1);
    project.wink(&with(&eval)).exits(0);

    project.submit(&["--id", "r3"]).exits(0);
    project.drain(&server, &["--approve", "notify"]);
    assert_eq!(project.show("r3")["status"], "completed");
    assert_eq!(project.read("sent").lines().count(), 5);
}

#[test]
fn only_the_operator_of_a_run_approves_in_advance() {
    let (project, server) = (guarded(), serve(&pager()));
    let typo = ["--approve", "notfy"];
    project.run_on(&server, &typo).exits(2).says("no tool `notfy`");
    assert!(project.worker(&server, &typo).exits(2).contains("no tool `notfy`"));
    project.submit(&["--approve", "notify"]).exits(2).says("`worker`");
    project.write("batch", r#"{"approved_tools": ["notify"]}"#);
    project.submit(&["--batch", "batch"]).exits(2).says("approved_tools");
    project.write("cases.jsonl", json!({"id": "a", "input": {}, "expected": "x"}).to_string());
    let eval = ["eval", "agent.toml", "cases.jsonl", "--queue", "--approve", "notify"];
    project.wink(&eval).exits(2).says("`worker`");

    // Neither a label nor a fork carries it.
    project.submit(&["--id", "r2", "--label", "approved_tools=notify"]).exits(0);
    project.drain(&server, &[]);
    project.wink(&["resume", "r2"]).exits(3);
    assert!(!project.path("sent").exists());
    project.run_on(&server, &["--approve", "notify"]).exits(0);
    project.wink(&["fork", "r1", "--approve", "notify"]).exits(2).says("`resume`");
    project.wink(&["fork", "r1", "--at", "0", "--id", "f1"]).exits(0);
    project.wink(&["resume", "f1"]).exits(3);
}
