//! Where a run's changes are to go.

use serde::{Deserialize, Serialize};
use wink_forge::Subject;

/// The branch that gets a run's changes, and the pull request to open for it.
///
/// Give the same target for every turn of a run, and for any run that takes its work further.
///
/// ```
/// use wink_delivery::Target;
/// use wink_forge::Subject;
///
/// let target = Target::new("wink/issue-7", "main", "Fix leap years").with_subject(Subject::Issue(7));
/// assert_eq!(target.branch(), "wink/issue-7");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    branch: String,
    base: String,
    title: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    subject: Option<Subject>,
}

impl Target {
    /// A pull request called `title`, from `branch` into `base`.
    pub fn new(
        branch: impl Into<String>,
        base: impl Into<String>,
        title: impl Into<String>,
    ) -> Self {
        Self { branch: branch.into(), base: base.into(), title: title.into(), subject: None }
    }

    /// Names what the run was started for. Merging the pull request closes an issue. If the run gives
    /// no pull request, the subject gets a comment that says why.
    #[must_use]
    pub fn with_subject(self, subject: Subject) -> Self {
        Self { subject: Some(subject), ..self }
    }

    /// The branch that gets the commits.
    pub fn branch(&self) -> &str {
        &self.branch
    }

    /// The branch that the pull request is to be merged into.
    pub fn base(&self) -> &str {
        &self.base
    }

    /// The title of the pull request, which is also the subject of each commit.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// What the run was started for.
    pub fn subject(&self) -> Option<Subject> {
        self.subject
    }
}
