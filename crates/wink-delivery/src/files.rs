//! A run's staged files, each beside the version that its branch has.

use std::collections::BTreeMap;

use wink_fs::Version;
use wink_runtime::StoredRun;

use crate::Withheld;
use crate::record::Synced;

/// Files by their paths from the top of the repository. `None` is a file that does not exist.
pub(crate) type Versions = BTreeMap<String, Option<Version>>;

/// Every file that a run has ever staged, since each of them hides the mounted one. That includes a
/// file that the run has changed back, which [`StoredRun::changes`] leaves out.
#[derive(Debug)]
pub(crate) struct StagedFiles {
    /// The commit that the run has mounted.
    pub(crate) mounted: String,
    pub(crate) files: Vec<StagedFile>,
}

#[derive(Debug)]
pub(crate) struct StagedFile {
    /// Its path in the workspace.
    pub(crate) path: String,
    /// Its path from the top of the repository.
    pub(crate) name: String,
    /// The version that was last pushed or caught up with, or else the one that the run found.
    pub(crate) synced: Option<Version>,
    /// The version that the run has now.
    pub(crate) current: Option<Version>,
}

impl StagedFiles {
    pub(crate) fn of(run: &StoredRun) -> Result<Self, Withheld> {
        let latest = Synced::latest(run);
        let mut versions = BTreeMap::new();
        for (index, commit) in run.commits().iter().enumerate() {
            for change in commit.files() {
                let (synced, current) =
                    versions.entry(change.path()).or_insert((change.before(), None));
                *current = change.after();
                if latest.as_ref().is_some_and(|it| index < it.changes_of(change.path())) {
                    *synced = change.after();
                }
            }
        }
        let mut mounted = None;
        let mut files = Vec::new();
        for (path, (synced, current)) in versions {
            let place = run.origin().locate_in_git(path);
            match place.filter(|(commit, _)| mounted.is_none_or(|it| it == *commit)) {
                Some((commit, name)) => {
                    mounted = Some(commit);
                    let (synced, current) = (synced.cloned(), current.cloned());
                    files.push(StagedFile { path: path.to_owned(), name, synced, current });
                }
                // A scratch file that came and went.
                None if synced == current => {}
                None => return Err(Withheld::NoRepository),
            }
        }
        Ok(Self { mounted: mounted.ok_or(Withheld::NoChange)?.to_owned(), files })
    }

    /// Those that the branch does not have as they are now.
    pub(crate) fn undelivered(&self) -> impl Iterator<Item = &StagedFile> {
        self.files.iter().filter(|file| file.synced != file.current)
    }

    pub(crate) fn synced(&self) -> Versions {
        self.files.iter().map(|file| (file.name.clone(), file.synced.clone())).collect()
    }

    pub(crate) fn current(&self) -> Versions {
        self.files.iter().map(|file| (file.name.clone(), file.current.clone())).collect()
    }
}
