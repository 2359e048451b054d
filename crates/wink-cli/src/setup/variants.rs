//! From an experiment to the rig that runs it. Each rig and each model is made once.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use wink_agents::journal::Store;
use wink_agents::runtime::Runner;
use wink_agents::{Experiment, Limits};

use super::{Engine, Rig, Tagged, limits, model, rig};
use crate::args::{Global, LimitArgs, ModelArgs, TagArgs};
use crate::definition::Definition;
use crate::exit::Failure;

/// Past this many, all are forgotten, so that requests cannot fill the memory.
const MAX_RIGS: usize = 256;

/// One definition under a command's flags, and under the experiments that replace some of those.
pub(crate) struct Variants {
    pub(crate) definition: Arc<Definition>,
    usual_model: Engine,
    base_url: Option<String>,
    login: bool,
    tag: TagArgs,
    limits: Limits,
    allowed_tools: Vec<String>,
    global: Global,
    made: Mutex<Made>,
}

#[derive(Default)]
struct Made {
    models: HashMap<String, Engine>,
    /// By tag and model.
    rigs: HashMap<(Option<String>, String), Arc<Rig>>,
    /// The warnings that were given, which several models of one tag share.
    warned: HashSet<String>,
}

impl Variants {
    pub(crate) fn new(
        definition: impl Into<Arc<Definition>>,
        (model, tag, limits): (&ModelArgs, &TagArgs, &LimitArgs),
        allowed_tools: Vec<String>,
        global: &Global,
    ) -> Result<Self, Failure> {
        let definition = definition.into();
        Ok(Self {
            usual_model: model::choose(model, &definition, None)?,
            base_url: model.base_url.clone(),
            login: model.login,
            tag: tag.clone(),
            limits: limits::merge(definition.agent().limits(), None, limits)?,
            allowed_tools,
            global: global.clone(),
            made: Mutex::default(),
            definition,
        })
    }

    /// Refuses an experiment from a queue whose model is a command, as anyone may have sent it.
    pub(crate) fn check_requested(&self, experiment: Option<&Experiment>) -> Result<(), Failure> {
        match experiment.and_then(|experiment| experiment.model.as_deref()) {
            Some(name) if name.starts_with("acp:") && name != self.usual_model.name() => {
                Err("a request cannot name an `acp:` command: give it to the worker's --model"
                    .into())
            }
            _ => Ok(()),
        }
    }

    /// The rig with the tag and the model of `experiment`, where it has them.
    pub(crate) fn rig(&self, experiment: Option<&Experiment>) -> Result<Arc<Rig>, Failure> {
        let tag = experiment.and_then(|e| e.tag.clone()).or_else(|| self.tag.tag.clone());
        let name = experiment.and_then(|e| e.model.as_deref()).unwrap_or(self.usual_model.name());
        let key = (tag.clone(), name.to_owned());
        let mut made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(rig) = made.rigs.get(&key) {
            return Ok(Arc::clone(rig));
        }
        if made.rigs.len() >= MAX_RIGS {
            *made = Made::default();
        }
        let tagged = Tagged::load(&self.definition, &TagArgs { tag, ..self.tag.clone() })?;
        let model = made.models.get(name).cloned().map_or_else(|| self.model(name), Ok)?;
        let (limits, allowed) = (self.limits.clone(), self.allowed_tools.clone());
        let is_news = made.warned.insert(format!("{} {:?}", tagged.id, tagged.applied.stale()));
        let tagged = if is_news { tagged.warn(&self.global) } else { tagged };
        let rig = Arc::new(Rig::new(&self.definition, &tagged, model, limits, allowed)?);
        made.models.insert(name.to_owned(), rig.model.clone());
        made.rigs.insert(key, Arc::clone(&rig));
        Ok(rig)
    }

    /// For work that is not the agent's: a runner on the model `name`, or else on the usual one.
    pub(crate) fn runner(
        &self,
        name: Option<&str>,
        store: Arc<dyn Store>,
    ) -> Result<Runner, Failure> {
        let name = name.unwrap_or(self.usual_model.name());
        Ok(rig::runner(self.model(name)?, self.definition.prices(name)?, store))
    }

    fn model(&self, name: &str) -> Result<Engine, Failure> {
        let usual = self.usual_model.name();
        if name == usual {
            return Ok(self.usual_model.clone());
        }
        let base_url = self.base_url.clone().filter(|_| model::is_same_provider(name, usual));
        let args = ModelArgs { model: Some(name.to_owned()), base_url, login: self.login };
        model::choose(&args, &self.definition, None)
    }
}
