//! The run of an MCP session, which has no model.

use serde_json::{Map, Value};
use wink_agents::Limits;
use wink_agents::fs::Workspace;
use wink_agents::runtime::{Agent, Run, Runner};
use wink_agents::tools::policies::Allowlist;

use super::rig::stored_path;
use super::{Past, Remembered, Tagged, known_tools, tool_names};
use crate::args::{Global, McpArgs};
use crate::definition::Definition;
use crate::exit::Failure;
use crate::terminal::note;

/// Making one opens no store.
pub(crate) struct Served {
    agent: Agent<Value>,
    params: Map<String, Value>,
    workspace: Option<Workspace>,
    remembered: Remembered,
    accepts_changes: bool,
}

impl Served {
    pub(crate) fn new(
        definition: &Definition,
        past: Option<&Past>,
        args: &McpArgs,
        global: &Global,
    ) -> Result<Self, Failure> {
        if definition.agent().is_flow() {
            return Err("a flow has no tools to serve: name one of its agents".into());
        }
        let (params, tag) = match past {
            Some(past) => (args.agent.params.read()?, past.tag(&args.agent.tag)),
            None => (definition.params(&args.agent.params)?, args.agent.tag.clone()),
        };
        let tagged = Tagged::load(definition, &tag)?.warn(global);
        let mut allowed_tools = known_tools(&args.allowed_tools, [&tagged.agent])
            .map_err(|fault| format!("--allow-tool: {fault}"))?;
        if let Some(past) = past.filter(|_| allowed_tools.is_empty()) {
            allowed_tools.clone_from(&past.remembered.allowed_tools);
        }
        let mounts_anew = !past.is_some_and(Past::has_begun) || args.workspace.is_some();
        let workspace = mounts_anew.then(|| definition.workspace(args.workspace.as_deref()));
        let workspace = workspace.transpose()?;
        let is_bare = workspace.as_ref().is_some_and(|files| files.origin().mounts().is_empty());
        if global.is_chatty() && is_bare && tool_names(&tagged.agent).contains(&"read_file") {
            note("note: no folder is mounted, so the client sees no files; give --workspace DIR");
        }
        if global.is_chatty() && past.is_some() && !params.is_empty() {
            note("note: a run keeps the params that it began with");
        }

        // Against these the agent's limits look new, so they all hold if a model takes the run on.
        let mut lifted = Limits::default();
        lifted.max_repeats = u32::MAX;
        let remembered = Remembered {
            agent_file: definition.path().map(stored_path).transpose()?,
            tag: Some(tagged.id.tag().to_owned()),
            overrides: tagged.root().map(stored_path).transpose()?,
            allowed_tools,
            agent_limits: Some(lifted),
            ..Remembered::default()
        };
        let mut limits = tagged.agent.limits().clone();
        limits.max_steps = args.max_steps.map(u32::from).or(limits.max_steps);
        let (agent, accepts_changes) = (tagged.agent.with_limits(limits), args.accept_changes);
        Ok(Self { agent, params, workspace, remembered, accepts_changes })
    }

    /// The one limit that stops the run.
    pub(crate) fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.max_steps = self.agent.limits().max_steps;
        limits
    }

    pub(crate) fn run(self, runner: Runner) -> Run<Value> {
        let runner = runner.with_span_content(crate::logging::wants_span_content());
        let mut run = self.remembered.label(runner.run(&self.agent, self.params));
        if !self.remembered.allowed_tools.is_empty() {
            run = run.policy(Allowlist::new(self.remembered.allowed_tools));
        }
        if let Some(workspace) = self.workspace {
            run = run.workspace(workspace);
        }
        if self.accepts_changes { run.accept_changes() } else { run }
    }
}
