//! Going on without the images and PDFs of tool results, when a server refuses them.
//!
//! Nothing says beforehand whether a model can see. And what a tool returned stays in the history, where
//! it would fail every later request.

use wink_core::{History, Message, ModelErrorKind, Part};

use crate::fault::{Cause, RequestError};

const NOTE: &str = "[The file is left out, since the model's server refused it.]";

/// What is sent in place of a history. It lives in that history between requests.
pub(crate) struct WithoutMedia {
    model: String,
    pub(crate) history: History,
}

impl WithoutMedia {
    /// `sent` without the media of its tool results, if it has any and they may have caused `fault`.
    pub(crate) fn after(fault: &RequestError, model: &str, sent: &History) -> Option<Box<Self>> {
        let may_be_media = match (fault.kind, fault.cause) {
            (ModelErrorKind::BadRequest, Cause::Status(_) | Cause::Reported) => true,
            // As llama.cpp and Ollama answer.
            (_, Cause::Status(500)) => fault.detail.contains("image"),
            _ => false,
        };
        let results = sent.messages().iter().filter_map(Message::as_result);
        if !may_be_media || !results.flat_map(|it| it.content.parts()).any(is_media) {
            return None;
        }
        let mut messages = sent.messages().iter().map(stripped);
        let carried = messages.by_ref().take(sent.carried()).collect();
        let mut history = History::rewritten(sent.instructions(), carried);
        messages.for_each(|message| history.push(message));
        Some(Box::new(Self { model: model.to_owned(), history }))
    }

    /// The one that `model` last answered, with the messages since. Their media get a try of their own.
    pub(crate) fn kept_in(history: &History, model: &str) -> Option<Box<Self>> {
        let mut kept = history.take_encoded::<Self>().filter(|kept| kept.model == model)?;
        for message in history.messages().get(kept.history.messages().len()..)? {
            kept.history.push(message.clone());
        }
        Some(kept)
    }
}

pub(crate) fn is_media(part: &Part) -> bool {
    matches!(part, Part::Image(_) | Part::Document(_))
}

fn stripped(message: &Message) -> Message {
    let mut message = message.clone();
    if let Message::Tool(result) = &mut message {
        let shown =
            |part: &Part| if is_media(part) { Part::Text(NOTE.to_owned()) } else { part.clone() };
        result.content = result.content.parts().iter().map(shown).collect();
    }
    message
}
