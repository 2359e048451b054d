//! The loop's decisions, with no I/O.
//!
//! The machine's state is a fold of journal entries, and [`Machine::next`] says what to do in that
//! state. The driver does it, journals what happened, and applies that entry in turn.

mod decide;
mod window;

use wink_core::{
    Content, Effect, Message, Part, Reply, ReplyPart, StopReason, ToolCall, ToolResult, ToolSpec,
};

pub(crate) use self::decide::{Action, Rules};
pub(crate) use self::window::Window;
use crate::journal::{Entry, MessageAdded, Purpose, ToolFinished, ToolStarted};
use crate::{ErrorKind, RunError, wording};

/// The most paused replies in a row.
const MAX_PAUSES: u32 = 50;

#[derive(Debug, Default)]
pub(crate) struct Machine {
    window: Window,
    /// The tools that the caller's latest message allows, unless it allows all.
    allowed: Option<Vec<String>>,
    /// Whether the first pending call has begun to act on the outside world.
    intent: Option<ToolStarted>,
    phase: Phase,
    steps: u32,
    /// Whether the latest message asked for the answer, so that no tool may be called.
    wants_answer: bool,
    schema_shown: bool,
    /// How often invalid output has been sent back.
    repairs: u32,
    /// How often a completion check has sent the model back.
    continuations: u32,
    /// The pieces so far of an answer that was cut off.
    pieces: Vec<String>,
    /// Paused replies in a row.
    pauses: u32,
    /// Replies in a row that were empty or cut off.
    retries: u32,
    /// Steps in a row whose calls were all repeats.
    repeated_steps: u32,
}

#[derive(Debug, Default)]
enum Phase {
    #[default]
    Asking,
    Calling {
        calls: Vec<ToolCall>,
        done: usize,
        all_repeats: bool,
    },
    Answered(String),
    Empty,
    /// With the text, unless the reply also had calls.
    CutOff(Option<String>),
    Doomed(RunError),
}

impl Extend<Entry> for Machine {
    fn extend<I: IntoIterator<Item = Entry>>(&mut self, entries: I) {
        entries.into_iter().for_each(|entry| self.apply(entry));
    }
}

impl FromIterator<Entry> for Machine {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut machine = Self::default();
        machine.extend(entries);
        machine
    }
}

impl Machine {
    pub(crate) fn window(&self) -> &Window {
        &self.window
    }

    /// The tools that the model has been offered.
    pub(crate) fn tools(&self) -> &[ToolSpec] {
        self.window.tools()
    }

    pub(crate) fn allowed(&self) -> Option<&[String]> {
        self.allowed.as_deref()
    }

    pub(crate) fn intent(&self) -> Option<&ToolStarted> {
        self.intent.as_ref()
    }

    /// Whether what comes next builds on the latest reply, which must therefore not be summarised.
    pub(crate) fn needs_last_reply(&self) -> bool {
        !self.pending().is_empty() || !self.pieces.is_empty()
    }

    pub(crate) fn steps(&self) -> u32 {
        self.steps
    }

    /// The calls of the latest reply that have no result yet.
    pub(crate) fn pending(&self) -> &[ToolCall] {
        match &self.phase {
            Phase::Calling { calls, done, .. } => &calls[*done..],
            _ => &[],
        }
    }

    /// The place in the latest reply of the first pending call.
    pub(crate) fn next_index(&self) -> usize {
        match self.phase {
            Phase::Calling { done, .. } => done,
            _ => 0,
        }
    }

