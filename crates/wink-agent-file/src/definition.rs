//! From an agent file's keys to an agent, and from the agent's mistakes back to lines.

use crate::tables::attempts;
use serde_json::Value;
use wink_core::Limits;
use wink_prompt::{BuildError, Output, Prompt};
use wink_runtime::{Agent, SchemaError};

use crate::catalogue::Catalogue;
use crate::document::Document;
use crate::source::Source;
use crate::values::Maybe;
use crate::{FileError, Result, document, outline, revision};

pub(crate) fn agent(
    document: &Document,
    source: &Source,
    catalogue: &Catalogue<'_>,
) -> Result<Agent<Value>> {
    let mut builder = Prompt::builder(document.ns.get_ref(), document.key.get_ref());
    for (name, param) in &document.params {
        builder = param.declare(builder, name.get_ref(), source)?;
    }
    builder = builder.maybe(document.message.as_ref(), |it, message| it.message(message.get_ref()));
    let builder = outline::apply(builder, document, source, catalogue)?;
    let table = source.parse_toml()?;
    let builder =
        builder.revision(revision::format_1(&table)).source_digest(revision::digest(table, &[]));
    let prompt = builder.output_with(output(document, source)?).build();
    let prompt = prompt.map_err(|error| locate(&error, document, source))?;
    let tools: Vec<_> = prompt.tools().iter().map(|t| t.tool().spec().name()).collect();
    document.settings.check(&tools, source)?;
    let agent = Agent::new(prompt).map_err(|error| locate_schema(&error, document, source))?;
    document.attempts.iter().try_for_each(|table| attempts::check(table, &agent, source))?;
    Ok(agent.with_limits(limits(&document.limits)))
}

fn output(document: &Document, source: &Source) -> Result<Output<Value>> {
    let Some(table) = &document.output else { return Ok(Output::json(None)) };
    let schema = table.schema.as_ref().map(|schema| source.schema(schema)).transpose()?;
    let output = Output::json(schema)
        .with_announcement(table.announce)
        .with_max_resumptions(table.max_resumptions);
    let max_repairs = table.max_repairs.unwrap_or(output.max_repairs());
    Ok(output.with_max_repairs(max_repairs))
}

pub(crate) fn limits(table: &document::Limits) -> Limits {
    let mut limits = Limits::default();
    limits.max_steps = table.max_steps.map(Into::into);
    limits.max_steps_per_message = table.max_steps_per_message.map(Into::into);
    limits.max_input_tokens = table.max_input_tokens.map(Into::into);
    limits.max_output_tokens = table.max_output_tokens.map(Into::into);
    limits.max_total_tokens = table.max_total_tokens.map(Into::into);
    limits.max_cost_usd = table.max_cost_usd.as_ref().map(|usd| usd.get_ref().0);
    limits.max_cost_usd_per_day = table.max_cost_usd_per_day.as_ref().map(|usd| usd.get_ref().0);
    limits.deadline = table.deadline_seconds.map(|seconds| seconds.0);
    limits.deadline_at = table.deadline_at.map(|moment| moment.0);
    limits.context_tokens = table.context_tokens.map(Into::into);
    table.max_repeats.map(u32::from).into_iter().fold(limits, Limits::with_max_repeats)
}

fn locate(error: &BuildError, document: &Document, source: &Source) -> FileError {
    let mut position = error.position().iter().copied();
    let section = match position.next().and_then(|top| outline::top_level(document).nth(top)) {
        Some(Ok(top)) => position.try_fold(top, |section, child| section.children.get(child)),
        Some(Err(stock)) => return source.error(stock, error),
        None => None,
    };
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
        (None, "chapters") => {
            let mut keys = document.chapters.iter().map(|chapter| &chapter.key);
            let named = keys.rfind(|key| key.get_ref().trim().to_lowercase() == fragment);
            named.unwrap_or(&document.key).span()
        }
        (None, "tools") if let Some((name, _)) = document.tools.get_key_value(fragment) => {
            name.span()
        }
        (None, _) => document.key.span(),
        (Some(document::Section { template: Some(template), .. }), "template") => {
            return source.placeholder_error(template.span(), fragment, error);
        }
        (Some(document::Section { template_file: Some(path), .. }), "template") => {
            return match source.read_named(path.get_ref(), path.span()) {
                Ok(file) => file.placeholder_error(0..file.text.len(), fragment, error),
                Err(unreadable) => unreadable,
            };
        }
        (Some(document::Section { summary: Some(summary), .. }), "summary") => {
            return source.placeholder_error(summary.span(), fragment, error);
        }
        (Some(document::Section { visibility: Some(visibility), .. }), "visibility") => {
            visibility.span()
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
    let table = error.tool().and_then(|name| document.tools.get(name));
    let mut examples = table.into_iter().flat_map(|tool| &tool.examples);
    let is_blamed =
        |it: &&document::Example| Some(it.description.get_ref().as_str()) == error.example();
    if let Some(example) = examples.find(is_blamed) {
        return source.error(example.description.span(), error);
    }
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
