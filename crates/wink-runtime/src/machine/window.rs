//! What the model sees: its size, and what must outlast compaction.

use std::sync::{Arc, OnceLock};

use wink_core::{Content, History, Message, Part, ReplyPart, ToolResult, ToolSpec, Usage};

use crate::journal::HistoryCompacted;
use crate::wording;

pub(crate) const BYTES_PER_TOKEN: u64 = 4;
/// Code and JSON have shorter tokens than prose.
pub(crate) const BYTES_PER_DENSE_TOKEN: u64 = 3;
/// What an image and the framing of a message count for.
const IMAGE_BYTES: u64 = 6000;
const FRAME_BYTES: u64 = 32;
/// A result no longer than this is not worth clearing, and often says what was done.
const MAX_UNCLEARED_BYTES: u64 = 200;

#[derive(Clone, Debug, Default)]
pub(crate) struct Window {
    history: History,
    tools: Vec<ToolSpec>,
    /// The size of the tools, once it has been needed.
    tool_bytes: OnceLock<usize>,
    /// The size of the messages.
    bytes: u64,
    /// The provider's count of the latest request, and the size of its messages.
    measured: Option<(u64, u64)>,
    /// The caller's first message and latest one, and the sections that calls have opened. The
    /// place of each is 0 once compaction has moved it into the first message.
    first: Option<Content>,
    latest: Option<(usize, Content)>,
    opened: Vec<(usize, String)>,
    /// The places of the results that are never cleared, in order.
    spared: Vec<usize>,
    summary: Option<String>,
    compacted_len: Option<usize>,
}

impl Window {
    pub(crate) fn history(&self) -> &History {
        &self.history
    }

    pub(crate) fn tools(&self) -> &[ToolSpec] {
        &self.tools
    }

    pub(crate) fn first(&self) -> Option<&Content> {
        self.first.as_ref()
    }

    pub(crate) fn summary(&self) -> Option<&str> {
        self.summary.as_deref()
    }

    /// Whether nothing has been added since the last compaction.
    pub(crate) fn is_freshly_compacted(&self) -> bool {
        self.compacted_len == Some(self.history.messages().len())
    }

    /// The tokens of the next request: by the provider's last count, but never under one for every
    /// four bytes, as some servers drop input without a word.
    pub(crate) fn tokens(&self) -> u64 {
        let by_size = (self.prompt_bytes() + self.bytes) / BYTES_PER_TOKEN;
        let by_count = |(tokens, bytes): (u64, u64)| {
            tokens.saturating_add((self.bytes - bytes) / BYTES_PER_TOKEN)
        };
        self.measured.map_or(0, by_count).max(by_size)
    }

    /// The same with a margin, for a limit on cost.
    pub(crate) fn most_tokens(&self) -> u64 {
        let unmeasured = |(tokens, bytes): (u64, u64)| (tokens, self.bytes - bytes);
        let (tokens, bytes) =
            self.measured.map_or((0, self.prompt_bytes() + self.bytes), unmeasured);
        tokens.saturating_add(bytes / BYTES_PER_DENSE_TOKEN).max(self.tokens())
    }

    /// The tokens of the instructions and the tools, which no compaction shrinks.
    pub(crate) fn prompt_tokens(&self) -> u64 {
        self.prompt_bytes() / BYTES_PER_TOKEN
    }

    pub(crate) fn message_bytes(&self) -> u64 {
        self.bytes
    }

    fn prompt_bytes(&self) -> u64 {
        let tools =
            self.tools.iter().map(|tool| serde_json::to_vec(tool).map_or(0, |json| json.len()));
        (self.history.instructions().len() + self.tool_bytes.get_or_init(|| tools.sum())) as u64
    }

    pub(crate) fn size(message: &Message) -> u64 {
        let written = |part: &ReplyPart| match part {
            ReplyPart::Text(text) => text.len() as u64,
            ReplyPart::Call(call) => FRAME_BYTES + (call.name.len() + call.arguments.len()) as u64,
            _ => 0,
        };
        FRAME_BYTES
            + match message {
                Message::User(content) | Message::Tool(ToolResult { content, .. }) => size(content),
                Message::Assistant(parts) => parts.iter().map(written).sum(),
                _ => 0,
            }
    }

    pub(super) fn set_prompt(&mut self, text: Arc<str>, tools: Vec<ToolSpec>) {
        self.history = History::rewritten(text, self.history.messages().to_vec());
        // The new text shows whatever is open.
        (self.tools, self.opened, self.measured) = (tools, Vec::new(), None);
        self.tool_bytes.take();
    }

    pub(super) fn push(&mut self, message: Message) {
        self.bytes += Self::size(&message);
        self.history.push(message);
    }

    /// Adds `text` to the caller's latest message, which no model has been sent yet.
    pub(super) fn add_to_unsent(&mut self, text: String) {
        let Some((Message::User(last), earlier)) = self.history.messages().split_last() else {
            return;
        };
        self.bytes += text.len() as u64;
        let longer = super::followed_by(last, text);
        let mut history = History::new(self.history.instructions());
        for message in earlier {
            history.push(message.clone());
        }
        history.push(Message::User(longer.clone()));
        self.history = history;
        match &mut self.latest {
            Some((_, latest)) => *latest = longer,
            None => self.first = Some(longer),
        }
    }

