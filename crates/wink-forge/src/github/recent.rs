//! GitHub's recent events, from its lists.

use std::collections::HashMap;

use serde::Deserialize;

use super::{Change, Result, pull_request, wire};
use crate::api::Api;
use crate::recent::{Dated, Recent, Time, distinct};
use crate::{Event, Issue, Subject};

pub(crate) async fn read(api: &Api, recent: &mut Recent) -> Result<()> {
    for Dated { created_at, item } in updated(api, recent.since).await? {
        let subject = item.subject();
        let number = subject.number();
        let issue = Issue::from(item);
        if matches!(subject, Subject::PullRequest(_)) {
            if created_at >= recent.since {
                recent.add_opening(created_at, pull_request(api, number).await?);
            }
            read_reviews(api, number, recent).await?;
        } else if !issue.labels.is_empty() {
            let request = api.repository(&format!("issues/{number}/events"));
            for change in request.list::<Dated<Change>>().await? {
                recent.add_label(change.created_at, &issue, change.item.added_label());
            }
        }
        let request = api.repository(&format!("issues/{number}/comments"));
        let request = request.query("since", &recent.since.as_filter());
        for comment in request.list::<Dated<wire::Comment>>().await? {
            recent.add_comment(comment.created_at, subject, comment.item.read(api.kind));
        }
    }
    Ok(())
}

/// The open issues and pull requests that were updated from `since` on.
pub(crate) async fn updated(api: &Api, since: Time) -> Result<Vec<Dated<wire::Issue>>> {
    let request = api.repository("issues").query("state", "open");
    let issues = request.query("since", &since.as_filter()).list().await?;
    Ok(distinct(issues, |issue: &wire::Issue| issue.subject().number()))
}

async fn read_reviews(api: &Api, number: u64, recent: &mut Recent) -> Result<()> {
    #[derive(Deserialize)]
    struct Listed {
        /// A draft has none.
        submitted_at: Option<Time>,
        #[serde(flatten)]
        review: wire::Review,
    }
    // Comments are read first, so that the review of each is in the second list.
    let request = api.repository(&format!("pulls/{number}/comments"));
    let lines = request.list::<Dated<wire::Comment>>().await?;
    let request = api.repository(&format!("pulls/{number}/reviews"));
    let mut submissions = HashMap::new();
    for Listed { submitted_at, review } in request.list().await? {
        let submitted_at = submitted_at.filter(|_| review.is_submitted());
        submissions.insert(review.id, submitted_at);
        if let Some(time) = submitted_at {
            let sender = review.author();
            recent.add(time, Event::Reviewed { number, sender, review: review.into_comment() });
        }
    }
    for Dated { created_at, item } in lines {
        // A comment that was written in a draft appears when its review is submitted.
        let time = match item.pull_request_review_id.and_then(|id| submissions.get(&id)) {
            Some(Some(submitted_at)) => created_at.max(*submitted_at),
            Some(None) => continue,
            None => created_at,
        };
        recent.add_comment(time, Subject::PullRequest(number), item.read(api.kind));
    }
    Ok(())
}
