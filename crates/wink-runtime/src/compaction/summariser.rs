//! Has a model summarise old messages, a part at a time so that each request fits.

use wink_core::StopReason;
use wink_core::{History, Message, Model, ModelError, ModelErrorKind, ReplyPart, Request};

use super::Plan;
use crate::machine::Window;
use crate::wording;

/// How much of a call's arguments or result is shown.
const MAX_EXCERPT_BYTES: usize = 1000;
const MIN_PART_BYTES: usize = 500;
const MAX_SUMMARY_BYTES: usize = 16 << 10;
const BYTES_PER_WORD: usize = 8;

pub(crate) struct Summariser {
    task: String,
    summary: Option<String>,
    text: String,
    part_bytes: usize,
    summary_bytes: usize,
}

impl Summariser {
    pub(crate) fn new(window: &Window, plan: &Plan) -> Self {
        // At three bytes to a token, a part takes half of the room and the summary a sixth.
        let room = usize::try_from(plan.room).unwrap_or(usize::MAX);
        let part_bytes = (room / 2).saturating_mul(3).max(4 * MIN_PART_BYTES);
        let summary_bytes = (part_bytes / 3).min(MAX_SUMMARY_BYTES);
        let task = window.first().map(|first| excerpt(&first.text(), summary_bytes / 2));
        let old = &window.history().messages()[1..plan.how.kept_from];
        Self {
            task: task.unwrap_or_default(),
            summary: window.summary().map(str::to_owned),
            text: old.iter().flat_map(lines).collect::<Vec<_>>().join("\n"),
            part_bytes,
            summary_bytes,
        }
    }

    pub(crate) async fn run(mut self, model: &dyn Model) -> Result<String, ModelError> {
        let mut rest = self.text.as_str();
        let words = self.summary_bytes / BYTES_PER_WORD;
        while !rest.is_empty() {
            let (part, later) = rest.split_at(rest.floor_char_boundary(self.part_bytes));
            let mut history = History::new(wording::SUMMARISE);
            let request = wording::summarise(&self.task, self.summary.as_deref(), part, words);
            history.push(Message::user(request));
            let reply = match model.reply(Request::new(&history)).await {
                Err(error)
                    if error.kind() == ModelErrorKind::ContextOverflow
                        && part.len() > MIN_PART_BYTES =>
                {
                    self.part_bytes = part.len() / 2;
                    continue;
                }
                reply => reply?,
            };
            let text = reply.text();
            let text = if text.trim().is_empty() || reply.stop == StopReason::Refused {
                tracing::info!(
                    event = "history.summary_missing",
                    "the model gave no summary, so an excerpt stands in for it"
                );
                &format!("{}\n{part}", self.summary.unwrap_or_default())
            } else {
                text.trim()
            };
            (self.summary, rest) = (Some(excerpt(text, self.summary_bytes)), later);
        }
        Ok(self.summary.unwrap_or_default())
    }
}

fn lines(message: &Message) -> Vec<String> {
    let said = |part: &ReplyPart| match part {
        ReplyPart::Text(text) => Some(format!("Agent: {text}")),
        ReplyPart::Call(call) => Some(format!(
            "Agent calls {}: {}",
            call.name,
            excerpt(&call.arguments, MAX_EXCERPT_BYTES)
        )),
        _ => None,
    };
    match message {
        Message::User(content) => vec![format!("User: {}", content.text())],
        Message::Assistant(parts) => parts.iter().filter_map(said).collect(),
        Message::Tool(result) => {
            let label = if result.is_error { "Failed" } else { "Result" };
            vec![format!("{label}: {}", excerpt(&result.content.text(), MAX_EXCERPT_BYTES))]
        }
        _ => Vec::new(),
    }
}

/// The start and the end of `text`, in about `bytes`.
fn excerpt(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(bytes / 2);
    let tail = text.ceil_char_boundary(text.len() - bytes / 2);
    format!("{} […] {}", &text[..head], &text[tail..])
}