    /// Takes the `usage` of a reply to the conversation as it stands.
    pub(super) fn measure(&mut self, usage: Option<Usage>) {
        self.measured = usage.map(|usage| (usage.total_input(), self.bytes)).or(self.measured);
    }

    /// Notes that the next message is the caller's.
    pub(super) fn note_request(&mut self, content: &Content) {
        match self.first {
            None => self.first = Some(content.clone()),
            Some(_) => self.latest = Some((self.history.messages().len(), content.clone())),
        }
    }

    /// Notes that the next message is a result which no call could bring back.
    pub(super) fn spare(&mut self) {
        self.spared.push(self.history.messages().len());
    }

    /// The number of replies from this place on.
    pub(crate) fn replies_from(&self, at: usize) -> u32 {
        let later = self.history.messages().iter().skip(at);
        later.map(|message| u32::from(matches!(message, Message::Assistant(_)))).sum()
    }

    /// Notes what the next message opens.
    pub(super) fn open(&mut self, text: Option<&str>, tools: Vec<ToolSpec>) {
        self.opened.extend(text.map(|text| (self.history.messages().len(), text.to_owned())));
        if !tools.is_empty() {
            self.tools.extend(tools);
            self.tool_bytes.take();
        }
    }

    pub(crate) fn compact(&mut self, how: &HistoryCompacted) {
        let Some((_, rest)) = self.history.messages().split_first() else { return };
        let (old, kept) = rest.split_at(how.kept_from.saturating_sub(1).min(rest.len()));
        let removed = if how.summary.is_some() { old.len() } else { 0 };
        for (at, _) in &mut self.opened {
            let is_intact = *at > old.len() && how.max_result_bytes.is_none();
            *at = if is_intact { *at - removed } else { 0 };
        }
        self.latest.iter_mut().for_each(|(at, _)| *at = at.saturating_sub(removed));
        self.summary = how.summary.clone().or(self.summary.take());

        self.spared =
            self.spared.iter().filter(|at| **at > removed).map(|at| at - removed).collect();

        let is_spared = |at| self.spared.binary_search(&at).is_ok();
        let old = (1..).zip(&old[removed..]);
        let old =
            old.map(|(at, message)| shrunk(message, |c| cleared(c).filter(|_| !is_spared(at))));
        let kept = kept.iter().map(|message| shrunk(message, |c| cut(c, how.max_result_bytes?)));
        let messages: Vec<_> =
            [self.head(&how.reminders)].into_iter().chain(old).chain(kept).collect();
        (self.bytes, self.measured) = (messages.iter().map(Self::size).sum(), None);
        self.compacted_len = Some(messages.len());
        self.history = History::rewritten(self.history.instructions(), messages);
    }

    /// The first message, followed by all that must not be forgotten.
    fn head(&self, reminders: &[String]) -> Message {
        let opened = self.opened.iter().filter(|(at, _)| *at == 0).map(|(_, text)| text.clone());
        let notes = opened.chain(self.summary().map(wording::summary));
        let notes = notes.chain(reminders.iter().map(|text| wording::reminder(text)));
        let mut parts = self.first.as_ref().map_or(&[][..], Content::parts).to_vec();
        parts.extend(notes.map(Part::Text));
        if let Some((0, latest)) = &self.latest {
            parts.push(Part::Text(wording::LATEST_REQUEST.to_owned()));
            parts.extend_from_slice(latest.parts());
        }
        Message::User(parts.into_iter().collect())
    }
}

fn size(content: &Content) -> u64 {
    let size = |part: &Part| match part {
        Part::Text(text) => text.len() as u64,
        // Most of a PDF is fonts and drawing.
        Part::Document(document) => IMAGE_BYTES + document.base64.len() as u64 / 20,
        _ => IMAGE_BYTES,
    };
    content.parts().iter().map(size).sum()
}

/// `message`, with what `shrink` makes of its content if it is a result.
fn shrunk(message: &Message, shrink: impl Fn(&Content) -> Option<Content>) -> Message {
    let mut message = message.clone();
    if let Message::Tool(result) = &mut message
        && let Some(content) = shrink(&result.content)
    {
        result.content = content;
    }
    message
}

fn cleared(content: &Content) -> Option<Content> {
    (size(content) > MAX_UNCLEARED_BYTES).then(|| wording::CLEARED.into())
}

fn cut(content: &Content, bytes: usize) -> Option<Content> {
    (size(content) > bytes as u64).then(|| {
        let text = content.text();
        let head = &text[..text.floor_char_boundary(bytes)];
        let is_whole = head.len() == text.len();
        let note = if is_whole {
            wording::MEDIA_CUT.to_owned()
        } else {
            wording::cut(head.len(), text.len())
        };
        format!("{head}\n{note}").into()
    })
}
