//! GitHub's JSON. Gitea's has the same shapes, and the few fields that only it has are marked.

use serde::Deserialize;

use crate::ForgeKind;

#[derive(Clone, Deserialize)]
pub(crate) struct User {
    pub(crate) id: i64,
    login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

/// The account of a field that is null once the account has been deleted.
pub(crate) fn user(user: Option<User>) -> crate::User {
    user.map_or_else(crate::User::deleted, |User { id, login, kind }| {
        // Gitea's built-in accounts, such as that of its workflows, have negative ids.
        crate::User { id, login, is_bot: id < 0 || kind.as_deref() == Some("Bot") }
    })
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(crate) enum Label {
    Name(String),
    Object { name: Option<String> },
}

impl Label {
    pub(crate) fn into_name(self) -> Option<String> {
        match self {
            Self::Name(name) => Some(name),
            Self::Object { name } => name,
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct Issue {
    number: u64,
    title: String,
    body: Option<String>,
    html_url: String,
    user: Option<User>,
    state: Option<String>,
    labels: Option<Vec<Label>>,
    pull_request: Option<serde::de::IgnoredAny>,
}

impl Issue {
    pub(crate) fn subject(&self) -> crate::Subject {
        match self.pull_request {
            Some(_) => crate::Subject::PullRequest(self.number),
            None => crate::Subject::Issue(self.number),
        }
    }
}

impl From<Issue> for crate::Issue {
    fn from(issue: Issue) -> Self {
        Self {
            number: issue.number,
            title: issue.title,
            body: issue.body.unwrap_or_default(),
            url: issue.html_url,
            author: user(issue.user),
            is_open: issue.state.as_deref() == Some("open"),
            labels: issue.labels.into_iter().flatten().filter_map(Label::into_name).collect(),
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct PullRequest {
    number: u64,
    title: String,
    body: Option<String>,
    html_url: String,
    user: Option<User>,
    state: String,
    head: Branch,
    base: Branch,
    /// Forgejo only: 1 if the commits were pushed to `refs/for/`, which readers may do.
    flow: Option<u8>,
}

#[derive(Deserialize)]
struct Branch {
    #[serde(rename = "ref")]
    name: String,
    label: Option<String>,
    sha: String,
    repo: Option<Id>,
}

#[derive(Deserialize, PartialEq)]
struct Id {
    id: i64,
}

impl PullRequest {
    pub(crate) fn read(self, kind: ForgeKind) -> crate::PullRequest {
        let Self { head, base, .. } = self;
        // Gitea's `ref` changes when the branch is deleted. Its `label` stays, and is empty for
        // commits that were pushed to `refs/for/`, which belong to no branch.
        let head_branch =
            if kind == ForgeKind::Gitea { head.label.unwrap_or_default() } else { head.name };
        let is_own = head.repo.is_some() && head.repo == base.repo;
        crate::PullRequest {
            number: self.number,
            title: self.title,
            body: self.body.unwrap_or_default(),
            url: self.html_url,
            author: user(self.user),
            is_open: self.state == "open",
            is_fork: !is_own || head_branch.is_empty() || self.flow == Some(1),
            head_branch,
            head_commit: head.sha,
            base_branch: base.name,
            base_commit: base.sha,
        }
    }
}

/// An ordinary comment or a line comment.
#[derive(Deserialize)]
pub(crate) struct Comment {
    pub(crate) id: u64,
    user: Option<User>,
    body: Option<String>,
    path: Option<String>,
    line: Option<u64>,
    original_line: Option<u64>,
    /// On Gitea these two are the new and the old line, or 0. On GitHub they count lines of a diff.
    position: Option<u64>,
    original_position: Option<u64>,
    pub(crate) pull_request_review_id: Option<u64>,
}

impl Comment {
    pub(crate) fn read(self, kind: ForgeKind) -> crate::Comment {
        let lines = match kind {
            ForgeKind::Gitea => [self.position, self.original_position],
            _ => [self.line, self.original_line],
        };
        // Comments, line comments and reviews are numbered separately.
        let prefix = if self.path.is_some() { "line-" } else { "" };
        crate::Comment {
            id: format!("{prefix}{}", self.id),
            author: user(self.user),
            body: self.body.unwrap_or_default(),
            path: self.path,
            line: lines.into_iter().flatten().find(|line| *line > 0),
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct Review {
    pub(crate) id: u64,
    user: Option<User>,
    body: Option<String>,
    state: String,
    /// Gitea only.
    pub(crate) comments_count: Option<u64>,
}

impl Review {
    /// Whether it is a draft, which only its author sees.
    pub(crate) fn is_pending(&self) -> bool {
        self.state.eq_ignore_ascii_case("pending")
    }

    /// Whether someone has submitted it. Gitea also lists a request for a review as a review.
    pub(crate) fn is_submitted(&self) -> bool {
        !self.is_pending() && self.state != "REQUEST_REVIEW"
    }

    pub(crate) fn author(&self) -> crate::User {
        user(self.user.clone())
    }

    /// Whether it may ask for something, as neither a draft nor an approval does. GitHub no longer
    /// says which of its dismissed reviews were approvals, and a push can dismiss those.
    pub(crate) fn is_feedback(&self) -> bool {
        !["pending", "approved", "dismissed"].iter().any(|it| self.state.eq_ignore_ascii_case(it))
    }

    /// Its body, if it has one and [is feedback](Self::is_feedback).
    pub(crate) fn into_comment(self) -> Option<crate::Comment> {
        let is_feedback = self.is_feedback();
        let body = self.body.filter(|body| is_feedback && !body.trim().is_empty())?;
        Some(crate::Comment::new(format!("review-{}", self.id), user(self.user), body))
    }
}
