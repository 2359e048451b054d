//! The sums of what agents spend. Each write here is part of a group's transaction.

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Result};
use wink_core::{Day, RunId, Timestamp};

use super::SqliteStore;
use super::db::LENGTH;
use crate::{Balance, Heading, Reservation, Spend, SpendCount, SpendEntry, SpendQuery};
use crate::{SpendStore, SpendTotal, StoreFuture};

impl SpendStore for SqliteStore {
    fn totals(&self, query: SpendQuery) -> StoreFuture<'_, Vec<SpendTotal>> {
        self.read_sql(move |sql| totals(sql, &query))
    }

    fn reserve(&self, reservation: Reservation) -> StoreFuture<'_, Balance> {
        self.write_sql(false, move |sql| reserve(sql, &reservation))
    }

    fn uncounted(&self, limit: u32) -> StoreFuture<'_, Vec<RunId>> {
        self.read_sql(move |sql| uncounted(sql, limit))
    }

    fn count(&self, found: SpendCount) -> StoreFuture<'_, ()> {
        self.write_sql(false, move |sql| count(sql, &found))
    }
}

/// A [`Spend`] in a column: a JSON array, in the order of [`Spend::NAMES`].
#[derive(Default)]
struct Figures(Spend);

impl Figures {
    fn text(spend: Spend) -> String {
        serde_json::Value::from(spend.figures().as_slice()).to_string()
    }
}

impl FromSql for Figures {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let figures = serde_json::from_str(value.as_str()?).map_err(FromSqlError::other)?;
        Ok(Self(Spend::from_figures(figures)))
    }
}

pub(super) fn millis(time: Timestamp) -> i64 {
    i64::try_from(time.as_millis()).unwrap_or(i64::MAX)
}

/// The sum of an agent's entries for a day, and that of its reservations.
fn account(sql: &Connection, day: Day, agent: &str) -> Result<(Spend, u128)> {
    let select = "SELECT figures, reserved FROM spend_totals WHERE day = ? AND agent = ?";
    let row = sql.prepare_cached(select)?.query_row((day.0, agent), |row| row.try_into());
    let (figures, reserved): (Option<Figures>, Option<_>) = row.optional()?.unwrap_or_default();
    Ok((figures.unwrap_or_default().0, reserved.map_or(0, u128::from_be_bytes)))
}

pub(super) fn put_entries(sql: &Connection, run: &RunId, entries: &[SpendEntry]) -> Result<()> {
    for SpendEntry { agent, day, started_at, records, spend } in entries {
        let key = (day.0, agent, started_at.as_millis().cast_signed(), run.as_str());
        let select = "SELECT records, figures FROM spend_entries
                      WHERE day = ? AND agent = ? AND started_at = ? AND run = ?";
        let stored = sql.prepare_cached(select)?.query_row(key, |row| row.try_into());
        let (stored_records, old): (u32, Figures) = stored.optional()?.unwrap_or_default();
        if *records < stored_records {
            continue;
        }
        let replace = "REPLACE INTO spend_entries VALUES (?, ?, ?, ?, ?, ?)";
        let row = (key.0, key.1, key.2, key.3, records, Figures::text(*spend));
        sql.prepare_cached(replace)?.execute(row)?;
        let total = account(sql, *day, agent)?.0.replacing(old.0, *spend);
        let upsert = "INSERT INTO spend_totals VALUES (?, ?, ?3, NULL)
                      ON CONFLICT DO UPDATE SET figures = ?3";
        sql.prepare_cached(upsert)?.execute((day.0, agent, Figures::text(total)))?;
    }
    Ok(())
}

pub(super) fn put_heading(sql: &Connection, key: i64, heading: &Heading) -> Result<()> {
    let row = (key, &heading.agent, millis(heading.started_at));
    sql.prepare_cached("INSERT OR IGNORE INTO headings VALUES (?, ?, ?)")?.execute(row).map(drop)
}

