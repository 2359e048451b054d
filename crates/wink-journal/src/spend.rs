//! The contract of a store's account of what each agent spends in a day.
//!
//! A run's journal is the source of its figures. Its writer works out one [`SpendEntry`] for each
//! agent and day that the run counts against, and the store keeps the sums of those. An entry
//! *replaces* the run's earlier one, so nothing is counted twice when a write is repeated, a run is
//! imported again, or an old journal is counted late. Entries outlive their runs, because deleting
//! a run does not bring its money back.

use std::ops::RangeInclusive;

use wink_core::{Day, RunId, Timestamp};

use crate::StoreFuture;

/// Sums what runs spend, by agent and day. `wink-testkit` has a suite that checks an implementation.
///
/// Most entries arrive with an [append](crate::Append::spend).
pub trait SpendStore: Send + Sync {
    /// The sums that `query` asks for, ordered by day and then by agent. Its cost does not depend
    /// on the number of runs.
    fn totals(&self, query: SpendQuery) -> StoreFuture<'_, Vec<SpendTotal>>;

    /// Sets the amount that a run has reserved, as [`Reservation::is_granted`] decides. This is
    /// atomic among all the handles of a store. A refusal leaves the run's amount as it was.
    fn reserve(&self, reservation: Reservation) -> StoreFuture<'_, Balance>;

    /// At most `limit` stored runs whose journals have yet to be counted, in any order. Those are
    /// the ones that were [imported](crate::Append::is_uncounted), or stored before the store kept sums.
    fn uncounted(&self, limit: u32) -> StoreFuture<'_, Vec<RunId>>;

    /// Stores what was worked out from a journal, and takes its run off the uncounted ones.
    fn count(&self, count: SpendCount) -> StoreFuture<'_, ()>;
}

/// The figures that are summed. Money is in billionths of a US dollar.
///
/// Each figure of an entry is at most [`MAX`](Self::MAX), and a sum stops at `i64::MAX`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spend {
    /// What the agent's runs cost, with their helpers and stages.
    pub cost: u64,
    /// What the agent cost as a helper or a stage of another agent, whose `cost` has it too.
    pub delegated_cost: u64,
    /// The replies whose cost is unknown, and is therefore estimated or left out.
    pub unpriced_replies: u64,
    /// The tokens of input, cached or not.
    pub input_tokens: u64,
    /// The tokens of output.
    pub output_tokens: u64,
    /// The runs that started.
    pub started: u64,
    /// The runs that completed.
    pub completed: u64,
    /// The runs that failed, and have not gone on since.
    pub failed: u64,
    /// The runs that stopped at a limit or for an outage, and have not gone on since.
    pub stopped: u64,
    /// The runs that were cancelled, and have not gone on since.
    pub cancelled: u64,
}

impl Spend {
    /// The largest figure of one entry: a million dollars, which a 64-bit float holds exactly.
    pub const MAX: u64 = 1_000_000_000_000_000;

    /// For stores: the names of the figures, in the order of [`figures`](Self::figures).
    pub const NAMES: [&str; 10] = [
        "cost",
        "delegated_cost",
        "unpriced_replies",
        "input_tokens",
        "output_tokens",
        "started",
        "completed",
        "failed",
        "stopped",
        "cancelled",
    ];

    /// For stores: all the figures.
    pub fn figures(mut self) -> [u64; 10] {
        self.figures_mut().map(|figure| *figure)
    }

    /// For stores: the reverse of [`figures`](Self::figures).
    pub fn from_figures(figures: [u64; 10]) -> Self {
        let mut spend = Self::default();
        spend.figures_mut().into_iter().zip(figures).for_each(|(own, figure)| *own = figure);
        spend
    }

    /// For stores: this sum, once the entry `old` has been replaced by `new`.
    #[must_use]
    pub fn replacing(self, old: Self, new: Self) -> Self {
        let (sum, old, new) = (self.figures(), old.figures(), new.figures());
        Self::from_figures(std::array::from_fn(|at| {
            sum[at].saturating_sub(old[at]).saturating_add(new[at]).min(i64::MAX.cast_unsigned())
        }))
    }

    /// What counts against the agent's limit for the day.
    pub fn limited_cost(&self) -> u64 {
        self.cost.saturating_add(self.delegated_cost)
    }

