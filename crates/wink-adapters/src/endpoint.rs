//! One server, and how a request reaches it.
//!
//! Every error of a request leaves through [`Endpoint::explain`], which is where secrets are
//! removed.

use std::time::Duration;

use bytes::Bytes;
use parking_lot::RwLock;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, Request, RequestBuilder, Response};
use url::Url;
use wink_core::ModelError;
use wink_internal::redact::Redactor;

use crate::advice::Advice;
use crate::fault::RequestError;
use crate::identity::Identity;
use crate::route::{Route, Secret};
use crate::secrets::redactor;
use crate::{ConfigError, HttpModelBuilder, Result};

/// How long a cloud's sign-in may take.
const SIGNING_TIMEOUT: Duration = Duration::from_mins(1);
/// The headers in which an identity puts its token.
const TOKEN_HEADERS: [&str; 2] = ["authorization", "x-amz-security-token"];

pub(crate) struct Endpoint {
    client: Client,
    url: Url,
    headers: HeaderMap,
    identity: Option<Box<dyn Identity>>,
    /// It gains each token that the identity gives.
    secrets: RwLock<Redactor>,
    advice: Advice,
}

impl Endpoint {
    pub(crate) fn new(
        route: Route,
        model: &str,
        builder: &HttpModelBuilder,
    ) -> Result<Self, ConfigError> {
        let advice = Advice::new(&route, model, builder);
        let Route { server, path, credential, headers: usual, version, .. } = route;
        let client = builder.transport.client(&server.base).map_err(ConfigError::of_client)?;
        let mut url = server.base.clone();
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));

        // This moves a login from the URL to a header.
        let template = client.post(url).header(CONTENT_TYPE, "application/json").build();
        let template = template.map_err(|error| {
            let problem = format!("is not a usable URL ({})", error.without_url());
            ConfigError::invalid(&server.source, problem)
        })?;
        let url = template.url().clone();
        let mut headers = template.headers().clone();
        if let Some(version) = version {
            headers.insert("anthropic-version", HeaderValue::from_static(version));
        }
        let is_authorized = headers.contains_key(AUTHORIZATION)
            || builder.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        let (keys, identity) = match credential.secret {
            Some(Secret::Key(key, names)) => {
                (names.iter().map(|name| ((*name).to_owned(), key.clone())).collect(), None)
            }
            Some(Secret::Bearer(key)) if !is_authorized => {
                (vec![(AUTHORIZATION.to_string(), format!("Bearer {key}"))], None)
            }
            Some(Secret::Renewed(identity)) if !is_authorized => (Vec::new(), Some(identity)),
            _ => (Vec::new(), None),
        };
        for (name, value) in keys.iter().chain(&usual).chain(&builder.headers) {
            let problem = "is not valid HTTP: use plain characters on one line";
            let parsed =
                name.parse::<HeaderName>().ok().zip(value.trim().parse::<HeaderValue>().ok());
            let (name, mut value) = parsed
                .ok_or_else(|| ConfigError::invalid(format!("the header {name:?}"), problem))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }

        // A proxy's login is encoded as a server's is.
        let proxy = builder.transport.proxy.as_deref().and_then(|url| Url::parse(url).ok());
        let login = proxy.clone().and_then(|url| client.get(url).build().ok());
        let values = headers.values().chain(login.iter().flat_map(|it| it.headers().values()));
        let sensitive = values.filter(|it| it.is_sensitive()).filter_map(|it| it.to_str().ok());
        let password = proxy.as_ref().and_then(Url::password);
        let of_clouds =
            ["AWS_SECRET_ACCESS_KEY", "AZURE_CLIENT_SECRET"].map(|it| builder.env.get(it));
        let others = password.into_iter().chain(of_clouds.iter().flatten().map(String::as_str));
        let secrets = RwLock::new(redactor(&server.base, sensitive.chain(others)));
        Ok(Self { client, url, headers, identity, secrets, advice })
    }

    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    pub(crate) fn base_url(&self) -> &str {
        &self.advice.url
    }

    pub(crate) async fn post(&self, body: Bytes) -> Result<Response> {
        let mut request = Request::new(Method::POST, self.url.clone());
        *request.headers_mut() = self.headers.clone();
        *request.body_mut() = Some(body.into());
        if let Some(identity) = &self.identity {
            Box::pin(self.sign(identity.as_ref(), &mut request)).await?;
        }
        Ok(self.client.execute(request).await?)
    }

    async fn sign(&self, identity: &dyn Identity, request: &mut Request) -> Result<()> {
        let late = |_| RequestError::unsigned(format!("none came in {SIGNING_TIMEOUT:?}"), true);
        tokio::time::timeout(SIGNING_TIMEOUT, identity.sign(request)).await.map_err(late)??;
        for name in TOKEN_HEADERS {
            let Some(value) = request.headers_mut().get_mut(name) else { continue };
            value.set_sensitive(true);
            // A signature differs for each request, and gives nothing away.
            let token = value.to_str().unwrap_or_default().trim_start_matches("Bearer ");
            if !token.contains(' ') {
                self.secrets.write().add(token);
            }
        }
        Ok(())
    }

    /// Another request to the same server, at `path` from the root of its API.
    pub(crate) fn beside(&self, method: Method, path: &str) -> RequestBuilder {
        let mut url = self.url.clone();
        let own = url.path();
        let root = own.rsplit_once("/v1/").map_or("", |(root, _)| root);
        url.set_path(&format!("{root}{path}"));
        self.client.request(method, url).headers(self.headers.clone())
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        self.secrets.read().redact_error(text)
    }

    pub(crate) fn explain(&self, fault: &RequestError) -> ModelError {
        self.advice.error(fault, &self.secrets.read().quote_line(&fault.detail))
    }
}
