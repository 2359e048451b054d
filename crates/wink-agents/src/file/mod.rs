//! Agents defined in TOML. `docs/agent-file.md` lists the keys.

mod approval;
mod completion;
mod definition;
mod evaluate;
mod feedback;
mod flow;
mod format;
mod gates;
mod harness;
mod mcp;
mod mounts;
mod outline;
mod policies;
mod programs;
mod revision;
mod sandbox;
mod servers;
mod settings;
mod source;
mod survey;
mod task;
mod tools;
mod verify;

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;
use wink_adapters::{HttpModel, HttpModelBuilder};
use wink_core::{Digest, Prices};
use wink_fs::Workspace;
use wink_harness::{Vendor, VendorBuilder};
use wink_runtime::Agent;

pub use self::flow::{Lineup, StageFile};
use self::format::Document;
pub use self::source::FileError;
use self::source::Source;

/// An agent file, or a flow file, that has been read and checked.
///
/// ```no_run
/// use wink_agents::StoreLocation;
/// use wink_agents::file::AgentFile;
/// use wink_agents::runtime::Runner;
///
/// # async fn review() -> Result<(), Box<dyn std::error::Error>> {
/// let file = AgentFile::load("agent.toml")?;
/// let name = file.model().unwrap_or("ollama:qwen3");
/// let (model, store) = (file.model_builder(name)?.build()?, StoreLocation::from_env().open()?);
/// let runner = Runner::new(model, store).with_prices(file.prices(name)?);
/// let outcome = runner.run(file.agent(), ()).workspace(file.workspace(None)?).await?;
/// println!("{}", outcome.into_output()?);
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct AgentFile {
    agent: Agent<Value>,
    document: Document,
    source: Source,
    stages: Vec<StageFile>,
}

impl AgentFile {
    /// The JSON Schema of an agent file, with which editors complete one.
    pub const SCHEMA: &str = include_str!("agent.schema.json");

    /// The JSON Schema of a flow file.
    pub const FLOW_SCHEMA: &str = include_str!("flow.schema.json");

    /// Reads the agent file at `path`, and the templates and schemas that it names. It
    /// connects to each MCP server that a section names, and blocks until that has listed its tools.
    ///
    /// # Errors
    ///
    /// Fails on the first mistake, naming its file and line and how to fix it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, FileError> {
        Self::of(Source::read(path.as_ref())?, path.as_ref())
    }

    /// As [`load`](Self::load), for `text` as though it were the file at `path`.
    ///
    /// # Errors
    ///
    /// As for `load`.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self, FileError> {
        Self::of(Source::new(path.as_ref(), text.to_owned()), path.as_ref())
    }

    fn of(source: Source, path: &Path) -> Result<Self, FileError> {
        if flow::is_flow(&source)? { flow::load(source, path) } else { Self::of_agent(source) }
    }

    fn of_agent(source: Source) -> Result<Self, FileError> {
        let document = source.parse_toml()?;
        let agent = definition::agent(&document, &source)?;
        Ok(Self { agent, document, source, stages: Vec::new() })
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
        let of_stage = || self.stages.iter().find_map(|it| it.model.as_deref().or(it.file.model()));
        self.document.model.as_ref().map(|model| model.get_ref().as_str()).or_else(of_stage)
    }

    /// Starts to configure the model `name` with the file's `[settings]`.
    ///
    /// # Errors
    ///
    /// Fails if they name a variable that is not set, or a file that cannot be read.
    pub fn model_builder(&self, name: &str) -> Result<HttpModelBuilder, FileError> {
        self.check_own_loop()?;
        self.side_model_builder(name)
    }

    /// As [`model_builder`](Self::model_builder), for a model that may not be the one to run it.
    #[doc(hidden)]
    pub fn side_model_builder(&self, name: &str) -> Result<HttpModelBuilder, FileError> {
        self.document.settings.apply(HttpModel::builder(name), &self.source)
    }

    /// Fails if the file has a safeguard that only a vendor's harness can give.
    #[doc(hidden)]
    pub fn check_own_loop(&self) -> Result<(), FileError> {
        let message = "`[harness] domains` holds only on a vendor's harness, and would be ignored on \
    this model: remove it, or choose `claude-code:MODEL`";
        if self.document.harness.domains.is_empty() {
            Ok(())
        } else {
            Err(self.source.error_somewhere(message))
        }
    }

    /// Starts to configure the vendor's harness `name` with the file's `[harness]`, `[sandbox]` and
    /// skills.
    ///
    /// # Errors
    ///
    /// Fails if a skill can no longer be read.
    pub fn vendor_builder(&self, name: &str) -> Result<VendorBuilder, FileError> {
        harness::apply(Vendor::builder(name), &self.document, &self.source)
    }

    /// A hash of its `[settings]` that shape a model's replies, for telling when they have changed.
    #[doc(hidden)]
    pub fn settings_digest(&self) -> Digest {
        self.document.settings.digest()
    }

    /// The prices that the file gives for the model `name`, which are unknown if it gives none.
    ///
    /// # Errors
    ///
    /// Fails if it gives too few and has a limit on cost.
    pub fn prices(&self, name: &str) -> Result<Prices, FileError> {
        match (self.document.prices.get(name), &self.document.limits.max_cost_usd) {
            (None, Some(limit)) => {
                let message = format!(
                    "`max_cost_usd` needs the model's prices: add `[prices.{name:?}]` with `input` \
                     and `output`, in dollars for a million tokens"
                );
                Err(self.source.error(limit.span(), message))
            }
            // That protocol always writes to its cache, so the first reply would stop the run.
            (Some(prices), Some(limit))
                if ["anthropic:", "claude-code:"].iter().any(|p| name.starts_with(p))
                    && !prices.has_cache() =>
            {
                let message = format!(
                    "`max_cost_usd` needs `cache_read` and `cache_write` in `[prices.{name:?}]`"
                );
                Err(self.source.error(limit.span(), message))
            }
            (prices, _) => Ok(prices.map(Into::into).unwrap_or_default()),
        }
    }

    /// An error about the file's model, placed at its line.
    #[doc(hidden)]
    pub fn model_error(&self, message: impl std::fmt::Display) -> FileError {
        self.source.error(self.document.model.as_ref().map_or(0..0, toml::Spanned::span), message)
    }

    /// A workspace with the file's mounts. `root` is a folder to mount at the root, in place of
    /// the folder that the file mounts there, and with that mount's globs and cap. A flow with no
    /// mounts has its stages'. Either way their `allowed_roots` and `exclude` globs hold.
    ///
    /// # Errors
    ///
    /// Fails if a mount is missing, malformed or outside the file's `allowed_roots`.
    pub fn workspace(&self, root: Option<&Path>) -> Result<Workspace, FileError> {
        if self.stages.is_empty() {
            return mounts::workspace(self, root, &BTreeSet::new());
        }
        // Stages hand their files on, so one's gate would miss another's changes.
        if self.stages.iter().any(|stage| gates::can_stage(&stage.file.document)) {
            let mut later = self.stages.iter().map(|stage| &stage.file);
            later.try_for_each(|file| gates::check(&file.document, &file.source))?;
        }
        mounts::of_flow(self, root)
    }
}
