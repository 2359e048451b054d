//! From flags to experiments: one for each combination of a model, a tag and flags.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use wink_agents::evals::Variant;
use wink_agents::mailbox::worker::{Request, Source};
use wink_agents::prompt::overrides::DEFAULT_TAG;
use wink_agents::runtime::{Agent, Runner};
use wink_agents::{Experiment, Limits, RunId};

use crate::args::{EvalArgs, Global, GridArgs, ModelArgs, TagArgs};
use crate::definition::Definition;
use crate::exit::Failure;
use crate::logging;
use crate::queues::Queues;
use crate::setup::{Rig, Tagged, Variants, flagged_limits};

const MAX_EXPERIMENTS: usize = 256;

/// Making one opens no store.
pub(super) struct Grid<'a> {
    pub(super) definition: Arc<Definition>,
    args: &'a EvalArgs,
    global: &'a Global,
    cells: Vec<(Experiment, Place)>,
}

enum Place {
    Here(Arc<Rig>),
    /// Workers have the model, so this process needs neither its name nor its key.
    Queue(Box<Agent<Value>>),
}

impl<'a> Grid<'a> {
    pub(super) fn new(
        definition: Definition,
        args: &'a EvalArgs,
        global: &'a Global,
    ) -> Result<Self, Failure> {
        let mut grid = Self { definition: Arc::new(definition), args, global, cells: Vec::new() };
        let rigs = (!args.queue).then(|| grid.rigs(None)).transpose()?;
        let mut agents = BTreeMap::new();
        for mut experiment in experiments(&args.grid)? {
            let tag = experiment.tag.get_or_insert_with(|| DEFAULT_TAG.to_owned()).clone();
            if args.grid.tags.contains(&tag) {
                Tagged::load(&grid.definition, &tag_args(&args.grid, Some(tag.clone())))?
                    .check_fresh()?;
            }
            let place = match (&rigs, agents.entry(tag.clone())) {
                (Some(rigs), _) => Place::Here(rigs.rig(Some(&experiment))?),
                (None, Entry::Occupied(known)) => Place::Queue(Box::clone(known.get())),
                (None, Entry::Vacant(new)) => {
                    let tagged = Tagged::load(&grid.definition, &tag_args(&args.grid, Some(tag)))?;
                    Place::Queue(new.insert(Box::new(tagged.warn(global).agent)).clone())
                }
            };
            grid.cells.push((experiment, place));
        }
        grid.mention_idle_flags();
        Ok(grid)
    }

    /// Their usual model, whose server `--base-url` is, is `usual` or else the first experiment's.
    fn rigs(&self, usual: Option<&str>) -> Result<Variants, Failure> {
        let GridArgs { models, base_url, login, .. } = &self.args.grid;
        let first = usual.or(models.first().map(String::as_str));
        let model = ModelArgs {
            model: first.map(str::to_owned),
            base_url: base_url.clone(),
            login: *login,
        };
        let flags = (&model, &tag_args(&self.args.grid, None), &self.args.limits);
        Variants::new(Arc::clone(&self.definition), flags, Vec::new(), self.global)
    }

    /// Only a tool written in Rust can read a flag that names no param.
    fn mention_idle_flags(&self) {
        let (Some(path), Some((first, _))) = (self.definition.path(), self.cells.first()) else {
            return;
        };
        let mut params = Map::new();
        self.definition.set_flagged(&mut params, Some(first));
        for name in first.flags.keys().filter(|name| !params.contains_key(*name)) {
            let text =
                format!("--flag {name} changes nothing: {} has no such param", path.display());
            logging::warning(self.global.log_format, &text);
        }
    }

    /// A runner on `model`, or else on the first experiment's.
    pub(super) fn judge(&self, model: Option<&str>, backend: &Queues) -> Result<Runner, Failure> {
        self.rigs(model.filter(|_| self.args.queue))?.runner(model, Arc::clone(&backend.store))
    }

    pub(super) fn variants(&self, backend: &Queues) -> Result<Vec<Variant>, Failure> {
        let variants = self.cells.iter().map(|(experiment, place)| {
            let variant = match place {
                Place::Here(rig) => self.local(Arc::clone(rig), backend)?,
                Place::Queue(agent) => self.queued(experiment, agent, backend)?,
            };
            Ok(variant.described_by(experiment).depending_on(self.definition.settings()))
        });
        variants.collect()
    }

    fn local(&self, rig: Arc<Rig>, backend: &Queues) -> Result<Variant, Failure> {
        // It holds the answers, and a change to those is no reason to run again.
        let workspace = self.definition.workspace(self.args.workspace.as_deref())?;
        workspace.hide(&self.args.dataset);
        Ok(Variant::new("", &rig.runner(Arc::clone(&backend.store)), &rig.agent)
            .with_workspace(workspace)
            .depending_on(json!(rig.model.base_url()))
            .prepare(move |run| rig.equip(run)))
    }

    fn queued(
        &self,
        experiment: &Experiment,
        agent: &Agent<Value>,
        backend: &Queues,
    ) -> Result<Variant, Failure> {
        let mut request = Request::new(RunId::random()?).experiment(experiment.clone());
        request.workspace = self.args.workspace.as_ref().map(Source::folder).transpose()?;
        request.limits =
            Some(flagged_limits(&self.args.limits)?).filter(|l| *l != Limits::default());
        let variant = Variant::queued("", &backend.client(&agent.name())?, agent, request);
        // Workers mount the agent's folders themselves. Where they are here too, a change is noticed.
        Ok(self.definition.workspace(None).into_iter().fold(variant, Variant::with_workspace))
    }
}

fn tag_args(grid: &GridArgs, tag: Option<String>) -> TagArgs {
    TagArgs { tag, overrides: grid.overrides.clone() }
}

/// Each is named by what sets it apart from the others, and a lone one by its tag.
fn experiments(grid: &GridArgs) -> Result<Vec<Experiment>, Failure> {
    let mut flags = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in &grid.flags {
        flags.entry(name).or_default().push(value.clone());
    }
    let mut all = vec![Experiment::new("")];
    vary(&mut all, "", &grid.models, |experiment, model| experiment.with_model(model))?;
    vary(&mut all, "", &grid.tags, |experiment, tag| experiment.with_tag(tag))?;
    for (name, values) in flags {
        vary(&mut all, &format!("{name}="), &values, |experiment, v| {
            experiment.with_flag(name, v)
        })?;
    }
    if let [only] = &mut all[..] {
        only.name = only.tag.clone().unwrap_or_else(|| DEFAULT_TAG.to_owned());
    }
    Ok(all)
}

fn vary(
    all: &mut Vec<Experiment>,
    prefix: &str,
    values: &[String],
    set: impl Fn(Experiment, &str) -> Experiment,
) -> Result<(), Failure> {
    if all.len() * values.len() > MAX_EXPERIMENTS {
        return Err(format!("that is over {MAX_EXPERIMENTS} experiments: give fewer values").into());
    }
    let each =
        all.iter().flat_map(|experiment| values.iter().map(move |value| (experiment, value)));
    let varied = each.map(|(experiment, value)| {
        let mut experiment = set(experiment.clone(), value);
        if values.len() > 1 {
            format!("{} {prefix}{value}", experiment.name).trim().clone_into(&mut experiment.name);
        }
        experiment
    });
    if !values.is_empty() {
        *all = varied.collect();
    }
    Ok(())
}
