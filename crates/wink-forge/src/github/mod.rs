//! GitHub's REST API. Gitea's follows it, so the requests that are the same serve both.

pub(crate) mod events;
pub(crate) mod recent;
pub(crate) mod wire;

use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::api::Api;
use crate::{
    Comment, ForgeError, Issue, NewPullRequest, NewReview, PullRequest, Subject, User, placement,
};

type Result<T> = std::result::Result<T, ForgeError>;

pub(crate) async fn branch_commit(api: &Api, branch: &str) -> Result<Option<String>> {
    #[derive(Deserialize)]
    struct Reference {
        object: Object,
    }
    #[derive(Deserialize)]
    struct Object {
        sha: String,
    }
    match api.repository("git/ref/heads").path(branch).find::<Reference>().await {
        Err(error) if error.says(409, "empty") => Ok(None),
        other => Ok(other?.map(|reference| reference.object.sha)),
    }
}

pub(crate) async fn user(api: &Api) -> Result<User> {
    Ok(wire::user(Some(api.root("user").get().await?)))
}

pub(crate) async fn can_write(api: &Api, user: &User) -> Result<bool> {
    #[derive(Deserialize)]
    struct Access {
        permission: String,
        user: Option<wire::User>,
    }
    let request = api.repository("collaborators").segment(&user.login).path("permission");
    Ok(request.find::<Access>().await?.is_some_and(|access| {
        // The login may have passed to another account.
        access.user.is_none_or(|found| found.id == user.id) && allows_pushing(&access.permission)
    }))
}

pub(crate) fn allows_pushing(permission: &str) -> bool {
    matches!(permission, "write" | "admin" | "owner")
}

pub(crate) async fn issue(api: &Api, number: u64) -> Result<Issue> {
    Ok(api.repository(&format!("issues/{number}")).get::<wire::Issue>().await?.into())
}

/// An entry in an issue's history.
#[derive(Deserialize)]
struct Change {
    id: u64,
    event: String,
    actor: Option<wire::User>,
    label: Option<wire::Label>,
}

impl Change {
    /// The label that it added, and who did that.
    fn added_label(self) -> Option<(String, User)> {
        let label = self.label.filter(|_| self.event == "labeled")?;
        Some((label.into_name()?, wire::user(self.actor)))
    }
}

/// The id and the actor of each event that added `label`.
pub(crate) async fn labellings(api: &Api, number: u64, label: &str) -> Result<Vec<(u64, User)>> {
    let changes = api.repository(&format!("issues/{number}/events")).list::<Change>().await?;
    let added = changes.into_iter().filter_map(|change| Some((change.id, change.added_label()?)));
    Ok(added.filter(|(_, (name, _))| name == label).map(|(id, (_, actor))| (id, actor)).collect())
}

pub(crate) async fn pull_request(api: &Api, number: u64) -> Result<PullRequest> {
    let pull: wire::PullRequest = api.repository(&format!("pulls/{number}")).get().await?;
    Ok(pull.read(api.kind))
}

pub(crate) async fn diff(api: &Api, number: u64) -> Result<String> {
    api.repository(&format!("pulls/{number}")).text("application/vnd.github.diff").await
}

pub(crate) async fn pull_requests_from(api: &Api, branch: &str) -> Result<Vec<PullRequest>> {
    let owner = api.address.name.split('/').next().unwrap_or_default();
    let request = api.repository("pulls").query("state", "all");
    let pulls = request.query("head", &format!("{owner}:{branch}")).list().await?;
    Ok(pulls.into_iter().map(|pull: wire::PullRequest| pull.read(api.kind)).collect())
}

pub(crate) async fn open_draft(api: &Api, new: &NewPullRequest) -> Result<PullRequest> {
    match open(api, new, true).await {
        Err(error) if error.says(422, "draft pull requests are not supported") => {
            open(api, new, false).await
        }
        other => other,
    }
}

async fn open(api: &Api, new: &NewPullRequest, is_draft: bool) -> Result<PullRequest> {
    let body = json!({
        "title": new.title,
        "body": new.body,
        "head": new.head_branch,
        "base": new.base_branch,
        "draft": is_draft,
    });
    let pull: wire::PullRequest = api.repository("pulls").write(Method::POST, &body).await?;
    Ok(pull.read(api.kind))
}

pub(crate) async fn set_description(api: &Api, number: u64, body: &str) -> Result<()> {
    let request = api.repository(&format!("pulls/{number}"));
    request.write::<IgnoredAny>(Method::PATCH, &json!({ "body": body })).await.map(drop)
}

pub(crate) async fn comments(api: &Api, subject: Subject) -> Result<Vec<Comment>> {
    let comments = api.repository(&format!("issues/{}/comments", subject.number())).list().await?;
    Ok(comments.into_iter().map(|comment: wire::Comment| comment.read(api.kind)).collect())
}

pub(crate) async fn comment(api: &Api, subject: Subject, body: &str) -> Result<Comment> {
    let request = api.repository(&format!("issues/{}/comments", subject.number()));
    let comment: wire::Comment = request.write(Method::POST, &json!({ "body": body })).await?;
    Ok(comment.read(api.kind))
}

pub(crate) async fn reviews(api: &Api, number: u64) -> Result<Vec<wire::Review>> {
    api.repository(&format!("pulls/{number}/reviews")).list().await
}

pub(crate) async fn review_bodies(api: &Api, number: u64) -> Result<Vec<Comment>> {
    Ok(reviews(api, number).await?.into_iter().filter_map(wire::Review::into_comment).collect())
}

pub(crate) async fn review_comments(api: &Api, number: u64) -> Result<Vec<Comment>> {
    let reviews = reviews(api, number).await?;
    let left_out: Vec<u64> =
        reviews.iter().filter(|it| !it.is_feedback()).map(|it| it.id).collect();
    let lines = api.repository(&format!("pulls/{number}/comments")).list::<wire::Comment>().await?;
    let bodies = reviews.into_iter().filter_map(|review| Some((review.id, review.into_comment()?)));
    let lines = (lines.into_iter())
        .map(|line| (line.pull_request_review_id.unwrap_or_default(), line.read(api.kind)));
    let mut all: Vec<_> = bodies.chain(lines).filter(|(id, _)| !left_out.contains(id)).collect();
    all.sort_by_key(|(review, _)| *review);
    Ok(all.into_iter().map(|(_, comment)| comment).collect())
}

pub(crate) async fn review(api: &Api, number: u64, review: &NewReview) -> Result<()> {
    let review = placement::fit_to_diff(review, diff(api, number)).await?;
    match submit(api, number, &review).await {
        // The diff of the reviewed commit may differ from the latest. Nothing has been posted.
        Err(error) if error.status() == Some(422) && !review.comments.is_empty() => {
            submit(api, number, &placement::keep(&review, |_| false)).await
        }
        other => other,
    }
}

async fn submit(api: &Api, number: u64, review: &NewReview) -> Result<()> {
    let comments: Vec<_> = (review.comments.iter())
        .map(|it| json!({ "path": it.path, "line": it.line, "side": "RIGHT", "body": it.body }))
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
