//! A run's reservations against the daily limits of its agent, and of the agents above it.
//!
//! The store keeps one amount for each run, agent and day, and decides atomically whether it fits. A
//! reply's cost reaches the store's sums with its record. Its reservation is released only after
//! that, so the money is never missing from both.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use futures_util::lock::Mutex;
use wink_core::{Day, Limits, RunId, Timestamp};
use wink_journal::{Reservation, SpendQuery, Store, StoreError};

use super::count::{count_spend, sums_of};
use crate::catalogue::listing;
use crate::journal::{dollars, millis, nanodollars};
use crate::{ErrorDetail, ErrorKind, RunError};

type Result<T> = std::result::Result<T, StoreError>;

const SLOWEST_REPLY: Duration = Duration::from_hours(1);

/// One agent's `max_cost_usd_per_day`.
#[derive(Clone, Debug)]
pub(crate) struct DailyLimit {
    agent: String,
    usd: f64,
}

/// Whose spending a run's is, and which daily limits hold for it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Accounts {
    /// The agents from the root of its tree down to its own.
    pub(crate) agents: Vec<String>,
    pub(crate) limits: Vec<DailyLimit>,
}

impl Accounts {
    /// Those of a run of `agent` below these, to which each of `limits` applies.
    pub(crate) fn below(mut self, agent: String, limits: &[&Limits]) -> Self {
        let own = limits.iter().filter_map(|limits| limits.max_cost_usd_per_day);
        self.limits.extend(own.map(|usd| DailyLimit { agent: agent.clone(), usd }));
        self.agents.push(agent);
        self
    }
}

pub(crate) struct DailyLimits {
    store: Arc<dyn Store>,
    run: RunId,
    /// At most one for each agent.
    pub(super) limits: Vec<DailyLimit>,
    has_counted: AtomicBool,
    /// Locked while the store is told, so that its amounts are set in order.
    days: Mutex<BTreeMap<Day, Reserved>>,
}

#[derive(Default)]
struct Reserved {
    /// What the requests in flight need.
    needed: Arc<AtomicU64>,
    /// The most that the store may have under any of the limits.
    stored: u64,
}

/// One request's part of its run's reservations. Drop it once the reply is journalled.
pub(super) struct Share {
    needed: Arc<AtomicU64>,
    amount: u64,
}

impl Drop for Share {
    fn drop(&mut self) {
        self.needed.fetch_sub(self.amount, Relaxed);
    }
}

/// The limit that has the least left.
#[derive(Clone, Debug)]
pub(super) struct Tightest {
    limit: DailyLimit,
    day: Day,
    spent: f64,
}

impl Tightest {
    pub(super) fn left(&self) -> f64 {
        (self.limit.usd - self.spent).max(0.0)
    }

    /// Whether hardly any of it has been spent, so that another day would leave no more.
    pub(super) fn is_fresh(&self) -> bool {
        self.spent <= self.limit.usd / 10.0
    }

    /// The error of a run that no day will take further.
    pub(super) fn never_enough(&self) -> RunError {
        let DailyLimit { agent, usd } = &self.limit;
        let message = format!(
            "one reply costs more than the `max_cost_usd_per_day` of {agent}, which is {usd}: raise it"
        );
        RunError::new(ErrorKind::Budget, message)
    }

    /// The error of a run that this limit stops at `now`, because it `fault`.
    pub(super) fn error(&self, fault: &str, now: Timestamp) -> RunError {
        let DailyLimit { agent, usd } = &self.limit;
        let wait = if self.spent > 0.0 { "go on after midnight UTC, or " } else { "" };
        let message = format!(
            "the `max_cost_usd_per_day` of {agent} is {usd}, and the ${:.4} that was left of it \
             {fault}: {wait}raise the limit",
            self.left()
        );
        let error = RunError::new(ErrorKind::Budget, message).with_detail(ErrorDetail::DailyLimit);
        RunError { retry_after_ms: Some(millis(self.day.next().start().since(now))), ..error }
    }
}

impl DailyLimits {
    /// The limits that hold for `run`. Of several for one agent, the lowest does.
    pub(crate) fn new(store: Arc<dyn Store>, run: RunId, mut limits: Vec<DailyLimit>) -> Self {
        limits.sort_by(|a, b| a.agent.cmp(&b.agent).then(a.usd.total_cmp(&b.usd)));
        limits.dedup_by(|later, earlier| later.agent == earlier.agent);
        Self { store, run, limits, has_counted: AtomicBool::new(false), days: Mutex::default() }
    }

