//! Whether a delivery comes from someone who knows the secret. Comparisons take constant time.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::WebhookError;
use crate::ForgeKind;

type Header<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(super) fn check(
    kind: ForgeKind,
    secret: &str,
    header: Header<'_>,
    body: &[u8],
) -> Result<(), WebhookError> {
    if secret.is_empty() {
        return Err(WebhookError::NoSecret);
    }
    let is_hex_signature = |text: &str| {
        hex::decode(text).is_ok_and(|given| is_signature(&given, secret.as_bytes(), &[body]))
    };
    let (name, verdict) = match kind {
        ForgeKind::GitHub => {
            let given = header("x-hub-signature-256");
            let verdict = given.map(|it| it.strip_prefix("sha256=").is_some_and(is_hex_signature));
            ("X-Hub-Signature-256", verdict)
        }
        ForgeKind::Gitea => {
            let given = header("x-gitea-signature").or_else(|| header("x-forgejo-signature"));
            ("X-Gitea-Signature", given.filter(|it| !it.is_empty()).map(|it| is_hex_signature(&it)))
        }
        ForgeKind::GitLab => {
            if let Some((key, given)) = signing_key(secret).zip(header("webhook-signature")) {
                ("webhook-signature", Some(is_standard_signature(&given, &key, header, body)))
            } else {
                // Comparing digests hides the secret's length.
                let given = header("x-gitlab-token").map(Sha256::digest);
                ("X-Gitlab-Token", given.map(|it| it[..].ct_eq(&Sha256::digest(secret)[..]).into()))
            }
        }
    };
    match verdict {
        Some(true) => Ok(()),
        Some(false) => Err(WebhookError::WrongSignature { header: name }),
        None => Err(WebhookError::Unsigned { header: name }),
    }
}

/// The key in a GitLab signing token.
fn signing_key(secret: &str) -> Option<Vec<u8>> {
    STANDARD.decode(secret.strip_prefix("whsec_")?).ok().filter(|key| !key.is_empty())
}

/// Checks a list of signatures as Standard Webhooks defines them.
fn is_standard_signature(list: &str, key: &[u8], header: Header<'_>, body: &[u8]) -> bool {
    let Some((id, time)) = header("webhook-id").zip(header("webhook-timestamp")) else {
        return false;
    };
    let prefix = format!("{id}.{time}.");
    let Some(expected) = sign(key, &[prefix.as_bytes(), body]) else { return false };
    let mut given = list.split(' ').filter_map(|it| STANDARD.decode(it.strip_prefix("v1,")?).ok());
    given.any(|given| given.ct_eq(&expected).into())
}

fn is_signature(given: &[u8], key: &[u8], parts: &[&[u8]]) -> bool {
    sign(key, parts).is_some_and(|expected| given.ct_eq(&expected).into())
}

fn sign(key: &[u8], parts: &[&[u8]]) -> Option<Vec<u8>> {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).ok()?;
    for part in parts {
        mac.update(part);
    }
    Some(mac.finalize().into_bytes().to_vec())
}
