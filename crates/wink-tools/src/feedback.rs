//! Stock [feedback providers](FeedbackProvider).
//!
//! ```
//! use std::time::Duration;
//!
//! use wink_prompt::{Prompt, Trigger};
//! use wink_tools::feedback;
//!
//! let minute = Duration::from_secs(60);
//! let prompt = Prompt::builder("harbor", "review")
//!     .feedback(Trigger::every(minute), feedback::deadline(2 * minute))
//!     .feedback(Trigger::every_calls(5), feedback::budget())
//!     .feedback(Trigger::every_calls(3), feedback::stall(3));
//! ```

use std::time::Duration;

use wink_prompt::{Feedback, FeedbackProvider, Progress, Severity};
use wink_session::events::ToolInvoked;

/// The budget is nearly spent when less than one part in this many is left.
const LAST_PART: u64 = 5;

/// Enough steps for one more call and an answer.
const LAST_STEPS: u32 = 2;

/// Tells the time left, as a warning once that is `warn_within` or less. It is silent in a run
/// with no deadline.
pub fn deadline(warn_within: Duration) -> impl FeedbackProvider {
    move |progress: &Progress<'_>| {
        let left = progress.deadline?.remaining();
        let summary = format!("Time left: {} (used: {}).", brief(left), brief(progress.elapsed));
        Some(reminder(summary, left <= warn_within))
    }
}

/// Tells the steps and tokens left, as a warning in the last fifth of either, or the last two
/// steps. It is silent in a run with no such limit.
pub fn budget() -> impl FeedbackProvider {
    |Progress { budget, .. }: &Progress<'_>| {
        let is_low = |left: u64, used: u64| left < used.saturating_add(left) / LAST_PART;
        let steps = budget.steps_left().map(|left| {
            let is_low = left <= LAST_STEPS || is_low(left.into(), budget.steps().into());
            (format!("Steps left: {left}."), is_low)
        });
        let tokens = budget
            .tokens_left()
            .map(|left| (format!("Tokens left: {left}."), is_low(left, budget.usage().total())));
        let (parts, lows): (Vec<_>, Vec<_>) = steps.into_iter().chain(tokens).unzip();
        (!parts.is_empty()).then(|| reminder(parts.join(" "), lows.contains(&true)))
    }
}

/// Speaks up when the last `calls` calls, at least two, all failed, or were the same call with
/// the same result.
pub fn stall(calls: usize) -> impl FeedbackProvider {
    let calls = calls.max(2);
    move |progress: &Progress<'_>| {
        let log = progress.state.slice::<ToolInvoked>();
        let last = log.latest().filter(|_| log.len() >= calls)?;
        let tail = || log.iter().rev().take(calls);
        if tail().all(|call| !call.ok) {
            let feedback =
                Feedback::new(Severity::Caution, format!("The last {calls} calls failed."));
            return Some(feedback.suggest("Read the errors, and try another way."));
        }
        let repeats = |call: &ToolInvoked| {
            call.name == last.name && call.arguments == last.arguments && call.result == last.result
        };
        tail().all(repeats).then(|| {
            let summary =
                format!("The same `{}` call gave the same result {calls} times.", last.name);
            Feedback::new(Severity::Caution, summary)
                .suggest("Use that result, try something else, or give your answer.")
        })
    }
}

fn reminder(summary: String, is_urgent: bool) -> Feedback {
    if is_urgent {
        Feedback::new(Severity::Warning, summary).suggest("Finish what matters most, and answer.")
    } else {
        Feedback::new(Severity::Info, summary)
    }
}

fn brief(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds => format!("{} min", seconds / 60),
    }
}