    fn figures_mut(&mut self) -> [&mut u64; 10] {
        [
            &mut self.cost,
            &mut self.delegated_cost,
            &mut self.unpriced_replies,
            &mut self.input_tokens,
            &mut self.output_tokens,
            &mut self.started,
            &mut self.completed,
            &mut self.failed,
            &mut self.stopped,
            &mut self.cancelled,
        ]
    }
}

/// All that one run counts against one agent on one day.
///
/// Its key is the agent, the day, the run's id and `started_at`. It replaces the stored entry with
/// that key, unless that one was worked out from more `records`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpendEntry {
    /// The agent, as `ns/key`.
    pub agent: String,
    /// The day.
    pub day: Day,
    /// When the run started, which tells it from a deleted run that had its id.
    pub started_at: Timestamp,
    /// How long the journal was when the figures were worked out.
    pub records: u32,
    /// The figures.
    pub spend: Spend,
}

impl SpendEntry {
    /// An entry with these fields.
    pub fn new(agent: String, day: Day, started_at: Timestamp, records: u32, spend: Spend) -> Self {
        Self { agent, day, started_at, records, spend }
    }
}

/// What was worked out from the journal of an [uncounted](SpendStore::uncounted) run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SpendCount {
    /// The run, which may have been deleted since.
    pub run: RunId,
    /// Its [heading](crate::Append::heading), if it is an agent's run and could be read.
    pub heading: Option<crate::Heading>,
    /// Its entries.
    pub entries: Vec<SpendEntry>,
}

impl SpendCount {
    /// A count of `run` that found nothing.
    pub fn new(run: RunId) -> Self {
        Self { run, heading: None, entries: Vec::new() }
    }
}

/// Which sums to give.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SpendQuery {
    /// Only those of this agent.
    pub agent: Option<String>,
    /// Only those of these days.
    pub days: RangeInclusive<Day>,
}

impl SpendQuery {
    /// The sums of every agent on `days`.
    pub fn new(days: RangeInclusive<Day>) -> Self {
        Self { agent: None, days }
    }
}

/// The sum of all the entries of one agent and day.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpendTotal {
    /// The agent, as `ns/key`.
    pub agent: String,
    /// The day.
    pub day: Day,
    /// The sum.
    pub spend: Spend,
}

impl SpendTotal {
    /// A total with these fields.
    pub fn new(agent: String, day: Day, spend: Spend) -> Self {
        Self { agent, day, spend }
    }
}

/// A run's claim on part of an agent's limit for a day, while a model request is in flight.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reservation {
    /// The agent, as `ns/key`.
    pub agent: String,
    /// The day.
    pub day: Day,
    /// The run, which need not be stored.
    pub run: RunId,
    /// What replaces the amount that the run has reserved. With 0 the store forgets the reservation.
    pub amount: u64,
    /// The most that may be spent and reserved together. Without one, the amount is always granted.
    pub limit: Option<u64>,
}

impl Reservation {
    /// A request that ends the reservation of `run`.
    pub fn release(agent: String, day: Day, run: RunId) -> Self {
        Self { agent, day, run, amount: 0, limit: None }
    }

    /// For stores: whether the amount fits beside what is `spent`, and `reserved` by other runs.
    pub fn is_granted(&self, spent: u64, reserved: u64) -> bool {
        let total = spent.saturating_add(reserved).saturating_add(self.amount);
        self.limit.is_none_or(|limit| total <= limit)
    }
}

/// How an agent's day stood when a [`Reservation`] was asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Balance {
    /// Whether the amount is now reserved.
    pub is_granted: bool,
    /// The day's [limited cost](Spend::limited_cost).
    pub spent: u64,
    /// After a refusal, the other runs with the largest reservations: at most [`HOLDERS`](Self::HOLDERS).
    /// A run that died leaves its reservation behind, and whoever it is in the way of releases it.
    pub holders: Vec<RunId>,
}

impl Balance {
    /// The most `holders` that a store names.
    pub const HOLDERS: usize = 8;

    /// A balance with these fields.
    pub fn new(is_granted: bool, spent: u64, holders: Vec<RunId>) -> Self {
        Self { is_granted, spent, holders }
    }
}
