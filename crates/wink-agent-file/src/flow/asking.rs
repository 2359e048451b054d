//! Stages that ask a person, in place of running an agent.

use std::collections::HashSet;

use serde_json::{Map, Value, json};
use wink_flow::{Flow, FlowError};
use wink_prompt::{Field, Question};

use crate::Result;
use crate::flow::document::Entry;
use crate::flow::graph::is_plain;
use crate::flow::inputs::Inputs;
use crate::flow::references::References;
use crate::flow::text::Piece;
use crate::values::Name;

// As for the questions of a model.
const MAX_OPTIONS: usize = 50;
const MAX_FIELDS: usize = 20;

pub(crate) enum Asking {
    /// With its fields, by name.
    Question(Wording, Vec<(String, Wording)>),
    Approval(Vec<Piece>),
}

/// The text of a question or of a field, and the answers to choose from.
pub(crate) struct Wording {
    text: Vec<Piece>,
    options: Vec<Vec<Piece>>,
}

impl Wording {
    fn new(text: &Name, options: &[Name], references: &mut References<'_>) -> Result<Self> {
        if let Some(extra) = options.get(MAX_OPTIONS) {
            let fault = format!("give at most {MAX_OPTIONS} options");
            return Err(references.source.error(extra.span(), fault));
        }
        let text = filled_in(text, references)?;
        let options = options.iter().map(|option| filled_in(option, references));
        Ok(Self { text, options: options.collect::<Result<_>>()? })
    }

    async fn fill(&self, inputs: &Inputs<'_>) -> Result<(String, Vec<String>), FlowError> {
        let mut options = Vec::new();
        for option in &self.options {
            options.push(inputs.fill(option).await?);
        }
        Ok((inputs.fill(&self.text).await?, options))
    }
}

/// Parses a text that a person must be able to read.
fn filled_in(text: &Name, references: &mut References<'_>) -> Result<Vec<Piece>> {
    if text.get_ref().trim().is_empty() {
        let fault = "this text is empty: write what the person is to read";
        return Err(references.source.error(text.span(), fault));
    }
    references.text(text)
}

impl Asking {
    pub(crate) fn approval(text: &Name, references: &mut References<'_>) -> Result<Self> {
        filled_in(text, references).map(Self::Approval)
    }

    pub(crate) fn question(
        text: &Name,
        entry: &Entry,
        references: &mut References<'_>,
    ) -> Result<Self> {
        let source = references.source;
        if let (Some(option), [_, ..]) = (entry.options.first(), &entry.fields[..]) {
            let fault = "a question has `options` or `fields`: move the options to a field";
            return Err(source.error(option.span(), fault));
        }
        if let Some(extra) = entry.fields.get(MAX_FIELDS) {
            return Err(
                source.error(extra.name.span(), format!("give at most {MAX_FIELDS} fields"))
            );
        }
        let mut names = HashSet::new();
        let mut fields = Vec::new();
        for field in &entry.fields {
            let name = field.name.get_ref();
            if !is_plain(name) || !names.insert(name) {
                let fault = "give each field its own name, of ASCII letters, digits, `_` and `-`";
                return Err(source.error(field.name.span(), fault));
            }
            let label = field.label.as_ref().unwrap_or(&field.name);
            fields.push((name.clone(), Wording::new(label, &field.options, references)?));
        }
        Ok(Self::Question(Wording::new(text, &entry.options, references)?, fields))
    }

    /// Gives the answer, which is null if a question is denied, and false if an approval is.
    pub(crate) async fn run(&self, flow: &Flow, inputs: &Inputs<'_>) -> Result<Value, FlowError> {
        let name = match inputs.round() {
            1 => inputs.stage.name.clone(),
            round => format!("{}.{round}", inputs.stage.name),
        };
        match self {
            Self::Approval(text) => {
                // With the runs that it comes after, an approval never holds for other work.
                let runs: Vec<_> =
                    inputs.after().iter().map(|it| it.summary().id.clone()).collect();
                let about = json!({"question": inputs.fill(text).await?, "after": runs});
                Ok(flow.approve(&name, about).await?.into())
            }
            Self::Question(wording, fields) => {
                let (text, options) = wording.fill(inputs).await?;
                let mut question = Question::new(text).with_options(options);
                for (name, wording) in fields {
                    let (label, options) = wording.fill(inputs).await?;
                    question = question.with_field(Field::new(name, label).with_options(options));
                }
                Ok(flow.ask(&name, question).await?.unwrap_or_default())
            }
        }
    }
}

/// The schema of the answer to what `entry` asks.
pub(crate) fn answer_schema(entry: &Entry) -> Value {
    let one_of = |options: &[Name]| {
        let options: Vec<_> = options.iter().map(Name::get_ref).collect();
        let are_known = !options.is_empty() && options.iter().all(|it| !it.contains('$'));
        json!({"type": "string", "enum": are_known.then_some(options)})
    };
    if entry.approve.is_some() {
        return json!({"type": "boolean"});
    }
    if entry.fields.is_empty() {
        return one_of(&entry.options);
    }
    let fields = entry.fields.iter().map(|it| (it.name.get_ref().clone(), one_of(&it.options)));
    json!({"properties": fields.collect::<Map<_, _>>(), "additionalProperties": false})
}
