//! Checks a builder's settings, fills in the defaults, and makes the model.

use std::sync::Arc;

use wink_core::{Prices, Profile};

use crate::catalogue::{self, Entry, Refused};
use crate::endpoint::Endpoint;
use crate::model::Inner;
use crate::protocol::Protocol;
use crate::provider::Provider;
use crate::route::Route;
use crate::settings::{Caching, Settings};
use crate::tools::ToolCache;
use crate::truncation::Watch;
use crate::window::Window;
use crate::{ConfigError, HttpModel, HttpModelBuilder, messages, refusals};

/// Parts of the names of open models that reason. Their makers warn that they loop at temperature 0.
const REASONERS: [&str; 7] = ["qwen3", "qwq", "-r1", "gpt-oss", "magistral", "think", "reasoning"];

/// The providers besides OpenAI that route a request to its cache by `prompt_cache_key`.
const KEYED: [&str; 4] = ["cerebras", "mistral", "moonshot", "xai"];

/// The fields of a request that hold the conversation, and so cannot be set.
const RESERVED: [&str; 9] = [
    "model",
    "stream",
    "stream_options",
    "store",
    "messages",
    "input",
    "instructions",
    "system",
    "tools",
];

pub(crate) fn model(mut builder: HttpModelBuilder) -> Result<HttpModel, ConfigError> {
    let name = builder.model.clone();
    let (provider, model) = Provider::split(&name)?;
    check(&builder)?;
    let mut route = Route::of(&builder)?;
    let protocol = route.protocol;
    let mut entry = route.entry.take().unwrap_or_default();
    // A gateway that changes the protocol changes the settings too.
    if (Protocol::of(model) == Protocol::Messages) == (protocol == Protocol::Messages) {
        refusals::check(&mut builder, &entry)?;
    }
    if is_premium(&builder) {
        entry.prices = Prices::default();
    }
    let settings = settings(&builder, provider, model, &route, &entry);
    let truncation = if route.is_ollama { Watch::EveryReply } else { Watch::FullWindows };
    let window = Window::of(&route, model, &entry);
    let endpoint = Endpoint::new(route, model, &builder)?;
    let HttpModelBuilder { timeouts, retries, limiter, .. } = builder;
    Ok(HttpModel(Arc::new(Inner {
        protocol,
        settings,
        endpoint,
        timeouts,
        retries,
        limiter,
        truncation,
        window,
        entry,
        workarounds: parking_lot::Mutex::default(),
        warned: std::sync::Once::new(),
    })))
}

fn settings(
    builder: &HttpModelBuilder,
    provider: Provider,
    model: &str,
    route: &Route,
    entry: &Entry,
) -> Settings {
    let protocol = route.protocol;
    let is_ollama = provider == Provider::Ollama;
    let is_claude = Protocol::of(model) == Protocol::Messages && !is_ollama;
    // Over Chat Completions, the clouds serve other makers' models.
    let is_makers = protocol != Protocol::Chat || provider == Provider::Chat;
    let native = !is_ollama && (route.is_vendors && is_makers || protocol.is_native(model));
    let is_gemini = !is_ollama && model.contains("gemini");
    let host = route.server.base.host_str().and_then(catalogue::provider_at);
    let caching = if is_claude || protocol == Protocol::Messages {
        Caching::Markers
    } else if native || host.is_some_and(|provider| KEYED.contains(&provider)) {
        Caching::Key
    } else {
        Caching::Automatic
    };
    let is_discounted = entry.prices.cache_read < entry.prices.input;
    let can_be_strict = !entry.refuses.contains(&Refused::StrictSchemas);
    let default_cap =
        (protocol == Protocol::Messages).then(|| messages::default_cap(entry, is_claude));
    Settings {
        name: builder.model.clone(),
        naming: route.naming.clone(),
        profile: builder.profile.unwrap_or(if is_ollama {
            Profile::Small
        } else {
            Profile::Standard
        }),
        temperature: builder.temperature.or(is_ollama.then(|| ollama_temperature(model))),
        max_output_tokens: builder.max_output_tokens,
        default_cap,
        reasoning_effort: builder.reasoning_effort.clone(),
        thinks_adaptively: !entry.refuses.contains(&Refused::AdaptiveThinking),
        tool_use: builder.tool_use.clone(),
        extra_body: builder.extra_body.clone(),
        honours_tool_choice: builder.honours_tool_choice.unwrap_or(native || is_gemini),
        strict: builder.strict.unwrap_or(can_be_strict && (native || protocol != Protocol::Chat)),
        echoes_reasoning: !builder.drops_reasoning,
        native,
        is_claude,
        caching,
        has_cache: native
            || is_claude
            || is_gemini
            || is_discounted
            || (!route.is_ollama && model.contains("deepseek")),
        tools: ToolCache::default(),
    }
}

/// Sent none, Ollama samples at 1 whatever the Modelfile says, and a small model then garbles its calls.
fn ollama_temperature(model: &str) -> f64 {
    let name = model.to_lowercase();
    if REASONERS.iter().any(|part| name.contains(part)) { 0.6 } else { 0.0 }
}

/// Whether the author asks for a kind of service that the list prices do not hold for.
fn is_premium(builder: &HttpModelBuilder) -> bool {
    let usual = ["auto", "default", "standard", "standard_only", "global"];
    let asked = ["service_tier", "speed", "inference_geo"].map(|it| builder.extra_body.get(it));
    asked.into_iter().flatten().any(|value| !usual.iter().any(|it| value == it))
}

fn check(builder: &HttpModelBuilder) -> Result<(), ConfigError> {
    if builder.temperature.is_some_and(|value| !value.is_finite() || value < 0.0) {
        return Err(ConfigError::invalid("the temperature", "must be a number from 0 up"));
    }
    if builder.max_output_tokens == Some(0) {
        return Err(ConfigError::invalid("the output cap", "must be at least 1"));
    }
    match RESERVED.iter().find(|name| builder.extra_body.contains_key(**name)) {
        Some(name) => Err(ConfigError::invalid(
            format!("the body field `{name}`"),
            "is wink's own: remove it",
        )),
        None => Ok(()),
    }
}
