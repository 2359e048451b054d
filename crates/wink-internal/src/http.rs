//! The HTTP client: TLS, proxies and connecting.

use std::error::Error;
use std::iter;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, Proxy, redirect};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const USER_AGENT: &str = concat!("wink/", env!("CARGO_PKG_VERSION"));

/// How to reach a server.
#[derive(Clone, Default)]
#[expect(missing_debug_implementations, reason = "the proxy's URL may hold a password")]
pub struct Transport {
    /// A proxy's URL, or an empty string for none. By default the environment chooses.
    pub proxy: Option<String>,
    /// The contents of PEM files with more certificates to trust.
    pub roots: Vec<Vec<u8>>,
    /// How long connecting may take, in place of 30 seconds.
    pub connect_timeout: Option<Duration>,
    /// The only addresses at which to connect to the server, whose name is then not looked up.
    pub addresses: Option<Vec<std::net::SocketAddr>>,
}

/// Why no client could be made. No message quotes a URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// A setting cannot be used.
    #[error("{setting} {problem}")]
    Invalid {
        /// What to call the setting.
        setting: String,
        /// What is wrong with it, and the remedy.
        problem: &'static str,
    },
    /// TLS cannot be set up, for this reason.
    #[error(
        "cannot set up HTTPS: {0}; install root certificates, or set SSL_CERT_FILE to a PEM file without a byte order mark"
    )]
    Tls(String),
}

impl Transport {
    /// A client for `server`.
    ///
    /// # Errors
    ///
    /// Fails if the proxy or a certificate is malformed, or TLS cannot be set up.
    pub fn client(&self, server: &Url) -> Result<Client, ClientError> {
        self.build(Some(server))
    }

    /// A client for servers that are not known beforehand.
    ///
    /// # Errors
    ///
    /// As for [`client`](Self::client).
    pub fn client_for_any_server(&self) -> Result<Client, ClientError> {
        self.build(None)
    }

    fn build(&self, server: Option<&Url>) -> Result<Client, ClientError> {
        let failed = |error: &dyn Error| ClientError::Tls(root_cause(error));
        let proxy = self.proxy.as_deref();
        let needs_tls = server.is_none_or(|url| url.scheme() == "https")
            || proxy.is_some_and(|url| url.starts_with("https:"));
        let tls = tls(self.certificates()?, needs_tls).map_err(|error| failed(&error))?;
        let builder = Client::builder()
            .tls_backend_preconfigured(tls)
            .user_agent(USER_AGENT)
            .connect_timeout(self.connect_timeout.unwrap_or(CONNECT_TIMEOUT))
            // A redirect would take the conversation, and perhaps the key, where nobody sent it.
            .redirect(redirect::Policy::none());
        let builder = match self.addresses.as_ref().zip(server.and_then(Url::host_str)) {
            Some((addresses, host)) => builder.resolve_to_addrs(host, addresses),
            None => builder,
        };
        let builder = match proxy {
            Some("") => builder.no_proxy(),
            Some(url) => builder.proxy(Proxy::all(url).map_err(|_| {
                invalid("the proxy", "is not a usable URL: write it like http://host:3128")
            })?),
            None if server.is_some_and(is_loopback) => builder.no_proxy(),
            None => builder,
        };
        builder.build().map_err(|error| failed(&error))
    }

    fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, ClientError> {
        let mut all = Vec::new();
        for pem in &self.roots {
            let found = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
            let problem = "holds no certificate: give a PEM file with a BEGIN CERTIFICATE block";
            let found = found.ok().filter(|found| !found.is_empty());
            all.extend(found.ok_or_else(|| invalid("the root certificates' file", problem))?);
        }
        Ok(all)
    }
}

/// A client with the default transport for `url`, which `setting` gave.
///
/// # Errors
///
/// Fails if that is no HTTP URL, or TLS cannot be set up.
pub fn client(setting: &str, url: &str) -> Result<Client, ClientError> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let problem = "is not a usable URL: write it like http://host:port";
    Transport::default().client(&url.ok_or_else(|| invalid(setting, problem))?)
}

/// The message of the last source of `error`.
pub fn root_cause(error: &dyn Error) -> String {
    iter::successors(error.source(), |&error| error.source()).last().unwrap_or(error).to_string()
}

fn invalid(setting: &str, problem: &'static str) -> ClientError {
    ClientError::Invalid { setting: setting.to_owned(), problem }
}

/// Whether `url` is on this machine or, going by its name or address, on a private network.
pub fn is_local(url: &Url) -> bool {
    is_loopback(url)
        || match url.host() {
            Some(Host::Domain(name)) => name
                .rsplit_once('.')
                .is_none_or(|(_, top)| ["local", "internal", "lan"].contains(&top)),
            Some(Host::Ipv4(ip)) => ip.is_private(),
            Some(Host::Ipv6(ip)) => ip.is_unique_local(),
            None => false,
        }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name.rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => ip.to_canonical().is_loopback() || ip.is_unspecified(),
        None => false,
    }
}

/// Trusts the system's certificates and `extra_roots`, or none unless TLS `is_needed`.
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
