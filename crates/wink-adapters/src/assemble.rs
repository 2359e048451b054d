//! Checks a builder's settings, fills in the defaults, and makes the model.

use std::sync::Arc;

use crate::endpoint::{Address, Endpoint};
use crate::model::Inner;
use crate::protocol::Protocol;
use crate::provider::{OLLAMA_PORT, Provider};
use crate::settings::Settings;
use crate::tools::ToolCache;
use crate::truncation::Watch;
use crate::{ConfigError, HttpModel, HttpModelBuilder, messages};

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

pub(crate) fn model(builder: HttpModelBuilder) -> Result<HttpModel, ConfigError> {
    let (provider, model) = Provider::split(&builder.model)?;
    check(&builder)?;
    let protocol = provider.protocol;
    let address = address(&builder, provider)?;
    let is_vendors = provider.vendor_host.is_some_and(|host| address.base.host_str() == Some(host));
    if is_vendors && address.key.is_none() && builder.headers.is_empty() {
        let url = address.shown();
        let url_variable = provider.url_variable;
        let key_variable = provider.key_variable.unwrap_or_default();
        return Err(ConfigError::MissingKey { url, key_variable, url_variable });
    }
    let native = is_vendors || provider.vendor_host.is_some() && protocol.is_native(model);
    let is_ollama = provider.cuts_prompts || address.base.port() == Some(OLLAMA_PORT);
    let truncation = if is_ollama { Watch::EveryReply } else { Watch::FullWindows };
    let endpoint = Endpoint::new(provider, address, model, &builder.headers, &builder.transport)?;
    let default_cap = (protocol == Protocol::Messages).then_some(messages::DEFAULT_CAP);
    let settings = Settings {
        model: model.to_owned(),
        name: builder.model,
        profile: builder.profile.unwrap_or(provider.profile),
        temperature: builder.temperature.or(provider.temperature),
        max_output_tokens: builder.max_output_tokens.or(default_cap),
        reasoning_effort: builder.reasoning_effort,
        tool_use: builder.tool_use,
        extra_body: builder.extra_body,
        honours_tool_choice: builder.honours_tool_choice.unwrap_or(native),
        strict: builder.strict.unwrap_or(native || protocol != Protocol::Chat),
        echoes_reasoning: !builder.drops_reasoning,
        native,
        tools: ToolCache::default(),
    };
    let HttpModelBuilder { timeouts, retries, limiter, .. } = builder;
    let inner = Inner { protocol, settings, endpoint, timeouts, retries, limiter, truncation };
    Ok(HttpModel(Arc::new(inner)))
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

fn address(builder: &HttpModelBuilder, provider: &Provider) -> Result<Address, ConfigError> {
    // A blank variable counts as unset.
    let variable = |name: &str| {
        let value = builder
            .env
            .as_ref()
            .map_or_else(|| std::env::var(name).ok(), |env| env.get(name).cloned());
        value.filter(|value| !value.trim().is_empty())
    };
    let (url, url_source) = match &builder.base_url {
        Some(url) => (
            Some(url.clone()),
            format!("the given base URL (which overrides {})", provider.url_variable),
        ),
        None => (variable(provider.url_variable), provider.url_variable.to_owned()),
    };
    let base = provider.base_url(url.as_deref().unwrap_or(provider.default_url), &url_source)?;

    let (key, key_source) = match (&builder.api_key, &builder.key_variable, provider.key_variable) {
        (Some(key), ..) => (Some(key.clone()), "the key given to `api_key`"),
        (None, Some(name), _) => {
            let unset = || ConfigError::invalid(name, "is not set: put the key in it");
            (Some(variable(name).ok_or_else(unset)?), name.as_str())
        }
        (None, None, Some(name)) => (variable(name), name),
        (None, None, None) => (None, "a user name and password in the server's URL"),
    };
    let key = key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
    if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
        let problem = "holds a space, a line break or a non-ASCII character: copy it again";
        return Err(ConfigError::invalid(key_source, problem));
    }
    Ok(Address { base, url_source, key, key_source: key_source.to_owned() })
}
