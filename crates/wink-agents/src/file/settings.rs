//! An agent file's `[settings]` and `[prices]` tables: how its model is reached and asked.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;
use wink_adapters::{HttpModelBuilder, Limiter, ToolUse};

use super::FileError;
use super::format::Seconds;
use super::source::Source;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a `[settings]` table")]
pub(super) struct Settings {
    temperature: Option<Amount>,
    max_output_tokens: Option<NonZeroU64>,
    reasoning_effort: Option<String>,
    tool_choice: Option<Spanned<ToolUse>>,
    strict_schemas: Option<bool>,
    honours_tool_choice: Option<bool>,
    echo_reasoning: Option<bool>,
    body: BTreeMap<String, Value>,
    headers: BTreeMap<String, String>,
    /// Headers whose values are secrets, each named by its environment variable.
    header_env: BTreeMap<String, Spanned<String>>,
    api_key_env: Option<String>,
    proxy: Option<String>,
    root_certificates: Option<Spanned<PathBuf>>,
    connect_timeout_seconds: Option<Seconds>,
    idle_timeout_seconds: Option<Seconds>,
    reply_timeout_seconds: Option<Seconds>,
    max_concurrent_requests: Option<NonZeroU32>,
    requests_per_minute: Option<NonZeroU32>,
    retries: Retries,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a `[settings.retries]` table")]
struct Retries {
    attempts: Option<NonZeroU32>,
    first_delay_seconds: Option<Seconds>,
    max_delay_seconds: Option<Seconds>,
    max_wait_seconds: Option<Seconds>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "one model's table, such as `[prices.\"openai:gpt-5\"]`")]
pub(super) struct Prices {
    input: Amount,
    output: Amount,
    cache_read: Option<Amount>,
    cache_write: Option<Amount>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Amount(pub(super) f64);

impl TryFrom<f64> for Amount {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        (amount.is_finite() && amount >= 0.0)
            .then_some(Self(amount))
            .ok_or("give a number from 0 up")
    }
}

impl Prices {
    pub(super) fn has_cache(&self) -> bool {
        self.cache_read.is_some() && self.cache_write.is_some()
    }
}

impl From<&Prices> for wink_core::Prices {
    fn from(table: &Prices) -> Self {
        let mut prices = Self::new(table.input.0, table.output.0);
        prices.cache_read = table.cache_read.map(|price| price.0);
        prices.cache_write = table.cache_write.map(|price| price.0);
        prices
    }
}

/// Calls `set` if there is a `value`.
fn maybe<T, V>(target: T, value: Option<V>, set: impl FnOnce(T, V) -> T) -> T {
    match value {
        Some(value) => set(target, value),
        None => target,
    }
}

impl Settings {
    pub(super) fn digest(&self) -> wink_core::Digest {
        wink_core::Digest::of_json(serde_json::json!([
            self.temperature.map(|amount| amount.0),
            self.max_output_tokens,
            self.reasoning_effort,
            self.tool_choice.as_ref().map(|choice| format!("{:?}", choice.get_ref())),
            self.strict_schemas,
            self.body,
        ]))
    }

    pub(super) fn api_key_variable(&self) -> Option<&str> {
        self.api_key_env.as_deref()
    }

    /// The variables that hold the file's own secrets.
    pub(super) fn secret_variables(&self) -> impl Iterator<Item = &String> {
        self.header_env.values().map(Spanned::get_ref).chain(&self.api_key_env)
    }

    pub(super) fn check(&self, tools: &[&str], source: &Source) -> Result<(), FileError> {
        match self.tool_choice.as_ref().map(|choice| (choice.get_ref(), choice.span())) {
            Some((ToolUse::Tool(name), span)) if !tools.contains(&name.as_str()) => Err(source
                .error(span, format!("there is no tool `{name}`: add it to a section's `tools`"))),
            _ => Ok(()),
        }
    }

    pub(super) fn apply(
        &self,
        model: HttpModelBuilder,
        source: &Source,
    ) -> Result<HttpModelBuilder, FileError> {
        type Builder = HttpModelBuilder;
        let seconds = |value: Option<Seconds>| value.map(|seconds| seconds.0);
        let mut model = maybe(model, self.temperature.map(|t| t.0), Builder::temperature);
        model = maybe(model, self.max_output_tokens.map(Into::into), Builder::max_output_tokens);
        model = maybe(model, self.reasoning_effort.as_ref(), Builder::reasoning_effort);
        model =
            maybe(model, self.tool_choice.clone().map(Spanned::into_inner), Builder::tool_choice);
        model = maybe(model, self.strict_schemas, Builder::strict_schemas);
        model = maybe(model, self.honours_tool_choice, Builder::honours_tool_choice);
        model = maybe(model, self.echo_reasoning, Builder::echo_reasoning);
        model = maybe(model, self.api_key_env.as_ref(), Builder::api_key_env);
        model = maybe(model, self.proxy.as_ref(), Builder::proxy);
        model = maybe(model, seconds(self.connect_timeout_seconds), Builder::connect_timeout);
        model = maybe(model, seconds(self.idle_timeout_seconds), Builder::idle_timeout);
        model = maybe(model, seconds(self.reply_timeout_seconds), Builder::reply_timeout);
        model = self
            .body
            .iter()
            .fold(model, |model, (name, value)| model.body_field(name, value.clone()));
        model = self.headers.iter().fold(model, |model, (name, value)| model.header(name, value));
        for (name, variable) in &self.header_env {
            let unset = |_| {
                source.error(variable.span(), format!("{} is not set: set it", variable.get_ref()))
            };
            model = model.header(name, std::env::var(variable.get_ref()).map_err(unset)?);
        }
        if let Some(path) = &self.root_certificates {
            model = model.root_certificates(source.read_named(path.get_ref(), path.span())?.text);
        }

        let limiter =
            maybe(Limiter::new(), self.max_concurrent_requests, Limiter::with_max_concurrent);
        let limiter = maybe(limiter, self.requests_per_minute, Limiter::with_requests_per_minute);
        let (given, mut retries) = (&self.retries, wink_adapters::Retries::default());
        retries.attempts = given.attempts.map_or(retries.attempts, Into::into);
        retries.first_delay = seconds(given.first_delay_seconds).unwrap_or(retries.first_delay);
        retries.max_delay = seconds(given.max_delay_seconds).unwrap_or(retries.max_delay);
        retries.max_wait = seconds(given.max_wait_seconds).unwrap_or(retries.max_wait);
        Ok(model.limiter(&limiter).retries(retries))
    }
}
