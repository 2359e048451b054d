//! Checking a server's certificate as far as `sslmode` asks. libpq accepts more than the web does:
//! a certificate that is its own authority, and a host that is named only as the common name.

use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::oid::db::{rfc4519::COMMON_NAME, rfc5280::ID_CE_SUBJECT_ALT_NAME};
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::{BasicConstraints, KeyUsage};
use x509_cert::{Certificate, TbsCertificate, Version};

const UNFIT_ROOT: &str = "the root certificate is out of date, or may not sign others";

#[derive(Debug)]
pub(super) struct Verifier {
    /// Without any, every certificate is accepted.
    authorities: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub(super) fn new(
        authorities: Option<Vec<CertificateDer<'static>>>,
        checks_name: bool,
        provider: &CryptoProvider,
    ) -> Self {
        Self { authorities, checks_name, algorithms: provider.signature_verification_algorithms }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(authorities) = &self.authorities else {
            return Ok(ServerCertVerified::assertion());
        };
        if authorities.contains(certificate) {
            check_dates(&fields(certificate)?, now)?;
        } else {
            let parsed = ParsedCertificate::try_from(certificate)?;
            let verify = |authorities: Vec<&CertificateDer<'_>>| {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(authorities.into_iter().cloned());
                let all = self.algorithms.all;
                verify_server_cert_signed_by_trust_anchor(&parsed, &roots, intermediates, now, all)
            };
            // rustls takes only the name and the key of a root.
            let (fit, unfit) = authorities.iter().partition(|root| can_sign(root, now));
            verify(fit).map_err(|error| match verify(unfit) {
                Ok(()) => Error::General(UNFIT_ROOT.to_owned()),
                Err(_) => error,
            })?;
        }
        if self.checks_name && !fields(certificate).is_ok_and(|own| is_common_name(&own, name)) {
            verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        // By the key alone, since rustls cannot parse a certificate of X.509 version 1.
        let key = fields(certificate)?.subject_public_key_info.to_der();
        let key = SubjectPublicKeyInfoDer::from(key.map_err(|_| CertificateError::BadEncoding)?);
        crypto::verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn fields(certificate: &CertificateDer<'_>) -> Result<TbsCertificate, CertificateError> {
    let parsed = Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(parsed.tbs_certificate)
}

fn check_dates(certificate: &TbsCertificate, now: UnixTime) -> Result<(), CertificateError> {
    let now = Duration::from_secs(now.as_secs());
    if now < certificate.validity.not_before.to_unix_duration() {
        return Err(CertificateError::NotValidYet);
    }
    if now > certificate.validity.not_after.to_unix_duration() {
        return Err(CertificateError::Expired);
    }
    Ok(())
}

/// Whether `root` is in date, and is what OpenSSL takes for an authority.
fn can_sign(root: &CertificateDer<'_>, now: UnixTime) -> bool {
    let Ok(root) = fields(root) else { return false };
    let (Ok(constraints), Ok(usage)) = (root.get::<BasicConstraints>(), root.get::<KeyUsage>())
    else {
        return false;
    };
    let is_authority = match constraints {
        Some((_, constraints)) => constraints.ca,
        None => root.version == Version::V1 || usage.is_some(),
    };
    is_authority
        && usage.is_none_or(|(_, usage)| usage.key_cert_sign())
        && check_dates(&root, now).is_ok()
}

/// Whether the certificate has no alternative names, and `host` as its common name.
fn is_common_name(certificate: &TbsCertificate, host: &ServerName<'_>) -> bool {
    let mut extensions = certificate.extensions.iter().flatten();
    if extensions.any(|extension| extension.extn_id == ID_CE_SUBJECT_ALT_NAME) {
        return false;
    }
    let mut subject = certificate.subject.0.iter().flat_map(|part| part.0.iter());
    let Some(name) = subject.find(|attribute| attribute.oid == COMMON_NAME) else { return false };
    let is_name = matches!(host, ServerName::DnsName(_));
    let host = host.to_str();
    match (name.value.value().strip_prefix(b"*."), host.split_once('.')) {
        (Some(domain), Some((_, rest))) => is_name && domain.eq_ignore_ascii_case(rest.as_bytes()),
        _ => name.value.value().eq_ignore_ascii_case(host.as_bytes()),
    }
}
