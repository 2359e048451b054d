//! TLS to a node. The `redis` crate's own would take the process-wide crypto provider, which is the
//! application's to choose, and panic if there is none.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;
use tokio_rustls::TlsConnector;

/// The PEM files that a URL names. They are read for each connection, so they can be renewed.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Tls {
    /// Trusted instead of the system's authorities.
    pub(super) authority: Option<PathBuf>,
    pub(super) certificate: Option<PathBuf>,
    pub(super) key: Option<PathBuf>,
}

impl Tls {
    pub(super) fn connector(&self) -> Result<TlsConnector, Box<dyn Error>> {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ClientConfig::builder_with_provider(Arc::clone(&provider))
            .with_safe_default_protocol_versions()?;
        let config = if let Some(file) = &self.authority {
            let mut roots = RootCertStore::empty();
            certificates(file)?.into_iter().try_for_each(|root| roots.add(root))?;
            config.with_root_certificates(roots)
        } else {
            // This is the platform's own verifier; rustls calls any but its built-in one dangerous.
            config.dangerous().with_custom_certificate_verifier(Arc::new(Verifier::new(provider)?))
        };
        let config = match self.certificate.as_ref().zip(self.key.as_ref()) {
            Some((certificate, key)) => {
                let unread = |_| format!("cannot read a PEM private key from {}", key.display());
                let key = PrivateKeyDer::from_pem_file(key).map_err(unread)?;
                config.with_client_auth_cert(certificates(certificate)?, key)?
            }
            None => config.with_no_client_auth(),
        };
        Ok(Arc::new(config).into())
    }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let found =
        CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let unread = || format!("cannot read a PEM certificate from {}", file.display());
    found.ok().filter(|found| !found.is_empty()).ok_or_else(unread)
}
