//! The built-in suites, and the list to which a program adds its own.

use std::sync::Arc;

use wink_core::{BoxError, Effect};
use wink_prompt::{Section, Tool, Toolset};
use wink_tools::{Strategy, ask_user, files, planning, read_only_files, web};
use wink_verify::Memory;

use crate::tables::verify::memory_folder;
use crate::{Suite, SuiteContext};

/// The suite whose names a file's own tools and servers, and a program's suites, may have too. Theirs win.
pub(crate) const WEB: &str = "web";

/// The suites that agent files can name. By default these are wink's own. Cloning is cheap.
///
/// ```
/// use wink_agent_file::{AgentFile, Suites};
/// use wink_prompt::{Toolset, tool};
///
/// let roll = tool("roll", "Roll a die.", async |(), _| Ok(4));
/// let suites = Suites::default().with_tools("dice", Toolset::new().tool(roll));
///
/// let text = r#"
///     ns = "games"
///     key = "player"
///     sections = [{ key = "task", title = "Task", template = "Roll once.", tools = ["dice"] }]
/// "#;
/// let file = AgentFile::parse(text, "player.toml")?.build(&suites)?;
/// assert_eq!(file.agent().prompt().tools().len(), 1);
/// # Ok::<(), wink_agent_file::FileError>(())
/// ```
#[derive(Clone, derive_more::Debug)]
#[debug("{:?}", self.0.iter().map(|suite| suite.name()).collect::<Vec<_>>())]
#[must_use]
pub struct Suites(pub(crate) Vec<Arc<dyn Suite>>);

impl Suites {
    /// Adds `suite`, in place of any that has its name.
    pub fn with(mut self, suite: impl Suite) -> Self {
        self.0.retain(|known| known.name() != suite.name());
        self.0.push(Arc::new(suite));
        self
    }

    /// Adds a suite called `name` that always has `tools`.
    pub fn with_tools(self, name: impl Into<String>, tools: Toolset) -> Self {
        self.with(Fixed(name.into(), tools))
    }
}

impl Default for Suites {
    fn default() -> Self {
        let built_in = |name, changes_files, tools| BuiltIn { name, changes_files, tools };
        let suites = Self(Vec::new())
            .with(built_in("files", true, |_| Ok(files())))
            .with(built_in("files:read", false, |_| Ok(read_only_files())))
            .with(built_in("planning", false, |file| {
                Ok(planning(
                    file.document.planning.as_ref().map_or(Strategy::React, |it| it.strategy),
                ))
            }))
            .with(built_in("ask_user", false, |_| Ok(ask_user())))
            .with(built_in("shell", true, |file| Ok(file.shell()?.tools())));
        #[cfg(feature = "evaluate")]
        let suites = suites
            .with(built_in("evaluate", true, |file| Ok(file.document.evaluate.suite(file.source))));
        let suites = suites.with(MemorySuite);
        #[cfg(feature = "harness")]
        let suites = suites.with_tools("vendor", wink_harness::vendor_tools());
        suites.with(built_in("task", false, |file| Ok(file.document.task.suite()))).with(built_in(
            WEB,
            false,
            |file| {
                let [domains, read_only] = file.document.sandbox.domains(file.source)?;
                Ok(web(domains.and(&read_only)))
            },
        ))
    }
}

struct BuiltIn {
    name: &'static str,
    changes_files: bool,
    tools: fn(&SuiteContext<'_>) -> Result<Toolset, BoxError>,
}

impl Suite for BuiltIn {
    fn name(&self) -> &str {
        self.name
    }

    fn tools(&self, context: &SuiteContext<'_>) -> Result<Toolset, BoxError> {
        Ok((self.tools)(context)?.accepts_overrides(context.document.override_stock_tools))
    }

    fn changes_files(&self, tool: &dyn Tool) -> bool {
        self.changes_files && tool.effect() != Effect::ReadOnly
    }
}

struct Fixed(String, Toolset);

impl Suite for Fixed {
    fn name(&self) -> &str {
        &self.0
    }

    fn tools(&self, _: &SuiteContext<'_>) -> Result<Toolset, BoxError> {
        Ok(self.1.clone())
    }
}

struct MemorySuite;

impl Suite for MemorySuite {
    fn name(&self) -> &'static str {
        "memory"
    }

    fn tools(&self, _: &SuiteContext<'_>) -> Result<Toolset, BoxError> {
        Ok(Toolset::new())
    }

    fn section(&self, context: &SuiteContext<'_>) -> Result<Option<Section>, BoxError> {
        Ok(Some(Memory::new(memory_folder(context.source)?).section()))
    }
}
