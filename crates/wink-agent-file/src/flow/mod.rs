//! Flow files, which have stages in place of sections.

mod asking;
mod condition;
pub(crate) mod document;
pub(crate) mod function;
mod graph;
mod inputs;
mod params;
mod plan;
mod references;
mod schedule;
mod text;

use std::sync::Arc;

use wink_flow::flow_from;
use wink_prompt::{Output, Prompt};

use crate::definition::limits;
use crate::document::Document;
use crate::flow::document::FlowDocument;
use crate::flow::plan::Plan;
use crate::source::Source;
use crate::tables::verify;
use crate::{AgentFile, Result, Suites, revision};

pub(crate) fn build(flow: FlowDocument, source: Source, suites: &Suites) -> Result<AgentFile> {
    let plan = Plan::new(&flow, &source, suites)?;
    let (ns, key) = flow.name(source.path());
    let prompt = params::declare(Prompt::builder(ns, key), &flow, &plan, &source)?;
    let stages: Vec<_> = plan.agent_stages().cloned().collect();
    let plan = Arc::new(plan);
    let run = move |flow, params| function::run(Arc::clone(&plan), flow, params);

    let blank = "ns = ''\nkey = ''\nsections = []";
    let mut document: Document =
        toml::from_str(blank).map_err(|error| source.error_somewhere(error))?;
    (document.model, document.allowed_roots, document.mounts) =
        (flow.model, flow.allowed_roots, flow.mounts);
    document.fallback_models = flow.fallback_models;
    (document.verify, document.sandbox) = (flow.verify, flow.sandbox);
    let shell = document.shell(&source)?;
    let playbooks = document.playbooks.as_ref();
    let prompt = verify::apply(prompt, document.verify.as_ref(), playbooks, shell, &source)?
        .output_with(Output::json(None));
    // Each stage is known by its own input and definition, so these may change under a stored run.
    let prompt =
        prompt.source_digest(revision::digest(source.parse_toml()?, &["stages", "max_concurrent"]));
    let agent = flow_from(prompt, run).map_err(|error| source.error_somewhere(error))?;
    let tools = stages.iter().flat_map(|stage| stage.file.agent().prompt().tools());
    let tools: Vec<_> = tools.map(|it| it.tool().spec().name()).collect();
    agent.prompt().check_policies(&tools).map_err(|error| source.error_somewhere(error))?;
    let agent = agent.with_limits(limits(&flow.limits));
    Ok(AgentFile { agent, document, source, stages, changes_files: false })
}
