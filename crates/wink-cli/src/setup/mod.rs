//! From flags, a definition and what a stored run remembers to a run that is ready to go.
//!
//! A flag beats what the run remembers, which beats the definition and the environment.

mod engine;
mod limits;
mod model;
mod past;
mod rig;
mod served;
mod tagged;
mod variants;

use std::sync::Arc;

use serde_json::Value;
use wink_agents::Limits;
use wink_agents::evals::optimize::Target;
use wink_agents::journal::MemoryStore;
use wink_agents::prompt::overrides::Overrides;
use wink_agents::runtime::{Agent, Run, Runner};

pub(crate) use self::engine::Engine;
pub(crate) use self::limits::flagged_limits;
pub(crate) use self::model::fork_url;
pub(crate) use self::past::{
    BASE_URL, FORK_LIMITS, Past, Remembered, check_labels, is_report, load, unreadable,
};
pub(crate) use self::rig::Rig;
pub(crate) use self::served::Served;
pub(crate) use self::tagged::{Tagged, override_store};
pub(crate) use self::variants::Variants;
use crate::args::{AgentArgs, DriveArgs, Global, ModelArgs, TagArgs};
use crate::definition::Definition;
use crate::exit::Failure;
use crate::terminal::note;

pub(crate) struct Setup {
    pub(crate) run: Run<Value>,
    pub(crate) agent: Agent<Value>,
    pub(crate) model: String,
    pub(crate) limits: Limits,
    pub(crate) overrides: Overrides,
    /// Its runner, agent and newly mounted files, for a digest of those.
    pub(crate) target: Target,
}

/// Whether a run is new or stored.
#[derive(Clone, Copy)]
pub(crate) enum Start<'a> {
    New(&'a AgentArgs),
    Stored { past: &'a Past, tag: &'a TagArgs, accepts_changes: bool },
}

impl Setup {
    /// Checks everything before it opens the store, so that bad usage leaves none behind.
    pub(crate) fn new(
        definition: &Definition,
        start: Start<'_>,
        args: &DriveArgs,
        global: &Global,
    ) -> Result<Self, Failure> {
        let (params, past, tag) = match start {
            Start::New(args) => (Some(definition.params(&args.params)?), None, args.tag.clone()),
            Start::Stored { past, tag, .. } => (None, Some(past), past.tag(tag)),
        };
        let tagged = Tagged::load(definition, &tag)?.warn(global);
        let mut allowed = known_tools(&args.allowed_tools, definition.agents())
            .map_err(|fault| format!("--allow-tool: {fault}"))?;
        if let Some(past) = past.filter(|_| allowed.is_empty()) {
            allowed.clone_from(&past.remembered.allowed_tools);
        }
        let model = model::choose(&args.model, definition, past)?;
        let limits = limits::merge(tagged.agent.limits(), past, &args.limits)?;
        let rig = Rig::new(definition, &tagged, model, limits.clone(), allowed)?;
        let agent = rig.agent.clone();
        let mounts_anew = !past.is_some_and(Past::has_begun) || args.workspace.is_some();
        let workspace = mounts_anew.then(|| definition.workspace(args.workspace.as_deref()));
        let workspace = workspace.transpose()?;

        let is_bare = workspace.as_ref().is_some_and(|files| files.origin().mounts().is_empty());
        if global.is_chatty() && is_bare && tool_names(&agent).contains(&"read_file") {
            note("note: no folder is mounted, so the agent sees no files; give --workspace DIR");
        }
        if global.is_chatty() && !tagged.overrides.is_empty() {
            note(format_args!("note: using the overrides in {}", tagged.overrides.origin()));
        }

        let runner = rig.runner(global.store().open()?);
        let mut run = match start {
            Start::New(_) => runner.run(&agent, params),
            Start::Stored { past, accepts_changes, .. } => {
                let run = runner.resume(&agent, past.run.summary().id.clone());
                if accepts_changes { run.accept_changes() } else { run }
            }
        };
        run = rig.equip(run);
        let mut target = Target::new(&runner, definition.agent());
        if let Some(workspace) = workspace {
            if let Some(path) = runner.store().local_path() {
                workspace.hide(path);
            }
            target = target.with_workspace(workspace.fork());
            run = run.workspace(workspace);
        }
        let (model, overrides) = (rig.model.name().to_owned(), tagged.overrides);
        Ok(Self { run, agent, model, limits, overrides, target })
    }
}

/// A runner on the model that `args` choose, whose runs are not kept.
pub(crate) fn scratch_runner(args: &ModelArgs, definition: &Definition) -> Result<Runner, Failure> {
    Ok(model::choose(args, definition, None)?.runner(Arc::new(MemoryStore::new())))
}

pub(crate) fn tool_names(agent: &Agent<Value>) -> Vec<&str> {
    agent.prompt().tools().iter().map(|guarded| guarded.tool().spec().name()).collect()
}

/// `names`, trimmed, if each is a tool of one of `agents`.
pub(crate) fn known_tools<'a>(
    names: &[impl AsRef<str>],
    agents: impl IntoIterator<Item = &'a Agent<Value>>,
) -> Result<Vec<String>, String> {
    let tools: Vec<_> = agents.into_iter().flat_map(tool_names).collect();
    let names: Vec<_> = names.iter().map(|name| name.as_ref().trim().to_owned()).collect();
    match names.iter().find(|name| !tools.contains(&name.as_str())) {
        None => Ok(names),
        Some(name) => {
            let tools = if tools.is_empty() { "none".to_owned() } else { tools.join(", ") };
            Err(format!("the agent has no tool `{name}`; it has {tools}"))
        }
    }
}
