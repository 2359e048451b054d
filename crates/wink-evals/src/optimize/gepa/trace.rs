//! One run on a training sample, told in a bounded number of words.

use std::fmt::Write;

use serde_json::Value;
use wink_core::Message;
use wink_internal::text::text_of;
use wink_journal::Store;
use wink_runtime::{ReadError, StoredRun, list_descendants};

use crate::SampleResult;
use crate::plan::Job;
use crate::text::bounded;

const MAX_INPUT_BYTES: usize = 2 << 10;
const MAX_CALL_BYTES: usize = 400;
const MAX_TRACE_BYTES: usize = 4 << 10;
const MAX_OUTPUT_BYTES: usize = 1 << 10;
const MAX_FEEDBACK_BYTES: usize = 3 << 10;

/// What the agent was given, what it did, and how that was marked, in at most about 14 KiB.
pub(super) async fn example(
    store: &dyn Store,
    job: &Job<'_>,
    result: &SampleResult,
) -> Result<String, ReadError> {
    let run = StoredRun::load(store, &result.run).await?;
    let mut actions = calls(&run);
    for child in list_descendants(store, &result.run).await? {
        let name = child.child.as_deref().unwrap_or_default();
        let output = child
            .output
            .as_ref()
            .map(text_of)
            .or_else(|| child.error.as_ref().map(|it| it.to_string().into()));
        let calls = calls(&StoredRun::load_own(store, &child.id).await?);
        let output = output.unwrap_or_default();
        _ = writeln!(
            actions,
            "[{name}: {}]\n{calls}answered: {}",
            child.agent,
            bounded(&output, MAX_CALL_BYTES)
        );
    }
    let params =
        job.inputs.params.iter().map(|(name, value)| format!("{name}: {}", text_of(value)));
    let input = params.chain(job.inputs.message.clone()).collect::<Vec<_>>().join("\n");
    let text = |value: Option<&Value>| {
        value.filter(|it| !it.is_null()).map(text_of).unwrap_or_default().into_owned()
    };
    // A run that did not complete has no output, but what it was writing shows why.
    let last_reply =
        run.replies().iter().rfind(|it| it.step.is_some()).map(|it| it.reply.text().into());
    let verdict = if result.passed { "passed" } else { "failed" };
    let feedback = format!("{verdict}. {}", result.error.as_ref().unwrap_or(&result.reason));
    let parts = [
        ("Input", input, MAX_INPUT_BYTES),
        ("Actions", actions, MAX_TRACE_BYTES),
        ("Then it was told", corrections(&run), MAX_OUTPUT_BYTES),
        ("Changes", String::from_utf8_lossy(&run.changes().patch()).into_owned(), MAX_INPUT_BYTES),
        (
            if result.passed { "Output" } else { "Output, which failed" },
            text(run.summary().output.as_ref().or(last_reply.as_ref())),
            MAX_OUTPUT_BYTES,
        ),
        ("Expected output", text(Some(&job.sample.expected)), MAX_OUTPUT_BYTES),
        ("Feedback", feedback, MAX_FEEDBACK_BYTES),
    ];
    let mut example = String::new();
    for (label, text, max_bytes) in parts.iter().filter(|part| !part.1.trim().is_empty()) {
        // With its lines indented, nothing in it can pass for a heading or a fence of ours.
        let text = bounded(text.trim(), *max_bytes).replace('\n', "\n    ");
        _ = writeln!(example, "{label}: {text}");
    }
    Ok(example)
}

/// What the runtime told the model after its first message, as that a reply was cut off or a check failed.
fn corrections(run: &StoredRun) -> String {
    let later = run.transcript().iter().skip(1).filter_map(|message| match message {
        Message::User(content) => Some(content.text()),
        _ => None,
    });
    later.collect::<Vec<_>>().join("\n")
}

fn calls(run: &StoredRun) -> String {
    let mut lines = String::new();
    for stored in run.calls() {
        let arguments = bounded(&stored.call.arguments, MAX_CALL_BYTES);
        let verdict = if stored.ok { "gave" } else { "failed" };
        let result = stored.result.text();
        _ = writeln!(
            lines,
            "{} {arguments} {verdict}: {}",
            stored.call.name,
            bounded(&result, MAX_CALL_BYTES)
        );
    }
    lines
}
