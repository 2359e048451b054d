//! Turns a model string, the environment and explicit settings into an [`HttpModel`].

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use crate::endpoint::{Address, Endpoint};
use crate::provider::Provider;
use crate::watchdog::Timeouts;
use crate::{ConfigError, HttpModel, chat};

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
#[derive(Clone)]
#[must_use]
pub struct HttpModelBuilder {
    model: String,
    env: Option<HashMap<String, String>>,
    base_url: Option<String>,
    api_key: Option<String>,
    temperature: Option<f64>,
    max_output_tokens: Option<u64>,
    honours_tool_choice: Option<bool>,
    timeouts: Timeouts,
}

impl HttpModelBuilder {
    pub(crate) fn new(model: String) -> Self {
        Self {
            model,
            env: None,
            base_url: None,
            api_key: None,
            temperature: None,
            max_output_tokens: None,
            honours_tool_choice: None,
            timeouts: Timeouts::DEFAULT,
        }
    }

    /// The server, in the form that its provider's SDK takes: `https://host/v1` for `chat:`, and
    /// anything that `OLLAMA_HOST` takes for `ollama:`. A query is kept, and a user name and
    /// password are sent as basic authentication in place of the key.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = Some(url.into());
        self
    }

    /// The key, sent as a bearer token. An empty one means that none is sent.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.api_key = Some(key.into());
        self
    }

    /// Looks for the key and the base URL in `variables`, and not in the process's environment.
    pub fn env<'a>(mut self, variables: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        self.env = Some(variables.into_iter().map(|(k, v)| (k.to_owned(), v.to_owned())).collect());
        self
    }

    /// The sampling temperature. By default it is 0 for `ollama:`, and otherwise the server chooses.
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.temperature = Some(temperature);
        self
    }

    /// The most tokens that one reply may have. By default the server chooses.
    pub fn max_output_tokens(mut self, tokens: u64) -> Self {
        self.max_output_tokens = Some(tokens);
        self
    }

    /// Whether the server obeys `tool_choice: "none"`. If so, a turn without tools still lists
    /// them, which keeps the prompt cache valid; if not, they are left out. By default only
    /// `api.openai.com` is trusted to.
    pub fn honours_tool_choice(mut self, honours: bool) -> Self {
        self.honours_tool_choice = Some(honours);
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

    /// Makes the model, without contacting the server.
    ///
    /// # Errors
    /// If the prefix is unknown, a setting is unusable, or OpenAI's own server has no key.
    pub fn build(self) -> Result<HttpModel, ConfigError> {
        let (provider, model) = Provider::split(&self.model)?;
        if self.temperature.is_some_and(|value| !value.is_finite() || value < 0.0) {
            return Err(ConfigError::invalid("the temperature", "must be a number from 0 up"));
        }
        if self.max_output_tokens == Some(0) {
            return Err(ConfigError::invalid("the output cap", "must be at least 1"));
        }

        let address = self.address(provider)?;
        let openai = address.base.host_str() == Some("api.openai.com");
        if let (true, None, Some(key_variable)) = (openai, &address.key, provider.key_variable) {
            let (url, url_variable) = (address.shown(), provider.url_variable);
            return Err(ConfigError::MissingKey { url, key_variable, url_variable });
        }
        let settings = chat::Settings {
            head: chat::HeadSettings { model: model.to_owned() },
            temperature: self.temperature.or(provider.temperature),
            max_output_tokens: self.max_output_tokens,
            honours_tool_choice: self.honours_tool_choice.unwrap_or(openai),
            openai,
        };
        let endpoint = Endpoint::new(provider, address, chat::PATH, model)?;
        Ok(HttpModel::new(self.model, settings, endpoint, self.timeouts))
    }

    fn address(&self, provider: &Provider) -> Result<Address, ConfigError> {
        let (url, url_source) = match &self.base_url {
            Some(url) => (
                Some(url.clone()),
                format!("the given base URL (which overrides {})", provider.url_variable),
            ),
            None => (self.variable(provider.url_variable), provider.url_variable.to_owned()),
        };
        let base =
            provider.base_url(url.as_deref().unwrap_or(provider.default_url), &url_source)?;

        let (key, key_source) = match (&self.api_key, provider.key_variable) {
            (Some(key), _) => (Some(key.clone()), "the key given to `api_key`"),
            (None, Some(variable)) => (self.variable(variable), variable),
            (None, None) => (None, "a user name and password in the server's URL"),
        };
        let key = key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            let problem = "holds a space, a line break or a non-ASCII character: copy it again";
            return Err(ConfigError::invalid(key_source, problem));
        }
        Ok(Address { base, url_source, key, key_source })
    }

    /// A blank variable counts as unset, which is how CI systems pass a missing secret.
    fn variable(&self, name: &str) -> Option<String> {
        let value = match &self.env {
            Some(variables) => variables.get(name)?.clone(),
            None => std::env::var_os(name)?.to_string_lossy().into_owned(),
        };
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }
}

impl fmt::Debug for HttpModelBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpModelBuilder").field("model", &self.model).finish_non_exhaustive()
    }
}
