//! From flags to experiments: one for each combination of a model, a tag and flags.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;
use wink_agents::evals::Variant;
use wink_agents::journal::Store;
use wink_agents::mailbox::worker::{Request, Source};
use wink_agents::prompt::overrides::DEFAULT_TAG;
use wink_agents::runtime::Runner;
use wink_agents::{Experiment, Limits, RunId};

use crate::args::{EvalArgs, Global, GridArgs, ModelArgs, TagArgs};
use crate::definition::Definition;
use crate::exit::Failure;
use crate::queues::Queues;
use crate::setup::{Variants, flagged_limits, override_store};

const MAX_EXPERIMENTS: usize = 256;

pub(super) struct Grid<'a> {
    args: &'a EvalArgs,
    rigs: Variants,
    store: Arc<dyn Store>,
    queues: Option<Queues>,
}

impl<'a> Grid<'a> {
    pub(super) fn new(
        definition: Definition,
        args: &'a EvalArgs,
        global: &Global,
    ) -> Result<Self, Failure> {
        let GridArgs { models, base_url, .. } = &args.grid;
        let model = ModelArgs { model: models.first().cloned(), base_url: base_url.clone() };
        let flags = (&model, &tag_args(&args.grid, None), &args.limits);
        let rigs = Variants::new(definition, flags, Vec::new(), global)?;
        let queues = args.queue.then(|| Queues::open(global)).transpose()?;
        let store = match &queues {
            Some(queues) => Arc::clone(&queues.store),
            None => global.store().open()?,
        };
        Ok(Self { args, rigs, store, queues })
    }

    pub(super) fn definition(&self) -> &Definition {
        &self.rigs.definition
    }

    pub(super) fn store(&self) -> &dyn Store {
        self.store.as_ref()
    }

    /// A runner on `model`, or else on the first experiment's.
    pub(super) fn judge(&self, model: Option<&str>) -> Result<Runner, Failure> {
        let experiment = model.map(|model| Experiment::new("judge").with_model(model));
        Ok(self.rigs.rig(experiment.as_ref())?.runner(Arc::clone(&self.store)))
    }

    pub(super) fn variants(&self) -> Result<Vec<Variant>, Failure> {
        let variants = experiments(&self.args.grid)?.into_iter().map(|experiment| {
            let variant = match &self.queues {
                Some(queues) => self.queued(&experiment, queues)?,
                None => self.local(&experiment)?,
            };
            let variant = experiment
                .flags
                .into_iter()
                .fold(variant, |v, (name, value)| v.with_flag(name, value));
            let tag = tag_args(&self.args.grid, experiment.tag);
            let (overrides, id) = override_store(self.definition(), &tag)?;
            Ok(variant.with_tag(id.tag(), overrides.as_ref())?)
        });
        variants.collect()
    }

    fn local(&self, experiment: &Experiment) -> Result<Variant, Failure> {
        let (rig, definition) = (self.rigs.rig(Some(experiment))?, self.definition());
        let agent = definition.agent().clone().with_limits(rig.agent.limits().clone());
        let variant = Variant::new(&experiment.name, &rig.runner(Arc::clone(&self.store)), &agent);
        Ok(variant
            .with_workspace(definition.workspace(self.args.workspace.as_deref())?)
            .depending_on(json!([rig.model.base_url(), definition.settings()]))
            .prepare(move |run| rig.equip(run)))
    }

    fn queued(&self, experiment: &Experiment, queues: &Queues) -> Result<Variant, Failure> {
        let mut request = Request::new(RunId::random()?).experiment(experiment.clone());
        request.workspace = self.args.workspace.as_ref().map(Source::folder).transpose()?;
        request.limits =
            Some(flagged_limits(&self.args.limits)?).filter(|l| *l != Limits::default());
        let agent = self.definition().agent();
        let variant =
            Variant::queued(&experiment.name, &queues.client(&agent.name())?, agent, request);
        Ok(variant.depending_on(self.definition().settings()))
    }
}

fn tag_args(grid: &GridArgs, tag: Option<String>) -> TagArgs {
    TagArgs { tag, overrides: grid.overrides.clone(), ignores_current_folder: false }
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
