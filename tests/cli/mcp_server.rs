//! `mcp`, against the official SDK's client and the conformance tool.

use std::thread;

use rustix::process::Signal;
use serde_json::{Value, json};
use test_support::require_program;

use crate::mcp_peers::{Sdk, TOKEN, fixture, holds, listen, shown};
use crate::project::{NOTIFY, Project, Ran, repository_root};

fn editor() -> Project {
    let project = Project::with_agent(&format!(
        "tools = [\"files\", \"notify\"]\n\
         [[sections]]\nkey = \"more\"\ntitle = \"More\"\ntemplate = \"Plan.\"\n\
         summary = \"Plans.\"\nvisibility = \"summary\"\ntools = [\"planning\"]\n\
         {NOTIFY}[policies]\nwrite_paths = {{ deny = [\"*.lock\"] }}"
    ));
    project.write("site/a.txt", "old\n");
    project
}

fn exercise(project: &Project, sdk: &mut Sdk) {
    holds(sdk.ask(&json!(["instructions"])).as_str().unwrap(), &["Work.", "Plans."]);
    let tools = sdk.tools();
    let hints = |name| &tools.iter().find(|tool| tool["name"] == name).unwrap()["annotations"];
    assert_eq!(hints("read_file")["readOnlyHint"], true);
    assert_eq!(hints("write_file")["destructiveHint"], false);
    assert_eq!(hints("notify")["destructiveHint"], true);

    holds(&sdk.call("read_file", &json!({"file_path": "a.txt"})), &["old"]);
    let edit = json!({"file_path": "a.txt", "old_string": "old", "new_string": "né"});
    assert!(!sdk.call("edit_file", &edit).starts_with("error"));
    holds(&sdk.call("read_file", &json!({"file_path": "a.txt"})), &["né"]);
    let lock = json!({"file_path": "a.lock", "content": "x"});
    holds(&sdk.call("write_file", &lock), &["error: ", "a.lock"]);
    holds(&sdk.call("notify", &json!({"text": 1})), &["error: ", "string"]);
    holds(&sdk.call("notfy", &json!({})), &["error: ", "`notify`"]);

    let pages = vec![json!({"name": "notify", "arguments": {"text": "again"}}); 12];
    let results = sdk.ask(&json!(["calls", pages]));
    assert_eq!(results.as_array().unwrap().iter().map(shown).collect::<Vec<_>>(), ["paged"; 12]);
    assert_eq!(project.read("sent").lines().count(), 12);

    let plans = |tools: &[Value]| tools.iter().any(|tool| tool["name"] == "planning_setup_plan");
    assert_eq!((plans(&tools), sdk.ask(&json!(["changes"]))), (false, json!(0)));
    holds(&sdk.call("open_sections", &json!({"section_keys": ["more"]})), &["Plan."]);
    assert_eq!((plans(&sdk.tools()), sdk.ask(&json!(["changes"]))), (true, json!(1)));

    // The session is still open.
    let patch = project.wink(&["diff", "r1"]).exits(0).stdout;
    assert!(patch.contains("-old\n+né\n") && !patch.contains("a.lock"), "{patch}");
}

fn is_a_whole_run(project: &Project) {
    let run = project.wink(&["show", "r1", "--json"]).exits(0).json();
    assert_eq!((&run["status"], &run["model"]), (&json!("completed"), &json!("mcp")));
    assert_eq!(run["calls"].as_array().unwrap().len(), 19);
    project.wink(&["replay", "r1"]).exits(0);
    assert_eq!(project.read("site/a.txt"), "old\n");
    project.wink(&["apply", "r1"]).exits(0);
    assert_eq!(project.read("site/a.txt"), "né\n");
}

#[test]
fn an_mcp_session_on_stdio_is_a_run() {
    let project = editor();
    let Some(mut sdk) = Sdk::stdio(&project, &["--workspace", "site", "--quiet"]) else { return };
    exercise(&project, &mut sdk);
    sdk.close();
    is_a_whole_run(&project);
}

#[test]
fn an_mcp_session_on_http_is_a_run() {
    let project = editor();
    let (mut server, url) = listen(&project, &["--workspace", "site"]);
    let Some(mut sdk) = Sdk::http(&project, &url) else { return };
    exercise(&project, &mut sdk);
    sdk.close();
    holds(&server.signal(Signal::TERM).exits(0), &["`wink apply r1`"]);
    is_a_whole_run(&project);
}

