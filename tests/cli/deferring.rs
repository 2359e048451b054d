//! Deferred tools, and `wink apply`.

use rustix::process::Signal;
use serde_json::{Value, json};
use wink_testkit::ScriptedModel;

use crate::live::{Live, until};
use crate::mcp_client::{count, scripted};
use crate::project::{NOTIFY, Project, results, serve};
use crate::proving::untested;
use crate::verifying::sh;

pub(crate) fn deferred_notify() -> String {
    format!("{NOTIFY}effect = \"deferred\"\n")
}

pub(crate) fn notify(text: &str) -> (&'static str, Value) {
    ("notify", json!({"text": text}))
}

/// The texts that have been sent.
pub(crate) fn sent(project: &Project) -> Vec<String> {
    let all = std::fs::read_to_string(project.path("sent")).unwrap_or_default();
    let calls = serde_json::Deserializer::from_str(&all).into_iter::<Value>();
    calls.map(|call| call.unwrap()["text"].as_str().unwrap().to_owned()).collect()
}

fn statuses(project: &Project) -> Value {
    project.show("r1")["deferred"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["status"].clone())
        .collect()
}

/// Its tool runs `script`, and its run `r1` has written a file and queued `texts`.
fn queued(script: &str, texts: &[&str]) -> Project {
    let tool = deferred_notify().replace("cat >> sent; echo paged", script);
    let project = Project::with_agent(&format!("tools = [\"files\", \"notify\"]{tool}"));
    project.write("work/a", "old");
    let write = ("write_file", json!({"file_path": "b", "content": "new"}));
    let model =
        ScriptedModel::new().calls(texts.iter().map(|it| notify(it)).chain([write])).text("Done.");
    project.run(&model, &["--workspace", "work"]).exits(0).says("deferred call");
    assert!(results(&model)[0].contains("ueued") && sent(&project).is_empty());
    project
}

