//! The public client, which hands each call to the module of its forge.

use std::fmt;
use std::sync::Arc;

use serde::Deserialize;

use crate::ForgeKind::{GitHub, GitLab, Gitea};
use crate::address::Address;
use crate::api::Api;
use crate::{
    Comment, ForgeError, ForgeKind, Issue, Labelling, NewPullRequest, NewReview, PullRequest,
    Subject, User, gitea, github, gitlab, text,
};

/// GitLab and Gitea allow 255, with the prefix of a draft.
const MAX_TITLE_CHARS: usize = 240;

/// One repository, and a token for it. Clones share their connections.
///
/// A request may take a minute, and its answer 16 MiB. A list may have 100 pages and 64 MiB. A read
/// is tried three times, and waits for a rate limit that ends within five seconds. A write is never
/// repeated. Redirects are not followed.
///
/// ```
/// use wink_forge::{Forge, ForgeKind, Subject};
///
/// let forge = Forge::new(ForgeKind::GitLab, "http://localhost:8929/acme/web/shop", "token")?;
/// assert_eq!(forge.api_url(), "http://localhost:8929/api/v4");
/// assert_eq!(forge.reference(Subject::PullRequest(12)), "!12");
/// # Ok::<(), wink_forge::ForgeError>(())
/// ```
#[derive(Clone)]
pub struct Forge {
    pub(crate) api: Arc<Api>,
}

impl fmt::Debug for Forge {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Forge");
        fields.field("kind", &self.kind()).field("url", &self.url()).finish_non_exhaustive()
    }
}

impl Forge {
    /// The repository whose web page is at `url`. It makes no request.
    ///
    /// # Errors
    ///
    /// Fails if `url` is not a repository's, the token is empty, or TLS cannot be set up.
    pub fn new(kind: ForgeKind, url: &str, token: impl Into<String>) -> Result<Self, ForgeError> {
        Ok(Self { api: Arc::new(Api::new(kind, Address::new(kind, url)?, &token.into())?) })
    }

    /// Sets the root of the API, such as `https://example.com/gitlab/api/v4`. A GitLab that is
    /// served under a path needs this.
    ///
    /// # Errors
    ///
    /// Fails if `url` is not a plain HTTP URL, or TLS cannot be set up.
    pub fn with_api_url(self, url: &str) -> Result<Self, ForgeError> {
        let address = self.api.address.clone().with_api(self.kind(), url)?;
        Ok(Self { api: Arc::new(Api::new(self.kind(), address, &self.api.token)?) })
    }

    /// Which forge this is.
    pub fn kind(&self) -> ForgeKind {
        self.api.kind
    }

    /// The repository's web page, without `.git` or a final slash.
    pub fn url(&self) -> &str {
        self.api.address.web.as_str()
    }

    /// The root of the API.
    pub fn api_url(&self) -> &str {
        self.api.address.api.as_str().trim_end_matches('/')
    }

    /// The repository's full name, such as `acme/shop`.
    pub fn name(&self) -> &str {
        &self.api.address.name
    }

    /// What git fetches from and pushes to. It holds no credentials.
    pub fn git_url(&self) -> String {
        format!("{}.git", self.url())
    }

    /// The user name and the password for [`git_url`](Self::git_url). The password is the token.
    pub fn git_login(&self) -> (&str, &str) {
        (if self.kind() == GitHub { "x-access-token" } else { "oauth2" }, &self.api.token)
    }

    /// How text in this repository refers to `subject`: `#12`, or `!12` for a merge request.
    pub fn reference(&self, subject: Subject) -> String {
        match (self.kind(), subject) {
            (GitLab, Subject::PullRequest(number)) => format!("!{number}"),
            _ => format!("#{}", subject.number()),
        }
    }
}

/// Each of these asks the forge, and fails with a [`ForgeError`] if that cannot be reached, refuses,
/// or gives an answer that is malformed or too large.
#[expect(clippy::missing_errors_doc, reason = "all fail alike, as the block's comment says")]
impl Forge {
    /// The name of the default branch.
    pub async fn default_branch(&self) -> Result<String, ForgeError> {
        #[derive(Deserialize)]
        struct Repository {
            default_branch: Option<String>,
        }
        let repository: Repository = self.api.repository("").get().await?;
        repository.default_branch.filter(|name| !name.is_empty()).ok_or_else(|| {
            let problem = "shows no default branch: push a commit, and let the token read the code";
            ForgeError::invalid(self.url(), problem)
        })
    }

