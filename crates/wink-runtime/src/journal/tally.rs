//! What one run has spent on each day, as the store's [sums](wink_journal::SpendStore) need it.

use wink_core::{Day, Reply, Timestamp};
use wink_journal::{Spend, SpendEntry};

use super::{Entry, RunConfig, RunEnded};
use crate::Status;

/// The run's own replies, without those of its children or of the run that it was forked from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    started_at: Timestamp,
    /// Mostly one, and every run in flight has this, so it is not a map.
    days: Vec<(Day, Spend)>,
}

/// Dollars in the store's unit.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates")]
pub(crate) fn nanodollars(usd: f64) -> u64 {
    (usd * 1e9).round() as u64
}

#[expect(clippy::cast_precision_loss, reason = "exact up to nine million dollars")]
pub(crate) fn dollars(nanodollars: u64) -> f64 {
    nanodollars as f64 / 1e9
}

impl Tally {
    pub(crate) fn apply(&mut self, entry: &Entry, at: Timestamp, config: &RunConfig) {
        match entry {
            Entry::RunStarted(_) | Entry::RunForked(_) => {
                *self = Self { started_at: at, days: Vec::with_capacity(1) };
                self.on(at).started = 1;
            }
            Entry::RunResumed(_) => self.clear_outcome(),
            Entry::RunEnded(ended) => self.end(ended, at),
            _ => entry.reply().into_iter().for_each(|reply| self.pay_for(reply, at, config)),
        }
    }

    /// The entries of the days from `first` on, once the journal has so many `records`.
    ///
    /// `agents` are those of the run's tree, from its root down to the run. The root's agent has the
    /// run's figures, and any other has its cost as delegated. Only a root has an outcome.
    pub(crate) fn entries(&self, agents: &[String], first: Day, records: u32) -> Vec<SpendEntry> {
        let mut entries = Vec::new();
        for (day, own) in self.days.iter().filter(|(day, _)| *day >= first) {
            for (depth, agent) in agents.iter().enumerate() {
                let mut spend = Spend::default();
                match depth {
                    _ if agents[..depth].contains(agent) => continue,
                    0 if agents.len() == 1 => spend = *own,
                    0 => {
                        spend.cost = own.cost;
                        spend.unpriced_replies = own.unpriced_replies;
                        spend.input_tokens = own.input_tokens;
                        spend.output_tokens = own.output_tokens;
                    }
                    _ => spend.delegated_cost = own.cost,
                }
                // A root's empty entry takes back an outcome. A child's figures only grow.
                if agents.len() == 1 || spend != Spend::default() {
                    let agent = agent.clone();
                    entries.push(SpendEntry::new(agent, *day, self.started_at, records, spend));
                }
            }
        }
        entries
    }

    fn on(&mut self, at: Timestamp) -> &mut Spend {
        let day = Day::of(at);
        let place = self.days.binary_search_by_key(&day, |(day, _)| *day).unwrap_or_else(|place| {
            self.days.insert(place, (day, Spend::default()));
            place
        });
        &mut self.days[place].1
    }

    fn pay_for(&mut self, reply: &Reply, at: Timestamp, config: &RunConfig) {
        let usage = reply.reported_usage() + reply.estimated_usage;
        if usage.total() == 0 {
            return;
        }
        let prices = config.prices_of(reply);
        let exact = prices.and_then(|prices| prices.cost_of(reply));
        let exact = exact.filter(|_| reply.estimated_usage.total() == 0);
        let estimate = || prices?.highest_cost(usage.total_input(), usage.output_tokens);
        let spend = self.on(at);
        for (figure, more) in [
            (&mut spend.cost, exact.or_else(estimate).map_or(0, nanodollars)),
            (&mut spend.unpriced_replies, exact.is_none().into()),
            (&mut spend.input_tokens, usage.total_input()),
            (&mut spend.output_tokens, usage.output_tokens),
        ] {
            *figure = figure.saturating_add(more).min(Spend::MAX);
        }
    }

    fn end(&mut self, ended: &RunEnded, at: Timestamp) {
        self.clear_outcome();
        let spend = self.on(at);
        match ended.status {
            _ if ended.is_cancellation() => spend.cancelled = 1,
            Status::Completed => spend.completed = 1,
            Status::Failed => spend.failed = 1,
            Status::Stopped => spend.stopped = 1,
            Status::Running | Status::Waiting => {}
        }
    }

    fn clear_outcome(&mut self) {
        for (_, spend) in &mut self.days {
            (spend.completed, spend.failed, spend.stopped, spend.cancelled) = (0, 0, 0, 0);
        }
    }
}