#[test]
fn the_mcp_token_reaches_no_command_log_or_journal() {
    let env = "tools = [\"env\"]\n[tools.env]\ndescription = \"Env.\"\ncommand = [\"env\"]";
    let project = Project::with_agent(env);
    let (mut server, url) = listen(&project, &["--log", "trace"]);
    let Some(mut sdk) = Sdk::http(&project, &url) else { return };
    holds(&sdk.call("env", &json!({})), &["WINK_RUN_ID=r1"]);
    sdk.close();
    assert!(!server.signal(Signal::INT).exits(0).contains(TOKEN));
    assert!(!project.wink(&["export", "r1"]).exits(0).stdout.contains(TOKEN));
}

#[test]
fn an_mcp_call_that_needs_a_person_runs_once_when_it_is_repeated() {
    let project = Project::with_agent(&format!(
        "tools = [\"notify\", \"files\", \"ask_user\"]{NOTIFY}approval = true"
    ));
    let Some(mut sdk) = Sdk::stdio(&project, &["--quiet"]) else { return };
    let page = json!({"text": "hi"});
    for (name, arguments) in [("notify", &page), ("notify", &page), ("ls", &json!({}))] {
        holds(&sdk.call(name, arguments), &["error: This call has not run", "`wink approve r1`"]);
    }
    project.wink(&["approve", "r1"]).exits(0).says("have the client repeat its call");
    assert_eq!(sdk.call("notify", &page), "paged");

    holds(&sdk.call("notify", &page), &["waiting for approval"]);
    project.wink(&["deny", "r1", "--reason", "Too loud."]).exits(0);
    holds(&sdk.call("notify", &page), &["error: ", "Too loud."]);

    sdk.call("notify", &page);
    project.wink(&["approve", "r1"]).exits(0);
    assert!(!sdk.call("ls", &json!({})).starts_with("error"));
    holds(&sdk.call("notify", &page), &["paged", "It was not run again"]);

    let question = json!({"question": "Which?"});
    holds(&sdk.call("ask_user", &question), &["Which?", "`wink answer r1 TEXT`"]);
    project.wink(&["answer", "r1", "The blue one."]).exits(0);
    holds(&sdk.call("ask_user", &question), &["The blue one."]);
    sdk.close();
    assert_eq!(project.read("sent").lines().count(), 2);
}

/// All that bear on a server of tools whose results are text and images.
const SCENARIOS: [&str; 8] = [
    "server-initialize",
    "ping",
    "tools-list",
    "tools-call-simple-text",
    "tools-call-image",
    "tools-call-error",
    "json-schema-2020-12",
    "dns-rebinding-protection",
];

const CONFORMING: &str = r##"
tools = ["test", "test_simple_text", "test_error_handling", "json_schema_2020_12_tool"]

[tools.test_simple_text]
description = "Answers."
command = ["echo", "This is a simple text response for testing."]

[tools.test_error_handling]
description = "Fails."
command = ["false"]

[tools.json_schema_2020_12_tool]
description = "Has definitions."
command = ["true"]

[tools.json_schema_2020_12_tool.schema]
"$schema" = "https://json-schema.org/draft/2020-12/schema"
type = "object"
"$defs".address = { type = "object", properties.city.type = "string" }
properties.address."$ref" = "#/$defs/address"
additionalProperties = false
"##;

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

#[test]
fn the_mcp_conformance_scenarios_pass() {
    // `.ci/run` leaves Node 22 or later here.
    let node = repository_root().join(".local/node/bin/node");
    let tool = fixture("node_modules/.bin/conformance");
    let [node, tool] = [&node, &tool].map(|path| path.to_str().unwrap());
    if ![node, tool, "python3"].into_iter().all(require_program) {
        return;
    }
    // A command gives only text, so the image comes from another server.
    let command = json!(["python3", fixture("scripted.py")]);
    let project = Project::with_agent(&format!("{CONFORMING}[mcp.test]\ncommand = {command}"));
    let image = json!({"content": [{"type": "image", "mimeType": "image/png", "data": PIXEL}]});
    let pages = json!([{"tools": [{"name": "image_content"}]}]);
    project
        .write("script.json", json!({"pages": pages, "arguments": {"result": image}}).to_string());
    // The tool cannot send a token.
    let (_server, url) = listen(&project, &["--no-token"]);
    thread::scope(|scope| {
        for scenario in SCENARIOS {
            let mut command = project.command(node);
            command.args([tool, "server", "--url", &url, "--scenario", scenario]);
            scope.spawn(move || {
                holds(&Ran::from(&mut command).exits(0).stdout, &[", 0 failed, 0 warnings"]);
            });
        }
    });
    // Some scenarios take any text for a pass, even an error's.
    let run = project.wink(&["show", "r1", "--json"]).exits(0).json();
    let calls = run["calls"].as_array().unwrap();
    assert_eq!(calls.len(), 3);
    assert!(calls.iter().all(|call| call["ok"] == (call["name"] != "test_error_handling")));
}
