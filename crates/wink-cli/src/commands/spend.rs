//! `wink spend`.

use wink_agents::journal::SpendQuery;
use wink_agents::runtime::{SpendFigures, SpendReport, SystemClock};
use wink_agents::{Clock, Day, Timestamp};

use super::list::chosen_agent;
use crate::args::{Global, Selection};
use crate::terminal::{self, note};
use crate::{Result, logging};

const USUAL_DAYS: u32 = 30;

pub(super) async fn spend(only: &Selection, global: &Global) -> Result<()> {
    only.check()?;
    let since = only.since.map(Day::of);
    let last = match only.until {
        Some(until) => Day::of(Timestamp::from_millis(until.as_millis().saturating_sub(1))),
        None => Day::of(SystemClock.now()).max(since.unwrap_or_default()),
    };
    let mut query =
        SpendQuery::new(since.unwrap_or(Day(last.0.saturating_sub(USUAL_DAYS - 1)))..=last);
    query.agent = chosen_agent(only, global)?;
    let whose = query.agent.as_ref().map(|agent| format!(" of {agent}")).unwrap_or_default();
    let report = SpendReport::load(&global.existing_store()?, query).await?;
    if global.json {
        return terminal::json(&report);
    }
    let SpendReport { first_day, last_day, rows, total, .. } = report;
    if rows.is_empty() {
        note(format!("no runs{whose} in {} from {first_day} to {last_day}", global.store()));
        return Ok(());
    }
    let header = [
        "DAY (UTC)",
        "AGENT",
        "COST",
        "INPUT",
        "OUTPUT",
        "STARTED",
        "COMPLETED",
        "FAILED",
        "STOPPED",
        "CANCELLED",
        "DELEGATED",
    ];
    let rows = rows.into_iter().map(|row| {
        let delegated = row.delegated_cost;
        let delegated =
            if delegated.counted_usd > 0.0 { delegated.to_string() } else { "-".into() };
        cells([row.day, row.agent], row.figures, delegated)
    });
    let sum = cells(["total".to_owned(), String::new()], total, String::new());
    terminal::table(header, rows.chain([sum]))?;
    if total.unpriced_replies > 0 {
        let replies = if total.unpriced_replies == 1 { "reply" } else { "replies" };
        logging::advice(format!(
            "note: the cost of {} {replies} is unknown: the model has no prices, the server \
             reported no usage, or a request was abandoned",
            total.unpriced_replies
        ));
    }
    Ok(())
}

fn cells([day, agent]: [String; 2], figures: SpendFigures, delegated: String) -> [String; 11] {
    [
        day,
        agent,
        figures.cost.to_string(),
        figures.input_tokens.to_string(),
        figures.output_tokens.to_string(),
        figures.started.to_string(),
        figures.completed.to_string(),
        figures.failed.to_string(),
        figures.stopped.to_string(),
        figures.cancelled.to_string(),
        delegated,
    ]
}
