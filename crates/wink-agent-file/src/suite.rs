//! Suites: the named sets of tools that a section's `tools` can list.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use wink_core::{BoxError, Effect};
use wink_prompt::{Section, Tool, Toolset};
use wink_tools::shell::Shell;

use crate::Result;
use crate::document::Document;
use crate::source::Source;

/// A named set of tools that agent files can use, whole or one by one.
///
/// Implement it for tools that take settings from the file. For fixed tools,
/// [`Suites::with_tools`](crate::Suites::with_tools) is enough.
///
/// ```
/// use wink_agent_file::{Suite, SuiteContext};
/// use wink_core::BoxError;
/// use wink_prompt::{Toolset, tool};
///
/// /// The table `[suites.greeter]`.
/// #[derive(serde::Deserialize)]
/// #[serde(deny_unknown_fields)]
/// struct Settings {
///     greeting: Option<String>,
/// }
///
/// struct Greeter;
///
/// impl Suite for Greeter {
///     fn name(&self) -> &str {
///         "greeter"
///     }
///
///     fn tools(&self, context: &SuiteContext<'_>) -> Result<Toolset, BoxError> {
///         let greeting = context.settings::<Settings>()?.greeting.unwrap_or("Hello".into());
///         Ok(Toolset::new().tool(tool("greet", "Greet the user.", async move |(), _| Ok(greeting))))
///     }
/// }
/// ```
pub trait Suite: Send + Sync + 'static {
    /// The name that a file uses for it.
    fn name(&self) -> &str;

    /// Its tools. This is called for every file that is built, so it should start nothing.
    ///
    /// # Errors
    ///
    /// Says what is wrong with its settings, and the remedy.
    fn tools(&self, context: &SuiteContext<'_>) -> Result<Toolset, BoxError>;

    /// A section to add below each one that names the suite.
    ///
    /// # Errors
    ///
    /// As for [`tools`](Self::tools).
    fn section(&self, context: &SuiteContext<'_>) -> Result<Option<Section>, BoxError> {
        let _ = context;
        Ok(None)
    }

    /// Whether `tool` may change workspace files. If so, a file must say where its gates run.
    fn changes_files(&self, tool: &dyn Tool) -> bool {
        tool.effect() != Effect::ReadOnly
    }
}

/// What a [`Suite`] may know of the file that is being built.
#[derive(Debug)]
pub struct SuiteContext<'a> {
    pub(crate) document: &'a Document,
    pub(crate) source: &'a Source,
    pub(crate) name: &'a str,
    pub(crate) has_read_settings: Cell<bool>,
}

impl SuiteContext<'_> {
    /// The file's table `[suites.NAME]`, which is empty if the file has none.
    ///
    /// # Errors
    ///
    /// Fails if the table does not fit `T`.
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T> {
        self.has_read_settings.set(true);
        let found = self.document.suites.get_key_value(self.name);
        let table = found.map(|(_, table)| table.clone()).unwrap_or_default();
        table.try_into().map_err(|error: toml::de::Error| {
            let span = found.map(|(name, _)| name.span()).unwrap_or_default();
            self.source.error(span, format!("`[suites.{}]`: {}", self.name, error.message()))
        })
    }

    /// Where a `path` that is written in the file leads.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.source.resolve(path)
    }

    /// The file's sandbox, for tools that run commands.
    ///
    /// # Errors
    ///
    /// Fails if `[sandbox]` contradicts itself.
    pub fn shell(&self) -> Result<Shell> {
        self.document.shell(self.source)
    }
}
