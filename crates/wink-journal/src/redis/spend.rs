//! The sums of what agents spend, which `spend.lua` keeps apart from the runs.

use futures_util::future::try_join_all;
use redis::{FromRedisValue, ToRedisArgs};
use serde_json::Value;
use wink_core::{Day, RunId};

use super::RedisStore;
use super::link::Script;
use super::runs::Runs;
use crate::{Append, Balance, Epoch, Reservation, Result, Spend, SpendCount, SpendEntry};
use crate::{SpendQuery, SpendStore, SpendTotal, StoreError, StoreFuture};

static SPEND: Script = Script::new(include_str!("spend.lua"));

const PAGE: usize = 500;

impl SpendStore for RedisStore {
    fn totals(&self, query: SpendQuery) -> StoreFuture<'_, Vec<SpendTotal>> {
        Box::pin(async move { self.runs.totals(&query).await })
    }

    fn reserve(&self, reservation: Reservation) -> StoreFuture<'_, Balance> {
        Box::pin(async move { self.runs.reserve(&reservation).await })
    }

    fn uncounted(&self, limit: u32) -> StoreFuture<'_, Vec<RunId>> {
        Box::pin(async move {
            self.releases.finish(None).await;
            self.runs.uncounted(limit).await
        })
    }

    fn count(&self, count: SpendCount) -> StoreFuture<'_, ()> {
        Box::pin(async move { self.settled(&count.run).await.count(&count).await })
    }
}

impl Runs {
    fn spend_key(&self, name: &str) -> String {
        self.0.key(format_args!("{{spend}}:{name}"))
    }

    fn account_key(&self, part: &str, day: Day, agent: &str) -> String {
        self.spend_key(&format!("{part}:{}:{agent}", day.0))
    }

    async fn spend<T: FromRedisValue>(
        &self,
        operation: &str,
        own_keys: Vec<String>,
        args: &(impl ToRedisArgs + Sync),
    ) -> Result<T> {
        let shared = ["state", "holds", "uncounted", "days"].map(|name| self.spend_key(name));
        let keys: Vec<_> = shared.into_iter().chain(own_keys).collect();
        Ok(self.0.run(&SPEND, &keys, &(operation, self.0.channel(), args)).await?)
    }

    /// Does an `operation` whose arguments end with the `entries` of `run`.
    async fn put(
        &self,
        operation: &str,
        args: &(impl ToRedisArgs + Sync),
        (run, entries): (&RunId, &[SpendEntry]),
    ) -> Result<()> {
        let mut keys = Vec::new();
        let mut rows = Vec::new();
        for SpendEntry { agent, day, started_at, records, spend } in entries {
            keys.extend(["sums", "entries"].map(|part| self.account_key(part, *day, agent)));
            let figures = spend.figures().map(|figure| figure.min(Spend::MAX));
            let json: Value = [u64::from(*records)].into_iter().chain(figures).collect();
            let name = format!("{run} {}", started_at.as_millis());
            rows.push((day.0, format!("{}:{agent}", day.0), name, json.to_string()));
        }
        let names = Value::from(Spend::NAMES.as_slice()).to_string();
        self.spend(operation, keys, &(args, names, rows)).await
    }

    /// Notes that this handle may append to `run`, and says whether that is new.
    pub(super) async fn begin_hold(&self, run: &RunId, epoch: Epoch) -> Result<bool> {
        let (is_new, knows_older): (bool, bool) =
            self.spend("hold", Vec::new(), &(run.as_str(), epoch.0)).await?;
        if !knows_older {
            self.note_older().await?;
        }
        Ok(is_new)
    }

    /// Ends a hold under which nothing was written.
    pub(super) async fn cancel_hold(&self, run: &RunId, epoch: Epoch) -> Result<()> {
        self.put("append", &(run.as_str(), epoch.0, "ended", false), (run, &[])).await
    }

    /// Ends a hold whose last append may lack its entries, which leaves the run uncounted.
    pub(super) async fn abandon_hold(&self, run: &RunId, epoch: Epoch) -> Result<()> {
        self.put("append", &(run.as_str(), epoch.0, "abandoned", false), (run, &[])).await
    }

