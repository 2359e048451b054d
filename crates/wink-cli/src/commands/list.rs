//! `wink runs`.

use wink_agents::journal::Query;
use wink_agents::runtime::{Cost, Summary, list_runs};

use super::queue::queue_name;
use super::reports;
use crate::args::{Global, RunsArgs, Selection};
use crate::terminal::{self, date, note};
use crate::{Result, logging};

/// How many runs the table has without `--limit`.
const USUAL_LIMIT: u32 = 100;

pub(super) async fn runs(args: RunsArgs, global: &Global) -> Result<()> {
    if args.evals {
        return reports::list_evals(args.limit, global).await;
    }
    if args.optimizations {
        return reports::list_optimizations(args.limit, global).await;
    }
    let RunsArgs { limit, parent, status, only, .. } = args;
    only.check()?;
    let mut query = Query::default();
    query.parent = parent;
    query.agent = chosen_agent(&only, global)?;
    query.since = only.since;
    query.until = only.until;
    let is_filtered = query.parent.is_some()
        || query.agent.is_some()
        || query.since.or(query.until).is_some()
        || status.is_some();
    // One more than the table shows tells whether there are more.
    let is_capped = limit.is_none() && !global.json;
    query.limit = if is_capped { Some(USUAL_LIMIT + 1) } else { limit };
    let has_status = |run: &Summary| status.as_ref().is_none_or(|it| run.status.to_string() == *it);
    let mut runs = find(query, has_status, global).await?;
    let has_more = is_capped && runs.len() > USUAL_LIMIT as usize;
    runs.truncate(runs.len() - usize::from(has_more));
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
    let header = ["ID", "STATUS", "STEPS", "TOKENS", "COST", "STARTED", "AGENT", "MODEL"];
    let rows = runs.into_iter().map(|run| {
        let [steps, tokens] = [run.steps.into(), run.usage.total()].map(|count| count.to_string());
        let cost = Cost::from(run.cost_usd).to_string();
        let started = date(run.started_at);
        let status = run.status.to_string();
        [run.id.to_string(), status, steps, tokens, cost, started, run.agent, run.model]
    });
    terminal::table(header, rows)?;
    if has_more {
        note(format!("note: these are the newest {USUAL_LIMIT} runs; --limit N lists more"));
    }
    Ok(())
}

/// The `ns/key` that `--agent` names.
pub(super) fn chosen_agent(only: &Selection, global: &Global) -> Result<Option<String>> {
    only.agent.as_ref().map(|agent| queue_name(agent, global)).transpose()
}

/// The runs that `query` finds. One that cannot be read is a warning.
pub(super) async fn summaries(query: Query, global: &Global) -> Result<Vec<Summary>> {
    find(query, |_| true, global).await
}

/// As [`summaries`], with only those that are wanted counting towards the limit.
async fn find(
    mut query: Query,
    is_wanted: impl Fn(&Summary) -> bool,
    global: &Global,
) -> Result<Vec<Summary>> {
    let store = global.existing_store()?;
    let wanted = query.limit.map_or(usize::MAX, |limit| limit as usize);
    loop {
        let listed = list_runs(&store, query.clone()).await?;
        let is_all = query.limit.is_none_or(|limit| listed.len() < limit as usize);
        let mut unreadable = Vec::new();
        let readable =
            listed.into_iter().filter_map(|run| run.map_err(|it| unreadable.push(it)).ok());
        let runs: Vec<_> = readable.filter(&is_wanted).take(wanted).collect();
        if is_all || runs.len() == wanted {
            unreadable.iter().for_each(logging::warning);
            return Ok(runs);
        }
        // A store lists only from its newest run on, so this looks further back each time.
        query.limit = query.limit.and_then(|limit| limit.checked_mul(8));
    }
}
