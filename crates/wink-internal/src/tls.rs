//! The TLS configuration of all of wink's connections.

use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;

/// Trusts the system's certificates and `extra_roots`, or none unless TLS `is_needed`.
///
/// # Errors
///
/// Fails if the system has no certificates.
pub fn config(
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
