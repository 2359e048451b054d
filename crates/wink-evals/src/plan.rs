//! Which runs an eval consists of. All of it is checked before any starts.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use wink_core::{Digest, RunId};
use wink_journal::{Store, StoreError};
use wink_runtime::{ReadError, delete_run, find_run};

use crate::answers::Answers;
use crate::inputs::{InputReader, Inputs};
use crate::{Dataset, EvalError, Result, Sample, Scorer, Variant};

const MAX_RUNS: usize = 1_000_000;

/// One run.
#[derive(Clone)]
pub(crate) struct Job<'a> {
    pub(crate) id: RunId,
    /// The variant's place in the eval.
    pub(crate) variant: usize,
    pub(crate) sample: &'a Sample,
    pub(crate) repeat: u32,
    pub(crate) inputs: Arc<Inputs>,
}

/// The id of whatever follows from `inputs`.
pub(crate) fn derived_id(kind: &str, inputs: Value) -> Result<RunId> {
    format!("{kind}-{:.16}", Digest::of_json(inputs)).parse().map_err(EvalError::invalid)
}

/// Whether `id` is one that an eval gives to the run of a sample, of a judge, or of an optimizer's
/// reflecting model.
pub fn is_eval_run(id: &RunId) -> bool {
    let is_digest = |it: &str| it.len() == 16 && it.bytes().all(|byte| byte.is_ascii_hexdigit());
    matches!(id.as_str().split_once('-'), Some(("sample" | "judge" | "reflect", rest)) if is_digest(rest))
}

/// Deletes the journal `id`, if there is one.
pub(crate) async fn discard(store: &dyn Store, id: &RunId) -> Result<()> {
    match delete_run(store, id).await {
        Ok(_) | Err(ReadError::Store(StoreError::NotFound(_))) => Ok(()),
        Err(ReadError::Store(error)) => Err(error.into()),
        Err(error) => Err(EvalError::invalid(error)),
    }
}

/// Clears the way for another try, if the run `id` has failed for good. This is for the runs that
/// serve an eval: a sample's failure is its result.
pub(crate) async fn discard_failure(store: &dyn Store, id: &RunId) -> Result<()> {
    match find_run(store, id).await {
        Ok(run) if run.error.is_some() && !run.is_resumable() => discard(store, id).await,
        _ => Ok(()),
    }
}

/// The variants take turns, so that a provider's bad minute falls on all of them alike.
pub(crate) fn plan<'a>(
    dataset: &'a Dataset,
    variants: &[Variant],
    scorer: &dyn Scorer,
    shared: &Map<String, Value>,
    (repeats, round): (u32, &str),
) -> Result<Vec<Job<'a>>> {
    check(variants, dataset.samples().len().saturating_mul(repeats as usize))?;
    let answers = Answers::of(dataset);
    let mut known = Vec::new();
    for variant in variants {
        let reader = InputReader::new(variant, &answers, shared).map_err(EvalError::Invalid)?;
        known.push((Digest::of_json(variant.identity(reader.usual())).to_string(), reader));
    }
    let mut seen = HashSet::new();
    if let Some(at) = known.iter().position(|(identity, _)| !seen.insert(identity)) {
        let name = &variants[at].experiment.name;
        return Err(EvalError::Invalid(format!("{name:?} repeats another experiment: remove it")));
    }
    let mut jobs = Vec::new();
    for sample in dataset.samples() {
        for (variant, (identity, reader)) in known.iter_mut().enumerate() {
            let inputs = reader.read(sample, dataset.is_table);
            let inputs = Arc::new(inputs.map_err(|fault| dataset.fault(sample, fault))?);
            for repeat in 1..=repeats {
                let id = run_id(
                    json!([identity, round, sample.id, inputs.params, repeat]),
                    sample,
                    &inputs,
                )?;
                jobs.push(Job { id, variant, sample, repeat, inputs: Arc::clone(&inputs) });
            }
        }
        scorer.check(sample).map_err(|fault| dataset.fault(sample, fault))?;
    }
    Ok(jobs)
}

/// The id of a run of `sample`. One that has only params follows from `usual` alone.
fn run_id(usual: Value, sample: &Sample, inputs: &Inputs) -> Result<RunId> {
    if sample.workspace.is_none() && inputs.message.is_none() {
        return derived_id("sample", usual);
    }
    let task = sample.harbor.as_ref().map(|task| (&task.workdir, task.agent_timeout));
    derived_id("sample", json!([usual, inputs.message, inputs.files.identity, task]))
}

fn check(variants: &[Variant], runs_each: usize) -> Result<()> {
    let mut seen = HashSet::new();
    let mut names = variants.iter().map(|variant| &variant.experiment.name);
    Err(EvalError::Invalid(if variants.is_empty() {
        "the eval has nothing to run: add a variant".to_owned()
    } else if let Some(name) = names.find(|name| !seen.insert(*name)) {
        format!("two experiments are called {name:?}: remove or rename one")
    } else if runs_each.saturating_mul(variants.len()) > MAX_RUNS {
        format!("that is over {MAX_RUNS} runs: use fewer samples, experiments or repeats")
    } else {
        return Ok(());
    }))
}
