//! From an agent file's keys to an agent, and from the agent's mistakes back to lines.

use serde_json::Value;
use wink_core::Limits;
use wink_prompt::{BuildError, Output, Prompt, Section};
use wink_runtime::{Agent, SchemaError};

use super::FileError;
use super::format::{self, Document};
use super::source::Source;
use super::tools::Catalogue;

pub(super) fn agent(document: &Document, source: &Source) -> Result<Agent<Value>, FileError> {
    let mut builder = Prompt::builder(document.ns.get_ref(), document.key.get_ref());
    for (name, param) in &document.params {
        builder = match &param.default {
            Some(default) => builder.param_or(name.get_ref(), to_json(default)),
            None => builder.param(name.get_ref()),
        };
    }
    if let Some(message) = &document.message {
        builder = builder.message(message.get_ref());
    }
    let catalogue = Catalogue::new(document, source)?;
    for entry in &document.sections {
        builder = builder.section(section(entry, &catalogue, source)?);
    }
    let prompt = builder.output_with(output(document, source)?).build();
    let prompt = prompt.map_err(|error| locate(&error, document, source))?;
    let agent = Agent::new(prompt).map_err(|error| locate_schema(&error, document, source))?;
    Ok(agent.with_limits(limits(&document.limits)))
}

fn to_json(value: &toml::Value) -> Value {
    match value {
        toml::Value::Datetime(date) => date.to_string().into(),
        other => serde_json::to_value(other).unwrap_or_default(),
    }
}

fn section(
    entry: &format::Section,
    catalogue: &Catalogue<'_>,
    source: &Source,
) -> Result<Section, FileError> {
    let template = match (&entry.template, &entry.template_file) {
        (Some(template), None) => template.get_ref().clone(),
        (None, Some(path)) => source.read_named(path.get_ref(), path.span())?.text,
        (None, None) => String::new(),
        (Some(_), Some(path)) => {
            let message = "a section has `template` or `template_file`, not both: remove one";
            return Err(source.error(path.span(), message));
        }
    };
    let mut section = Section::new(entry.key.get_ref(), &entry.title, template);
    if entry.enabled == Some(false) {
        section = section.enabled(false);
    }
    for name in &entry.tools {
        section = section.tools(catalogue.find(name)?);
    }
    for child in &entry.children {
        section = section.child(self::section(child, catalogue, source)?);
    }
    Ok(section)
}

fn output(document: &Document, source: &Source) -> Result<Output<Value>, FileError> {
    let Some(table) = &document.output else { return Ok(Output::json(None)) };
    let schema = table.schema.as_ref().map(|schema| source.schema(schema)).transpose()?;
    let output = Output::json(schema).with_announcement(table.announce);
    let max_repairs = table.max_repairs.unwrap_or(output.max_repairs());
    Ok(output.with_max_repairs(max_repairs))
}

fn limits(table: &format::Limits) -> Limits {
    let mut limits = Limits::default();
    limits.max_steps = table.max_steps.map(Into::into);
    limits.max_input_tokens = table.max_input_tokens.map(Into::into);
    limits.max_output_tokens = table.max_output_tokens.map(Into::into);
    limits.max_total_tokens = table.max_total_tokens.map(Into::into);
    limits.deadline = table.deadline_seconds.map(|seconds| seconds.0);
    limits.max_repeats = table.max_repeats.map_or(limits.max_repeats, Into::into);
    limits
}

fn locate(error: &BuildError, document: &Document, source: &Source) -> FileError {
    let (mut section, mut siblings) = (None, &document.sections);
    for index in error.position() {
        section = siblings.get(*index);
        siblings = section.map_or(siblings, |section| &section.children);
    }
    let fragment = error.fragment();
    let span = match (section, error.field()) {
        (None, "ns") => document.ns.span(),
        (None, "params") => match document.params.get_key_value(fragment) {
            Some((name, _)) => name.span(),
            None => return source.error_somewhere(error),
        },
        (None, "message") if let Some(message) = &document.message => {
            return source.placeholder_error(message.span(), fragment, error);
        }
        (None, _) => document.key.span(),
        (Some(format::Section { template: Some(template), .. }), "template") => {
            return source.placeholder_error(template.span(), fragment, error);
        }
        (Some(format::Section { template_file: Some(path), .. }), "template") => {
            return match source.read_named(path.get_ref(), path.span()) {
                Ok(file) => file.placeholder_error(0..file.text.len(), fragment, error),
                Err(unreadable) => unreadable,
            };
        }
        (Some(section), "tools") => {
            let named = section.tools.iter().rfind(|name| name.get_ref() == fragment);
            named.or(section.tools.last()).unwrap_or(&section.key).span()
        }
        (Some(section), _) => section.key.span(),
    };
    source.error(span, error)
}

fn locate_schema(error: &SchemaError, document: &Document, source: &Source) -> FileError {
    let schema = match error.tool() {
        Some(name) => document.tools.get(name).and_then(|tool| tool.schema.as_ref()),
        None => document.output.as_ref().and_then(|output| output.schema.as_ref()),
    };
    match schema.map(|schema| (schema.span(), schema.get_ref().as_str())) {
        Some((span, Some(path))) => source.error(span, format!("{path}: {error}")),
        Some((span, None)) => source.error(span, error),
        None => source.error_somewhere(error),
    }
}
