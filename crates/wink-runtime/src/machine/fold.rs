//! How a message, a reply or a result moves the machine on.

use crate::Refusal;
use wink_core::{Message, Reply, ReplyPart, StopReason, ToolResult};

use super::{Machine, Phase, followed_by};
use crate::journal::{MessageAdded, NotRunReason, Purpose, ToolFinished};
use crate::{ErrorKind, RunError, wording};

/// The most paused replies in a row.
const MAX_PAUSES: u32 = 50;

impl Machine {
    pub(super) fn apply_message(&mut self, message: MessageAdded) {
        let MessageAdded { purpose, content, shows_schema, wants_answer, allowed_tools, .. } =
            message;
        self.repairs += u32::from(purpose == Purpose::Repair);
        self.retries += u32::from(purpose == Purpose::Retry);
        self.continuations += u32::from(purpose == Purpose::Continue);
        if matches!(purpose, Purpose::Continue | Purpose::Unblock | Purpose::User) {
            // The next answer is a new one, with its own request for the format and repairs.
            self.schema_shown &= self.tools().is_empty();
            (self.repairs, self.repeated_steps) = (0, 0);
        }
        match (purpose, &mut self.phase) {
            (Purpose::Resume, Phase::CutOff(text)) => self.pieces.extend(text.take()),
            _ => self.pieces.clear(),
        }
        self.schema_shown |= shows_schema;
        self.is_last_turn = matches!(purpose, Purpose::OutOfSteps | Purpose::OutOfTime);
        (self.phase, self.wants_answer) = (Phase::Asking, wants_answer);
        if matches!(purpose, Purpose::Request | Purpose::User) {
            (self.allowed, self.continuations, self.retries) = (allowed_tools, 0, 0);
            self.steps_in_turn = 0;
            self.window.note_request(&content);
        }
        self.window.push(Message::User(content));
    }

    pub(super) fn apply_reply(&mut self, mut reply: Reply) {
        self.steps += 1;
        self.steps_in_turn += 1;
        self.questions.clear();
        self.window.measure(reply.usage.map(|usage| usage.since(reply.failed_usage)));
        if self.is_last_turn {
            reply.parts.retain(|part| !matches!(part, ReplyPart::Call(_)));
            if reply.text().trim().is_empty() {
                reply.parts.push(ReplyPart::Text(wording::NO_ANSWER.to_owned()));
            }
            reply.stop = StopReason::Finished;
        }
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
                failed(ErrorKind::Provider, format!("the model stopped early: {reason}"))
            }
            StopReason::Refused => {
                let why = if is_blank { "it gave no reason".into() } else { reply.text() };
                failed(ErrorKind::Refused, format!("the model refused: {why}"))
            }
            other => failed(ErrorKind::Provider, format!("the model stopped early: {other:?}")),
        };
        // Providers reject a call that has no result, and a message that has nothing to say.
        if !calls.is_empty() {
            reply.parts.retain(|part| matches!(part, ReplyPart::Text(_)));
        }
        let is_void =
            matches!(&self.phase, Phase::Failed(error) if error.kind == ErrorKind::Provider);
        if !is_void && (!is_blank || reply.stop == StopReason::Paused && !reply.parts.is_empty()) {
            self.window.push(Message::Assistant(reply.parts));
        }
    }

    pub(super) fn apply_result(&mut self, finished: ToolFinished) {
        let Phase::Calling { calls, done, all_repeats } = &mut self.phase else { return };
        let Some(call) = calls.get(*done) else { return };
        let fatal =
            finished.fatal.then(|| format!("`{}` failed: {}", call.name, finished.content.text()));
        let opened = Some(finished.opened).filter(|text| !text.is_empty());
        self.window.open(opened.as_deref(), finished.tools);
        let is_personal = finished.edit.is_personal() || self.questions.contains(done);
        if is_personal || finished.not_run.is_some_and(|why| why != NotRunReason::Refused) {
            self.window.spare();
        }
        let is_refused = finished.not_run.is_some() || finished.refusal == Some(Refusal::Policy);
        let had_started = self.intent.take().is_some();
        let feedback = finished.feedback.iter().map(|given| given.feedback.to_string());
        let edited = if finished.edit.is_rewritten { wording::rewritten } else { wording::edited };
        let notes = finished.edit.arguments.as_deref().map(edited).into_iter().chain(opened);
        let repeat = if finished.is_near_repeat { wording::near_repeat } else { wording::repeat };
        let notes = notes.chain(finished.repeats.map(repeat)).chain(feedback);
        let content = notes.fold(finished.unstored.unwrap_or(finished.content), |content, note| {
            followed_by(&content, note)
        });
        let mut result = ToolResult::ok(&call.id, content);
        result.is_error = !finished.ok;
        result.was_not_run = is_refused && !had_started;
        self.window.push(Message::Tool(result));
        *done += 1;
        *all_repeats &= finished.repeats.is_some();
        if let Some(message) = fatal {
            // A later message may take the conversation on, so every call needs a result.
            for call in &calls[*done..] {
                let mut result = ToolResult::error(&call.id, wording::ABANDONED);
                result.was_not_run = true;
                self.window.push(Message::Tool(result));
            }
            self.phase = failed(ErrorKind::Tool, message);
        } else if *done == calls.len() {
            self.repeated_steps = if *all_repeats { self.repeated_steps + 1 } else { 0 };
            (self.phase, self.wants_answer) = (Phase::Asking, false);
        }
    }
}

fn failed(kind: ErrorKind, message: String) -> Phase {
    Phase::Failed(RunError::new(kind, message))
}
