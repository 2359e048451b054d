//! Flow files, which have stages in place of sections.

mod conduct;
mod plan;
mod text;

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;
use wink_flow::flow_from;
use wink_prompt::{Output, Prompt};
use wink_runtime::{Agent, Runner};

use self::plan::Plan;
use super::definition::{limits, to_json};
use super::format::{Document, Limits, Mount, Name, Param};
use super::sandbox::Sandbox;
use super::source::Source;
use super::verify::{self, Verify};
use super::{AgentFile, FileError};

const CONCURRENT_STAGES: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FlowDocument {
    ns: Option<Name>,
    key: Option<Name>,
    model: Option<Name>,
    max_concurrent: Option<NonZeroUsize>,
    #[serde(default)]
    params: BTreeMap<Name, Param>,
    #[serde(default)]
    limits: Limits,
    #[serde(default)]
    allowed_roots: Vec<PathBuf>,
    #[serde(default)]
    mounts: Vec<Spanned<Mount>>,
    stages: Spanned<Vec<Entry>>,
    verify: Option<Verify>,
    #[serde(default)]
    sandbox: Sandbox,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a `[[stages]]` table")]
struct Entry {
    name: Name,
    agent: Spanned<PathBuf>,
    model: Option<String>,
    #[serde(default)]
    needs: Vec<Name>,
    #[serde(default)]
    params: BTreeMap<Name, Spanned<toml::Value>>,
    #[serde(default)]
    files: BTreeMap<String, Name>,
    #[serde(default)]
    turns: Vec<Name>,
    transcript_tokens: Option<NonZeroUsize>,
}

/// One stage of a flow file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StageFile {
    /// Its name.
    pub name: String,
    /// Its agent.
    pub file: Arc<AgentFile>,
    /// Where that was read from.
    pub path: PathBuf,
    /// The model that the flow file gives it, which beats any other.
    pub model: Option<String>,
}

/// What the stages of a flow file run as, and on. Give it to a run as a
/// [resource](wink_runtime::Run::resources). A stage that it leaves out runs on the model that the
/// flow file or its own file names, or else on the flow's.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Lineup(HashMap<String, (Agent<Value>, Runner)>);

impl Lineup {
    /// A lineup of no stages.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs the stage `name` as `agent`, on the model or harness of `runner`.
    pub fn stage(mut self, name: &str, agent: Agent<Value>, runner: Runner) -> Self {
        self.0.insert(name.to_owned(), (agent, runner));
        self
    }
}

pub(super) fn is_flow(source: &Source) -> Result<bool, FileError> {
    Ok(source.parse_toml::<toml::Table>()?.contains_key("stages"))
}

pub(super) fn load(source: Source, path: &Path) -> Result<AgentFile, FileError> {
    let flow: FlowDocument = source.parse_toml()?;
    let plan = Plan::new(&flow, &source)?;
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let stem = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let stem = Some(stem.trim_matches('-')).filter(|stem| !stem.is_empty()).unwrap_or("flow");
    let ns = flow.ns.as_ref().map_or("flow", |ns| ns.get_ref());
    let mut prompt = Prompt::builder(ns, flow.key.as_ref().map_or(stem, |key| key.get_ref()));
    for (name, default) in &plan.params {
        prompt = match default {
            Some(default) => prompt.param_or(name, default.clone()),
            None => prompt.param(name),
        };
    }
    let stages: Vec<_> = plan.stages.iter().map(|stage| stage.about.clone()).collect();
    let plan = Arc::new(plan);
    let conduct = move |flow, params| conduct::conduct(Arc::clone(&plan), flow, params);

    let blank = "ns = ''\nkey = ''\nsections = []";
    let mut document: Document =
        toml::from_str(blank).map_err(|error| source.error_somewhere(error))?;
    (document.model, document.allowed_roots, document.mounts) =
        (flow.model, flow.allowed_roots, flow.mounts);
    (document.verify, document.sandbox) = (flow.verify, flow.sandbox);
    let prompt = verify::apply(prompt, &document, &source)?.output_with(Output::json(None));
    let agent = flow_from(prompt, conduct).map_err(|error| source.error_somewhere(error))?;
    let tools = stages.iter().flat_map(|stage| stage.file.agent().prompt().tools());
    let tools: Vec<_> = tools.map(|it| it.tool().spec().name()).collect();
    agent.prompt().check_policies(&tools).map_err(|error| source.error_somewhere(error))?;
    Ok(AgentFile { agent: agent.with_limits(limits(&flow.limits)), document, source, stages })
}

fn default_of(param: &Param) -> Option<Value> {
    param.default.as_ref().map(to_json)
}
