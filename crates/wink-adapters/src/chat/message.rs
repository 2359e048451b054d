//! One message as Chat Completions takes it.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};
use wink_core::{Content, Message, Part, ReplyPart};

use crate::media::is_media;
use crate::settings::Settings;
use crate::wire::{data_url, replayed, replayed_id, replayed_name};
use crate::workaround::{Workaround, Workarounds};

/// What Google documents for a call that Gemini did not make.
const UNSIGNED: &str = "skip_thought_signature_validator";

/// `content` comes last where a cache marker may go into it.
#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub(super) enum WireMessage<'a> {
    User {
        content: WireContent<'a>,
    },
    Assistant {
        content: Option<WireContent<'a>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<WireCall<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_content: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning: Option<&'a Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_details: Option<&'a Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        thinking_blocks: Option<&'a Value>,
    },
    Tool {
        tool_call_id: Cow<'a, str>,
        content: WireContent<'a>,
    },
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum WireContent<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<WirePart<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum WirePart<'a> {
    Text { text: Cow<'a, str> },
    Thinking { thinking: Vec<Self> },
    ImageUrl { image_url: ImageUrl },
    File { file: Value },
}

#[derive(Serialize)]
pub(super) struct ImageUrl {
    url: String,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
pub(super) struct WireCall<'a> {
    id: Cow<'a, str>,
    function: Invocation<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Cow<'a, Value>>,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: String,
    arguments: &'a str,
}

impl<'a> WireMessage<'a> {
    pub(super) fn of(
        message: &'a Message,
        settings: &Settings,
        workarounds: Workarounds,
    ) -> Option<Self> {
        // A marker needs a block, which must not be blank. All text is in blocks then, so that a message
        // stays the same when its marker moves on.
        let text = |content: &'a Content| match content.text() {
            text if !settings.marks_cache(workarounds) => WireContent::Text(text),
            text => {
                let text = if text.trim().is_empty() { "(empty)".into() } else { text };
                WireContent::Parts(vec![WirePart::Text { text }])
            }
        };
        Some(match message {
            Message::User(content) if content.parts().iter().any(is_media) => Self::User {
                content: WireContent::Parts(content.parts().iter().filter_map(wire_part).collect()),
            },
            Message::User(content) => Self::User { content: text(content) },
            Message::Assistant(parts) => Self::reply(parts, settings, workarounds),
            Message::Tool(result) => {
                let tool_call_id = replayed_id(&result.call_id, workarounds);
                Self::Tool { tool_call_id, content: text(&result.content) }
            }
            _ => return None,
        })
    }

    /// A tool message takes only text, and nothing may come between the results of one reply. So the
    /// images and documents in the results that end `messages` follow them, in a message from the user.
    pub(super) fn result_media(messages: &'a [Message]) -> Option<Self> {
        let results = messages.rsplit(|message| !matches!(message, Message::Tool(_))).next();
        let contents =
            results.into_iter().flatten().filter_map(|it| Some(&it.as_result()?.content));
        let media = contents.flat_map(Content::parts).filter(|part| is_media(part));
        let parts: Vec<_> = media.filter_map(wire_part).collect();
        (!parts.is_empty()).then_some(Self::User { content: WireContent::Parts(parts) })
    }

    fn reply(parts: &'a [ReplyPart], settings: &Settings, workarounds: Workarounds) -> Self {
        let mut text = String::new();
        let mut tool_calls = Vec::new();
        let mut extra = None;
        for part in parts {
            match part {
                ReplyPart::Text(more) => text.push_str(more),
                ReplyPart::Call(call) => {
                    let needs_signature =
                        tool_calls.is_empty() && workarounds.has(Workaround::PlaceholderSignature);
                    let unsigned =
                        || Cow::Owned(json!({"google": {"thought_signature": UNSIGNED}}));
                    tool_calls.push(WireCall {
                        id: replayed_id(&call.id, workarounds),
                        function: Invocation {
                            name: replayed_name(call),
                            arguments: replayed(call),
                        },
                        extra_content: extra
                            .take()
                            .map(Cow::Borrowed)
                            .or_else(|| needs_signature.then(unsigned)),
                    });
                }
                _ => extra = settings.own(part).and_then(|data| data.get("extra_content")),
            }
        }
        let own = |name| parts.iter().find_map(|part| settings.own(part)?.get(name));
        let field = |name| own(name).filter(|_| !workarounds.has(Workaround::NoReasoning));
        let echoed = |name| field(name).filter(|_| settings.echoes_reasoning);
        let blank = workarounds.has(Workaround::BlankReasoning).then_some("");
        let content = match echoed("thinking").and_then(Value::as_str) {
            Some(thought) => {
                let thinking =
                    WirePart::Thinking { thinking: vec![WirePart::Text { text: thought.into() }] };
                let said = (!text.is_empty()).then(|| WirePart::Text { text: text.into() });
                Some(WireContent::Parts([thinking].into_iter().chain(said).collect()))
            }
            // Content may be null only beside calls.
            None => {
                (!text.is_empty() || tool_calls.is_empty()).then(|| WireContent::Text(text.into()))
            }
        };
        Self::Assistant {
            content,
            tool_calls,
            reasoning_content: echoed("reasoning_content").and_then(Value::as_str).or(blank),
            reasoning: echoed("reasoning"),
            reasoning_details: field("reasoning_details"),
            thinking_blocks: field("thinking_blocks"),
        }
    }
}

fn wire_part(part: &Part) -> Option<WirePart<'_>> {
    match part {
        Part::Text(text) => Some(WirePart::Text { text: text.into() }),
        Part::Image(image) => Some(WirePart::ImageUrl {
            image_url: ImageUrl { url: data_url(&image.media_type, &image.base64) },
        }),
        Part::Document(it) => {
            let file =
                json!({"filename": it.name, "file_data": data_url(&it.media_type, &it.base64)});
            Some(WirePart::File { file })
        }
        _ => None,
    }
}
