//! The sums of what agents spend, in memory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use wink_core::{Day, RunId, Timestamp};

use crate::{Balance, Reservation, Spend, SpendEntry, SpendQuery, SpendTotal};

#[derive(Debug, Default)]
pub(crate) struct Accounts {
    days: BTreeMap<(Day, String), Account>,
    pub(crate) uncounted: BTreeSet<RunId>,
}

/// One agent's day.
#[derive(Debug, Default)]
struct Account {
    total: Spend,
    /// Each with the number of records that it was worked out from.
    entries: HashMap<(RunId, Timestamp), (u32, Spend)>,
    reserved: HashMap<RunId, u64>,
}

impl Accounts {
    pub(crate) fn put(&mut self, run: &RunId, entries: Vec<SpendEntry>) {
        for SpendEntry { agent, day, started_at, records, spend } in entries {
            let account = self.days.entry((day, agent)).or_default();
            let stored = account.entries.entry((run.clone(), started_at)).or_default();
            if stored.0 <= records {
                account.total = account.total.replacing(stored.1, spend);
                *stored = (records, spend);
            }
        }
    }

    pub(crate) fn totals(&self, query: &SpendQuery) -> Vec<SpendTotal> {
        self.days
            .range((*query.days.start(), String::new())..)
            .take_while(|((day, _), _)| day <= query.days.end())
            .filter(|((_, agent), _)| query.agent.as_ref().is_none_or(|wanted| wanted == agent))
            .filter(|(_, account)| !account.entries.is_empty())
            .map(|((day, agent), account)| SpendTotal::new(agent.clone(), *day, account.total))
            .collect()
    }

    pub(crate) fn reserve(&mut self, wanted: &Reservation) -> Balance {
        let account = self.days.entry((wanted.day, wanted.agent.clone())).or_default();
        let spent = account.total.limited_cost();
        let others = account.reserved.iter().filter(|(run, _)| **run != wanted.run);
        let reserved = others.clone().map(|(_, amount)| *amount).fold(0, u64::saturating_add);
        if !wanted.is_granted(spent, reserved) {
            let mut others: Vec<_> = others.collect();
            others.sort_by_key(|(_, amount)| Reverse(**amount));
            let holders = others.into_iter().take(Balance::HOLDERS).map(|(run, _)| run.clone());
            return Balance::new(false, spent, holders.collect());
        }
        match wanted.amount {
            0 => account.reserved.remove(&wanted.run),
            amount => account.reserved.insert(wanted.run.clone(), amount),
        };
        Balance::new(true, spent, Vec::new())
    }
}
