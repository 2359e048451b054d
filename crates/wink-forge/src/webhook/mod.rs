//! Reading a webhook's delivery. Nothing is parsed before its signature has been checked.

mod signature;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Comment, Forge, ForgeKind, Subject, User, gitea, github, gitlab};

/// Something that happened in a repository.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// An issue's labels changed, or it was opened with labels.
    Labelled {
        /// The issue's number.
        issue: u64,
        /// The labels that may have been added. From Gitea these are all of the issue's labels, so
        /// ask [`Forge::labelling`] who added one, and when.
        labels: Vec<String>,
        /// Who made the change.
        sender: User,
    },
    /// A pull request was opened.
    PullRequestOpened {
        /// Its number.
        number: u64,
        /// Its last commit at that time.
        head_commit: String,
        /// Who opened it.
        sender: User,
    },
    /// A comment was added to an issue, a pull request or a line. Edits give no event. Gitea reports
    /// line comments only as [`Reviewed`](Self::Reviewed).
    Commented {
        /// What it was added to.
        subject: Subject,
        /// The comment.
        comment: Comment,
    },
    /// A review was submitted. [`Forge::review_comments`] gives its body and its line comments.
    /// GitLab reports each part of a review as [`Commented`](Self::Commented) instead.
    Reviewed {
        /// The pull request's number.
        number: u64,
        /// Who submitted it.
        sender: User,
        /// The review's body, if it has one and does not approve. Always `None` from Gitea, which
        /// sends no id for it.
        review: Option<Comment>,
    },
}

/// Why a delivery was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WebhookError {
    /// The secret to check against is empty.
    #[error("the webhook's secret is empty: set one, both here and on the forge")]
    NoSecret,
    /// The delivery has no signature.
    #[error("the delivery has no {header} header: set the webhook's secret on the forge")]
    Unsigned {
        /// The header that is missing.
        header: &'static str,
    },
    /// The signature is not that of the secret and the body.
    #[error("the delivery's {header} header is wrong: set the same secret here and on the forge")]
    WrongSignature {
        /// The header that is wrong.
        header: &'static str,
    },
    /// The delivery is signed, but is about another repository.
    #[error("the delivery is about {found:?}, not {expected:?}: correct the webhook's URL")]
    OtherRepository {
        /// The name of the forge's repository.
        expected: String,
        /// The name in the delivery, which is empty if it has none.
        found: String,
    },
    /// The delivery is signed, but is not what this kind of forge sends.
    #[error("the delivery's {place} cannot be read: {problem}")]
    Malformed {
        /// The header or the field.
        place: String,
        /// What is wrong with it.
        problem: String,
    },
}

impl WebhookError {
    /// Whether the sender has not shown that it knows the secret. Answer 401 then, and 400 otherwise.
    pub fn is_unauthorized(&self) -> bool {
        matches!(self, Self::NoSecret | Self::Unsigned { .. } | Self::WrongSignature { .. })
    }
}

impl Forge {
    /// Checks a webhook's delivery against `secret`, and gives its event, or `None` for a kind that
    /// [`Event`] lacks. `header` is asked for headers by their lower-case names.
    ///
    /// For GitLab, `secret` is the webhook's secret token, or its signing token (`whsec_…`).
    ///
    /// A delivery can arrive twice, and its age is not checked. Act once for each id, such as a
    /// comment's.
    ///
    /// ```
    /// use wink_forge::{Forge, ForgeKind};
    ///
    /// let forge = Forge::new(ForgeKind::Gitea, "http://localhost:3000/acme/shop", "token")?;
    /// let refusal = forge.read_webhook("secret", |_name| None, b"{}").unwrap_err();
    /// assert!(refusal.is_unauthorized());
    /// # Ok::<(), wink_forge::ForgeError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the signature is missing or wrong, or the delivery is malformed or is about another
    /// repository.
    pub fn read_webhook(
        &self,
        secret: &str,
        header: impl Fn(&str) -> Option<String>,
        body: &[u8],
    ) -> Result<Option<Event>, WebhookError> {
        signature::check(self.kind(), secret, &header, body)?;
        let payload: Value = serde_json::from_slice(body).map_err(|error| {
            malformed("body", format!("{error}; set the webhook's content type to JSON"))
        })?;
        let name = |names: &[&str]| {
            names.iter().find_map(|name| header(name)).ok_or_else(|| {
                malformed(&names.join(" or "), "the header is missing; let proxies pass it on")
            })
        };
        let (event, repository) = match self.kind() {
            ForgeKind::GitHub => {
                let event = github::events::read(&name(&["x-github-event"])?, &payload);
                (event, &payload["repository"]["full_name"])
            }
            ForgeKind::Gitea => {
                let name = name(&["x-gitea-event", "x-forgejo-event"])?;
                (gitea::events::read(&name, &payload), &payload["repository"]["full_name"])
            }
            ForgeKind::GitLab => {
                (gitlab::events::read(&payload), &payload["project"]["path_with_namespace"])
            }
        };
        match repository.as_str() {
            Some(found) if found.eq_ignore_ascii_case(self.name()) => event,
            // An organisation's ping, for one, is about no repository.
            None if event == Ok(None) => event,
            found => Err(WebhookError::OtherRepository {
                expected: self.name().to_owned(),
                found: found.unwrap_or_default().to_owned(),
            }),
        }
    }
}

/// The value at the JSON `pointer`. One that is missing is read as null.
pub(crate) fn field<T: DeserializeOwned>(
    payload: &Value,
    pointer: &str,
) -> Result<T, WebhookError> {
    T::deserialize(payload.pointer(pointer).unwrap_or(&Value::Null))
        .map_err(|error| malformed(pointer, format!("{error}; check the forge's kind")))
}

fn malformed(place: &str, problem: impl Into<String>) -> WebhookError {
    WebhookError::Malformed { place: place.to_owned(), problem: problem.into() }
}
