//! Mocks, API descriptions and signed deliveries.

pub(crate) mod description;
pub(crate) mod mock;
pub(crate) mod schema;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;
use wink_forge::{Event, Forge, ForgeKind, LineComment, NewPullRequest, NewReview, WebhookError};

pub(crate) const TOKEN: &str = "token-4f9a1c";
pub(crate) const SECRET: &str = "hook-secret";
pub(crate) const COMMIT: &str = "6dcb09b5b57875f334f61aebed695e2e4193db5e";

/// A client for `acme/shop` that is never asked to make a request.
pub(crate) fn offline(kind: ForgeKind) -> Forge {
    Forge::new(kind, "http://localhost/acme/shop", TOKEN).unwrap()
}

pub(crate) fn sign(key: &[u8], bytes: &[u8]) -> Vec<u8> {
    let mac = Hmac::<Sha256>::new_from_slice(key).unwrap();
    mac.chain_update(bytes).finalize().into_bytes().to_vec()
}

pub(crate) fn headers(pairs: &[(&str, &str)]) -> impl Fn(&str) -> Option<String> {
    |wanted| pairs.iter().find(|(name, _)| *name == wanted).map(|(_, value)| (*value).to_owned())
}

/// Reads `payload` as the forge would deliver it, under the event's `name`.
pub(crate) fn deliver(
    kind: ForgeKind,
    name: &str,
    payload: &Value,
) -> Result<Option<Event>, WebhookError> {
    let body = payload.to_string();
    let signature = hex::encode(sign(SECRET.as_bytes(), body.as_bytes()));
    let prefixed = format!("sha256={signature}");
    let pairs = match kind {
        ForgeKind::GitHub => [("x-github-event", name), ("x-hub-signature-256", &prefixed)],
        ForgeKind::GitLab => [("x-gitlab-event", name), ("x-gitlab-token", SECRET)],
        _ => [("x-forgejo-event", name), ("x-forgejo-signature", &signature)],
    };
    offline(kind).read_webhook(SECRET, headers(&pairs), body.as_bytes())
}

pub(crate) fn new_pull_request(head_branch: &str) -> NewPullRequest {
    NewPullRequest {
        title: "Mend\nthe cart".into(),
        body: "Why".into(),
        head_branch: head_branch.into(),
        base_branch: "main".into(),
    }
}

/// A review with a comment on each of these lines of `cart.py`.
pub(crate) fn new_review(commit: &str, body: &str, lines: &[u64]) -> NewReview {
    let comment =
        |&line: &u64| LineComment { path: "cart.py".into(), line, body: format!("On {line}") };
    NewReview {
        commit: commit.into(),
        body: body.into(),
        comments: lines.iter().map(comment).collect(),
    }
}