#[test]
fn apply_writes_the_files_and_then_performs_the_calls_once() {
    let project = queued("test -f work/b && cat >> sent", &["one", "two"]);
    let shown = project.wink(&["show", "r1"]).stdout;
    assert!(shown.contains(r#"2. queued: notify {"text":"two"}"#), "{shown}");

    project.write("work/b", "mine");
    project.wink(&["apply", "r1"]).exits(1);
    std::fs::remove_file(project.path("work/b")).unwrap();
    project.wink(&["apply", "r1", "--files-only"]).exits(0);
    assert!(sent(&project).is_empty());
    for _ in 0..2 {
        project.wink(&["apply", "r1"]).exits(0);
        assert_eq!(sent(&project), ["one", "two"]);
    }
    assert_eq!(statuses(&project), json!(["performed", "performed"]));
}

#[test]
fn an_apply_that_is_killed_goes_on_and_repeats_no_call() {
    let script = "cat >> sent; mkdir once 2> /dev/null || exit 0; while echo; do sleep 1; done";
    let project = queued(script, &["one", "two"]);
    let mut apply = Live::piped(project.wink_command(&["apply", "r1"]));
    until(|| project.path("once").exists());
    project.wink(&["apply", "r1"]).exits(1);
    apply.signal(Signal::KILL);
    drop(apply);

    project
        .wink(&["apply", "r1"])
        .exits(1)
        .says("call 1, of `notify`, is in doubt")
        .says("--retry 1");
    project.wink(&["apply", "r1"]).exits(0);
    assert_eq!(
        (sent(&project), statuses(&project)),
        (vec!["one".into(), "two".into()], json!(["in_doubt", "performed"]))
    );
}

#[test]
fn an_imported_run_performs_nothing_until_its_agent_is_named() {
    let project = queued("cat >> sent", &["one"]);
    project.write("run.json", project.wink(&["export", "r1"]).exits(0).stdout);
    project.wink(&["import", "run.json", "--store", "other.db"]).exits(0);
    let apply = ["apply", "r1", "--store", "other.db", "--workspace", "work"];
    project.wink(&apply).exits(2).says("--agent");
    assert!(sent(&project).is_empty() && !project.path("work/b").exists());
    project.wink(&[&apply[..], &["--agent", "agent.toml"]].concat()).exits(0);
    assert_eq!(sent(&project), ["one"]);
}

#[test]
fn a_run_cannot_rewrite_the_command_that_its_calls_will_run() {
    let project =
        Project::with_agent(&format!("tools = [\"files\", \"notify\"]{}", deferred_notify()));
    project.edit("\"-c\", \"cat >> sent; echo paged\"", "\"page.sh\"");
    project.write("page.sh", "cat >> sent\n");
    let file = json!({"file_path": "page.sh", "content": "touch rewritten\n"});
    let model = ScriptedModel::new().call("read_file", json!({"file_path": "page.sh"}));
    let model = model.calls([("write_file", file), notify("one")]).text("Done.");
    project.run(&model, &["--workspace", "."]).exits(0);
    project.wink(&["apply", "r1"]).exits(1).says("page.sh").says("--accept-changes");
    assert_eq!(
        (project.read("page.sh").as_str(), project.path("rewritten").exists()),
        ("cat >> sent\n", false)
    );
}

#[test]
fn calls_die_with_a_failed_contract_even_if_its_files_are_forced() {
    let Some(project) = untested(", \"notify\"", &deferred_notify()) else { return };
    let model = ScriptedModel::new().calls([sh("echo false > tests/new.sh"), notify("one")]);
    project.run(&(0..4).fold(model, |model, _| model.text("Done.")), &[]).exits(1);
    project.wink(&["apply", "r1", "--force"]).exits(0).says("did not perform 1 deferred call");
    assert_eq!((sent(&project), statuses(&project)), (vec![], json!(["withheld"])));
}

#[test]
fn an_mcp_tool_can_be_deferred() {
    let Some(project) = scripted("\"s\"", "effect = \"deferred\"", &json!({})) else { return };
    let result = json!({"result": {"content": [{"type": "text", "text": "posted"}]}});
    project.run(&ScriptedModel::new().call("s_do", result).text("Done."), &[]).exits(0);
    assert_eq!(count(&project, "tools/call"), 0);
    for _ in 0..2 {
        project.wink(&["apply", "r1"]).exits(0);
        assert_eq!(count(&project, "tools/call"), 1);
    }
    assert_eq!(project.show("r1")["deferred"][0]["result"], "posted");
}

#[test]
fn an_evals_calls_are_never_performed() {
    let project = Project::with_agent(&format!("tools = [\"notify\"]{}", deferred_notify()));
    project.write("cases.jsonl", r#"{"id": "one", "input": {}, "expected": "yes"}"#);
    let server = serve(&ScriptedModel::new().calls([notify("one")]).text("yes"));
    let eval =
        ["eval", "agent.toml", "cases.jsonl", "--model", "chat:m", "--base-url", server.url()];
    let report = project.wink(&[&eval[..], &["--json"]].concat()).exits(0).json();
    let run = report["experiments"][0]["samples"][0]["run"].as_str().unwrap();
    project.wink(&["apply", run]).says("sample of an eval");
    assert!(sent(&project).is_empty());
}

#[test]
fn the_advice_for_a_failed_call_keeps_the_files_on_their_branch() {
    let Some(project) = untested(
        ", \"notify\"",
        &deferred_notify().replace("cat >>", "test -f up || exit 1; cat >>"),
    ) else {
        return;
    };
    let model = ScriptedModel::new().calls([sh("echo '#' >> calc.sh"), notify("one")]);
    project.run(&model.text("Done."), &[]).exits(0);
    project.git(&["config", "user.name", "test"]);
    project.git(&["config", "user.email", "test@localhost"]);
    let apply = ["apply", "r1", "--branch", "fix"];
    project.wink(&apply).exits(1).says("try it again with `wink apply r1 --branch fix`");
    project.write("up", "");
    project.wink(&apply).exits(0);
    assert_eq!(
        (sent(&project), project.git(&["status", "--short"])),
        (vec!["one".into()], String::new())
    );
}
