use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};
use test_support::require_program;
use wink_testkit::ScriptedModel;

use crate::live::{Live, until};
use crate::project::{Project, Ran, repository_root, results, serve};

/// An agent with the scripted server as `s`, whose table ends with `rest`.
pub(crate) fn scripted(tools: &str, rest: &str, script: &Value) -> Option<Project> {
    let server = repository_root().join("tests/mcp/scripted.py");
    let command = json!(["python3", server]);
    let project =
        Project::with_agent(&format!("tools = [{tools}]\n[mcp.s]\ncommand = {command}\n{rest}"));
    project.write("script.json", script.to_string());
    require_program("python3").then_some(project)
}

fn seen(project: &Project, key: &str) -> Vec<Value> {
    let text = fs::read_to_string(project.path("seen.jsonl")).unwrap_or_default();
    text.lines().filter_map(|line| line.parse::<Value>().ok()?.get(key).cloned()).collect()
}

pub(crate) fn count(project: &Project, method: &str) -> usize {
    seen(project, "method").iter().filter(|sent| *sent == method).count()
}

fn running(project: &Project) -> usize {
    let states =
        seen(project, "pid").into_iter().map(|p| fs::read_to_string(format!("/proc/{p}/stat")));
    states.flatten().filter(|stat| !stat.contains(") Z ")).count()
}

#[test]
fn the_reference_servers_tools_pass_through_the_gateway_and_no_secret_leaks() {
    let program = repository_root().join("tests/mcp/node_modules/.bin/mcp-server-everything");
    if !require_program("node") || !require_program(program.to_str().unwrap()) {
        return;
    }
    let project = Project::with_agent(&format!(
        "tools = [\"all\", \"env\"]\n[tools.env]\ndescription = \"Env.\"\ncommand = [\"env\"]\n\
         [mcp.all]\ncommand = {}\npass_env = [\"TRACKER_KEY\", \"PATH\"]\nenv = {{ MODE = \"test\" }}\n\
         tools = [\"get-env\", \"get-sum\", \"get-tiny-image\"]",
        json!([program, "stdio"])
    ));
    let model = ScriptedModel::new().calls([
        ("all_get-env", json!({})),
        ("env", json!({})),
        ("all_get-sum", json!({"a": 2, "b": 3})),
        ("all_get-sum", json!({"a": 2})),
        ("all_get-tiny-image", json!({})),
    ]);
    let server = serve(&model.clone().text("done"));
    let mut command = project.run_command(&server, &["--log", "trace"]);
    command
        .env("TRACKER_KEY", "hunter2-hunter2")
        .env("OPENAI_API_KEY", "sk-dummy")
        .env("OTHER", "1");
    let ran = Ran::from(&mut command).exits(0);

    let results = results(&model);
    let mut env: Value = results[0].parse().unwrap();
    assert!(env.as_object_mut().unwrap().remove("WINK_WARDEN").is_some());
    let path = std::env::var("PATH").unwrap();
    assert_eq!(env, json!({"PATH": path, "MODE": "test", "TRACKER_KEY": "[secret]"}));
    assert!(
        results[1].contains("PATH=")
            && !results[1].contains("OTHER")
            && !results[1].contains("TRACKER_KEY")
    );
    assert_eq!(results[2], "The sum of 2 and 3 is 5.");
    assert!(results[3].contains("`all_get-sum` takes"), "{}", results[3]);
    let journal = project.wink(&["export", "r1"]).exits(0).stdout;
    assert!(journal.contains("image/png") && !journal.contains("hunter2"));
    assert!(!ran.stderr.contains("hunter2") && !ran.stderr.contains("Starting default"));
    project.wink(&["replay", "r1"]).exits(0);
}

#[test]
fn a_guarded_call_waits_for_approval_and_replay_calls_nothing() {
    for approval in ["approval = true", "approval = [\"do\"]"] {
        let Some(project) = scripted("\"s\"", approval, &json!({})) else { return };
        let server = serve(&ScriptedModel::new().call("s_do", json!({})).text("done"));
        project.run_on(&server, &[]).exits(3);
        assert_eq!(count(&project, "tools/call"), 0);
        for command in ["approve", "resume", "replay"] {
            project.wink(&[command, "r1"]).exits(0);
        }
        assert_eq!((count(&project, "tools/call"), running(&project)), (1, 0));
    }
}

