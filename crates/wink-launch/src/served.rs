//! The run of a client that calls an agent's tools itself, as over MCP. It has no model.

use serde_json::{Map, Value};
use wink_core::Limits;
use wink_fs::Workspace;
use wink_runtime::{Run, Runner};

use crate::plan::Plan;
use crate::{Definition, LaunchError, Launcher, Result, RunSettings, SavedRun};

/// A checked run that waits for the runner of a server, such as `wink_mcp::McpServer`.
#[derive(Debug)]
pub struct ServedRun {
    plan: Plan,
    params: Map<String, Value>,
    workspace: Option<Workspace>,
    accepts_changes: bool,
    has_span_content: bool,
}

impl Launcher {
    /// Prepares to serve the tools of `definition`, in a new run or in `saved`.
    ///
    /// # Errors
    ///
    /// Fails for a flow, or if the params or the settings do not fit the definition.
    pub fn serve(
        &self,
        definition: &Definition,
        params: Map<String, Value>,
        settings: &RunSettings,
        saved: Option<&SavedRun>,
    ) -> Result<ServedRun> {
        if definition.agent().is_flow() {
            return Err(LaunchError::ServedFlow);
        }
        definition.file().map(wink_agent_file::AgentFile::check_own_loop).transpose()?;
        if saved.is_none() {
            definition.check_params(&params)?;
        }
        let mut plan = self.plan(definition, settings, saved)?;
        settings.refuse(&["attempts"], "a served run")?;
        // The client is the loop, as it is the model.
        plan.agent = plan
            .agent
            .without_attempts()
            .with_limits(settings.limits.clone().or(definition.agent().limits()));
        // The server lifts most limits. Against these the definition's look new, so they all hold
        // if a model takes the run on.
        plan.saved.agent_limits = Some(Limits::default().with_max_repeats(u32::MAX));
        let workspace = self.workspace(definition, settings, saved)?;
        let accepts_changes = settings.accept_changes;
        let has_span_content = self.has_span_content;
        Ok(ServedRun { plan, params, workspace, accepts_changes, has_span_content })
    }
}

impl ServedRun {
    /// The most calls that the client may make.
    pub fn max_steps(&self) -> Option<u32> {
        self.plan.agent.limits().max_steps
    }

    /// The run, on the server's `runner`.
    pub fn run(self, runner: Runner) -> Run<Value> {
        let runner = runner.with_span_content(self.has_span_content);
        let run = self.plan.configure(runner.run(&self.plan.agent, self.params));
        let run = self.workspace.into_iter().fold(run, Run::workspace);
        if self.accepts_changes { run.accept_changes() } else { run }
    }
}
