//! What all runs of one agent on one model share.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use wink_agents::file::Lineup;
use wink_agents::journal::{MemoryStore, Store};
use wink_agents::prompt::resources::Resources;
use wink_agents::runtime::{Agent, Run, Runner};
use wink_agents::tools::policies::Allowlist;
use wink_agents::{Limits, Prices};

use super::{Engine, Remembered, Tagged};
use crate::definition::Definition;
use crate::exit::Failure;

/// An agent with its overrides, model, limits and allowlist. Making one opens no store.
pub(crate) struct Rig {
    /// With the limits that its runs have.
    pub(crate) agent: Agent<Value>,
    pub(crate) model: Engine,
    prices: Prices,
    lineup: Option<Resources>,
    remembered: Remembered,
}

impl Rig {
    pub(super) fn new(
        definition: &Definition,
        tagged: &Tagged,
        model: Engine,
        limits: Limits,
        allowed_tools: Vec<String>,
    ) -> Result<Self, Failure> {
        let remembered = Remembered {
            agent_file: definition.path().map(stored_path).transpose()?,
            base_url: model.base_url().map(str::to_owned),
            login: model.uses_login().then_some(true),
            is_model_forced: matches!(&model, Engine::Flow(stages) if stages.is_forced)
                .then_some(true),
            tag: Some(tagged.id.tag().to_owned()),
            overrides: tagged.root().map(stored_path).transpose()?,
            allowed_tools,
            agent_limits: Some(tagged.agent.limits().clone()),
            fork_limits: None,
        };
        check_safeguards(definition, &model)?;
        let prices = definition.prices(model.name())?;
        let lineup = match &model {
            Engine::Flow(stages) => {
                Some(Resources::new().instance(lineup(definition, tagged, &stages.each)?))
            }
            _ => None,
        };
        Ok(Self {
            agent: tagged.agent.clone().with_limits(limits),
            model,
            prices,
            lineup,
            remembered,
        })
    }

    pub(crate) fn runner(&self, store: Arc<dyn Store>) -> Runner {
        runner(self.model.clone(), self.prices, store)
    }

    /// `run` with the limits, the allowlist, and the labels from which it can be set up again.
    pub(crate) fn equip(&self, run: Run<Value>) -> Run<Value> {
        let run = self.remembered.label(run.limits(self.agent.limits().clone()));
        let run = self.lineup.iter().fold(run, Run::resources);
        let allowed = &self.remembered.allowed_tools;
        if allowed.is_empty() { run } else { run.policy(Allowlist::new(allowed.clone())) }
    }
}

fn lineup(flow: &Definition, tagged: &Tagged, engines: &[Engine]) -> Result<Lineup, Failure> {
    let mut lineup = Lineup::new();
    for (((stage, definition), tagged), engine) in flow.stages().zip(&tagged.stages).zip(engines) {
        // A stage is journalled with its flow.
        let (prices, unused) = (definition.prices(engine.name())?, Arc::new(MemoryStore::new()));
        lineup =
            lineup.stage(&stage.name, tagged.agent.clone(), runner(engine.clone(), prices, unused));
    }
    Ok(lineup)
}

pub(super) fn runner(model: Engine, prices: Prices, store: Arc<dyn Store>) -> Runner {
    model.runner(store).with_prices(prices).with_span_content(crate::logging::wants_span_content())
}

pub(super) fn stored_path(path: &Path) -> Result<String, Failure> {
    Ok(std::path::absolute(path)?.to_string_lossy().into_owned())
}

/// Fails if `definition`, or a stage of it, has a safeguard that its engine would ignore.
fn check_safeguards(definition: &Definition, engine: &Engine) -> Result<(), Failure> {
    match (definition, engine) {
        (Definition::File(file, _), Engine::Model(_)) => Ok(file.check_own_loop()?),
        (_, Engine::Flow(stages)) => (definition.stages().zip(&stages.each))
            .try_for_each(|((_, stage), engine)| check_safeguards(&stage, engine)),
        _ => Ok(()),
    }
}
