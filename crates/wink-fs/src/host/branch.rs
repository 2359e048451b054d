//! Committing a run's changes to a new git branch.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::commits::{Builder, Files};
use super::{apply, disk, git};
use crate::manifest::StoredVersion;
use crate::{ChangeSet, Omission, Origin, Uncommitted, Version, Workspace, path};

/// How many of the files that are left out the commit's message names.
const MAX_NAMED: usize = 20;

const AS_SEEN: &str = "Add uncommitted changes

They were in the working tree while the next commit was made and checked.
";

const AS_FOUND: &str = "Add uncommitted changes

They were in the working tree when this branch was made. They may be newer
than the next commit, whose checks then did not cover them.
";

/// A branch to make, on the commit that a run began from.
///
/// ```no_run
/// use wink_fs::{Branch, Workspace};
///
/// let workspace = Workspace::open(".")?;
/// workspace.write("notes.md", "final\n")?;
/// let (changes, uncommitted) = (workspace.staged(), workspace.uncommitted());
/// let committed = Branch::new("notes").create(&changes, uncommitted.as_ref(), "Finish the notes")?;
/// println!("{}", committed.commit);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, derive_more::Debug)]
#[must_use]
pub struct Branch {
    name: String,
    folder: Option<PathBuf>,
    included: BTreeSet<String>,
    #[debug(skip)]
    is_concealed: Arc<dyn Fn(&str) -> bool + Send + Sync>,
}

/// What [`Branch::create`] made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Committed {
    /// The top of the repository.
    pub repository: PathBuf,
    /// The commit that the run began from.
    pub base: String,
    /// The commit of the user's uncommitted changes, if there were any.
    pub uncommitted: Option<String>,
    /// The uncommitted changes that it does not have, by workspace path.
    pub left_out: BTreeMap<String, Omission>,
    /// The commit of the run's changes, at the tip of the branch.
    pub commit: String,
    /// False if an earlier call had made the branch, with the same files.
    pub is_new: bool,
}

/// Why no branch was made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BranchError {
    /// There is nothing to commit.
    #[error("the run changed no file, so there is nothing to commit")]
    NoChanges,
    /// The files are outside a repository, in several, in a submodule, or in one that had no commit.
    #[error(
        "the changed files are not all in one git repository that has a commit: apply them to the folder instead"
    )]
    NoRepository,
    /// The run's own repository is a worker's checkout, or is not on this machine.
    #[error("{} is a worker's checkout, or is gone: name a repository of your own", .0.display())]
    Elsewhere(PathBuf),
    /// The repository lacks the commit that the run began from.
    #[error("{} does not have the commit {commit}, which the run began from: fetch it", .repository.display())]
    #[non_exhaustive]
    MissingCommit {
        /// Where it was looked for.
        repository: PathBuf,
        /// Its hash.
        commit: String,
    },
    /// The branch is there, with other files.
    #[error("there is a branch `{0}` already: choose another name")]
    Exists(String),
    /// An uncommitted file that the run did not keep has changed since.
    #[error("{0:?} was uncommitted during the run, and has changed since: restore it")]
    Changed(String),
    /// A file that the run changed has an uncommitted line that looks like a key or a password.
    #[error(
        "{0:?} seems to hold an uncommitted secret, which a branch would publish: include it if it does not"
    )]
    Secret(String),
    /// A path to [include](Branch::including) is no uncommitted file.
    #[error(
        "{0:?} is not among the uncommitted files that can be included: give its path in the workspace"
    )]
    NotUncommitted(String),
    /// `.gitattributes` gives a file a filter, which [`write_tree`](crate::write_tree) does not run.
    #[error("{0:?} needs a git filter, such as that of Git LFS: commit it from a work tree")]
    Filtered(String),
    /// git, or the file system, refused.
    #[error("no branch was made: {0}")]
    Git(#[from] io::Error),
}

