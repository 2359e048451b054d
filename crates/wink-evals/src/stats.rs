//! The statistics of a report. Intervals are at 95%, and tests are two-sided.

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT};

/// The normal distribution's quantile at 0.975.
const Z: f64 = 1.959_963_984_540_054;

#[expect(clippy::cast_precision_loss, reason = "counts are far below 2^52")]
pub(crate) fn float(count: usize) -> f64 {
    count as f64
}

pub(crate) fn share(part: usize, whole: usize) -> f64 {
    float(part) / float(whole.max(1))
}

pub(crate) fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = float(values.len().max(1));
    values.sum::<f64>() / count
}

/// The chance that `k` runs, drawn from `runs` without replacement, are all among `some` of them.
pub(crate) fn all_of_k(some: usize, runs: usize, k: usize) -> f64 {
    (0..k).map(|drawn| share(some.saturating_sub(drawn), runs - drawn)).product()
}

/// Wilson's interval for a `rate` that was seen in `count` samples.
pub(crate) fn wilson(rate: f64, count: usize) -> [f64; 2] {
    let n = float(count.max(1));
    let half = Z * (rate * (1.0 - rate) / n + Z * Z / (4.0 * n * n)).sqrt();
    let bound = |half: f64| (rate + Z * Z / (2.0 * n) + half) / (1.0 + Z * Z / n);
    // Rounding must not leave a rate of 0 or 1 outside its own interval.
    [bound(-half).clamp(0.0, rate), bound(half).clamp(rate, 1.0)]
}

/// The exact sign test, which for pairs of pass and fail is the exact test of `McNemar`.
pub(crate) fn sign_test(better: usize, worse: usize) -> f64 {
    let changed = Binomial::new(0.5, (better + worse) as u64);
    changed.map_or(1.0, |changed| (2.0 * changed.cdf(better.min(worse) as u64)).min(1.0))
}

/// The paired t test's p-value and interval, unless the differences do not vary. They are those of
/// scores, so the interval ends at -1 and 1.
pub(crate) fn paired_t(differences: &[f64]) -> Option<(f64, [f64; 2])> {
    let n = float(differences.len());
    let mean = mean(differences.iter().copied());
    let distribution = StudentsT::new(0.0, 1.0, n - 1.0).ok()?;
    let squares: f64 = differences.iter().map(|d| (d - mean).powi(2)).sum();
    let error = Some((squares / (n - 1.0) / n).sqrt()).filter(|error| *error > 1e-12)?;
    let half = distribution.inverse_cdf(0.975) * error;
    let interval = [(mean - half).max(-1.0), (mean + half).min(1.0)];
    Some((2.0 * distribution.sf((mean / error).abs()), interval))
}
