//! How a session of `mcp` ends, goes on and is refused.

use std::io::Write;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};
use wink_testkit::ScriptedModel;

use crate::live::{Live, until};
use crate::mcp_peers::{SERVE, Sdk, answers, holds, listen, piped, script};
use crate::project::{NOTIFY, Project, Ran, results, serve};

fn pager(rest: &str) -> Project {
    Project::with_agent(&format!("tools = [\"notify\", \"files\"]{NOTIFY}{rest}"))
}

fn page(text: &str) -> (&'static str, Value) {
    ("notify", json!({"text": text}))
}

fn write() -> (&'static str, Value) {
    ("write_file", json!({"file_path": "a.txt", "content": "kept"}))
}

fn read() -> (&'static str, Value) {
    ("read_file", json!({"file_path": "a.txt"}))
}

fn status(project: &Project) -> Value {
    project.wink(&["show", "r1", "--json"]).json()["status"].clone()
}

#[test]
fn mcp_calls_run_in_order_and_are_answered_after_the_input_ends() {
    let project = pager("");
    // More than the queue holds.
    let mut calls = vec![read(), write()];
    calls.extend(vec![read(); 300]);
    let shown = piped(&project, &[], &calls);
    assert_eq!(shown.len(), 302);
    assert!(shown[0].starts_with("error: "));
    assert!(shown[2..].iter().all(|text| *text == shown[2] && text.contains("kept")));
}

#[test]
fn a_line_that_is_no_mcp_message_does_not_end_the_session() {
    let (project, lines) = (pager(""), script(&[page("hi")]));
    let (hello, call) = lines.trim_end().rsplit_once('\n').unwrap();
    let (deep, huge) = ("[".repeat(100_000), "x".repeat(17 << 20));
    let input = format!("{hello}\nnonsense\n\n{{}}\n{deep}\n{huge}\n{call}\r\n");
    assert_eq!(answers(&project.pipe(input, &SERVE).exits(0)), ["paged"]);
    let project = pager("");
    project.pipe(script(&[page(&huge)]), &SERVE).exits(0);
    assert!(!project.path("sent").exists());
}

#[test]
fn an_agent_whose_model_picks_chapters_is_refused_with_the_remedy() {
    let chapter = "[[chapters]]\nkey = 'c'\ntitle = 'C'\n\
        sections = [{ key = 's', title = 'S', template = 'More.' }]\n";
    let project = pager(chapter);
    let file = std::fs::read_to_string(project.path("agent.toml")).unwrap();
    project.write("agent.toml", format!("chapter_policy = 'intent'\n{file}"));
    project.pipe(script(&[]), &SERVE).exits(1).says("set `chapter_policy` to `all` or `closed`");
    project.write("agent.toml", format!("chapter_policy = 'all'\n{file}"));
    assert_eq!(piped(&project, &["--accept-changes"], &[page("hi")]), ["paged"]);
}

#[test]
fn an_mcp_run_goes_on_in_another_session_or_on_a_model() {
    let project = pager("");
    let first = piped(&project, &["--allow-tool", "write_file,read_file"], &[write(), page("a")]);
    holds(&first[1], &["error: ", "`notify`"]);
    let second = piped(&project, &[], &[read(), page("a")]);
    holds(&second[0], &["kept"]);
    assert!(!project.path("sent").exists());
    project.wink(&["resume", "r1", "--message", "Go."]).exits(2).says("mcp AGENT --id ID");

    project.edit("Work.", "Rest.");
    project.pipe(script(&[]), &SERVE).exits(2).says("--accept-changes");
    piped(&project, &["--accept-changes"], &[]);

    let model = ScriptedModel::new().calls([read()]).text("done");
    let server = serve(&model);
    let flags = ["--message", "Go.", "--model", "chat:scripted", "--base-url", server.url()];
    project.wink(&[&["resume", "r1"], &flags[..]].concat()).exits(0);
    holds(results(&model).last().unwrap(), &["kept"]);
}

#[test]
fn an_mcp_approval_outlasts_its_session() {
    let project = pager("approval = true");
    let ran = project.pipe(script(&[page("a")]), &SERVE).exits(0).says("`wink approve r1`");
    holds(&answers(&ran)[0], &["waiting for approval"]);
    project.wink(&["approve", "r1"]).exits(0);
    let shown = piped(&project, &[], &[page("a"), page("a")]);
    assert_eq!((shown[0].as_str(), project.read("sent").lines().count()), ("paged", 1));
    holds(&shown[1], &["waiting for approval"]);

    project.edit("Work.", "Rest.");
    project.pipe(script(&[]), &SERVE).exits(2).says("--accept-changes");
}

