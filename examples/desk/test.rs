//! Drives the `desk` binary against a scripted server.
#![cfg(test)]

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use wink_testkit::{ScriptedModel, ScriptedServer};

/// Runs `desk` in `folder`, checks its exit code, and returns its stdout and stderr.
#[track_caller]
fn desk(folder: &TempDir, line: &str, code: i32) -> (String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_desk"));
    let output = command.args(line.split(' ')).current_dir(folder).env_clear().output().unwrap();
    assert_eq!(output.status.code(), Some(code), "{output:?}");
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_rust_agent_runs_waits_resumes_and_replays_by_its_key() {
    let model = ScriptedModel::new()
        .call("pay", json!({"dollars": 500}))
        .text(r#"{"refunded": 4294967296}"#)
        .text(r#"{"refunded": true}"#);
    let (folder, server) = (TempDir::new().unwrap(), ScriptedServer::start(model.clone()).unwrap());
    let run = "run refund --id r1 --param-json order=7 --param complaint=broken --base-url";
    let (_, advice) = desk(&folder, &format!("{run} {}", server.url()), 3);
    assert!(
        advice.contains("`desk approve r1`") && advice.contains("`desk resume r1`"),
        "{advice}"
    );
    assert!(model.requests()[0].instructions.contains("order 7: broken"));

    desk(&folder, r#"approve r1 --arguments {"dollars":200}"#, 0);
    let ended: Value = desk(&folder, "resume r1 --json", 0).0.parse().unwrap();
    assert_eq!((&ended["output"], &ended["steps"]), (&json!({"refunded": true}), &json!(3)));
    assert!(model.requests()[1].tool_results()[0].content.text().contains("Paid 200 dollars."));
    desk(&folder, "replay r1", 0);
    desk(&folder, "replay r1 --agent helper", 1);
}

#[test]
fn help_and_errors_name_the_program_and_its_agents_and_files_still_work() {
    let folder = TempDir::new().unwrap();
    let (help, _) = desk(&folder, "--help", 0);
    assert!(help.contains("Usage: desk") && help.contains("desk/refund, desk/helper"), "{help}");
    assert!(!help.contains("wink run"), "{help}");
    assert!(desk(&folder, "run refnud", 2).1.contains("use one of desk/refund, desk/helper"));
    let typed = "render desk/refund --param order=7 --param complaint=late";
    assert!(desk(&folder, typed, 0).0.contains("order 7"));
    assert!(desk(&folder, &typed.replace('7', "seven"), 2).1.contains("`order`"));
    assert!(desk(&folder, "init", 0).0.contains("desk run agent.toml"));
    assert!(desk(&folder, "render agent.toml", 0).0.contains("what this project is"));
    desk(&folder, "overrides seed helper", 0);
    assert!(folder.path().join(".wink/overrides/desk/helper/latest.json").exists());
}
