//! From flags to experiments: one for each combination of a model, a tag and flags.

use std::collections::BTreeMap;

use wink_agents::Experiment;
use wink_agents::evals::Variant;
use wink_agents::launch::{Definition, Experiments, Launcher, RunSettings};
use wink_agents::prompt::overrides::DEFAULT_TAG;
use wink_agents::runtime::Runner;

use crate::args::{EvalArgs, GridArgs};
use crate::{Result, logging};

const MAX_EXPERIMENTS: usize = 256;

/// The experiments that the flags describe, on one launcher.
pub(super) struct Grid<'a> {
    experiments: Experiments,
    launcher: Launcher,
    args: &'a EvalArgs,
}

impl<'a> Grid<'a> {
    pub(super) fn new(launcher: &Launcher, definition: &Definition, args: &'a EvalArgs) -> Self {
        Self {
            experiments: launcher.experiments(definition.clone(), settings(args)),
            launcher: launcher.clone(),
            args,
        }
    }

    /// A runner on `model`, or else on the first experiment's.
    pub(super) fn judge(&self, model: Option<&str>) -> Result<Runner> {
        // Workers have the experiments' models, so `--base-url` is the judge's.
        let Some(model) = model.filter(|_| self.args.queue) else {
            return Ok(self.experiments.runner(model)?);
        };
        let settings = settings(self.args).with_model(model);
        let definition = self.experiments.definition().clone();
        Ok(self.launcher.experiments(definition, settings).runner(None)?)
    }

    pub(super) fn variants(&self) -> Result<Vec<Variant>> {
        let variant = |experiment: &Experiment| {
            if self.args.queue {
                self.experiments.queued_variant(experiment)
            } else {
                self.experiments.variant(experiment, Some(&self.args.dataset))
            }
        };
        Ok(experiments(&self.args.grid)?.iter().map(variant).collect::<Result<_, _>>()?)
    }

    /// Only a tool written in Rust can read a flag that names no param.
    pub(super) fn mention_idle_flags(&self) -> Result<()> {
        let definition = self.experiments.definition();
        for first in
            experiments(&self.args.grid)?.iter().take(1).filter(|_| definition.file().is_some())
        {
            let params = definition.flagged_params(Some(first));
            for name in first.flags.keys().filter(|name| !params.contains_key(*name)) {
                logging::warning(format!(
                    "--flag {name} changes nothing: {} has no such param",
                    definition.name()
                ));
            }
        }
        Ok(())
    }
}

fn settings(args: &EvalArgs) -> RunSettings {
    let mut settings = RunSettings::new().with_limits(args.limits.limits());
    settings.model = args.grid.models.first().cloned();
    settings.base_url.clone_from(&args.grid.base_url);
    settings.login = args.grid.login;
    settings.approved_tools = args.approved.names();
    settings.attempts = args.attempts.count;
    settings.overrides.clone_from(&args.grid.overrides);
    settings.workspace.clone_from(&args.workspace);
    settings
}

/// Each is named by what sets it apart from the others, and a lone one by its tag.
fn experiments(grid: &GridArgs) -> Result<Vec<Experiment>> {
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
) -> Result<()> {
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
