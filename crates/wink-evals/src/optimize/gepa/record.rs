//! What an optimization tried and found. The serde forms are permanent.

use serde::{Deserialize, Serialize};
use wink_core::{RunId, Timestamp};
use wink_journal::Store;
use wink_runtime::Agent;

use crate::Result;
use crate::documents::Documents;
use crate::optimize::Rewording;

const OPTIMIZATIONS: Documents = Documents {
    record_kind: Optimization::RECORD_KIND,
    parent: "wink.optimizations",
    maker: "an optimization",
};

/// The record of a [`Gepa`](super::Gepa) search, finished or not. It displays as text for a terminal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Optimization {
    /// Follows from the agent, the dataset, the scorer and the settings.
    pub id: RunId,
    /// The agent, as `ns/key`.
    pub agent: String,
    /// The dataset's name.
    pub dataset: String,
    /// The scorer's name.
    pub scorer: String,
    /// The agent's model.
    pub model: String,
    /// The model that proposed the texts.
    pub reflect_model: String,
    /// The seed of its random choices.
    pub seed: u64,
    /// When it began. Going on after a kill does not change this.
    pub started_at: Timestamp,
    /// When it was last saved.
    pub updated_at: Timestamp,
    /// Why the search ended, once the optimization has.
    pub ending: Option<Ending>,
    /// The limit on `runs`.
    pub max_runs: usize,
    /// The distinct pairs of a wording and a sample that it has tried.
    pub runs: usize,
    /// Those of them that were stored already, and so were not paid for this time.
    pub reused_runs: usize,
    /// What all those runs, the reflections and a judge's verdicts cost, if that is known.
    pub cost_usd: Option<f64>,
    /// The samples that the reflecting model may be shown.
    pub training: Vec<String>,
    /// The samples that choose among candidates.
    pub validation: Vec<String>,
    /// The samples that no choice depends on, and the results on them.
    pub held_out: HeldOut,
    /// The sections that it may rewrite.
    pub sections: Vec<Section>,
    /// The original, and then every proposal in order.
    pub candidates: Vec<Candidate>,
    /// The place among those of the best on the validation samples.
    pub winner: usize,
}

/// A section that an optimizer may rewrite.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Section {
    /// Its prompt, as `ns/key`: the agent's, or a stage's.
    pub prompt: String,
    /// Its keys, joined with `/`.
    pub path: String,
    /// Its template at the start.
    pub original: String,
}

/// One wording: that of its parent, with new text for one section.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The place of its parent among the candidates. The original has none.
    pub parent: Option<usize>,
    /// The place among the sections of the one that it rewrites.
    pub section: Option<usize>,
    /// The new text, unless the reply had none that could be used.
    pub text: Option<String>,
    /// What became of it.
    pub verdict: Verdict,
    /// Why it is [invalid](Verdict::Invalid), if it is.
    pub fault: Option<String>,
    /// The run in which it was proposed.
    pub reflection: Option<RunId>,
    /// How it did on the training samples that it was written for.
    pub training: Option<Batch>,
    /// How it did on the validation samples, or on the first of them if it fell behind.
    pub validation: Option<Batch>,
}

/// How a candidate did on some samples.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Batch {
    /// Its run of each.
    pub runs: Vec<RunId>,
    /// How many of them passed.
    pub passed: usize,
    /// Their mean score.
    pub mean_score: f64,
    /// How many of the same samples its parent passed.
    pub parent_passed: Option<usize>,
}

/// What became of a [`Candidate`].
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, derive_more::Display,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// It is the prompt as it was.
    #[default]
    #[display("original")]
    Original,
    /// It is being tried, or the search was stopped meanwhile.
    #[display("trying")]
    Trying,
    /// It beat its parent on its training samples, and may be a parent or win.
    #[display("kept")]
    Kept,
    /// It did not beat its parent on its training samples.
    #[display("no better")]
    NoBetter,
    /// It fell behind its parent on the validation samples.
    #[display("worse")]
    Worse,
    /// It has the words of a candidate that was judged already, and was not run.
    #[display("repeated")]
    Repeated,
    /// The reply was unusable, and nothing was run.
    #[display("invalid")]
    Invalid,
}

