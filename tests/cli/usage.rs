use std::net::TcpListener;

use insta::assert_snapshot;
use serde_json::json;
use wink_agents::{Reply, ReplyPart, StopReason, ToolCall};
use wink_testkit::ScriptedModel;

use crate::project::{NOTIFY, Project, Ran, results};

#[test]
fn the_starter_runs_with_no_param_and_is_never_overwritten() {
    let project = Project::empty();
    project.write("README.md", "Hello.");
    project.wink(&["init"]).exits(0);
    let model = ScriptedModel::new()
        .call("read_file", json!({"file_path": "README.md"}))
        .text("A greeting.");
    assert_eq!(project.run(&model, &[]).exits(0).stdout, "A greeting.\n");
    assert!(results(&model)[0].contains("Hello."));

    project.write("agent.toml", "mine");
    assert!(project.wink(&["init"]).exits(0).stdout.starts_with("Left alone agent.toml\nRun"));
    assert_eq!(project.read("agent.toml"), "mine");
}

#[test]
fn init_suggests_a_model_only_if_the_environment_names_none() {
    let project = Project::empty();
    assert!(project.wink(&["init"]).exits(0).stdout.contains("run agent.toml --model "));
    let ran = Ran::from(project.wink_command(&["init"]).env("WINK_MODEL", "chat:m")).exits(0);
    assert!(ran.stdout.ends_with("run agent.toml\n"), "{ran:#?}");
}

#[test]
fn a_cost_limit_without_prices_names_the_table_for_them() {
    let ran = Project::with_agent("").run(&ScriptedModel::new(), &["--max-cost-usd", "1"]);
    ran.exits(2).says("`[prices.\"chat:scripted\"]`");
}

#[test]
fn bad_usage_exits_2_and_says_what_to_do() {
    let project = Project::with_agent("[params.topic]");
    let run = |more: &[&str]| {
        project.wink(&[&["run", "agent.toml", "--param", "topic=x"], more].concat())
    };
    let refusals = [
        project.wink(&["run", "absent.toml"]),
        project.wink(&["run", "agent.toml"]),
        run(&["--param", "topics=x"]),
        run(&[]),
        run(&["--model", "gpt-5"]),
        run(&["--model", "chat:gpt-5"]),
        run(&["--model", "ollama:m", "--workspace", "absent"]),
        project.wink(&["runs", "--store", "mysql://user:password@localhost"]),
        project.wink(&["runs", "--store", "agent.toml"]),
        project.wink(&["show", "r9"]),
    ];
    assert_snapshot!(refusals.map(|ran| ran.exits(2).stderr).concat());
    assert_eq!(project.wink(&["runs", "--json"]).exits(0).json(), json!([]));
    assert!(!project.path(".wink").exists(), "nothing ran, so no store was made");
}

#[test]
fn an_unreachable_server_stops_the_run_and_says_what_to_set() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let ran = Project::with_agent("[settings.retries]\nfirst_delay_seconds = 0.001")
        .wink(&["run", "agent.toml", "--model", "ollama:m", "--base-url", &closed])
        .exits(4);
    assert!(ran.stderr.contains(&closed) && ran.stderr.contains("OLLAMA_HOST"), "{ran:?}");
}

#[test]
fn usage_errors_spell_out_the_control_characters_that_they_quote() {
    let project = Project::empty();
    let word = "x\u{1b}[2J\u{7}\u{202e}";
    for args in [&[word][..], &["show", word], &["runs", word], &["runs", "--limit", word]] {
        let stderr = project.wink(args).exits(2).says(r"x\u{1b}[2J\u{7}\u{202e}").stderr;
        assert!(!stderr.contains(['\u{1b}', '\u{7}', '\u{202e}']), "{stderr:?}");
        assert_eq!(stderr.matches(r"\u{1b}").count(), stderr.matches("[2J").count(), "{stderr}");
    }
}

#[test]
fn a_number_that_would_be_rounded_reaches_no_tool_and_no_prompt() {
    let long = "123456789012345678901234567890";
    let project =
        Project::with_agent(&format!("tools = [\"notify\"]{NOTIFY}[params.n]\ndefault = 1"));
    let call = ToolCall::new("a", "notify", format!(r#"{{"account": {long}}}"#));
    let model = ScriptedModel::new()
        .then(Reply::new(vec![ReplyPart::Call(call)], StopReason::Finished))
        .text("It was not sent.");
    project.run(&model, &["--param-json", &format!("n={long}")]).exits(2).says(long);
    project.run(&model, &[]).exits(0);
    assert!(results(&model)[0].contains(long) && !project.path("sent").exists());
}

#[test]
fn with_no_command_the_grouped_help_is_shown_as_plain_text() {
    let help = Project::empty().wink(&[]).exits(2).stderr;
    assert!(help.contains("\nGet started:\n  init ") && !help.contains("[0m"), "{help}");
}
