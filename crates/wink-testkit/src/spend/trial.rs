//! Short ways to give a store entries and reservations, and to check its sums.

use wink_core::{Day, Timestamp};
use wink_journal::{Append, Balance, Reservation, Spend, SpendCount, SpendEntry};
use wink_journal::{SpendQuery, SpendStore, SpendTotal};

use crate::store::trial::{Trial, append, done, id};
use crate::verdict::{Verdict, same};

pub(super) const AGENT: &str = "team/a";
pub(super) const DAY: Day = Day(20_000);

pub(super) fn cost(cost: u64) -> Spend {
    let mut spend = Spend::default();
    spend.cost = cost;
    spend
}

/// An entry of [`AGENT`] on [`DAY`], for a run that started with that day.
pub(super) fn entry(records: u32, spend: Spend) -> SpendEntry {
    SpendEntry::new(AGENT.to_owned(), DAY, DAY.start(), records, spend)
}

/// An entry of one record, with a cost alone.
pub(super) fn entry_of(agent: &str, day: Day, amount: u64) -> SpendEntry {
    SpendEntry::new(agent.to_owned(), day, day.start(), 1, cost(amount))
}

/// An entry like [`entry`], for a run that started `millis` later.
pub(super) fn later_entry(millis: u64, records: u32, spend: Spend) -> SpendEntry {
    let mut entry = entry(records, spend);
    entry.started_at = Timestamp::from_millis(DAY.start().as_millis() + millis);
    entry
}

/// An append of one record with `entries`.
pub(super) fn spending(run: &str, seq: u32, entries: Vec<SpendEntry>) -> Verdict<Append> {
    let mut append = append(run, seq, "x")?;
    append.spend = entries;
    Ok(append)
}

/// A reservation of [`AGENT`] on [`DAY`].
pub(super) fn reservation(run: &str, amount: u64, limit: Option<u64>) -> Verdict<Reservation> {
    let mut reservation = Reservation::release(AGENT.to_owned(), DAY, id(run)?);
    reservation.amount = amount;
    reservation.limit = limit;
    Ok(reservation)
}

impl Trial {
    pub(super) fn sums(&self) -> Verdict<&dyn SpendStore> {
        self.store.spend().ok_or_else(|| "`Store::spend` gave nothing".to_owned())
    }

    pub(super) async fn count(&self, run: &str, entries: Vec<SpendEntry>) -> Verdict {
        let mut count = SpendCount::new(id(run)?);
        count.entries = entries;
        done(&format!("counting `{run}`"), self.sums()?.count(count).await)
    }

    pub(super) async fn totals(&self, query: SpendQuery) -> Verdict<Vec<SpendTotal>> {
        done(&format!("the totals for {query:?}"), self.sums()?.totals(query).await)
    }

    /// Checks that the only sum is that of [`AGENT`] on [`DAY`], and is `expected`.
    pub(super) async fn sums_to(&self, when: &str, expected: Spend) -> Verdict {
        let found = self.totals(SpendQuery::new(Day(0)..=Day::MAX)).await?;
        let expected = [SpendTotal::new(AGENT.to_owned(), DAY, expected)];
        same(&format!("the totals {when}"), &found, &expected)
    }

    pub(super) async fn reserve(&self, reservation: Reservation) -> Verdict<Balance> {
        done(&format!("{reservation:?}"), self.sums()?.reserve(reservation).await)
    }

    /// Checks whether `run` is granted `amount` of `limit`.
    pub(super) async fn grants(&self, run: &str, amount: u64, limit: u64, is: bool) -> Verdict {
        let balance = self.reserve(reservation(run, amount, Some(limit))?).await?;
        same(&format!("whether `{run}` is granted {amount} of {limit}"), &balance.is_granted, &is)
    }

    /// Checks that the uncounted runs are `runs`, which are in order.
    pub(super) async fn has_uncounted(&self, when: &str, runs: &[&str]) -> Verdict {
        let what = format!("the uncounted runs {when}");
        let mut found = done(&what, self.sums()?.uncounted(u32::MAX).await)?;
        found.sort();
        same(&what, &found.iter().map(AsRef::as_ref).collect::<Vec<&str>>(), &runs)
    }
}
