//! Dividing a dataset into its training, validation and held-out parts.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use wink_core::Digest;

use crate::plan::Job;
use crate::{EvalError, Result};

const MIN_SAMPLES: usize = 30;
/// With fewer held-out samples, no gain could have a p-value under 0.05.
const MIN_PART: usize = 6;
/// A part is only smaller than this if the runs are few.
const USUAL_PART: usize = 10;
/// Two wordings on the smallest validation and held-out parts, and on three training samples.
const MIN_RUNS: usize = 4 * MIN_PART + 6;

/// The places of each part's samples, in a random order.
pub(super) struct Split {
    pub(super) training: Vec<usize>,
    pub(super) validation: Vec<usize>,
    pub(super) held_out: Vec<usize>,
}

impl Split {
    /// Each part is drawn from its own third of `jobs`, so more runs never move a sample into or out of
    /// the held-out third. Samples with the same inputs stay together.
    pub(super) fn new(jobs: &[Job<'_>], seed: u64, max_runs: usize) -> Result<Self> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (at, Job { inputs, sample, .. }) in jobs.iter().enumerate() {
            // The contents of a folder count, and not where it lies on this machine.
            let files = sample.workspace.as_ref().map(|_| &inputs.files.contents);
            let key = json!([seed, inputs.params, inputs.message, files]);
            groups.entry(random(key)).or_default().push(at);
        }
        check(jobs.len(), groups.len(), max_runs)?;
        let mut thirds = [Vec::new(), Vec::new(), Vec::new()];
        for group in groups.into_values() {
            thirds
                .iter_mut()
                .min_by_key(|third| third.len())
                .into_iter()
                .for_each(|it| it.push(group.clone()));
        }
        let [mut training, mut validation, mut held_out] = thirds;

        let least = USUAL_PART.min(max_runs / 5);
        held_out.truncate(least.max(max_runs / 8));
        training.extend(validation.drain(least.max(max_runs / 15).min(validation.len())..));
        // A repeat would count twice in a p-value, so one of each group stands for it.
        let firsts = |groups: Vec<Vec<usize>>| groups.into_iter().map(|group| group[0]).collect();
        Ok(Self {
            training: firsts(training),
            validation: firsts(validation),
            held_out: firsts(held_out),
        })
    }
}

fn check(samples: usize, distinct: usize, max_runs: usize) -> Result<()> {
    Err(EvalError::Invalid(if samples < MIN_SAMPLES {
        format!(
            "the dataset has too few samples: {samples}, where optimizing needs at least {MIN_SAMPLES} to \
             train, validate and hold out. Add more"
        )
    } else if distinct < 3 * MIN_PART {
        format!(
            "the dataset has too few samples that differ in their input: {distinct}, where optimizing needs \
             at least {}. Add more",
            3 * MIN_PART
        )
    } else if max_runs < MIN_RUNS {
        format!(
            "{max_runs} runs are too few to try one proposal and test it: allow at least {MIN_RUNS}"
        )
    } else {
        return Ok(());
    }))
}

/// A number that follows from `key`, and is the same in every release.
pub(super) fn random(key: Value) -> u64 {
    Digest::of_json(key).as_bytes()[..8].iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte))
}
