//! The HTTP client: TLS, proxies and connecting.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, Proxy, redirect};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;
use url::{Host, Url};

use crate::{ConfigError, fault};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const USER_AGENT: &str = concat!("wink/", env!("CARGO_PKG_VERSION"));

#[derive(Clone, Default)]
pub(crate) struct Transport {
    pub(crate) proxy: Option<String>,
    /// PEM files.
    pub(crate) roots: Vec<Vec<u8>>,
    pub(crate) connect_timeout: Option<Duration>,
}

impl Transport {
    pub(crate) fn client(&self, server: &Url) -> Result<Client, ConfigError> {
        let failed = |error: &dyn Error| ConfigError::Client { reason: fault::root_cause(error) };
        let proxy = self.proxy.as_deref();
        let needs_tls =
            server.scheme() == "https" || proxy.is_some_and(|url| url.starts_with("https:"));
        let builder = Client::builder()
            .tls_backend_preconfigured(
                tls(self.certificates()?, needs_tls).map_err(|e| failed(&e))?,
            )
            .user_agent(USER_AGENT)
            .connect_timeout(self.connect_timeout.unwrap_or(CONNECT_TIMEOUT))
            // A redirect would take the conversation, and perhaps the key, where nobody sent it.
            .redirect(redirect::Policy::none());
        let builder = match proxy {
            Some("") => builder.no_proxy(),
            // The error leaves the URL out, as it may hold a password.
            Some(url) => builder.proxy(Proxy::all(url).map_err(|_| {
                ConfigError::invalid(
                    "the proxy",
                    "is not a usable URL: write it like http://host:3128",
                )
            })?),
            None if is_loopback(server) => builder.no_proxy(),
            None => builder,
        };
        builder.build().map_err(|error| failed(&error))
    }

    fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, ConfigError> {
        let mut all = Vec::new();
        for pem in &self.roots {
            let found = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
            let problem = "holds no certificate: give a PEM file with a BEGIN CERTIFICATE block";
            let found = found.ok().filter(|found| !found.is_empty());
            all.extend(
                found
                    .ok_or_else(|| ConfigError::invalid("the root certificates' file", problem))?,
            );
        }
        Ok(all)
    }
}

/// The client that models use, for wink's other requests to `url`, which `setting` gave. This is
/// not part of the public API.
#[doc(hidden)]
pub fn http_client(setting: &str, url: &str) -> Result<Client, ConfigError> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let problem = "is not a usable URL: write it like http://host:port";
    Transport::default().client(&url.ok_or_else(|| ConfigError::invalid(setting, problem))?)
}

fn tls(
    extra_roots: Vec<CertificateDer<'static>>,
    is_needed: bool,
) -> Result<ClientConfig, rustls::Error> {
    // The provider is passed in, since the process-wide one is the application's to choose.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ClientConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()?;
    // Reading the system's certificates takes longer than all the rest of start-up.
    if !is_needed {
        return Ok(config.with_root_certificates(RootCertStore::empty()).with_no_client_auth());
    }
    // This is the platform's own verifier; rustls calls any but its built-in one dangerous.
    let verifier = Arc::new(Verifier::new_with_extra_roots(extra_roots, provider)?);
    Ok(config.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name.rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => ip.to_canonical().is_loopback() || ip.is_unspecified(),
        None => false,
    }
}
