//! The files on which a setup's result depends.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;

use wink_core::Digest;
use wink_fs::{ChangeSet, EntryKind, Version, Workspace};

use super::Setup;
use crate::policies::PathRules;
use crate::shell::manifests::is_manifest;
use crate::shell::{Result, ShellError};

/// The hash of each, by its path.
pub(super) type Inputs = BTreeMap<String, Digest>;

#[derive(Debug)]
pub(super) struct Matcher {
    globs: Option<PathRules>,
    /// The words of the lines, since they may name a script or a list.
    words: HashSet<String>,
}

impl Matcher {
    pub(super) fn new(setup: &Setup) -> Result<Self> {
        let rules =
            |globs: &Vec<String>| globs.iter().try_fold(PathRules::new(), |all, it| all.deny(it));
        let globs = setup.globs.as_ref().map(rules).transpose();
        let globs =
            globs.map_err(|fault| ShellError::Invalid(format!("in `setup_inputs`, {fault}")))?;
        let words = setup
            .lines
            .iter()
            .flat_map(|line| line.split(|c: char| c.is_whitespace() || ";&|<>()=\"'".contains(c)));
        Ok(Self {
            globs,
            words: words.map(|word| word.trim_start_matches("./").to_owned()).collect(),
        })
    }

    fn matches(&self, path: &str) -> bool {
        self.words.contains(path)
            || self.globs.as_ref().map_or_else(|| is_manifest(path), |globs| !globs.allows(path))
    }

    pub(super) fn find(&self, workspace: &Workspace) -> Inputs {
        let files = workspace.walk("").unwrap_or_default().into_iter();
        let named = files.filter(|file| self.matches(file.path()));
        // A link counts as the file that it leads to.
        digests(
            workspace,
            named.filter_map(|it| Some(workspace.entry(it.path()).ok()?.path().to_owned())),
        )
    }

    /// `inputs`, once `staged` is laid over them.
    pub(super) fn updated(&self, mut inputs: Inputs, staged: &ChangeSet) -> Inputs {
        for change in staged.files() {
            if inputs.remove(change.path()).is_some() || self.matches(change.path()) {
                inputs.extend(change.after().map(|it| (change.path().to_owned(), it.digest())));
            }
        }
        inputs
    }
}

/// The trusted files, with the inputs of `workspace`. No other change of an agent's may reach a result
/// that other runs share, but a package that it adds comes whole.
pub(super) fn with_changed(
    trusted: (&Workspace, &Inputs),
    current: (&Workspace, &Inputs),
) -> Result<Workspace> {
    let files = trusted.0.fork();
    let lay = || {
        for path in trusted.1.keys().filter(|path| !current.1.contains_key(*path)) {
            files.remove(path)?;
        }
        for (path, _) in current.1.iter().filter(|(path, now)| trusted.1.get(*path) != Some(now)) {
            let package =
                path.rsplit_once('/').map(|it| it.0).filter(|folder| !trusted.0.exists(folder));
            for file in current.0.walk(package.unwrap_or(path))? {
                read(current.0, file.path())
                    .map(|version| files.put(file.path(), version))
                    .transpose()?;
            }
        }
        Ok::<_, wink_fs::FsError>(())
    };
    lay().map_err(|cause| ShellError::NotStarted(format!("cannot prepare the setup: {cause}")))?;
    Ok(files)
}

/// The hashes of those of `paths` that are files.
pub(super) fn digests(workspace: &Workspace, paths: impl IntoIterator<Item = String>) -> Inputs {
    paths
        .into_iter()
        .filter_map(|path| read(workspace, &path).map(|it| (path, it.digest())))
        .collect()
}

fn read(workspace: &Workspace, path: &str) -> Option<Version> {
    let file = workspace.entry(path).ok().filter(|entry| entry.kind() == EntryKind::File)?;
    let (mut reader, mut bytes) = (file.open_uncapped().ok()?, Vec::new());
    reader.read_to_end(&mut bytes).ok()?;
    Some(Version::new(bytes, reader.mode()))
}
