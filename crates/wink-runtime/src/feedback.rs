//! Keeps each feedback provider's count, and consults those that are due.

use std::panic::{AssertUnwindSafe, catch_unwind};

use wink_core::Timestamp;
use wink_prompt::{Feedback, FeedbackProvider, Progress, Trigger};

pub(crate) struct FeedbackSchedule<'a>(Vec<Scheduled<'a>>);

struct Scheduled<'a> {
    trigger: Trigger,
    provider: &'a dyn FeedbackProvider,
    /// The calls since its last feedback, and when that was.
    calls: u32,
    last: Option<Timestamp>,
}

impl<'a> FeedbackSchedule<'a> {
    pub(crate) fn new(
        providers: impl Iterator<Item = (Trigger, &'a dyn FeedbackProvider)>,
    ) -> Self {
        let scheduled = |(trigger, provider)| Scheduled { trigger, provider, calls: 0, last: None };
        Self(providers.map(scheduled).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Counts a call of the past, after which the providers at `spoke` gave feedback.
    pub(crate) fn recall(&mut self, spoke: impl Iterator<Item = usize>, at: Timestamp) {
        self.0.iter_mut().for_each(|scheduled| scheduled.calls = scheduled.calls.saturating_add(1));
        for index in spoke {
            if let Some(scheduled) = self.0.get_mut(index) {
                (scheduled.calls, scheduled.last) = (0, Some(at));
            }
        }
    }

    /// Counts one call, and gives the feedback for it, each with its provider's index.
    pub(crate) fn after_call(
        &mut self,
        progress: &Progress<'_>,
        now: Timestamp,
    ) -> Vec<(usize, Feedback)> {
        let given = self.0.iter_mut().enumerate().filter_map(|(index, scheduled)| {
            scheduled.calls = scheduled.calls.saturating_add(1);
            if !scheduled
                .trigger
                .is_due(scheduled.calls, scheduled.last.map(|last| now.since(last)))
            {
                return None;
            }
            let feedback = catch_unwind(AssertUnwindSafe(|| scheduled.provider.feedback(progress)));
            let feedback = feedback.inspect_err(|_| {
                tracing::error!(
                    event = "feedback.provider_panicked",
                    index,
                    "a feedback provider panicked"
                )
            });
            let feedback = feedback.ok()??;
            (scheduled.calls, scheduled.last) = (0, Some(now));
            Some((index, feedback))
        });
        given.collect()
    }
}
