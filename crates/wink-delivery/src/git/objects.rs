//! Reading and writing the files and commits of the temporary repository.

use std::collections::HashMap;

use wink_core::Timestamp;
use wink_fs::{BranchError, Mode, Version};

use super::{Repository, output};
use crate::files::Versions;
use crate::{DeliveryError, Result, Withheld};

const NAME: &str = "wink";
const EMAIL: &str = "wink@localhost";

/// All that a commit's hash depends on, so that the same input gives the same commit.
pub(crate) struct NewCommit<'a> {
    pub(crate) tree: &'a str,
    pub(crate) parents: &'a [&'a str],
    pub(crate) message: &'a str,
    pub(crate) time: Timestamp,
}

impl Repository<'_> {
    /// Whether git accepts `branch` as the name of a branch.
    pub(crate) async fn is_branch_name(&self, branch: &str) -> Result<bool> {
        if branch.starts_with('-') || branch.contains('\0') || branch == "HEAD" {
            return Ok(false);
        }
        let git = self.local(&["check-ref-format", &format!("refs/heads/{branch}")]);
        Ok(output("check the name of the branch", git, &[]).await?.status.success())
    }

    pub(crate) async fn tree_of(&self, commit: &str) -> Result<String> {
        let git = self.local(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]);
        self.run("read a commit", git, &[]).await
    }

    /// Stores the tree of `commit` with `files`, and gives its hash.
    pub(crate) async fn write_tree(
        &self,
        commit: &str,
        files: Versions,
    ) -> Result<Result<String, Withheld>> {
        const ACTION: &str = "add the run's files to git";
        let folder = self.folder.path().to_owned();
        let commit = commit.to_owned();
        let written =
            tokio::task::spawn_blocking(move || wink_fs::write_tree(&folder, &commit, &files));
        match written.await.map_err(|cause| DeliveryError::local(ACTION, cause))? {
            Ok(tree) => Ok(Ok(tree)),
            Err(BranchError::Filtered(name)) => Ok(Err(Withheld::Filtered(name))),
            Err(BranchError::Git(cause)) => Err(DeliveryError::local(ACTION, cause)),
            Err(cause) => Err(DeliveryError::local(ACTION, cause)),
        }
    }

    pub(crate) async fn commit(&self, commit: &NewCommit<'_>) -> Result<String> {
        let mut git = self.local(&["commit-tree", commit.tree]);
        git.args(commit.parents.iter().flat_map(|parent| ["-p", parent]));
        let date = format!("@{} +0000", commit.time.as_millis() / 1000);
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_NAME"), NAME).env(format!("GIT_{role}_EMAIL"), EMAIL);
            git.env(format!("GIT_{role}_DATE"), &date);
        }
        self.run("make a commit", git, commit.message.as_bytes()).await
    }

    /// Whether `commit` is one of ours that nobody has amended, and has `line` in its message.
    pub(crate) async fn is_own(&self, commit: &str, line: &str) -> Result<bool> {
        let git = self.local(&["log", "-1", "--format=%ae %ce%n%B", commit, "--"]);
        let text = self.run("read a commit", git, &[]).await?;
        Ok(text.starts_with(&format!("{EMAIL} {EMAIL}\n")) && text.lines().any(|it| it == line))
    }

    /// Among `tip` and its fetched ancestors, a commit of `tree` whose message has `text`.
    pub(crate) async fn find(&self, tip: &str, tree: &str, text: &str) -> Result<Option<String>> {
        let grep = format!("--grep={text}");
        let git = self.local(&["log", "--format=%T %H", "--fixed-strings", &grep, tip, "--"]);
        let listed = self.run("read the branch's history", git, &[]).await?;
        let found = listed.lines().find_map(|line| line.strip_prefix(tree)?.strip_prefix(' '));
        Ok(found.map(str::to_owned))
    }

    /// The files `names` as a checkout of `commit` has them. Those that it lacks are left out.
    pub(crate) async fn read_files(
        &self,
        commit: &str,
        names: &[&str],
    ) -> Result<HashMap<String, Version>> {
        const ACTION: &str = "read the branch's files";
        self.run(ACTION, self.local(&["read-tree", commit]), &[]).await?;
        let index = self.run(ACTION, self.local(&["ls-files", "--stage", "-z"]), &[]).await?;
        let modes: HashMap<_, _> = index.split('\0').filter_map(index_entry).collect();
        let present: Vec<_> = names.iter().filter_map(|name| modes.get_key_value(name)).collect();
        let listed: String = present.iter().flat_map(|(name, _)| [name, "\0"]).collect();
        // A link is written as a file that holds its target, so nothing is read through one.
        let checkout =
            ["-c", "core.symlinks=false", "checkout-index", "--prefix=files/", "-z", "--stdin"];
        self.run(ACTION, self.local(&checkout), listed.as_bytes()).await?;
        let mut files = HashMap::new();
        for (name, mode) in present {
            let bytes = tokio::fs::read(self.folder.path().join("files").join(name)).await;
            let bytes = bytes.map_err(|cause| DeliveryError::local(ACTION, cause))?;
            files.insert((*name).to_owned(), Version::new(bytes, *mode));
        }
        Ok(files)
    }
}

/// The path and the mode in a line of `git ls-files --stage`, unless it is a submodule's.
fn index_entry(line: &str) -> Option<(&str, Mode)> {
    let (fields, name) = line.split_once('\t')?;
    let mode = match fields.split(' ').next()? {
        "100644" => Mode::Regular,
        "100755" => Mode::Executable,
        "120000" => Mode::Symlink,
        _ => return None,
    };
    Some((name, mode))
}
