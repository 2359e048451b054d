//! Applying a run: writing its files, and then performing its deferred calls.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use wink_core::RunId;
use wink_fs::{Applied, ChangeSet, Mount, MountOrigin, Origin, Workspace, WorkspaceBuilder};
use wink_journal::Store;
use wink_runtime::{Deferred, Perform, Performed, StoredRun};
use wink_verify::check_applicable;

use crate::{Definition, LaunchError, Launcher, Result, SavedRun, Untrusted};

/// The choices for [applying](Launcher::apply) a run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[expect(clippy::struct_excessive_bools, reason = "they are independent settings")]
pub struct ApplySettings {
    /// Write the files even if the run is still running, or its contract has not passed. Its deferred
    /// calls are never performed then.
    pub force: bool,
    /// Merge with the edits that the files have had since.
    pub merge: bool,
    /// A folder to write to, in place of the one at the root of the run's workspace.
    pub workspace: Option<PathBuf>,
    /// Leave the deferred calls for a later apply.
    pub files_only: bool,
    /// The definition whose tools perform them, in place of the run's own. An imported run needs it.
    pub definition: Option<Definition>,
    /// Perform them even though the run has changed the agent file, or a script that they run.
    pub accept_changes: bool,
    /// The numbers of calls to perform although they are in doubt, or were skipped.
    pub retry: Vec<usize>,
    /// The numbers of calls to leave out for good.
    pub skip: Vec<usize>,
}

/// The files of an apply.
#[derive(Debug)]
#[non_exhaustive]
pub struct Written {
    /// The changes that were due.
    pub changes: ChangeSet,
    /// Which of them were written, and which the host had already.
    pub applied: Applied,
    /// Where they went.
    pub origin: Origin,
}

/// A run that has been found fit to apply, with all that its deferred calls need.
#[derive(derive_more::Debug)]
#[must_use = "nothing is applied until its files are written"]
#[debug("Apply({:?})", run.summary().id)]
pub struct Apply {
    store: Arc<dyn Store>,
    run: StoredRun,
    settings: ApplySettings,
    calls: Vec<Deferred>,
    /// Absent if there is nothing to perform.
    perform: Option<Perform>,
    /// The host's files that decide what the calls run.
    sources: Vec<PathBuf>,
}

impl Launcher {
    /// Writes the files of the run `id`, and then performs its deferred calls in order, once each.
    /// After a crash, do it again.
    ///
    /// ```no_run
    /// # async fn example(launcher: wink_launch::Launcher) -> Result<(), Box<dyn std::error::Error>> {
    /// let settings = wink_launch::ApplySettings::default();
    /// let (written, performed) = launcher.apply(&"fix-1".parse()?, settings).await?;
    /// println!("wrote {:?}, and made {} calls", written.applied.written(), performed.done.len());
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`prepare_apply`](Self::prepare_apply), and the methods of [`Apply`].
    pub async fn apply(&self, id: &RunId, settings: ApplySettings) -> Result<(Written, Performed)> {
        let mut apply = self.prepare_apply(id, settings).await?;
        let written = apply.write_files().await?;
        Ok((written, apply.perform().await?))
    }

    /// Checks all that it can of an [apply](Self::apply), and changes nothing. Use it to commit the
    /// files to a branch before the calls are performed.
    ///
    /// # Errors
    ///
    /// Fails if the run is not fit to apply, or a call that is due cannot be performed.
    pub async fn prepare_apply(&self, id: &RunId, settings: ApplySettings) -> Result<Apply> {
        let saved = self.load(id).await?;
        let store = self.open_existing()?.store;
        if !settings.force {
            check_applicable(&store, &saved.run).await.map_err(LaunchError::NotApplicable)?;
        }
        let calls = saved.run.deferred(&store).await?;
        let mut perform = Perform::new(id.clone());
        perform = settings.retry.iter().copied().fold(perform, Perform::retry);
        perform = settings.skip.iter().copied().fold(perform, Perform::skip);
        let is_wanted = !settings.files_only && saved.run.withholds_calls().is_none();
        let mut sources = Vec::new();
        if is_wanted && calls.iter().any(|call| perform.is_due(call)) {
            let definition = self.performer(&saved, &settings);
            let definition =
                definition.map_err(|cause| LaunchError::DeferredAgent(cause.into()))?;
            sources.extend(
                definition
                    .file()
                    .into_iter()
                    .flat_map(wink_agent_file::AgentFile::deferred_sources),
            );
            // The stages of a flow in Rust are found by their names.
            let agents = [&definition].into_iter().chain(self.definitions.iter());
            perform = agents.fold(perform, |all, it| all.agent(it.agent()));
            perform = definition
                .stages()
                .fold(perform, |all, (it, own)| all.stage(&it.name, own.agent()));
        }
        if is_wanted {
            perform.check(&calls)?;
        }
        let perform = (is_wanted && !calls.is_empty()).then_some(perform);
        Ok(Apply { store, run: saved.run, settings, calls, perform, sources })
    }

    fn performer(&self, saved: &SavedRun, settings: &ApplySettings) -> Result<Definition> {
        if let Some(named) = &settings.definition {
            return Ok(named.clone());
        }
        saved.check_trusted(Untrusted::DeferredCalls)?;
        self.definition_of(saved)
    }
}

