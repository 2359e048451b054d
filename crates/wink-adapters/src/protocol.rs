//! The three protocols, each an encoder and a decoder.

use bytes::Bytes;
use wink_core::Request;

use crate::exchange::Decoder;
use crate::reply::Turn;
use crate::settings::Settings;
use crate::workaround::Workarounds;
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

    /// The protocol of the vendor whose models are named like `model`, wherever it is served.
    pub(crate) fn of(model: &str) -> Self {
        let name = model.rsplit('/').next().unwrap_or(model).to_lowercase();
        let numbered = |prefix| {
            name.strip_prefix(prefix).is_some_and(|rest: &str| rest.starts_with(char::is_numeric))
        };
        if name.contains("claude") {
            Self::Messages
        } else if numbered("gpt-") || numbered("o") {
            Self::Responses
        } else {
            Self::Chat
        }
    }

    /// Whether `model` is named like one of those that the protocol was made for.
    pub(crate) fn is_native(self, model: &str) -> bool {
        Self::of(model) == if self == Self::Messages { Self::Messages } else { Self::Responses }
    }

    pub(crate) fn encode(
        self,
        settings: &Settings,
        request: Request<'_>,
        workarounds: Workarounds,
    ) -> Result<Bytes> {
        match self {
            Self::Chat => chat::encode(settings, request, workarounds),
            Self::Responses => responses::encode(settings, request, workarounds),
            Self::Messages => messages::encode(settings, request, workarounds),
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
