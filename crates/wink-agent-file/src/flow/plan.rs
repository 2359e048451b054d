//! Checking a flow file's stages, and turning them into what its function runs.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};
use wink_fs::Workspace;
use wink_tools::policies::PathRules;

use crate::flow::asking::{Asking, answer_schema};
use crate::flow::condition::Condition;
use crate::flow::document::{Entry, FlowDocument, MAX_ROUNDS};
use crate::flow::graph::Graph;
use crate::flow::params::StageParam;
use crate::flow::references::References;
use crate::flow::text::Piece;
use crate::source::Source;
use crate::values::Spanned;
use crate::{AgentFile, Result, StageFile, Suites};

const CONCURRENT_STAGES: usize = 8;
const MAX_STAGES: usize = 1000;

pub(crate) struct Plan {
    /// As the file orders them.
    pub(crate) stages: Vec<Planned>,
    pub(crate) graph: Graph,
    /// With their defaults. One that is used and not declared is required.
    pub(crate) params: BTreeMap<String, Option<Value>>,
    pub(crate) max_concurrent: usize,
    /// It allows the scratch files, if there are any.
    pub(crate) scratch: Option<PathRules>,
}

pub(crate) struct Planned {
    /// Its position in the file.
    pub(crate) at: usize,
    pub(crate) name: String,
    pub(crate) action: Action,
    pub(crate) when: Option<Condition>,
    pub(crate) until: Option<Until>,
    pub(crate) transcript_tokens: Option<usize>,
}

pub(crate) enum Action {
    Run(AgentStage),
    Ask(Asking),
}

pub(crate) struct AgentStage {
    pub(crate) about: StageFile,
    pub(crate) params: Vec<StageParam>,
    pub(crate) files: Vec<(String, Vec<Piece>)>,
    pub(crate) turns: Vec<Vec<Piece>>,
}

/// What ends a loop.
pub(crate) struct Until {
    pub(crate) condition: Condition,
    pub(crate) max_rounds: u32,
    pub(crate) in_a_row: u32,
}

impl Plan {
    pub(crate) fn new(flow: &FlowDocument, source: &Source, suites: &Suites) -> Result<Self> {
        let entries = flow.stages.get_ref();
        if !(1..=MAX_STAGES).contains(&entries.len()) {
            return Err(source.error(flow.stages.span(), format!("give 1 to {MAX_STAGES} stages")));
        }
        entries.iter().try_for_each(|entry| entry.check_keys(source))?;
        let graph = Graph::new(entries, source)?;
        let files = stage_files(entries, source, suites)?;
        let schema = |(entry, file): (&Entry, &Option<StageFile>)| match file {
            Some(stage) => {
                let schema = stage.file.agent().prompt().output().schema();
                schema.cloned().unwrap_or_else(|| json!({"type": "string"}))
            }
            None => answer_schema(entry),
        };
        let schemas: Vec<_> = entries.iter().zip(&files).map(schema).collect();
        let mut params: BTreeMap<_, _> = flow
            .params
            .iter()
            .map(|(name, it)| (name.get_ref().clone(), it.default_value()))
            .collect();
        let mut stages = Vec::new();
        for (at, file) in files.into_iter().enumerate() {
            let params = &mut params;
            let mut references =
                References { at, entries, graph: &graph, schemas: &schemas, params, source };
            stages.push(Planned::new(&entries[at], file, &mut references)?);
        }
        let max_concurrent = flow.max_concurrent.map_or(CONCURRENT_STAGES, NonZeroUsize::get);
        let scratch = flow.scratch.iter().try_fold(PathRules::new(), |rules, glob| {
            rules.allow(glob.get_ref()).map_err(|bad| source.error(glob.span(), bad))
        })?;
        let scratch = (!flow.scratch.is_empty()).then_some(scratch);
        let plan = Self { stages, graph, params, max_concurrent, scratch };
        if plan.agent_stages().next().is_none() {
            let fault = "every stage only asks a person: add one that has an `agent`";
            return Err(source.error(flow.stages.span(), fault));
        }
        Ok(plan)
    }

    /// The stages that run an agent, each after all that it needs.
    pub(crate) fn agent_stages(&self) -> impl Iterator<Item = &StageFile> {
        self.graph.order.iter().filter_map(|at| match &self.stages[*at].action {
            Action::Run(stage) => Some(&stage.about),
            Action::Ask(_) => None,
        })
    }
}

