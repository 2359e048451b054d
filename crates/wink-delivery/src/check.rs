//! Deciding from its journal alone whether a run's changes may leave this machine.

use std::collections::HashSet;

use wink_core::RunId;
use wink_fs::Version;
use wink_internal::git::is_instructions;
use wink_internal::redact::shapes::has_literal_secret;
use wink_runtime::{Status, StoredRun};

use crate::files::{StagedFile, StagedFiles};
use crate::record::Record;
use crate::verified::{Verified, has_uninspected_hints};
use crate::{Deliverer, Result, Withheld};

/// A change that may be pushed.
#[derive(Debug)]
pub(crate) struct Change {
    pub(crate) files: StagedFiles,
    pub(crate) verified: Verified,
}

impl Deliverer {
    /// Tells why the run `id` gives no pull request, or `None` if it would give one. It asks the
    /// forge nothing, so it cannot know of a closed pull request or a deleted branch.
    ///
    /// # Errors
    ///
    /// Fails if the run cannot be read.
    pub async fn check(&self, id: &RunId) -> Result<Option<Withheld>> {
        let run = StoredRun::load(&*self.store, id).await?;
        Ok(self.change_of(&run).await?.err())
    }

    pub(crate) async fn change_of(&self, run: &StoredRun) -> Result<Result<Change, Withheld>> {
        let files = match completed(run).and_then(|()| changed_files(run)) {
            Ok(files) => files,
            Err(why) => return Ok(Err(why)),
        };
        let Some(verified) = Verified::of(&*self.store, run).await? else {
            return Ok(Err(Withheld::Unverified));
        };
        if Box::pin(has_uninspected_hints(&*self.store, run)).await? {
            return Ok(Err(Withheld::UninspectedContext));
        }
        let uncommitted = match run.uncommitted(&*self.store).await? {
            Some(uncommitted) => {
                // A server replaces those in a checkout, so that a branch under review gives none.
                let paths = uncommitted.paths();
                paths.filter(|it| !is_instructions(it)).map(Into::into).collect()
            }
            // git could not say what the run's folder held.
            None if run.changes().changes_files() => return Ok(Err(Withheld::NoRepository)),
            None => Vec::new(),
        };
        if !uncommitted.is_empty() {
            return Ok(Err(Withheld::Uncommitted(uncommitted)));
        }
        Ok(self.check_files(&files).map(|()| Change { files, verified }))
    }

    fn check_files(&self, staged: &StagedFiles) -> Result<(), Withheld> {
        let names = |is_named: &dyn Fn(&StagedFile) -> bool| {
            let named = staged.undelivered().filter(|file| is_named(file));
            Some(named.map(|file| file.name.clone()).collect::<Vec<_>>())
                .filter(|it| !it.is_empty())
        };
        if let Some(protected) = names(&|file| self.protection.covers(&file.name)) {
            return Err(Withheld::Protected(protected));
        }
        let files = staged.undelivered().count();
        let bytes = staged.undelivered().map(|file| bytes(file.current.as_ref()).len()).sum();
        let Self { max_files, max_bytes, .. } = *self;
        if files > max_files || bytes > max_bytes {
            return Err(Withheld::TooLarge { files, bytes, max_files, max_bytes });
        }
        match names(&|file| self.adds_secret(file)) {
            Some(names) => Err(Withheld::Secret(names.iter().map(|it| self.redact(it)).collect())),
            None => Ok(()),
        }
    }

    fn adds_secret(&self, file: &StagedFile) -> bool {
        let old = String::from_utf8_lossy(bytes(file.synced.as_ref()));
        let new = String::from_utf8_lossy(bytes(file.current.as_ref()));
        let old: HashSet<_> = old.lines().collect();
        let new_name = file.synced.is_none().then_some(file.name.as_str());
        let added: Vec<_> =
            new.lines().filter(|line| !old.contains(line)).chain(new_name).collect();
        let added = added.join("\n");
        has_literal_secret(&added) || self.token.redact(added.clone()) != added
    }
}

/// Only the result of a whole run is delivered.
pub(crate) fn completed(run: &StoredRun) -> Result<(), Withheld> {
    let summary = run.summary();
    match summary.child_of() {
        Some(parent) => Err(Withheld::Child(parent.clone())),
        None if summary.status == Status::Completed => Ok(()),
        None => Err(Withheld::NotCompleted(summary.status)),
    }
}

fn changed_files(run: &StoredRun) -> Result<StagedFiles, Withheld> {
    let files = StagedFiles::of(run)?;
    if files.undelivered().next().is_some() { Ok(files) } else { Err(no_change(run)) }
}

pub(crate) fn no_change(run: &StoredRun) -> Withheld {
    match Record::latest(run).and_then(|record| record.pull_request) {
        Some(_) => Withheld::NoNewChange,
        None => Withheld::NoChange,
    }
}

fn bytes(version: Option<&Version>) -> &[u8] {
    version.map_or(&[], Version::bytes)
}