impl Apply {
    /// The run.
    pub fn run(&self) -> &StoredRun {
        &self.run
    }

    /// Writes the files: all of them, or on a conflict none.
    ///
    /// # Errors
    ///
    /// Fails on a conflict, if the workspace is gone, or if the run has changed what its deferred calls
    /// would run.
    pub async fn write_files(&mut self) -> Result<Written> {
        let run = &self.run;
        let origin = match &self.settings.workspace {
            Some(folder) => moved(run.origin(), folder)?,
            None => run.origin().clone(),
        };
        let root = origin.mounts().iter().find(|it| it.at().is_empty()).map(MountOrigin::host_path);
        if let Some(root) = root.filter(|root| run.changes().changes_files() && !root.exists()) {
            return Err(LaunchError::WorkspaceGone(root.to_owned()));
        }
        let mut sources = self.sources.iter().filter(|_| !self.settings.accept_changes);
        if let Some(source) = sources.find(|it| is_changed(it, run.changes(), &origin)) {
            return Err(LaunchError::ChangedSource(source.clone()));
        }
        let mut changes = wink_fs::rebase(&origin, &run.commits_to_apply(&self.store).await);
        if self.settings.merge {
            changes = wink_fs::merge(&origin, &changes);
        }
        let applied = wink_fs::apply(&origin, &changes)?;
        // Without the mark, `prune` keeps the run, and a later apply names what it leaves.
        _ = run.mark_applied(&self.store).await;
        if let Ok(files) = Workspace::reopen(&origin) {
            self.perform = self.perform.take().map(|perform| perform.workspace(files));
        }
        Ok(Written { changes, applied, origin })
    }

    /// Performs the deferred calls that are due, unless the run [withholds](StoredRun::withholds_calls)
    /// them or the settings ask for files only.
    ///
    /// # Errors
    ///
    /// As for [`Perform::run`].
    pub async fn perform(self) -> Result<Performed> {
        if let Some(perform) = &self.perform {
            return Ok(perform.run(&self.store).await?);
        }
        let mut unperformed = Performed::default();
        unperformed.calls = self.calls;
        Ok(unperformed)
    }
}

/// Whether `changes`, written to `origin`, would change the host's `file`, or what it links to.
fn is_changed(file: &Path, changes: &ChangeSet, origin: &Origin) -> bool {
    let absolute = std::path::absolute(file).ok();
    let itself =
        absolute.and_then(|it| Some(it.parent()?.canonicalize().ok()?.join(it.file_name()?)));
    let places: Vec<_> = itself.into_iter().chain(file.canonicalize()).collect();
    origin.mounts().iter().any(|mount| {
        let mut inside = places.iter().flat_map(|place| place.strip_prefix(mount.host_path()));
        inside.any(|rest| {
            let path = Path::new(mount.at()).join(rest);
            changes.files().any(|change| Path::new(change.path()) == path)
        })
    })
}

/// `origin` with `root` at its root, and without the mounts that this machine lacks.
fn moved(origin: &Origin, root: &Path) -> Result<Origin> {
    let others = origin.mounts().iter().filter(|m| !m.at().is_empty() && m.host_path().exists());
    let others = others.map(|mount| Mount::new(mount.host_path()).at(mount.at()));
    let mounts = others.chain([Mount::new(root).at("/")]);
    let workspace = mounts.fold(Workspace::builder(), WorkspaceBuilder::mount).build()?;
    origin.hidden().iter().for_each(|path| workspace.hide(path));
    Ok(workspace.origin())
}
