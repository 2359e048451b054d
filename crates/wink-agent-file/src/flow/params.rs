//! The params that a flow is given, and those that it gives to its stages.
//!
//! What a stage's schema would refuse is refused as early as the value is known.

use std::sync::Arc;

use serde_json::{Value, json};
use wink_prompt::PromptBuilder;

use crate::flow::document::FlowDocument;
use crate::flow::plan::{Action, Plan};
use crate::flow::references::References;
use crate::flow::text::{Piece, Reference, Template};
use crate::params::ParamSchema;
use crate::source::Source;
use crate::values::{Spanned, to_json};
use crate::{Result, StageFile};

/// What a stage gives to one param of its agent.
pub(crate) struct StageParam {
    pub(crate) name: String,
    pub(crate) template: Template,
    schema: Option<Arc<ParamSchema>>,
}

impl StageParam {
    pub(crate) fn new(
        name: String,
        value: &Spanned<toml::Value>,
        stage: &StageFile,
        references: &mut References<'_>,
    ) -> Result<Self> {
        let parse = |text: &str| references.text_at(text, value.span());
        let template = Template::new(to_json(value.get_ref()), parse)?;
        let declared = stage.file.document.params.get(name.as_str());
        let schema = declared.map(|it| it.schema(&name, &stage.file.source)).transpose()?;
        let param = Self { name, template, schema: schema.flatten().map(Arc::new) };
        if let Some((schema, constant)) = param.schema.as_ref().zip(param.constant()) {
            schema.check(&schema.convert(constant)).map_err(|fault| {
                let file = stage.path.display();
                let fault = format!("`{}` does not fit its schema in {file}: {fault}", param.name);
                references.source.error(value.span(), fault + "; correct the value")
            })?;
        }
        Ok(param)
    }

    /// `filled`, which is its template with values in it, as the agent takes it.
    pub(crate) fn typed(&self, filled: Value) -> Value {
        self.schema.iter().fold(filled, |value, schema| schema.convert(value))
    }

    /// Its value, if that refers to nothing.
    fn constant(&self) -> Option<Value> {
        let mut value = self.template.value.clone();
        for (pointer, pieces) in &self.template.texts {
            let plain = pieces.iter().map(|piece| match piece {
                Piece::Plain(text) => Some(text.as_str()),
                Piece::Reference(_) => None,
            });
            *value.pointer_mut(pointer)? = plain.collect::<Option<String>>()?.into();
        }
        Some(value)
    }

    /// The flow's param that is its whole value, if one is.
    fn passed_param(&self) -> Option<&str> {
        let [(pointer, pieces)] = &self.template.texts[..] else { return None };
        match &pieces[..] {
            [Piece::Reference(Reference::Param(name))] if pointer.is_empty() => Some(name),
            _ => None,
        }
    }
}

/// Declares the flow's params. One that a stage is sure to be given must also fit that stage's schema.
pub(crate) fn declare(
    mut prompt: PromptBuilder,
    flow: &FlowDocument,
    plan: &Plan,
    source: &Source,
) -> Result<PromptBuilder> {
    for name in plan.params.keys() {
        prompt = match flow.params.get(name.as_str()) {
            Some(param) => param.declare(prompt, name, source)?,
            None => prompt.param(name),
        };
    }
    for stage in plan.stages.iter().filter(|stage| stage.when.is_none()) {
        let Action::Run(run) = &stage.action else { continue };
        for param in &run.params {
            let (Some(name), Some(schema)) = (param.passed_param(), param.schema.clone()) else {
                continue;
            };
            let place = format!("as the param `{}` of stage `{}`", param.name, stage.name);
            let check = move |value: &Value| {
                let checked = schema.check(&schema.convert(value.clone()));
                checked.map_err(|fault| format!("{place}, {fault}"))
            };
            if let Some(declared) = flow.params.get(name) {
                declared.check_default(name, &check, source)?;
            }
            prompt = prompt.checked_param(name, json!({}), check);
        }
    }
    Ok(prompt)
}
