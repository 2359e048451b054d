//! The agent that a command names: one of the program's own, or an agent file.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use wink_agents::Prices;
use wink_agents::adapters::{HttpModel, HttpModelBuilder};
use wink_agents::file::{AgentFile, read_text};
use wink_agents::fs::Workspace;
use wink_agents::prompt::ParamError;
use wink_agents::runtime::Agent;

use crate::Program;
use crate::args::AgentArgs;
use crate::exit::Failure;
use crate::program::full_name;

pub(crate) enum Definition<'a> {
    BuiltIn(&'a Agent<Value>, &'a Program),
    File(Box<AgentFile>, PathBuf),
}

impl<'a> Definition<'a> {
    /// The program's agent called `name`, or else the agent file at that path.
    pub(crate) fn named(name: &Path, program: &'a Program) -> Result<Self, Failure> {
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

    pub(crate) fn built_in(name: &str, program: &'a Program) -> Result<Option<Self>, Failure> {
        let is_named = |agent: &&Agent<_>| agent.prompt().key() == name || full_name(agent) == name;
        let mut named = program.agents.iter().filter(is_named);
        let first = named.next();
        if named.next().is_some() {
            let known = program.agent_names();
            return Err(format!("several agents are called `{name}`: use one of {known}").into());
        }
        Ok(first.map(|agent| Self::BuiltIn(agent, program)))
    }

    pub(crate) fn file(path: &Path) -> Result<Self, Failure> {
        Ok(Self::File(Box::new(AgentFile::load(path)?), path.to_owned()))
    }

    pub(crate) fn agent(&self) -> &Agent<Value> {
        match self {
            Self::BuiltIn(agent, _) => agent,
            Self::File(file, _) => file.agent(),
        }
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        match self {
            Self::BuiltIn(..) => None,
            Self::File(_, path) => Some(path),
        }
    }

    /// What to call it in a message or a command.
    pub(crate) fn name(&self) -> String {
        self.path().map_or_else(|| full_name(self.agent()), |path| path.display().to_string())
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
            Self::File(file, _) => file.model_builder(name)?,
        })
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
    pub(crate) fn params(&self, args: &AgentArgs) -> Result<Map<String, Value>, Failure> {
        if args.param_files.iter().filter(|(_, path)| path == "-").count() > 1 {
            return Err("only one --param-file can read stdin: give the others a path".into());
        }
        // As with other flags, the last value wins.
        let texts = args.params.iter().map(|(name, text)| (name.clone(), text.as_str().into()));
        let mut params: Map<_, _> = texts.collect();
        for (name, json) in &args.json_params {
            let value = json.parse().map_err(|cause| {
                format!("--param-json {name}: this is not JSON ({cause}); --param takes text")
            })?;
            params.insert(name.clone(), value);
        }
        for (name, path) in &args.param_files {
            let text = match path.as_str() {
                "-" => read_text(io::stdin()),
                path => File::open(path).and_then(read_text),
            };
            let text =
                text.map_err(|cause| format!("{path}: cannot read the param `{name}`: {cause}"))?;
            params.insert(name.clone(), text.into());
        }
        self.agent().prompt().bind(&params).map_err(|error| {
            let remedy = match &error {
                ParamError::Missing { name, .. } => format!(": add `--param {name}=VALUE`"),
                ParamError::Invalid { .. } => {
                    ": give a value that is not text as `--param-json NAME=JSON`".to_owned()
                }
                _ => String::new(),
            };
            format!("{}: {error}{remedy}", self.name())
        })?;
        Ok(params)
    }
}
