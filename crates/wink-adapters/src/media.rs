//! Which images and PDFs of tool results a server has refused.
//!
//! Nothing says for sure beforehand whether a model can see. And what a tool returned stays in the history,
//! where it would fail every later request.

use wink_core::{History, Message, ModelErrorKind, Part};

use crate::fault::{Cause, RequestError};

const NOTE: &str = "[The file is left out, since the model's server refused it.]";

/// How servers say that their model takes no images at all.
const BLIND: [&str; 6] = [
    "not support image",
    "not support multimodal",
    "support image input",
    "image input is not supported",
    "not a multimodal",
    "image_url is only supported",
];

#[derive(Clone, Copy)]
pub(crate) enum Refused {
    /// The server does not say which.
    Any,
    /// The images with a side longer than this.
    Beyond(usize),
}

impl Refused {
    /// The media of `sent` that may have caused `fault`, if it has any.
    pub(crate) fn by(fault: &RequestError, sent: &History) -> Option<Self> {
        let may_be_media = match (fault.kind, fault.cause) {
            (ModelErrorKind::BadRequest, Cause::Status(_) | Cause::Reported) => true,
            // As llama.cpp and Ollama answer.
            (_, Cause::Status(500)) => fault.detail.contains("image"),
            _ => false,
        };
        let results = || sent.messages().iter().filter_map(Message::as_result);
        let is_sent =
            |it: &Self| results().flat_map(|it| it.content.parts()).any(|part| it.has(part));
        let stated = stated_side(&fault.detail).map(Self::Beyond);
        stated.into_iter().chain([Self::Any]).find(|it| may_be_media && is_sent(it))
    }

    fn has(self, part: &Part) -> bool {
        match (self, part) {
            (Self::Any, _) => is_media(part),
            (Self::Beyond(most), Part::Image(it)) => {
                it.longest_side().is_none_or(|side| side > most)
            }
            _ => false,
        }
    }

    /// `message` with a note in place of each of these.
    pub(crate) fn left_out_of(self, message: &Message) -> Message {
        let mut message = message.clone();
        if let Message::Tool(result) = &mut message
            && result.content.parts().iter().any(is_media)
        {
            let shown = |part: &Part| {
                if self.has(part) { Part::Text(NOTE.to_owned()) } else { part.clone() }
            };
            result.content = result.content.parts().iter().map(shown).collect();
        }
        message
    }
}

pub(crate) fn is_media(part: &Part) -> bool {
    matches!(part, Part::Image(_) | Part::Document(_))
}

/// The limit in a message such as "exceed max allowed size: 2000 pixels". It is 0 for a model that cannot see.
fn stated_side(message: &str) -> Option<usize> {
    let message = message.to_lowercase();
    if BLIND.iter().any(|phrase| message.contains(phrase)) {
        return Some(0);
    }
    message.rsplit_once(" pixels")?.0.rsplit(' ').next()?.replace(',', "").parse().ok()
}
