//! Which runs an eval consists of. All of it is checked before any starts.

use std::collections::HashSet;
use std::iter::repeat_n;

use serde_json::{Map, Value, json};
use wink_core::{Digest, RunId};
use wink_journal::{Store, StoreError};
use wink_prompt::ParamError;
use wink_runtime::{ReadError, delete_run, find_run};

use crate::dataset::fit;
use crate::{Dataset, EvalError, Result, Sample, Scorer, Variant};

const MAX_RUNS: usize = 1_000_000;

/// One run.
pub(crate) struct Job<'a> {
    pub(crate) id: RunId,
    /// The variant's place in the eval.
    pub(crate) variant: usize,
    pub(crate) sample: &'a Sample,
    pub(crate) repeat: u32,
    pub(crate) params: Map<String, Value>,
}

/// The id of whatever follows from `inputs`.
pub(crate) fn derived_id(kind: &str, inputs: Value) -> Result<RunId> {
    format!("{kind}-{:.16}", Digest::of_json(inputs)).parse().map_err(EvalError::invalid)
}

/// Whether `id` is one that an eval gives to the run of a sample, or of a judge.
pub fn is_eval_run(id: &RunId) -> bool {
    let is_digest = |it: &str| it.len() == 16 && it.bytes().all(|byte| byte.is_ascii_hexdigit());
    matches!(id.as_str().split_once('-'), Some(("sample" | "judge", rest)) if is_digest(rest))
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
    let known: Vec<_> = variants
        .iter()
        .map(|variant| (Digest::of_json(variant.identity()).to_string(), schema(variant, shared)))
        .collect();
    let mut seen = HashSet::new();
    if let Some(at) = known.iter().position(|(identity, _)| !seen.insert(identity)) {
        let name = &variants[at].experiment.name;
        return Err(EvalError::Invalid(format!("{name:?} repeats another experiment: remove it")));
    }
    let mut jobs = Vec::new();
    for sample in dataset.samples() {
        for (variant, (identity, schema)) in known.iter().enumerate() {
            let params = params(&variants[variant], sample, shared, schema, dataset.is_table);
            let params = params.map_err(|fault| dataset.fault(sample, fault))?;
            for (repeat, params) in (1..).zip(repeat_n(params, repeats as usize)) {
                let id = derived_id("sample", json!([identity, round, sample.id, params, repeat]))?;
                jobs.push(Job { id, variant, sample, repeat, params });
            }
        }
        scorer.check(sample).map_err(|fault| dataset.fault(sample, fault))?;
    }
    Ok(jobs)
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

/// That of the params, in which only those are required that a sample alone can give.
fn schema(variant: &Variant, shared: &Map<String, Value>) -> Value {
    let mut schema = variant.agent.prompt().param_schema();
    let is_given =
        |name: &str| shared.contains_key(name) || variant.experiment.flags.contains_key(name);
    if let Some(required) = schema["required"].as_array_mut() {
        required.retain(|name| !name.as_str().is_some_and(is_given));
    }
    schema
}

fn params(
    variant: &Variant,
    sample: &Sample,
    shared: &Map<String, Value>,
    schema: &Value,
    is_table: bool,
) -> Result<Map<String, Value>, String> {
    let flags = variant.experiment.flags.iter();
    let flags = flags.filter(|(name, _)| schema["properties"].get(name).is_some());
    let flags =
        fit(flags.map(|(name, value)| (name.clone(), value.clone())).collect(), schema, false)?;
    let own = fit(sample.input.clone(), schema, is_table)?;
    let layers = [fit(shared.clone().into(), schema, false)?, own, flags];
    let mut params = Map::new();
    for layer in layers {
        if let Value::Object(layer) = layer {
            params.extend(layer);
        }
    }
    variant.agent.prompt().bind(&params).map_err(|error| match error {
        ParamError::Unknown { .. } if is_table => format!("{error}; rename or delete that column"),
        other => other.to_string(),
    })?;
    Ok(params)
}
