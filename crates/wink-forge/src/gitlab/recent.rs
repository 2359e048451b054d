//! GitLab's recent events, from its lists. As in its webhooks, confidential issues and internal notes
//! give none.

use serde::de::DeserializeOwned;

use super::{Change, Result, about, wire};
use crate::api::Api;
use crate::recent::{Dated, Recent, Time, distinct};
use crate::{Issue, Subject};

/// A note does not update an issue or a merge request that was updated within this many seconds.
const TOUCH_INTERVAL: i64 = 60;

pub(crate) async fn read(api: &Api, recent: &mut Recent) -> Result<()> {
    let issues = updated::<wire::Issue>(api, "issues", recent.since).await?;
    for Dated { item, .. } in distinct(issues, |issue| issue.iid) {
        if item.confidential == Some(true) {
            continue;
        }
        let issue = Issue::from(item);
        let subject = Subject::Issue(issue.number);
        if !issue.labels.is_empty() {
            let request = about(api, subject).path("resource_label_events");
            for change in request.list::<Dated<Change>>().await? {
                recent.add_label(change.created_at, &issue, change.item.added_label());
            }
        }
        read_notes(api, subject, recent).await?;
    }
    let merges = updated::<wire::MergeRequest>(api, "merge_requests", recent.since).await?;
    for Dated { created_at, item } in distinct(merges, |merge| merge.iid) {
        let subject = Subject::PullRequest(item.iid);
        recent.add_opening(created_at, item.into());
        read_notes(api, subject, recent).await?;
    }
    Ok(())
}

/// The open items of the list at `path` that may have changed from `since` on.
async fn updated<T: DeserializeOwned>(api: &Api, path: &str, since: Time) -> Result<Vec<Dated<T>>> {
    let after = since.minus_seconds(TOUCH_INTERVAL).as_filter();
    api.repository(path).query("state", "opened").query("updated_after", &after).list().await
}

async fn read_notes(api: &Api, subject: Subject, recent: &mut Recent) -> Result<()> {
    let request = about(api, subject).path("notes").query("order_by", "created_at");
    for note in request.query("sort", "asc").list::<Dated<wire::Note>>().await? {
        if note.item.is_public_comment() {
            recent.add_comment(note.created_at, subject, note.item.into());
        }
    }
    Ok(())
}
