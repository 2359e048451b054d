//! What to run: an agent written in Rust, or an agent file.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use wink_agent_file::{AgentFile, Engine, StageFile};
use wink_core::{Experiment, Prices};
use wink_fs::Workspace;
use wink_prompt::schema::{Leniency, coerce};
use wink_prompt::{ParamError, ParamValues};
use wink_runtime::{Agent, Runner};
use wink_tools::shell::{Bubblewrap, Shell};
use wink_verify::Prover;

use crate::{LaunchError, Result};

/// An agent, with its default model and its prices. Cloning is cheap.
///
/// ```
/// use wink_launch::Definition;
/// use wink_prompt::{Prompt, Section};
///
/// let prompt = Prompt::builder("demo", "poet").section(Section::new("task", "Task", "Rhyme."));
/// let agent = wink_runtime::Agent::new(prompt.build()?)?;
/// let definition = Definition::from(agent).with_model("ollama:qwen3");
/// assert_eq!(definition.name(), "demo/poet");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Definition {
    agent: Agent<Value>,
    file: Option<Arc<AgentFile>>,
    model: Option<String>,
    fallback_models: Vec<String>,
    has_fallbacks: bool,
    attempts: Option<u32>,
    attempt_models: Vec<String>,
    prices: HashMap<String, Prices>,
}

impl<O: 'static> From<Agent<O>> for Definition {
    fn from(agent: Agent<O>) -> Self {
        Self {
            agent: agent.erased(),
            file: None,
            model: None,
            fallback_models: Vec::new(),
            has_fallbacks: true,
            attempts: None,
            attempt_models: Vec::new(),
            prices: HashMap::new(),
        }
    }
}

impl From<Arc<AgentFile>> for Definition {
    fn from(file: Arc<AgentFile>) -> Self {
        let model = file.model().map(str::to_owned);
        let fallback_models = file.fallback_models().to_vec();
        Self {
            agent: file.agent().clone(),
            attempts: file.attempts(),
            attempt_models: file.attempt_models(),
            file: Some(file),
            model,
            fallback_models,
            has_fallbacks: true,
            prices: HashMap::new(),
        }
    }
}

impl From<AgentFile> for Definition {
    fn from(file: AgentFile) -> Self {
        Arc::new(file).into()
    }
}

