//! `wink overrides`, and the overrides that other commands apply.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use similar::TextDiff;
use wink_agents::file::AgentFile;
use wink_agents::prompt::overrides::{
    Change, FolderOverrides, Overridden, OverrideError, OverrideId, OverrideStore, Overrides,
};
use wink_agents::runtime::Agent;

use crate::args::{Global, OverridesArgs, OverridesCommand, TagArgs};
use crate::exit::{Exit, Failure};
use crate::logging;
use crate::terminal;

/// An agent with the overrides of a tag applied.
pub(super) struct Tagged {
    pub(super) agent: Agent<Value>,
    pub(super) overrides: Overrides,
    applied: Overridden<Value>,
}

impl Tagged {
    /// Applies the overrides that `args` select to `file`, which was read from `path`.
    pub(super) fn load(file: &AgentFile, path: &Path, args: &TagArgs) -> Result<Self, Failure> {
        if let Some(folder) = args.overrides.as_ref().filter(|folder| !folder.is_dir()) {
            let remedy = "check --overrides, or make it with `wink overrides seed`";
            return Err(format!("{}: there is no such folder: {remedy}", folder.display()).into());
        }
        let prompt = file.agent().prompt();
        let overrides = store(path, args)?.resolve(&OverrideId::new(prompt, &args.tag)?)?;
        let applied = prompt.with_overrides(&overrides)?;
        let mut agent = file.agent().clone();
        if !applied.changes().is_empty() {
            agent = Agent::new(applied.prompt().clone())
                .map_err(|error| OverrideError::new(overrides.origin(), error))?
                .with_limits(agent.limits().clone());
        }
        Ok(Self { agent, overrides, applied })
    }

    /// Warns of each stale entry, however quiet the command is.
    pub(super) fn warn(self, global: &Global) -> Self {
        for stale in self.applied.stale() {
            logging::warning(global.log_format, &format!("{}: {stale}", self.overrides.origin()));
        }
        self
    }
}

fn store(agent: &Path, args: &TagArgs) -> Result<FolderOverrides, Failure> {
    if let Some(root) = &args.overrides {
        return Ok(FolderOverrides::new(root));
    }
    let agent = std::path::absolute(agent)?;
    let beside = FolderOverrides::discover(agent.parent().unwrap_or(&agent))?;
    Ok(beside.or(FolderOverrides::discover(".")?))
}

pub(super) fn dispatch(command: &OverridesCommand, global: &Global) -> Result<Exit, Failure> {
    let load =
        |args: &OverridesArgs| Tagged::load(&AgentFile::load(&args.agent)?, &args.agent, &args.tag);
    match command {
        OverridesCommand::Check(args) => return check(&load(args)?, global),
        OverridesCommand::Seed(args) => seed(args, global),
        OverridesCommand::Diff(args) => diff(&load(args)?.warn(global), global),
    }?;
    Ok(Exit::Success)
}

fn seed(args: &OverridesArgs, global: &Global) -> Result<(), Failure> {
    let file = AgentFile::load(&args.agent)?;
    let (prompt, store) = (file.agent().prompt(), store(&args.agent, &args.tag)?);
    let id = OverrideId::new(prompt, &args.tag.tag)?;
    let (mut kept, mut added) = (0, 0);
    store.update(&id, &mut |overrides| {
        kept = overrides.len();
        overrides.seed(prompt)?;
        added = overrides.len() - kept;
        Ok(())
    })?;
    let path = store.origin(&id);
    Tagged::load(&file, &args.agent, &args.tag)?.warn(global);
    if global.json {
        return terminal::json(&json!({"path": path, "added": added, "kept": kept}));
    }
    terminal::report([format!("{path}: {added} added, {kept} kept")])
}

fn check(tagged: &Tagged, global: &Global) -> Result<Exit, Failure> {
    let (path, entries) = (tagged.overrides.origin(), tagged.overrides.len());
    let stale = tagged.applied.stale();
    if global.json {
        terminal::json(&json!({"path": path, "entries": entries, "stale": stale}))?;
    } else if entries == 0 && stale.is_empty() {
        terminal::report([format!("{path}: no overrides")])?;
    } else if stale.is_empty() {
        terminal::report([format!("{path}: every entry is current")])?;
    } else {
        terminal::report(stale.iter().map(|stale| format!("{path}: {stale}")))?;
    }
    Ok(if stale.is_empty() { Exit::Success } else { Exit::Failed })
}

fn diff(Tagged { overrides, applied, .. }: &Tagged, global: &Global) -> Result<(), Failure> {
    let (changes, stale) = (applied.changes(), applied.stale());
    let diff: String = changes.iter().map(unified).collect();
    if !global.json {
        return terminal::result(diff);
    }
    terminal::json(
        &json!({"path": overrides.origin(), "changes": changes, "stale": stale, "diff": diff}),
    )
}

fn unified(Change { target, part, before, after, .. }: &Change) -> String {
    let lines = |text: &str| if text.is_empty() { String::new() } else { format!("{text}\n") };
    let (before, after) = (lines(before), lines(after));
    // Past the timeout the diff is still right, only longer.
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&before, &after);
    let [old, new] = ["current", "override"].map(|side| format!("{target}, {part} ({side})"));
    diff.unified_diff().header(&old, &new).to_string()
}
