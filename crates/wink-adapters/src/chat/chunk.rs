//! What a server sends, borrowed from the bytes. Some server leaves out, or sends as null, nearly
//! every field that the protocol requires.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use wink_core::Usage;

/// One event of a stream, or a whole answer.
#[derive(Deserialize)]
pub(super) struct Chunk<'a> {
    #[serde(borrow)]
    pub(super) choices: Option<Vec<Choice<'a>>>,
    pub(super) usage: Option<WireUsage>,
    pub(super) error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(super) struct Choice<'a> {
    #[serde(borrow)]
    pub(super) delta: Option<Delta<'a>>,
    /// In a whole answer, this stands in for `delta`.
    #[serde(borrow)]
    pub(super) message: Option<Delta<'a>>,
    #[serde(borrow, default)]
    pub(super) finish_reason: Text<'a>,
}

#[derive(Deserialize)]
pub(super) struct Delta<'a> {
    #[serde(borrow, default)]
    pub(super) content: Text<'a>,
    #[serde(borrow, default)]
    pub(super) refusal: Text<'a>,
    #[serde(borrow)]
    pub(super) tool_calls: Option<Vec<CallDelta<'a>>>,
}

#[derive(Deserialize)]
pub(super) struct CallDelta<'a> {
    pub(super) index: Option<i64>,
    #[serde(borrow, default)]
    pub(super) id: Text<'a>,
    #[serde(borrow)]
    pub(super) function: Option<FunctionDelta<'a>>,
}

#[derive(Default, Deserialize)]
pub(super) struct FunctionDelta<'a> {
    #[serde(borrow, default)]
    pub(super) name: Text<'a>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

impl FunctionDelta<'_> {
    /// The arguments should be JSON inside a string, but some servers send the JSON itself.
    pub(super) fn arguments(&self) -> serde_json::Result<Cow<'_, str>> {
        match self.arguments.map_or("", RawValue::get) {
            quoted if quoted.starts_with('"') => serde_json::from_str(quoted).map(|Borrowed(s)| s),
            bare => Ok(bare.into()),
        }
    }
}

/// A string for which absent, null and empty all mean the same.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Text<'a>(#[serde(borrow)] Option<Borrowed<'a>>);

impl Text<'_> {
    pub(super) fn get(&self) -> &str {
        self.0.as_ref().map_or("", |text| &text.0)
    }
}

/// Serde borrows a `Cow` only when it is the whole of a field.
#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
pub(super) struct WireUsage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    prompt_tokens_details: Option<PromptDetails>,
}

#[derive(Default, Deserialize)]
struct PromptDetails {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

impl WireUsage {
    /// The counts made disjoint, since `prompt_tokens` includes the cached ones.
    pub(super) fn disjoint(self) -> Option<Usage> {
        let prompt = self.prompt_tokens?;
        let details = self.prompt_tokens_details.unwrap_or_default();
        let read = details.cached_tokens.unwrap_or(0).min(prompt);
        let written = details.cache_write_tokens.unwrap_or(0).min(prompt - read);
        // Some servers count reasoning in the total alone.
        let beyond_prompt = self.total_tokens.unwrap_or(0).saturating_sub(prompt);
        let output = self.completion_tokens?.max(beyond_prompt);
        let mut usage = Usage::new(prompt - read - written, output);
        (usage.cache_read_tokens, usage.cache_write_tokens) = (read, written);
        Some(usage)
    }
}
