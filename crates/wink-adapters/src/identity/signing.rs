//! What AWS and Google share: `reqsign`, which finds, renews and applies their credentials.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use parking_lot::Mutex;
use reqsign_command_execute_tokio::TokioCommandExecute;
use reqsign_core::{Context, Error, FileRead, HttpSend, OsEnv, ProvideCredential, SignRequest};
use reqsign_core::{SigningCredential, StaticEnv};
use reqsign_crypto_rustcrypto::RustCryptoProvider;
use reqsign_http_send_reqwest::ReqwestHttpSend;
use wink_internal::http::root_cause;
use wink_internal::text::bytes_without_bom;

use crate::env::Env;
use crate::fault::RequestError;

/// Reads without waiting, so that a profile's region can be had outside any runtime.
#[derive(Debug)]
struct SmallFiles;

impl FileRead for SmallFiles {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        let unread =
            |cause| Error::config_invalid(format!("cannot read {path}")).with_source(cause);
        std::fs::read(path).map(|bytes| bytes_without_bom(&bytes).to_vec()).map_err(unread)
    }
}

/// A context that reads `env` and files, and does nothing else.
pub(super) fn offline(env: &Env) -> Context {
    let context = Context::new().with_file_read(SmallFiles);
    match env.0.clone() {
        Some(envs) => context.with_env(StaticEnv { home_dir: env.at_home(""), envs }),
        None => context.with_env(OsEnv),
    }
}

/// Notes when a credential service is down, since `reqsign` takes that for there being no credential.
#[derive(Clone, Debug)]
struct Services {
    http: Arc<ReqwestHttpSend>,
    outage: Arc<Mutex<Option<(Instant, String)>>>,
}

impl HttpSend for Services {
    async fn http_send(
        &self,
        request: http::Request<Bytes>,
    ) -> reqsign_core::Result<http::Response<Bytes>> {
        let host = request.uri().host().unwrap_or_default().to_owned();
        let response = self.http.http_send(request).await;
        let outage = match &response {
            Ok(response) => {
                is_outage(response).then(|| format!("{host} answered {}", response.status()))
            }
            Err(error) => Some(format!("{host}: {}", root_cause(error))),
        };
        if let Some(outage) = outage {
            *self.outage.lock() = Some((Instant::now(), outage));
        }
        response
    }
}

/// STS gives its passing faults the status 400.
fn is_outage(response: &http::Response<Bytes>) -> bool {
    let says = |code: &str| memchr::memmem::find(response.body(), code.as_bytes()).is_some();
    match response.status().as_u16() {
        400 => says("Throttling") || says("IDPCommunicationError"),
        status => matches!(status, 429 | 500..),
    }
}

pub(super) struct Signer<K: SigningCredential> {
    signer: reqsign_core::Signer<K>,
    services: Services,
}

impl<K: SigningCredential> Signer<K> {
    pub(super) fn new(
        env: &Env,
        client: reqwest::Client,
        credentials: impl ProvideCredential<Credential = K>,
        requests: impl SignRequest<Credential = K>,
    ) -> Self {
        let services =
            Services { http: Arc::new(ReqwestHttpSend::new(client)), outage: Arc::default() };
        let context = offline(env)
            .with_http_send(services.clone())
            .with_command_execute(TokioCommandExecute)
            .with_crypto(RustCryptoProvider);
        Self { signer: reqsign_core::Signer::new(context, credentials, requests), services }
    }

    pub(super) async fn sign(&self, request: &mut reqwest::Request) -> crate::Result<()> {
        let head = http::Request::builder().method(request.method()).uri(request.url().as_str());
        let head =
            head.body(()).map_err(|error| RequestError::unsigned(error.to_string(), false))?;
        let (mut head, ()) = head.into_parts();
        head.headers = request.headers().clone();
        let began = Instant::now();
        self.signer.sign(&mut head, None).await.map_err(|error| {
            let outage = self.services.outage.lock().clone().filter(|(at, _)| *at >= began);
            outage.map_or_else(|| fault(&error), |(_, outage)| RequestError::unsigned(outage, true))
        })?;
        *request.headers_mut() = head.headers;
        Ok(())
    }
}

pub(super) fn fault(error: &Error) -> RequestError {
    let (said, cause) = (error.to_string(), root_cause(error));
    RequestError::unsigned(
        if said == cause { said } else { format!("{said}: {cause}") },
        error.is_retryable(),
    )
}
