//! Several scorers as one.

use std::sync::Arc;

use wink_core::BoxFuture;

use crate::stats::mean;
use crate::{Sample, Score, ScoreError, Scorer, Trial};

type Applies = dyn Fn(&Sample) -> bool + Send + Sync;

/// Passes if all of its scorers do. Its value is their mean.
pub fn all() -> Combined {
    Combined { scorers: Vec::new(), needs_all: true }
}

/// Passes if any of its scorers does. Its value is their highest.
pub fn any() -> Combined {
    Combined { scorers: Vec::new(), needs_all: false }
}

/// See [`all`] and [`any`]. Every scorer is asked, and an error of one is an error of the whole.
#[derive(Clone, derive_more::Debug)]
#[must_use]
#[debug("{}", self.name())]
pub struct Combined {
    scorers: Vec<(Arc<Applies>, Arc<dyn Scorer>)>,
    needs_all: bool,
}

impl Combined {
    /// Adds a scorer.
    pub fn with(self, scorer: impl Scorer) -> Self {
        self.with_where(|_| true, scorer)
    }

    /// Adds a scorer for only the samples that it `applies` to. It has no part in the others' marks. An
    /// eval refuses a sample to which no scorer applies.
    pub fn with_where(
        mut self,
        applies: impl Fn(&Sample) -> bool + Send + Sync + 'static,
        scorer: impl Scorer,
    ) -> Self {
        self.scorers.push((Arc::new(applies), Arc::new(scorer)));
        self
    }

    fn scorers_of(&self, sample: &Sample) -> Result<Vec<&dyn Scorer>, ScoreError> {
        let applying = self.scorers.iter().filter(|(applies, _)| applies(sample));
        let scorers: Vec<_> = applying.map(|(_, scorer)| &**scorer).collect();
        if self.scorers.is_empty() {
            Err("the combined scorer is empty: add one with `with`".into())
        } else if scorers.is_empty() {
            Err("no scorer applies to it: add one that does".into())
        } else {
            Ok(scorers)
        }
    }
}

impl Scorer for Combined {
    fn score<'a>(&'a self, trial: &'a Trial<'a>) -> BoxFuture<'a, Result<Score, ScoreError>> {
        Box::pin(async move {
            let mut scores = Vec::new();
            for scorer in self.scorers_of(trial.sample)? {
                scores.push(scorer.score(trial).await?);
            }
            let values = scores.iter().map(|score| score.value);
            let (value, passed) = if self.needs_all {
                (mean(values), scores.iter().all(|score| score.passed))
            } else {
                (values.fold(0.0, f64::max), scores.iter().any(|score| score.passed))
            };
            let cost_usd = scores.iter().map(|score| score.cost_usd).sum();
            scores.retain(|score| score.passed == passed && !score.reason.is_empty());
            // A check's output comes last, so that no other reason looks like a part of it.
            scores.sort_by_key(|score| score.reason.contains('\n'));
            let reasons: Vec<_> = scores.into_iter().map(|score| score.reason).collect();
            Ok(Score::new(value, passed, reasons.join("; ")).with_cost_usd(cost_usd))
        })
    }

    fn name(&self) -> String {
        let names: Vec<_> = self.scorers.iter().map(|(_, scorer)| scorer.name()).collect();
        match &names[..] {
            [only] => only.clone(),
            _ => format!("{}({})", if self.needs_all { "all" } else { "any" }, names.join(", ")),
        }
    }

    fn check(&self, sample: &Sample) -> Result<(), ScoreError> {
        self.scorers_of(sample)?.iter().try_for_each(|scorer| scorer.check(sample))
    }
}
