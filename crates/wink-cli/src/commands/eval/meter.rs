//! An eval's progress on stderr: a bar on a terminal, and elsewhere a line for each tenth.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use wink_agents::evals::Progress;

use crate::terminal::{counted, note};

pub(super) struct Meter {
    bar: ProgressBar,
    passed: AtomicUsize,
    errors: AtomicUsize,
    reused: AtomicUsize,
    is_shown: bool,
}

/// A bar with no length yet. It is hidden unless it `is_shown` and stderr is a terminal.
pub(in crate::commands) fn bar(is_shown: bool) -> ProgressBar {
    let bar = if is_shown { ProgressBar::no_length() } else { ProgressBar::hidden() };
    if let Ok(style) = ProgressStyle::with_template("{spinner} {bar:30} {elapsed} {wide_msg}") {
        bar.set_style(style);
    }
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(120));
    }
    bar
}

impl Meter {
    pub(super) fn new(is_shown: bool) -> Self {
        let [passed, errors, reused] = [0; 3].map(AtomicUsize::new);
        Self { bar: bar(is_shown), passed, errors, reused, is_shown }
    }

    pub(super) fn advance(&self, &Progress { done, total, result, is_reused, .. }: &Progress<'_>) {
        let tally = |count: &AtomicUsize, is_one: bool| {
            count.fetch_add(is_one.into(), Ordering::Relaxed) + usize::from(is_one)
        };
        let passed = tally(&self.passed, result.passed);
        let errors = tally(&self.errors, result.error.is_some());
        tally(&self.reused, is_reused);
        let line = || format!("{done}/{total} runs: {passed} passed, {}", counted(errors, "error"));
        if !self.bar.is_hidden() {
            self.bar.set_length(total as u64);
            self.bar.set_position(done as u64);
            self.bar.set_message(line());
        } else if self.is_shown && done * 10 / total > (done - 1) * 10 / total {
            note(line());
        }
    }

    /// Clears the bar. Gives a note if any result is not from today's work.
    pub(super) fn finish(&self) -> Option<String> {
        self.bar.finish_and_clear();
        let reused = Some(self.reused.load(Ordering::Relaxed)).filter(|count| *count > 0)?;
        Some(format!(
            "note: reused {}; --fresh runs them again, as is needed after a change to a remote \
             service, or to a file that a script loads",
            counted(reused, "stored run")
        ))
    }
}
