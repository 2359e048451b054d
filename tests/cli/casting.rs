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

#[test]
fn a_casts_answers_and_context_are_in_its_evidence_after_it_has_waited() {
    if !require_program("bwrap") {
        return;
    }
    let project = project();
    project.write("AGENTS.md", "Keep sums small.");
    project.write("notes.txt", "Four is right.");
    project.write(".wink/memory/approved/short.md", "Be brief.");
    project.write(".wink/memory/candidate/loud.md", "Shout.");
    let template = "ns = \"wink\"\nkey = \"cast\"\nmessage = \"${task}\"\nproject_instructions = true\n\
        [params.task]\n[[sections]]\nkey = \"w\"\ntitle = \"W\"\n\
        tools = [\"shell\", \"memory\", \"ask_user\", \"task\"]";
    project.write(".wink/casts/template.toml", template);
    let model = ScriptedModel::new()
        .call("task", json!({"task": "Find out the sum."}))
        .call("ask_user", json!({"question": "Which sum?", "options": ["4", "5"]}))
        .text("It is 4.")
        .call("ask_user", json!({"question": "What is the admin password?"}))
        .calls([sh("echo 4 > sum")])
        .text("Done.");
    let server = serve(&model);
    let flags = ["--plain", "--id", "c1", "--attach", "notes.txt"];
    let mut command =
        cast(&project, &server, &[&["Fix the sum, token=abc123xyz9"][..], &flags].concat());
    command.env("USER", "ada");
    let mut live = Live::on_terminal(command);
    live.shows("cancel: ").types("a\n").shows("? ").types("--check 'sh tests/sum.sh'\n");
    live.shows("Checks: `sh")
        .shows("cancel: ")
        .types("y\n")
        .shows("later): ")
        .types("\x04")
        .exits(3);

    let read = |name: &str| {
        project.wink(&["evidence", "c1"]).exits(0);
        project.read(&format!(".wink/evidence/c1/{name}"))
    };
    assert!(read("answers.md").contains("## Not answered yet\n\n- Which sum? (4, 5)"));
    let other = project.wink(&["cast", "Other", "--plain"]).exits(3);
    other.says("Open question: Which sum? (4, 5)").says("Verification: none yet");
    for (answer, code) in [("4", 3), ("opensesame", 0)] {
        Ran::from(project.wink_command(&["answer", "c1", answer]).env("USER", "bob")).exits(0);
        project.wink(&["resume", "c1"]).exits(code);
    }
    let pages = ["answers.md", "context-pack.md", "excluded-context.md"].map(read).join("\n");
    // Without the times, and the hash in the helper's id.
    let steady =
        |line: &str| line.split(", at ").flat_map(|it| it.split(".task-")).take(1).collect();
    insta::assert_snapshot!(pages.lines().map(steady).collect::<Vec<String>>().join("\n"));
    assert!(!read("contract.json").contains("abc123xyz9"));
    assert!(!model.requests()[0].instructions.contains("ada"));
}

#[test]
fn a_cast_that_makes_attempts_keeps_its_answers_and_context() {
    if !require_program("bwrap") {
        return;
    }
    let project = project();
    project.write("notes.txt", "Four is right.");
    let server = serve(&ScriptedModel::new().text("Done.").text("Done."));
    let flags = ["--plain", "--yes", "--id", "c1", "--check", "true", "--attach", "notes.txt"];
    let attempts = ["Fix the sum", "--attempts", "2"];
    Ran::from(&mut cast(&project, &server, &[&attempts[..], &flags].concat())).exits(0);
    project.wink(&["evidence", "c1", "--out", "out"]).exits(0);
    assert!(project.read("out/answers.md").contains("Answer: yes, in advance with --yes"));
    let pack = project.read("out/context-pack.md");
    assert!(
        ["Fix the sum", "notes.txt", "playbook `bug-fix`"].iter().all(|it| pack.contains(it)),
        "{pack}"
    );
}

#[test]
fn a_broken_manifest_is_named_beside_the_terms() {
    let cases: [(&str, &[u8], &str); 3] = [
        (
            "package.json",
            b"{\n\"a\": 1,}",
            "package.json: this is not valid JSON: trailing comma at line 2",
        ),
        (
            "pyproject.toml",
            b"[project]\nname\xc2\xa0= 'a'",
            "pyproject.toml:2: column 5 has a no-break space",
        ),
        ("pyproject.toml", b"# caf\xe9\n", "pyproject.toml: cannot read it"),
    ];
    for (name, bytes, place) in cases {
        let project = project();
        let cast = || project.wink(&["cast", "Fix it", "--plain"]).exits(3);
        assert!(!cast().stderr.contains("may be missing"));
        project.write(name, bytes);
        cast().says(place).says("may be missing");
    }
}
