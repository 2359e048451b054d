//! How a cast's terms were settled. Its contract carries this, and so each run of it journals it.

use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_internal::redact::shapes;

use super::{Draft, distinct};
use crate::Contract;

/// The key of a contract that holds them.
const KEY: &str = "answers";

/// A question that was settled before a run began.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Answer {
    /// What had to be settled.
    pub question: String,
    /// How it was.
    pub answer: String,
    /// Who answered, or what the default was inferred from.
    pub source: String,
    /// Whether it is a default, in place of anyone's answer.
    #[serde(default)]
    pub inferred: bool,
}

impl Answer {
    /// What `person` said.
    pub fn given(question: &str, answer: &str, person: &str) -> Self {
        let [question, answer, source] = [question, answer, person].map(shapes::redact);
        Self { question, answer, source, inferred: false }
    }

    /// A default that was inferred from `source`.
    pub fn inferred(question: &str, answer: &str, source: &str) -> Self {
        Self { inferred: true, ..Self::given(question, answer, source) }
    }
}

impl Contract {
    /// The same, recording how its terms were settled. The model is not told of that.
    #[must_use]
    pub fn with_answers(mut self, answers: &[Answer]) -> Self {
        self.facts.insert(KEY.to_owned(), json!(answers));
        self
    }

    /// How its terms were settled, if it [records that](Self::with_answers).
    pub fn answers(&self) -> Vec<Answer> {
        let listed = self.facts.get(KEY).and_then(|it| it.as_array()).into_iter().flatten();
        listed.filter_map(|answer| Answer::deserialize(answer).ok()).collect()
    }
}

impl Draft {
    /// Its type, checks and protected paths, each as `person` set it or as it was inferred, and the
    /// terms that the model added.
    pub fn answers(&self, person: &str) -> Vec<Answer> {
        const MODEL: &str = "the model's draft";
        const FILES: &str = "the project's files and the type of task";
        let contract = self.contract();
        let settled = |question: &str, answer: &str, is_given: bool, source: &str| {
            let answer = if answer.is_empty() { "none" } else { answer };
            match (self.is_trial, is_given) {
                (true, _) => Answer::inferred(question, answer, "the alternative that was taken"),
                (false, true) => Answer::given(question, answer, person),
                (false, false) => Answer::inferred(question, answer, source),
            }
        };
        let of_type = if self.suggested_type().is_some() { MODEL } else { "the task's words" };
        let commands = contract.verification.commands.iter();
        let commands: Vec<_> = commands.map(|check| format!("`{}`", check.command)).collect();
        let has_more = !distinct(&self.suggestion.more_checks).is_empty();
        let of_checks = if has_more { &format!("{FILES}, and {MODEL}") } else { FILES };
        let kept = [&contract.protected_paths[..], &contract.preserved_paths].concat().join(" ");
        let mut answers = vec![
            settled(
                "What type of task is it?",
                &contract.task_type,
                self.task_type.is_some(),
                of_type,
            ),
            settled(
                "Which checks prove it done?",
                &commands.join(", "),
                self.checks.is_some(),
                of_checks,
            ),
            settled("Which files may not change?", &kept, self.protected_paths.is_some(), FILES),
        ];
        let mut added = distinct(&self.suggestion.success_conditions);
        added.retain(|it| contract.success_conditions.iter().skip(1).any(|other| other == it));
        let lists = [
            ("What else must be true at the end?", &added, MODEL),
            ("What must not be done?", &contract.forbidden, MODEL),
            (
                "What are the risks?",
                &contract.risk,
                "the task's words and any draft of the model's",
            ),
        ];
        let lists = lists.into_iter().filter(|(_, items, _)| !items.is_empty());
        answers
            .extend(lists.map(|(ask, items, from)| Answer::inferred(ask, &items.join("; "), from)));
        answers
    }
}
