//! The git commands that reach the forge. Only these have its token, in their environment.

use super::{Repository, check_commit, output};
use crate::{DeliveryError, Result};

/// What git says when the forge has answered, and will give the same answer again.
const REFUSALS: [&str; 9] = [
    "Authentication failed",
    "could not read Username",
    "returned error: 30",
    "returned error: 400",
    "returned error: 401",
    "returned error: 403",
    "returned error: 413",
    "' not found",
    "declined",
];

/// What it says of a commit that the forge does not have.
const MISSING: [&str; 2] = ["not our ref", "unadvertised object"];

impl Repository<'_> {
    /// The commit at the tip of `branch`, if the forge has that branch.
    pub(crate) async fn tip(&self, branch: &str) -> Result<Option<String>> {
        let reference = format!("refs/heads/{branch}");
        let action = format!("look up the branch {branch:?}");
        let listed = self.reach(&action, &["ls-remote"], &reference).await?;
        let tip = listed.lines().find_map(|it| it.strip_suffix(&reference)?.strip_suffix('\t'));
        Ok(tip.map(str::to_owned))
    }

    /// Fetches `commit` with its ancestors, so as to have `depth` commits in a row.
    pub(crate) async fn fetch(&self, commit: &str, depth: u32) -> Result<()> {
        check_commit(commit)?;
        let depth = format!("--depth={depth}");
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", &depth];
        // With a name, it tells the forge what a later fetch can leave out.
        let refspec = format!("{commit}:refs/fetched/{commit}");
        match self.reach(&format!("fetch the commit {commit}"), &fetch, &refspec).await {
            Err(DeliveryError::Git { reason, .. })
                if MISSING.iter().any(|it| reason.contains(it)) =>
            {
                Err(DeliveryError::MissingCommit(commit.to_owned()))
            }
            fetched => fetched.map(drop),
        }
    }

    /// Moves `branch` to `commit`, provided that it is still at `tip`, or still does not exist.
    pub(crate) async fn push(&self, branch: &str, tip: Option<&str>, commit: &str) -> Result<()> {
        let lease = format!("--force-with-lease=refs/heads/{branch}:{}", tip.unwrap_or_default());
        let push = [
            "push",
            "--quiet",
            "--no-follow-tags",
            "--no-recurse-submodules",
            "--no-signed",
            "--no-verify",
            &lease,
        ];
        let refspec = format!("{commit}:refs/heads/{branch}");
        self.reach(&format!("push to the branch {branch:?}"), &push, &refspec).await.map(drop)
    }

    /// Runs the command `args` for `refspec` of the forge's repository.
    async fn reach(&self, action: &str, args: &[&str], refspec: &str) -> Result<String> {
        let url = self.forge.git_url();
        let mut git = self.command(args);
        git.arg("--").arg(&url).arg(refspec);
        git.env("GIT_ALLOW_PROTOCOL", "http:https");
        git.env("GIT_TERMINAL_PROMPT", "0").env("GIT_ASKPASS", "");
        let (user, password) = self.forge.git_login();
        wink_internal::git::log_in(&mut git, &url, user, password);
        let output = output(action, git, &[]).await?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let mut reason = self.said(&output);
        let is_refused = REFUSALS.iter().any(|it| reason.contains(it));
        if is_refused {
            reason.push_str("; check the repository's address, and that the token may push there");
        }
        Err(DeliveryError::Git { action: action.to_owned(), reason, is_transient: !is_refused })
    }
}
