use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use wink_testkit::ScriptedModel;

use crate::project::{Project, results};

const NOTIFY: &str =
    "\n[tools.notify]\ndescription = \"Page.\"\ncommand = [\"sh\", \"-c\", \"echo x >> pages\"]\n";
const WORKSPACE: [&str; 2] = ["--workspace", "work"];

fn read(path: &str) -> (&'static str, Value) {
    ("read_file", json!({"file_path": path}))
}

fn write(path: &str) -> (&'static str, Value) {
    ("write_file", json!({"file_path": path, "content": "new"}))
}

fn project(rest: &str) -> Project {
    let project = Project::with_agent(rest);
    project.write("work/src/lib.rs", "old");
    project
}

#[test]
fn a_tool_waits_for_a_success_of_its_prerequisite_and_stops_at_its_limit() {
    let project = project(&format!(
        "tools = [\"files\", \"notify\"]{NOTIFY}\
         [policies]\nrequires = {{ notify = [\"read_file\"] }}\nmax_calls = {{ notify = 1 }}"
    ));
    let notify = || ("notify", json!({}));
    let calls = [read("absent"), notify(), read("src/lib.rs"), notify(), notify()];
    let model = ScriptedModel::new().calls(calls).text("done");
    project.run(&model, &WORKSPACE).exits(0);
    insta::assert_snapshot!(results(&model)[1..].join("\n"));
    assert_eq!(project.read("pages"), "x\n");
}

#[test]
fn a_sections_allowlist_governs_only_its_own_tools() {
    let project = project(&format!(
        "tools = [\"files\"]\npolicies.allow = [\"ls\"]\n\
         [[sections]]\nkey = \"page\"\ntitle = \"Page\"\ntools = [\"notify\"]{NOTIFY}"
    ));
    let calls = [read("src/lib.rs"), ("ls", json!({})), ("notify", json!({}))];
    let model = ScriptedModel::new().calls(calls).text("done");
    project.run(&model, &WORKSPACE).exits(0);
    let results = results(&model);
    assert_eq!(results[0], "Denied: `read_file` is not among the allowed tools. Use `ls` instead.");
    assert_eq!((results[1].trim_end_matches('/'), project.read("pages").as_str()), ("src", "x\n"));
}

#[test]
fn path_rules_judge_what_really_changed() {
    let project = project(
        "tools = [\"files\"]\n[policies.write_paths]\nallow = [\"docs/\"]\ndeny = [\"*.lock\"]",
    );
    project.write("work/docs/old/a.lock", "old");
    symlink("../src", project.path("work/docs/link")).unwrap();
    let calls = [
        write("docs/../src/a.rs"),
        write("./docs/link/b.rs"),
        write("docs/B.LOCK"),
        ("rm", json!({"path": "docs/old"})),
        write("docs/new/c.md"),
    ];
    let model = ScriptedModel::new().calls(calls).text("done");
    project.run(&model, &WORKSPACE).exits(0);
    insta::assert_snapshot!(results(&model).join("\n"));
    let applied = project.wink(&["apply", "r1"]).exits(0).stdout;
    assert!(applied.lines().count() == 1 && applied.contains("docs/new/c.md"), "{applied}");
}

#[test]
fn an_authors_tool_must_read_before_it_writes() {
    let project = project(
        "tools = [\"files:read\", \"format\"]\n\
         [tools.format]\ndescription = \"Format.\"\ncommand = [\"echo\", \"ok\"]\n\
         schema.properties.path.type = \"string\"\n\
         [policies]\nread_before_write = { read = [\"read_file\"], write = [\"format\"] }",
    );
    let format = |path| ("format", json!({"path": path}));
    let calls =
        [format("new.rs"), format("/src/lib.rs"), read("./src/lib.rs"), format("src//lib.rs")];
    let model = ScriptedModel::new().calls(calls).text("done");
    project.run(&model, &WORKSPACE).exits(0);
    let results = results(&model);
    assert_eq!([results[0].trim(), results[3].trim()], ["ok", "ok"]);
    assert!(results[1].starts_with("Denied: `src/lib.rs` exists and has not been read"));
}

#[test]
fn each_provider_appends_its_feedback_when_it_is_due() {
    let project = project(
        "tools = [\"files\"]\n[limits]\nmax_steps = 6\n[feedback.budget]\nevery_calls = 2\n\
         [feedback.stall]\nafter_calls = 2\n\
         [[feedback.reminders]]\ntext = \"Cite lines.\"\nevery_calls = 3",
    );
    let model = ["a", "b", "src/lib.rs", "src/lib.rs"]
        .into_iter()
        .fold(ScriptedModel::new(), |model, path| model.calls([read(path)]))
        .text("done");
    project.run(&model, &WORKSPACE).exits(0);
    insta::assert_snapshot!(results(&model).join("\n=====\n"));
}

#[test]
fn deadline_feedback_warns_near_the_end_and_needs_a_deadline() {
    let first_result = |limits: &str| {
        let rest = format!("tools = [\"ls\"]\n{limits}\n[feedback.deadline]\nwarn_seconds = 900");
        let model = ScriptedModel::new().call("ls", json!({})).text("done");
        project(&rest).run(&model, &WORKSPACE).exits(0);
        results(&model).remove(0)
    };
    assert!(
        first_result("[limits]\ndeadline_seconds = 899").contains("Warning] Time left: 14 min")
    );
    assert!(first_result("[limits]\ndeadline_seconds = 9000").contains("Info] Time left"));
    assert!(!first_result("").contains("Feedback"));
}

#[test]
fn an_open_plan_sends_the_model_back_and_then_fails_the_run() {
    let project =
        project("tools = [\"planning\"]\n[completion]\nplan = true\nmax_continuations = 1");
    let plan = json!({"objective": "Ship", "initial_steps": ["a", "b", "c", "d"]});
    let model = ScriptedModel::new().call("planning_setup_plan", plan).text("done").text("done");
    let error = &project.run(&model, &["--json"]).exits(1).json()["error"];
    assert_eq!((&error["kind"], model.remaining()), (&json!("incomplete"), 0));
    insta::assert_snapshot!(error["message"].as_str().unwrap());
}

#[test]
fn completion_needs_all_checks_or_any() {
    let unused_replies = |require: &str| {
        let project = project(&format!(
            "tools = [\"files\", \"planning\"]\n[completion]\nfiles = [\"report.md\"]\n\
             tools = [\"read_file\"]\n{require}"
        ));
        let model = ScriptedModel::new().calls([read("absent")]).text("early");
        let model = model.calls([write("report.md")]).text("written");
        let model = model.calls([read("report.md")]).text("read");
        project.run(&model, &WORKSPACE).exits(0);
        model.remaining()
    };
    assert_eq!(unused_replies("plan = true"), 0);
    assert_eq!(unused_replies("require = \"any\""), 2);
}
