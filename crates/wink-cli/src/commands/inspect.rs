//! `wink runs` and `wink show`.

use serde_json::{Value, json};
use wink_agents::journal::{Query, StoreError};
use wink_agents::runtime::{ReadError, StoredCall, StoredRun, Summary, list_runs};
use wink_agents::{RunId, Timestamp};

use super::changes;
use crate::args::Global;
use crate::exit::Failure;
use crate::terminal::{self, glimpse, note};

pub(super) async fn load(id: &RunId, global: &Global) -> Result<StoredRun, Failure> {
    let store = global.store().open_existing()?;
    StoredRun::load(&store, id).await.map_err(|error| match error {
        ReadError::Store(StoreError::NotFound(_)) => {
            let remedy = "`wink runs` lists them, and --store names another store";
            format!("there is no run `{id}` in {}: {remedy}", global.store()).into()
        }
        other => other.into(),
    })
}

pub(super) async fn runs(limit: Option<u32>, global: &Global) -> Result<(), Failure> {
    let mut query = Query::default();
    query.limit = limit;
    let listed = list_runs(&global.store().open_existing()?, query).await?;
    let warn = |error: &ReadError| note(format_args!("warning: {error}"));
    let runs: Vec<_> = listed.into_iter().filter_map(|run| run.inspect_err(warn).ok()).collect();
    if global.json {
        return terminal::json(&runs.iter().map(summary_json).collect::<Result<Vec<_>, _>>()?);
    }
    if runs.is_empty() {
        note(format_args!("no runs in {}: start one with `wink run AGENT`", global.store()));
        return Ok(());
    }
    let header = ["ID", "STATUS", "STEPS", "TOKENS", "STARTED", "AGENT", "MODEL"].map(String::from);
    let rows = runs.into_iter().map(|run| {
        let (id, status, started) =
            (run.id.to_string(), run.status.to_string(), date(run.started_at));
        [
            id,
            status,
            run.steps.to_string(),
            run.usage.total().to_string(),
            started,
            run.agent,
            run.model,
        ]
    });
    terminal::report(columns(&std::iter::once(header).chain(rows).collect::<Vec<_>>()))
}

pub(super) async fn show(id: &RunId, global: &Global) -> Result<(), Failure> {
    let run = load(id, global).await?;
    let summary = run.summary();
    if global.json {
        let mut object = summary_json(summary)?;
        object["params"] = run.params().clone().into();
        object["calls"] = run.calls().iter().map(call_json).collect();
        object["in_doubt"] =
            json!(run.in_doubt().map(|c| json!({"name": c.name, "arguments": c.arguments})));
        object["changes"] = changes::listed(run.changes());
        return terminal::json(&object);
    }
    let (usage, seconds) =
        (summary.usage, summary.updated_at.since(summary.started_at).as_secs_f64());
    let mut facts = vec![
        ("run", summary.id.to_string()),
        ("status", summary.status.to_string()),
        ("agent", summary.agent.clone()),
        ("model", summary.model.clone()),
        ("started", format!("{}, for {seconds:.1} s", date(summary.started_at))),
        ("steps", summary.steps.to_string()),
        ("tokens", format!("{} in, {} out", usage.total_input(), usage.output_tokens)),
    ];
    facts.extend(
        run.params()
            .iter()
            .map(|(name, value)| ("param", format!("{name}={}", glimpse(&output_text(value), 80)))),
    );
    facts.extend(summary.cost_usd.map(|usd| ("cost", format!("${usd:.4}"))));
    let mounts = run.origin().mounts().iter();
    facts.extend(mounts.map(|m| ("mount", format!("{} at /{}", m.host_path().display(), m.at()))));
    facts.extend(run.in_doubt().map(|call| {
        let arguments = glimpse(&call.arguments, 100);
        ("in doubt", format!("{} {arguments} started, and its outcome is unknown", call.name))
    }));
    facts.extend(summary.error.iter().map(|error| ("error", error.to_string())));
    let facts: Vec<_> = facts.into_iter().map(|(label, text)| [label.to_owned(), text]).collect();

    let calls = run.calls().iter().flat_map(|StoredCall { step, call, ok, result, .. }| {
        let (name, verdict) = (glimpse(&call.name, 64), if *ok { "ok" } else { "failed" });
        [
            format!("step {step}: {name} {}", glimpse(&call.arguments, 100)),
            format!("  {verdict}: {}", glimpse(&result.text(), 100)),
        ]
    });
    let staged = run.changes().files().map(changes::described);
    let parts: [(_, Vec<_>); 3] = [
        ("Calls", calls.collect()),
        ("Staged", staged.collect()),
        ("Output", summary.output.iter().map(output_text).collect()),
    ];
    let parts = parts.into_iter().filter(|(_, lines)| !lines.is_empty());
    let parts =
        parts.flat_map(|(title, lines)| std::iter::once(format!("\n{title}:")).chain(lines));
    terminal::report(columns(&facts).into_iter().chain(parts))
}

/// The object that `run`, `show` and `runs` print.
pub(super) fn summary_json(summary: &Summary) -> Result<Value, Failure> {
    let mut object = serde_json::to_value(summary)?;
    // No tool can wait for a person, so nothing is ever pending.
    object["pending"] = json!([]);
    Ok(object)
}

/// Text as it is, and other output as indented JSON.
pub(super) fn output_text(output: &Value) -> String {
    output.as_str().map_or_else(|| format!("{output:#}"), str::to_owned)
}

fn call_json(StoredCall { step, call, ok, result, elapsed_ms, .. }: &StoredCall) -> Value {
    let arguments = call.arguments.parse().unwrap_or_else(|_| Value::from(call.arguments.as_str()));
    json!({
        "step": step, "name": call.name, "arguments": arguments,
        "ok": ok, "result": result.text(), "elapsed_ms": elapsed_ms,
    })
}

fn date(at: Timestamp) -> String {
    let seconds = (at.as_millis() / 1000).cast_signed();
    jiff::Timestamp::from_second(seconds).map_or_else(|_| "?".to_owned(), |date| date.to_string())
}

/// Pads every cell but the last of each row to its column's width.
fn columns<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let widths: [usize; N] = std::array::from_fn(|column| {
        let padded = rows.iter().filter(|_| column + 1 < N);
        padded.map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
        cells.collect::<Vec<_>>().join("  ")
    };
    rows.iter().map(line).collect()
}
