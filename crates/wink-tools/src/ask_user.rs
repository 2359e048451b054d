//! The tool with which a model asks a person. A policy puts the question, and the tool only hands
//! on the answer, so nothing is running while the run waits.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use wink_core::Effect;
use wink_prompt::{Ask, Denial, Field, Policy, Proposal, Question, Toolset, tool};

use crate::schema::terse;

const MAX_OPTIONS: usize = 50;
const MAX_FIELDS: usize = 20;

/// `ask_user`, which takes a question and, optionally, options or the fields of a form.
pub fn ask_user() -> Toolset {
    let about = "Ask the user, and wait for the answer. Give `options` to choose from, or \
                 `fields` for a small form.";
    let ask = tool("ask_user", about, async |_: Arguments, context| match context.answer() {
        Some(Value::String(text)) => Ok(text.clone()),
        Some(form) => Ok(form.to_string()),
        None => Err("Nobody can be asked here. Go on without an answer.".into()),
    });
    let ask = ask.with_effect(Effect::Transactional);
    Toolset::new().accepts_overrides(false).tool(ask).policy(Asks)
}

#[derive(Deserialize, JsonSchema)]
#[schemars(transform = terse)]
struct Arguments {
    question: String,
    #[serde(default)]
    options: Vec<String>,
    #[serde(default)]
    fields: Vec<FormField>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(inline, transform = terse)]
struct FormField {
    name: String,
    #[serde(default)]
    label: String,
    #[serde(default)]
    options: Vec<String>,
}

struct Asks;

impl Policy for Asks {
    fn check(&self, call: &Proposal<'_>) -> Result<(), Denial> {
        let Arguments { question, options, fields } = Arguments::deserialize(call.arguments)?;
        let names: HashSet<_> = fields.iter().map(|field| &field.name).collect();
        let mut lists = fields.iter().map(|field| &field.options).chain([&options]);
        let (reason, remedy) = if question.trim().is_empty() {
            ("the question is empty", "Say what you need to know.".to_owned())
        } else if !options.is_empty() && !fields.is_empty() {
            ("there are both options and fields", "Give the options to a field.".to_owned())
        } else if names.len() < fields.len() {
            ("two fields have one name", "Rename one.".to_owned())
        } else if fields.len() > MAX_FIELDS || lists.any(|list| list.len() > MAX_OPTIONS) {
            (
                "that is too much to ask",
                format!("Use at most {MAX_FIELDS} fields and {MAX_OPTIONS} options."),
            )
        } else {
            return Ok(());
        };
        Err(Denial::new(reason, remedy))
    }

    fn ask(&self, call: &Proposal<'_>) -> Option<Ask> {
        self.check(call).ok()?;
        let Arguments { question, options, fields } =
            Arguments::deserialize(call.arguments).ok()?;
        let fields = fields.into_iter().map(|FormField { name, label, options }| {
            let label = if label.is_empty() { name.clone() } else { label };
            Field::new(name, label).with_options(options)
        });
        Some(Ask::Question(
            fields.fold(Question::new(question).with_options(options), Question::with_field),
        ))
    }
}