impl Definition {
    /// The agent file or flow file at `path`, with the stock suites.
    ///
    /// # Errors
    ///
    /// As for [`AgentFile::load`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Ok(AgentFile::load(path)?.into())
    }

    /// Sets the model for runs whose settings name none.
    pub fn with_model(self, name: impl Into<String>) -> Self {
        Self { model: Some(name.into()), ..self }
    }

    /// Sets the models that take over, in order, on an outage or an exhausted quota.
    pub fn with_fallback_models(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { fallback_models: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Has its runs make up to `count` [attempts](wink_verify::Attempts): on `models` in turn or, if
    /// there are none, all at once.
    pub fn with_attempts(
        self,
        count: u32,
        models: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let attempt_models = models.into_iter().map(Into::into).collect();
        Self { attempts: Some(count), attempt_models, ..self }
    }

    /// Sets the prices of `model`, in place of the catalogue's.
    pub fn with_prices(mut self, model: impl Into<String>, prices: Prices) -> Self {
        self.prices.insert(model.into(), prices);
        self
    }

    /// The agent, without overrides.
    pub fn agent(&self) -> &Agent<Value> {
        &self.agent
    }

    /// The file that it was read from, if it was.
    pub fn file(&self) -> Option<&AgentFile> {
        self.file.as_deref()
    }

    /// The path of its file, or else its agent's `ns/key`.
    pub fn name(&self) -> String {
        self.file().map_or_else(|| self.agent.name(), |file| file.path().display().to_string())
    }

    /// The model for runs whose settings name none.
    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }

    /// The models that take over from that.
    pub fn fallback_models(&self) -> &[String] {
        &self.fallback_models
    }

    /// How many attempts its runs make, unless their settings say otherwise.
    pub fn attempts(&self) -> Option<u32> {
        self.attempts
    }

    /// The models of those attempts, in order. They beat any other model.
    pub fn attempt_models(&self) -> &[String] {
        &self.attempt_models
    }

    /// The names of its tools, and of those of a flow file's stages.
    pub fn tool_names(&self) -> Vec<&str> {
        let stages = self.file().into_iter().flat_map(AgentFile::stages).map(|it| it.file.agent());
        let tools = stages.chain([&self.agent]).flat_map(|agent| agent.prompt().tools());
        tools.map(|guarded| guarded.tool().spec().name()).collect()
    }

    /// Checks that each of `names` is one of its [tools](Self::tool_names).
    ///
    /// # Errors
    ///
    /// Names the first that is not.
    pub fn check_tools(&self, names: &[impl AsRef<str>]) -> Result<()> {
        let tools = self.tool_names();
        names.iter().map(AsRef::as_ref).find(|name| !tools.contains(name)).map_or(Ok(()), |name| {
            let tools = tools.into_iter().map(str::to_owned).collect();
            Err(LaunchError::UnknownTool { name: name.to_owned(), tools })
        })
    }

    /// Checks that `params` fit its prompt.
    ///
    /// # Errors
    ///
    /// Names the param that is missing, unknown or of the wrong type.
    pub fn check_params<M>(&self, params: impl ParamValues<M>) -> Result<()> {
        let bound = self.agent.prompt().bind(params);
        bound.map(drop).map_err(|source| LaunchError::Params { definition: self.name(), source })
    }

    /// `params` that were written as text, as on a command line, with the types that their schemas ask for.
    /// A text that cannot have its type is left for [`check_params`](Self::check_params) to refuse.
    pub fn typed_params(&self, params: Map<String, Value>) -> Map<String, Value> {
        if params.is_empty() {
            return params;
        }
        let mut params = Value::Object(params);
        coerce(&mut params, &self.agent.prompt().param_schema(), Leniency::Shape);
        serde_json::from_value(params).unwrap_or_default()
    }

    /// The flags of `experiment` that name one of its params, [with their types](Self::typed_params).
    pub fn flagged_params(&self, experiment: Option<&Experiment>) -> Map<String, Value> {
        let flags = experiment.into_iter().flat_map(|experiment| experiment.flags.clone());
        let is_param = |(name, value): &(String, Value)| {
            let bound = self.agent.prompt().bind(json!({name: value}));
            !matches!(bound, Err(ParamError::Unknown { .. }))
        };
        self.typed_params(flags.filter(is_param).collect())
    }

    /// A workspace with its mounts, and with `root` at the root if that is given.
    ///
    /// # Errors
    ///
    /// Fails if a folder is missing, or outside those that its file allows.
    pub fn workspace(&self, root: Option<&Path>) -> Result<Workspace> {
        Ok(match self.file() {
            Some(file) => file.workspace(root)?,
            None => root.map_or_else(|| Ok(Workspace::new()), Workspace::open)?,
        })
    }

    /// The sandbox in which to check its work: its file's or its contract's, and otherwise bubblewrap with
    /// the default settings.
    ///
    /// # Errors
    ///
    /// Fails if `[sandbox]` has a mistake.
    pub fn sandbox(&self) -> Result<Shell> {
        Ok(match (self.file(), Prover::of(self.agent.prompt())) {
            (Some(file), _) => file.sandbox_or_default()?,
            (None, Some(prover)) => prover.shell().clone(),
            (None, None) => Shell::new(Bubblewrap::new()),
        })
    }

    /// The same with the settings of `file`.
    pub(crate) fn with_file(self, file: AgentFile) -> Self {
        Self { file: Some(Arc::new(file)), ..self }
    }

    /// The same with no fallback models, for its stages either.
    pub(crate) fn without_fallbacks(self) -> Self {
        Self { fallback_models: Vec::new(), has_fallbacks: false, ..self }
    }

    /// The stages of a flow file, each with its own definition.
    pub(crate) fn stages(&self) -> impl Iterator<Item = (&StageFile, Self)> {
        let stages = self.file().into_iter().flat_map(AgentFile::stages);
        stages.map(|stage| {
            let mut own = Self::from(Arc::clone(&stage.file));
            if own.fallback_models.is_empty() || !self.has_fallbacks {
                own.fallback_models.clone_from(&self.fallback_models);
            }
            (stage, own)
        })
    }

    /// The author's prices for the model `name`, over those that are `known`.
    pub(crate) fn prices_of(&self, name: &str, known: Prices) -> Result<Prices> {
        Ok(match (self.prices.get(name), self.file()) {
            (None, Some(file)) => file.prices_over(name, known)?,
            (prices, _) => prices.copied().unwrap_or_default().or(known),
        })
    }

    /// The prices of each model of `engine`.
    pub(crate) fn prices(&self, engine: &Engine) -> Result<PriceList> {
        let priced =
            |(name, known): (&str, Prices)| Ok((name.to_owned(), self.prices_of(name, known)?));
        engine.prices().into_iter().map(priced).collect::<Result<_>>().map(PriceList)
    }
}

/// Prices, by the names of their models.
#[derive(Debug)]
pub(crate) struct PriceList(Vec<(String, Prices)>);

impl PriceList {
    pub(crate) fn apply(&self, runner: Runner) -> Runner {
        self.0.iter().fold(runner, |runner, (name, prices)| runner.with_prices_of(name, *prices))
    }
}
