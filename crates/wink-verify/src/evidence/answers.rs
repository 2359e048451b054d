//! What was asked before and during a run, what was answered, and by whom.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use wink_internal::redact::{MASK, Redactor, shapes};
use wink_internal::text::text_of;
use wink_runtime::{Decision, Pending, RecordedDecision};

use super::Evidence;
use crate::words::{bullets, excerpt, headed};
use crate::{Answer, files};

const MAX_TEXT_CHARS: usize = 2000;
const MAX_ARGUMENT_CHARS: usize = 300;

impl Evidence {
    /// The text of `answers.md`.
    pub(super) fn answers(&self) -> String {
        let before = self.contract.as_ref().map(crate::Contract::answers).unwrap_or_default();
        let (inferred, given): (Vec<_>, Vec<_>) = before.iter().partition(|it| it.inferred);
        let entry = |it: &Answer| {
            let source = if it.inferred { "Inferred from" } else { "Decided by" };
            format!("{}\nAnswer: {}\n{source}: {}", it.question, it.answer, it.source)
        };
        headed([
            ("## Before the run\n", bullets(given.into_iter().map(entry))),
            ("## Inferred defaults\n", bullets(inferred.into_iter().map(entry))),
            ("## During the run\n", bullets(self.decisions.iter().map(decided))),
            ("## Not answered yet\n", bullets(self.summary.pending.iter().map(asked))),
        ])
    }
}

/// Adds to `secrets` the answers among `decisions` that are masked, since later work may repeat them.
pub(super) fn add_secrets(secrets: &mut Redactor, decisions: &[RecordedDecision]) {
    for RecordedDecision { request, decision, .. } in decisions {
        let Decision::Answer(answer) = decision else { continue };
        for place in secret_places(request) {
            let secret = text_of(place.map_or(answer, |field| &answer[field]));
            secrets.add(&secret);
            // As it stands in a text that has been put on one line.
            secrets.add(&secret.split_whitespace().collect::<Vec<_>>().join(" "));
        }
    }
}

fn decided(RecordedDecision { request, decision, by, at, .. }: &RecordedDecision) -> String {
    let answer = match decision {
        Decision::Allow => "allowed".to_owned(),
        Decision::AllowTool => "allowed for the rest of the run".to_owned(),
        Decision::AllowWith(edited) => {
            format!("allowed with {}", shown(edited, MAX_ARGUMENT_CHARS))
        }
        Decision::Deny(reason) if reason.trim().is_empty() => "denied".to_owned(),
        Decision::Deny(reason) => format!("denied: {}", excerpt(reason, MAX_TEXT_CHARS)),
        Decision::DenyTool(reason) => {
            format!("denied for the rest of the run. {}", excerpt(reason, MAX_TEXT_CHARS))
        }
        Decision::Answer(_) if !secret_places(request).is_empty() => MASK.to_owned(),
        Decision::Answer(answer) => shown(answer, MAX_TEXT_CHARS),
        other => shown(&json!(other), MAX_TEXT_CHARS),
    };
    let by = by.as_deref().unwrap_or("someone who is not named");
    format!("{}\nAnswer: {answer}\nDecided by: {by}, at {}", asked(request), files::date(*at))
}

fn asked(request: &Pending) -> String {
    let who = request.run.as_ref().map_or("the agent".to_owned(), |run| format!("run {run}"));
    format!("{}\nAsked by: {who}, in step {}", question(request), request.step)
}

/// What `request` asks, on one line.
pub(super) fn question(request: &Pending) -> String {
    if let Some(question) = &request.question {
        let options = &question.options;
        let options = (!options.is_empty()).then(|| format!(" ({})", options.join(", ")));
        excerpt(&(question.text.clone() + &options.unwrap_or_default()), MAX_TEXT_CHARS)
    } else {
        let arguments = shown(&request.arguments, MAX_ARGUMENT_CHARS);
        format!("May `{}` run, with {arguments}?", request.tool)
    }
}

/// The fields in which `request` asks for a secret, with `None` for its whole answer. A password that is
/// typed on its own has no shape to know it by, so this goes by the question.
fn secret_places(request: &Pending) -> Vec<Option<&str>> {
    static WORDS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let words =
            r"pass(word|phrase|code)s?|secrets?|token|credentials?|(api|access|private).?keys?";
        Regex::new(&format!(r"(?i)(\b|_)({words})(\b|_)")).ok()
    });
    let asks = |text: &str| WORDS.iter().any(|words| words.is_match(text));
    let Some(question) = request.question.as_ref().filter(|it| it.options.is_empty()) else {
        return Vec::new();
    };
    let open = question.fields.iter().filter(|field| field.options.is_empty());
    let mut fields: Vec<_> = open.clone().filter(|it| asks(&it.name) || asks(&it.label)).collect();
    if fields.is_empty() && asks(&question.text) {
        if question.fields.is_empty() {
            return vec![None];
        }
        fields = open.collect();
    }
    fields.into_iter().map(|field| Some(field.name.as_str())).collect()
}

fn shown(value: &Value, chars: usize) -> String {
    excerpt(&text_of(&shapes::redact_json(value.clone())), chars)
}
