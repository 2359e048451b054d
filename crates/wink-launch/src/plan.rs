//! What all runs of one definition under one set of settings share.

use std::path::Path;
use std::sync::Arc;

use crate::attempts::child_runner;
use serde_json::{Map, Value, json};
use wink_agent_file::{Engine, StageRunners};
use wink_core::Limits;
use wink_journal::Store;
use wink_prompt::resources::Resources;
use wink_runtime::{Agent, Run, Runner};

use crate::definition::PriceList;
use crate::engines::Engines;
use crate::versions::Version;
use crate::{AppliedOverrides, Definition, Result, RunSettings, SavedRun, SavedSettings};

/// An agent with its overrides and limits, and what each of its runs is given. Making one opens no
/// store and asks no model.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) agent: Agent<Value>,
    pub(crate) saved: SavedSettings,
    allowed_tools: Option<Vec<String>>,
    approved_tools: Vec<String>,
    resources: Resources,
}

/// A [`Plan`] with the engine that it runs on.
#[derive(Debug)]
pub(crate) struct ModelPlan {
    pub(crate) plan: Plan,
    pub(crate) engine: Engine,
    prices: PriceList,
    has_span_content: bool,
}

impl Plan {
    pub(crate) fn new(
        definition: &Definition,
        applied: &AppliedOverrides,
        settings: &RunSettings,
        saved: Option<&SavedRun>,
    ) -> Result<Self> {
        definition.check_tools(settings.allowed_tools.as_deref().unwrap_or_default())?;
        definition.check_tools(&settings.approved_tools)?;
        let earlier = saved.and_then(|saved| saved.settings.version);
        let version = earlier.into_iter().fold(Version::new(definition, applied), Version::after);
        let defined = applied.agent.limits();
        let limits = settings.limits.clone().or(&current_limits(defined, saved));
        Ok(Self {
            agent: applied.agent.clone().with_limits(limits),
            saved: SavedSettings {
                agent_file: definition.file().map(|file| absolute(file.path())).transpose()?,
                tag: Some(applied.id.tag().to_owned()),
                overrides: applied.root().map(absolute).transpose()?,
                agent_limits: Some(defined.clone()),
                version: Some(version),
                ..SavedSettings::default()
            },
            allowed_tools: settings.allowed_tools.clone(),
            approved_tools: settings.approved_tools.clone(),
            resources: Resources::new(),
        })
    }

    pub(crate) fn on(
        mut self,
        engines: Engines,
        definition: &Definition,
        has_span_content: bool,
    ) -> Result<ModelPlan> {
        self.saved.base_url = engines.main.base_url().map(str::to_owned);
        self.saved.login = engines.uses_login().then_some(true);
        self.saved.is_model_forced = engines.is_forced.then_some(true);
        self.saved.attempts = engines.choice.count;
        let of_attempts = |definition: &Definition, engines: &Engines| -> Result<Vec<_>> {
            engines.attempts.iter().map(|engine| child_runner(definition, engine)).collect()
        };
        let attempts = of_attempts(definition, &engines)?;
        self.agent = engines.choice.apply(self.agent, &attempts)?;
        let mut runners = StageRunners::default();
        for ((stage, definition), engines) in definition.stages().zip(&engines.stages) {
            runners = runners
                .with_stage(&stage.name, child_runner(&definition, &engines.main)?)
                .with_attempts(&stage.name, of_attempts(&definition, engines)?);
        }
        if !engines.stages.is_empty() {
            self.resources = self.resources.instance(runners);
        }
        let prices = checked_prices(definition, &engines.main)?;
        Ok(ModelPlan { plan: self, engine: engines.main, prices, has_span_content })
    }

    /// `run` with the limits, the allowed and approved tools, and the labels from which it can be launched again.
    pub(crate) fn configure(&self, run: Run<Value>) -> Run<Value> {
        let run = run.limits(self.agent.limits().clone()).resources(&self.resources);
        let run = self.allowed_tools.iter().fold(run, Run::allow_tools);
        let run = run.approve_tools(&self.approved_tools);
        self.saved.labels().into_iter().fold(run, |run, (name, value)| run.label(name, value))
    }
}

impl ModelPlan {
    pub(crate) fn runner(&self, store: Arc<dyn Store>) -> Runner {
        self.prices.apply(self.engine.runner(store)).with_span_content(self.has_span_content)
    }
}

/// The prices of `engine`, unless `definition` has a safeguard that the engine would ignore.
pub(crate) fn checked_prices(definition: &Definition, engine: &Engine) -> Result<PriceList> {
    if let Some(file) = definition.file().filter(|_| !Engine::is_harness(engine.name())) {
        file.check_own_loop()?;
    }
    definition.prices(engine)
}

/// The limits of a stored run, but for those that the author has changed in the definition since.
fn current_limits(defined: &Limits, saved: Option<&SavedRun>) -> Limits {
    let Some(saved) = saved.filter(|saved| saved.has_begun()) else { return defined.clone() };
    let fields =
        |limits: &Limits| serde_json::from_value::<Map<_, _>>(json!(limits)).unwrap_or_default();
    let mut limits = fields(saved.run.limits());
    let now = fields(defined);
    let earlier = saved.settings.agent_limits.as_ref().map_or_else(|| now.clone(), fields);
    for name in earlier.keys().chain(now.keys()).filter(|name| earlier.get(*name) != now.get(*name))
    {
        limits.insert(name.clone(), now.get(name).cloned().unwrap_or_default());
    }
    serde_json::from_value(limits.into()).unwrap_or_else(|_| defined.clone())
}

fn absolute(path: &Path) -> std::io::Result<String> {
    Ok(std::path::absolute(path)?.to_string_lossy().into_owned())
}
