//! One server: how a request reaches it, and how its faults are put to a person.
//!
//! Every error of a request leaves through [`Endpoint::explain`], which is where secrets are
//! removed.

use bytes::Bytes;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, Request, Response};
use url::Url;
use wink_core::{ModelError, ModelErrorKind};
use wink_internal::http::Transport;
use wink_internal::redact::Redactor;

use crate::ConfigError;
use crate::fault::{Cause, RequestError};
use crate::protocol::Protocol;
use crate::provider::Provider;
use crate::secrets::{public_url, redactor};

const ANTHROPIC_VERSION: &str = "2023-06-01";

/// A base URL and a key, each with the name of the place where a person would change it.
pub(crate) struct Address {
    pub(crate) base: Url,
    pub(crate) url_source: String,
    pub(crate) key: Option<String>,
    pub(crate) key_source: String,
}

impl Address {
    pub(crate) fn shown(&self) -> String {
        public_url(&self.base)
    }

    fn has_login(&self) -> bool {
        !self.base.username().is_empty() || self.base.password().is_some()
    }
}

pub(crate) struct Endpoint {
    client: Client,
    url: Url,
    headers: HeaderMap,
    secrets: Redactor,
    shown: String,
    provider: &'static Provider,
    address: Address,
    model: String,
    has_proxy: bool,
}

impl Endpoint {
    pub(crate) fn new(
        provider: &'static Provider,
        address: Address,
        model: &str,
        extra_headers: &[(String, String)],
        transport: &Transport,
    ) -> Result<Self, ConfigError> {
        let client = transport.client(&address.base).map_err(ConfigError::of_client)?;
        let mut url = address.base.clone();
        url.set_path(&format!("{}/{}", url.path().trim_end_matches('/'), provider.protocol.path()));

        // This moves a login from the URL to a header.
        let template = client.post(url).header(CONTENT_TYPE, "application/json").build();
        let template = template.map_err(|error| {
            let problem = format!("is not a usable URL ({})", error.without_url());
            ConfigError::invalid(&address.url_source, problem)
        })?;
        let url = template.url().clone();
        let mut headers = template.headers().clone();
        let key = match (&address.key, provider.protocol) {
            (Some(key), Protocol::Messages) => Some(("x-api-key".to_owned(), key.clone())),
            (Some(key), _) if !address.has_login() => {
                Some((AUTHORIZATION.to_string(), format!("Bearer {key}")))
            }
            _ => None,
        };
        if provider.protocol == Protocol::Messages {
            headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        for (name, value) in key.iter().chain(extra_headers) {
            let problem = "is not valid HTTP: use plain characters on one line";
            let parsed =
                name.parse::<HeaderName>().ok().zip(value.trim().parse::<HeaderValue>().ok());
            let (name, mut value) = parsed
                .ok_or_else(|| ConfigError::invalid(format!("the header {name:?}"), problem))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }

        // A proxy's login is encoded as a server's is.
        let proxy = transport.proxy.as_deref().and_then(|url| Url::parse(url).ok());
        let login = proxy.clone().and_then(|url| client.get(url).build().ok());
        let values = headers.values().chain(login.iter().flat_map(|it| it.headers().values()));
        let sensitive = values.filter(|it| it.is_sensitive()).filter_map(|it| it.to_str().ok());
        let password = proxy.as_ref().and_then(Url::password);
        let secrets = redactor(&address.base, sensitive.chain(password));
        let has_proxy = proxy.is_some();
        let shown = address.shown();
        let model = model.to_owned();
        Ok(Self { client, url, headers, secrets, shown, provider, address, model, has_proxy })
    }

    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    pub(crate) fn base_url(&self) -> &str {
        &self.shown
    }

    pub(crate) fn post(&self, body: Bytes) -> impl Future<Output = reqwest::Result<Response>> {
        let mut request = Request::new(Method::POST, self.url.clone());
        *request.headers_mut() = self.headers.clone();
        *request.body_mut() = Some(body.into());
        self.client.execute(request)
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        self.secrets.redact_error(text)
    }

    pub(crate) fn explain(&self, fault: &RequestError) -> ModelError {
        let url = &self.shown;
        let said = self.secrets.quote_line(&fault.detail);
        let said = if said.is_empty() { "no reason given" } else { said.trim_end_matches('.') };
        let what = match fault.cause {
            Cause::Unsendable => format!("cannot send this conversation to {url}"),
            Cause::Unreachable => format!("cannot reach {url}"),
            Cause::Status(status) => format!("{url} answered {status}"),
            Cause::Reported => format!("{url} reported an error"),
            Cause::Broken => format!("the reply from {url} broke off"),
            Cause::CutPrompt => format!("{url} cut the prompt to fit its window"),
            Cause::Malformed | Cause::Foreign => format!("cannot use the answer from {url}"),
        };
        let message = match self.remedy(fault) {
            Some(remedy) => format!("{what}: {said}. {remedy}."),
            None => format!("{what}: {said}."),
        };
        match fault.retry_after {
            Some(wait) => {
                ModelError::new(fault.kind, format!("{message} It asks for a wait of {wait:.1?}."))
                    .with_retry_after(wait)
            }
            None => ModelError::new(fault.kind, message),
        }
    }

    fn remedy(&self, fault: &RequestError) -> Option<String> {
        let Address { url_source, key, key_source, .. } = &self.address;
        let auth = fault.kind == ModelErrorKind::Auth;
        Some(match (fault.cause, self.provider.pull_command) {
            _ if auth && self.address.has_login() => format!("Check the login in {url_source}"),
            _ if auth && key.is_some() => format!("Check {key_source}"),
            _ if auth => format!("Set {key_source}"),
            (Cause::Unreachable, _) if fault.detail.contains("certificate") => {
                format!("Check {url_source}, or add the server's issuer to the trusted roots")
            }
            (Cause::Unreachable, _) if self.has_proxy => {
                format!("Check the proxy, and {url_source}")
            }
            (Cause::CutPrompt, _) => "Give the model a larger window: in Ollama, raise \
                                      OLLAMA_CONTEXT_LENGTH or the model's num_ctx"
                .to_owned(),
            (Cause::Status(407), _) => "Check the login in the proxy's URL".to_owned(),
            (Cause::Unreachable, _) => {
                format!("{}, or put its address in {url_source}", self.provider.start_server)
            }
            (Cause::Status(404), Some(pull)) if fault.detail.contains(&self.model) => {
                format!("Check the model's name, or run `{pull} {}`", self.model)
            }
            (Cause::Status(404), _) => format!("Check the model's name and {url_source}"),
            (Cause::Status(300..400 | 405) | Cause::Foreign, _) => format!("Check {url_source}"),
            _ => return None,
        })
    }
}