fn totals(sql: &Connection, query: &SpendQuery) -> Result<Vec<SpendTotal>> {
    // A daily limit asks for one agent's day before each request, which is then one lookup.
    let filter = match &query.agent {
        Some(_) if query.days.start() == query.days.end() => "day = ?1 AND agent = ?3",
        _ => "day BETWEEN ?1 AND ?2 AND (?3 IS NULL OR agent = ?3)",
    };
    let mut select = sql.prepare_cached(&format!(
        "SELECT agent, day, figures FROM spend_totals
         WHERE {filter} AND figures IS NOT NULL ORDER BY day, agent"
    ))?;
    let rows =
        select.query_map((query.days.start().0, query.days.end().0, &query.agent), |row| {
            let (agent, day, Figures(spend)) = row.try_into()?;
            Ok(SpendTotal::new(agent, Day(day), spend))
        })?;
    rows.collect()
}

fn reserve(sql: &Connection, wanted: &Reservation) -> Result<Balance> {
    let Reservation { agent, day, run, .. } = wanted;
    let key = (day.0, agent, run.as_str());
    let select = "SELECT amount FROM reservations WHERE day = ? AND agent = ? AND run = ?";
    let own = sql.prepare_cached(select)?.query_row(key, |row| row.get(0));
    let own: i64 = own.optional()?.unwrap_or(0);
    let (total, reserved) = account(sql, *day, agent)?;
    let others = reserved.saturating_sub(own.unsigned_abs().into());
    let spent = total.limited_cost();
    if !wanted.is_granted(spent, u64::try_from(others).unwrap_or(u64::MAX)) {
        let select = format!(
            "SELECT run FROM reservations WHERE day = ? AND agent = ? AND run != ?
             ORDER BY amount DESC LIMIT {}",
            Balance::HOLDERS
        );
        return Ok(Balance::new(false, spent, runs(sql, &select, key)?));
    }
    let amount = i64::try_from(wanted.amount).unwrap_or(i64::MAX);
    if amount != own {
        if amount == 0 {
            let delete = "DELETE FROM reservations WHERE day = ? AND agent = ? AND run = ?";
            sql.prepare_cached(delete)?.execute(key)?;
        } else {
            let replace = "REPLACE INTO reservations VALUES (?, ?, ?, ?)";
            sql.prepare_cached(replace)?.execute((key.0, key.1, key.2, amount))?;
        }
        let reserved = others.saturating_add(amount.unsigned_abs().into());
        let upsert = "INSERT INTO spend_totals VALUES (?, ?, NULL, ?3)
                      ON CONFLICT DO UPDATE SET reserved = ?3";
        sql.prepare_cached(upsert)?.execute((day.0, agent, reserved.to_be_bytes()))?;
    }
    Ok(Balance::new(true, spent, Vec::new()))
}

fn uncounted(sql: &Connection, limit: u32) -> Result<Vec<RunId>> {
    let select = format!(
        "SELECT id FROM uncounted CROSS JOIN runs USING (key) WHERE counted < {LENGTH} LIMIT ?"
    );
    runs(sql, &select, [limit])
}

fn count(sql: &Connection, count: &SpendCount) -> Result<()> {
    put_entries(sql, &count.run, &count.entries)?;
    let select = format!("SELECT key, {LENGTH}, holder GLOB '*-sums', held FROM runs WHERE id = ?");
    let run = sql.prepare_cached(&select)?.query_row([count.run.as_str()], |row| row.try_into());
    let Some((key, length, writes_entries, is_held)) = run.optional()? else { return Ok(()) };
    let (writes_entries, is_held): (bool, bool) = (writes_entries, is_held);
    if let Some(heading) = &count.heading {
        put_heading(sql, key, heading)?;
    }
    let counted = count.entries.iter().map(|entry| entry.records).max().unwrap_or(length);
    if writes_entries || !is_held && counted >= length {
        sql.prepare_cached("DELETE FROM uncounted WHERE key = ?")?.execute([key])?;
    } else {
        sql.prepare_cached("REPLACE INTO uncounted VALUES (?, ?)")?.execute((key, counted))?;
    }
    Ok(())
}

/// The ids that `select` gives. One that is damaged is left out, as in a list.
fn runs(sql: &Connection, select: &str, params: impl rusqlite::Params) -> Result<Vec<RunId>> {
    let mut select = sql.prepare_cached(select)?;
    let id = |row: &rusqlite::Row<'_>| row.get::<_, String>(0).ok()?.parse().ok();
    select.query_map(params, |row| Ok(id(row)))?.filter_map(Result::transpose).collect()
}
