//! What an eval found. The serde forms are permanent.

mod comparison;
mod experiment;
mod junit;
mod stored;
mod text;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use wink_core::{RunId, Timestamp, Usage};

pub use self::comparison::Comparison;
pub use self::experiment::{ExperimentResult, Latency};
pub(crate) use self::text::{chance, inert, line};

const MAX_EXCERPT_BYTES: usize = 300;

/// What an [`Eval`](crate::Eval) found. It displays as text for a terminal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// Follows from its runs and its scorer.
    pub id: RunId,
    /// The baseline's agent, as `ns/key`.
    pub agent: String,
    /// The dataset's name.
    pub dataset: String,
    /// What its Harbor tasks [asked for and did not get](crate::Dataset::unsupported).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsupported: Vec<String>,
    /// The scorer's name.
    pub scorer: String,
    /// How often each sample was run.
    pub repeats: u32,
    /// When the last sample was marked.
    pub finished_at: Timestamp,
    /// The results of each variant. The first is the baseline.
    pub experiments: Vec<ExperimentResult>,
    /// Each later experiment, held against the baseline.
    pub comparisons: Vec<Comparison>,
}

/// One run of one sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SampleResult {
    /// The sample.
    pub id: String,
    /// Which of its repeats, from 1.
    pub repeat: u32,
    /// The run.
    pub run: RunId,
    /// Whether it passed. One with an error did not.
    pub passed: bool,
    /// From 0 to 1. One with an error has 0.
    pub score: f64,
    /// The scorer's reason.
    pub reason: String,
    /// Why it has no mark: the run did not complete, or the scorer failed.
    pub error: Option<String>,
    /// The start of its output, as text. The run has all of it.
    pub output: Option<String>,
    /// Why its answer was forced, if it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_short: Option<wink_runtime::ErrorKind>,
    /// The run's working time, unless it never started.
    pub latency_ms: Option<u64>,
    /// The run's tokens, without a judge's.
    pub usage: Usage,
    /// What those cost, if that is known.
    pub cost_usd: Option<f64>,
}

impl SampleResult {
    /// The sample's id, with the repeat if there are several.
    fn label(&self, repeats: u32) -> String {
        if repeats > 1 { format!("{} #{}", self.id, self.repeat) } else { self.id.clone() }
    }
}

pub(crate) fn excerpt(text: &str) -> Cow<'_, str> {
    match text.floor_char_boundary(MAX_EXCERPT_BYTES) {
        end if end < text.len() => format!("{}…", &text[..end]).into(),
        _ => text.into(),
    }
}