    /// The last commit of `branch`, or `None` if there is no such branch.
    pub async fn branch_commit(&self, branch: &str) -> Result<Option<String>, ForgeError> {
        check_name("the branch", branch)?;
        match self.kind() {
            GitHub => github::branch_commit(&self.api, branch).await,
            GitLab => gitlab::branch_commit(&self.api, branch).await,
            Gitea => gitea::branch_commit(&self.api, branch).await,
        }
    }

    /// The token's own account. GitHub answers 403 for the token of an app or a workflow.
    pub async fn user(&self) -> Result<User, ForgeError> {
        match self.kind() {
            GitHub | Gitea => github::user(&self.api).await,
            GitLab => gitlab::user(&self.api).await,
        }
    }

    /// Whether `user` may push to the repository: on GitLab, has the Developer role or a higher one.
    ///
    /// For a repository of an organisation, Gitea tells all of this only to an administrator of the
    /// repository who is in each team that can write, or to an owner. With another token this fails
    /// where it cannot tell, with an error that [says so](ForgeError::is_unknown_access).
    pub async fn can_write(&self, user: &User) -> Result<bool, ForgeError> {
        if user.id <= 0 {
            return Ok(false);
        }
        check_name("the login", &user.login)?;
        match self.kind() {
            GitHub => github::can_write(&self.api, user).await,
            GitLab => gitlab::can_write(&self.api, user).await,
            Gitea => gitea::can_write(&self.api, user).await,
        }
    }

    /// The issue with this number.
    pub async fn issue(&self, number: u64) -> Result<Issue, ForgeError> {
        match self.kind() {
            GitHub | Gitea => github::issue(&self.api, number).await,
            GitLab => gitlab::issue(&self.api, number).await,
        }
    }

    /// The latest event that added `label` to an issue, or `None` if the issue lacks the label now.
    pub async fn labelling(
        &self,
        issue: u64,
        label: &str,
    ) -> Result<Option<Labelling>, ForgeError> {
        if !self.issue(issue).await?.labels.iter().any(|name| name == label) {
            return Ok(None);
        }
        let events = match self.kind() {
            GitHub => github::labellings(&self.api, issue, label).await?,
            GitLab => gitlab::labellings(&self.api, issue, label).await?,
            Gitea => return gitea::labelling(&self.api, issue, label).await,
        };
        let latest = events.into_iter().max_by_key(|(id, _)| *id);
        Ok(latest.map(|(id, actor)| Labelling { id: id.to_string(), actor, at: None }))
    }

    /// The pull request with this number.
    pub async fn pull_request(&self, number: u64) -> Result<PullRequest, ForgeError> {
        match self.kind() {
            GitHub | Gitea => github::pull_request(&self.api, number).await,
            GitLab => gitlab::pull_request(&self.api, number).await,
        }
    }

    /// The changes of a pull request, as a unified diff with git's headers.
    pub async fn pull_request_diff(&self, number: u64) -> Result<String, ForgeError> {
        match self.kind() {
            GitHub => github::diff(&self.api, number).await,
            GitLab => gitlab::diff(&self.api, number).await,
            Gitea => gitea::diff(&self.api, number).await,
        }
    }

    /// The pull request from `branch` of this repository: an open one, or else the latest that is
    /// closed or merged. A fork's branch of the same name does not count.
    ///
    /// Gitea cannot search by branch, so of its closed ones only the 20 most recently changed pages
    /// are read, which hold 1,000 by default.
    pub async fn find_pull_request(&self, branch: &str) -> Result<Option<PullRequest>, ForgeError> {
        check_name("the branch", branch)?;
        let found = match self.kind() {
            GitHub => github::pull_requests_from(&self.api, branch).await?,
            GitLab => gitlab::pull_requests_from(&self.api, branch).await?,
            Gitea => gitea::pull_requests_from(&self.api, branch).await?,
        };
        let own = found.into_iter().filter(|pull| !pull.is_fork && pull.head_branch == branch);
        match own.max_by_key(|pull| (pull.is_open, pull.number)) {
            // GitLab's lists lack the base commit.
            Some(pull) if self.kind() == GitLab => self.pull_request(pull.number).await.map(Some),
            other => Ok(other),
        }
    }

