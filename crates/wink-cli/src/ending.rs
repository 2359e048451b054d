//! What is said when a run ends: its result, and the command that continues it.

use std::time::Duration;

use serde_json::Value;
use wink_agents::fs::ChangeSet;
use wink_agents::runtime::{ErrorDetail, ErrorKind, Pending, RunKind, Status, Summary};
use wink_agents::verify::Verification;
use wink_agents::{Limits, RunId};

use crate::args::Global;
use crate::asking::described;
use crate::exit::Exit;
use crate::terminal::{counted, note};
use crate::{Result, logging, terminal};

/// Prints the result of a run that ended under `limits`, and any verification of its contract.
pub(crate) fn report(
    summary: &Summary,
    verification: Option<Verification>,
    limits: &Limits,
    global: &Global,
) -> Result<Exit> {
    if let Some(deadline) = limits.deadline {
        crate::output::give_up_after(
            deadline.saturating_sub(Duration::from_millis(summary.working_ms)),
        );
    }
    explain(summary);
    advise(summary, limits, global);
    match verification.filter(|_| global.json) {
        Some(verification) => {
            let mut object = serde_json::to_value(summary)?;
            object["verification"] = serde_json::to_value(verification)?;
            terminal::json(&object)?;
        }
        None => result(summary, global)?,
    }
    Ok(summary.status.into())
}

pub(crate) fn result(summary: &Summary, global: &Global) -> Result<()> {
    if global.json {
        return terminal::json(summary);
    }
    summary.output.iter().try_for_each(|output| terminal::result(output_text(output) + "\n"))
}

/// Says why a run did not complete.
pub(crate) fn explain(summary: &Summary) {
    if summary.status == Status::Completed && summary.cut_short.is_some() {
        logging::warning(
            "the answer was forced, since the model was getting nowhere: the work may be unfinished",
        );
    }
    if let Some(error) = summary.error.as_ref().filter(|error| error.kind != ErrorKind::Waiting) {
        logging::error(&error.message);
    }
}

/// Says how a run goes on, however quiet the command is.
pub(crate) fn advise(summary: &Summary, limits: &Limits, global: &Global) {
    if summary.status == Status::Completed {
        return;
    }
    if !global.keeps_runs() {
        return logging::advice("the run cannot be continued, as the store `memory` keeps nothing");
    }
    list_pending(summary, global);
    if summary.kind == RunKind::Served {
        let lead = if summary.pending.is_empty() { "" } else { "then " };
        let flags = higher_limits(summary, limits);
        let again = global.command(format_args!("mcp AGENT --id {}{flags}", summary.id));
        return logging::advice(match summary.status {
            Status::Waiting => {
                format!(
                    "{lead}have the client repeat its call; if its server has ended, use {again}"
                )
            }
            _ => format!("continue with {again}"),
        });
    }
    let message = match summary.error_detail() {
        Some(ErrorDetail::Changed) => " --accept-changes",
        _ if summary.is_resumable() => "",
        _ => " --message TEXT",
    };
    let flags = higher_limits(summary, limits) + message;
    let resume = global.command(format_args!("resume {}{flags}", summary.id));
    let condition = match summary.error.as_ref().map(|error| error.kind) {
        _ if !summary.pending.is_empty() => "then ",
        Some(ErrorKind::Store) => "once the store is there and can be written, ",
        Some(ErrorKind::Cancelled) => {
            "its work and decisions are kept, but it goes no further unless you "
        }
        _ => "",
    };
    logging::advice(format!("{condition}continue with {resume}"));
}

/// As [`advise`], for a run that waits and whose request is queued.
pub(crate) fn advise_queued(summary: &Summary, global: &Global) {
    list_pending(summary, global);
    let lead = if summary.pending.is_empty() { "it is queued again, and" } else { "then" };
    logging::advice(format!("{lead} a worker goes on with it"));
}

fn list_pending(summary: &Summary, global: &Global) {
    for request in &summary.pending {
        // Logs hold no arguments.
        if global.log_format == crate::args::LogFormat::Text {
            logging::advice(described(request));
        }
        logging::advice(remedies(request, summary, global));
    }
}

/// Says how to see and write what a run has staged.
pub(crate) fn mention_changes(id: &RunId, staged: &ChangeSet, global: &Global) {
    let count = staged.files().len();
    let files = counted(count, "file");
    let [diff, apply] = ["diff", "apply"].map(|verb| global.command(format_args!("{verb} {id}")));
    match (count, global.keeps_runs()) {
        (0, _) => {}
        (_, true) => note(format_args!(
            "staged changes to {files}: see them with {diff}, and write them with {apply}"
        )),
        (_, false) => {
            note(format_args!("changes to {files} are dropped, as `memory` keeps nothing"));
        }
    }
}

/// The commands that settle `request`.
pub(crate) fn remedies(request: &Pending, summary: &Summary, global: &Global) -> String {
    let call =
        if summary.pending.len() > 1 { format!(" --call {}", request.id) } else { String::new() };
    let command = |verb, rest| global.command(format_args!("{verb} {}{rest}{call}", summary.id));
    let consent = match &request.question {
        None => format!("allow it with {}", command("approve", "")),
        Some(question) if question.fields.is_empty() => {
            format!("answer with {}", command("answer", " TEXT"))
        }
        Some(_) => format!("answer with {}", command("answer", " JSON")),
    };
    format!("{consent}, or refuse with {}", command("deny", ""))
}

/// Flags that allow twice what was spent, for each limit that the run has reached.
fn higher_limits(summary: &Summary, limits: &Limits) -> String {
    let Summary { steps, child_steps, working_ms, .. } = summary;
    let usage = summary.usage + summary.estimated_usage;
    let has_expired = summary.error.as_ref().is_some_and(|error| error.kind == ErrorKind::Deadline);
    let seconds = Duration::from_millis(*working_ms).as_secs() + 1;
    let tallied = [
        ("max-steps", limits.max_steps.map(u64::from), u64::from(steps + child_steps)),
        ("max-total-tokens", limits.max_total_tokens, usage.total()),
        ("max-input-tokens", limits.max_input_tokens, usage.total_input()),
        ("max-output-tokens", limits.max_output_tokens, usage.output_tokens),
        ("deadline-seconds", has_expired.then_some(0), seconds),
    ];
    let reached =
        tallied.into_iter().filter(|(_, limit, spent)| limit.is_some_and(|n| *spent >= n));
    let flags = reached.map(|(flag, _, spent)| format!(" --{flag} {}", spent.saturating_mul(2)));
    let cost =
        summary.cost_usd.filter(|usd| limits.max_cost_usd.is_some_and(|limit| *usd >= limit));
    flags.chain(cost.map(|usd| format!(" --max-cost-usd {:.2}", usd * 2.0 + 0.01))).collect()
}

/// Text as it is, and other output as indented JSON.
pub(crate) fn output_text(output: &Value) -> String {
    output.as_str().map_or_else(|| format!("{output:#}"), str::to_owned)
}
