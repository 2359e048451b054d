//! The `wink` binary, and judging a run of it.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::cargo::Workspace;
use crate::process;

pub(crate) fn build(workspace: &Workspace) -> Result<PathBuf> {
    eprintln!("==> Building wink");
    workspace.binary("wink-cli", "wink", "dev")
}

/// Runs `command`, a `wink run` that keeps its run in `store`, and gives the output. The run must
/// complete, and must have read a file.
pub(crate) fn output_after_reading(command: &mut Command, store: &str) -> Result<Value> {
    // The exit code is left aside, since the summary says more about a run that went wrong.
    let output = command.arg("--json").stderr(Stdio::inherit()).output()?;
    let summary: Value = serde_json::from_slice(&output.stdout)
        .with_context(|| format!("`wink run --json` printed no JSON ({})", output.status))?;
    ensure!(summary["status"] == "completed", "the run did not complete: {summary}");

    let id = summary["id"].as_str().with_context(|| format!("the run has no id: {summary}"))?;
    let mut show = Command::new(command.get_program());
    show.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    let shown = process::read(show.args(["show", id, "--json", "--store", store]))?;
    let shown: Value =
        serde_json::from_str(&shown).context("`wink show --json` printed no JSON")?;
    ensure!(read_a_file(&shown), "no read_file call of run {id} succeeded: {}", shown["calls"]);
    Ok(summary["output"].clone())
}

fn read_a_file(run: &Value) -> bool {
    let mut calls = run["calls"].as_array().into_iter().flatten();
    calls.any(|call| call["name"] == "read_file" && call["ok"] == true)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_successful_read_counts() {
        let calls = json!([{"name": "ls", "ok": true}, {"name": "read_file", "ok": false}]);
        assert!(!read_a_file(&json!({"calls": calls})));
        assert!(!read_a_file(&json!({})));
        assert!(read_a_file(&json!({"calls": [{"name": "read_file", "ok": true}]})));
    }
}