    /// Opens a draft pull request. Where GitHub says that the repository has no drafts, it opens an
    /// ordinary one. A forge refuses a second open one between the same branches.
    pub async fn open_draft(&self, new: &NewPullRequest) -> Result<PullRequest, ForgeError> {
        check_name("the head branch", &new.head_branch)?;
        check_name("the base branch", &new.base_branch)?;
        let title = new.title.split_whitespace().collect::<Vec<_>>().join(" ");
        if title.is_empty() {
            return Err(ForgeError::invalid("the pull request's title", "is empty: give one"));
        }
        let title = title.chars().take(MAX_TITLE_CHARS).collect();
        let new = NewPullRequest { title, ..new.clone() };
        match self.kind() {
            GitHub => github::open_draft(&self.api, &new).await,
            GitLab => gitlab::open_draft(&self.api, &new).await,
            Gitea => gitea::open_draft(&self.api, &new).await,
        }
    }

    /// Replaces the description of a pull request.
    pub async fn set_description(&self, number: u64, body: &str) -> Result<(), ForgeError> {
        match self.kind() {
            GitHub | Gitea => github::set_description(&self.api, number, body).await,
            GitLab => gitlab::set_description(&self.api, number, body).await,
        }
    }

    /// The comments that are about no line, oldest first. GitLab's system notes and internal notes
    /// are left out.
    pub async fn comments(&self, subject: Subject) -> Result<Vec<Comment>, ForgeError> {
        match self.kind() {
            GitHub => github::comments(&self.api, subject).await,
            GitLab => gitlab::comments(&self.api, subject).await,
            Gitea => gitea::comments(&self.api, subject).await,
        }
    }

    /// Adds a comment.
    pub async fn comment(&self, subject: Subject, body: &str) -> Result<Comment, ForgeError> {
        match self.kind() {
            GitHub | Gitea => github::comment(&self.api, subject, body).await,
            GitLab => gitlab::comment(&self.api, subject, body).await,
        }
    }

    /// The bodies and the line comments of a pull request's submitted reviews, review by review.
    /// A review that approves asks for nothing, so all of it is left out. So is one that has been
    /// dismissed on GitHub.
    ///
    /// On GitLab a review's body is an ordinary comment, which [`comments`](Self::comments) gives. An
    /// approval has no text there, and every line comment is given.
    pub async fn review_comments(&self, number: u64) -> Result<Vec<Comment>, ForgeError> {
        match self.kind() {
            GitHub => github::review_comments(&self.api, number).await,
            GitLab => gitlab::review_comments(&self.api, number).await,
            Gitea => gitea::review_comments(&self.api, number).await,
        }
    }

    /// Submits a review, which never approves. A comment on a line that the diff does not show is
    /// added to the review's body.
    ///
    /// The body appears last. So after a failure, call this again unless
    /// [`has_review`](Self::has_review) finds its marker: no line comment is then posted twice.
    pub async fn review(&self, number: u64, review: &NewReview) -> Result<(), ForgeError> {
        match self.kind() {
            GitHub => github::review(&self.api, number, review).await,
            GitLab => gitlab::review(&self.api, number, review).await,
            Gitea => gitea::review(&self.api, number, review).await,
        }
    }

    /// Whether the token's own user has submitted a review whose body has a marker. `marker` is what
    /// [`text::marker`] returned, or the name that it was given.
    ///
    /// A GitHub app cannot ask who it is, so with its token any bot's review counts.
    pub async fn has_review(&self, number: u64, marker: &str) -> Result<bool, ForgeError> {
        let mut bodies = match self.kind() {
            GitHub | Gitea => github::review_bodies(&self.api, number).await?,
            GitLab => gitlab::comments(&self.api, Subject::PullRequest(number)).await?,
        };
        bodies.retain(|review| text::has_marker(&review.body, marker));
        if bodies.is_empty() {
            return Ok(false);
        }
        match self.user().await {
            Ok(own) => Ok(bodies.iter().any(|review| review.author.id == own.id)),
            Err(error) if self.kind() == GitHub && error.status() == Some(403) => {
                Ok(bodies.iter().any(|review| review.author.is_bot))
            }
            Err(error) => Err(error),
        }
    }
}

/// Refuses a name that would change the meaning of a URL's path, or name a fork's branch.
fn check_name(what: &str, name: &str) -> Result<(), ForgeError> {
    let has_odd_part = name.split('/').any(|part| matches!(part, "" | "." | ".."));
    if has_odd_part || name.contains(|c: char| c.is_control() || c == ':') {
        let problem = "is not a valid name: give it as the forge shows it";
        return Err(ForgeError::invalid(format!("{what} {name:?}"), problem));
    }
    Ok(())
}
