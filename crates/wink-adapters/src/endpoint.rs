//! One server: how a request reaches it, and how its faults are put to a person.
//!
//! Every error of a request leaves through [`Endpoint::explain`], which is where secrets are
//! removed.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap};
use reqwest::{Client, Method, Request, Response, redirect};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use url::{Host, Url};
use wink_core::{ModelError, ModelErrorKind};

use crate::ConfigError;
use crate::fault::{self, Cause, Fault};
use crate::provider::Provider;
use crate::secrets::{Secrets, public_url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const USER_AGENT: &str = concat!("wink/", env!("CARGO_PKG_VERSION"));

/// A base URL and a key, each with the name of the place where a person would change it.
pub(crate) struct Address {
    pub(crate) base: Url,
    pub(crate) url_source: String,
    pub(crate) key: Option<String>,
    pub(crate) key_source: &'static str,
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
    secrets: Secrets,
    shown: String,
    provider: &'static Provider,
    address: Address,
    model: String,
}

impl Endpoint {
    /// The endpoint at `path` under the base URL of `address`.
    pub(crate) fn new(
        provider: &'static Provider,
        address: Address,
        path: &str,
        model: &str,
    ) -> Result<Self, ConfigError> {
        let client = client(&address.base)
            .map_err(|error| ConfigError::Client { reason: fault::root_cause(&*error) })?;
        let mut url = address.base.clone();
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));

        // This moves a login from the URL to a header.
        let mut template = client.post(url).header(CONTENT_TYPE, "application/json");
        if let Some(key) = address.key.as_ref().filter(|_| !address.has_login()) {
            template = template.bearer_auth(key);
        }
        let template = template.build().map_err(|error| {
            let problem = format!("is not a usable URL ({})", error.without_url());
            ConfigError::invalid(&address.url_source, problem)
        })?;

        let (url, headers) = (template.url().clone(), template.headers().clone());
        let authorization = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        let secrets = Secrets::new(&address.base, authorization);
        let (shown, model) = (address.shown(), model.to_owned());
        Ok(Self { client, url, headers, secrets, shown, provider, address, model })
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

    pub(crate) fn explain(&self, fault: &Fault) -> ModelError {
        let (url, said) = (&self.shown, self.secrets.quote(&fault.detail));
        let said = if said.is_empty() { "no reason given" } else { said.trim_end_matches('.') };
        let what = match fault.cause {
            Cause::Unreachable => format!("cannot reach {url}"),
            Cause::Status(status) => format!("{url} answered {status}"),
            Cause::Reported => format!("{url} reported an error"),
            Cause::Broken => format!("the reply from {url} broke off"),
            Cause::Malformed | Cause::Foreign => format!("cannot use the answer from {url}"),
        };
        let message = match self.remedy(fault) {
            Some(remedy) => format!("{what}: {said}. {remedy}."),
            None => format!("{what}: {said}."),
        };
        ModelError::new(fault.kind, message)
    }

    fn remedy(&self, fault: &Fault) -> Option<String> {
        let Address { url_source, key, key_source, .. } = &self.address;
        let auth = fault.kind == ModelErrorKind::Auth;
        Some(match (fault.cause, self.provider.pull_command) {
            _ if auth && self.address.has_login() => format!("Check the login in {url_source}"),
            _ if auth && key.is_some() => format!("Check {key_source}"),
            _ if auth => format!("Set {key_source}"),
            (Cause::Unreachable, _) if fault.detail.contains("certificate") => {
                format!("Check {url_source}, or add the server's issuer to the trusted roots")
            }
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

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Endpoint").field(&self.shown).finish()
    }
}

fn client(url: &Url) -> Result<Client, Box<dyn Error>> {
    // The provider is passed in, since the process-wide one is the application's to choose.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    // Reading the system's certificates takes longer than all the rest of start-up.
    let tls = match url.scheme() {
        "https" => tls.with_platform_verifier()?,
        _ => tls.with_root_certificates(RootCertStore::empty()),
    };
    let builder = Client::builder()
        .tls_backend_preconfigured(tls.with_no_client_auth())
        .user_agent(USER_AGENT)
        .connect_timeout(CONNECT_TIMEOUT)
        // A redirect would take the conversation, and perhaps the key, where nobody sent it.
        .redirect(redirect::Policy::none());
    Ok(if is_loopback(url) { builder.no_proxy() } else { builder }.build()?)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name.rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => ip.to_canonical().is_loopback() || ip.is_unspecified(),
        None => false,
    }
}
