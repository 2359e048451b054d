//! Bringing a run's staged files up to date with its branch, before another turn.

use std::collections::BTreeMap;

use serde_json::json;
use wink_core::RunId;
use wink_fs::{ChangeSet, FsError, Version, Workspace};
use wink_runtime::StoredRun;

use crate::files::{StagedFile, StagedFiles};
use crate::git::Repository;
use crate::record::{CATCH_UP, Synced};
use crate::{Deliverer, DeliveryError, Result};

impl Deliverer {
    /// Prepares the run `id` for a turn whose workspace is a checkout of `commit`, the tip of its
    /// branch. It is safe to repeat, and does nothing to a flow or to attempts, which take no turns.
    ///
    /// A run's staged files lie over its mount, and would hide a person's later versions of them. So
    /// each one that has changed on the branch is replaced, in the journal, by the branch's version.
    /// Undelivered work in any other file is kept. The result lists the workspace paths in which
    /// undelivered work was lost, so that the next message can tell the model.
    ///
    /// After [`BranchMoved`](crate::Delivered::BranchMoved), call this with the commit that it
    /// names. Then run the next turn on a checkout of that commit, so that the contract checks both
    /// changes together, and deliver again.
    ///
    /// # Errors
    ///
    /// Fails if the run is running, or the forge does not have `commit`.
    pub async fn catch_up(&self, id: &RunId, commit: &str) -> Result<Vec<String>> {
        let held = self.hold(id).await?;
        let run = held.run();
        let is_done = Synced::unchecked(run).is_some_and(|it| it.commit == commit);
        let has_turns = run.summary().kind.has_conversation();
        let Some(staged) = StagedFiles::of(run).ok().filter(|_| has_turns && !is_done) else {
            return Ok(Vec::new());
        };
        let repository = Repository::new(&self.forge, &self.token, commit).await?;
        repository.fetch(commit, 1).await?;
        let names: Vec<_> = staged.files.iter().map(|file| file.name.as_str()).collect();
        let on_branch = repository.read_files(commit, &names).await?;

        let earlier = Synced::latest(run);
        let mut undelivered = BTreeMap::new();
        let mut replaced = Vec::new();
        for file in &staged.files {
            let version = on_branch.get(&file.name);
            if version == file.current.as_ref() {
                continue;
            }
            if version == file.synced.as_ref() {
                let changes = earlier.as_ref().map_or(0, |it| it.changes_of(&file.path));
                undelivered.insert(file.path.clone(), changes);
            } else {
                replaced.push((file, version));
            }
        }
        let changes = replacing(run, &replaced)
            .map_err(|cause| DeliveryError::local("stage the branch's files", cause))?;
        let count = run.commits().len() + usize::from(changes.changes_files());
        let synced = Synced::new(run, commit.to_owned(), count, undelivered);
        Box::pin(held.stage(CATCH_UP, json!(synced), &changes)).await?;
        let lost = replaced.iter().filter(|(file, _)| file.current != file.synced);
        Ok(lost.map(|(file, _)| file.path.clone()).collect())
    }
}

/// The changes that give each of the run's `files` the version beside it.
fn replacing(
    run: &StoredRun,
    files: &[(&StagedFile, Option<&Version>)],
) -> Result<ChangeSet, FsError> {
    let staged = Workspace::new();
    run.commits().iter().for_each(|commit| staged.merge(commit));
    let replaced = staged.fork();
    // Removals come first, since a file may have become a folder, or the reverse.
    for (file, _) in files.iter().filter(|(file, _)| file.current.is_some()) {
        replaced.remove(&file.path)?;
    }
    for (file, version) in files {
        if let Some(version) = *version {
            replaced.put(&file.path, version.clone())?;
        }
    }
    Ok(replaced.changes())
}
