//! An agent file's `[feedback]` tables.

use std::num::NonZeroU32;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use wink_prompt::{Feedback, Progress, PromptBuilder, Severity, Trigger};
use wink_tools::feedback::{budget, deadline, stall};

use crate::values::Seconds;

const DEADLINE_INTERVAL: Duration = Duration::from_secs(30);
const DEADLINE_WARNING: Duration = Duration::from_mins(2);
/// Often enough that one of the last two steps gets the warning.
const BUDGET_CALLS: u32 = 2;
const STALL_CALLS: u16 = 3;
const REMINDER_CALLS: u32 = 10;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table, such as `[feedback.budget]`")]
pub(crate) struct Providers {
    /// Tells the model how much time is left.
    deadline: Option<Deadline>,
    /// Tells the model how many steps and tokens are left.
    budget: Option<Budget>,
    /// Tells the model when its calls keep failing or repeating.
    stall: Option<Stall>,
    /// Repeats your own text to the model.
    reminders: Vec<Reminder>,
}

// The two keys of a trigger are repeated, since serde cannot refuse unknown keys when it flattens.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[feedback.deadline]` table")]
struct Deadline {
    /// The number of tool calls between reports.
    every_calls: Option<NonZeroU32>,
    /// The time between reports. Default: 30, unless `every_calls` is set.
    every_seconds: Option<Seconds>,
    /// With this much time left, reports become warnings. Default: 120, or a fifth of
    /// `deadline_seconds` if that is less.
    warn_seconds: Option<Seconds>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[feedback.budget]` table")]
struct Budget {
    /// The number of tool calls between reports. Default: 2, unless `every_seconds` is set.
    every_calls: Option<NonZeroU32>,
    /// The time between reports.
    every_seconds: Option<Seconds>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[feedback.stall]` table")]
struct Stall {
    /// The number of tool calls between warnings. Default: `after_calls`, unless `every_seconds` is
    /// set.
    every_calls: Option<NonZeroU32>,
    /// The time between warnings.
    every_seconds: Option<Seconds>,
    /// How many failed or identical calls in a row cause a warning, at least 2. Default: 3.
    after_calls: Option<u16>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[[feedback.reminders]]` table")]
struct Reminder {
    /// The number of tool calls between reminders. Default: 10, unless `every_seconds` is set.
    every_calls: Option<NonZeroU32>,
    /// The time between reminders.
    every_seconds: Option<Seconds>,
    /// The text that the model is shown.
    text: String,
}

impl Providers {
    /// `allowed` is the run's deadline, if the file sets one.
    pub(crate) fn apply(
        &self,
        mut builder: PromptBuilder,
        allowed: Option<Seconds>,
    ) -> PromptBuilder {
        if let Some(Deadline { every_calls, every_seconds, warn_seconds }) = self.deadline {
            let when = trigger(every_calls, every_seconds, Trigger::every(DEADLINE_INTERVAL));
            let usual = allowed.map_or(DEADLINE_WARNING, |all| DEADLINE_WARNING.min(all.0 / 5));
            let warning = warn_seconds.map_or(usual, |seconds| seconds.0);
            builder = builder.feedback(when, deadline(warning));
        }
        if let Some(Budget { every_calls, every_seconds }) = self.budget {
            let when = trigger(every_calls, every_seconds, Trigger::every_calls(BUDGET_CALLS));
            builder = builder.feedback(when, budget());
        }
        if let Some(Stall { every_calls, every_seconds, after_calls }) = self.stall {
            let calls = after_calls.unwrap_or(STALL_CALLS);
            let when = trigger(every_calls, every_seconds, Trigger::every_calls(calls.into()));
            builder = builder.feedback(when, stall(calls.into()));
        }
        for Reminder { every_calls, every_seconds, text } in &self.reminders {
            let when = trigger(*every_calls, *every_seconds, Trigger::every_calls(REMINDER_CALLS));
            let reminder = Feedback::new(Severity::Info, text.trim());
            builder = builder.feedback(when, move |_: &Progress<'_>| Some(reminder.clone()));
        }
        builder
    }
}

fn trigger(calls: Option<NonZeroU32>, seconds: Option<Seconds>, default: Trigger) -> Trigger {
    match (calls.map(|calls| Trigger::every_calls(calls.get())), seconds) {
        (Some(counted), Some(seconds)) => counted.or_every(seconds.0),
        (None, Some(seconds)) => Trigger::every(seconds.0),
        (counted, None) => counted.unwrap_or(default),
    }
}
