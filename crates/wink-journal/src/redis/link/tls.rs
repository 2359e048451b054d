//! The certificates that a URL names.

use std::path::{Path, PathBuf};

use redis::{ClientTlsConfig, TlsCertificates};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use wink_internal::text::bytes_without_bom;

use super::fault::CommandError;

/// PEM files. They are read whenever a link connects anew, so they can be renewed.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Tls {
    /// Trusted instead of the system's authorities.
    pub(super) authority: Option<PathBuf>,
    pub(super) certificate: Option<PathBuf>,
    pub(super) key: Option<PathBuf>,
}

impl Tls {
    pub(super) fn certificates(&self) -> Result<TlsCertificates, CommandError> {
        // The `redis` crate takes the process's provider, and may panic if there is none.
        if CryptoProvider::get_default().is_none() {
            #[allow(
                deprecated,
                reason = "ring lacks post-quantum key exchange, but builds far faster"
            )]
            let provider = rustls::crypto::ring::default_provider();
            _ = provider.install_default();
        }
        let certificate = |file: &PathBuf| read::<CertificateDer<'_>>(file, "certificate");
        let client_tls = self.certificate.as_ref().zip(self.key.as_ref()).map(|(file, key)| {
            Ok::<_, CommandError>(ClientTlsConfig {
                client_cert: certificate(file)?,
                client_key: read::<PrivateKeyDer<'_>>(key, "private key")?,
            })
        });
        let root_cert = self.authority.as_ref().map(certificate).transpose()?;
        Ok(TlsCertificates { client_tls: client_tls.transpose()?, root_cert })
    }
}

fn read<T: PemObject>(file: &Path, what: &str) -> Result<Vec<u8>, CommandError> {
    let pem = std::fs::read(file).ok().map(|pem| bytes_without_bom(&pem).to_vec());
    let pem = pem.filter(|pem| T::from_pem_slice(pem).is_ok());
    pem.ok_or_else(|| {
        CommandError::misconfigured(format!("cannot read a PEM {what} from {}", file.display()))
    })
}
