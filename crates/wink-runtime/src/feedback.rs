//! Keeps each feedback provider's count, and consults those that are due.

use std::panic::{AssertUnwindSafe, catch_unwind};

use wink_core::Timestamp;
use wink_prompt::{Feedback, FeedbackProvider, Progress, Trigger};

#[derive(Default)]
pub(crate) struct FeedbackSchedule<'a> {
    providers: Vec<(Trigger, &'a dyn FeedbackProvider)>,
    /// One for each provider.
    counts: Vec<Count>,
}

#[derive(Clone, Default)]
struct Count {
    /// The calls since its last feedback, and when that was.
    calls: u32,
    last: Option<Timestamp>,
}

impl<'a> FeedbackSchedule<'a> {
    /// Has it consult `providers`. If it has counts already, those must be theirs.
    pub(crate) fn attach(
        &mut self,
        providers: impl Iterator<Item = (Trigger, &'a dyn FeedbackProvider)>,
    ) {
        self.providers = providers.collect();
        self.counts.resize(self.providers.len(), Count::default());
    }

    /// Only its counts.
    pub(crate) fn detached(self) -> FeedbackSchedule<'static> {
        FeedbackSchedule { providers: Vec::new(), counts: self.counts }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.providers.is_empty()
    }

    /// Counts a call of the past, after which the providers at `spoke` gave feedback.
    pub(crate) fn recall(&mut self, spoke: impl Iterator<Item = usize>, at: Timestamp) {
        self.counts.iter_mut().for_each(|count| count.calls = count.calls.saturating_add(1));
        for index in spoke {
            if let Some(count) = self.counts.get_mut(index) {
                *count = Count { calls: 0, last: Some(at) };
            }
        }
    }

    /// Counts one call, and gives the feedback for it, each with its provider's index.
    pub(crate) fn after_call(
        &mut self,
        progress: &Progress<'_>,
        now: Timestamp,
    ) -> Vec<(usize, Feedback)> {
        let all = self.providers.iter().zip(&mut self.counts).enumerate();
        let given = all.filter_map(|(index, ((trigger, provider), count))| {
            count.calls = count.calls.saturating_add(1);
            if !trigger.is_due(count.calls, count.last.map(|last| now.since(last))) {
                return None;
            }
            let feedback = catch_unwind(AssertUnwindSafe(|| provider.feedback(progress)));
            let feedback = feedback.inspect_err(|_| {
                tracing::error!(
                    event = "feedback.provider_panicked",
                    index,
                    "a feedback provider panicked"
                );
            });
            let feedback = feedback.ok()??;
            *count = Count { calls: 0, last: Some(now) };
            Some((index, feedback))
        });
        given.collect()
    }
}