/// Why a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// Another proposal could have passed the limit on runs.
    #[display("the limit on runs was reached")]
    MaxRuns,
    /// Another proposal could have passed the limit on cost.
    #[display("the limit on cost was reached")]
    MaxCost,
    /// Ten proposals in a row started no new run.
    #[display("ten proposals in a row started no new run")]
    Stalled,
    /// The best candidate has full marks on every training sample.
    #[display("no training sample is left to learn from")]
    Solved,
}

/// The original against the winner, on samples that chose neither. The figures are missing until both have
/// been run there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HeldOut {
    /// The samples.
    pub ids: Vec<String>,
    /// The original's pass rate.
    pub before: Option<f64>,
    /// The winner's pass rate.
    pub after: Option<f64>,
    /// The chance of samples changing so one-sidedly if the two were equally good: an exact, two-sided
    /// sign test.
    pub p_value: Option<f64>,
    /// The samples that only the winner passes.
    pub improved: Vec<String>,
    /// The samples that only the original passes.
    pub regressed: Vec<String>,
}

impl Optimization {
    /// The kind of the one record in its journal, which no run has.
    pub const RECORD_KIND: &str = "optimization.reported";

    /// Whether the winner passes more of the held-out samples than the original does.
    pub fn has_improved(&self) -> bool {
        self.held_out.improved.len() > self.held_out.regressed.len()
    }

    /// What to call the section at the place `at`: its path, after its prompt if that is a stage's.
    pub fn section_name(&self, at: usize) -> String {
        match self.sections.get(at) {
            Some(Section { prompt, path, .. }) if *prompt != self.agent => {
                format!("{prompt}:{path}")
            }
            section => section.map(|it| it.path.clone()).unwrap_or_default(),
        }
    }

    /// The text of each of the [sections](Self::sections) in the candidate at the place `candidate`.
    pub fn texts(&self, candidate: usize) -> Vec<&str> {
        let mut texts = vec![None; self.sections.len()];
        let lineage = std::iter::successors(self.candidates.get(candidate), |it| {
            self.candidates.get(it.parent?)
        });
        // An imported record could have a cycle.
        for ancestor in lineage.take(self.candidates.len()) {
            if let Some(slot) = ancestor.section.and_then(|at| texts.get_mut(at)) {
                *slot = slot.or(ancestor.text.as_deref());
            }
        }
        texts
            .into_iter()
            .zip(&self.sections)
            .map(|(text, it)| text.unwrap_or(&it.original))
            .collect()
    }

    /// What the winner changes in `agent`, which is the one that was optimized or a stage of that. It is
    /// empty unless the winner [has improved](Self::has_improved).
    pub fn rewording<O>(&self, agent: &Agent<O>) -> Rewording {
        self.rewording_of(if self.has_improved() { self.winner } else { 0 }, &agent.name())
    }

    pub(super) fn rewording_of(&self, candidate: usize, prompt: &str) -> Rewording {
        let changed = self.sections.iter().zip(self.texts(candidate));
        let changed = changed.filter(|(it, text)| it.prompt == prompt && it.original != *text);
        changed.fold(Rewording::new(), |all, (section, text)| all.body(&section.path, text))
    }

    /// Keeps it in `store`, where the viewer finds it, in place of any with the same id.
    ///
    /// # Errors
    ///
    /// Fails if the store does.
    pub async fn save(&self, store: &dyn Store) -> Result<()> {
        let mut outline = self.clone();
        (outline.training, outline.validation) = Default::default();
        (outline.sections, outline.candidates) = Default::default();
        OPTIMIZATIONS.save(store, (&self.id, self.updated_at), self, &outline).await
    }

    /// Reads the optimization `id`.
    ///
    /// # Errors
    ///
    /// Fails if there is none, or it is damaged or was written by a newer release.
    pub async fn load(store: &dyn Store, id: &RunId) -> Result<Self> {
        OPTIMIZATIONS.load(store, id).await
    }

    /// Those in `store`, newest first, with their figures but without their sections and candidates.
    ///
    /// # Errors
    ///
    /// Fails if the store does.
    pub async fn list(store: &dyn Store) -> Result<Vec<Self>> {
        OPTIMIZATIONS.list(store).await
    }
}