impl Planned {
    fn new(
        entry: &Entry,
        file: Option<StageFile>,
        references: &mut References<'_>,
    ) -> Result<Self> {
        let when = entry.when.as_ref().map(|it| references.when(it)).transpose()?;
        let until = entry.until.as_ref().map(|it| Until::new(it, entry, references)).transpose()?;
        let action = match (file, &entry.ask, &entry.approve) {
            (Some(file), ..) => Action::Run(AgentStage::new(entry, file, references)?),
            (_, Some(text), _) => Action::Ask(Asking::question(text, entry, references)?),
            (_, _, Some(text)) => Action::Ask(Asking::approval(text, references)?),
            (None, None, None) => return Err(entry.lacks_action(references.source)),
        };
        let name = entry.name.get_ref().clone();
        let transcript_tokens = entry.transcript_tokens.map(NonZeroUsize::get);
        Ok(Self { at: references.at, name, action, when, until, transcript_tokens })
    }
}

impl Until {
    fn new(
        until: &Spanned<toml::Value>,
        entry: &Entry,
        references: &mut References<'_>,
    ) -> Result<Self> {
        let source = references.source;
        let condition = references.until(until)?;
        let count = |key: &str, given: &Spanned<toml::Value>, most: u32| {
            let count = given.get_ref().as_integer().and_then(|it| u32::try_from(it).ok());
            let count = count.filter(|it| (1..=most).contains(it));
            let fault = format!("`{key}` must be a whole number from 1 to {most}");
            count.ok_or_else(|| source.error(given.span(), fault))
        };
        let unbounded = "`until` needs a bound: add one such as `max_rounds = 5`";
        let bound =
            entry.max_rounds.as_ref().ok_or_else(|| source.error(until.span(), unbounded))?;
        let max_rounds = count("max_rounds", bound, MAX_ROUNDS)?;
        let in_a_row =
            entry.in_a_row.as_ref().map_or(Ok(1), |it| count("in_a_row", it, max_rounds))?;
        Ok(Self { condition, max_rounds, in_a_row })
    }
}

impl AgentStage {
    fn new(entry: &Entry, about: StageFile, references: &mut References<'_>) -> Result<Self> {
        let source = references.source;
        let name = &about.name;
        if about.file.attempts().is_some_and(|count| count > 1) && !entry.turns.is_empty() {
            let fault =
                format!("stage `{name}` makes attempts, and so takes no `turns`: remove one");
            return Err(source.error(entry.name.span(), fault));
        }
        if about.model.is_some() && about.file.first_attempt_model().is_some() {
            let fault =
                format!("stage `{name}` has a `model`, and so have its attempts: remove one");
            return Err(source.error(entry.name.span(), fault));
        }
        let mut params = Vec::new();
        let schema = about.file.agent().prompt().param_schema();
        for (key, value) in &entry.params {
            let span = key.span();
            let key = key.get_ref().clone();
            if schema["properties"].get(&key).is_none() {
                let file = about.path.display();
                return Err(
                    source.error(span, format!("{file} has no param `{key}`: declare it there"))
                );
            }
            params.push(StageParam::new(key, value, &about, references)?);
        }
        let mut files = Vec::new();
        for (path, text) in &entry.files {
            Workspace::new().write(path, "").map_err(|fault| source.error(text.span(), fault))?;
            files.push((path.clone(), references.text(text)?));
        }
        let turns = entry.turns.iter().map(|text| references.text(text)).collect::<Result<_>>()?;
        let mut required =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        if let Some(key) = required.find(|key| params.iter().all(|given| given.name != *key)) {
            let fault = format!(
                "stage `{name}` lacks the param `{key}`: add `params.{key} = \"${{{key}}}\"`, or a value"
            );
            return Err(source.error(entry.name.span(), fault));
        }
        Ok(Self { about, params, files, turns })
    }
}

/// The agent of each of `entries` that has one.
fn stage_files(
    entries: &[Entry],
    source: &Source,
    suites: &Suites,
) -> Result<Vec<Option<StageFile>>> {
    // Stages of one file share it, and so its MCP servers.
    let mut files = HashMap::new();
    let stage_file = |entry: &Entry| {
        let Some(named) = &entry.agent else { return Ok(None) };
        let path = source.resolve(named.get_ref());
        let file = match files.get(&path) {
            Some(file) => Arc::clone(file),
            None => Arc::new(agent(named, source, suites)?),
        };
        files.insert(path.clone(), Arc::clone(&file));
        let name = entry.name.get_ref().clone();
        Ok(Some(StageFile { name, file, path, model: entry.model.clone() }))
    };
    entries.iter().map(stage_file).collect()
}

fn agent(path: &Spanned<PathBuf>, source: &Source, suites: &Suites) -> Result<AgentFile> {
    let file = source.read_named(path.get_ref(), path.span())?;
    if file.is_flow()? {
        let message = "this is a flow: name an agent file, or copy its stages here";
        return Err(source.error(path.span(), message));
    }
    AgentFile::of_agent(file.parse_toml()?, file, suites)
}
