//! The figures of one experiment.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wink_core::{Experiment, Usage};

use super::SampleResult;
use crate::stats::{all_of_k, float, mean, share, wilson};

/// Past this, the figures by `k` are given only for all the repeats.
const MAX_K: u32 = 10;

/// How one variant did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExperimentResult {
    /// Its name.
    pub name: String,
    /// The tag of its overrides.
    pub tag: Option<String>,
    /// Its model, unless that was left to the workers.
    pub model: Option<String>,
    /// Its flags.
    pub flags: Map<String, Value>,
    /// Its runs: the samples, times the repeats.
    pub total: usize,
    /// Those that passed.
    pub passed: usize,
    /// Those with an error, which count as failures.
    pub errors: usize,
    /// `passed` over `total`.
    pub pass_rate: f64,
    /// Wilson's 95% interval for that. Repeats of a sample are not independent, so they count as one.
    pub pass_rate_interval: [f64; 2],
    /// By `k`, the chance that at least one of `k` runs of a sample passes. It is empty without repeats.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pass_at_k: BTreeMap<u32, f64>,
    /// By `k`, the chance that all of `k` runs of a sample pass, which is written pass^k.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pass_all_k: BTreeMap<u32, f64>,
    /// The mean score.
    pub mean_score: f64,
    /// The working time of its runs.
    pub latency_ms: Latency,
    /// The tokens of all of them.
    pub usage: Usage,
    /// What those cost, if that is known of every run that used any.
    pub cost_usd: Option<f64>,
    /// That cost, failures included, over the runs that passed.
    #[serde(default)]
    pub cost_per_solved_usd: Option<f64>,
    /// Each run, in the dataset's order.
    pub samples: Vec<SampleResult>,
}

/// How long runs took, in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Latency {
    /// The mean.
    pub mean: u64,
    /// Half took no longer than this.
    pub p50: u64,
    /// 95% took no longer than this.
    pub p95: u64,
}

impl ExperimentResult {
    pub(crate) fn new(experiment: &Experiment, samples: Vec<SampleResult>, repeats: u32) -> Self {
        let Experiment { name, tag, model, flags, .. } = experiment.clone();
        let total = samples.len();
        let passed = samples.iter().filter(|s| s.passed).count();
        let mut usage = Usage::default();
        for sample in &samples {
            usage += sample.usage;
        }
        let billed = samples.iter().filter(|s| s.cost_usd.is_some() || s.usage.total() > 0);
        let cost = billed.map(|sample| sample.cost_usd).reduce(|sum, cost| Some(sum? + cost?));
        let cost_usd = cost.flatten();
        let count = |runs: &[SampleResult]| runs.iter().filter(|run| run.passed).count();
        let counts: Vec<_> = samples.chunks(repeats as usize).map(count).collect();
        let by_k = |chance: fn(usize, usize, usize) -> f64| {
            let ks = (1..=repeats.min(MAX_K)).chain([repeats]).filter(|_| repeats > 1);
            let of = |k| mean(counts.iter().map(|it| chance(*it, repeats as usize, k as usize)));
            ks.map(|k| (k, of(k))).collect()
        };
        Self {
            name,
            tag,
            model,
            flags,
            total,
            passed,
            errors: samples.iter().filter(|sample| sample.error.is_some()).count(),
            pass_rate: share(passed, total),
            pass_rate_interval: wilson(share(passed, total), total / repeats as usize),
            pass_at_k: by_k(|passed, runs, k| 1.0 - all_of_k(runs - passed, runs, k)),
            pass_all_k: by_k(all_of_k),
            mean_score: mean(samples.iter().map(|sample| sample.score)),
            latency_ms: Latency::of(samples.iter().filter_map(|s| s.latency_ms).collect()),
            usage,
            cost_usd,
            cost_per_solved_usd: cost_usd.filter(|_| passed > 0).map(|cost| cost / float(passed)),
            samples,
        }
    }
}

impl Latency {
    fn of(mut times: Vec<u64>) -> Self {
        times.sort_unstable();
        let Some(mean) = times.iter().sum::<u64>().checked_div(times.len() as u64) else {
            return Self::default();
        };
        let percentile = |percent: usize| times[(times.len() * percent).div_ceil(100) - 1];
        Self { mean, p50: percentile(50), p95: percentile(95) }
    }
}
