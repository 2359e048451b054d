//! The example eval, under its two tags on a real model.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::process;

const EVAL: &str = "eval examples/triage/agent.toml examples/triage/reports.csv \
    --overrides examples/triage/overrides --tag vague --tag exact --ignore-case \
    --concurrency 1 --fresh --json";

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
