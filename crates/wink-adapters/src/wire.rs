//! Pieces of the wire formats that the protocols share. Some server leaves out, or sends as null,
//! nearly every field that a protocol requires.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;
use wink_core::{Digest, ToolCall, Usage};

use crate::Result;
use crate::fault::RequestError;
use crate::sse::shallow;
use crate::workaround::{Workaround, Workarounds};

/// Parses an event or an answer of `protocol`.
pub(crate) fn parse<'a, T: Deserialize<'a>>(protocol: &str, json: &'a [u8]) -> Result<T> {
    // Checking the encoding once is faster than letting the parser check each string.
    let text = str::from_utf8(json).map_err(|error| error.to_string());
    let parsed =
        text.and_then(|text| serde_json::from_str(text).map_err(|error| error.to_string()));
    parsed.map_err(|error| RequestError::malformed(format!("it is not valid {protocol} ({error})")))
}

/// The `type` of an event, which decides whether the rest is worth reading.
#[derive(Deserialize)]
pub(crate) struct Tagged<'a> {
    #[serde(borrow, default, rename = "type")]
    pub(crate) kind: Text<'a>,
    pub(crate) error: Option<serde::de::IgnoredAny>,
}

/// A string for which absent, null and empty all mean the same.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Text<'a>(#[serde(borrow)] Option<Borrowed<'a>>);

impl Text<'_> {
    pub(crate) fn get(&self) -> &str {
        self.sent().unwrap_or_default()
    }

    /// For the rare field whose empty string means something.
    pub(crate) fn sent(&self) -> Option<&str> {
        self.0.as_ref().map(|text| &*text.0)
    }
}

/// Serde borrows a `Cow` only when it is the whole of a field.
#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

/// A call's arguments. They should be JSON inside a string, but some servers send the JSON itself.
pub(crate) fn arguments(raw: Option<&RawValue>) -> Result<Cow<'_, str>> {
    match raw.map_or("", RawValue::get) {
        quoted if quoted.starts_with('"') => parse("JSON", quoted.as_bytes()).map(|Borrowed(s)| s),
        bare => Ok(bare.into()),
    }
}

/// The arguments to replay. Servers parse old ones, so one bad call would fail every later request.
pub(crate) fn replayed(call: &ToolCall) -> &str {
    let is_object = call.arguments.trim_start().starts_with('{')
        && shallow(call.arguments.as_bytes()).is_ok()
        && serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
    if is_object { &call.arguments } else { "{}" }
}

/// The name to replay. A model may invent one that its own server then refuses to read.
pub(crate) fn replayed_name(call: &ToolCall) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let name: String = call.name.chars().take(64).map(safe).collect();
    if name.is_empty() { "_".to_owned() } else { name }
}

/// The id to replay. Another provider's may be too long: Mistral takes nine letters and digits.
pub(crate) fn replayed_id(id: &str, workarounds: Workarounds) -> Cow<'_, str> {
    if workarounds.has(Workaround::ShortCallIds) {
        return Digest::of(id).to_string().chars().take(9).collect();
    }
    id.into()
}

pub(crate) fn data_url(media_type: &str, base64: &str) -> String {
    format!("data:{media_type};base64,{base64}")
}

/// OpenAI's usage, in which the input count includes the cached tokens.
#[derive(Deserialize)]
pub(crate) struct InclusiveUsage {
    prompt_tokens: Option<u64>,
    input_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    output_tokens: Option<u64>,
    total_tokens: Option<u64>,
    prompt_tokens_details: Option<InputDetails>,
    input_tokens_details: Option<InputDetails>,
    /// DeepSeek's name for the cached tokens.
    prompt_cache_hit_tokens: Option<u64>,
    /// Moonshot's.
    cached_tokens: Option<u64>,
    /// How a gateway in front of Claude may report what it wrote to the cache.
    cache_creation_input_tokens: Option<u64>,
}

#[derive(Default, Deserialize)]
struct InputDetails {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

impl InclusiveUsage {
    pub(crate) fn disjoint(self) -> Option<Usage> {
        let input = self.prompt_tokens.or(self.input_tokens)?;
        let details = self.prompt_tokens_details.or(self.input_tokens_details).unwrap_or_default();
        let read = details.cached_tokens.or(self.prompt_cache_hit_tokens).or(self.cached_tokens);
        let read = read.unwrap_or(0).min(input);
        let written = details.cache_write_tokens.or(self.cache_creation_input_tokens);
        let written = written.unwrap_or(0).min(input - read);
        // Some servers count reasoning in the total alone.
        let beyond_input = self.total_tokens.unwrap_or(0).saturating_sub(input);
        let output = self.completion_tokens.or(self.output_tokens)?.max(beyond_input);
        let mut usage = Usage::new(input - read - written, output);
        (usage.cache_read_tokens, usage.cache_write_tokens) = (read, written);
        Some(usage)
    }
}
