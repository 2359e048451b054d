//! `wink show`.

use serde::Deserialize;
use serde_json::{Value, json};
use wink_agents::launch::{LaunchError, Queued, json};
use wink_agents::runtime::{Decision, ReadError, RecordedDecision, Status, StoredCall, StoredRun};
use wink_agents::tools::Step;
use wink_agents::verify::Evidence;
use wink_agents::{Message, ReplyPart, RunId};

use super::changes;
use super::reports::StoredReport;
use crate::Result;
use crate::args::{Global, ShowArgs};
use crate::asking::{described, indented};
use crate::ending::{output_text, remedies};
use crate::queues::describe;
use crate::terminal::{self, columns, date, preview};

pub(super) async fn show(args: &ShowArgs, global: &Global) -> Result<()> {
    let backend = global.launcher().open_existing()?;
    let stored = match global.launcher().summary(&args.id).await {
        Err(LaunchError::Read(ReadError::NotARun { kind, .. })) => {
            return StoredReport::load(&backend.store, &args.id, &kind).await?.print(global);
        }
        stored => stored?,
    };
    let queued = global.launcher().queued(&args.id, stored.as_ref().map(|run| &*run.agent)).await?;
    if let (None, Some(queued)) = (stored, &queued) {
        return show_unstarted(&args.id, queued, global);
    }
    let run = global.load(&args.id).await?;
    let mut object = json::run(&backend.store, &run, queued.as_ref()).await?;
    if args.state {
        object["state"] = global.launcher().state(&run)?.into();
    }
    if global.json {
        if args.transcript {
            object["transcript"] = json!(run.transcript());
        }
        return terminal::json(&object);
    }
    let summary = run.summary();
    let evidence = Evidence::of(&run)?;
    let verification = evidence.verification();
    let deferred = run.deferred(&backend.store).await?;

    let mut facts = facts(&run);
    facts.extend(queued.iter().map(|queued| ("request", describe(queued, global))));
    for (label, field, between) in [("parents", "ancestors", " < "), ("children", "children", ", ")]
    {
        let ids: Vec<_> =
            object[field].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        facts.extend((!ids.is_empty()).then(|| (label, ids.join(between))));
    }
    let facts: Vec<_> = facts.into_iter().map(|(label, text)| [label.to_owned(), text]).collect();

    let calls = run.calls().iter().flat_map(|StoredCall { step, call, ok, result, .. }| {
        let name = preview(&call.name, 64);
        let verdict = if *ok { "ok" } else { "failed" };
        [
            format!("step {step}: {name} {}", preview(&call.arguments, 100)),
            format!("  {verdict}: {}", preview(&result.text(), 100)),
        ]
    });
    let staged = run.changes().files().map(changes::described);
    let pending = summary.pending.iter();
    let pending =
        pending.flat_map(|request| [described(request), remedies(request, summary, global)]);
    let is_decided = summary.status == Status::Waiting && summary.pending.is_empty();
    let pending = pending.chain((is_decided && queued.is_none()).then(|| {
        let resume = global.command(format_args!("resume {}", summary.id));
        format!("every call is decided: continue with {resume}")
    }));
    let transcript = run.transcript().iter().filter(|_| args.transcript).flat_map(message_lines);
    let plan = Vec::<Step>::deserialize(&object["plan"])?;
    let slices = object["state"].as_object().into_iter().flatten();
    let slices =
        slices.map(|(name, items)| format!("{name}:\n{}", indented(&format!("{items:#}"))));
    let parts: [(_, Vec<_>); 11] = [
        ("Transcript", transcript.collect()),
        ("State", slices.collect()),
        ("Plan", plan.iter().map(ToString::to_string).collect()),
        ("Calls", calls.collect()),
        ("Staged", staged.collect()),
        ("Deferred", deferred.iter().map(super::deferred::described).collect()),
        ("Verification", verification.iter().map(ToString::to_string).collect()),
        ("Proof", evidence.proof.iter().map(ToString::to_string).collect()),
        ("Decisions", run.decision_log().iter().map(decision_line).collect()),
        ("Pending", pending.collect()),
        (
            if summary.cut_short.is_some() { "Output (forced)" } else { "Output" },
            summary.output.iter().map(output_text).collect(),
        ),
    ];
    let parts = parts.into_iter().filter(|(_, lines)| !lines.is_empty());
    let parts =
        parts.flat_map(|(title, lines)| std::iter::once(format!("\n{title}:")).chain(lines));
    terminal::report(columns(&facts).into_iter().chain(parts))
}

