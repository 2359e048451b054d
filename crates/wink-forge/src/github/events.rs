//! GitHub's webhooks.

use serde_json::Value;

use super::wire;
use crate::webhook::field;
use crate::{Event, ForgeKind, Subject, WebhookError};

/// The event of a delivery whose `X-GitHub-Event` is `name`.
pub(crate) fn read(name: &str, payload: &Value) -> Result<Option<Event>, WebhookError> {
    let sender = || field(payload, "/sender").map(wire::user);
    let number = || field(payload, "/pull_request/number");
    let comment =
        || field::<wire::Comment>(payload, "/comment").map(|it| it.read(ForgeKind::GitHub));
    Ok(Some(match (name, payload["action"].as_str().unwrap_or_default()) {
        ("issues", "labeled") => Event::Labelled {
            issue: field(payload, "/issue/number")?,
            labels: field::<Option<String>>(payload, "/label/name")?.into_iter().collect(),
            sender: sender()?,
        },
        ("pull_request", "opened") => Event::PullRequestOpened {
            number: number()?,
            head_commit: field(payload, "/pull_request/head/sha")?,
            sender: sender()?,
        },
        ("issue_comment", "created") => Event::Commented {
            subject: field::<wire::Issue>(payload, "/issue")?.subject(),
            comment: comment()?,
        },
        ("pull_request_review_comment", "created") => {
            Event::Commented { subject: Subject::PullRequest(number()?), comment: comment()? }
        }
        ("pull_request_review", "submitted") => Event::Reviewed {
            number: number()?,
            sender: sender()?,
            review: field::<wire::Review>(payload, "/review")?.into_comment(),
        },
        _ => return Ok(None),
    }))
}
