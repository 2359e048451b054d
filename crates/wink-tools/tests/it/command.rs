//! Host commands, run for real.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::time::Duration;

use insta::assert_snapshot;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use wink_core::Effect;
use wink_fs::Workspace;
use wink_prompt::{Context, Tool};
use wink_session::Session;
use wink_tools::HostCommand;

use crate::desk::Desk;

fn script(text: &str) -> HostCommand {
    HostCommand::new("script", "Run a script.", "sh").with_args(["-c", text])
}

async fn call(tool: &HostCommand, arguments: Value) -> Result<String, String> {
    let context = Context::builder(&Session::default(), &Workspace::new());
    let context = context.call("r1".parse().unwrap(), "r1/3".into()).build();
    let output = tool.call(arguments, context).await.map_err(|error| error.to_string())?;
    Ok(output.content().text().into_owned())
}

#[tokio::test]
async fn arguments_go_to_stdin_and_stdout_is_the_result() {
    let cat = HostCommand::new("cat", "Echo.", "cat");
    assert_eq!(call(&cat, json!({"text": "$HOME; é"})).await.unwrap(), r#"{"text":"$HOME; é"}"#);
    let echo = HostCommand::new("echo", "Echo.", "echo").with_args(["$HOME", "*"]);
    assert_eq!(call(&echo, json!({})).await.unwrap(), "$HOME *");
}

#[tokio::test]
async fn a_failure_shows_the_exit_code_and_the_output() {
    let failed = call(&script("echo out; echo err >&2; exit 3"), json!({})).await;
    assert_snapshot!(failed.unwrap_err(), @r"
    `sh` failed with exit code 3.
    stderr:
    err
    stdout:
    out
    ");
    assert!(call(&script("kill -9 $$"), json!({})).await.unwrap_err().contains("SIGKILL"));
    let missing = HostCommand::new("none", "Nothing.", "./none");
    assert!(call(&missing, json!({})).await.unwrap_err().starts_with("Could not run `./none`"));
}

#[tokio::test]
async fn a_relative_program_starts_at_the_working_folder() {
    let desk = Desk::with(&[("data", "from the host")]);
    symlink("/bin/sh", desk.path("sh")).unwrap();
    let tool = HostCommand::new("show", "Show.", "./sh").with_args(["-c", "cat data"]);
    assert_eq!(call(&tool.with_cwd(desk.path("")), json!({})).await.unwrap(), "from the host");
}

#[tokio::test]
async fn a_flood_keeps_its_head_and_tail_while_stdin_goes_unread() {
    let flood = script("echo first; yes | head -c 5000000 >&2; yes | head -c 5000000; echo last");
    let output = call(&flood, json!({"text": "x".repeat(1 << 20)})).await.unwrap();
    assert!(output.starts_with("first\ny\n") && output.ends_with("y\nlast"));
    assert!(output.contains("[Output cut: 4967243 bytes") && output.len() < 33 << 10);
}

/// A named pipe in `desk`, which ends only when every process that writes to it has gone.
fn lifeline(desk: &Desk) -> pipe::Receiver {
    assert!(Command::new("mkfifo").arg(desk.path("pipe")).status().unwrap().success());
    pipe::OpenOptions::new().open_receiver(desk.path("pipe")).unwrap()
}

#[tokio::test]
async fn dropping_the_call_kills_the_whole_group() {
    let desk = Desk::with(&[]);
    let mut lifeline = lifeline(&desk);
    let tool = script("(echo; exec sleep 60) >pipe & wait").with_cwd(desk.path(""));
    tokio::select! {
        result = call(&tool, json!({})) => panic!("the script ended: {result:?}"),
        started = lifeline.read_u8() => assert_eq!(started.unwrap(), b'\n'),
    }
    let end = tokio::time::timeout(Duration::from_secs(30), lifeline.read(&mut [0])).await;
    assert_eq!(end.unwrap().unwrap(), 0);
}

#[tokio::test]
async fn a_background_process_does_not_hold_the_call_open() {
    let desk = Desk::with(&[]);
    drop(lifeline(&desk));
    let tool = script("cat pipe & echo started").with_cwd(desk.path(""));
    assert_eq!(call(&tool, json!({})).await.unwrap(), "started");
    fs::write(desk.path("pipe"), "").unwrap();
}

#[tokio::test]
async fn provider_keys_are_withheld_unless_named() {
    // A test cannot safely change its own environment, so it runs itself again with keys set.
    if std::env::var("OPENAI_API_KEY").as_deref() != Ok("made-up") {
        let output = Command::new(std::env::current_exe().unwrap())
            .arg("provider_keys_are_withheld_unless_named")
            .envs(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "PLAIN"].map(|name| (name, "made-up")))
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        return assert!(report.contains(" 1 passed"), "{report}");
    }
    let tool = script(
        "echo ${OPENAI_API_KEY-none} $ANTHROPIC_API_KEY $PLAIN $EXTRA $WINK_RUN_ID $WINK_IDEMPOTENCY_KEY",
    );
    let tool = tool.passing_env("ANTHROPIC_API_KEY").with_env("EXTRA", "secret");
    assert_eq!(call(&tool, json!({})).await.unwrap(), "none made-up secret r1 r1/3");
    assert!(!format!("{tool:?}").contains("secret"));
}

#[test]
fn a_command_is_never_transactional() {
    assert_eq!(script("").effect(), Effect::External);
    assert_eq!(script("").with_effect(Effect::Transactional).effect(), Effect::External);
    assert_eq!(script("").with_effect(Effect::Idempotent).effect(), Effect::Idempotent);
}