fn show_unstarted(id: &RunId, queued: &Queued, global: &Global) -> Result<()> {
    let status = if queued.is_dead() { "dead" } else { "queued" };
    if global.json {
        return terminal::json(&json::queued(id, queued));
    }
    let facts = [
        ["run", id.as_str()],
        ["status", status],
        ["agent", &queued.agent],
        ["submitted", &date(queued.message.sent_at)],
        ["request", &describe(queued, global)],
    ]
    .map(|row| row.map(str::to_owned));
    terminal::report(columns(&facts))
}

fn facts(run: &StoredRun) -> Vec<(&'static str, String)> {
    let summary = run.summary();
    let usage = summary.usage;
    let seconds = std::time::Duration::from_millis(summary.working_ms).as_secs_f64();
    let mut facts = vec![
        ("run", summary.id.to_string()),
        ("status", summary.status.to_string()),
        ("agent", summary.agent.clone()),
        ("model", summary.model.clone()),
        ("started", format!("{}, and worked for {seconds:.1} s", date(summary.started_at))),
        ("steps", summary.steps.to_string()),
        ("tokens", format!("{} in, {} out", usage.total_input(), usage.output_tokens)),
    ];
    #[cfg(feature = "serve")]
    facts.extend(wink_agents::delivery::Delivered::of(run).map(|it| ("delivery", it.to_string())));
    let models = step_models(run);
    if models.iter().any(|model| *model != summary.model) {
        let mut first = 1;
        for same in models.chunk_by(|a, b| a == b) {
            let last = first + same.len() - 1;
            let steps = if last == first {
                format!("step {first}")
            } else {
                format!("steps {first} to {last}")
            };
            facts.push(("served by", format!("{}: {steps}", preview(same[0], 80))));
            first = last + 1;
        }
    }
    let of_children = ("of children", format!("{} more steps", summary.child_steps));
    facts.extend((summary.child_steps > 0).then_some(of_children));
    facts.extend(summary.winner.iter().map(|winner| ("winner", winner.to_string())));
    facts.retain(|(_, text)| !text.is_empty());
    let experiment = run.labels().get("experiment").and_then(|label| label["name"].as_str());
    facts.extend(experiment.map(|name| ("experiment", preview(name, 80))));
    for (name, value) in run.params() {
        facts.push(("param", format!("{name}={}", preview(&output_text(value), 80))));
    }
    facts.extend(summary.cost_usd.map(|usd| ("cost", format!("${usd:.4}"))));
    let mounts = run.origin().mounts().iter();
    facts.extend(mounts.map(|m| ("mount", format!("{} at /{}", m.host_path().display(), m.at()))));
    facts.extend(run.in_doubt().map(|call| {
        let arguments = preview(&call.arguments, 100);
        ("in doubt", format!("{} {arguments} started, and its outcome is unknown", call.name))
    }));
    facts.extend(summary.error.iter().map(|error| ("error", error.to_string())));
    facts
}

/// The model that served each step.
fn step_models(run: &StoredRun) -> Vec<&str> {
    run.replies().iter().filter(|it| it.step.is_some()).map(|it| it.model.as_str()).collect()
}

fn decision_line(RecordedDecision { request, decision, by, at, .. }: &RecordedDecision) -> String {
    let done = match decision {
        Decision::Deny(_) => "denied",
        Decision::DenyTool(_) => "denied for the run",
        Decision::Answer(_) => "answered",
        _ => "approved",
    };
    let by = by.as_ref().map(|name| format!(" by {}", preview(name, 64))).unwrap_or_default();
    format!("{} was {done}{by} at {}", preview(&request.tool, 64), date(*at))
}

fn message_lines(message: &Message) -> Vec<String> {
    let said = |who: &str, text: &str| format!("{who}:\n{}", indented(text));
    match message {
        Message::User(content) => vec![said("user", &content.text())],
        Message::Tool(result) => {
            vec![said(if result.is_error { "failure" } else { "result" }, &result.content.text())]
        }
        Message::Assistant(parts) => {
            let shown = parts.iter().filter_map(|part| match part {
                ReplyPart::Text(text) => Some(said("model", text)),
                ReplyPart::Call(call) => {
                    Some(said(&format!("call of {}", preview(&call.name, 64)), &call.arguments))
                }
                _ => None,
            });
            shown.collect()
        }
        _ => Vec::new(),
    }
}
