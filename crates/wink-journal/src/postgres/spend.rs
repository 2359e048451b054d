//! The sums of what agents spend, which `spend.sql` keeps.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use wink_core::{Day, RunId};

use super::PostgresStore;
use super::columns::{self, indexed_time, unescape};
use super::link::{Batched, Link, LinkError, Parameters, Row};
use crate::{Balance, Reservation, Spend, SpendCount, SpendEntry, SpendQuery, SpendStore};
use crate::{SpendTotal, StoreFuture};

static TOTALS: LazyLock<String> = LazyLock::new(|| {
    let sums = Spend::NAMES.map(|name| format!("least(sum({name}), {})::bigint", i64::MAX));
    format!(
        "SELECT day, agent, {} FROM spend_totals
         WHERE day BETWEEN $1 AND $2 AND agent = coalesce($3, agent) GROUP BY day, agent",
        sums.join(", ")
    )
});

/// The last arguments of `put_entries`.
#[derive(Default)]
pub(super) struct Entries<'a> {
    pub(super) owners: Vec<i32>,
    pub(super) runs: Vec<&'a str>,
    pub(super) agents: Vec<Cow<'a, str>>,
    pub(super) numbers: Vec<i64>,
}

impl<'a> Entries<'a> {
    pub(super) fn add(&mut self, owner: i32, run: &'a RunId, entries: &'a [SpendEntry]) {
        // One statement cannot change a row twice.
        let mut latest = BTreeMap::new();
        for entry in entries {
            let kept = latest.entry((entry.day, &entry.agent, entry.started_at)).or_insert(entry);
            if kept.records <= entry.records {
                *kept = entry;
            }
        }
        for SpendEntry { agent, day, started_at, records, spend } in latest.into_values() {
            self.owners.push(owner);
            self.runs.push(run.as_str());
            self.agents.push(columns::agent(agent));
            self.numbers.extend([
                day.0.into(),
                started_at.as_millis().cast_signed(),
                (*records).into(),
            ]);
            self.numbers.extend(spend.figures().map(|it| i64::try_from(it).unwrap_or(i64::MAX)));
        }
    }
}

pub(super) struct Reserve(Reservation);

impl Batched for Reserve {
    type Answer = Balance;

    fn size(&self) -> usize {
        self.0.agent.len()
    }

    async fn perform(link: &Link, batch: &[Self]) -> Result<Vec<Balance>, LinkError> {
        let all = || batch.iter().map(|it| &it.0);
        let days: Vec<i64> = all().map(|it| it.day.0.into()).collect();
        let agents: Vec<_> = all().map(|it| columns::agent(&it.agent)).collect();
        let runs: Vec<_> = all().map(|it| it.run.as_str()).collect();
        let amounts: Vec<_> = all().map(|it| it.amount.to_string()).collect();
        let limits: Vec<_> = all().map(|it| it.limit.map(|limit| limit.to_string())).collect();
        let call = format!("reserve_spend($1, $2, $3, $4, $5, {})", Balance::HOLDERS);
        let balances: Vec<(bool, u64, Vec<RunId>)> =
            link.write(&call, &[&days, &agents, &runs, &amounts, &limits]).await?;
        let balance = |(is_granted, spent, holders)| Balance::new(is_granted, spent, holders);
        Ok(balances.into_iter().map(balance).collect())
    }
}

impl SpendStore for PostgresStore {
    fn totals(&self, query: SpendQuery) -> StoreFuture<'_, Vec<SpendTotal>> {
        Box::pin(async move {
            let [first, last] = [query.days.start(), query.days.end()].map(|day| i64::from(day.0));
            let agent = query.agent.as_deref().map(columns::agent);
            let rows = self.link.read(&TOTALS, &[&first, &last, &agent]).await?;
            let totals = rows.iter().map(|row| total(row).ok_or_else(|| self.link.malformed()));
            let mut totals = totals.collect::<Result<Vec<_>, _>>()?;
            totals.sort_by(|a, b| (a.day, &a.agent).cmp(&(b.day, &b.agent)));
            Ok(totals)
        })
    }

    fn reserve(&self, reservation: Reservation) -> StoreFuture<'_, Balance> {
        Box::pin(async { Ok(self.reservations.submit(Reserve(reservation)).await?) })
    }

    fn uncounted(&self, limit: u32) -> StoreFuture<'_, Vec<RunId>> {
        Box::pin(async move {
            let sql = "SELECT id FROM runs WHERE is_uncounted ORDER BY -key LIMIT $1";
            let rows = self.link.read(sql, &[&i64::from(limit)]).await?;
            Ok(rows.iter().filter_map(|row| row.try_get::<_, &str>(0).ok()?.parse().ok()).collect())
        })
    }

    fn count(&self, count: SpendCount) -> StoreFuture<'_, ()> {
        Box::pin(async move {
            let mut entries = Entries::default();
            entries.add(1, &count.run, &count.entries);
            let parameters: Parameters<'_> = &[
                &self.link.handle(),
                &count.run.as_str(),
                &count.heading.as_ref().map(|it| columns::agent(&it.agent)),
                &count.heading.as_ref().map(|it| indexed_time(it.started_at)),
                &entries.owners,
                &entries.runs,
                &entries.agents,
                &entries.numbers,
            ];
            self.link
                .write::<bool>("count_run($1, $2, $3, $4, $5, $6, $7, $8)", parameters)
                .await?;
            Ok(())
        })
    }
}

fn total(row: &Row) -> Option<SpendTotal> {
    let number = |column| u64::try_from(row.try_get::<_, i64>(column).ok()?).ok();
    let mut figures = [0; Spend::NAMES.len()];
    for (column, figure) in (2..).zip(&mut figures) {
        *figure = number(column)?;
    }
    let day = Day(number(0)?.try_into().ok()?);
    Some(SpendTotal::new(unescape(row.try_get(1).ok()?), day, Spend::from_figures(figures)))
}
