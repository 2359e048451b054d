//! A worker that launches each request's run.

use std::future::ready;

use serde_json::Value;
use wink_mailbox::worker::{Job, JobError, Worker};
use wink_runtime::Run;
use wink_tools::shell::Shell;

use crate::engines::is_command;
use crate::plan::ModelPlan;
use crate::{Experiments, LaunchError, Result, SavedSettings};

impl Experiments {
    /// A worker for the definition's queue. It honours the tag, model and flags of each request's
    /// experiment, and mounts the usual workspace for a request that names none.
    ///
    /// # Errors
    ///
    /// As for [`check`](Self::check), if the store cannot be opened, and if the agent's tools need a
    /// sandbox that does not work here.
    pub fn into_worker(self) -> Result<Worker<Value>> {
        let usual = self.plan(None)?;
        self.check_sandboxes()?;
        let backend = self.launcher.open()?;
        let worker = Worker::new(usual.runner(backend.store), &usual.plan.agent, backend.broker)?;
        let worker = self.settings.workspace.iter().fold(worker, Worker::allow_folder);
        Ok(worker.prepare(move |job| ready(self.job(job, &usual))))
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

    fn job(
        &self,
        Job { mut request, folder, .. }: Job,
        usual: &ModelPlan,
    ) -> Result<Run<Value>, JobError> {
        SavedSettings::check_labels(&request.labels).map_err(JobError::reject)?;
        let experiment = request.experiment.as_ref();
        // Anyone may have sent the request.
        let model = experiment.and_then(|it| it.model.as_deref());
        if model.is_some_and(|name| is_command(name) && name != usual.engine.name()) {
            return Err(JobError::reject(LaunchError::RequestedCommand));
        }
        let plan = self.plan(experiment).map_err(JobError::reject)?;
        request.params.extend(self.definition.flagged_params(experiment));
        let run = plan.runner(self.launcher.open()?.store).run(&plan.plan.agent, request.params);
        let run = plan.plan.configure(run);

        // A folder that is missing is tried again, since another machine may have it.
        let files =
            self.definition.workspace(folder.as_deref().or(self.settings.workspace.as_deref()))?;
        // With nothing to mount, a run that has begun keeps the mounts that it had.
        Ok(if files.origin().mounts().is_empty() { run } else { run.workspace(files) })
    }
}
