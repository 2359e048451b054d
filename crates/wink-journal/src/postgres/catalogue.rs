//! Listing runs. Each kind of query has its own statement, which only one index can serve.

use serde_json::value::RawValue;
use wink_core::RunId;

use super::columns::{self, LATEST_TIME, indexed_time};
use super::link::{Link, Parameters, Row};
use crate::{Listing, Query, Result};

/// Above every key, and within what a float holds exactly.
const TOP: i64 = 1 << 50;

pub(super) async fn list(link: &Link, query: &Query) -> Result<Vec<Listing>> {
    let limit = query.limit.map(i64::from);
    let parent = query.parent.as_ref().map(RunId::as_str);
    let agent = query.agent.as_deref().map(columns::agent);
    let first = query.since.map_or(0, indexed_time);
    let last = match query.until.map(indexed_time) {
        Some(until) if until < LATEST_TIME => until - 1,
        _ => LATEST_TIME,
    };
    let has_period = query.since.is_some() || query.until.is_some();

    let (sql, parameters): (String, Parameters<'_>) = match (&query.run, parent, &agent) {
        (Some(run), ..) => (
            select("id = $2 AND coalesce(parent, '') = coalesce($3, parent, '')"),
            &[&limit, &run.as_str(), &parent],
        ),
        (None, Some(_), _) => (
            select(
                "parent = $2 AND CASE WHEN is_uncounted OR agent IS NULL THEN true
                     ELSE agent = coalesce($3, agent) AND started_at BETWEEN $4 AND $5 END
                 ORDER BY -key",
            ),
            &[&limit, &parent, &agent, &first, &last],
        ),
        (None, None, Some(_)) if has_period => {
            let end = |side| format!("(SELECT key FROM runs WHERE {} LIMIT 1)", in_period(3, side));
            let (oldest, newest) = (end(-TOP), end(TOP));
            let filter = format!(
                "agent = $2 AND -key BETWEEN -{newest} AND -{oldest}
                 AND coalesce(started_at, -1) BETWEEN $3 AND $4 ORDER BY -key"
            );
            (with_uncounted(&filter), &[&limit, &agent, &first, &last])
        }
        (None, None, Some(_)) => (with_uncounted("agent = $2 ORDER BY -key"), &[&limit, &agent]),
        (None, None, None) if has_period => {
            (with_uncounted(&in_period(2, TOP)), &[&limit, &first, &last])
        }
        (None, None, None) => (select("coalesce(id, '') <> '' ORDER BY key DESC"), &[&limit]),
    };
    Ok(link.read(&sql, parameters).await?.iter().filter_map(listing).collect())
}

/// At most `$1` runs.
fn select(filter: &str) -> String {
    format!(
        "SELECT id, summary, parent, CASE WHEN held THEN is_alive(holder) ELSE false END, key
         FROM runs WHERE {filter} LIMIT $1"
    )
}

/// Any run that has yet to be counted may match too.
fn with_uncounted(filter: &str) -> String {
    let uncounted = select("is_uncounted AND coalesce(started_at, -1) < 0 ORDER BY -key");
    format!("({}) UNION ALL ({uncounted}) ORDER BY key DESC LIMIT $1", select(filter))
}

/// The runs that started from the parameter `at` up to the next, those nearest to the key `side` first.
fn in_period(at: u8, side: i64) -> String {
    let last = at + 1;
    format!(
        "started_at IS NOT NULL AND ${at}::bigint <= ${last}::bigint
         AND place(started_at, key) <@ box(place(${at}, 0), place(${last}, {TOP}))
         ORDER BY place(started_at, key) <-> place(0, {side})"
    )
}

/// One damaged row must not hide the others, and a summary only repeats the records.
fn listing(row: &Row) -> Option<Listing> {
    let text = |column| row.try_get::<_, &str>(column).ok();
    Some(Listing {
        run: text(0)?.parse().ok()?,
        summary: text(1).and_then(|summary| RawValue::from_string(summary.to_owned()).ok()),
        parent: text(2).and_then(|parent| parent.parse().ok()),
        is_held: row.try_get(3).ok()?,
    })
}