#[test]
fn an_mcp_run_is_held_to_its_steps_and_its_deadline() {
    let late = Project::with_agent(
        "tools = [\"nap\"]\n[tools.nap]\ndescription = \"N.\"\ncommand = [\"sleep\", \"0.02\"]\n\
         [limits]\ndeadline_seconds = 0.001",
    );
    let naps = [(); 2].map(|()| ("nap", json!({})));
    let are_refused = || piped(&late, &[], &naps).into_iter().map(|it| it.contains("deadline"));
    assert!(are_refused().eq([false, true]));
    assert!(are_refused().eq([true, true]));
    late.edit("0.001", "600");
    assert!(are_refused().eq([false, false]));

    let project = pager("[limits]\nmax_steps = 2\nmax_cost_usd = 1");
    let ran = project.pipe(script(&[page("a"), page("b"), page("c")]), &SERVE).exits(0);
    let shown = answers(&ran.says("--max-steps 4"));
    assert_eq!(shown[..2], ["paged"; 2]);
    holds(&shown[2], &["error: ", "`r1` is stopped"]);
    assert_eq!(piped(&project, &["--max-steps", "4"], &[page("c")]), ["paged"]);
}

#[test]
fn an_mcp_run_that_needs_an_answer_is_never_called_complete() {
    for rest in ["[completion]\nfiles = [\"b.txt\"]", "[output]\nschema = { type = \"object\" }"] {
        let project = pager(rest);
        piped(&project, &[], &[write()]);
        assert_eq!(status(&project), "stopped");
        holds(&piped(&project, &[], &[read()])[0], &["kept"]);
    }
}

#[test]
fn a_cancelled_mcp_run_takes_no_more_calls() {
    let project = pager("");
    let Some(mut sdk) = Sdk::stdio(&project, &["--quiet"]) else { return };
    assert_eq!(sdk.call("notify", &json!({})), "paged");
    project.pipe(script(&[]), &SERVE).exits(2).says("`r1`");
    project.wink(&["cancel", "r1"]).exits(0);
    holds(&sdk.call("notify", &json!({})), &["error: ", "cancelled"]);
    sdk.close();
    assert_eq!(project.read("sent").lines().count(), 1);
}

#[test]
fn an_mcp_call_that_was_killed_is_in_doubt_and_is_not_run_again() {
    let project = pager("");
    project.edit("echo paged", "while echo; do sleep 0.1; done");
    let (input, mut feed) = std::io::pipe().unwrap();
    let mut command = project.wink_command(&SERVE);
    command.stdin(Stdio::from(input));
    let server = Live::piped(command);
    feed.write_all(script(&[write(), page("a")]).as_bytes()).unwrap();
    until(|| project.path("sent").exists() && !project.read("sent").is_empty());
    drop(server);

    holds(&piped(&project, &[], &[read()])[0], &["kept"]);
    holds(&project.wink(&["show", "r1", "--transcript"]).stdout, &["in doubt"]);
    assert_eq!(project.read("sent").lines().count(), 1);
}

#[test]
fn an_mcp_port_needs_a_token_or_a_waiver() {
    let project = pager("");
    let on = |port| project.wink_command(&["mcp", "agent.toml", "--port", port]);
    Ran::from(&mut on("0")).exits(2).says("WINK_MCP_TOKEN").says("--no-token");
    Ran::from(on("0").env("WINK_MCP_TOKEN", "a b")).exits(2).says("no spaces");
    assert!(!project.path(".wink").exists());

    let (mut server, url) = listen(&project, &[]);
    let port = url.rsplit(':').next().unwrap().trim_end_matches("/mcp");
    Ran::from(on(port).arg("--no-token")).exits(2).says("give another --port");
    server.signal(Signal::INT).exits(0);
}

#[test]
fn one_wink_can_use_the_mcp_tools_of_another() {
    let (inner, command) = (pager(""), env!("CARGO_BIN_EXE_wink"));
    let command = json!([command, "mcp", inner.path("agent.toml"), "--store", "memory"]);
    let outer = Project::with_agent(&format!("tools = [\"w\"]\n[mcp.w]\ncommand = {command}"));
    let model = ScriptedModel::new().call("w_notify", json!({"text": "hi"})).text("done");
    outer.run(&model, &[]).exits(0);
    assert_eq!(results(&model), ["paged"]);
}
