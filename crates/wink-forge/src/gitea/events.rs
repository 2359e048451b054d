//! The webhooks of Gitea and Forgejo.

use serde_json::Value;

use crate::github::{self, wire};
use crate::webhook::field;
use crate::{Event, Issue, WebhookError};

/// The event of a delivery whose `X-Gitea-Event` is `name`.
pub(crate) fn read(name: &str, payload: &Value) -> Result<Option<Event>, WebhookError> {
    let sender = || field(payload, "/sender").map(wire::user);
    match (name, payload["action"].as_str().unwrap_or_default()) {
        // This also follows the opening of an issue with labels. Not every version says which
        // label changed.
        ("issues", "label_updated") => {
            let Issue { number, labels, .. } = field::<wire::Issue>(payload, "/issue")?.into();
            let sender = sender()?;
            Ok((!labels.is_empty()).then_some(Event::Labelled { issue: number, labels, sender }))
        }
        // The payload has the review's text but not its id, so no `Comment` can be made of it.
        (
            "pull_request_comment" | "pull_request_approved" | "pull_request_rejected",
            "reviewed",
        ) => {
            let number = field(payload, "/pull_request/number")?;
            Ok(Some(Event::Reviewed { number, sender: sender()?, review: None }))
        }
        ("pull_request" | "issue_comment", _) => github::events::read(name, payload),
        _ => Ok(None),
    }
}
