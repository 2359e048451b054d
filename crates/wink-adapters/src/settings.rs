//! What every protocol needs to know to write a request and read its reply.

use serde::Deserialize;
use serde_json::{Map, Value};
use wink_core::{Digest, History, Message, Opaque, Part, ReplyPart, Request, ToolChoice};

use crate::body::Json;
use crate::route::Naming;
use crate::tools::ToolCache;
use crate::workaround::{Workaround, Workarounds};

/// An output cap that every model allows.
const LOW_CAP: u64 = 8192;
/// What the protocols call the output cap.
const CAP_FIELDS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
/// Anthropic's lowest budget for thinking, which must also be below the output cap.
const LEAST_THINKING: u64 = 1024;

/// What an author asks of a model that has tools.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolUse {
    /// The model decides.
    #[default]
    Auto,
    /// It never calls one.
    None,
    /// It must call some tool, until it has. Forcing every reply would leave it no way to answer.
    Required,
    /// It must call this tool, until it has called one.
    Tool(String),
}

/// What a request needs in order to hit its provider's prompt cache.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Caching {
    /// Nothing but a prefix that stays the same.
    Automatic,
    /// A `prompt_cache_key`, which routes it to the machine that has the prefix.
    Key,
    /// `cache_control` on the blocks at which a prefix ends.
    Markers,
}

#[expect(clippy::struct_excessive_bools, reason = "each is an independent trait of the server")]
pub(crate) struct Settings {
    /// The whole model string, which tags opaque data.
    pub(crate) name: String,
    pub(crate) naming: Naming,
    pub(crate) temperature: Option<f64>,
    pub(crate) profile: wink_core::Profile,
    pub(crate) max_output_tokens: Option<u64>,
    /// The cap to send if the author sets none, where the protocol needs one.
    pub(crate) default_cap: Option<u64>,
    pub(crate) reasoning_effort: Option<String>,
    pub(crate) thinks_adaptively: bool,
    pub(crate) tool_use: ToolUse,
    pub(crate) extra_body: Map<String, Value>,
    pub(crate) honours_tool_choice: bool,
    pub(crate) strict: bool,
    pub(crate) echoes_reasoning: bool,
    /// Whether the model is the protocol's vendor's own.
    pub(crate) native: bool,
    pub(crate) is_claude: bool,
    pub(crate) caching: Caching,
    /// Whether cached input is known to cost less.
    pub(crate) has_cache: bool,
    pub(crate) tools: ToolCache,
}

impl Settings {
    /// The output cap to send with `request`.
    pub(crate) fn cap(&self, request: Request<'_>, workarounds: Workarounds) -> Option<u64> {
        self.usual_cap(workarounds).into_iter().chain(request.max_output_tokens).min()
    }

    /// The cap of a request that has none of its own.
    pub(crate) fn usual_cap(&self, workarounds: Workarounds) -> Option<u64> {
        let most = if workarounds.has(Workaround::LowerCap) { LOW_CAP } else { u64::MAX };
        self.max_output_tokens.or(self.default_cap.map(|cap| cap.min(most)))
    }

    /// A cap among the author's extra fields, which replaces the usual one.
    pub(crate) fn extra_cap(&self) -> Option<u64> {
        CAP_FIELDS.iter().find_map(|field| self.extra_body.get(*field)?.as_u64())
    }

    pub(crate) fn is_strict(&self, workarounds: Workarounds) -> bool {
        self.strict && !workarounds.has(Workaround::LooseSchemas)
    }

    pub(crate) fn marks_cache(&self, workarounds: Workarounds) -> bool {
        self.caching == Caching::Markers && !workarounds.has(Workaround::NoCacheMarkers)
    }

    pub(crate) fn keys_cache(&self, workarounds: Workarounds) -> bool {
        self.caching == Caching::Key
            && !workarounds.has(Workaround::NoCacheKey)
            && !self.extra_body.contains_key("prompt_cache_key")
    }

