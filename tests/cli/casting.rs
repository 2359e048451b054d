//! `wink cast`.

use std::process::Command;

use serde_json::{Value, json};
use test_support::require_program;
use wink_testkit::{ScriptedModel, ScriptedServer};

use crate::live::Live;
use crate::project::{Project, Ran, serve};
use crate::verifying::{TEST, sh};

fn project() -> Project {
    let project = Project::empty();
    project.write("tests/sum.sh", TEST);
    project.write("sum", "5\n");
    project
}

fn cast(project: &Project, server: &ScriptedServer, args: &[&str]) -> Command {
    project
        .wink_command(&[&["cast", "--model", "chat:m", "--base-url", server.url()], args].concat())
}

fn drafted(scope: &str) -> String {
    json!({"task_type": "bug_fix", "scope": scope, "first_step": "sum을 읽습니다."}).to_string()
}

#[test]
fn with_nobody_to_approve_it_a_cast_is_shown_and_changes_nothing() {
    let project = project();
    let task = ["cast", "Delete the old sums", "--plain", "--check", "sh tests/sum.sh"];
    let shown = ["en", "ko_KR.UTF-8"].map(|language| {
        project.wink(&[&task[..], &["--language", language]].concat()).exits(3).says("--yes").stdout
    });
    insta::assert_snapshot!(shown.join("\n"));
    project.wink(&[&task[..], &["--yes"]].concat()).exits(2).says("names no model");
    project.wink(&[&task[..], &["--protect", "../a"]].concat()).exits(2).says("not a valid glob");

    let server = serve(&ScriptedModel::new().text(drafted("Mend it.")));
    Live::on_terminal(cast(&project, &server, &["Fix it"])).shows("cancel: ").types("n\n").exits(4);
    assert!(!project.path(".wink").exists());
}

#[test]
fn a_misspelt_key_of_the_config_stops_a_cast() {
    let project = project();
    project.write(".wink/config.json", r#"{"guard": ["guard:protect-ci"]}"#);
    let refused = project.wink(&["cast", "Fix it"]);
    refused.exits(2).says("config.json").says("unknown field `guard`");
}

#[test]
fn a_cast_is_adjusted_approved_run_and_verified_but_saves_no_memory() {
    if !require_program("bwrap") {
        return;
    }
    let project = project();
    project.write(".wink/config.json", r#"{"language": "ko"}"#);
    let model =
        ScriptedModel::new().text(drafted("합을 고칩니다.")).text(drafted("합만 고칩니다."));
    let work = [sh("echo 4 > sum"), ("remember", json!({"text": "Sums live in `sum`."}))];
    let server = serve(&model.clone().text("Done.").calls(work).text("고쳤습니다."));
    let mut live = Live::on_terminal(cast(&project, &server, &["합 고치기", "--id", "c1"]));
    live.shows("범위: 합을 고칩니다.").shows("검증: 없음").shows("취소: ").types("조정\n");
    live.shows("바꿀까요? ")
        .types("합만\n")
        .shows("범위: 합만 고칩니다.")
        .shows("취소: ")
        .types("a\n");
    live.shows("바꿀까요? ").types("--check sh tests/sum.sh\n").shows("검증: `sh tests/sum.sh`");
    live.shows("취소: ").types("y\n").shows("verified: pass").exits(0);

    let prompt = &model.requests()[2].instructions;
    assert!(
        ["- 합만", "Playbook `bug-fix`", "korean"].iter().all(|it| prompt.contains(it)),
        "{prompt}"
    );
    assert_eq!(project.wink(&["memory", "list", "--json"]).json()[0]["status"], "candidate");
    assert_eq!(project.read("sum"), "5\n");
    project.wink(&["apply", "c1"]).exits(0);
    project.wink(&["verify", ".wink/casts/c1/contract.json"]).exits(0);
    project.wink(&["evidence", "c1"]).exits(0);
    let map: Value = project.read(".wink/evidence/c1/context-map.json").parse().unwrap();
    assert_eq!(map["task"]["harnesses"], json!(["bug-fix"]));
}

#[test]
fn an_unfinished_cast_is_offered_and_resumed() {
    if !require_program("bwrap") {
        return;
    }
    let project = project();
    let model = ScriptedModel::new().calls([sh("echo 4 > sum")]).text("Done.");
    let server = serve(&model);
    let first = ["Haiku, please", "--plain", "--yes", "--id", "c1", "--max-steps", "1"];
    Ran::from(&mut cast(&project, &server, &first)).exits(4);
    assert!(model.requests()[0].instructions.contains("Playbook `this-run`"));
    project.wink(&["cast", "Other", "--plain"]).exits(3).says("`wink resume c1`");

    let mut live = Live::on_terminal(project.wink_command(&["cast", "Other", "--max-steps", "5"]));
    live.shows("Unfinished: c1: Haiku, please").shows("cancel: ").types("resume\n").exits(0);
    assert_eq!(project.ids(&[]), ["c1"]);
    project.wink(&["cast"]).exits(2).says("there is no task");
}
