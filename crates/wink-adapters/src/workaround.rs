//! Changes to a request that get it past a server which refuses something optional.
//!
//! One is tried only if the refusal names its subject, and is kept only if a reply follows. So an error
//! about something else costs no feature. A setting of the author's is never dropped to make a request pass.

use wink_core::ModelErrorKind;

use crate::fault::{Cause, RequestError};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Workaround {
    LooseSchemas,
    /// Any JSON object is asked for, in place of a schema.
    JsonMode,
    NoOutputFormat,
    NoCacheKey,
    NoCacheMarkers,
    NoUsageOption,
    /// The default cap only. The author's stays.
    LowerCap,
    OtherCapName,
    /// Another model's calls get the empty reasoning or the placeholder signature that this one demands.
    BlankReasoning,
    PlaceholderSignature,
    NoReasoning,
    ShortCallIds,
    /// Mistral takes no message from the user straight after a result.
    ReplyAfterResults,
}

const FORMAT_WORDS: &[&str] = &[
    "response_format",
    "json_schema",
    "output_config",
    "text.format",
    "structured output",
    "structured_output",
    "response mime type",
    "json mode",
];
const STRICT_WORDS: &[&str] = &[
    "strict",
    "grammar",
    "too complex",
    "invalid schema",
    "optional parameters",
    "union types",
    "structured_outputs",
];

/// Each, in the order in which they are tried, with the words that call for it and what a person is told.
const ALL: [(Workaround, &[&str], &str); 13] = [
    (Workaround::LooseSchemas, STRICT_WORDS, "without strict schemas"),
    (Workaround::JsonMode, FORMAT_WORDS, "with JSON mode in place of a schema"),
    (Workaround::NoOutputFormat, FORMAT_WORDS, "with the output's format in words only"),
    (Workaround::NoCacheKey, &["prompt_cache_key"], "without a cache key"),
    (Workaround::NoCacheMarkers, &["cache_control", "prompt caching"], "without cache markers"),
    (Workaround::NoUsageOption, &["stream_options"], "without asking for usage"),
    (Workaround::LowerCap, &["max_tokens"], "with a lower output cap"),
    (Workaround::OtherCapName, &["max_completion_tokens"], "with the output cap's other name"),
    (
        Workaround::BlankReasoning,
        &["passed back", "reasoning_content is missing", "missing `reasoning_content`"],
        "with empty reasoning on earlier calls",
    ),
    (
        Workaround::PlaceholderSignature,
        &["thought_signature", "thought signature"],
        "with unsigned calls marked as such",
    ),
    (
        Workaround::NoReasoning,
        &[
            "'reasoning'",
            "\"reasoning\"",
            ".reasoning",
            "reasoning_content",
            "reasoning_details",
            "thinking_blocks",
        ],
        "without earlier reasoning",
    ),
    (
        Workaround::ShortCallIds,
        &["tool call id", "tool_call_id", "].id'", "call_id"],
        "with shorter call ids",
    ),
    (
        Workaround::ReplyAfterResults,
        &["after role 'tool'"],
        "with a reply after the tools' results",
    ),
];

/// A set of workarounds.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Workarounds(u16);

impl Workarounds {
    pub(crate) fn has(self, workaround: Workaround) -> bool {
        self.0 & 1 << workaround as u16 != 0
    }

    pub(crate) fn with(self, workaround: Workaround) -> Self {
        Self(self.0 | 1 << workaround as u16)
    }

    pub(crate) fn and(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }

    /// These with each further one that `fault` calls for, and what a person is told of that one.
    pub(crate) fn after(self, fault: &RequestError) -> Vec<(Self, &'static str)> {
        let is_refusal = matches!(fault.cause, Cause::Status(_) | Cause::Reported);
        if fault.kind != ModelErrorKind::BadRequest || !is_refusal {
            return Vec::new();
        }
        let said = fault.detail.to_lowercase();
        let named = ALL.iter().filter(|(it, words, _)| {
            !self.has(*it) && words.iter().any(|word| said.contains(word))
        });
        named.map(|(it, _, told)| (self.with(*it), *told)).collect()
    }
}
