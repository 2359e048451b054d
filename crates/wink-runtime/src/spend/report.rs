//! The sums of some days in dollars, as the command line, the viewer and the metrics give them.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use wink_core::Day;
use wink_journal::{Spend, SpendQuery, SpendTotal, Store, StoreError};

use super::daily_spend;
use crate::journal::dollars;

/// What each agent spent on each of some days, and how its runs ended. Its JSON is that of `wink spend`.
///
/// ```
/// # async fn example(store: &dyn wink_journal::Store) -> Result<(), wink_journal::StoreError> {
/// use wink_core::{Clock, Day};
/// use wink_runtime::{SpendReport, SystemClock};
///
/// let today = Day::of(SystemClock.now());
/// let report = SpendReport::load(store, wink_journal::SpendQuery::new(today..=today)).await?;
/// println!("{} runs cost {}", report.total.started, report.total.cost);
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SpendReport {
    /// The first day, as a date in UTC such as `2026-03-01`.
    pub first_day: String,
    /// The last day, likewise.
    pub last_day: String,
    /// Every agent that has figures on those days, in order, even if only one was asked for.
    pub agents: Vec<String>,
    /// By day, and then by agent.
    pub rows: Vec<SpendRow>,
    /// The sum of the rows.
    pub total: SpendFigures,
}

/// One agent's day in a [`SpendReport`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SpendRow {
    /// The date in UTC.
    pub day: String,
    /// The agent, as `ns/key`.
    pub agent: String,
    /// Those of its own runs, with their helpers and stages.
    #[serde(flatten)]
    pub figures: SpendFigures,
    /// What it cost as a helper or a stage of other agents, whose rows have that too.
    pub delegated_cost: Cost,
}

/// The figures of a [`Spend`] that can be added up across agents.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SpendFigures {
    /// What the runs cost.
    pub cost: Cost,
    /// The replies whose cost is unknown.
    pub unpriced_replies: u64,
    /// The tokens of input, cached or not.
    pub input_tokens: u64,
    /// The tokens of output.
    pub output_tokens: u64,
    /// The runs that started. Helpers and stages are not counted, here or below.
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

/// An amount that may not be known exactly. It is displayed as `$1.2500`, as `unknown`, or as
/// `unknown ($1.2500 counted)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Cost {
    /// In US dollars. `None` is unknown: a price or a reply's usage is missing.
    pub usd: Option<f64>,
    /// What limits count: the known costs, and the estimates that could be made of the others.
    pub counted_usd: f64,
}

impl SpendReport {
    /// Reads the sums that `query` asks for, as [`daily_spend`] does.
    ///
    /// # Errors
    ///
    /// Fails if the store does, or [keeps no sums](Store::spend).
    pub async fn load(store: &dyn Store, query: SpendQuery) -> Result<Self, StoreError> {
        let all = daily_spend(store, SpendQuery::new(query.days.clone())).await?;
        Ok(Self::of(all, &query))
    }

    fn of(mut totals: Vec<SpendTotal>, query: &SpendQuery) -> Self {
        let agents: BTreeSet<_> = totals.iter().map(|total| total.agent.clone()).collect();
        // A helper's unpriced replies are counted under the root's agent, which could be any.
        let unpriced = totals.iter().filter(|total| total.spend.unpriced_replies > 0);
        let inexact_days: BTreeSet<_> = unpriced.map(|total| total.day).collect();
        totals.retain(|total| query.agent.as_ref().is_none_or(|wanted| *wanted == total.agent));
        let add = |sum: Spend, total: &SpendTotal| sum.replacing(Spend::default(), total.spend);
        let total = SpendFigures::of(totals.iter().fold(Spend::default(), add));
        let rows = totals.into_iter().map(|SpendTotal { agent, day, spend, .. }| {
            let is_exact = spend.delegated_cost == 0 || !inexact_days.contains(&day);
            let delegated_cost = Cost::new(spend.delegated_cost, is_exact);
            SpendRow { day: date(day), agent, figures: SpendFigures::of(spend), delegated_cost }
        });
        Self {
            first_day: date(*query.days.start()),
            last_day: date(*query.days.end()),
            agents: agents.into_iter().collect(),
            rows: rows.collect(),
            total,
        }
    }
}

impl SpendFigures {
    fn of(spend: Spend) -> Self {
        Self {
            cost: Cost::new(spend.cost, spend.unpriced_replies == 0),
            unpriced_replies: spend.unpriced_replies,
            input_tokens: spend.input_tokens,
            output_tokens: spend.output_tokens,
            started: spend.started,
            completed: spend.completed,
            failed: spend.failed,
            stopped: spend.stopped,
            cancelled: spend.cancelled,
        }
    }
}

impl Cost {
    fn new(nanodollars: u64, is_exact: bool) -> Self {
        let counted_usd = dollars(nanodollars);
        Self { usd: is_exact.then_some(counted_usd), counted_usd }
    }
}

/// From a run's [`cost_usd`](crate::Summary::cost_usd).
impl From<Option<f64>> for Cost {
    fn from(usd: Option<f64>) -> Self {
        Self { usd, counted_usd: usd.unwrap_or_default() }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.usd {
            Some(usd) => write!(f, "${usd:.4}"),
            None if self.counted_usd > 0.0 => {
                write!(f, "unknown (${:.4} counted)", self.counted_usd)
            }
            None => f.write_str("unknown"),
        }
    }
}

fn date(day: Day) -> String {
    let since_epoch = jiff::SignedDuration::from_hours(24 * i64::from(day.0));
    jiff::civil::date(1970, 1, 1).saturating_add(since_epoch).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn total(agent: &str, day: u32, [cost, delegated, unpriced]: [u64; 3]) -> SpendTotal {
        let figures = [cost * 1_000_000, delegated * 1_000_000, unpriced, 0, 0, 0, 0, 0, 0, 0];
        SpendTotal::new(agent.to_owned(), Day(day), Spend::from_figures(figures))
    }

    #[test]
    fn a_total_has_helpers_once_and_an_unpriced_reply_makes_it_unknown() {
        let totals = vec![
            total("t/boss", 0, [500, 0, 0]),
            total("t/help", 0, [100, 200, 0]),
            total("t/boss", 59, [300, 0, 1]),
            total("t/free", 59, [0, 0, 2]),
            total("t/help", 59, [0, 300, 0]),
        ];
        let mut query = SpendQuery::new(Day(0)..=Day(u32::MAX));
        let report = SpendReport::of(totals.clone(), &query);
        let line =
            |row: &SpendRow| format!("{} {} {}", row.day, row.figures.cost, row.delegated_cost);
        assert_eq!(
            report.rows.iter().map(line).collect::<Vec<_>>(),
            [
                "1970-01-01 $0.5000 $0.0000",
                "1970-01-01 $0.1000 $0.2000",
                "1970-03-01 unknown ($0.3000 counted) $0.0000",
                "1970-03-01 unknown $0.0000",
                "1970-03-01 $0.0000 unknown ($0.3000 counted)",
            ]
        );
        assert_eq!(report.total.cost.to_string(), "unknown ($0.9000 counted)");
        assert_eq!(report.last_day, "9999-12-31");

        query.agent = Some("t/help".to_owned());
        let report = SpendReport::of(totals, &query);
        assert_eq!((report.total.cost.usd, report.rows.len()), (Some(0.1), 2));
        assert_eq!(report.agents, ["t/boss", "t/free", "t/help"]);
    }
}
