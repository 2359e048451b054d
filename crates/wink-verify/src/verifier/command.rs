//! One command check.

use std::time::Duration;

use wink_tools::shell::{Ending, Report};

use super::Person;
use super::finding::Finding;
use super::place::{Location, within};
use crate::FailureType::PlatformExcluded;
use crate::FailureType::{ApprovalRequired, CommandFailed, MissingTarget, NotRun};
use crate::{CommandCheck, Platform};

pub(super) const PLATFORM: &str = match () {
    () if cfg!(target_os = "linux") => "linux",
    () if cfg!(target_os = "macos") => "macos",
    () => "unknown",
};

/// Runs `check`, and keeps about the last `output_bytes` of its output.
pub(super) async fn run(
    check: &CommandCheck,
    place: &Location,
    person: Option<&Person>,
    output_bytes: usize,
) -> Finding {
    let CommandCheck { name, command, platforms, .. } = check;
    let names: Vec<_> = platforms.iter().map(ToString::to_string).collect();
    if !(names.is_empty() || platforms.contains(&Platform::Any) || names.contains(&PLATFORM.into()))
    {
        let names = names.join(" or ");
        let remedy = format!("Verify on {names}, or add {PLATFORM} to the platforms of `{name}`.");
        return Finding::fault(PlatformExcluded, format!("It runs only on {names}."), remedy);
    }
    let given = check.cwd.as_deref().unwrap_or(".");
    let Some(folder) = within(given) else {
        let remedy = format!("Give `{name}` a `cwd` from the workspace's root, with no `..`.");
        return Finding::fault(NotRun, format!("`{given}` is outside the workspace."), remedy);
    };
    if place.is_folder(&folder) != Some(true) {
        let remedy = format!("Create `{folder}`, or correct the `cwd` of `{name}`.");
        return Finding::fault(MissingTarget, format!("There is no folder `{folder}`."), remedy);
    }
    if check.approval_required || !check.safe {
        let why = if check.safe { "needs approval" } else { "is not marked safe" };
        let question = format!("The check {name:?} {why}. Run {command:?} in {folder:?}?");
        let answer = match person {
            Some(person) => (person.0)(question).await,
            None => None,
        };
        if answer != Some(true) {
            let who = if answer.is_some() { "it was declined" } else { "nobody was asked" };
            let remedy = format!("Verify on a terminal, and allow `{name}`.");
            return Finding::fault(ApprovalRequired, format!("It {why}, and {who}."), remedy);
        }
    }
    let timeout = check.timeout_ms.map(|millis| Duration::from_millis(millis.get()));
    match place.run(command, &folder, timeout).await {
        Ok(report) => {
            let streams = [report.stdout.trim_end(), report.stderr.trim_end()];
            let streams: Vec<_> = streams.into_iter().filter(|text| !text.is_empty()).collect();
            let finding = judge(check, &report).noting(&report.notes);
            finding.with_output(&streams.join("\n"), output_bytes)
        }
        Err(cause) => Finding::fault(
            NotRun,
            format!("It did not start: {cause}."),
            "Put that right, and verify again.",
        ),
    }
}

fn judge(CommandCheck { name, command, .. }: &CommandCheck, report: &Report) -> Finding {
    let mend = || format!("Make `{command}` pass, and verify again.");
    let exit_code = match report.ending {
        // What it wrote is thrown away in any case.
        Ending::Exited(code) | Ending::Refused { code, .. } => Some(code),
        _ => None,
    };
    let mut finding = match (exit_code, &report.ending) {
        (Some(0), _) => Finding::holds("Exit code 0."),
        // The shell's own codes for a program that it cannot start.
        (Some(code @ (126 | 127)), _) => Finding::fault(
            MissingTarget,
            format!("Exit code {code}: a program is missing, or cannot be run."),
            format!("Make the programs of `{command}` available, and verify again."),
        ),
        (Some(code), _) => Finding::fault(CommandFailed, format!("Exit code {code}."), mend()),
        (None, Ending::TimedOut(limit)) => Finding::fault(
            CommandFailed,
            format!("It timed out after {limit:?}."),
            format!("Find what hangs, or raise the `timeout_ms` of `{name}`."),
        ),
        (None, Ending::Killed(signal)) => {
            Finding::fault(CommandFailed, format!("Signal {signal} killed it."), mend())
        }
        (None, _) => Finding::fault(CommandFailed, "It passed a limit of the sandbox.", mend()),
    };
    finding.exit_code = exit_code;
    finding.failed_setup.clone_from(&report.failed_setup);
    finding
}
