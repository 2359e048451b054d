//! The triage example on a real model: its eval under two tags, and an optimization of a vague prompt.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::cargo::Workspace;
use crate::local_model::{GRANITE, Setup};
use crate::{process, wink};

const EVAL: &str = "eval examples/triage/agent.toml examples/triage/reports.csv \
    --overrides examples/triage/overrides --tag vague --tag exact --ignore-case \
    --concurrency 1 --fresh --json";

const OPTIMIZE: &str = "optimize examples/triage/vague.toml examples/triage/backlog.csv \
    --into best --max-runs 120 --ignore-case --concurrency 1 \
    --overrides .local/optimize --store .local/optimize/runs.db";

#[derive(Deserialize)]
struct Report {
    /// `vague`, then `exact`.
    experiments: [Experiment; 2],
}

#[derive(Deserialize)]
struct Experiment {
    total: usize,
    passed: usize,
    errors: usize,
}

/// Has `wink`, which knows its model and its store, run the eval. The exact wording must win, with
/// no error. The vague one may have some, as it lets the model talk past its cap.
pub(crate) fn evaluate(wink: &mut Command) -> Result<()> {
    let json = process::read(wink.args(EVAL.split_whitespace()))?;
    let report: Report =
        serde_json::from_str(&json).context("`wink eval --json` printed no report")?;
    let [vague, exact] = report.experiments;
    let result =
        format!("of {}, vague passed {} and exact {}", exact.total, vague.passed, exact.passed);
    ensure!(exact.errors == 0, "{} runs of the exact wording ended in an error", exact.errors);
    ensure!(exact.passed > vague.passed, "the exact wording did not win the triage eval: {result}");
    println!("local model: {result}");
    Ok(())
}

/// Optimizes `vague.toml` for the stronger local model, which also reflects. It prints the result,
/// whichever way that falls.
pub(crate) fn optimize(workspace: &Workspace) -> Result<()> {
    let setup = Setup::plan(workspace, &GRANITE)?;
    let wink = wink::build(workspace)?;
    fs_err::create_dir_all(workspace.path(".local/optimize"))?;

    let server = setup.serve()?;
    let mut command = workspace.command(wink);
    command.args(OPTIMIZE.split_whitespace());
    process::run(command.envs(server.client_env()))
}
