//! Two experiments, sample by sample.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::{ExperimentResult, SampleResult};
use crate::stats::{mean, paired_t, sign_test};

/// An experiment against the baseline, paired by sample. A sample's repeats are averaged first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The baseline's name.
    pub baseline: String,
    /// The experiment's name.
    pub experiment: String,
    /// The experiment's pass rate, less the baseline's.
    pub pass_rate_difference: f64,
    /// The chance of samples changing so one-sidedly if the two were equally good: an exact,
    /// two-sided sign test.
    pub p_value: f64,
    /// The experiment's mean score, less the baseline's.
    pub score_difference: f64,
    /// The 95% interval for that, unless every sample's score changed alike.
    pub score_interval: Option<[f64; 2]>,
    /// The p-value of a paired t test on the scores, likewise.
    pub score_p_value: Option<f64>,
    /// The samples that pass more often than in the baseline.
    pub improved: Vec<String>,
    /// The samples that pass less often.
    pub regressed: Vec<String>,
}

impl Comparison {
    pub(crate) fn new(baseline: &ExperimentResult, other: &ExperimentResult, repeats: u32) -> Self {
        let passes = |runs: &[SampleResult]| runs.iter().filter(|run| run.passed).count();
        let score = |runs: &[SampleResult]| mean(runs.iter().map(|run| run.score));
        let (mut improved, mut regressed, mut differences) = (Vec::new(), Vec::new(), Vec::new());
        let [before, after] = [baseline, other].map(|side| side.samples.chunks(repeats as usize));
        for (before, after) in before.zip(after) {
            match passes(after).cmp(&passes(before)) {
                Ordering::Greater => improved.push(after[0].id.clone()),
                Ordering::Less => regressed.push(after[0].id.clone()),
                Ordering::Equal => {}
            }
            differences.push(score(after) - score(before));
        }
        let (score_p_value, score_interval) = paired_t(&differences).unzip();
        Self {
            baseline: baseline.name.clone(),
            experiment: other.name.clone(),
            pass_rate_difference: other.pass_rate - baseline.pass_rate,
            p_value: sign_test(improved.len(), regressed.len()),
            score_difference: other.mean_score - baseline.mean_score,
            score_interval,
            score_p_value,
            improved,
            regressed,
        }
    }

    /// Whether the difference in passes is unlikely to be chance: [`p_value`](Self::p_value) is
    /// under 0.05. That takes at least six samples that changed.
    pub fn is_significant(&self) -> bool {
        self.p_value < 0.05
    }
}
