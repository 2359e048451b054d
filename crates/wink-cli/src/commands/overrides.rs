//! `wink overrides`.

use serde_json::json;
use wink_agents::launch::AppliedOverrides;
use wink_agents::prompt::overrides::{Change, OverrideStore};

use crate::args::{Global, OverridesArgs, OverridesCommand};
use crate::exit::Exit;
use crate::{Result, terminal};

pub(super) fn dispatch(command: &OverridesCommand, global: &Global) -> Result<Exit> {
    let launcher = global.launcher();
    let definition = |args: &OverridesArgs| launcher.definition(&args.agent);
    match command {
        OverridesCommand::Check(args) => {
            return check(&definition(args)?.apply_overrides(&args.tag.settings())?, global);
        }
        OverridesCommand::Seed(args) => seed(args, global),
        OverridesCommand::Diff(args) => {
            diff(&launcher.apply_overrides(&definition(args)?, &args.tag.settings())?, global)
        }
    }?;
    Ok(Exit::Success)
}

fn seed(args: &OverridesArgs, global: &Global) -> Result<()> {
    let definition = global.launcher().definition(&args.agent)?;
    let (prompt, (store, id)) =
        (definition.agent().prompt(), definition.override_store(&args.tag.settings())?);
    let (mut kept, mut added) = (0, 0);
    store.update(&id, &mut |overrides| {
        kept = overrides.len();
        overrides.seed(prompt)?;
        added = overrides.len() - kept;
        Ok(())
    })?;
    let path = store.origin(&id);
    global.launcher().apply_overrides(&definition, &args.tag.settings())?;
    let line = format!("{path}: {added} added, {kept} kept");
    global.print(&json!({"path": path, "added": added, "kept": kept}), [line])
}

fn check(applied: &AppliedOverrides, global: &Global) -> Result<Exit> {
    let path = applied.overrides.origin();
    let entries = applied.overrides.len();
    let stale = applied.report.stale();
    let all_well = if entries == 0 { "no overrides" } else { "every entry is current" };
    let lines = stale.iter().map(|stale| format!("{path}: {stale}"));
    let lines = lines.chain(stale.is_empty().then(|| format!("{path}: {all_well}")));
    global.print(&json!({"path": path, "entries": entries, "stale": stale}), lines)?;
    Ok(if stale.is_empty() { Exit::Success } else { Exit::Failed })
}

fn diff(
    AppliedOverrides { overrides, report, .. }: &AppliedOverrides,
    global: &Global,
) -> Result<()> {
    let changes = report.changes();
    let stale = report.stale();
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
