//! The loop's decisions, with no I/O.
//!
//! The machine's state is a fold of journal entries, and [`Machine::next`] says what to do in that
//! state. The driver does it, journals what happened, and applies that entry in turn.

mod decide;
mod fold;
mod limits;
#[cfg(test)]
mod tests;
mod window;
mod written_call;

use wink_core::{Content, Effect, Part, ToolCall, ToolSpec};

pub(crate) use self::decide::{Action, Rules};
pub(crate) use self::limits::StepLimit;
pub(crate) use self::window::{BYTES_PER_DENSE_TOKEN, BYTES_PER_TOKEN, Window};
use crate::journal::{Entry, ToolStarted};
use crate::{ErrorDetail, ErrorKind, RunError};

#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub(crate) struct Machine {
    window: Window,
    /// The tools that the caller's latest message allows, unless it allows all.
    allowed: Option<Vec<String>>,
    /// Whether the first pending call has begun to act on the outside world.
    intent: Option<ToolStarted>,
    /// The places of the latest reply's calls that put a question to a person.
    questions: Vec<usize>,
    phase: Phase,
    steps: u32,
    /// The steps since the caller last spoke, or the run last stopped at a limit.
    steps_in_turn: u32,
    /// Whether the latest message asked for the answer, so that no tool may be called.
    wants_answer: bool,
    /// Whether the next reply ends the run, whatever it holds.
    is_last_turn: bool,
    has_baseline: bool,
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
    /// The run has ended, as the model said that its work is blocked.
    Blocked,
    Empty,
    /// With the text, unless the reply also had calls.
    CutOff(Option<String>),
    Failed(RunError),
}

/// Which other calls a call may run beside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Concurrency {
    Exclusive,
    Read,
    /// A read under a policy, which must see what earlier calls did. It can only start a batch.
    GuardedRead,
    Delegation,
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

    /// Whether the checks have looked at the untouched files.
    pub(crate) fn has_baseline(&self) -> bool {
        self.has_baseline
    }

    pub(crate) fn is_last_turn(&self) -> bool {
        self.is_last_turn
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

    /// How many of the pending calls start together: a run of reads, or a run of delegations.
    pub(crate) fn batch(&self, concurrency: impl Fn(&ToolCall) -> Concurrency) -> usize {
        let mut kinds = self.pending().iter().map(concurrency);
        let joining = match kinds.next() {
            None => return 0,
            Some(Concurrency::Exclusive) => return 1,
            Some(Concurrency::Read | Concurrency::GuardedRead) => Concurrency::Read,
            Some(Concurrency::Delegation) => Concurrency::Delegation,
        };
        1 + kinds.take_while(|kind| *kind == joining).count()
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
            Entry::RunForked(_) => {
                self.intent.iter_mut().for_each(|intent| intent.effect = Effect::External);
                self.steps_in_turn = 0;
            }
            Entry::RunEnded(ended) => {
                match ended.error.map(|error| (error.kind, error.detail)) {
                    Some((ErrorKind::Budget, _)) => self.steps_in_turn = 0,
                    Some((_, Some(ErrorDetail::WorkBlocked))) => self.phase = Phase::Blocked,
                    _ => {}
                }
                // Once the provider's fault has been reported, a resumption asks again.
                if matches!(&self.phase, Phase::Failed(error) if error.kind == ErrorKind::Provider)
                {
                    (self.phase, self.pauses) = (Phase::Asking, 0);
                }
            }
            Entry::RunResumed(config) => {
                self.allowed = config.allowed_tools.or(self.allowed.take());
            }
            Entry::InputRequested(asked) => {
                self.questions.extend(asked.request.question.and(asked.index));
            }
            Entry::CheckFinished(checked) => {
                self.has_baseline |= checked.is_baseline;
                if let Some(note) = checked.note.filter(|_| self.steps == 0) {
                    self.window.add_to_unsent(note);
                }
            }
            Entry::RunStarted(_)
            | Entry::ModelConsulted(_)
            | Entry::InputGiven(_)
            | Entry::InputPostponed(_)
            | Entry::ChildSpent(_)
            | Entry::FlowNoted(_) => {}
        }
    }
}

fn followed_by(content: &Content, text: String) -> Content {
    content.parts().iter().cloned().chain([Part::Text(text)]).collect()
}
