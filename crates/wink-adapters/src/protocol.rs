//! The three protocols, each an encoder and a decoder.

use bytes::Bytes;
use wink_core::Request;

use crate::exchange::Decoder;
use crate::reply::Turn;
use crate::settings::Settings;
use crate::{Result, chat, messages, responses};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Protocol {
    Chat,
    Responses,
    Messages,
}

impl Protocol {
    /// The path below a base URL.
    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Chat => "chat/completions",
            Self::Responses => "responses",
            Self::Messages => "v1/messages",
        }
    }

    /// Whether `model` is named like one of the vendor's own, wherever it is served.
    pub(crate) fn is_native(self, model: &str) -> bool {
        let name = model.rsplit('/').next().unwrap_or(model);
        let numbered = |prefix| {
            name.strip_prefix(prefix).is_some_and(|rest: &str| rest.starts_with(char::is_numeric))
        };
        match self {
            Self::Chat | Self::Responses => numbered("gpt-") || numbered("o"),
            Self::Messages => name.contains("claude"),
        }
    }

    pub(crate) fn encode(self, settings: &Settings, request: Request<'_>) -> Result<Bytes> {
        match self {
            Self::Chat => chat::encode(settings, request),
            Self::Responses => responses::encode(settings, request),
            Self::Messages => messages::encode(settings, request),
        }
    }

    pub(crate) fn decoder<'a>(self, turn: Turn<'a>) -> Box<dyn Decoder + 'a> {
        match self {
            Self::Chat => Box::new(chat::ChatDecoder::new(turn)),
            Self::Responses => Box::new(responses::ResponsesDecoder::new(turn)),
            Self::Messages => Box::new(messages::MessagesDecoder::new(turn)),
        }
    }
}
