//! What is said when a run ends: its result, and the command that continues it.

use std::time::Duration;

use serde_json::Value;
use wink_agents::Limits;
use wink_agents::RunId;
use wink_agents::fs::ChangeSet;
use wink_agents::runtime::StoredRun;
use wink_agents::runtime::{DeferredCall, Outcome};
use wink_agents::runtime::{ErrorDetail, ErrorKind, Pending, RunKind, Status, Summary};
use wink_agents::verify::Verification;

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
    if summary.error_detail() == Some(ErrorDetail::NoAttemptPassed) {
        let [show, diff] = ["show", "diff"].map(|verb| global.command(format_args!("{verb} ID")));
        return logging::advice(format!("look into an attempt with {show} and {diff}"));
    }
    let message = match summary.error_detail() {
        Some(ErrorDetail::Changed) => " --accept-changes",
        Some(ErrorDetail::DeadlineAt) => " --deadline-at TIME",
        _ if summary.is_resumable() => "",
        _ => " --message TEXT",
    };
    let flags = higher_limits(summary, limits) + message;
    let resume = global.command(format_args!("resume {}{flags}", summary.id));
    let condition = match summary.error.as_ref().map(|error| error.kind) {
        _ if !summary.pending.is_empty() => "then ",
        _ if summary.error_detail() == Some(ErrorDetail::DailyLimit) => "once the day has room, ",
        _ if summary.error_detail() == Some(ErrorDetail::WorkBlocked) => "once that is put right, ",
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

pub(crate) fn list_pending(summary: &Summary, global: &Global) {
    for request in &summary.pending {
        // Logs hold no arguments.
        if global.log_format == crate::args::LogFormat::Text {
            logging::advice(described(request));
        }
        logging::advice(remedies(request, summary, global));
    }
}

/// Says how to see and apply what a run has staged and queued.
pub(crate) fn mention_outcome(outcome: &Outcome<Value>, global: &Global) {
    let calls = outcome.state().slice::<DeferredCall>().len();
    mention_changes(outcome.summary(), &outcome.workspace().staged(), calls, global);
}

/// The same, for a run that has been read from the store.
pub(crate) fn mention_stored(run: &StoredRun, global: &Global) {
    mention_changes(run.summary(), run.changes(), run.deferred_calls().len(), global);
}

fn mention_changes(summary: &Summary, staged: &ChangeSet, call_count: usize, global: &Global) {
    let Summary { id, status, .. } = summary;
    let command = |verb| global.command(format_args!("{verb} {id}"));
    let count = staged.files().len();
    let files = counted(count, "file");
    match (count, global.keeps_runs()) {
        (0, _) => {}
        (_, true) => note(format_args!(
            "staged changes to {files}: see them with {}, and write them with {}",
            command("diff"),
            command("apply")
        )),
        (_, false) => {
            note(format_args!("changes to {files} are dropped, as `memory` keeps nothing"));
        }
    }
    let calls = counted(call_count, "deferred call");
    match (call_count, global.keeps_runs()) {
        (1.., true) if *status == Status::Completed => note(format_args!(
            "it has {calls}: see them with {}, and perform what is queued with {}",
            command("show"),
            command("apply")
        )),
        (1.., true) => note(format_args!("it has {calls}, withheld unless the run completes")),
        (1.., false) => note(format_args!("dropped {calls}, as `memory` keeps nothing")),
        _ => {}
    }
}

/// The commands that settle `request`.
pub(crate) fn remedies(request: &Pending, summary: &Summary, global: &Global) -> String {
    let words = decision_words(request, &summary.id, summary.pending.len() > 1);
    let [consent, refusal] = words.map(|words| global.command(words));
    let lead = if request.question.is_some() { "answer" } else { "allow it" };
    format!("{lead} with {consent}, or refuse with {refusal}")
}

/// The arguments of the command that consents to `request`, which waits in `run`, and of the one that
/// refuses it.
pub(crate) fn decision_words(request: &Pending, run: &RunId, names_call: bool) -> [String; 2] {
    let call = if names_call { format!(" --call {}", request.id) } else { String::new() };
    let consent = match &request.question {
        None => format!("approve {run}{call}"),
        Some(question) if question.fields.is_empty() => format!("answer {run} TEXT{call}"),
        Some(_) => format!("answer {run} JSON{call}"),
    };
    [consent, format!("deny {run}{call}")]
}

/// Flags that allow twice what was spent, for each limit that the run has reached.
fn higher_limits(summary: &Summary, limits: &Limits) -> String {
    let Summary { steps, child_steps, working_ms, .. } = summary;
    let usage = summary.usage + summary.estimated_usage;
    let has_expired = summary
        .error
        .as_ref()
        .is_some_and(|it| it.kind == ErrorKind::Deadline && it.detail.is_none());
    let seconds = Duration::from_millis(*working_ms).as_secs() + 1;
    let tallied = [
        ("max-steps", limits.max_steps.map(u64::from), u64::from(steps + child_steps)),
        ("max-total-tokens", limits.max_total_tokens, usage.total()),
        ("max-input-tokens", limits.max_input_tokens, usage.total_input()),
        ("max-output-tokens", limits.max_output_tokens, usage.output_tokens),
        ("deadline-seconds", limits.deadline.and(has_expired.then_some(0)), seconds),
    ];
    let reached =
        tallied.into_iter().filter(|(_, limit, spent)| limit.is_some_and(|n| *spent >= n));
    let mut flags: Vec<_> =
        reached.map(|(flag, _, spent)| format!(" --{flag} {}", spent.saturating_mul(2))).collect();
    // A run stops short of its limit on cost, so that is the one if no other was reached.
    let is_short = flags.is_empty()
        && summary
            .error
            .as_ref()
            .is_some_and(|it| it.kind == ErrorKind::Budget && it.detail.is_none());
    let cost =
        summary.cost_usd.zip(limits.max_cost_usd).filter(|(usd, limit)| is_short || usd >= limit);
    flags.extend(
        cost.map(|(usd, limit)| format!(" --max-cost-usd {:.2}", usd.max(limit) * 2.0 + 0.01)),
    );
    flags.concat()
}

/// Text as it is, and other output as indented JSON.
pub(crate) fn output_text(output: &Value) -> String {
    output.as_str().map_or_else(|| format!("{output:#}"), str::to_owned)
}
