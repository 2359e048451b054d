//! An agent file's `[settings]` and `[prices]` tables: how its model is reached and asked.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use wink_adapters::{HttpModelBuilder, Limiter, ToolUse};

use crate::Result;
use crate::source::Source;
use crate::values::{Amount, Maybe, Seconds, Spanned};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a `[settings]` table")]
pub(crate) struct Settings {
    /// Whether requests are simplified for a small model. Default: `small` for `ollama:`, otherwise
    /// `standard`.
    #[schemars(with = "Option<String>", extend("enum" = ["small", "standard"]))]
    pub(crate) profile: Option<wink_core::Profile>,
    /// The sampling temperature. Default: the server's, but for `ollama:` 0, or 0.6 if the model
    /// reasons.
    temperature: Option<Amount>,
    /// The most tokens in one reply. Default: the server's, but over Anthropic's API up to 64000
    /// for Claude and 16384 for others.
    max_output_tokens: Option<NonZeroU64>,
    /// How much the model reasons, in the provider's terms, such as `low`.
    reasoning_effort: Option<String>,
    /// Whether the model may (the default) or must call a tool. `{ tool = "NAME" }` forces its
    /// first call.
    #[schemars(schema_with = "tool_choice")]
    tool_choice: Option<Spanned<ToolUse>>,
    /// Whether the server is asked to enforce schemas. Default: true, except for `chat:` models
    /// that are not OpenAI's.
    strict_schemas: Option<bool>,
    /// Whether the server obeys a tool choice of `none`. If false, such requests omit the tools.
    /// Default: true for vendors' own servers and models.
    honours_tool_choice: Option<bool>,
    /// Whether the model's reasoning is sent back to a Chat Completions server. Default: true.
    echo_reasoning: Option<bool>,
    /// JSON fields to merge into every request.
    body: BTreeMap<String, Value>,
    /// HTTP headers to add to every request.
    headers: BTreeMap<String, String>,
    /// Secret HTTP headers, each with the name of the variable that contains its value.
    header_env: BTreeMap<String, Spanned<String>>,
    /// The environment variable that contains the API key. Default: the provider's usual one.
    api_key_env: Option<String>,
    /// A proxy's URL, or `""` for no proxy. Default: `HTTPS_PROXY` and related variables.
    proxy: Option<String>,
    /// A PEM file of certificates to trust besides the system's.
    root_certificates: Option<Spanned<PathBuf>>,
    /// The time limit for connecting. Default: 30.
    connect_timeout_seconds: Option<Seconds>,
    /// How long the server may stay silent. Default: 600.
    idle_timeout_seconds: Option<Seconds>,
    /// The time limit for one whole reply. Default: 3600.
    reply_timeout_seconds: Option<Seconds>,
    /// The most model requests at once. Default: no limit.
    max_concurrent_requests: Option<NonZeroU32>,
    /// The most model requests per minute. Default: no limit.
    requests_per_minute: Option<NonZeroU32>,
    /// How a request is retried while the provider is unavailable.
    retries: Retries,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a `[settings.retries]` table")]
struct Retries {
    /// The most tries, including the first. Default: 5.
    attempts: Option<NonZeroU32>,
    /// The shortest wait between tries. Default: 0.5.
    first_delay_seconds: Option<Seconds>,
    /// The longest wait between tries, unless the server asks for more. Default: 8.
    max_delay_seconds: Option<Seconds>,
    /// The limit on the sum of all waits for one reply. Default: 120.
    max_wait_seconds: Option<Seconds>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "one model's table, such as `[prices.\"chat:MODEL\"]`")]
pub(crate) struct Prices {
    /// The price of uncached input.
    input: Amount,
    /// The price of output.
    output: Amount,
    /// The price of input read from the prompt cache.
    cache_read: Option<Amount>,
    /// The price of input written to the prompt cache.
    cache_write: Option<Amount>,
}

impl From<&Prices> for wink_core::Prices {
    fn from(table: &Prices) -> Self {
        let mut prices = Self::new(table.input.0, table.output.0);
        prices.cache_read = table.cache_read.map(|price| price.0);
        prices.cache_write = table.cache_write.map(|price| price.0);
        prices
    }
}

impl Settings {
    /// Unsets the length and the form of replies, and the tool that they must call. Gives whether any was set.
    pub(crate) fn clear_reply_limits(&mut self) -> bool {
        const FIELDS: &str = "max_tokens max_completion_tokens max_output_tokens response_format stop stop_sequences";
        let in_body = FIELDS.split(' ').filter_map(|name| self.body.remove(name)).count() > 0;
        in_body | self.max_output_tokens.take().is_some() | self.tool_choice.take().is_some()
    }

