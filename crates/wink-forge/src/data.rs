//! What is read from a forge and sent to it, in one form for all forges.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// An account on a forge.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct User {
    /// The forge's number for it, which outlasts a change of login. It is 0 or less for a deleted
    /// or built-in account.
    pub id: i64,
    /// The name that follows `@` in a mention.
    pub login: String,
    /// Whether the forge shows it to be a program's. An ordinary account that a program uses is not.
    pub is_bot: bool,
}

impl User {
    /// A person's account.
    pub fn new(id: i64, login: impl Into<String>) -> Self {
        Self { id, login: login.into(), is_bot: false }
    }

    /// What stands for an account that has been deleted.
    pub(crate) fn deleted() -> Self {
        Self::new(0, "ghost")
    }
}

/// An issue.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Issue {
    /// Its number in the repository.
    pub number: u64,
    /// Its title.
    pub title: String,
    /// Its description, which may be empty.
    pub body: String,
    /// Its web page.
    pub url: String,
    /// Who opened it.
    pub author: User,
    /// Whether it is open.
    pub is_open: bool,
    /// The names of its labels.
    pub labels: Vec<String>,
}

/// The adding of a label to an issue.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Labelling {
    /// The forge's id of the event. Removing the label and adding it again gives another.
    pub id: String,
    /// Who added the label.
    pub actor: User,
    /// When, on Gitea. Its webhook lists all of an issue's labels, so only this tells which are new.
    pub at: Option<SystemTime>,
}

/// A pull request, or GitLab's merge request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PullRequest {
    /// Its number in the repository.
    pub number: u64,
    /// Its title, with the prefix that makes it a draft on GitLab and Gitea.
    pub title: String,
    /// Its description, which may be empty.
    pub body: String,
    /// Its web page.
    pub url: String,
    /// Who opened it.
    pub author: User,
    /// Whether it is neither closed nor merged.
    pub is_open: bool,
    /// The branch that has the changes.
    pub head_branch: String,
    /// The last commit of the changes. GitLab may leave it empty just after the opening.
    pub head_commit: String,
    /// The branch that the changes are for.
    pub base_branch: String,
    /// A commit of the base branch, which need not be the merge base. GitLab leaves it empty until
    /// it has computed the diff.
    pub base_commit: String,
    /// Whether the changes come from anywhere but a branch of this repository.
    pub is_fork: bool,
}

/// A comment on an issue, a pull request or a line, or the body of a review.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comment {
    /// Unique among all of the repository's comments, and the same in a webhook as in a list. It has
    /// only letters, digits and `-`.
    pub id: String,
    /// Who wrote it.
    pub author: User,
    /// Its Markdown.
    pub body: String,
    /// The file that it is about.
    pub path: Option<String>,
    /// The line of that file, counted from 1.
    pub line: Option<u64>,
}

impl Comment {
    /// A comment that is about no file.
    pub fn new(id: impl Into<String>, author: User, body: impl Into<String>) -> Self {
        Self { id: id.into(), author, body: body.into(), path: None, line: None }
    }
}

/// What can be commented on. GitLab numbers its issues and its merge requests separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// The issue with this number.
    Issue(u64),
    /// The pull request with this number.
    PullRequest(u64),
}

impl Subject {
    /// The number of the issue or pull request.
    pub fn number(self) -> u64 {
        let (Self::Issue(number) | Self::PullRequest(number)) = self;
        number
    }
}

/// A pull request to open.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewPullRequest {
    /// Its title, without a prefix such as `Draft:`. It is put on one line and cut to 240 characters.
    pub title: String,
    /// Its description.
    pub body: String,
    /// The branch of this repository that has the changes.
    pub head_branch: String,
    /// The branch that the changes are for.
    pub base_branch: String,
}

/// A review to submit. It neither approves nor requests changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewReview {
    /// The full id of the commit that was reviewed.
    pub commit: String,
    /// The summary.
    pub body: String,
    /// The comments on lines.
    pub comments: Vec<LineComment>,
}

/// A comment of a [`NewReview`] on one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineComment {
    /// The file, from the root of the repository.
    pub path: String,
    /// The line in the reviewed commit, counted from 1.
    pub line: u64,
    /// The comment's Markdown.
    pub body: String,
}

impl LineComment {
    /// Whether `posted` says the same in the same place.
    pub(crate) fn is_posted_as(&self, posted: &Comment) -> bool {
        posted.path.as_ref() == Some(&self.path)
            && posted.line == Some(self.line)
            && posted.body.trim() == self.body.trim()
    }
}
