//! GitLab's webhooks. Confidential issues and internal notes give no event.

use serde::Deserialize;
use serde_json::Value;

use super::wire;
use crate::webhook::field;
use crate::{Event, Subject, WebhookError};

pub(crate) fn read(payload: &Value) -> Result<Option<Event>, WebhookError> {
    let attributes = &payload["object_attributes"];
    let event_type = payload["event_type"].as_str().unwrap_or_default();
    if event_type.starts_with("confidential") || attributes["confidential"] == true {
        return Ok(None);
    }
    match (payload["object_kind"].as_str(), attributes["action"].as_str()) {
        (Some("issue"), Some("open")) => labelled(payload, titles(payload, "/labels")?),
        (Some("issue"), _) => {
            let before = titles(payload, "/changes/labels/previous")?;
            let mut labels = titles(payload, "/changes/labels/current")?;
            labels.retain(|label| !before.contains(label));
            labelled(payload, labels)
        }
        (Some("merge_request"), Some("open")) => Ok(Some(Event::PullRequestOpened {
            number: field(payload, "/object_attributes/iid")?,
            head_commit: field(payload, "/object_attributes/last_commit/id")?,
            sender: wire::user(field(payload, "/user")?),
        })),
        // Older versions name no action, and send nothing for an edit.
        (Some("note"), Some("create") | None) => commented(payload),
        _ => Ok(None),
    }
}

fn titles(payload: &Value, pointer: &str) -> Result<Vec<String>, WebhookError> {
    #[derive(Deserialize)]
    struct Label {
        title: String,
    }
    let labels: Option<Vec<Label>> = field(payload, pointer)?;
    Ok(labels.into_iter().flatten().map(|label| label.title).collect())
}

fn labelled(payload: &Value, labels: Vec<String>) -> Result<Option<Event>, WebhookError> {
    if labels.is_empty() {
        return Ok(None);
    }
    let issue = field(payload, "/object_attributes/iid")?;
    Ok(Some(Event::Labelled { issue, labels, sender: wire::user(field(payload, "/user")?) }))
}

fn commented(payload: &Value) -> Result<Option<Event>, WebhookError> {
    let subject = match payload["object_attributes"]["noteable_type"].as_str() {
        Some("Issue") => Subject::Issue(field(payload, "/issue/iid")?),
        Some("MergeRequest") => Subject::PullRequest(field(payload, "/merge_request/iid")?),
        _ => return Ok(None),
    };
    let mut note: wire::Note = field(payload, "/object_attributes")?;
    note.author = field(payload, "/user")?;
    Ok(note.is_public_comment().then(|| Event::Commented { subject, comment: note.into() }))
}