#[test]
fn a_run_outlives_a_timeout_a_death_and_odd_schemas() {
    let cycle =
        json!({"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"$ref": "#/$defs/a"}}});
    let tools = json!([
        {"name": "do"},
        {"name": "cycle", "inputSchema": cycle},
        {"name": "itself", "inputSchema": {"$ref": "#"}},
        {"name": "bad", "inputSchema": {"required": 1}},
    ]);
    let script = json!({"pages": [{"tools": tools}], "stderr": "chatter"});
    let Some(project) = scripted("\"s\"", "", &script) else { return };
    let model = ScriptedModel::new().calls([
        ("s_do", json!({"exit": "oops"})),
        ("s_do", json!({"bytes": 1 << 20})),
        ("s_cycle", json!({"a": 1})),
        ("s_itself", json!({"a": 1})),
    ]);
    let ran = project.run(&model.clone().text("done"), &["--quiet"]).exits(0);
    assert!(!ran.says("`s_bad` is left out").stderr.contains("chatter"));
    let shown = results(&model);
    assert!(shown[0].contains("may or may not have taken effect"), "{}", shown[0]);
    assert!((200_000..300_000).contains(&shown[1].len()));

    let project = scripted("\"s\"", "timeout_seconds = 0.5", &json!({})).unwrap();
    let model = ScriptedModel::new().call("s_do", json!({"hang": true})).text("done");
    project.run(&model, &[]).exits(0);
    assert!(results(&model)[0].contains("timed out after 500ms"));
    assert_eq!(count(&project, "notifications/cancelled"), count(&project, "tools/call"));
}

#[test]
fn no_server_outlives_a_killed_wink_and_its_call_is_not_repeated() {
    let Some(project) = scripted("\"s\"", "", &json!({"stubborn": true})) else { return };
    let model = ScriptedModel::new().call("s_do", json!({"hang": true})).text("done");
    let server = serve(&model);
    let mut wink = Live::piped(project.run_command(&server, &[]));
    until(|| count(&project, "tools/call") == 1);
    assert_eq!(running(&project), 2);
    wink.signal(Signal::KILL);
    until(|| running(&project) == 0);
    drop(wink);

    project.write("script.json", "{}");
    project.wink(&["resume", "r1"]).exits(0);
    assert!(results(&model)[0].contains("in doubt"));
    assert_eq!(count(&project, "tools/call"), 1);
}

#[test]
fn only_a_server_that_a_section_names_is_started() {
    let unused = "[mcp.web]\nurl = \"unused\"\nbearer_token_env = \"UNSET\"";
    let Some(project) = scripted("", unused, &json!({})) else { return };
    project.wink(&["render", "agent.toml"]).exits(0);
    assert!(!project.path("seen.jsonl").exists());
    project.edit("tools = []", "tools = [\"web\"]");
    project.wink(&["render", "agent.toml"]).exits(2).says("agent.toml:13").says("is not set");
}

#[test]
fn a_mistake_in_an_mcp_table_names_its_line_and_remedy() {
    let cases = [
        ("url = \"x\"", "agent.toml:9", "exactly one"),
        ("bearer_token_env = \"KEY\"", "agent.toml:9", "need `url`"),
        ("tool = [\"do\"]", "agent.toml:11", "did you mean `tools`?"),
        ("approval = \"do\"", "agent.toml:11", "a list of the server's tools"),
        ("effects = { go = \"read_only\" }", "agent.toml:9", "no tool `go`"),
        ("[mcp.files]\nurl = \"x\"", "agent.toml:11", "rename the server"),
        ("[tools.s_do]\ndescription = \"x\"\ncommand = [\"x\"]", "agent.toml:9", "name of another"),
    ];
    for (rest, place, remedy) in cases {
        let Some(project) = scripted("\"s\"", rest, &json!({})) else { return };
        project.wink(&["render", "agent.toml"]).exits(2).says(place).says(remedy);
    }
}
