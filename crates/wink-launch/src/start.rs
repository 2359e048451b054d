//! Starting a run, and resuming one.

use serde_json::Value;
use wink_core::RunId;
use wink_fs::Workspace;
use wink_journal::MemoryStore;
use wink_prompt::ParamValues;
use wink_runtime::{Agent, Run, Runner};

use crate::engines::Engines;
use crate::plan::Plan;
use crate::{Definition, Launcher, Notice, Result, RunSettings, SavedRun};

impl Launcher {
    /// Prepares a new run. Give it an id, a message or subscribers if you wish, and await it.
    ///
    /// # Errors
    ///
    /// Fails if the params or the settings do not fit the definition, or the store cannot be opened.
    pub fn start<M>(
        &self,
        definition: &Definition,
        params: impl ParamValues<M>,
        settings: &RunSettings,
    ) -> Result<Run<Value>> {
        let params = serde_json::to_value(params).map_err(std::io::Error::other)?;
        definition.check_params(&params)?;
        self.launch(definition, settings, None, &|runner, agent| runner.run(agent, &params))
    }

    /// Prepares to resume the run `id`, or the root of its tree, whichever program began it.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load), [`definition_of`](Self::definition_of) and [`start`](Self::start).
    pub async fn resume(&self, id: &RunId, settings: &RunSettings) -> Result<Run<Value>> {
        let saved = self.load_root(id).await?;
        self.resume_with(&saved, &self.definition_of(&saved)?, settings)
    }

    /// Prepares to resume `saved` as `definition`, as when its file has moved.
    ///
    /// # Errors
    ///
    /// As for [`start`](Self::start).
    pub fn resume_with(
        &self,
        saved: &SavedRun,
        definition: &Definition,
        settings: &RunSettings,
    ) -> Result<Run<Value>> {
        let id = &saved.run.summary().id;
        self.launch(definition, settings, Some(saved), &|runner, agent| {
            runner.resume(agent, id.clone())
        })
    }

    /// A runner on the model that `settings` choose for `definition`, whose runs are not kept.
    ///
    /// # Errors
    ///
    /// Fails if there is no model, or it cannot be set up.
    pub fn scratch_runner(definition: &Definition, settings: &RunSettings) -> Result<Runner> {
        Ok(Engines::choose(definition, settings, None)?.main.runner(MemoryStore::new()))
    }

    fn launch(
        &self,
        definition: &Definition,
        settings: &RunSettings,
        saved: Option<&SavedRun>,
        begin: &dyn Fn(&Runner, &Agent<Value>) -> Run<Value>,
    ) -> Result<Run<Value>> {
        let plan = self.plan(definition, settings, saved)?;
        let engines = Engines::choose(definition, settings, saved)?;
        let plan = plan.on(engines, definition, self.has_span_content)?;
        let workspace = self.workspace(definition, settings, saved)?;
        let run = plan.plan.configure(begin(&plan.runner(self.open()?.store), &plan.plan.agent));
        let run = workspace.into_iter().fold(run, Run::workspace);
        Ok(if settings.accept_changes { run.accept_changes() } else { run })
    }

    pub(crate) fn plan(
        &self,
        definition: &Definition,
        settings: &RunSettings,
        saved: Option<&SavedRun>,
    ) -> Result<Plan> {
        let tagged = saved.map_or_else(|| settings.clone(), |saved| saved.with_own_tag(settings));
        let applied = self.apply_overrides(definition, &tagged)?;
        if !applied.overrides.is_empty() {
            (self.notify)(Notice::UsingOverrides(applied.overrides.origin()));
        }
        Plan::new(definition, &applied, settings, saved)
    }

    /// The files to mount, unless a stored run keeps those that it has.
    pub(crate) fn workspace(
        &self,
        definition: &Definition,
        settings: &RunSettings,
        saved: Option<&SavedRun>,
    ) -> Result<Option<Workspace>> {
        let root = settings.workspace.as_deref();
        if root.is_none() && saved.is_some_and(SavedRun::has_begun) {
            return Ok(None);
        }
        let workspace = definition.workspace(root)?;
        if workspace.origin().mounts().is_empty() && definition.tool_names().contains(&"read_file")
        {
            (self.notify)(Notice::NothingMounted);
        }
        Ok(Some(workspace))
    }
}
