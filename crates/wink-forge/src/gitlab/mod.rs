//! GitLab's REST API.

mod changes;
pub(crate) mod events;
pub(crate) mod recent;
mod wire;

use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

pub(crate) use self::changes::{diff, review};
use crate::api::{Api, Request};
use crate::{Comment, ForgeError, Issue, NewPullRequest, PullRequest, Subject, User};

type Result<T> = std::result::Result<T, ForgeError>;

/// The access level of the lowest role that can push.
const DEVELOPER: u32 = 30;

fn about(api: &Api, subject: Subject) -> Request<'_> {
    match subject {
        Subject::Issue(number) => api.repository(&format!("issues/{number}")),
        Subject::PullRequest(number) => api.repository(&format!("merge_requests/{number}")),
    }
}

pub(crate) async fn branch_commit(api: &Api, branch: &str) -> Result<Option<String>> {
    #[derive(Deserialize)]
    struct Branch {
        commit: Commit,
    }
    #[derive(Deserialize)]
    struct Commit {
        id: String,
    }
    let found = api.repository("repository/branches").segment(branch).find::<Branch>().await?;
    Ok(found.map(|branch| branch.commit.id))
}

pub(crate) async fn user(api: &Api) -> Result<User> {
    Ok(wire::user(Some(api.root("user").get().await?)))
}

pub(crate) async fn can_write(api: &Api, user: &User) -> Result<bool> {
    #[derive(Deserialize)]
    struct Member {
        access_level: u32,
        state: String,
        /// `awaiting` until an administrator has approved the membership.
        membership_state: Option<String>,
    }
    let member = api.repository(&format!("members/all/{}", user.id)).find::<Member>().await?;
    Ok(member.is_some_and(|member| {
        member.access_level >= DEVELOPER
            && member.state == "active"
            && member.membership_state.is_none_or(|state| state == "active")
    }))
}

pub(crate) async fn issue(api: &Api, number: u64) -> Result<Issue> {
    Ok(about(api, Subject::Issue(number)).get::<wire::Issue>().await?.into())
}

/// The adding or the removal of a label.
#[derive(Deserialize)]
struct Change {
    id: u64,
    action: String,
    user: Option<wire::User>,
    label: Option<Label>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

impl Change {
    /// The label that it added, and who did that.
    fn added_label(self) -> Option<(String, User)> {
        let label = self.label.filter(|_| self.action == "add")?;
        Some((label.name, wire::user(self.user)))
    }
}

/// The id and the actor of each event that added `label`.
pub(crate) async fn labellings(api: &Api, number: u64, label: &str) -> Result<Vec<(u64, User)>> {
    let changes =
        api.repository(&format!("issues/{number}/resource_label_events")).list::<Change>().await?;
    let added = changes.into_iter().filter_map(|change| Some((change.id, change.added_label()?)));
    Ok(added.filter(|(_, (name, _))| name == label).map(|(id, (_, actor))| (id, actor)).collect())
}

pub(crate) async fn pull_request(api: &Api, number: u64) -> Result<PullRequest> {
    Ok(about(api, Subject::PullRequest(number)).get::<wire::MergeRequest>().await?.into())
}

pub(crate) async fn pull_requests_from(api: &Api, branch: &str) -> Result<Vec<PullRequest>> {
    let request = api.repository("merge_requests").query("state", "all");
    let merges = request.query("source_branch", branch).list::<wire::MergeRequest>().await?;
    Ok(merges.into_iter().map(PullRequest::from).collect())
}

pub(crate) async fn open_draft(api: &Api, new: &NewPullRequest) -> Result<PullRequest> {
    let body = json!({
        "title": format!("Draft: {}", new.title),
        "description": new.body,
        "source_branch": new.head_branch,
        "target_branch": new.base_branch,
    });
    let request = api.repository("merge_requests");
    Ok(request.write::<wire::MergeRequest>(Method::POST, &body).await?.into())
}

pub(crate) async fn set_description(api: &Api, number: u64, body: &str) -> Result<()> {
    let request = about(api, Subject::PullRequest(number));
    request.write::<IgnoredAny>(Method::PUT, &json!({ "description": body })).await.map(drop)
}

async fn notes(api: &Api, subject: Subject) -> Result<impl Iterator<Item = Comment>> {
    let request = about(api, subject).path("notes").query("order_by", "created_at");
    let notes = request.query("sort", "asc").list::<wire::Note>().await?;
    Ok(notes.into_iter().filter(wire::Note::is_public_comment).map(Comment::from))
}

pub(crate) async fn comments(api: &Api, subject: Subject) -> Result<Vec<Comment>> {
    Ok(notes(api, subject).await?.filter(|note| note.path.is_none()).collect())
}

pub(crate) async fn review_comments(api: &Api, number: u64) -> Result<Vec<Comment>> {
    Ok(notes(api, Subject::PullRequest(number)).await?.filter(|note| note.path.is_some()).collect())
}

pub(crate) async fn comment(api: &Api, subject: Subject, body: &str) -> Result<Comment> {
    let request = about(api, subject).path("notes");
    Ok(request.write::<wire::Note>(Method::POST, &json!({ "body": body })).await?.into())
}
