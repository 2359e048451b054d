//! The default: each sample is marked by all that it has.

use super::{Check, Combined, Match};
use crate::{Dataset, Sample};

impl Dataset {
    /// Whether any sample is a task for [`Check`]. Beside `expected` alone, a key called `check` may be
    /// a note, and does not count.
    pub fn has_tasks(&self) -> bool {
        self.samples().iter().any(|it| {
            it.check.is_some()
                && (it.workspace.is_some() || it.hidden.is_some() || it.expected.is_null())
        })
    }
}

impl Combined {
    /// Adds what `wink eval` uses by default: `check` for the samples of `dataset` that have a check,
    /// and `answer` for those that have `expected`. An eval refuses a sample that neither can mark.
    ///
    /// ```
    /// use wink_evals::{Dataset, Scorer, scorers};
    /// use wink_tools::shell::{Bubblewrap, Shell};
    ///
    /// let dataset: Dataset = Dataset::parse("mixed.jsonl", r#"
    /// {"input": "Fix it.", "check": "make test"}
    /// {"input": "Count them.", "expected": 4}"#)?;
    /// let check = dataset.has_tasks().then(|| scorers::Check::new(Shell::new(Bubblewrap::new())));
    /// let scorer = scorers::all().with_usual(&dataset, check, Some(scorers::exact()));
    /// assert_eq!(scorer.name(), "all(check, exact)");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_usual(
        self,
        dataset: &Dataset,
        check: Option<Check>,
        answer: Option<Match>,
    ) -> Self {
        let Some(check) = check else { return answer.into_iter().fold(self, Self::with) };
        let answer = answer.filter(|_| dataset.samples().iter().any(expects));
        // Without a check, hidden files or a solution would have no effect, so `check` refuses them.
        let is_task = |it: &Sample| {
            it.check.is_some() || it.hidden.is_some() || it.solution.is_some() || !expects(it)
        };
        let checked = self.with_where(is_task, check);
        answer.into_iter().fold(checked, |all, answer| all.with_where(expects, answer))
    }
}

fn expects(sample: &Sample) -> bool {
    !sample.expected.is_null()
}
