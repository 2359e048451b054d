//! The `task` tool, with which a model hands work to a helper.

mod report;
mod task;

use std::collections::BTreeMap;
use std::time::Duration;

use wink_prompt::Toolset;
use wink_runtime::Runner;

/// Builds the `task` tool. A helper is a child run of the agent's own definition, with a fresh
/// conversation and state, and a copy of the files. Its changes are merged when it ends.
///
/// ```
/// use wink_flow::{Delegation, Helper};
/// use wink_prompt::Section;
///
/// let scout = Helper::new("Finds things out.", "Change nothing.").with_tools(["grep", "read_file"]);
/// let section = Section::new("task", "Task", "Split the work, and delegate its parts.")
///     .tools(wink_tools::files())
///     .tools(Delegation::new().with_max_steps(15).with_helper("scout", scout).tools());
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Delegation {
    max_steps: u32,
    timeout: Option<Duration>,
    max_depth: u32,
    helpers: BTreeMap<String, Helper>,
}

/// A helper that the author has defined, and that the model picks by name. The model can narrow it
/// further, and cannot widen it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Helper {
    description: String,
    instructions: String,
    tools: Option<Vec<String>>,
    max_steps: Option<u32>,
    timeout: Option<Duration>,
    runner: Option<Runner>,
}

impl Delegation {
    /// The tool's name.
    pub const TOOL: &str = "task";

    /// Helpers that have 25 steps, no time limit of their own, and no helpers.
    pub fn new() -> Self {
        Self { max_steps: 25, timeout: None, max_depth: 1, helpers: BTreeMap::new() }
    }

    /// Sets the most steps that a helper gets before its last turn.
    pub fn with_max_steps(self, max_steps: u32) -> Self {
        Self { max_steps, ..self }
    }

    /// Sets the most working time that a helper gets before its last turn.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Above 1, a helper may be given `task` too, down to so many levels. Runs nest at most 16 deep.
    pub fn with_max_depth(self, max_depth: u32) -> Self {
        Self { max_depth, ..self }
    }

    /// Adds a named helper.
    pub fn with_helper(mut self, name: impl Into<String>, helper: Helper) -> Self {
        self.helpers.insert(name.into(), helper);
        self
    }

    /// The `task` suite.
    pub fn tools(self) -> Toolset {
        Toolset::new().tool(task::Task::new(self))
    }
}

impl Default for Delegation {
    fn default() -> Self {
        Self::new()
    }
}

impl Helper {
    /// The model reads `description` to choose it, and the helper gets `instructions`.
    pub fn new(description: impl Into<String>, instructions: impl Into<String>) -> Self {
        Self {
            description: description.into(),
            instructions: instructions.into(),
            ..Self::default()
        }
    }

    /// Gives it only these of its parent's tools.
    pub fn with_tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { tools: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Replaces the [delegation's](Delegation::with_max_steps).
    pub fn with_max_steps(self, max_steps: u32) -> Self {
        Self { max_steps: Some(max_steps), ..self }
    }

    /// Replaces the [delegation's](Delegation::with_timeout).
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Runs it on the model or harness of `runner`, and not on its parent's.
    pub fn on(self, runner: &Runner) -> Self {
        Self { runner: Some(runner.clone()), ..self }
    }
}
