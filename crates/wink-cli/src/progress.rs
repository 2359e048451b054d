//! What a run is doing, on stderr: a line for each event, and on a terminal a live one below them.

use std::io::{self, IsTerminal};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use wink_agents::prompt::Feedback;
use wink_agents::runtime::{ChildEvent, ChildProgress, Run, SentBack, Summary};
use wink_agents::session::events::{Compacted, ModelReplied, PromptRendered, Resumed, Retry};
use wink_agents::session::events::{StepStarted, TextStreamed, ToolInvoked, ToolStarted};
use wink_agents::verify::Baseline;

use crate::terminal::{counted, note, preview};

/// How much of the streamed text the live line shows.
const TAIL_CHARS: usize = 48;

pub(crate) struct Progress {
    model: String,
    started: Instant,
    /// The live line, on a terminal.
    bar: Option<ProgressBar>,
    tokens: u64,
    tail: String,
    is_resumed: bool,
}

/// A [`Progress`] that a run's subscribers share.
#[derive(Clone)]
pub(crate) struct Watcher(Arc<Mutex<Progress>>);

impl Watcher {
    pub(crate) fn new(model: &str) -> Self {
        let (model, started, tail) = (model.to_owned(), Instant::now(), String::new());
        let progress = Progress { model, started, bar: None, tokens: 0, tail, is_resumed: false };
        Self(Arc::new(Mutex::new(progress)))
    }

    pub(crate) fn watch<O>(&self, run: Run<O>) -> Run<O> {
        run.on(self.handler(Progress::run_started))
            .on(self.handler(Progress::run_resumed))
            .on(self.handler(Progress::compacted))
            .on(self.handler(Progress::baseline_taken))
            .on(self.handler(Progress::step_started))
            .on(self.handler(Progress::text_streamed))
            .on(self.handler(Progress::retrying))
            .on(self.handler(Progress::model_replied))
            .on(self.handler(Progress::tool_started))
            .on(self.handler(Progress::tool_finished))
            .on(self.handler(Progress::feedback_given))
            .on(self.handler(Progress::sent_back))
            .on(self.handler(Progress::child))
    }

    /// Takes the live line away until the run next does something, to make room for a prompt.
    pub(crate) fn pause(&self) {
        self.0.lock().hide();
    }

    pub(crate) fn finish(&self, summary: &Summary) {
        self.handler(Progress::run_ended)(summary);
    }

    fn handler<E>(&self, handle: fn(&mut Progress, &E)) -> impl Fn(&E) + use<E> {
        let progress = Arc::clone(&self.0);
        move |event| handle(&mut progress.lock(), event)
    }
}

impl Progress {
    fn run_started(&mut self, event: &PromptRendered) {
        // A resumed run renders its prompt again if the agent has changed.
        if !self.is_resumed {
            self.line(&format!("run {} on {}", event.run, self.model));
        }
    }

    fn run_resumed(&mut self, Resumed { run, steps, .. }: &Resumed) {
        self.is_resumed = true;
        self.line(&format!("run {run} resumed on {} after {}", self.model, counted(steps, "step")));
    }

    fn compacted(&mut self, event: &Compacted) {
        self.line(&compaction(Some(event)));
    }

    fn baseline_taken(&mut self, Baseline(baseline): &Baseline) {
        self.line(&format!("baseline: {}", baseline.report.result_line));
    }

    fn step_started(&mut self, event: &StepStarted) {
        self.tail.clear();
        self.show(event.step, "waiting for the model".to_owned());
    }

    fn text_streamed(&mut self, event: &TextStreamed) {
        let Some(bar) = &self.bar else { return };
        self.tail.push_str(&event.text);
        let start = self.tail.char_indices().rev().nth(TAIL_CHARS - 1).map_or(0, |(at, _)| at);
        self.tail.drain(..start);
        bar.set_message(preview(&self.tail, TAIL_CHARS));
    }

    fn retrying(&mut self, Retry { attempt, wait, error, .. }: &Retry) {
        self.tail.clear();
        let wait = if wait.is_zero() { String::new() } else { format!(" in {wait:.1?}") };
        self.line(&format!("retrying{wait} (attempt {attempt}): {error}"));
    }

