//! Checking a flow file's stages, and putting them in an order in which they can run.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;
use wink_fs::Workspace;
use wink_prompt::Prompt;

use crate::flow::document::{Entry, FlowDocument};
use crate::flow::text;
use crate::flow::text::{Piece, Template};
use crate::source::Source;
use crate::values::to_json;
use crate::{AgentFile, FileError, Result, StageFile, Suites};

const CONCURRENT_STAGES: usize = 8;
const MAX_STAGES: usize = 1000;

pub(crate) struct Plan {
    /// Each comes after all that it needs.
    pub(crate) stages: Vec<Planned>,
    /// The stages' names, as the file orders them.
    pub(crate) names: Vec<String>,
    /// With their defaults. One that is used and not declared is required.
    pub(crate) params: BTreeMap<String, Option<Value>>,
    pub(crate) max_concurrent: usize,
}

pub(crate) struct Planned {
    pub(crate) about: StageFile,
    pub(crate) needs: Vec<String>,
    pub(crate) params: Vec<(String, Template)>,
    pub(crate) files: Vec<(String, Vec<Piece>)>,
    pub(crate) turns: Vec<Vec<Piece>>,
    pub(crate) transcript_tokens: Option<usize>,
}

impl Plan {
    pub(crate) fn new(flow: &FlowDocument, source: &Source, suites: &Suites) -> Result<Self> {
        let entries = flow.stages.get_ref();
        if !(1..=MAX_STAGES).contains(&entries.len()) {
            return Err(source.error(flow.stages.span(), format!("give 1 to {MAX_STAGES} stages")));
        }
        let params = flow
            .params
            .iter()
            .map(|(name, it)| (name.get_ref().clone(), it.default.as_ref().map(to_json)));
        let mut plan = Self {
            stages: Vec::new(),
            names: entries.iter().map(|entry| entry.name.get_ref().clone()).collect(),
            params: params.collect(),
            max_concurrent: flow.max_concurrent.map_or(CONCURRENT_STAGES, NonZeroUsize::get),
        };
        plan.check_names(entries, source)?;
        let mut above = HashMap::<&str, BTreeSet<&str>>::new();
        let mut files = HashMap::new();
        let mut left: Vec<_> = entries.iter().collect();
        while !left.is_empty() {
            let is_ready =
                |it: &&Entry| it.needs.iter().all(|need| above.contains_key(&**need.get_ref()));
            let entry =
                left.remove(left.iter().position(is_ready).ok_or_else(|| cycle(&left, source))?);
            let needs = entry.needs.iter().map(|need| need.get_ref().as_str());
            let readable =
                needs.flat_map(|need| above[need].iter().copied().chain([need])).collect();
            // Stages of one file share it, and so its MCP servers.
            let path = source.resolve(entry.agent.get_ref());
            let file = match files.get(&path) {
                Some(file) => Arc::clone(file),
                None => Arc::new(agent(entry, source, suites)?),
            };
            files.insert(path.clone(), Arc::clone(&file));
            let name = entry.name.get_ref().clone();
            let model = entry.model.clone();
            plan.add(entry, StageFile { name, file, path, model }, &readable, source)?;
            above.insert(entry.name.get_ref(), readable);
        }
        Ok(plan)
    }

    fn check_names(&self, entries: &[Entry], source: &Source) -> Result<()> {
        for (at, Entry { name, needs, .. }) in entries.iter().enumerate() {
            let text = name.get_ref();
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
            if text.is_empty() || !text.chars().all(is_plain) {
                return Err(source
                    .error(name.span(), "name a stage with ASCII letters, digits, `_` and `-`"));
            }
            if self.names[..at].contains(text) {
                return Err(
                    source.error(name.span(), format!("two stages are `{text}`: rename one"))
                );
            }
            if let Some(need) = needs.iter().find(|need| !self.names.contains(need.get_ref())) {
                return Err(source.error(need.span(), self.unknown(need.get_ref())));
            }
        }
        Ok(())
    }

