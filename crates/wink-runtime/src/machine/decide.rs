//! What to do next.
//!
//! The output's schema is never enforced while tools may be called, and a small model is not even shown
//! it then: one that gets both skips the tools and invents its answer. So the model works until it replies
//! without a call, and is then, unless that reply is valid already, asked for the format in a turn
//! without tools.

use serde_json::Value;
use wink_core::{Content, Limits, Request, ToolChoice};

use super::written_call::is_written_call;
use super::{Machine, Phase, StepLimit, followed_by};
use crate::journal::{Entry, MessageAdded, NotRunReason, Purpose, ToolFinished};
use crate::{ErrorKind, RunError, wording};

/// The parts of the definition that decisions depend on.
#[derive(Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent settings")]
pub(crate) struct Rules<'a> {
    pub(crate) limits: &'a Limits,
    pub(crate) step_limit: StepLimit,
    /// Whether the conversation may be compacted. A harness keeps its own.
    pub(crate) compacts: bool,
    /// The schema to request, unless the output is text.
    pub(crate) schema: Option<&'a Value>,
    pub(crate) announce_schema: bool,
    /// Whether to show it from the start, and still ask for it once more before a reply needs repair.
    pub(crate) previews_schema: bool,
    pub(crate) chooses_chapters: bool,
    pub(crate) max_repairs: u32,
    pub(crate) max_resumptions: u32,
    pub(crate) max_continuations: u32,
}

/// What the driver is to do next.
pub(crate) enum Action<'a> {
    /// Send the [request](Machine::request).
    Ask,
    /// Run the next [batch](Machine::batch) of calls.
    Call,
    /// Read the output from this text, or tell the machine why it is [invalid](Machine::invalid).
    CheckOutput(&'a str),
    /// Add this message, by an [interjection](Machine::interjection).
    Tell(MessageAdded),
    /// End the run.
    End(RunError),
}

impl Rules<'_> {
    /// The first message of a run that offers tools or, if `has_tools` is false, none.
    pub(crate) fn opening(
        &self,
        purpose: Purpose,
        request: Content,
        has_tools: bool,
    ) -> MessageAdded {
        let is_announced = self.announce_schema || !has_tools;
        let schema = self.schema.filter(|_| is_announced || self.previews_schema);
        MessageAdded {
            shows_schema: schema.is_some() && is_announced,
            ..message(purpose, request, schema, false)
        }
    }
}