    /// Stores the entries of an `append` that has been stored.
    pub(super) async fn put_entries(&self, append: &Append) -> Result<()> {
        let Append { run, epoch, spend, release, is_uncounted, .. } = append;
        if spend.is_empty() && !release && !is_uncounted {
            return Ok(());
        }
        let hold = if *release { "ended" } else { "kept" };
        self.put("append", &(run.as_str(), epoch.0, hold, is_uncounted), (run, spend)).await
    }

    pub(super) async fn count(&self, SpendCount { run, entries, .. }: &SpendCount) -> Result<()> {
        self.put("count", &run.as_str(), (run, entries)).await
    }

    /// Notes how far the index of runs went before the store kept sums. No run is added until then.
    async fn note_older(&self) -> Result<()> {
        let newest = self.page(None, "+inf", 1).await?.pop().map_or(0, |(_, score)| score);
        self.spend("older", Vec::new(), &("", newest)).await
    }

    async fn uncounted(&self, limit: u32) -> Result<Vec<RunId>> {
        loop {
            let (runs, older): (Vec<String>, Option<u64>) =
                self.spend("uncounted", Vec::new(), &limit).await?;
            match older {
                None => self.note_older().await?,
                Some(older @ 1..) if runs.len() < limit as usize => {
                    let page = self.page(None, &older.to_string(), PAGE).await?;
                    let rest = page.last().map_or(0, |(_, score)| score.saturating_sub(1));
                    let ids: Vec<_> = page.iter().filter_map(|it| it.0.split(' ').next()).collect();
                    self.spend::<()>("older", Vec::new(), &(older, rest, ids)).await?;
                }
                Some(_) => return Ok(runs.iter().filter_map(|run| run.parse().ok()).collect()),
            }
        }
    }

    async fn reserve(&self, wanted: &Reservation) -> Result<Balance> {
        let Reservation { agent, day, run, amount, limit } = wanted;
        let keys = ["sums", "reserved"].map(|part| self.account_key(part, *day, agent));
        // Nothing exceeds the largest limit, since a total stops there.
        let limit = limit.filter(|limit| *limit < u64::MAX).map(|limit| limit.to_string());
        let args = (run.as_str(), amount, limit.unwrap_or_default(), Balance::HOLDERS);
        let (is_granted, cost, delegated, holders): (bool, Option<u64>, Option<u64>, Vec<String>) =
            self.spend("reserve", keys.into(), &args).await?;
        let holders = holders.iter().filter_map(|holder| holder.parse().ok());
        let holders = holders.filter(|holder| holder != run).take(Balance::HOLDERS).collect();
        let spent = cost.unwrap_or(0).saturating_add(delegated.unwrap_or(0));
        Ok(Balance::new(is_granted, spent, holders))
    }

    async fn totals(&self, query: &SpendQuery) -> Result<Vec<SpendTotal>> {
        let index = self.spend_key("days");
        let range = (&index, query.days.start().0, query.days.end().0);
        // The members of one day are in the order of their agents.
        let members: Vec<String> =
            self.0.send(&index, redis::cmd("ZRANGEBYSCORE").arg(range).take()).await?;
        let accounts: Vec<_> = members
            .iter()
            .filter_map(|member| member.split_once(':'))
            .filter(|(_, agent)| query.agent.as_ref().is_none_or(|wanted| wanted == agent))
            .filter_map(|(day, agent)| Some((Day(day.parse().ok()?), agent)))
            .collect();
        let total = async |(day, agent): (Day, &str)| {
            let key = self.account_key("sums", day, agent);
            let read = redis::cmd("HMGET").arg((&key, Spend::NAMES.as_slice())).take();
            let figures: [Option<u64>; 10] = self.0.send(&key, read).await?;
            let spend = Spend::from_figures(figures.map(Option::unwrap_or_default));
            Ok::<_, StoreError>(SpendTotal::new(agent.to_owned(), day, spend))
        };
        let mut totals = Vec::new();
        for page in accounts.chunks(PAGE) {
            let reads: Vec<_> = page.iter().map(|account| total(*account)).collect();
            totals.extend(try_join_all(reads).await?);
        }
        Ok(totals)
    }
}
