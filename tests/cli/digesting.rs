//! `wink digest`, and runs that start from a digest.

use serde_json::json;
use wink_testkit::{ScriptedModel, ScriptedServer, calls_reply, text_reply};

use crate::project::{Project, Ran, serve};

fn project() -> Project {
    let project = Project::with_agent("");
    project.edit("key = \"agent\"", "key = \"agent\"\nworkspace_digest = true");
    project.write("README.md", "A till.");
    project
}

/// An exploration takes two requests, and a run one.
fn model() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        Ok(match request.tool_results().first() {
            _ if request.instructions.contains("Work.") => text_reply("done"),
            None => calls_reply([("read_file", json!({"file_path": "README.md"}))]),
            Some(read) => text_reply(
                json!({"summary": "It costs ${price}.", "digest": read.content.text()}).to_string(),
            ),
        })
    })
}

fn wink(project: &Project, server: &ScriptedServer, command: &str, flags: &[&str]) -> Ran {
    let usual = ["agent.toml", "--workspace", ".", "--model", "chat:m", "--base-url", server.url()];
    project.wink(&[&[command][..], &usual, flags].concat())
}

fn prompt(model: &ScriptedModel) -> String {
    model.requests().pop().unwrap().instructions
}

#[test]
fn a_digest_is_written_once_and_noticed_when_out_of_date() {
    let (project, model) = (project(), model());
    let server = serve(&model);
    let wink = |command, flags: &[&str]| wink(&project, &server, command, flags);
    let status = |flags: &[&str], code| {
        wink("digest", &[flags, &["--json"]].concat()).exits(code).json()["status"].clone()
    };
    assert_eq!(status(&["--check"], 1), "missing");
    assert_eq!([status(&[], 0), status(&[], 0)], ["written", "current"]);
    assert!(!wink("run", &[]).exits(0).stderr.contains("out of date"));
    assert!(prompt(&model).contains("It costs ${price}.") && prompt(&model).contains("A till."));
    assert_eq!(model.requests().len(), 3);

    project.write("README.md", "A mill.");
    assert_eq!(status(&["--check"], 1), "stale");
    wink("run", &[])
        .exits(0)
        .says("out of date: renew it with `wink digest agent.toml --workspace .`");
    assert_eq!([status(&[], 0), status(&["--fresh"], 0)], ["written", "written"]);
    assert!(project.read(".wink/overrides/test/agent/latest.json").contains("A mill."));
    assert_eq!(model.requests().len(), 8);
}

#[test]
fn a_session_starts_from_a_stored_exploration_and_writes_no_override() {
    let (project, model) = (project(), model());
    let server = serve(&model);
    let run = |id| wink(&project, &server, "run", &["--digest", "--id", id, "--store", "runs.db"]);
    run("r1").exits(0).says("exploring: read_file");
    run("r2").exits(0);
    assert!(prompt(&model).contains("It costs ${price}."));
    assert_eq!(model.requests().len(), 4);
    project.wink(&["replay", "r2", "--store", "runs.db"]).exits(0);
    assert!(!project.path(".wink/overrides").exists());

    project.write("README.md", "A mill.");
    run("r3").exits(0);
    assert_eq!(model.requests().len(), 7);
}

#[test]
fn an_exploration_that_met_a_limit_goes_on_under_a_higher_one() {
    let (project, model) = (project(), model());
    let server = serve(&model);
    wink(&project, &server, "digest", &["--max-steps", "1"]).exits(4).says("higher limit");
    assert!(!project.path(".wink/overrides").exists());
    wink(&project, &server, "digest", &[]).exits(0);
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn a_digest_needs_the_section_and_a_folder() {
    let (project, model) = (project(), model());
    project.run(&model, &["--digest"]).exits(2).says("give --workspace DIR");
    project.edit("workspace_digest = true", "");
    let server = serve(&model);
    for (command, flags) in [("digest", &[][..]), ("run", &["--digest"])] {
        wink(&project, &server, command, flags).exits(2).says("`workspace_digest = true`");
    }
    assert!(model.requests().is_empty());
}
