//! A report for a terminal.

use std::fmt::{self, Display, Formatter};

use super::{Comparison, ExperimentResult, Report, excerpt};

/// How many failures, errors or changed samples a list shows.
const MAX_LISTED: usize = 10;
/// How many of the last lines of a check's output a failure shows.
const MAX_OUTPUT_LINES: usize = 6;
const HEADINGS: [&str; 11] = [
    "experiment",
    "passed",
    "rate",
    "95% interval",
    "errors",
    "score",
    "p50",
    "p95",
    "tokens",
    "cost",
    "per solved",
];

/// The alternate form, `{:#}`, lists every sample that failed or changed.
impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [agent, dataset, scorer] = [&self.agent, &self.dataset, &self.scorer].map(|t| line(t));
        writeln!(f, "{agent} on {dataset}, scored by {scorer}\n")?;
        table(f, &self.experiments)?;
        self.experiments.iter().try_for_each(|experiment| by_k(f, experiment))?;
        if !self.unsupported.is_empty() {
            writeln!(f, "\nunlike in Harbor:")?;
        }
        self.unsupported.iter().try_for_each(|note| writeln!(f, "  {}", line(note)))?;
        for comparison in &self.comparisons {
            compare(f, comparison)?;
        }
        self.experiments.iter().try_for_each(|experiment| faults(f, experiment, self.repeats))
    }
}

fn table(f: &mut Formatter<'_>, experiments: &[ExperimentResult]) -> fmt::Result {
    let rows = experiments.iter().map(|e| {
        let [low, high] = e.pass_rate_interval.map(|bound| bound * 100.0);
        [
            line(&e.name),
            format!("{}/{}", e.passed, e.total),
            format!("{:.1}%", e.pass_rate * 100.0),
            format!("{low:.1}–{high:.1}%"),
            e.errors.to_string(),
            format!("{:.2}", e.mean_score),
            format!("{} ms", e.latency_ms.p50),
            format!("{} ms", e.latency_ms.p95),
            e.usage.total().to_string(),
            e.cost_usd.map_or("unknown".to_owned(), |cost| format!("${cost:.4}")),
            e.cost_per_solved_usd.map_or("-".to_owned(), |cost| format!("${cost:.4}")),
        ]
    });
    let rows: Vec<_> = std::iter::once(HEADINGS.map(str::to_owned)).chain(rows).collect();
    let width = |at: usize| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0);
    for row in &rows {
        write!(f, "{:<1$}", row[0], width(0))?;
        (1..row.len()).try_for_each(|at| write!(f, "  {:>1$}", row[at], width(at)))?;
        writeln!(f)?;
    }
    Ok(())
}

fn by_k(f: &mut Formatter<'_>, experiment: &ExperimentResult) -> fmt::Result {
    if !experiment.pass_at_k.is_empty() {
        writeln!(f, "\nrepeats of {}:", line(&experiment.name))?;
    }
    for ((k, any), all) in experiment.pass_at_k.iter().zip(experiment.pass_all_k.values()) {
        writeln!(f, "  pass@{k:<2} {:>5.1}%    pass^{k:<2} {:>5.1}%", any * 100.0, all * 100.0)?;
    }
    Ok(())
}

fn compare(f: &mut Formatter<'_>, comparison: &Comparison) -> fmt::Result {
    let Comparison { pass_rate_difference, p_value, score_difference, .. } = comparison;
    let verdict = match (comparison.is_significant(), comparison.improved.len()) {
        (false, _) => "could be chance",
        (true, improved) if improved > comparison.regressed.len() => "better",
        (true, _) => "worse",
    };
    let [experiment, baseline] = [&comparison.experiment, &comparison.baseline].map(|it| line(it));
    writeln!(f, "\n{experiment} against {baseline}: {verdict}")?;
    writeln!(f, "  pass rate  {:+.1} points, {}", pass_rate_difference * 100.0, chance(*p_value))?;
    write!(f, "  score      {score_difference:+.2}")?;
    if let Some(([low, high], p)) = comparison.score_interval.zip(comparison.score_p_value) {
        write!(f, " ({low:+.2} to {high:+.2}), {}", chance(p))?;
    }
    writeln!(f)?;
    for (what, ids) in [("improved", &comparison.improved), ("regressed", &comparison.regressed)] {
        let shown: Vec<_> = ids.iter().take(listed(f)).map(|id| line(id)).collect();
        match ids.len() - shown.len() {
            _ if ids.is_empty() => {}
            0 => writeln!(f, "  {what:<9}  {}", shown.join(", "))?,
            more => writeln!(f, "  {what:<9}  {}, and {more} more", shown.join(", "))?,
        }
    }
    Ok(())
}

fn faults(f: &mut Formatter<'_>, experiment: &ExperimentResult, repeats: u32) -> fmt::Result {
    let forced = experiment.samples.iter().filter(|sample| sample.cut_short.is_some()).count();
    if forced > 0 {
        writeln!(f, "\nforced answers in {}: {forced}", line(&experiment.name))?;
    }
    let unpassed = experiment.samples.iter().filter(|sample| !sample.passed);
    let (errors, failures): (Vec<_>, Vec<_>) = unpassed.partition(|sample| sample.error.is_some());
    for (what, samples) in [("errors", errors), ("failures", failures)] {
        if !samples.is_empty() {
            writeln!(f, "\n{what} in {}:", line(&experiment.name))?;
        }
        for sample in samples.iter().take(listed(f)) {
            let mut why = sample.error.as_ref().unwrap_or(&sample.reason).lines();
            let headline = line(why.next().unwrap_or_default());
            writeln!(f, "  {} (run {}): {headline}", line(&sample.label(repeats)), sample.run)?;
            let rest: Vec<_> = why.filter(|text| !text.trim().is_empty()).collect();
            let skipped =
                if f.alternate() { 0 } else { rest.len().saturating_sub(MAX_OUTPUT_LINES) };
            rest[skipped..].iter().try_for_each(|text| writeln!(f, "    | {}", line(text)))?;
        }
        if samples.len() > listed(f) {
            writeln!(f, "  and {} more", samples.len() - listed(f))?;
        }
    }
    Ok(())
}

fn listed(f: &Formatter<'_>) -> usize {
    if f.alternate() { usize::MAX } else { MAX_LISTED }
}

pub(crate) fn chance(p: f64) -> String {
    if p < 0.001 { "p < 0.001".to_owned() } else { format!("p = {p:.3}") }
}

/// The start of `text`, as one line that cannot command a terminal.
pub(crate) fn line(text: &str) -> String {
    inert(&excerpt(text))
}

/// `text` with the characters that could command a terminal spelt out.
pub(crate) fn inert(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    text.chars().map(shown).collect()
}
