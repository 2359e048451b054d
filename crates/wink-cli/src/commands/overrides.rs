//! `wink overrides`.

use serde_json::json;
use wink_agents::prompt::overrides::Change;

use crate::args::{Global, OverridesArgs, OverridesCommand};
use crate::definition::Definition;
use crate::exit::{Exit, Failure};
use crate::setup::{Tagged, override_store};
use crate::terminal;

pub(super) fn dispatch(command: &OverridesCommand, global: &Global) -> Result<Exit, Failure> {
    let load = |args: &OverridesArgs| {
        Tagged::load(&Definition::named(&args.agent, &global.program)?, &args.tag)
    };
    match command {
        OverridesCommand::Check(args) => return check(&load(args)?, global),
        OverridesCommand::Seed(args) => seed(args, global),
        OverridesCommand::Diff(args) => diff(&load(args)?.warn(global), global),
    }?;
    Ok(Exit::Success)
}

fn seed(args: &OverridesArgs, global: &Global) -> Result<(), Failure> {
    let definition = Definition::named(&args.agent, &global.program)?;
    let (prompt, (store, id)) =
        (definition.agent().prompt(), override_store(&definition, &args.tag)?);
    let (mut kept, mut added) = (0, 0);
    store.update(&id, &mut |overrides| {
        kept = overrides.len();
        overrides.seed(prompt)?;
        added = overrides.len() - kept;
        Ok(())
    })?;
    let path = store.origin(&id);
    Tagged::load(&definition, &args.tag)?.warn(global);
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
    let [old, new] = ["current", "override"].map(|side| format!("{target}, {part} ({side})"));
    terminal::unified(before, after, [&old, &new])
}