    pub(crate) fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::PromptRendered(prompt) => {
                self.window.set_prompt(prompt.text, prompt.tools);
                // If the definition has changed, so may the schema have.
                self.schema_shown = false;
            }
            Entry::MessageAdded(message) => self.apply_message(message),
            Entry::ModelReplied(reply) => self.apply_reply(reply),
            Entry::ToolStarted(started) => self.intent = Some(started),
            Entry::ToolFinished(finished) => self.apply_result(*finished),
            Entry::HistoryCompacted(compacted) => {
                self.schema_shown &= compacted.summary.is_none() || self.tools().is_empty();
                self.window.compact(&compacted);
            }
            // The parent may yet retry the call, so the fork must not.
            Entry::RunForked(_) => self.intent.iter_mut().for_each(|i| i.effect = Effect::External),
            Entry::RunEnded(_) => {
                // Once the provider's fault has been reported, a resumption asks again.
                if matches!(&self.phase, Phase::Doomed(error) if error.kind == ErrorKind::Provider)
                {
                    (self.phase, self.pauses) = (Phase::Asking, 0);
                }
            }
            Entry::RunStarted(_)
            | Entry::RunResumed(_)
            | Entry::ModelConsulted(_)
            | Entry::InputRequested(_)
            | Entry::InputGiven(_) => {}
        }
    }

    fn apply_message(&mut self, message: MessageAdded) {
        let MessageAdded { purpose, content, shows_schema, wants_answer, allowed_tools } = message;
        self.repairs += u32::from(purpose == Purpose::Repair);
        self.retries += u32::from(purpose == Purpose::Retry);
        self.continuations += u32::from(purpose == Purpose::Continue);
        if matches!(purpose, Purpose::Continue | Purpose::User) {
            // The next answer is a new one, with its own request for the format and repairs.
            self.schema_shown &= self.tools().is_empty();
            (self.repairs, self.repeated_steps) = (0, 0);
        }
        match (purpose, &mut self.phase) {
            (Purpose::Resume, Phase::CutOff(text)) => self.pieces.extend(text.take()),
            _ => self.pieces.clear(),
        }
        self.schema_shown |= shows_schema;
        (self.phase, self.wants_answer) = (Phase::Asking, wants_answer);
        if matches!(purpose, Purpose::Request | Purpose::User) {
            (self.allowed, self.continuations, self.retries) = (allowed_tools, 0, 0);
            self.window.note_request(&content);
        }
        self.window.push(Message::User(content));
    }

    fn apply_reply(&mut self, mut reply: Reply) {
        self.steps += 1;
        self.window.measure(reply.usage);
        let calls: Vec<_> = reply.calls().cloned().collect();
        let is_blank = reply.text().trim().is_empty();
        self.pauses = if reply.stop == StopReason::Paused { self.pauses + 1 } else { 0 };
        self.phase = match &reply.stop {
            StopReason::Finished | StopReason::Paused if !calls.is_empty() => {
                (self.retries, self.pieces) = (0, Vec::new());
                self.window.push(Message::Assistant(reply.parts));
                self.phase = Phase::Calling { calls, done: 0, all_repeats: true };
                return;
            }
            StopReason::Finished if is_blank && self.pieces.is_empty() => Phase::Empty,
            StopReason::Finished => Phase::Answered(self.pieces.concat() + &reply.text()),
            StopReason::Truncated => {
                let is_answer = calls.is_empty() && !(is_blank && self.pieces.is_empty());
                Phase::CutOff(is_answer.then(|| reply.text().into_owned()))
            }
            StopReason::Paused if self.pauses <= MAX_PAUSES => {
                // The adapter may have trimmed the space that ended it.
                self.pieces.extend((!is_blank).then(|| format!("{} ", reply.text().trim_end())));
                Phase::Asking
            }
            StopReason::Other(reason) => {
                doomed(ErrorKind::Provider, format!("the model stopped early: {reason}"))
            }
            StopReason::Refused => {
                let why = if is_blank { "it gave no reason".into() } else { reply.text() };
                doomed(ErrorKind::Refused, format!("the model refused: {why}"))
            }
            other => doomed(ErrorKind::Provider, format!("the model stopped early: {other:?}")),
        };
        // Providers reject a call that has no result, and a message that has nothing to say.
        if !calls.is_empty() {
            reply.parts.retain(|part| matches!(part, ReplyPart::Text(_)));
        }
        let is_void =
            matches!(&self.phase, Phase::Doomed(error) if error.kind == ErrorKind::Provider);
        if !is_void && (!is_blank || reply.stop == StopReason::Paused && !reply.parts.is_empty()) {
            self.window.push(Message::Assistant(reply.parts));
        }
    }

    fn apply_result(&mut self, finished: ToolFinished) {
        let Phase::Calling { calls, done, all_repeats } = &mut self.phase else { return };
        let Some(call) = calls.get(*done) else { return };
        let fatal =
            finished.fatal.then(|| format!("`{}` failed: {}", call.name, finished.content.text()));
        let opened = Some(finished.opened).filter(|text| !text.is_empty());
        self.window.open(opened.as_deref(), finished.tools);
        self.intent = None;
        let feedback = finished.feedback.iter().map(|given| given.feedback.to_string());
        let notes = finished.arguments.as_deref().map(wording::edited).into_iter().chain(opened);
        let notes = notes.chain(finished.repeats.map(wording::repeat)).chain(feedback);
        let content = notes.fold(finished.content, |content, note| followed_by(&content, note));
        let mut result = ToolResult::ok(&call.id, content);
        result.is_error = !finished.ok;
        self.window.push(Message::Tool(result));
        *done += 1;
        *all_repeats &= finished.repeats.is_some();
        if let Some(message) = fatal {
            // A later message may take the conversation on, so every call needs a result.
            for call in &calls[*done..] {
                self.window.push(Message::Tool(ToolResult::error(&call.id, wording::ABANDONED)));
            }
            self.phase = doomed(ErrorKind::Tool, message);
        } else if *done == calls.len() {
            self.repeated_steps = if *all_repeats { self.repeated_steps + 1 } else { 0 };
            (self.phase, self.wants_answer) = (Phase::Asking, false);
        }
    }
}

fn doomed(kind: ErrorKind, message: String) -> Phase {
    Phase::Doomed(RunError::new(kind, message))
}

fn followed_by(content: &Content, text: String) -> Content {
    content.parts().iter().cloned().chain([Part::Text(text)]).collect()
}
