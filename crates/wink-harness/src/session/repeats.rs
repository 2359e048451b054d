//! Keeping a program that has lost its memory from doing again what is journalled.

use serde_json::Value;
use wink_core::{Effect, Message, Part, ReplyPart, ToolCall, ToolResult};

use crate::own::Kind;
use crate::wording;

/// The calls of an interrupted turn whose first repeat gets the journal's result.
#[derive(Default)]
pub(super) struct Repeats(Vec<(ToolCall, ToolResult)>);

impl Repeats {
    /// These are the calls that acted on the outside world, and the last that changed anything. To
    /// repeat an earlier change is new work, as when tests are run again after an edit.
    pub(super) fn among(messages: &[Message], effect: impl Fn(&str) -> Effect) -> Self {
        let turn = messages.rsplit(|message| matches!(message, Message::User(_))).next();
        let (mut asked, mut done) = (&[][..], Vec::<(ToolCall, ToolResult)>::new());
        for message in turn.unwrap_or_default() {
            match message {
                Message::Assistant(parts) => asked = parts,
                Message::Tool(result) => {
                    let call = asked.iter().find_map(|part| match part {
                        ReplyPart::Call(call) if call.id == result.call_id => Some(call),
                        _ => None,
                    });
                    // A call that a policy denied has not run, and may be allowed by now.
                    let call = call.filter(|call| {
                        !result.was_not_run && effect(&call.name) != Effect::ReadOnly
                    });
                    if let Some(call) = call {
                        done.pop_if(|(last, _)| {
                            effect(&last.name) == Effect::Transactional
                                || last.name == Kind::Execute.tool()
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
