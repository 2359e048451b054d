//! Advice that reaches a model while it works.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wink_core::{Budget, Deadline};
use wink_session::{SliceKind, Snapshot, Stored};

/// Looks at a run after a tool call, and may have something to tell the model. A closure is one.
/// It is synchronous and changes nothing; one that panics says nothing.
pub trait FeedbackProvider: Send + Sync + 'static {
    /// The feedback to append to the call's result, if there is any.
    fn feedback(&self, progress: &Progress<'_>) -> Option<Feedback>;
}

impl<F: Fn(&Progress<'_>) -> Option<Feedback> + Send + Sync + 'static> FeedbackProvider for F {
    fn feedback(&self, progress: &Progress<'_>) -> Option<Feedback> {
        self(progress)
    }
}

/// How a run is going.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The state, whose `ToolInvoked` log ends with the call that has just finished.
    pub state: &'a Snapshot,
    /// The steps and tokens spent and left.
    pub budget: &'a Budget,
    /// The deadline, if there is one.
    pub deadline: Option<&'a Deadline>,
    /// How long the run has worked.
    pub elapsed: Duration,
}

impl<'a> Progress<'a> {
    /// A run that has just started and has no deadline.
    pub fn new(state: &'a Snapshot, budget: &'a Budget) -> Self {
        Self { state, budget, deadline: None, elapsed: Duration::ZERO }
    }
}

/// When a provider is consulted: after any call that finds one of the conditions met. They count
/// from its last feedback, so one that had nothing to say is asked again after the next call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trigger {
    calls: Option<u32>,
    interval: Option<Duration>,
}

impl Trigger {
    /// Every `calls` tool calls.
    pub fn every_calls(calls: u32) -> Self {
        Self { calls: Some(calls), interval: None }
    }

    /// After the first call, and then once `interval` has passed.
    pub fn every(interval: Duration) -> Self {
        Self { calls: None, interval: Some(interval) }
    }

    /// Also as [`every`](Self::every).
    #[must_use]
    pub fn or_every(self, interval: Duration) -> Self {
        Self { interval: Some(interval), ..self }
    }

    /// Whether it is due `calls` calls and `time` after the last feedback. `time` is `None` if
    /// there has been none.
    pub fn is_due(&self, calls: u32, time: Option<Duration>) -> bool {
        self.calls.is_some_and(|every| calls >= every)
            || self.interval.is_some_and(|every| time.is_none_or(|time| time >= every))
    }
}

/// How much feedback matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// Worth knowing.
    Info,
    /// Worth a change of course.
    Caution,
    /// The run will fail or stop unless the model acts.
    Warning,
}

/// Advice for the model. It is also kept in a log slice, and delivered to subscribers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct Feedback {
    /// How much it matters.
    pub severity: Severity,
    /// The point, in a sentence.
    pub summary: String,
    /// What was seen.
    pub observations: Vec<String>,
    /// What to do.
    pub suggestions: Vec<String>,
}

impl Feedback {
    /// Feedback that is only a `summary`.
    pub fn new(severity: Severity, summary: impl Into<String>) -> Self {
        Self {
            severity,
            summary: summary.into(),
            observations: Vec::new(),
            suggestions: Vec::new(),
        }
    }

    /// Adds something that was seen.
    pub fn observe(mut self, observation: impl Into<String>) -> Self {
        self.observations.push(observation.into());
        self
    }

    /// Adds something to do.
    pub fn suggest(mut self, suggestion: impl Into<String>) -> Self {
        self.suggestions.push(suggestion.into());
        self
    }
}

impl Stored for Feedback {
    const NAME: &'static str = "wink.feedback";
    const KIND: SliceKind = SliceKind::Log;
}

impl fmt::Display for Feedback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[Feedback: {:?}] {}", self.severity, self.summary)?;
        self.observations.iter().try_for_each(|seen| write!(f, "\n- {seen}"))?;
        self.suggestions.iter().try_for_each(|advice| write!(f, "\n-> {advice}"))
    }
}
