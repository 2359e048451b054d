//! Keeping a restarted program from repeating the calls that are already journalled.

use serde_json::Value;
use wink_core::{Effect, Message, Part, ReplyPart, ToolCall, ToolResult};

use crate::kind::ToolKind;
use crate::wording;

/// The calls of an interrupted turn whose first repeat gets the journal's result.
#[derive(Default)]
pub(super) struct Repeats(Vec<(ToolCall, ToolResult)>);

impl Repeats {
    /// These are the calls that acted on the outside world, and the last that changed anything. To
    /// repeat an earlier change is new work, as when tests are run again after an edit.
    pub(super) fn among(messages: &[Message], effect: impl Fn(&str) -> Effect) -> Self {
        let turn = messages.rsplit(|message| matches!(message, Message::User(_))).next();
        let mut asked = &[][..];
        let mut done = Vec::<(ToolCall, ToolResult)>::new();
        for message in turn.unwrap_or_default() {
            match message {
                Message::Assistant(parts) => asked = parts,
                Message::Tool(result) => {
                    let mut calls = asked.iter().filter_map(ReplyPart::as_call);
                    let call = calls.find(|call| call.id == result.call_id);
                    // A call that a policy denied has not run, and may be allowed by now.
                    let call = call.filter(|call| {
                        !result.was_not_run && effect(&call.name) != Effect::ReadOnly
                    });
                    if let Some(call) = call {
                        done.pop_if(|(last, _)| {
                            effect(&last.name) == Effect::Transactional
                                || last.name == ToolKind::Execute.tool()
                        });
                        done.push((call.clone(), result.clone()));
                    }
                }
                _ => {}
            }
        }
        Self(done)
    }

    pub(super) fn take(&mut self, call: &ToolCall) -> Option<ToolResult> {
        let at = self.0.iter().position(|(earlier, _)| is_same(earlier, call))?;
        let (_, mut result) = self.0.remove(at);
        let note = [Part::Text(wording::REPEATED.to_owned())];
        result.content = note.into_iter().chain(result.content.parts().iter().cloned()).collect();
        Some(result)
    }
}

/// The order of keys does not count.
pub(super) fn is_same(call: &ToolCall, other: &ToolCall) -> bool {
    let arguments = |call: &ToolCall| call.arguments.parse::<Value>().ok();
    call.name == other.name && arguments(call) == arguments(other)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a restarted program's `send` is answered from the journal, where it had `result`.
    fn is_answered_by(result: ToolResult) -> bool {
        let call = ToolCall::new("1", "send", "{}");
        let messages =
            [Message::Assistant(vec![ReplyPart::Call(call.clone())]), Message::Tool(result)];
        Repeats::among(&messages, |_| Effect::External).take(&call).is_some()
    }

    #[test]
    fn whether_a_call_ran_does_not_depend_on_the_words_of_its_result() {
        assert!(is_answered_by(ToolResult::error("1", "Denied: the bank said no")));
        let mut refused = ToolResult::error("1", "Not now.");
        refused.was_not_run = true;
        assert!(!is_answered_by(refused));
    }
}