    fn unknown(&self, stage: &str) -> String {
        format!("there is no stage `{stage}`: use one of `{}`", self.names.join("`, `"))
    }

    /// Notes a param that some text uses.
    fn require(&mut self, param: &str) -> Result<(), String> {
        if self.params.contains_key(param) {
            return Ok(());
        }
        if self.names.iter().any(|stage| stage == param) {
            let remedy = format!("write `${{{param}.output}}`, or declare `[params.{param}]`");
            return Err(format!("`{param}` is a stage: {remedy}"));
        }
        Prompt::builder("flow", "flow").param(param).build().map_err(|fault| fault.to_string())?;
        self.params.insert(param.to_owned(), None);
        Ok(())
    }

    fn add(
        &mut self,
        entry: &Entry,
        about: StageFile,
        readable: &BTreeSet<&str>,
        source: &Source,
    ) -> Result<()> {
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
        let mut parse = |text: &str, span: Range<usize>| {
            let pieces = text::parse(text).map_err(|fault| source.error(span.clone(), fault))?;
            if let Some(read) =
                pieces.iter().filter_map(Piece::stage).find(|it| !readable.contains(it))
            {
                let fault = format!(
                    "stage `{name}` reads `{read}`, which may not have finished: add it to `needs`"
                );
                let is_known = self.names.iter().any(|known| known == read);
                return Err(source.error(span, if is_known { fault } else { self.unknown(read) }));
            }
            for piece in &pieces {
                if let Piece::Param(param) = piece {
                    self.require(param).map_err(|fault| source.error(span.clone(), fault))?;
                }
            }
            Ok(pieces)
        };
        let (mut params, mut files, mut turns) = (Vec::new(), Vec::new(), Vec::new());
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
            let template =
                Template::new(to_json(value.get_ref()), |text| parse(text, value.span()));
            params.push((key, template?));
        }
        for (path, text) in &entry.files {
            Workspace::new().write(path, "").map_err(|fault| source.error(text.span(), fault))?;
            files.push((path.clone(), parse(text.get_ref(), text.span())?));
        }
        for text in &entry.turns {
            turns.push(parse(text.get_ref(), text.span())?);
        }
        let mut required =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        if let Some(key) = required.find(|key| params.iter().all(|(given, _)| given != key)) {
            let fault = format!(
                "stage `{name}` lacks the param `{key}`: add `params.{key} = \"${{{key}}}\"`, or a value"
            );
            return Err(source.error(entry.name.span(), fault));
        }
        let needs = entry.needs.iter().map(|need| need.get_ref().clone()).collect();
        let transcript_tokens = entry.transcript_tokens.map(NonZeroUsize::get);
        self.stages.push(Planned { about, needs, params, files, turns, transcript_tokens });
        Ok(())
    }
}

fn agent(entry: &Entry, source: &Source, suites: &Suites) -> Result<AgentFile> {
    let file = source.read_named(entry.agent.get_ref(), entry.agent.span())?;
    if file.is_flow()? {
        let message = "this is a flow: name an agent file, or copy its stages here";
        return Err(source.error(entry.agent.span(), message));
    }
    AgentFile::of_agent(file.parse_toml()?, file, suites)
}

/// Names a cycle among `left`, each of which needs another of them.
fn cycle(left: &[&Entry], source: &Source) -> FileError {
    let needed = |at: usize| left.iter().position(|other| left[at].needs.contains(&other.name));
    let cycle = crate::cycle::find(Some(0), needed);
    let names: Vec<_> = cycle.iter().map(|at| left[*at].name.get_ref().as_str()).collect();
    let message =
        format!("the stages form a cycle, `{}`: remove one need", names.join("` needs `"));
    source.error(cycle.first().map(|at| left[*at].name.span()).unwrap_or_default(), message)
}