    pub(crate) fn digest(&self) -> wink_core::Digest {
        wink_core::Digest::of_json(serde_json::json!([
            self.temperature.map(|amount| amount.0),
            self.max_output_tokens,
            self.reasoning_effort,
            self.tool_choice.as_ref().map(|choice| format!("{:?}", choice.get_ref())),
            self.strict_schemas,
            self.body,
            self.profile,
        ]))
    }

    pub(crate) fn api_key_variable(&self) -> Option<&str> {
        self.api_key_env.as_deref()
    }

    /// The variables that hold the file's own secrets.
    pub(crate) fn secret_variables(&self) -> impl Iterator<Item = &String> {
        self.header_env.values().map(Spanned::get_ref).chain(&self.api_key_env)
    }

    pub(crate) fn check(&self, tools: &[&str], source: &Source) -> Result<()> {
        match self.tool_choice.as_ref().map(|choice| (choice.get_ref(), choice.span())) {
            Some((ToolUse::Tool(name), span)) if !tools.contains(&name.as_str()) => Err(source
                .error(span, format!("there is no tool `{name}`: add it to a section's `tools`"))),
            _ => Ok(()),
        }
    }

    pub(crate) fn apply(
        &self,
        model: HttpModelBuilder,
        source: &Source,
    ) -> Result<HttpModelBuilder> {
        let mut model = self.apply_portable(model, source)?;
        model = model.maybe(self.strict_schemas, HttpModelBuilder::strict_schemas);
        model = model.maybe(self.honours_tool_choice, HttpModelBuilder::honours_tool_choice);
        model = model.maybe(self.echo_reasoning, HttpModelBuilder::echo_reasoning);
        model = model.maybe(self.api_key_env.as_ref(), HttpModelBuilder::api_key_env);
        let fields = self.body.iter();
        model = fields.fold(model, |model, (name, value)| model.body_field(name, value.clone()));
        model = self.headers.iter().fold(model, |model, (name, value)| model.header(name, value));
        for (name, variable) in &self.header_env {
            let unset = |_| {
                source.error(variable.span(), format!("{} is not set: set it", variable.get_ref()))
            };
            model = model.header(name, std::env::var(variable.get_ref()).map_err(unset)?);
        }
        Ok(model)
    }

    /// Applies all but what is meant for one server, whose key must not be sent to another.
    pub(crate) fn apply_portable(
        &self,
        model: HttpModelBuilder,
        source: &Source,
    ) -> Result<HttpModelBuilder> {
        type Builder = HttpModelBuilder;
        let seconds = |value: Option<Seconds>| value.map(|seconds| seconds.0);
        let mut model = model.maybe(self.temperature.map(|t| t.0), Builder::temperature);
        model = model.maybe(self.max_output_tokens.map(Into::into), Builder::max_output_tokens);
        model = model.maybe(self.reasoning_effort.as_ref(), Builder::reasoning_effort);
        model = model
            .maybe(self.tool_choice.as_ref().map(|it| it.get_ref().clone()), Builder::tool_choice);
        model = model.maybe(self.profile, Builder::profile);
        model = model.maybe(self.proxy.as_ref(), Builder::proxy);
        model = model.maybe(seconds(self.connect_timeout_seconds), Builder::connect_timeout);
        model = model.maybe(seconds(self.idle_timeout_seconds), Builder::idle_timeout);
        model = model.maybe(seconds(self.reply_timeout_seconds), Builder::reply_timeout);
        if let Some(path) = &self.root_certificates {
            model = model.root_certificates(source.read_named(path.get_ref(), path.span())?.text);
        }

        let limiter =
            Limiter::new().maybe(self.max_concurrent_requests, Limiter::with_max_concurrent);
        let limiter = limiter.maybe(self.requests_per_minute, Limiter::with_requests_per_minute);
        let given = &self.retries;
        let mut retries = wink_adapters::Retries::default();
        retries.attempts = given.attempts.map_or(retries.attempts, Into::into);
        retries.first_delay = seconds(given.first_delay_seconds).unwrap_or(retries.first_delay);
        retries.max_delay = seconds(given.max_delay_seconds).unwrap_or(retries.max_delay);
        retries.max_wait = seconds(given.max_wait_seconds).unwrap_or(retries.max_wait);
        Ok(model.limiter(&limiter).retries(retries))
    }
}

fn tool_choice(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let named = serde_json::json!({"type": "object", "required": ["tool"]});
    schemars::json_schema!({"anyOf": [{"enum": ["auto", "none", "required"]}, named]})
}
