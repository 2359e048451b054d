//! One request: sending it, repeating a read, and reading the answer within bounds.

use std::time::Duration;

use reqwest::Method;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::{Position, Url};
use wink_internal::http::root_cause;

use super::{Api, limits};
use crate::{ForgeError, ForgeKind};

const TIMEOUT: Duration = Duration::from_mins(1);
pub(super) const MAX_BYTES: usize = 16 << 20;
const MAX_MESSAGE_CHARS: usize = 400;
/// The pauses before a read is repeated, unless the forge names one.
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];
/// A read waits for a rate limit only if that ends this soon.
const MAX_WAIT: Duration = Duration::from_secs(5);
const GITHUB_VERSION: &str = "2022-11-28";

#[derive(Clone)]
pub(crate) struct Request<'a> {
    pub(super) api: &'a Api,
    pub(super) url: Url,
    accept: &'static str,
}

pub(super) struct Answer {
    pub(super) request: String,
    pub(super) headers: HeaderMap,
    pub(super) body: Vec<u8>,
}

impl<'a> Request<'a> {
    pub(super) fn new(api: &'a Api) -> Self {
        let accept = match api.kind {
            ForgeKind::GitHub => "application/vnd.github+json",
            ForgeKind::GitLab | ForgeKind::Gitea => "application/json",
        };
        Self { api, url: api.address.api.clone(), accept }
    }

    /// Adds the parts of `path` between its slashes.
    pub(crate) fn path(self, path: &str) -> Self {
        path.split('/').filter(|part| !part.is_empty()).fold(self, Self::segment)
    }

    /// Adds one part to the path, with any slash in it escaped.
    pub(crate) fn segment(mut self, part: &str) -> Self {
        if let Ok(mut parts) = self.url.path_segments_mut() {
            parts.pop_if_empty().push(part);
        }
        self
    }

    pub(crate) fn query(mut self, name: &str, value: &str) -> Self {
        self.url.query_pairs_mut().append_pair(name, value);
        self
    }

    pub(crate) async fn get<T: DeserializeOwned>(self) -> Result<T, ForgeError> {
        self.parse(&self.read().await?)
    }

    /// As [`get`](Self::get), with `None` for what the repository lacks.
    pub(crate) async fn find<T: DeserializeOwned>(self) -> Result<Option<T>, ForgeError> {
        let api = self.api;
        match self.get().await {
            // The answer is the same if the token cannot see the repository at all.
            Err(error) if error.status() == Some(404) => {
                api.repository("").read().await.map(|_| None)
            }
            other => other.map(Some),
        }
    }

    pub(crate) async fn text(mut self, accept: &'static str) -> Result<String, ForgeError> {
        self.accept = accept;
        Ok(String::from_utf8_lossy(&self.read().await?.body).into_owned())
    }

    /// Sends `body` once, whatever happens.
    pub(crate) async fn write<T: DeserializeOwned>(
        self,
        method: Method,
        body: &Value,
    ) -> Result<T, ForgeError> {
        self.parse(&self.send(method, Some(body)).await?)
    }

    pub(super) async fn read(&self) -> Result<Answer, ForgeError> {
        for pause in PAUSES {
            match self.send(Method::GET, None).await {
                Err(error) if error.is_transient() => {
                    let pause = error.retry_after().unwrap_or(pause);
                    if pause > MAX_WAIT {
                        return Err(error);
                    }
                    tokio::time::sleep(pause).await;
                }
                other => return other,
            }
        }
        self.send(Method::GET, None).await
    }

    pub(super) fn parse<T: DeserializeOwned>(&self, answer: &Answer) -> Result<T, ForgeError> {
        serde_json::from_slice(&answer.body).map_err(|error| ForgeError::Malformed {
            request: answer.request.clone(),
            problem: self.quote(&error.to_string()),
        })
    }

    pub(super) fn describe(&self, method: &Method) -> String {
        format!("{method} {}", &self.url[..Position::AfterPath])
    }

    async fn send(&self, method: Method, body: Option<&Value>) -> Result<Answer, ForgeError> {
        let request = self.describe(&method);
        let mut builder = (self.api.client.request(method, self.url.clone()))
            .timeout(TIMEOUT)
            .header(AUTHORIZATION, self.api.authorization.clone())
            .header(ACCEPT, self.accept);
        if self.api.kind == ForgeKind::GitHub {
            builder = builder.header("x-github-api-version", GITHUB_VERSION);
        }
        if let Some(body) = body {
            builder = builder.header(CONTENT_TYPE, "application/json").body(body.to_string());
        }
        let unreachable = |error: reqwest::Error| ForgeError::Unreachable {
            request: request.clone(),
            cause: self.quote(&root_cause(&error)),
        };
        let mut response = builder.send().await.map_err(unreachable)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            if body.len() + chunk.len() > MAX_BYTES {
                let limit = format!("{} MiB", MAX_BYTES >> 20);
                return Err(ForgeError::TooLarge { request, limit });
            }
            body.extend_from_slice(&chunk);
        }
        if response.status().is_success() {
            return Ok(Answer { request, headers: response.headers().clone(), body });
        }
        let status = response.status().as_u16();
        let reason = response.status().canonical_reason().unwrap_or("no reason");
        let message = self.quote(&message(&body).unwrap_or_else(|| reason.to_owned()));
        Err(match limits::wait(status, response.headers(), &message) {
            Some(wait) => ForgeError::RateLimited { request, wait },
            None => ForgeError::Status { request, status, message },
        })
    }

    /// A server's words, fit for a log. Gitea repeats a token that it does not know.
    fn quote(&self, text: &str) -> String {
        let text = text.replace(&self.api.token, "[token]");
        let chars = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
        chars.take(MAX_MESSAGE_CHARS).collect()
    }
}

/// What an error's JSON says, in any forge's form.
fn message(body: &[u8]) -> Option<String> {
    let body: Value = serde_json::from_slice(body).ok()?;
    let parts: Vec<String> = ["message", "error", "error_description", "errors"]
        .into_iter()
        .filter_map(|field| body.get(field).filter(|value| !value.is_null()))
        .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        .filter(|part| !part.is_empty())
        .collect();
    (!parts.is_empty()).then(|| parts.join(": "))
}