    /// Fails if there are limits, and the store cannot hold them.
    pub(crate) fn check_store(&self) -> Result<()> {
        self.limits.iter().try_for_each(|_| sums_of(&*self.store).map(drop))
    }

    pub(super) async fn tightest(&self, day: Day) -> Result<Option<Tightest>> {
        let mut all = Vec::new();
        for limit in &self.limits {
            if !self.has_counted.load(Relaxed) {
                count_spend(&*self.store).await?;
                self.has_counted.store(true, Relaxed);
            }
            let mut query = SpendQuery::new(day..=day);
            query.agent = Some(limit.agent.clone());
            let total = sums_of(&*self.store)?.totals(query).await?.pop();
            let spent = dollars(total.map_or(0, |total| total.spend.limited_cost()));
            all.push(Tightest { limit: limit.clone(), day, spent });
        }
        Ok(all.into_iter().min_by(|a, b| a.left().total_cmp(&b.left())))
    }

    /// Reserves `usd` more under every limit for a request that is sent `now`, unless that does not fit.
    pub(super) async fn reserve(&self, now: Timestamp, usd: f64) -> Result<Option<Vec<Share>>> {
        let mut shares = Vec::new();
        // A reply counts on the day that it arrives, which may be the next.
        for day in Day::of(now).0..=Day::of(now + SLOWEST_REPLY).0 {
            let Some(share) = self.reserve_on(Day(day), usd).await? else {
                drop(shares);
                return self.release_unneeded().await.map(|()| None);
            };
            shares.push(share);
        }
        Ok(Some(shares))
    }

    async fn reserve_on(&self, day: Day, usd: f64) -> Result<Option<Share>> {
        let mut days = self.days.lock().await;
        let reserved = days.entry(day).or_default();
        let amount = nanodollars(usd).min(wink_journal::Spend::MAX);
        let total = reserved.needed.fetch_add(amount, Relaxed) + amount;
        let share = Share { needed: Arc::clone(&reserved.needed), amount };
        for (granted, limit) in self.limits.iter().enumerate() {
            let mut wanted = self.reservation(limit, day, total);
            wanted.limit = Some(nanodollars(limit.usd));
            // The store may take it although this future is dropped, or the answer is lost.
            let most = reserved.stored.max(total);
            let before = std::mem::replace(&mut reserved.stored, most);
            let balance = sums_of(&*self.store)?.reserve(wanted).await?;
            if !balance.is_granted {
                reserved.stored = if granted == 0 { before } else { most };
                self.release_abandoned(limit, day, balance.holders).await?;
                return Ok(None);
            }
        }
        Ok(Some(share))
    }

    /// Gives back to the store what no request in flight needs any more.
    pub(crate) async fn release_unneeded(&self) -> Result<()> {
        let mut days = self.days.lock().await;
        for (day, reserved) in days.iter_mut() {
            let needed = reserved.needed.load(Relaxed);
            for limit in self.limits.iter().filter(|_| needed < reserved.stored) {
                sums_of(&*self.store)?.reserve(self.reservation(limit, *day, needed)).await?;
            }
            reserved.stored = needed;
        }
        days.retain(|_, reserved| reserved.stored > 0);
        Ok(())
    }

    /// Releases the reservations of those `holders` that no live process drives.
    async fn release_abandoned(
        &self,
        limit: &DailyLimit,
        day: Day,
        holders: Vec<RunId>,
    ) -> Result<()> {
        for run in holders {
            match listing(&*self.store, &run).await {
                Ok(listed) if listed.is_held => continue,
                Ok(_) | Err(StoreError::NotFound(_)) => {}
                Err(error) => return Err(error),
            }
            let release = Reservation::release(limit.agent.clone(), day, run);
            sums_of(&*self.store)?.reserve(release).await?;
        }
        Ok(())
    }

    fn reservation(&self, limit: &DailyLimit, day: Day, amount: u64) -> Reservation {
        let mut reservation = Reservation::release(limit.agent.clone(), day, self.run.clone());
        reservation.amount = amount;
        reservation
    }
}
