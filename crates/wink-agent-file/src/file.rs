//! An agent file that has been built.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use wink_core::Prices;
use wink_runtime::Agent;

use crate::catalogue::Catalogue;
use crate::document::{Document, Limits};
use crate::engine::makers_prices;
use crate::source::Source;
use crate::{Result, Suites, definition};

/// An agent file, or a flow file, that has been read, checked and built.
///
/// ```no_run
/// use wink_agent_file::AgentFile;
/// use wink_journal::MemoryStore;
/// use wink_runtime::Runner;
///
/// # async fn review() -> Result<(), Box<dyn std::error::Error>> {
/// let file = AgentFile::load("agent.toml")?;
/// let name = file.model().unwrap_or("ollama:qwen3");
/// let runner = Runner::new(file.model_builder(name)?.build()?, MemoryStore::new());
/// let outcome = runner.run(file.agent(), ()).workspace(file.workspace(None)?).await?;
/// println!("{}", outcome.into_output()?);
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct AgentFile {
    pub(crate) agent: Agent<Value>,
    pub(crate) document: Document,
    pub(crate) source: Source,
    pub(crate) stages: Vec<StageFile>,
    pub(crate) changes_files: bool,
}

/// One stage of a flow file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StageFile {
    /// Its name.
    pub name: String,
    /// Its agent.
    pub file: Arc<AgentFile>,
    /// Where that was read from.
    pub path: PathBuf,
    /// The model that the flow file gives it, which beats any other.
    pub model: Option<String>,
}

impl StageFile {
    /// The model that it begins on, if the flow file or its own file names one.
    pub(crate) fn named_model(&self) -> Option<&str> {
        self.model.as_deref().or(self.file.first_attempt_model()).or(self.file.model())
    }
}

impl AgentFile {
    pub(crate) fn of_agent(document: Document, source: Source, suites: &Suites) -> Result<Self> {
        let catalogue = Catalogue::new(&document, &source, suites)?;
        let agent = definition::agent(&document, &source, &catalogue)?;
        let changes_files = catalogue.changes_files();
        drop(catalogue);
        Ok(Self { agent, document, source, stages: Vec::new(), changes_files })
    }

    /// Where it was read from.
    pub fn path(&self) -> &Path {
        self.source.path()
    }

    /// The stages of a flow file, each after all that it needs. An agent file has none.
    pub fn stages(&self) -> &[StageFile] {
        &self.stages
    }

    /// The agent. Its output is JSON, or a JSON string if the file has no output schema.
    pub fn agent(&self) -> &Agent<Value> {
        &self.agent
    }

    /// The model that the file names. For a flow that names none, it is the first that a stage does.
    pub fn model(&self) -> Option<&str> {
        let of_stage = || self.stages.iter().find_map(StageFile::named_model);
        self.document.model.as_ref().map(|model| model.get_ref().as_str()).or_else(of_stage)
    }

    /// The models that take over from its own, in order.
    pub fn fallback_models(&self) -> &[String] {
        &self.document.fallback_models
    }

    /// The prices that the file gives for the model `name`, or else those of its maker in the catalogue.
    ///
    /// # Errors
    ///
    /// Fails if too few are known and the file has a limit on cost.
    pub fn prices(&self, name: &str) -> Result<Prices> {
        self.prices_over(name, makers_prices(name))
    }

    /// As [`prices`](Self::prices), with those that are `known` for any that the file does not give.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn prices_over(&self, name: &str, known: Prices) -> Result<Prices> {
        let prices = self.document.prices.get(name).map(Prices::from).unwrap_or_default().or(known);
        let (key, limit) = match &self.document.limits {
            Limits { max_cost_usd: Some(limit), .. } => ("max_cost_usd", limit),
            Limits { max_cost_usd_per_day: Some(limit), .. } => ("max_cost_usd_per_day", limit),
            _ => return Ok(prices),
        };
        // Claude always writes to its cache, so the first reply would stop the run.
        let caches = name.starts_with("anthropic:") || name.contains("claude");
        let message = if !prices.is_known() {
            format!(
                "`{key}` needs the model's prices: add `[prices.{name:?}]` with `input` \
                 and `output`, in dollars for a million tokens"
            )
        } else if caches && prices.cache_read.and(prices.cache_write).is_none() {
            format!("`{key}` needs `cache_read` and `cache_write` in `[prices.{name:?}]`")
        } else {
            return Ok(prices);
        };
        Err(self.source.error(limit.span(), message))
    }
}
