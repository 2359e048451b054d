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
}

impl Meter {
    pub(super) fn new() -> Self {
        let bar = ProgressBar::no_length();
        if let Ok(style) = ProgressStyle::with_template("{spinner} {bar:30} {elapsed} {wide_msg}") {
            bar.set_style(style);
        }
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self { bar, passed: AtomicUsize::new(0), errors: AtomicUsize::new(0) }
    }

    pub(super) fn advance(&self, &Progress { done, total, result, .. }: &Progress<'_>) {
        let tally = |count: &AtomicUsize, is_one: bool| {
            count.fetch_add(is_one.into(), Ordering::Relaxed) + usize::from(is_one)
        };
        let (passed, errors) =
            (tally(&self.passed, result.passed), tally(&self.errors, result.error.is_some()));
        let line = || format!("{done}/{total} runs: {passed} passed, {}", counted(errors, "error"));
        if !self.bar.is_hidden() {
            self.bar.set_length(total as u64);
            self.bar.set_position(done as u64);
            self.bar.set_message(line());
        } else if done * 10 / total > (done - 1) * 10 / total {
            note(line());
        }
    }

    pub(super) fn finish(&self) {
        self.bar.finish_and_clear();
    }
}
