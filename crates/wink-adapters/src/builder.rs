//! The settings of an [`HttpModel`], as its user gives them.

use std::time::Duration;

use serde_json::{Map, Value};
use wink_core::Profile;
use wink_internal::http::Transport;

use crate::env::Env;
use crate::watchdog::Timeouts;
use crate::{ConfigError, HttpModel, Limiter, Retries, ToolUse};

/// The settings of an [`HttpModel`]. Whatever is set here wins over the environment.
///
/// ```
/// let model = wink_adapters::HttpModel::builder("chat:qwen3")
///     .base_url("http://localhost:8000/v1")
///     .temperature(0.0)
///     .build()?;
/// assert_eq!(model.base_url(), "http://localhost:8000/v1");
/// # Ok::<(), wink_adapters::ConfigError>(())
/// ```
#[derive(Clone, Default, derive_more::Debug)]
#[must_use]
// It leaves out all that may hold a secret.
#[debug("HttpModelBuilder({model:?})")]
pub struct HttpModelBuilder {
    pub(crate) model: String,
    pub(crate) env: Env,
    pub(crate) base_url: Option<String>,
    pub(crate) api_key: Option<String>,
    pub(crate) key_variable: Option<String>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) transport: Transport,
    pub(crate) temperature: Option<f64>,
    pub(crate) profile: Option<Profile>,
    pub(crate) max_output_tokens: Option<u64>,
    pub(crate) reasoning_effort: Option<String>,
    pub(crate) tool_use: ToolUse,
    pub(crate) extra_body: Map<String, Value>,
    pub(crate) honours_tool_choice: Option<bool>,
    pub(crate) strict: Option<bool>,
    pub(crate) drops_reasoning: bool,
    pub(crate) omits_refused: bool,
    pub(crate) timeouts: Timeouts,
    pub(crate) retries: Retries,
    pub(crate) limiter: Limiter,
}

/// Reaching the server.
impl HttpModelBuilder {
    pub(crate) fn new(model: String) -> Self {
        Self { model, ..Self::default() }
    }

    /// The server, in the form that its provider's SDK takes: `https://host/v1` for `openai:` and
    /// `chat:`, `https://host` for `anthropic:`, and anything that `OLLAMA_HOST` takes for
    /// `ollama:`. A query is kept, and a user name and password are sent as basic authentication.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// The key. An empty one means that none is sent.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { api_key: Some(key.into()), ..self }
    }

    /// Takes the key from this variable, which must be set, instead of the provider's usual one.
    pub fn api_key_env(self, variable: impl Into<String>) -> Self {
        Self { key_variable: Some(variable.into()), ..self }
    }

    /// Looks for the credential and the server in `variables`, and not in the process's environment.
    pub fn env<'a>(self, variables: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self { env: Env(Some(variables.collect())), ..self }
    }

    /// Sends a header with every request, in place of any of that name. Its value is treated as
    /// a secret.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sends every request through this HTTP or SOCKS proxy, whatever the environment says. An empty URL
    /// means no proxy.
    pub fn proxy(mut self, url: impl Into<String>) -> Self {
        self.transport.proxy = Some(url.into());
        self
    }

    /// Trusts the certificates in `pem` as well as the system's.
    pub fn root_certificates(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.transport.roots.push(pem.into());
        self
    }

    /// How long connecting may take. The default is 30 seconds.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.transport.connect_timeout = Some(timeout);
        self
    }

    /// How long the server may stay silent. The default is 10 minutes, because a local model can
    /// take that long to read its prompt.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.timeouts.idle = timeout;
        self
    }

    /// How long one reply may take in all, which keep-alives cannot extend. The default is an hour.
    pub fn reply_timeout(mut self, timeout: Duration) -> Self {
        self.timeouts.total = timeout;
        self
    }

    /// How failed requests are retried.
    pub fn retries(self, retries: Retries) -> Self {
        Self { retries, ..self }
    }

    /// Passes every request through `limiter`.
    pub fn limiter(self, limiter: &Limiter) -> Self {
        Self { limiter: limiter.clone(), ..self }
    }
}

/// What is asked of the model.
impl HttpModelBuilder {
    /// The sampling temperature. By default the server chooses, except that `ollama:` has 0, or 0.6 for
    /// a model that reasons.
    pub fn temperature(self, temperature: f64) -> Self {
        Self { temperature: Some(temperature), ..self }
    }

    /// How requests are worded. By default that is for a small model with `ollama:`, and otherwise standard.
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self }
    }

    /// The most tokens that one reply may have. By default the server chooses. Messages needs a
    /// figure, which is 64,000 for Claude.
    pub fn max_output_tokens(self, tokens: u64) -> Self {
        Self { max_output_tokens: Some(tokens), ..self }
    }

    /// How hard the model thinks, in its provider's word, such as `low` or `high`.
    pub fn reasoning_effort(self, effort: impl Into<String>) -> Self {
        Self { reasoning_effort: Some(effort.into()), ..self }
    }

    /// Whether the model may or must call a tool.
    pub fn tool_choice(self, tool_use: ToolUse) -> Self {
        Self { tool_use, ..self }
    }

    /// Adds a field to every request. It replaces one that wink would send, or if both are
    /// objects is merged into it. The model, the conversation and the tools cannot be replaced.
    pub fn body_field(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.extra_body.insert(name.into(), value.into());
        self
    }

    /// Whether the server obeys a tool choice of none. If so, a turn without tools still lists
    /// them, which keeps the prompt cache valid; if not, they are left out. By default only a
    /// vendor's own server and models are trusted to.
    pub fn honours_tool_choice(self, honours: bool) -> Self {
        Self { honours_tool_choice: Some(honours), ..self }
    }

    /// Whether the server is asked to enforce the schemas that it can. By default it is, except
    /// over Chat Completions with a model that is not OpenAI's.
    pub fn strict_schemas(self, strict: bool) -> Self {
        Self { strict: Some(strict), ..self }
    }

    /// Whether reasoning over Chat Completions goes back to the server that sent it, as
    /// DeepSeek demands. By default it does.
    pub fn echo_reasoning(self, echo: bool) -> Self {
        Self { drops_reasoning: !echo, ..self }
    }

    /// Leaves out each setting that the catalogue says the model refuses, where that would be an error. It
    /// suits a fallback, whose settings were chosen for another model.
    pub fn omit_refused_settings(self) -> Self {
        Self { omits_refused: true, ..self }
    }

    /// Makes the model, without contacting the server.
    ///
    /// # Errors
    /// If the prefix is unknown, a setting is unusable or is one that the model refuses, or a vendor's own
    /// server has no key.
    pub fn build(self) -> Result<HttpModel, ConfigError> {
        crate::assemble::model(self)
    }
}