impl Branch {
    /// The branch `name`, in the repository that the changes are from.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            folder: None,
            included: BTreeSet::new(),
            is_concealed: Arc::new(|_| false),
        }
    }

    /// Makes it in the repository around `folder` instead, which has the run's commit too.
    pub fn in_repository(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Commits the uncommitted file at the workspace's `path`, though it is concealed or seems to hold a secret.
    pub fn including(mut self, path: impl Into<String>) -> Self {
        self.included.insert(path.into());
        self
    }

    /// Also leaves out the new, uncommitted files for which `is_concealed` holds, such as those that
    /// were kept from only one stage of a flow.
    pub fn concealing(self, is_concealed: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        Self { is_concealed: Arc::new(is_concealed), ..self }
    }

    /// Commits `changes` with `message`. What was `uncommitted` becomes a commit before that one, so
    /// that the branch has the files that the run saw. With no record of that, the work tree's
    /// present changes stand in. The work tree, the index and `HEAD` stay as they are. It is safe to
    /// repeat.
    ///
    /// # Errors
    ///
    /// See [`BranchError`].
    pub fn create(
        &self,
        changes: &ChangeSet,
        uncommitted: Option<&Uncommitted>,
        message: &str,
    ) -> Result<Committed, BranchError> {
        let origin = &changes.origin;
        let first_message = if uncommitted.is_some() { AS_SEEN } else { AS_FOUND };
        let as_it_is = || Workspace::reopen(origin).ok()?.uncommitted();
        let uncommitted = &uncommitted.cloned().or_else(as_it_is).unwrap_or_default();

        let first = changes.files().next().ok_or(BranchError::NoChanges)?;
        let (source, base, _) = place(origin, first.path()).ok_or(BranchError::NoRepository)?;
        let within = |path: &str| place(origin, path).filter(|it| it.0 == source).map(|it| it.2);
        let builder = Builder::new(&self.destination(source)?, base)?;
        let is_new = |path: &str| within(path).is_some_and(|name| !builder.has(base, &name));
        let mut left_out = self.left_out(uncommitted, is_new)?;
        let (mut before, mut after) = (Files::new(), Files::new());
        for change in changes.files() {
            let name = within(change.path()).ok_or(BranchError::NoRepository)?;
            if left_out.remove(change.path()) == Some(Omission::Secret) {
                return Err(BranchError::Secret(change.path().to_owned()));
            }
            before.insert(name.clone(), change.before.clone());
            after.insert(name, change.after.clone());
        }
        for (path, stored) in uncommitted.files.iter().filter(|it| !left_out.contains_key(it.0)) {
            if let Some(name) = within(path).filter(|name| !after.contains_key(name)) {
                let version = stored.map(|stored| recover(origin, uncommitted, path, stored));
                before.insert(name, version.transpose()?);
            }
        }

        let base_tree = builder.git(&["write-tree"], "")?;
        let first_tree = builder.tree(&before)?;
        let tree = builder.tree(&after)?;
        let reference = format!("refs/heads/{}", self.name);
        let resolve = |end: &str| {
            builder.git(&["rev-parse", "--verify", &format!("{reference}{end}")], "").ok()
        };
        let (parent, commit, is_new) = if let Some(tip) = resolve("") {
            let parent = resolve("^").filter(|_| resolve("^{tree}") == Some(tree));
            (parent.ok_or_else(|| BranchError::Exists(self.name.clone()))?, tip, false)
        } else {
            let parent = if first_tree == base_tree {
                base.to_owned()
            } else {
                builder.commit(&first_tree, base, first_message)?
            };
            let trailers = left_out
                .keys()
                .take(MAX_NAMED)
                .map(|it| format!("Left-Uncommitted: {}", it.escape_debug()));
            let commit =
                builder.commit(&tree, &parent, &builder.with_trailers(message, trailers)?)?;
            builder.git(&["branch", "--no-track", "--", &self.name, &commit], "")?;
            (parent, commit, true)
        };
        let uncommitted = Some(parent).filter(|parent| parent != base);
        Ok(Committed {
            repository: builder.top,
            base: base.to_owned(),
            uncommitted,
            left_out,
            commit,
            is_new,
        })
    }

    fn left_out(
        &self,
        uncommitted: &Uncommitted,
        is_new: impl Fn(&str) -> bool,
    ) -> Result<BTreeMap<String, Omission>, BranchError> {
        let concealed =
            uncommitted.files.keys().filter(|path| (self.is_concealed)(path) && is_new(path));
        let mut left_out = uncommitted.left_out.clone();
        left_out.extend(concealed.map(|path| (path.clone(), Omission::Concealed)));
        for given in &self.included {
            let path = path::normalize(given).ok().filter(|it| uncommitted.files.contains_key(it));
            left_out.remove(&path.ok_or_else(|| BranchError::NotUncommitted(given.clone()))?);
        }
        Ok(left_out)
    }

    fn destination(&self, source: &Path) -> Result<PathBuf, BranchError> {
        let folder = self.folder.as_deref().unwrap_or(source);
        match folder.canonicalize() {
            Ok(real) if !real.ancestors().any(apply::is_checkout) => Ok(real),
            _ => Err(BranchError::Elsewhere(folder.to_owned())),
        }
    }
}

impl Origin {
    /// The commit that was checked out around the workspace's `path`, and the path from the top of
    /// that repository. The repository need not be on this machine any more.
    pub fn locate_in_git(&self, path: &str) -> Option<(&str, String)> {
        let (_, commit, name) = place(self, path)?;
        Some((commit, name.into_os_string().into_string().ok()?))
    }
}

/// The repository that held the workspace's `path`, its commit, and what it calls the path.
fn place<'a>(origin: &'a Origin, path: &str) -> Option<(&'a Path, &'a str, PathBuf)> {
    // Changes may come from an imported run.
    path::normalize(path).ok().filter(|normal| normal == path)?;
    let (mount, file) = origin.locate(path)?;
    let top = git::top_of(mount)?;
    let mut between = file.ancestors().take_while(|folder| *folder != top);
    if between.any(|folder| folder.join(".git").exists()) {
        return None;
    }
    let name = path::normalize(file.strip_prefix(top).ok()?.to_str()?).ok()?;
    Some((top, mount.commit().filter(|id| git::is_object_id(id))?, name.into()))
}

/// An uncommitted file as the run saw it: from the run's own copy, or else from the host.
fn recover(
    origin: &Origin,
    uncommitted: &Uncommitted,
    path: &str,
    StoredVersion { digest, mode }: StoredVersion,
) -> Result<Version, BranchError> {
    let on_host = || {
        let (_, file) = origin.locate(path)?;
        let found = disk::link(&file).or_else(|_| disk::open(&file)?.into_version()).ok()?;
        (found.digest == digest).then_some(found)
    };
    let found = uncommitted.contents.get(&digest).cloned().or_else(on_host);
    found.map(|found| found.with_mode(mode)).ok_or_else(|| BranchError::Changed(path.to_owned()))
}
