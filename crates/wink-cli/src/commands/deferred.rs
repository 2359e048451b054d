//! What is said of a run's deferred calls.

use std::path::PathBuf;
use wink_agents::runtime::{Deferred, DeferredStatus, Performed, Withheld};

use crate::args::{ApplyArgs, Global, quoted};
use crate::exit::Exit;
use crate::terminal::{self, counted, preview};
use crate::{Result, logging};

/// Its number, status, tool and arguments. A person approves these, so nothing is cut.
pub(super) fn described(Deferred { number, call, status, .. }: &Deferred) -> String {
    format!("{number}. {status}: {} {}", preview(&call.tool, 64), call.arguments)
}

/// Says what an apply has done with the calls of its run, and what is left.
pub(super) fn report(
    args: &ApplyArgs,
    performed: &Performed,
    withheld: Option<Withheld>,
    global: &Global,
) -> Result<Exit> {
    let Performed { calls, done, faults, .. } = performed;
    if !global.json {
        terminal::report(calls.iter().filter(|it| done.contains(&it.number)).map(described))?;
    }
    let again = |flag: String| global.command(format_args!("{}{flag}", repeated(args)));
    for Deferred { number, call, status, result, .. } in calls {
        let name = format!("deferred call {number}, of `{}`,", preview(&call.tool, 64));
        let said =
            result.as_ref().map(|it| format!(" ({})", preview(it, 1000))).unwrap_or_default();
        let message = match status {
            DeferredStatus::Failed => format!(
                "{name} failed{said}: try it again with {}, or leave it out with {}",
                again(String::new()),
                again(format!(" --skip {number}"))
            ),
            DeferredStatus::InDoubt => format!(
                "{name} is in doubt{said}: it began, and may have had its effect. It is not repeated, \
                 unless you use {}",
                again(format!(" --retry {number}"))
            ),
            _ => continue,
        };
        if faults.contains(number) { logging::error(message) } else { logging::warning(message) }
    }
    let is_left =
        |it: &&Deferred| matches!(it.status, DeferredStatus::Queued | DeferredStatus::Withheld);
    let left = calls.iter().filter(is_left).count();
    if left > 0 {
        let why = withheld.map(|why| format!(", as {why}")).unwrap_or_default();
        logging::advice(format!("note: did not perform {}{why}", counted(left, "deferred call")));
    }
    Ok(if faults.is_empty() { Exit::Success } else { Exit::Failed })
}

/// The words of an apply that sends the files where this one did.
fn repeated(args: &ApplyArgs) -> String {
    let path = |path: &PathBuf| path.display().to_string();
    let values = [
        ("branch", args.branch.clone()),
        ("workspace", args.workspace.as_ref().map(path)),
        ("agent", args.deferred.agent.as_ref().map(path)),
    ];
    let given = values.into_iter().filter_map(|(flag, value)| Some((flag, value?)));
    let included = args.include.iter().map(|it| ("include", it.clone()));
    let flags = given.chain(included).map(|(flag, value)| format!(" --{flag} {}", quoted(&value)));
    let switches = [(" --merge", args.merge), (" --accept-changes", args.deferred.accept_changes)];
    let switches =
        switches.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag.to_owned());
    [format!("apply {}", args.id)].into_iter().chain(flags).chain(switches).collect()
}
