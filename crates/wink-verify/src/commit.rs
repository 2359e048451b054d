//! What a commit of a run's changes says, and what it must not have.

use serde_json::Value;
use wink_internal::redact::shapes::redact;
use wink_journal::Store;
use wink_runtime::{Status, StoredRun, list_descendants};

use crate::{Evidence, Result, VerifyError};

const MAX_SUBJECT_CHARS: usize = 72;
const MAX_PARAGRAPH_CHARS: usize = 4000;

/// What `run` was asked, what it answered, and which checks it passed, without secrets.
///
/// # Errors
///
/// Fails if the run's events are damaged.
pub fn commit_message(run: &StoredRun) -> Result<String> {
    let (summary, evidence) = (run.summary(), Evidence::of(run)?);
    let condition = evidence.contract.as_ref().and_then(|it| it.success_conditions.first());
    let task = run.params().get("task").and_then(Value::as_str).or(condition.map(String::as_str));
    let answer = summary.output.as_ref().map(|it| {
        it.as_str().or(it["summary"].as_str()).map_or_else(|| format!("{it:#}"), str::to_owned)
    });
    let [task, answer] = [task, answer.as_deref()].map(|text| plain(text.unwrap_or_default()));
    let fallback = format!("Apply the changes of {}", summary.agent);
    let first = [&task, &answer]
        .into_iter()
        .filter_map(|text| text.lines().next())
        .find(|line| line.contains(char::is_alphabetic))
        .unwrap_or(&fallback);
    let subject = subject(first);

    let checks = match evidence.verification() {
        Some(verification) => {
            let lines = verification.checks.iter().map(|check| {
                format!(
                    "\n- {}: {}",
                    plain(check.command.as_ref().unwrap_or(&check.name)),
                    check.status
                )
            });
            let lines: String = lines.collect();
            let before = verification.before.map(|before| format!("\nBefore the change: {before}"));
            let proof = evidence.proof.as_ref().map(|it| format!("\nProof: {}", it.verdict()));
            let more: String = before.into_iter().chain(proof).collect();
            format!("Verification: {}{lines}{more}", verification.result)
        }
        None if summary.status == Status::Completed => {
            "No contract verified these changes.".to_owned()
        }
        None => format!("The run did not complete: its status is `{}`.", summary.status),
    };
    let body = [task, answer]
        .into_iter()
        .filter(|it| !it.is_empty() && it.trim_end_matches('.') != subject);
    let trailer = format!("Wink-Run: {}\n", summary.id);
    Ok([subject.clone()]
        .into_iter()
        .chain(body)
        .chain([checks, trailer])
        .collect::<Vec<_>>()
        .join("\n\n"))
}

/// Tells whether a contract of `run`, or of a stage or helper of it, forbids a path. It is for
/// `wink_fs::Branch::concealing`.
///
/// # Errors
///
/// Fails if one of those runs cannot be read.
pub async fn forbidden_paths(
    store: &dyn Store,
    run: &StoredRun,
) -> Result<impl Fn(&str) -> bool + Send + Sync + use<>> {
    let id = &run.summary().id;
    let unread = |cause| VerifyError::new(format!("run {id}"), cause);
    let mut contracts = Vec::from_iter(Evidence::of(run)?.contract);
    for child in list_descendants(store, id).await.map_err(unread)? {
        contracts.extend(
            Evidence::of(&StoredRun::load_own(store, &child.id).await.map_err(unread)?)?.contract,
        );
    }
    let rules = contracts.iter().map(crate::Contract::concealed).collect::<Result<Vec<_>>>()?;
    Ok(move |path: &str| rules.iter().any(|it| !it.allows(path)))
}

/// `text` with no secret, and nothing that a terminal would obey.
fn plain(text: &str) -> String {
    let hidden = redact(text);
    let shown = hidden.trim().chars().filter(|c| !c.is_control() || "\n\t".contains(*c));
    shown.take(MAX_PARAGRAPH_CHARS).collect()
}

/// The first sentence of `line`, or as many of its words as fit.
fn subject(line: &str) -> String {
    let sentence = line.split(". ").next().unwrap_or(line).trim_end_matches('.');
    if sentence.chars().count() <= MAX_SUBJECT_CHARS {
        return sentence.to_owned();
    }
    let start: String = sentence.chars().take(MAX_SUBJECT_CHARS - 3).collect();
    format!("{}...", start.rsplit_once(' ').map_or(&*start, |(words, _)| words))
}
