//! One definition under many experiments. Each model is made once, and so is each plan until its
//! overrides are edited.

use std::collections::HashMap;
use std::sync::Arc;

use crate::LaunchError;
use parking_lot::Mutex;
use wink_agent_file::AgentFile;
use wink_core::{Digest, Prices};
use wink_prompt::overrides::OverrideId;
use wink_runtime::Runner;

use crate::engines::Engines;
use crate::plan::{ModelPlan, Plan};
use crate::versions::Versions;
use crate::{AppliedOverrides, Definition, Launcher, Result, RunSettings};

/// Past this many, all are forgotten, so that queued requests cannot fill the memory.
const MAX_PLANS: usize = 256;

/// A definition and its usual settings, whose tag and model an [experiment](wink_core::Experiment) may replace. It makes
/// the variants of an eval, and a worker. Experiments on one model share its rate limit.
#[derive(Debug)]
pub struct Experiments {
    pub(crate) launcher: Launcher,
    pub(crate) definition: Definition,
    pub(crate) settings: RunSettings,
    pub(crate) versions: Mutex<Versions>,
    cache: Mutex<Cache>,
}

#[derive(Debug, Default)]
struct Cache {
    usual: Option<Engines>,
    others: HashMap<String, Engines>,
    /// By tag, digest of the overrides, and model.
    plans: HashMap<(OverrideId, Digest, Option<String>), Arc<ModelPlan>>,
}

impl Launcher {
    /// The experiments on `definition` that start from `settings`.
    pub fn experiments(&self, definition: Definition, settings: RunSettings) -> Experiments {
        let (versions, cache) = Default::default();
        Experiments { launcher: self.clone(), definition, settings, versions, cache }
    }
}

impl Experiments {
    /// The definition.
    pub fn definition(&self) -> &Definition {
        &self.definition
    }

    /// Sets up the usual model and tag now, without opening the store. Gives that model's name.
    ///
    /// # Errors
    ///
    /// Fails if the settings do not fit the definition.
    pub fn check(&self) -> Result<String> {
        Ok(self.usual_plan()?.engine.name().to_owned())
    }

    /// A runner on `model`, or else on the usual one, for other work such as a judge's. It does not have
    /// the agent file's `max_output_tokens` and `tool_choice`, which suit only that agent's replies.
    ///
    /// # Errors
    ///
    /// Fails if the model cannot be set up, or the store cannot be opened.
    pub fn runner(&self, model: Option<&str>) -> Result<Runner> {
        // A flow has no settings or prices of its own, so a stage lends those.
        let stages: Vec<_> = self.definition.stages().map(|(_, own)| own).collect();
        let mut definition = self.definition.clone();
        if let Some(first) = stages.first() {
            let usual = self.engines(None)?.main.name().to_owned();
            let name = model.unwrap_or(&usual);
            let is_priced = |it: &&Definition| {
                it.prices_of(name, Prices::default()).is_ok_and(|it| it.is_known())
            };
            let lender = stages.iter().find(is_priced).unwrap_or(first).clone();
            definition = lender.with_model(usual).with_attempts(1, Vec::<String>::new());
        }
        match definition.file().map(AgentFile::for_other_prompts).transpose()?.flatten() {
            Some(file) => definition = definition.with_file(file),
            None if stages.is_empty() => return self.own_runner(model),
            None => {}
        }
        self.launcher.experiments(definition, self.settings.clone()).own_runner(model)
    }

    fn own_runner(&self, model: Option<&str>) -> Result<Runner> {
        let engine = match model.filter(|_| !self.definition.attempt_models().is_empty()) {
            Some(name) => self.choose_named(name, &self.engines(None)?)?.main,
            None => self.engines(model)?.main,
        };
        let runner =
            self.definition.prices(&engine)?.apply(engine.runner(self.launcher.open()?.store));
        Ok(runner.with_span_content(self.launcher.has_span_content))
    }

    pub(crate) fn usual_plan(&self) -> Result<Arc<ModelPlan>> {
        self.plan(&*self.overrides(None)?, None)
    }

    /// The plan for `applied` on `model`, or else on the usual one.
    pub(crate) fn plan(
        &self,
        applied: &AppliedOverrides,
        model: Option<&str>,
    ) -> Result<Arc<ModelPlan>> {
        let engines = self.engines(model)?;
        let key = (applied.id.clone(), applied.digest, model.map(str::to_owned));
        if let Some(plan) = self.cache.lock().plans.get(&key) {
            return Ok(Arc::clone(plan));
        }
        let plan = Plan::new(&self.definition, applied, &self.settings, None)?;
        let plan = Arc::new(plan.on(engines, &self.definition, self.launcher.has_span_content)?);
        self.cache.lock().plans.insert(key, Arc::clone(&plan));
        Ok(plan)
    }

    /// A `model` that is named has no fallbacks, or its results could be another's.
    fn engines(&self, model: Option<&str>) -> Result<Engines> {
        let choose = |settings: &RunSettings| Engines::choose(&self.definition, settings, None);
        let mut cache = self.cache.lock();
        if cache.plans.len().max(cache.others.len()) >= MAX_PLANS {
            *cache = Cache { usual: cache.usual.take(), ..Cache::default() };
        }
        let usual = cache.usual.clone().map_or_else(|| choose(&self.settings), Ok)?;
        cache.usual = Some(usual.clone());
        let Some(name) = model else { return Ok(usual) };
        if name == usual.main.name() {
            return usual.without_fallbacks();
        }
        if !usual.attempts.is_empty() {
            if self.settings.model.as_deref() == Some(name) {
                return usual.without_fallbacks();
            }
            return Err(LaunchError::ModelOfAttempts(name.to_owned()));
        }
        if let Some(engines) = cache.others.get(name) {
            return Ok(engines.clone());
        }
        let engines = self.choose_named(name, &usual)?;
        cache.others.insert(name.to_owned(), engines.clone());
        Ok(engines)
    }

    /// The engines for the model `name`, which then beats the models of any attempts.
    fn choose_named(&self, name: &str, usual: &Engines) -> Result<Engines> {
        let mut settings = self.settings.clone().with_model(name);
        settings
            .base_url
            .take_if(|_| !wink_agent_file::Engine::is_same_provider(name, usual.main.name()));
        let first = self.definition.model().unwrap_or(usual.main.name());
        let mut definition = self.definition.clone().without_fallbacks().with_model(first);
        if let Some(count) = definition.attempts() {
            definition = definition.with_attempts(count, Vec::<String>::new());
        }
        Engines::choose(&definition, &settings, None)
    }
}
