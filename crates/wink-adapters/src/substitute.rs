//! The history that is sent in place of the caller's, when a server cannot go on with that one.
//!
//! It lives in the caller's history between requests, so that each request begins with the one before. Caches
//! and signed reasoning both depend on that.

use wink_core::{History, Message, ModelErrorKind, ReplyPart};

use crate::fault::RequestError;
use crate::media::Refused;

/// How servers refuse reasoning that was sealed for another conversation, account or region.
const STALE_REASONING: [&str; 6] = [
    "`thinking` block",
    "bound to a different conversation",
    "encrypted content",
    "corrupted thought signature",
    "invalid thought signature",
    "thought signature is not valid",
];
const BAD_CALL: &str = "Your last reply could not be read, so nothing ran. Write it again, with a \
                        tool's exact name and arguments that are valid JSON.";

/// What a history can go without.
#[derive(Clone, Copy)]
pub(crate) enum Omission {
    Reasoning,
    Media(Refused),
}

impl Omission {
    /// What `fault` may object to in `sent`, if it has any such thing.
    pub(crate) fn after(fault: &RequestError, sent: &History) -> Option<Self> {
        if is_stale(fault) && sent.messages().iter().any(|it| without_reasoning(it) != *it) {
            return Some(Self::Reasoning);
        }
        Refused::by(fault, sent).map(Self::Media)
    }
}

pub(crate) struct Substitute {
    model: String,
    /// How many of the caller's messages it stands for.
    covers: usize,
    /// What is refused in later messages too, if the server has stated a limit.
    limit: Option<Refused>,
    pub(crate) history: History,
}

impl Substitute {
    pub(crate) fn of(history: &History, model: &str) -> Self {
        let covers = history.messages().len();
        Self { model: model.to_owned(), covers, limit: None, history: history.clone() }
    }

    /// The one that `model` last answered, with the messages since. Their media get a try of their own,
    /// unless they are past a limit that is known.
    pub(crate) fn kept_in(history: &History, model: &str) -> Option<Box<Self>> {
        let mut kept = history.take_encoded::<Self>().filter(|kept| kept.model == model)?;
        for message in history.messages().get(kept.covers..)? {
            kept.history
                .push(kept.limit.map_or_else(|| message.clone(), |it| it.left_out_of(message)));
        }
        kept.covers = history.messages().len();
        Some(kept)
    }

    /// Leaves out `omission`, and says what that is.
    pub(crate) fn leave_out(&mut self, omission: Omission) -> &'static str {
        match omission {
            Omission::Reasoning => {
                self.rewrite(without_reasoning);
                "without the reasoning so far"
            }
            Omission::Media(refused) => {
                self.limit =
                    matches!(refused, Refused::Beyond(_)).then_some(refused).or(self.limit);
                self.rewrite(|message| refused.left_out_of(message));
                "without the tools' images and PDFs that it may mean"
            }
        }
    }

    /// Tells the model of its bad call, unless it has just been told. One that does not sample would write
    /// the same each time.
    pub(crate) fn remind(&mut self) {
        let reminder = Message::user(BAD_CALL);
        if self.history.messages().last() != Some(&reminder) {
            self.history.push(reminder);
        }
    }

    fn rewrite(&mut self, change: impl Fn(&Message) -> Message) {
        let messages = self.history.messages().iter().map(change).collect();
        self.history = History::rewritten(self.history.instructions(), messages);
    }
}

/// Whether `fault` is about the reasoning that was sent back.
pub(crate) fn is_stale(fault: &RequestError) -> bool {
    let said = fault.detail.to_lowercase();
    fault.kind == ModelErrorKind::BadRequest && STALE_REASONING.iter().any(|it| said.contains(it))
}

fn without_reasoning(message: &Message) -> Message {
    let mut message = message.clone();
    if let Message::Assistant(parts) = &mut message {
        parts.retain(|part| !matches!(part, ReplyPart::Opaque(_)));
    }
    message
}