    fn model_replied(&mut self, event: &ModelReplied) {
        self.tokens = event.usage.total();
        if self.bar.is_none() {
            note(format_args!("step {}: replied ({})", event.step, self.totals()));
        }
    }

    fn tool_started(&mut self, event: &ToolStarted) {
        let line = format!("{} {}", event.call.name, preview(&event.call.arguments, 80));
        self.show(event.step, line);
    }

    fn tool_finished(&mut self, event: &ToolInvoked) {
        self.line(&format!("step {}: {}", event.step, finished_call(event)));
    }

    fn feedback_given(&mut self, feedback: &Feedback) {
        self.line(&format!("feedback: {}", preview(&feedback.summary, 200)));
    }

    fn sent_back(&mut self, SentBack { step, reason, .. }: &SentBack) {
        self.line(&format!(
            "step {step}: not done, so the model goes on: {}",
            preview(reason, 160)
        ));
    }

    /// A line that is indented by the child's depth. Siblings' lines mingle, so each has its name.
    fn child(&mut self, ChildEvent { run, name, depth, progress, .. }: &ChildEvent) {
        let progress = match progress {
            ChildProgress::Started(model) => format!("run {run} on {model}"),
            ChildProgress::Called(call) => format!("step {}: {}", call.step, finished_call(call)),
            ChildProgress::Retrying(retry) => format!("retrying: {}", retry.error),
            ChildProgress::Ended(it) => {
                let steps = counted(it.steps, "step");
                let tokens = counted(it.usage.total(), "token");
                format!("{} after {steps} ({tokens})", it.status)
            }
            _ => return,
        };
        let mark = run.as_str().get(run.as_str().len().saturating_sub(4)..).unwrap_or_default();
        let indent = "  ".repeat(*depth as usize);
        self.line(&format!("{indent}{} #{mark}: {progress}", preview(name, 40)));
    }

    fn run_ended(&mut self, summary: &Summary) {
        self.hide();
        self.tokens = summary.usage.total();
        let steps = counted(summary.steps + summary.child_steps, "step");
        let totals = self.totals();
        self.line(&format!("run {} {} after {steps} ({})", summary.id, summary.status, totals));
        summary.winner.iter().for_each(|winner| self.line(&format!("winner: {winner}")));
    }

    fn totals(&self) -> String {
        format!("{}, {:.1} s", counted(self.tokens, "token"), self.started.elapsed().as_secs_f64())
    }

    fn hide(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }

    fn show(&mut self, step: u32, activity: String) {
        self.bar = self.bar.take().or_else(|| live_line(self.started.elapsed()));
        if let Some(bar) = &self.bar {
            bar.set_prefix(format!("step {step} · {}", counted(self.tokens, "token")));
            bar.set_message(activity);
        }
    }

    fn line(&self, text: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| note(text)),
            None => note(text),
        }
    }
}

fn live_line(elapsed: Duration) -> Option<ProgressBar> {
    static CAN_REDRAW: LazyLock<bool> = LazyLock::new(|| {
        io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
    });
    if !*CAN_REDRAW {
        return None;
    }
    let style = ProgressStyle::with_template("{spinner:.cyan} {prefix} · {elapsed} · {wide_msg}");
    let bar = ProgressBar::new_spinner().with_style(style.ok()?).with_elapsed(elapsed);
    bar.enable_steady_tick(Duration::from_millis(120));
    Some(bar)
}

pub(crate) fn finished_call(event: &ToolInvoked) -> String {
    let name = preview(&event.name, 64);
    let arguments = preview(&event.arguments, 80);
    let failure = || format!("failed: {}", preview(&event.result.text(), 120));
    format!("{name} {arguments} {}", if event.ok { "ok".to_owned() } else { failure() })
}

pub(crate) fn compaction(event: Option<&Compacted>) -> String {
    let Some(Compacted { tokens_before, tokens_after, summarised, .. }) = event else {
        return "there is nothing to compact".to_owned();
    };
    if tokens_after >= tokens_before {
        return format!(
            "compaction gained nothing: about {tokens_before} tokens are now {tokens_after}"
        );
    }
    // An excerpt stands in for a summary that the model did not give, so none is promised.
    let how = if *summarised { "shortening old messages" } else { "clearing old tool output" };
    format!("compacted from about {tokens_before} to {tokens_after} tokens, by {how}")
}
