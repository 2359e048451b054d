//! libpq's `sslmode` and its certificate files. They are read for each connection, so they can be
//! renewed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use wink_internal::text::bytes_without_bom;

use super::address::Endpoint;
use super::passfile::is_shared;
use super::url::{Parameters, describe};
use super::verifier::Verifier;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

pub(super) struct Tls {
    mode: Mode,
    trusts_system: bool,
    authority: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
    /// `~/.postgresql`, whose files are used if they exist and no others are named.
    folder: Option<PathBuf>,
}

impl Tls {
    pub(super) fn new(given: &Parameters, home: Option<&Path>) -> Result<Self, String> {
        let modes = [
            ("disable", Mode::Disable),
            ("allow", Mode::Allow),
            ("prefer", Mode::Prefer),
            ("require", Mode::Require),
            ("verify-ca", Mode::VerifyCa),
            ("verify-full", Mode::VerifyFull),
        ];
        let trusts_system = given.get("sslrootcert") == Some("system");
        let default = if trusts_system { Mode::VerifyFull } else { Mode::Prefer };
        let mode = given.choice("sslmode", &modes)?.unwrap_or(default);
        if trusts_system && mode != Mode::VerifyFull {
            return Err("`sslrootcert=system` needs `sslmode=verify-full`".into());
        }
        let file = |name| given.get(name).map(PathBuf::from);
        Ok(Self {
            mode,
            trusts_system,
            authority: file("sslrootcert"),
            certificate: file("sslcert"),
            key: file("sslkey"),
            folder: home.map(|home| home.join(".postgresql")),
        })
    }

    /// The way to try first, and the one to try if the server refuses that.
    pub(super) fn ways(&self, endpoint: &Endpoint) -> (SslMode, Option<SslMode>) {
        match self.mode {
            _ if endpoint.is_unix_socket() => (SslMode::Disable, None),
            Mode::Disable => (SslMode::Disable, None),
            Mode::Allow => (SslMode::Disable, Some(SslMode::Require)),
            Mode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => (SslMode::Require, None),
        }
    }

    /// A connector for `way`, which reads no file if that is without TLS.
    pub(super) fn connector(&self, way: SslMode) -> Result<MakeRustlsConnect, String> {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let (authorities, identity) = match way {
            SslMode::Disable => (None, None),
            _ => (self.authorities()?, self.identity()?),
        };
        let verifier = Verifier::new(authorities, self.mode == Mode::VerifyFull, &provider);
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|cause| cause.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let config = match identity {
            Some((chain, key)) => builder.with_client_auth_cert(chain, key).map_err(|cause| {
                format!("the client certificate or its key is unusable ({cause}): issue another")
            })?,
            None => builder.with_no_client_auth(),
        };
        Ok(MakeRustlsConnect::new(config))
    }

    fn usual(&self, name: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(name)).filter(|file| file.exists())
    }

    /// Who must have signed the server's certificate, if anybody.
    fn authorities(&self) -> Result<Option<Vec<CertificateDer<'static>>>, String> {
        if self.trusts_system {
            return Ok(Some(rustls_native_certs::load_native_certs().certs));
        }
        match (self.authority.clone().or_else(|| self.usual("root.crt")), self.usual("root.crl")) {
            (Some(_), Some(list)) => {
                Err(format!("wink does not check revocation lists: move {} away", list.display()))
            }
            (Some(file), None) => certificates(&file).map(Some),
            (None, _) if self.mode >= Mode::VerifyCa => Err(format!(
                "there is no authority to verify the server with: set {} to a file, or to `system`",
                describe("sslrootcert")
            )),
            (None, _) => Ok(None),
        }
    }

    fn identity(&self) -> Result<Option<Identity>, String> {
        let certificate = self.certificate.clone().or_else(|| self.usual("postgresql.crt"));
        let key = self.key.clone().or_else(|| self.usual("postgresql.key"));
        let (certificate, key) = match (certificate, key) {
            (Some(certificate), Some(key)) => (certificate, key),
            (None, _) if self.key.is_none() => return Ok(None),
            _ => {
                return Err(format!(
                    "give both {} and {}",
                    describe("sslcert"),
                    describe("sslkey")
                ));
            }
        };
        let path = key.display();
        if is_shared(&key, 0o037) {
            return Err(format!("others can use the private key {path}: run `chmod 600` on it"));
        }
        let key = read_pem(&key)
            .and_then(|keys| keys.into_iter().next())
            .ok_or_else(|| format!("cannot read an unencrypted PEM private key from {path}"))?;
        Ok(Some((certificates(&certificate)?, key)))
    }
}

type Identity = (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>);

fn read_pem<T: PemObject>(file: &Path) -> Option<Vec<T>> {
    let pem = std::fs::read(file).ok()?;
    T::pem_slice_iter(bytes_without_bom(&pem)).collect::<Result<_, _>>().ok()
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let found = read_pem(file).filter(|found| !found.is_empty());
    found.ok_or_else(|| format!("cannot read a PEM certificate from {}", file.display()))
}
