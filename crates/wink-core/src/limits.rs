//! What a run may spend.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// Bounds on one run. A run that reaches one is stopped with its work kept.
///
/// Token limits count the whole run, and trip once they are strictly exceeded.
///
/// ```
/// let mut limits = wink_core::Limits::default().with_max_steps(50);
/// limits.max_output_tokens = Some(20_000);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[must_use]
pub struct Limits {
    /// Model replies.
    pub max_steps: Option<u32>,
    /// Model replies to one message of the caller's, not counting those to its helpers. A new message
    /// or a resumption gets as many again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_steps_per_message: Option<u32>,
    /// Input tokens, cached or not.
    pub max_input_tokens: Option<u64>,
    /// Output tokens.
    pub max_output_tokens: Option<u64>,
    /// Input and output tokens together.
    pub max_total_tokens: Option<u64>,
    /// US dollars. A run with this limit needs its model's prices, and stops if a cost is unknown.
    /// Each request is sized to fit into what is left.
    pub max_cost_usd: Option<f64>,
    /// US dollars for all the runs of the agent in one store, with their helpers and stages, on one
    /// day in UTC. It belongs to the agent as it is defined now. A run's own limits can lower it
    /// until that run next stops, but not lift it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_cost_usd_per_day: Option<f64>,
    /// Working time, which leaves out waits for a person and the time between resumptions. It
    /// interrupts a model request or a tool in flight.
    pub deadline: Option<Duration>,
    /// The moment at which the run stops, however little it has worked. After it, a resumption
    /// does nothing unless it is given a later one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline_at: Option<Timestamp>,
    /// The model's window, in place of [its own figure](crate::Model::context_tokens). The
    /// conversation is compacted as it nears this.
    pub context_tokens: Option<u64>,
    /// Steps in a row that only repeat earlier calls and get the same results, after which the
    /// model is asked for its answer without tools. The default is 10; raise it for an agent
    /// that polls. With `u32::MAX`, a repeat is not even remarked on.
    pub max_repeats: u32,
    /// The default for `max_repeats`, if it was asked for, and so must not give way to another value.
    #[serde(skip_serializing_if = "Option::is_none")]
    chosen_repeats: Option<u32>,
}

impl Limits {
    /// Sets [`max_steps`](Self::max_steps).
    pub fn with_max_steps(self, steps: u32) -> Self {
        Self { max_steps: Some(steps), ..self }
    }

    /// Sets [`max_steps_per_message`](Self::max_steps_per_message).
    pub fn with_max_steps_per_message(self, steps: u32) -> Self {
        Self { max_steps_per_message: Some(steps), ..self }
    }

    /// Sets [`max_total_tokens`](Self::max_total_tokens).
    pub fn with_max_total_tokens(self, tokens: u64) -> Self {
        Self { max_total_tokens: Some(tokens), ..self }
    }

    /// Sets [`max_cost_usd`](Self::max_cost_usd).
    pub fn with_max_cost_usd(self, usd: f64) -> Self {
        Self { max_cost_usd: Some(usd), ..self }
    }

    /// Sets [`max_cost_usd_per_day`](Self::max_cost_usd_per_day).
    pub fn with_max_cost_usd_per_day(self, usd: f64) -> Self {
        Self { max_cost_usd_per_day: Some(usd), ..self }
    }

    /// Sets [`deadline`](Self::deadline).
    pub fn with_deadline(self, time: Duration) -> Self {
        Self { deadline: Some(time), ..self }
    }

    /// Sets [`deadline_at`](Self::deadline_at).
    pub fn with_deadline_at(self, moment: Timestamp) -> Self {
        Self { deadline_at: Some(moment), ..self }
    }

    /// The time from `now` to the nearer of the two deadlines, for a run that has `worked` so long.
    pub fn time_left(&self, worked: Duration, now: Timestamp) -> Option<Duration> {
        let of_work = self.deadline.map(|allowed| allowed.saturating_sub(worked));
        of_work.into_iter().chain(self.deadline_at.map(|moment| moment.since(now))).min()
    }

    /// Sets [`max_repeats`](Self::max_repeats), so that it holds against [`or`](Self::or) even if it
    /// is the default.
    pub fn with_max_repeats(self, steps: u32) -> Self {
        let chosen_repeats = (steps == Self::default().max_repeats).then_some(steps);
        Self { max_repeats: steps, chosen_repeats, ..self }
    }

    /// These limits without the agent's daily one, which a copy would keep in force after it is raised.
    pub fn per_run(self) -> Self {
        Self { max_cost_usd_per_day: None, ..self }
    }

    /// These limits, with those of `base` for each that is not set.
    pub fn or(self, base: &Self) -> Self {
        let sets_repeats =
            self.max_repeats != Self::default().max_repeats || self.chosen_repeats.is_some();
        let Self { max_repeats, chosen_repeats, .. } = *if sets_repeats { &self } else { base };
        Self {
            max_steps: self.max_steps.or(base.max_steps),
            max_steps_per_message: self.max_steps_per_message.or(base.max_steps_per_message),
            max_input_tokens: self.max_input_tokens.or(base.max_input_tokens),
            max_output_tokens: self.max_output_tokens.or(base.max_output_tokens),
            max_total_tokens: self.max_total_tokens.or(base.max_total_tokens),
            max_cost_usd: self.max_cost_usd.or(base.max_cost_usd),
            max_cost_usd_per_day: self.max_cost_usd_per_day.or(base.max_cost_usd_per_day),
            deadline: self.deadline.or(base.deadline),
            deadline_at: self.deadline_at.or(base.deadline_at),
            context_tokens: self.context_tokens.or(base.context_tokens),
            max_repeats,
            chosen_repeats,
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_steps: None,
            max_steps_per_message: None,
            max_input_tokens: None,
            max_output_tokens: None,
            max_total_tokens: None,
            max_cost_usd: None,
            max_cost_usd_per_day: None,
            deadline: None,
            deadline_at: None,
            context_tokens: None,
            max_repeats: 10,
            chosen_repeats: None,
        }
    }
}