    /// Starts a body: with the model, streaming, and the key of `history` if it `keys_cache`.
    pub(crate) fn open(&self, json: &mut Json, history: &History, keys_cache: bool) {
        match &self.naming {
            Naming::Model(model) => json.raw(r#"{"model":"#).value(model),
            Naming::Version(version) => json.raw(r#"{"anthropic_version":"#).value(version),
        };
        json.raw(r#","stream":true"#);
        if keys_cache {
            json.raw(r#","prompt_cache_key":"#).value(&cache_key(history));
        }
    }

    /// The tool choice to send, or `None` if the tools are to be left out.
    pub(crate) fn choice(&self, request: Request<'_>) -> Option<&ToolUse> {
        let has_called =
            || request.history.messages().iter().any(|m| matches!(m, Message::Tool(_)));
        let choice = match &self.tool_use {
            _ if request.tool_choice == ToolChoice::None => &ToolUse::None,
            ToolUse::Tool(name) if request.tools.iter().all(|tool| tool.name() != name) => {
                &ToolUse::Auto
            }
            ToolUse::Required | ToolUse::Tool(_) if has_called() => &ToolUse::Auto,
            choice => choice,
        };
        let is_ignored = *choice == ToolUse::None && !self.honours_tool_choice;
        (!request.tools.is_empty() && !is_ignored).then_some(choice)
    }

    pub(crate) fn tools_sent(&self, request: Request<'_>) -> usize {
        self.choice(request).map_or(0, |_| request.tools.len())
    }

    /// The data of `part`, if it is opaque and came from this model.
    pub(crate) fn own<'a>(&self, part: &'a ReplyPart) -> Option<&'a Value> {
        match part {
            ReplyPart::Opaque(Opaque { model, data, .. }) if *model == self.name => Some(data),
            _ => None,
        }
    }

    /// Ends a body with `options`, the temperature, and the author's extra fields over both. None of
    /// them lifts the cap of `request`.
    pub(crate) fn close(
        &self,
        json: &mut Json,
        mut options: Map<String, Value>,
        request: Request<'_>,
    ) {
        options.extend(self.temperature.map(|value| ("temperature".to_owned(), value.into())));
        overlay(&mut options, &self.extra_body);
        if let Some(cap) = request.max_output_tokens {
            lower_to(cap, &mut options, &self.extra_body);
        }
        for (key, value) in &options {
            json.raw(",").value(key).raw(":").value(value);
        }
        json.raw("}");
    }
}

/// It is the same for all of one conversation, after a compaction or a resumption too. It differs
/// between tasks, since a key that many requests share overflows to machines without the prefix.
fn cache_key(history: &History) -> String {
    let task = match history.messages().first() {
        Some(Message::User(content)) => content.parts().first(),
        _ => None,
    };
    let task = if let Some(Part::Text(text)) = task { text } else { "" };
    let digest = Digest::of([history.instructions(), task].concat()).to_string();
    digest.chars().take(32).collect()
}

/// Lowers to `cap` whatever the author's `extra` fields have put above it in `options`.
fn lower_to(cap: u64, options: &mut Map<String, Value>, extra: &Map<String, Value>) {
    // A server may refuse two names for the cap, so the author's is the one that stays.
    let authors = CAP_FIELDS.into_iter().find(|field| extra.get(*field).is_some_and(Value::is_u64));
    options
        .retain(|key, _| !CAP_FIELDS.contains(&key.as_str()) || authors.is_none_or(|it| it == key));
    for (_, value) in options.iter_mut().filter(|(key, _)| CAP_FIELDS.contains(&key.as_str())) {
        *value = value.as_u64().map_or(cap, |given| given.min(cap)).into();
    }
    let budget = options.get_mut("thinking").and_then(|it| it.get_mut("budget_tokens"));
    match budget.filter(|budget| budget.as_u64() >= Some(cap)) {
        Some(budget) if cap > LEAST_THINKING => *budget = (cap / 2).max(LEAST_THINKING).into(),
        Some(_) => _ = options.shift_remove("thinking"),
        None => {}
    }
}

fn overlay(base: &mut Map<String, Value>, extra: &Map<String, Value>) {
    for (key, value) in extra {
        match (base.get_mut(key), value) {
            (Some(Value::Object(base)), Value::Object(extra)) => overlay(base, extra),
            _ => _ = base.insert(key.clone(), value.clone()),
        }
    }
}
