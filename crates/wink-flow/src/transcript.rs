//! A stage's conversation, for another to read.

use wink_core::{Message, ReplyPart};

const BYTES_PER_TOKEN: usize = 4;
const CUT: &str = " […]";
/// Rather than cut entries shorter than this, the oldest are left out.
const SHORTEST: usize = 80;

/// Every message of a stage, whatever was compacted. It displays as text.
#[derive(Clone, Debug, Default, PartialEq, derive_more::Display)]
#[display("{}", self.entries().join("\n\n"))]
pub struct Transcript(pub(crate) Vec<Message>);

impl Transcript {
    /// The messages, with whatever the provider or the harness sent beside them.
    pub fn messages(&self) -> &[Message] {
        &self.0
    }

    /// The text in at most `tokens`, at four bytes to a token. It needs no model, so a rerun gives the same.
    ///
    /// The last answer comes first, and the rest is cut to fit: the longest entries, which are mostly
    /// results, and then the oldest.
    pub fn within(&self, tokens: usize) -> String {
        let mut entries = self.entries();
        let budget = tokens.saturating_mul(BYTES_PER_TOKEN);
        let last = cut(&entries.pop().unwrap_or_default(), budget);
        let room = budget - last.len();
        let size = |cap: usize| entries.iter().map(|entry| entry.len().min(cap) + 2).sum::<usize>();
        // The greatest cap that fits, by bisection.
        let mut fits = SHORTEST;
        let mut over = room.max(SHORTEST).saturating_add(1);
        while over - fits > 1 {
            let cap = fits.midpoint(over);
            *(if size(cap) <= room { &mut fits } else { &mut over }) = cap;
        }
        let mut kept = vec![last];
        let mut used = 0;
        for entry in entries.iter().rev().map(|entry| cut(entry, fits)) {
            used += entry.len() + 2;
            if used > room {
                break;
            }
            kept.push(entry);
        }
        kept.reverse();
        kept.join("\n\n")
    }

    fn entries(&self) -> Vec<String> {
        let of_reply = |part: &ReplyPart| match part {
            ReplyPart::Text(text) => Some(format!("Assistant: {text}")),
            ReplyPart::Call(call) => Some(format!("Call: {} {}", call.name, call.arguments)),
            _ => None,
        };
        let entries = self.0.iter().flat_map(|message| match message {
            Message::User(content) => vec![format!("User: {}", content.text())],
            Message::Assistant(parts) => parts.iter().filter_map(of_reply).collect(),
            Message::Tool(result) if result.is_error => {
                vec![format!("Failure: {}", result.content.text())]
            }
            Message::Tool(result) => vec![format!("Result: {}", result.content.text())],
            _ => Vec::new(),
        });
        entries.collect()
    }
}

fn cut(text: &str, bytes: usize) -> String {
    match bytes.checked_sub(CUT.len()) {
        _ if text.len() <= bytes => text.to_owned(),
        Some(room) => format!("{}{CUT}", &text[..text.floor_char_boundary(room)]),
        None => String::new(),
    }
}
