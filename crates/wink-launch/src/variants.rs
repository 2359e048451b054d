//! The variants of an eval.

use std::path::Path;

use serde_json::{Value, json};
use wink_agent_file::AgentFile;
use wink_core::{Experiment, Limits, RunId};
use wink_evals::{Mounts, Variant};
use wink_mailbox::worker::{Client, Request, Source};
use wink_runtime::Agent;
use wink_tools::shell::Shell;

use crate::versions::PINNED_LABEL;
use crate::{AppliedOverrides, Definition, Experiments, Result};

impl Definition {
    /// Mounts a sample's own workspace at the root, beside its other mounts.
    pub fn sample_mounts(&self) -> Mounts {
        let definition = self.clone();
        Mounts::new(move |folder| Ok(definition.workspace(Some(folder))?))
    }
}

impl Experiments {
    /// A variant that runs `experiment` in this process. Its runs do not see the file `dataset`,
    /// which holds the answers. They all have the overrides as they are now.
    ///
    /// # Errors
    ///
    /// Fails if the model cannot be set up, or the tag is unknown or has a stale entry.
    pub fn variant(&self, experiment: &Experiment, dataset: Option<&Path>) -> Result<Variant> {
        let applied = self.overrides(experiment.tag.as_deref())?;
        let mut agent = scored_agent(&applied, experiment)?;
        let plan = self.plan(&applied, experiment.model.as_deref())?;
        // Both have the same words. Only a flow's differs, and a flow makes no attempts.
        if !agent.is_flow() {
            agent.clone_from(&plan.plan.agent);
        }
        let workspace = self.definition.workspace(self.settings.workspace.as_deref())?;
        if let Some(path) = dataset {
            workspace.hide(path);
        }
        // A file that an optimizer writes there must not make the workspace another.
        for definition in self.prompts().iter().filter(|_| self.settings.overrides.is_some()) {
            let (store, id) = definition.override_store(&self.settings)?;
            store.path(&id).parent().into_iter().for_each(|folder| workspace.hide(folder));
        }
        let agent = agent.with_limits(plan.plan.agent.limits().clone());
        let attempts = plan
            .plan
            .saved
            .attempts
            .or(self.settings.attempts)
            .map(|count| json!([count, self.definition.attempt_models()]));
        let variant = Variant::new("", &plan.runner(self.launcher.open()?.store), &agent)
            .with_workspace(workspace)
            .depending_on(json!([plan.engine.base_url(), self.settings.allowed_tools]))
            .prepare(move |run| plan.plan.configure(run));
        let variant = attempts.into_iter().fold(variant, Variant::depending_on);
        Ok(self.described(variant, experiment))
    }

    /// A variant that sends `experiment` to the definition's workers. It needs no model or key here.
    ///
    /// # Errors
    ///
    /// Fails if the tag is unknown or has a stale entry, or the store cannot be opened. Allowed tools,
    /// approved tools and attempts are refused, as only a worker can set them.
    pub fn queued_variant(&self, experiment: &Experiment) -> Result<Variant> {
        self.settings
            .refuse(&["allowed_tools", "approved_tools", "attempts"], "a queued request")?;
        let experiment = &mut experiment.clone();
        experiment.model = experiment.model.take().or_else(|| self.settings.model.clone());
        let applied = self.overrides(experiment.tag.as_deref())?;
        let agent = scored_agent(&applied, experiment)?;
        let tag = experiment.tag.clone().unwrap_or_else(|| self.usual_tag());
        let mut request = Request::new(RunId::random()?)
            .experiment(experiment.clone().with_tag(tag))
            .label(PINNED_LABEL, json!(applied.digest));
        request.workspace = self.settings.workspace.as_ref().map(Source::folder).transpose()?;
        request.limits = Some(self.settings.limits.clone()).filter(|it| *it != Limits::default());
        let backend = self.launcher.open()?;
        let client = Client::new(backend.broker, backend.store, &agent.name())?;
        let variant = Variant::queued("", &client, &agent, request);
        // Workers mount the agent's folders themselves. Where they are here too, a change is noticed.
        let variant =
            self.definition.workspace(None).into_iter().fold(variant, Variant::with_workspace);
        Ok(self.described(variant, experiment))
    }

    fn described(&self, variant: Variant, experiment: &Experiment) -> Variant {
        let mut experiment = experiment.clone();
        experiment.tag.get_or_insert_with(|| self.usual_tag());
        let dependencies = self.definition.file().map(AgentFile::dependencies);
        let variant = variant.described_by(&experiment).depending_on(json!(dependencies));
        let variant = variant.with_mounts(self.definition.sample_mounts());
        let variant =
            self.definition.stages().fold(variant, |it, (_, own)| it.with_stage(own.agent()));
        let shells = self.definition.file().map(sandboxes);
        let variant = shells.into_iter().fold(variant, Variant::with_sandboxes);
        // A run that a fallback may have served is no result for a model that is named.
        let of_stages = self.definition.stages().flat_map(|(_, it)| it.fallback_models().to_vec());
        let fallbacks: Vec<_> =
            of_stages.chain(self.definition.fallback_models().to_vec()).collect();
        if experiment.model.is_some() || fallbacks.is_empty() {
            return variant;
        }
        variant.depending_on(json!(fallbacks))
    }

    fn usual_tag(&self) -> String {
        self.settings.tag.as_deref().unwrap_or(wink_prompt::overrides::DEFAULT_TAG).to_owned()
    }
}

/// The agent under the experiment's tag. If it names one, no entry may be stale, or the score
/// would be that of other words.
fn scored_agent(applied: &AppliedOverrides, experiment: &Experiment) -> Result<Agent<Value>> {
    let agent = applied.agent.clone();
    if experiment.tag.is_none() {
        return Ok(agent);
    }
    applied.all().try_for_each(|it| it.report.check_fresh(&it.overrides))?;
    let stages = agent.stage_overrides().cloned().unwrap_or_default();
    Ok(agent.with_stage_overrides(stages.refusing_stale()))
}

/// Those that `file` and its stages use. A mistake in one was refused when the file was built.
fn sandboxes(file: &AgentFile) -> Vec<Shell> {
    let of_stages = file.stages().iter().flat_map(|stage| sandboxes(&stage.file));
    file.sandbox().ok().flatten().into_iter().chain(of_stages).collect()
}
