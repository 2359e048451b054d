//! A worker that launches each request's run.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use wink_core::{Digest, RunId};
use wink_journal::{Store, StoreError};
use wink_mailbox::worker::{Job, JobError, Worker};
use wink_runtime::{ReadError, Run, StoredRun};
use wink_tools::shell::Shell;

use crate::engines::is_command;
use crate::plan::ModelPlan;
use crate::versions::{PINNED_LABEL, VERSION_LABEL, Version};
use crate::{AppliedOverrides, Experiments, LaunchError, Result, SavedSettings};

impl Experiments {
    /// A worker for the definition's queue. It honours the tag, model and flags of each request's
    /// experiment, and mounts the usual workspace for a request that names none.
    ///
    /// It reads the overrides for each request, and keeps the last valid ones while a file is invalid.
    /// A run that has begun goes on under edited overrides, whatever its rule for a changed definition.
    ///
    /// # Errors
    ///
    /// As for [`check`](Self::check), if the store cannot be opened, and if the agent's tools need a
    /// sandbox that does not work here.
    pub fn into_worker(self) -> Result<Worker<Value>> {
        let usual = self.usual_plan()?;
        self.check_sandboxes()?;
        let backend = self.launcher.open()?;
        let worker = Worker::new(usual.runner(backend.store), &usual.plan.agent, backend.broker)?;
        let worker = self.settings.workspace.iter().fold(worker, Worker::allow_folder);
        let shared = Arc::new((self, usual));
        Ok(worker.prepare(move |job| {
            let shared = Arc::clone(&shared);
            async move { shared.0.job(job, &shared.1).await }
        }))
    }

    /// A worker without them would look healthy, and make a dead letter of every request.
    fn check_sandboxes(&self) -> Result<()> {
        let Some(file) = self.definition.file() else { return Ok(()) };
        let stages = file.stages().iter().map(|stage| &*stage.file);
        for file in stages.chain([file]).filter(|file| file.has_sandboxed_tools()) {
            file.sandbox()?.iter().try_for_each(Shell::check).map_err(LaunchError::Sandbox)?;
        }
        Ok(())
    }

    async fn job(
        &self,
        Job { mut request, folder, .. }: Job,
        usual: &ModelPlan,
    ) -> Result<Run<Value>, JobError> {
        let pinned = request.labels.shift_remove(PINNED_LABEL);
        let pinned = pinned.map(Digest::deserialize).transpose().map_err(JobError::reject)?;
        SavedSettings::check_labels(&request.labels).map_err(JobError::reject)?;
        let experiment = request.experiment.as_ref();
        // Anyone may have sent the request.
        let model = experiment.and_then(|it| it.model.as_deref());
        if model.is_some_and(|name| is_command(name) && name != usual.engine.name()) {
            return Err(JobError::reject(LaunchError::RequestedCommand));
        }
        let applied = self.job_overrides(experiment.and_then(|it| it.tag.as_deref()), pinned)?;
        let plan = self.plan(&applied, model).map_err(JobError::reject)?;
        request.params.extend(self.definition.flagged_params(experiment));
        let store = self.launcher.open()?.store;
        let earlier = stored_version(&*store, &request.id).await?;
        let mut run = plan.plan.configure(plan.runner(store).run(&plan.plan.agent, request.params));
        if let Some((now, earlier)) = plan.plan.saved.version.zip(earlier) {
            run = run.label(VERSION_LABEL, json!(now.after(earlier)));
            if now.only_rewords(earlier) {
                run = run.accept_changes();
            }
        }

        // A folder that is missing is tried again, since another machine may have it.
        let files =
            self.definition.workspace(folder.as_deref().or(self.settings.workspace.as_deref()))?;
        // With nothing to mount, a run that has begun keeps the mounts that it had.
        Ok(if files.origin().mounts().is_empty() { run } else { run.workspace(files) })
    }

    /// The overrides of `tag`: the version that an eval has `pinned`, or else the latest.
    fn job_overrides(
        &self,
        tag: Option<&str>,
        pinned: Option<Digest>,
    ) -> Result<Arc<AppliedOverrides>, JobError> {
        let latest = self.last_valid_overrides(tag).map_err(|error| {
            // A file that is there may be half saved.
            if self.definition.has_override_file(&self.settings_with(tag)) {
                JobError::retry(error)
            } else {
                JobError::reject(error)
            }
        })?;
        match pinned.map(|digest| self.version(&latest.id, digest)) {
            Some(Some(version)) => Ok(version),
            // An eval finds out by itself that an agent had other words, but not that a stage did.
            Some(None) if latest.agent.is_flow() => {
                Err(JobError::reject(LaunchError::OtherOverrides(latest.id.tag().to_owned())))
            }
            _ => Ok(latest),
        }
    }
}

/// The version that the run `id` is on, if it has begun. The worker reports a run that is damaged.
async fn stored_version(store: &dyn Store, id: &RunId) -> Result<Option<Version>, JobError> {
    match Box::pin(StoredRun::load(store, id)).await {
        Ok(run) => Ok(run.labels().get(VERSION_LABEL).and_then(|it| Version::deserialize(it).ok())),
        Err(ReadError::Store(error @ StoreError::Backend(_))) => Err(error.into()),
        Err(_) => Ok(None),
    }
}
