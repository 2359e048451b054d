//! The requests in which Gitea and Forgejo differ from GitHub.

mod access;
pub(crate) mod events;
pub(crate) mod recent;

use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

pub(crate) use self::access::can_write;
use crate::Labelling;
use crate::api::Api;
use crate::github::{self, wire};
use crate::recent::Dated;
use crate::{
    Comment, ForgeError, NewPullRequest, NewReview, PullRequest, Subject, User, placement,
};

type Result<T> = std::result::Result<T, ForgeError>;

/// How many pages of closed pull requests are searched for a branch.
const CLOSED_PAGES: usize = 20;

pub(crate) async fn branch_commit(api: &Api, branch: &str) -> Result<Option<String>> {
    #[derive(Deserialize)]
    struct Branch {
        commit: Commit,
    }
    #[derive(Deserialize)]
    struct Commit {
        id: String,
    }
    let found = api.repository("branches").path(branch).find::<Branch>().await?;
    Ok(found.map(|branch| branch.commit.id))
}

/// An entry in an issue's history.
#[derive(Deserialize)]
struct Change {
    id: u64,
    #[serde(rename = "type")]
    kind: String,
    /// For a label, `1` if it was added.
    body: String,
    user: Option<wire::User>,
    label: Option<wire::Label>,
}

impl Change {
    /// The label that it added, and who did that.
    fn added_label(self) -> Option<(String, User)> {
        let label = self.label.filter(|_| self.kind == "label" && self.body == "1")?;
        Some((label.into_name()?, wire::user(self.user)))
    }
}

/// The latest event that added `label`.
pub(crate) async fn labelling(api: &Api, number: u64, label: &str) -> Result<Option<Labelling>> {
    let changes =
        api.repository(&format!("issues/{number}/timeline")).list::<Dated<Change>>().await?;
    let added = changes.into_iter().filter_map(|Dated { created_at, item }| {
        let id = item.id;
        let (_, actor) = item.added_label().filter(|(name, _)| name == label)?;
        Some((id, Labelling { id: id.to_string(), actor, at: Some(created_at.into()) }))
    });
    Ok(added.max_by_key(|(id, _)| *id).map(|(_, labelling)| labelling))
}

pub(crate) async fn diff(api: &Api, number: u64) -> Result<String> {
    api.repository(&format!("pulls/{number}.diff")).text("text/plain").await
}

/// The first page's worth of pull requests from `branch`, looking at open ones before closed ones.
pub(crate) async fn pull_requests_from(api: &Api, branch: &str) -> Result<Vec<PullRequest>> {
    // One that is closed meanwhile moves to the front of the second list, and so is not missed.
    let searches = [("open", "oldest", usize::MAX), ("closed", "recentupdate", CLOSED_PAGES)];
    for (state, order, max_pages) in searches {
        let mut pages = api.repository("pulls").query("state", state).query("sort", order).pages();
        for _ in 0..max_pages {
            // One that Gitea cannot describe is listed as `null`.
            let Some(page) = pages.next::<Option<wire::PullRequest>>().await? else { break };
            let pulls = page.into_iter().flatten().map(|pull| pull.read(api.kind));
            let own: Vec<_> = pulls.filter(|it| !it.is_fork && it.head_branch == branch).collect();
            if !own.is_empty() {
                return Ok(own);
            }
        }
    }
    Ok(Vec::new())
}

pub(crate) async fn open_draft(api: &Api, new: &NewPullRequest) -> Result<PullRequest> {
    let body = json!({
        "title": format!("WIP: {}", new.title),
        "body": new.body,
        "head": new.head_branch,
        "base": new.base_branch,
    });
    let pull: wire::PullRequest = api.repository("pulls").write(Method::POST, &body).await?;
    Ok(pull.read(api.kind))
}

pub(crate) async fn comments(api: &Api, subject: Subject) -> Result<Vec<Comment>> {
    comments_at(api, &format!("issues/{}/comments", subject.number())).await
}

/// Gitea's lists of comments have no pages.
async fn comments_at(api: &Api, path: &str) -> Result<Vec<Comment>> {
    let mut comments: Vec<wire::Comment> = api.repository(path).get().await?;
    comments.sort_by_key(|comment| comment.id);
    Ok(comments.into_iter().map(|comment| comment.read(api.kind)).collect())
}

async fn line_comments(api: &Api, number: u64, review: &wire::Review) -> Result<Vec<Comment>> {
    if review.comments_count == Some(0) {
        return Ok(Vec::new());
    }
    comments_at(api, &format!("pulls/{number}/reviews/{}/comments", review.id)).await
}

pub(crate) async fn review_comments(api: &Api, number: u64) -> Result<Vec<Comment>> {
    let mut all = Vec::new();
    for review in github::reviews(api, number).await? {
        if review.is_feedback() {
            let lines = line_comments(api, number, &review).await?;
            all.extend(review.into_comment().into_iter().chain(lines));
        }
    }
    Ok(all)
}

pub(crate) async fn review(api: &Api, number: u64, review: &NewReview) -> Result<()> {
    let mut review = placement::fit_to_diff(review, diff(api, number)).await?;
    // A request that was cut leaves its comments in a pending review, which this one will submit.
    for earlier in github::reviews(api, number).await? {
        if earlier.is_pending() {
            let left = line_comments(api, number, &earlier).await?;
            review.comments.retain(|new| !left.iter().any(|old| new.is_posted_as(old)));
        }
    }
    let comments: Vec<_> = (review.comments.iter())
        .map(|it| json!({ "path": it.path, "new_position": it.line, "body": it.body }))
        .collect();
    let body = json!({
        "commit_id": review.commit,
        "body": review.body,
        "event": "COMMENT",
        "comments": comments,
    });
    let request = api.repository(&format!("pulls/{number}/reviews"));
    request.write::<IgnoredAny>(Method::POST, &body).await.map(drop)
}
