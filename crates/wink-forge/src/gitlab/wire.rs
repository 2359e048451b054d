//! GitLab's JSON.

use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct User {
    id: i64,
    username: String,
    /// Only a user's own record has this. Elsewhere the name has to tell.
    bot: Option<bool>,
}

/// The account of a field that is null once the account has been deleted.
pub(super) fn user(user: Option<User>) -> crate::User {
    user.map_or_else(crate::User::deleted, |User { id, username, bot }| crate::User {
        id,
        is_bot: bot.unwrap_or_else(|| is_bot_name(&username)),
        login: username,
    })
}

/// Whether GitLab gives such names to access tokens, service accounts or its own bots.
fn is_bot_name(name: &str) -> bool {
    let of_token = name.strip_prefix("project_").or_else(|| name.strip_prefix("group_"));
    let of_token = of_token.and_then(|rest| rest.split_once("_bot"));
    of_token.is_some_and(|(number, _)| number.parse::<u64>().is_ok())
        || name.starts_with("service_account_")
        || matches!(name, "alert-bot" | "support-bot" | "automation-bot" | "GitLabDuo")
}

#[derive(Deserialize)]
pub(super) struct Issue {
    pub(super) iid: u64,
    title: String,
    description: Option<String>,
    web_url: String,
    author: Option<User>,
    state: String,
    labels: Vec<String>,
    pub(super) confidential: Option<bool>,
}

impl From<Issue> for crate::Issue {
    fn from(issue: Issue) -> Self {
        Self {
            number: issue.iid,
            title: issue.title,
            body: issue.description.unwrap_or_default(),
            url: issue.web_url,
            author: user(issue.author),
            is_open: issue.state == "opened",
            labels: issue.labels,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct MergeRequest {
    pub(super) iid: u64,
    title: String,
    description: Option<String>,
    web_url: String,
    author: Option<User>,
    state: String,
    source_branch: String,
    target_branch: String,
    source_project_id: Option<u64>,
    target_project_id: u64,
    sha: Option<String>,
    pub(super) diff_refs: Option<DiffRefs>,
}

#[derive(Deserialize)]
pub(super) struct DiffRefs {
    /// The merge base.
    #[serde(rename = "base_sha")]
    pub(super) base: Option<String>,
    /// The target branch's last commit when the diff was made.
    #[serde(rename = "start_sha")]
    pub(super) start: Option<String>,
    #[serde(rename = "head_sha")]
    pub(super) head: Option<String>,
}

impl From<MergeRequest> for crate::PullRequest {
    fn from(merge: MergeRequest) -> Self {
        Self {
            number: merge.iid,
            title: merge.title,
            body: merge.description.unwrap_or_default(),
            url: merge.web_url,
            author: user(merge.author),
            // It is locked while it is being merged.
            is_open: matches!(merge.state.as_str(), "opened" | "locked"),
            head_branch: merge.source_branch,
            head_commit: merge.sha.unwrap_or_default(),
            base_branch: merge.target_branch,
            base_commit: merge.diff_refs.and_then(|refs| refs.start).unwrap_or_default(),
            is_fork: merge.source_project_id != Some(merge.target_project_id),
        }
    }
}

/// A comment, as the API and a webhook both describe it.
#[derive(Deserialize)]
pub(super) struct Note {
    id: u64,
    pub(super) author: Option<User>,
    #[serde(alias = "note")]
    body: String,
    system: Option<bool>,
    internal: Option<bool>,
    confidential: Option<bool>,
    position: Option<Position>,
}

#[derive(Default, Deserialize)]
struct Position {
    new_path: Option<String>,
    old_path: Option<String>,
    new_line: Option<u64>,
    old_line: Option<u64>,
}

impl Note {
    /// Whether a user wrote it for all who can read its subject.
    pub(super) fn is_public_comment(&self) -> bool {
        ![self.system, self.internal, self.confidential].contains(&Some(true))
    }
}

impl From<Note> for crate::Comment {
    fn from(note: Note) -> Self {
        let position = note.position.unwrap_or_default();
        Self {
            id: note.id.to_string(),
            author: user(note.author),
            body: note.body,
            path: position.new_path.or(position.old_path),
            line: position.new_line.or(position.old_line),
        }
    }
}
