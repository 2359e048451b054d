//! The loop's decisions, with no I/O.
//!
//! The machine's state is a fold of journal entries, and [`Machine::next`] says what to do in that
//! state. The driver does it, journals what happened, and applies that entry in turn.

mod decide;

use wink_core::{
    Content, History, Message, Part, Reply, ReplyPart, StopReason, ToolCall, ToolResult, ToolSpec,
};

pub(crate) use self::decide::{Action, Rules};
use crate::journal::{Entry, Purpose, ToolFinished};
use crate::{ErrorKind, RunError, wording};

/// The most paused replies in a row.
const MAX_PAUSES: u32 = 50;

#[derive(Debug)]
pub(crate) struct Machine {
    history: History,
    tools: Vec<ToolSpec>,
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

#[derive(Debug)]
enum Phase {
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

impl Default for Machine {
    fn default() -> Self {
        Self {
            history: History::new(""),
            tools: Vec::new(),
            phase: Phase::Asking,
            wants_answer: false,
            steps: 0,
            continuations: 0,
            pieces: Vec::new(),
            pauses: 0,
            schema_shown: false,
            repairs: 0,
            retries: 0,
            repeated_steps: 0,
        }
    }
}

impl Machine {
    pub(crate) fn history(&self) -> &History {
        &self.history
    }

    /// The tools that the model has been offered.
    pub(crate) fn tools(&self) -> &[ToolSpec] {
        &self.tools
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
                (self.history, self.tools) = (History::new(prompt.text), prompt.tools);
            }
            Entry::MessageAdded(message) => {
                self.repairs += u32::from(message.purpose == Purpose::Repair);
                self.retries += u32::from(message.purpose == Purpose::Retry);
                if message.purpose == Purpose::Continue {
                    // The next answer is a new one, with its own request for the format and repairs.
                    self.continuations += 1;
                    (self.repairs, self.schema_shown, self.repeated_steps) =
                        (0, self.tools.is_empty(), 0);
                }
                match (message.purpose, &mut self.phase) {
                    (Purpose::Resume, Phase::CutOff(text)) => self.pieces.extend(text.take()),
                    _ => self.pieces.clear(),
                }
                self.schema_shown |= message.shows_schema;
                (self.phase, self.wants_answer) = (Phase::Asking, message.wants_answer);
                self.history.push(Message::User(message.content));
            }
            Entry::ModelReplied(reply) => self.apply_reply(reply),
            Entry::ToolFinished(finished) => self.apply_result(*finished),
            Entry::RunStarted(_)
            | Entry::ModelConsulted(_)
            | Entry::ToolStarted(_)
            | Entry::RunEnded(_) => {}
        }
    }

    fn apply_reply(&mut self, mut reply: Reply) {
        self.steps += 1;
        let calls: Vec<_> = reply.calls().cloned().collect();
        let is_blank = reply.text().trim().is_empty();
        self.pauses = if reply.stop == StopReason::Paused { self.pauses + 1 } else { 0 };
        self.phase = match &reply.stop {
            StopReason::Finished | StopReason::Paused if !calls.is_empty() => {
                (self.retries, self.pieces) = (0, Vec::new());
                self.history.push(Message::Assistant(reply.parts));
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
        if !is_blank || reply.stop == StopReason::Paused && !reply.parts.is_empty() {
            self.history.push(Message::Assistant(reply.parts));
        }
    }

    fn apply_result(&mut self, finished: ToolFinished) {
        let Phase::Calling { calls, done, all_repeats } = &mut self.phase else { return };
        let Some(call) = calls.get(*done) else { return };
        let fatal =
            finished.fatal.then(|| format!("`{}` failed: {}", call.name, finished.content.text()));
        let opened = Some(finished.opened).filter(|text| !text.is_empty());
        let feedback = finished.feedback.iter().map(|given| given.feedback.to_string());
        let notes = opened.into_iter().chain(finished.repeats.map(wording::repeat)).chain(feedback);
        let content = notes.fold(finished.content, |content, note| followed_by(&content, note));
        self.tools.extend(finished.tools);
        let mut result = ToolResult::ok(&call.id, content);
        result.is_error = !finished.ok;
        self.history.push(Message::Tool(result));
        *done += 1;
        *all_repeats &= finished.repeats.is_some();
        if let Some(message) = fatal {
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