impl Machine {
    pub(crate) fn next(&self, rules: Rules<'_>) -> Action<'_> {
        match self.next_without_limit(rules) {
            Action::Ask => self.at_step_limit(rules).unwrap_or(Action::Ask),
            action => action,
        }
    }

    /// Whether a message that the caller has staged can be added now.
    pub(crate) fn accepts_message(&self, rules: Rules<'_>) -> bool {
        matches!(self.next_without_limit(rules), Action::Ask | Action::CheckOutput(_))
    }

    fn next_without_limit(&self, rules: Rules<'_>) -> Action<'_> {
        let max_repeats = rules.limits.max_repeats.max(1);
        match &self.phase {
            Phase::Failed(error) => Action::End(error.clone()),
            Phase::Answered(text)
                if !self.is_last_turn
                    && is_written_call(text, self.tools(), rules.schema.is_some()) =>
            {
                self.retry(rules)
            }
            Phase::Answered(text) => Action::CheckOutput(text),
            Phase::Blocked => {
                Action::Tell(message(Purpose::Unblock, wording::UNBLOCK.into(), None, false))
            }
            Phase::Calling { .. } => Action::Call,
            Phase::CutOff(Some(_)) if self.pieces.len() < rules.max_resumptions as usize => {
                Action::Tell(message(Purpose::Resume, wording::GO_ON.into(), None, true))
            }
            Phase::Empty | Phase::CutOff(_) => self.retry(rules),
            Phase::Asking if self.is_last_turn => Action::Ask,
            Phase::Asking if self.repeated_steps > max_repeats => {
                let message = format!(
                    "the model only repeated earlier calls for {} steps, and would not answer; if \
                     it is meant to poll, raise `max_repeats`",
                    self.repeated_steps
                );
                Action::End(RunError::new(ErrorKind::Stalled, message))
            }
            Phase::Asking if !self.wants_answer && self.repeated_steps == max_repeats => {
                let text = format!("{} {}", wording::REPEATING, wording::ANSWER_NOW);
                self.force(Purpose::Conclude, &text, rules)
            }
            Phase::Asking => Action::Ask,
        }
    }

    pub(crate) fn request<'a>(&'a self, rules: Rules<'a>) -> Request<'a> {
        let mut request = Request::new(self.window.history());
        request.tools = self.tools();
        // The rest of an answer is not a whole one, so no schema fits it.
        let schema = rules.schema.filter(|_| self.pieces.is_empty());
        if self.tools().is_empty() {
            request.output_schema = schema;
        } else if self.wants_answer {
            (request.tool_choice, request.output_schema) = (ToolChoice::None, schema);
            // An answer that was wrong once is worth a miss of the cache.
            request.favours_cache = self.repairs == 0 && self.retries == 0;
        }
        request
    }

    /// The entries that add the caller's `message`. Calls that are pending get a result, unrun.
    pub(crate) fn interjection(&self, message: MessageAdded) -> Vec<Entry> {
        let skipped =
            if message.purpose == Purpose::User { wording::SKIPPED } else { wording::TOO_LATE };
        let results = (self.next_index()..).take(self.pending().len()).map(|index| {
            let intent = self.intent.as_ref().filter(|intent| intent.index == index);
            let text = if intent.is_some() { wording::IN_DOUBT } else { skipped };
            Entry::ToolFinished(Box::new(ToolFinished {
                index,
                content: text.into(),
                not_run: Some(NotRunReason::Skipped),
                edit: intent.map(|intent| intent.edit.clone()).unwrap_or_default(),
                ..Default::default()
            }))
        });
        results.chain([Entry::MessageAdded(message)]).collect()
    }

    /// The text of the latest reply, if that is an answer.
    pub(crate) fn answer(&self) -> Option<&str> {
        match &self.phase {
            Phase::Answered(text) => Some(text),
            _ => None,
        }
    }

    /// What to do about an answer that is not valid output.
    pub(crate) fn invalid(&self, fault: &str, rules: Rules<'_>) -> Action<'static> {
        if rules.schema.is_some() && !self.schema_shown {
            // The model could not have known the format, so this is not a repair. An attempt at
            // JSON is still told its fault.
            let tried = self.answer().is_some_and(|text| text.contains('{'));
            let text = if tried { &wording::repair(fault) } else { wording::ANSWER_NOW };
            return self.conclude(Purpose::Conclude, text, rules);
        }
        if self.repairs < rules.max_repairs {
            return self.conclude(Purpose::Repair, &wording::repair(fault), rules);
        }
        give_up(self.repairs, fault)
    }

    /// What to do about valid output when a completion check finds `what` left to do.
    pub(crate) fn unfinished(&self, what: &str, rules: Rules<'_>) -> Action<'static> {
        if self.continuations < rules.max_continuations {
            let text = wording::unfinished(what).into();
            return Action::Tell(message(Purpose::Continue, text, None, false));
        }
        let used = self.continuations;
        let message = format!("not done, and `max_continuations` of {used} is used up: {what}");
        Action::End(RunError::new(ErrorKind::Incomplete, message))
    }

    fn retry(&self, rules: Rules<'_>) -> Action<'static> {
        let (text, fault) = match self.phase {
            Phase::CutOff(_) => (wording::CUT_OFF, "the reply was cut off by the output limit"),
            Phase::Answered(_) => {
                let text =
                    if self.wants_answer { wording::ANSWER_NOW } else { wording::WRITTEN_CALL };
                (text, "the reply is a tool call written as text: check the server's tool parser")
            }
            _ => (wording::EMPTY, "the reply is empty"),
        };
        match self.phase {
            Phase::CutOff(_) if self.retries >= rules.max_repairs => {
                let message = format!(
                    "{fault}, which thinking counts against too: raise the setting `max_output_tokens`"
                );
                Action::End(RunError::new(ErrorKind::InvalidOutput, message))
            }
            _ if self.retries >= rules.max_repairs => give_up(self.retries, fault),
            // An empty reply is often a garbled call that the server dropped, so tools go next.
            Phase::Empty if self.retries > 0 => {
                self.force(Purpose::Retry, wording::ANSWER_NOW, rules)
            }
            _ => Action::Tell(message(Purpose::Retry, text.into(), None, self.wants_answer)),
        }
    }

    /// Takes the tools from a model that is getting nowhere.
    fn force(&self, purpose: Purpose, text: &str, rules: Rules<'_>) -> Action<'static> {
        let schema = rules.schema.filter(|_| !self.schema_shown);
        let is_forced = !self.tools().is_empty();
        Action::Tell(MessageAdded { is_forced, ..message(purpose, text.into(), schema, true) })
    }

    fn conclude(&self, purpose: Purpose, text: &str, rules: Rules<'_>) -> Action<'static> {
        let schema = rules.schema.filter(|_| !self.schema_shown);
        Action::Tell(message(purpose, text.into(), schema, true))
    }
}

pub(super) fn message(
    purpose: Purpose,
    content: Content,
    schema: Option<&Value>,
    wants_answer: bool,
) -> MessageAdded {
    let content = match schema {
        Some(schema) => followed_by(&content, wording::format(schema)),
        None => content,
    };
    MessageAdded {
        purpose,
        content,
        shows_schema: schema.is_some(),
        wants_answer,
        is_forced: false,
        allowed_tools: None,
    }
}

fn give_up(attempts: u32, fault: &str) -> Action<'static> {
    let message = format!("no valid output, and `max_repairs` of {attempts} is used up: {fault}");
    Action::End(RunError::new(ErrorKind::InvalidOutput, message))
}
