//! `wink runs`.

use wink_agents::journal::Query;
use wink_agents::runtime::{ReadError, Summary, list_runs};

use super::reports;
use crate::args::{Global, RunsArgs};
use crate::terminal::{self, date, note};
use crate::{Result, logging};

pub(super) async fn runs(args: RunsArgs, global: &Global) -> Result<()> {
    if args.evals {
        return reports::list_evals(args.limit, global).await;
    }
    if args.optimizations {
        return reports::list_optimizations(args.limit, global).await;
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

/// The runs that `query` finds. One that cannot be read is a warning.
pub(super) async fn summaries(query: Query, global: &Global) -> Result<Vec<Summary>> {
    let listed = list_runs(&global.existing_store()?, query).await?;
    let warn = |error: &ReadError| logging::warning(error);
    Ok(listed.into_iter().filter_map(|run| run.inspect_err(warn).ok()).collect())
}
