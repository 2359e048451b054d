//! The example reviewer on a real model: to be watched (`demo`) or to be judged (`full`).

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::cargo::Workspace;
use crate::local_model::{self, Setup};
use crate::process;

const AGENT: &str = "examples/reviewer/agent.toml";
const SAMPLE: &str = "examples/reviewer/sample";
const STORE: &str = ".local/demo/runs.db";
const OPENAI_MODEL: &str = "chat:gpt-5-mini";

/// Reviews the sample project with the user's model, or else with the local one.
pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    if let Some((model, reason)) = users_model(process::variable) {
        let wink = build_wink(workspace)?;
        eprintln!("==> Reviewing {SAMPLE} with {model} ({reason})");
        return process::run(&mut review(workspace, &wink, &model));
    }
    let setup = Setup::plan(workspace)?;
    let wink = build_wink(workspace)?;
    let server = setup.serve()?;
    eprintln!("==> Reviewing {SAMPLE} with {} ({})", local_model::MODEL, local_model::DESCRIPTION);
    eprintln!("This model is small and slow. Set WINK_MODEL or OPENAI_API_KEY to use your own.");
    process::run(review(workspace, &wink, local_model::MODEL).envs(server.client_env()))
}

/// Checks that the local model reads a file and completes the review.
pub(crate) fn local_model_suite(workspace: &Workspace) -> Result<()> {
    eprintln!("==> local model");
    let setup = Setup::plan(workspace)?;
    let wink = build_wink(workspace)?;
    let server = setup.serve()?;
    // The exit code is left aside, since the summary says more about a run that went wrong.
    let output = review(workspace, &wink, local_model::MODEL)
        .envs(server.client_env())
        .arg("--json")
        .stderr(Stdio::inherit())
        .output()?;
    let summary: Value = serde_json::from_slice(&output.stdout)
        .with_context(|| format!("`wink run --json` printed no JSON ({})", output.status))?;
    ensure!(summary["status"] == "completed", "the run did not complete: {summary}");

    let id = summary["id"].as_str().with_context(|| format!("the run has no id: {summary}"))?;
    let shown =
        process::read(workspace.command(&wink).args(["show", id, "--json", "--store", STORE]))?;
    let shown: Value =
        serde_json::from_str(&shown).context("`wink show --json` printed no JSON")?;
    ensure!(read_a_file(&shown), "no read_file call of run {id} succeeded: {}", shown["calls"]);
    println!("local model: run {id} read a file and returned {}", summary["output"]);
    Ok(())
}

/// The model that the environment asks for, and why.
fn users_model(variable: impl Fn(&str) -> Option<String>) -> Option<(String, &'static str)> {
    let named = variable("WINK_MODEL").map(|model| (model, "from WINK_MODEL"));
    named.or_else(|| {
        variable("OPENAI_API_KEY").map(|_| (OPENAI_MODEL.to_owned(), "as OPENAI_API_KEY is set"))
    })
}

fn build_wink(workspace: &Workspace) -> Result<PathBuf> {
    eprintln!("==> Building wink");
    workspace.binary("wink-cli", "wink", "dev")
}

fn review(workspace: &Workspace, wink: &Path, model: &str) -> Command {
    let mut command = workspace.command(wink);
    command.args(["run", AGENT, "--workspace", SAMPLE, "--model", model, "--store", STORE]);
    command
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
    fn a_named_model_wins_over_a_key_and_a_key_over_the_local_model() {
        let model = |set: &[&str]| {
            users_model(|name| set.contains(&name).then(|| "chat:mine".to_owned()))
                .map(|(model, _)| model)
        };
        assert_eq!(model(&["WINK_MODEL", "OPENAI_API_KEY"]).as_deref(), Some("chat:mine"));
        assert_eq!(model(&["OPENAI_API_KEY"]).as_deref(), Some(OPENAI_MODEL));
        assert_eq!(model(&[]), None);
    }

    #[test]
    fn only_a_successful_read_counts() {
        let calls = json!([{"name": "ls", "ok": true}, {"name": "read_file", "ok": false}]);
        assert!(!read_a_file(&json!({"calls": calls})));
        assert!(!read_a_file(&json!({})));
        assert!(read_a_file(&json!({"calls": [{"name": "read_file", "ok": true}]})));
    }
}
