//! Agents defined in TOML. `docs/agent-file.md` lists the keys.

mod completion;
mod definition;
mod feedback;
mod format;
mod mounts;
mod outline;
mod policies;
mod source;
mod tools;

use std::path::Path;

use serde_json::Value;
use wink_fs::Workspace;
use wink_runtime::Agent;

use self::format::Document;
use self::source::Source;
pub use self::source::{FileError, read_text};

/// An agent file that has been read and checked.
///
/// ```no_run
/// use wink_agents::file::AgentFile;
///
/// # async fn review() -> Result<(), Box<dyn std::error::Error>> {
/// let file = AgentFile::load("agent.toml")?;
/// let runner = wink_agents::runner(file.model().unwrap_or("ollama:qwen3"))?;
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
}

impl AgentFile {
    /// Reads the agent file at `path`, and the templates and schemas that it names.
    ///
    /// # Errors
    ///
    /// Fails on the first mistake, naming its file and line and how to fix it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let source = Source::read(path.as_ref())?;
        let document = source.parse_toml()?;
        Ok(Self { agent: definition::agent(&document, &source)?, document, source })
    }

    /// The agent. Its output is JSON, or a JSON string if the file has no output schema.
    pub fn agent(&self) -> &Agent<Value> {
        &self.agent
    }

    /// The model that the file names.
    pub fn model(&self) -> Option<&str> {
        self.document.model.as_ref().map(|model| model.get_ref().as_str())
    }

    /// An error about that model, placed at its line.
    pub fn model_error(&self, message: impl std::fmt::Display) -> FileError {
        self.source.error(self.document.model.as_ref().map_or(0..0, toml::Spanned::span), message)
    }

    /// A workspace with the file's mounts. `root` is a folder to mount at the root, in place of
    /// the folder that the file mounts there, and with that mount's globs and cap.
    ///
    /// # Errors
    ///
    /// Fails if a mount is missing, malformed or outside the file's `allowed_roots`.
    pub fn workspace(&self, root: Option<&Path>) -> Result<Workspace, FileError> {
        mounts::workspace(&self.document, &self.source, root)
    }
}
