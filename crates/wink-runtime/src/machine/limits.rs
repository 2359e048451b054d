//! Decisions about steps, time and the size of the conversation.

use std::time::Duration;

use wink_core::ModelErrorKind;

use super::decide::message;
use super::{Action, Machine, Rules};
use crate::journal::Purpose;
use crate::{ErrorDetail, ErrorKind, RunError, wording};

/// How many steps a run takes for one message from its caller, if nothing else limits it.
const DEFAULT_MAX_STEPS: u32 = 200;
/// The extra time that a helper has for its last turn.
const LAST_TURN: Duration = Duration::from_mins(2);
/// How often one step may be compacted and sent again after the provider finds it too long.
const MAX_OVERFLOWS: u32 = 3;

/// What ends a run that would not end by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum StepLimit {
    /// Its budget, or whoever drives it.
    Budget,
    /// It has no limits, so [`DEFAULT_MAX_STEPS`] holds.
    Default,
    /// It is a helper. After so many steps, or at its deadline, it gets a last turn without tools.
    LastTurnAfter(u32),
}

impl Machine {
    /// What takes the place of another request, if the run has used up its steps.
    pub(super) fn at_step_limit(&self, rules: Rules<'_>) -> Option<Action<'static>> {
        let stop = |message: String, detail: ErrorDetail| {
            Some(Action::End(RunError::new(ErrorKind::Budget, message).with_detail(detail)))
        };
        match (rules.step_limit, rules.limits.max_steps_per_message) {
            (StepLimit::LastTurnAfter(last), _) => {
                self.last_turn(Purpose::OutOfSteps).filter(|_| self.steps >= last)
            }
            (_, Some(most)) if self.steps_in_turn >= most => stop(
                format!(
                    "the run reached its `max_steps_per_message` of {most} without an answer: resume \
                     it for as many again"
                ),
                ErrorDetail::MessageStepLimit,
            ),
            (StepLimit::Default, None) if self.steps_in_turn >= DEFAULT_MAX_STEPS => stop(
                format!(
                    "the run has no limits, and took {DEFAULT_MAX_STEPS} steps without an answer: \
                     resume it for as many again, or set `max_steps`"
                ),
                ErrorDetail::DefaultStepLimit,
            ),
            _ => None,
        }
    }

    /// The working time that the run may take in all.
    pub(crate) fn time_allowed(&self, rules: Rules<'_>) -> Option<Duration> {
        let extra = if self.is_last_turn { LAST_TURN } else { Duration::ZERO };
        rules.limits.deadline.map(|time| time.saturating_add(extra))
    }

    /// What to do when the last action ended in `error`.
    pub(crate) fn handle_error(&self, error: RunError, rules: Rules<'_>) -> Action<'static> {
        let is_helper = matches!(rules.step_limit, StepLimit::LastTurnAfter(_));
        let is_late_helper = is_helper && error.kind == ErrorKind::Deadline;
        self.last_turn(Purpose::OutOfTime).filter(|_| is_late_helper).unwrap_or(Action::End(error))
    }

    /// Whether to look for room in the conversation before the next request.
    pub(crate) fn compacts_before_request(&self, rules: Rules<'_>) -> bool {
        rules.compacts && !self.window.is_freshly_compacted()
    }

    fn last_turn(&self, purpose: Purpose) -> Option<Action<'static>> {
        let message = message(purpose, wording::LAST_TURN.into(), None, true);
        (!self.is_last_turn).then_some(Action::Tell(message))
    }
}

impl Rules<'_> {
    /// Whether to compact and ask again, after a step's request has failed so many `times`.
    pub(crate) fn compacts_after(&self, failure: ModelErrorKind, times: u32) -> bool {
        self.compacts && failure == ModelErrorKind::ContextOverflow && times <= MAX_OVERFLOWS
    }
}
