//! `wink runs`.

use wink_agents::evals::Report;
use wink_agents::journal::Query;
use wink_agents::runtime::{ReadError, Summary, list_runs};

use crate::args::{Global, RunsArgs};
use crate::terminal::{self, date, note};
use crate::{Result, logging};

pub(super) async fn runs(args: RunsArgs, global: &Global) -> Result<()> {
    if args.evals {
        return reports(args.limit, global).await;
    }
    let is_filtered = args.parent.is_some() || args.status.is_some();
    let mut query = Query::default();
    (query.parent, query.limit) = (args.parent, args.limit.filter(|_| args.status.is_none()));
    let mut runs = summaries(query, global).await?;
    if let Some(status) = args.status {
        runs.retain(|run| run.status.to_string() == status);
        runs.truncate(args.limit.map_or(usize::MAX, |limit| limit as usize));
    }
    if global.json {
        return terminal::json(&runs);
    }
    if runs.is_empty() {
        let store = global.store();
        let start = global.command("run AGENT");
        note(if is_filtered {
            format!("no such runs in {store}")
        } else {
            format!("no runs in {store}: start one with {start}")
        });
        return Ok(());
    }
    let header = ["ID", "STATUS", "STEPS", "TOKENS", "STARTED", "AGENT", "MODEL"];
    let rows = runs.into_iter().map(|run| {
        let [steps, tokens] = [run.steps.into(), run.usage.total()].map(|count| count.to_string());
        let started = date(run.started_at);
        [run.id.to_string(), run.status.to_string(), steps, tokens, started, run.agent, run.model]
    });
    terminal::table(header, rows)
}

async fn reports(limit: Option<u32>, global: &Global) -> Result<()> {
    let mut reports = Report::list(&global.existing_store()?).await?;
    reports.truncate(limit.map_or(usize::MAX, |limit| limit as usize));
    if global.json {
        return terminal::json(&reports);
    }
    if reports.is_empty() {
        let start = global.command("eval AGENT DATASET");
        note(format_args!("no reports in {}: make one with {start}", global.store()));
        return Ok(());
    }
    let header = ["ID", "FINISHED", "AGENT", "DATASET", "PASSED"];
    let rows = reports.into_iter().map(|report| {
        let passed =
            report.experiments.iter().map(|e| format!("{} {}/{}", e.name, e.passed, e.total));
        let passed = passed.collect::<Vec<_>>().join(", ");
        [report.id.to_string(), date(report.finished_at), report.agent, report.dataset, passed]
    });
    terminal::table(header, rows)
}

/// The runs that `query` finds. One that cannot be read is a warning.
pub(super) async fn summaries(query: Query, global: &Global) -> Result<Vec<Summary>> {
    let listed = list_runs(&global.existing_store()?, query).await?;
    let warn = |error: &ReadError| logging::warning(error);
    Ok(listed.into_iter().filter_map(|run| run.inspect_err(warn).ok()).collect())
}
