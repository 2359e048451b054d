//! The recent events of Gitea and Forgejo, from their lists.

use serde::Deserialize;

use super::{Change, Result};
use crate::api::Api;
use crate::github::{self, wire};
use crate::recent::{Dated, Recent, Time};
use crate::{Event, Issue, Subject};

pub(crate) async fn read(api: &Api, recent: &mut Recent) -> Result<()> {
    let since = recent.since.as_filter();
    for Dated { created_at, item } in github::recent::updated(api, recent.since).await? {
        let subject = item.subject();
        let number = subject.number();
        let issue = Issue::from(item);
        if matches!(subject, Subject::PullRequest(_)) {
            if created_at >= recent.since {
                recent.add_opening(created_at, github::pull_request(api, number).await?);
            }
            read_reviews(api, number, recent).await?;
        } else if !issue.labels.is_empty() {
            let request = api.repository(&format!("issues/{number}/timeline"));
            for change in request.query("since", &since).list::<Dated<Change>>().await? {
                recent.add_label(change.created_at, &issue, change.item.added_label());
            }
        }
        // This list has no pages.
        let request = api.repository(&format!("issues/{number}/comments")).query("since", &since);
        for comment in request.get::<Vec<Dated<wire::Comment>>>().await? {
            recent.add_comment(comment.created_at, subject, comment.item.read(api.kind));
        }
    }
    Ok(())
}

async fn read_reviews(api: &Api, number: u64, recent: &mut Recent) -> Result<()> {
    #[derive(Deserialize)]
    struct Listed {
        /// Gitea's `submitted_at` is when the review was begun as a draft, which may be long before.
        updated_at: Time,
        #[serde(flatten)]
        review: wire::Review,
    }
    let request = api.repository(&format!("pulls/{number}/reviews"));
    for Listed { updated_at, review } in request.list().await? {
        if review.is_submitted() {
            let sender = review.author();
            recent.add(updated_at, Event::Reviewed { number, sender, review: None });
        }
    }
    Ok(())
}
