//! The agent that a command names: one of the program's own, or an agent file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value, json};
use wink_agents::adapters::{HttpModel, HttpModelBuilder};
use wink_agents::file::{AgentFile, StageFile};
use wink_agents::fs::Workspace;
use wink_agents::harness::{Vendor, VendorBuilder};
use wink_agents::prompt::ParamError;
use wink_agents::runtime::Agent;
use wink_agents::{Digest, Experiment, Prices};

use crate::Program;
use crate::args::ParamArgs;
use crate::exit::Failure;

pub(crate) enum Definition {
    BuiltIn(Box<Agent<Value>>, Arc<Program>),
    File(Arc<AgentFile>, PathBuf),
}

impl Definition {
    /// The program's agent called `name`, or else the agent file at that path.
    pub(crate) fn named(name: &Path, program: &Arc<Program>) -> Result<Self, Failure> {
        let text = name.to_string_lossy();
        if let Some(own) = Self::built_in(&text, program)? {
            return Ok(own);
        }
        if !program.agents.is_empty() && !name.exists() {
            let known = program.agent_names();
            return Err(format!("there is no agent or file `{text}`: use one of {known}").into());
        }
        Self::file(name)
    }

    pub(crate) fn built_in(name: &str, program: &Arc<Program>) -> Result<Option<Self>, Failure> {
        let is_named = |agent: &&Agent<_>| agent.prompt().key() == name || agent.name() == name;
        let mut named = program.agents.iter().filter(is_named);
        let first = named.next();
        if named.next().is_some() {
            let known = program.agent_names();
            return Err(format!("several agents are called `{name}`: use one of {known}").into());
        }
        Ok(first.map(|agent| Self::BuiltIn(Box::new(agent.clone()), Arc::clone(program))))
    }

    pub(crate) fn file(path: &Path) -> Result<Self, Failure> {
        Ok(Self::File(Arc::new(AgentFile::load(path)?), path.to_owned()))
    }

    pub(crate) fn agent(&self) -> &Agent<Value> {
        match self {
            Self::BuiltIn(agent, _) => agent,
            Self::File(file, _) => file.agent(),
        }
    }

    /// The stages of a flow file, each with its own definition.
    pub(crate) fn stages(&self) -> impl Iterator<Item = (&StageFile, Self)> {
        let stages = if let Self::File(file, _) = self { file.stages() } else { &[] };
        stages.iter().map(|stage| (stage, Self::File(Arc::clone(&stage.file), stage.path.clone())))
    }

    /// Its agent, and those of its stages.
    pub(crate) fn agents(&self) -> Vec<&Agent<Value>> {
        self.stages().map(|(stage, _)| stage.file.agent()).chain([self.agent()]).collect()
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        match self {
            Self::BuiltIn(..) => None,
            Self::File(_, path) => Some(path),
        }
    }

    /// What to call it in a message or a command.
    pub(crate) fn name(&self) -> String {
        self.path().map_or_else(|| self.agent().name(), |path| path.display().to_string())
    }

    pub(crate) fn model(&self) -> Option<&str> {
        match self {
            Self::BuiltIn(_, program) => program.default_model.as_deref(),
            Self::File(file, _) => file.model(),
        }
    }

    pub(crate) fn model_builder(&self, name: &str) -> Result<HttpModelBuilder, Failure> {
        Ok(match self {
            Self::BuiltIn(..) => HttpModel::builder(name),
            Self::File(file, _) => file.side_model_builder(name)?,
        })
    }

    pub(crate) fn vendor_builder(&self, name: &str) -> Result<VendorBuilder, Failure> {
        Ok(match self {
            Self::BuiltIn(..) => Vendor::builder(name),
            Self::File(file, _) => file.vendor_builder(name)?,
        })
    }

    /// What its models' replies depend on, and its fingerprint does not show.
    pub(crate) fn settings(&self) -> Value {
        match self {
            Self::BuiltIn(..) => Value::Null,
            Self::File(file, _) if file.stages().is_empty() => {
                json!([file.settings_digest(), file.tools_digest()])
            }
            // A flow's fingerprint shows nothing of its stages.
            Self::File(_, path) => {
                let of = |(stage, it): (&StageFile, Self)| {
                    json!([
                        stage.model,
                        it.model(),
                        it.agent().prompt().fingerprint(),
                        it.agent().limits(),
                        it.settings()
                    ])
                };
                json!([
                    std::fs::read_to_string(path).ok().map(Digest::of),
                    self.stages().map(of).collect::<Value>()
                ])
            }
        }
    }

    pub(crate) fn prices(&self, model: &str) -> Result<Prices, Failure> {
        Ok(match self {
            Self::BuiltIn(_, program) => program.prices.get(model).copied().unwrap_or_default(),
            Self::File(file, _) => file.prices(model)?,
        })
    }

    pub(crate) fn workspace(&self, root: Option<&Path>) -> Result<Workspace, Failure> {
        Ok(match self {
            Self::BuiltIn(..) => root.map_or_else(|| Ok(Workspace::new()), Workspace::open)?,
            Self::File(file, _) => file.workspace(root)?,
        })
    }

    /// The params that `args` give, which fit the agent.
    pub(crate) fn params(&self, args: &ParamArgs) -> Result<Map<String, Value>, Failure> {
        let params = args.read()?;
        self.check(&params).map(|()| params)
    }

    /// Sets each of `params` that a flag of `experiment` names.
    pub(crate) fn set_flagged(
        &self,
        params: &mut Map<String, Value>,
        experiment: Option<&Experiment>,
    ) {
        for (name, value) in experiment.iter().flat_map(|experiment| &experiment.flags) {
            let alone = self.agent().prompt().bind(json!({name: value}));
            if !matches!(alone, Err(ParamError::Unknown { .. })) {
                params.insert(name.clone(), value.clone());
            }
        }
    }

    /// Checks that `params` fit the agent, with the flag that would put it right.
    pub(crate) fn check(&self, params: &Map<String, Value>) -> Result<(), Failure> {
        self.agent().prompt().bind(params).map_err(|error| {
            let remedy = match &error {
                ParamError::Missing { name, .. } => format!(": add `--param {name}=VALUE`"),
                ParamError::Invalid { .. } => {
                    ": give a value that is not text as `--param-json NAME=JSON`".to_owned()
                }
                _ => String::new(),
            };
            format!("{}: {error}{remedy}", self.name())
        })?;
        Ok(())
    }
}
