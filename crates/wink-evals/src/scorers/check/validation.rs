//! Showing that a dataset's checks tell an unsolved task from a solved one.

use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde_json::Value;
use wink_fs::Workspace;
use wink_tools::shell::Ending;

use super::{Check, command, harbor, overlay};
use crate::answers::Answers;
use crate::{Dataset, EvalError, Mounts, Sample, Score, ScoreError, Scorer, Source};

/// How many samples are in hand at once. The checks themselves have their own limit.
const CONCURRENCY: usize = 16;

/// What a sample's check says with no agent's work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Validation {
    /// The sample.
    pub id: String,
    /// Whether its check fails on the workspace as it is given. `None` if it could not be run.
    pub fails_as_given: Option<bool>,
    /// Whether it has a solution.
    pub has_solution: bool,
    /// Whether its check passes with its solution. `None` if it has none, or that could not be tried.
    pub passes_with_solution: Option<bool>,
    /// What is wrong with the sample, if anything is.
    pub fault: Option<String>,
}

impl Check {
    /// Runs the check of each sample of `dataset` on its workspace as given, where it should fail, and
    /// with its [solution](Sample#structfield.solution), where it should pass. It asks no model. A sample
    /// that has no workspace gets `usual`.
    ///
    /// # Errors
    ///
    /// Fails before anything runs if a sample has no check, or the sandbox does not work.
    pub async fn validate(
        &self,
        dataset: &Dataset,
        mounts: &Mounts,
        usual: &Workspace,
    ) -> Result<Vec<Validation>, EvalError> {
        let dataset = dataset.clone().with_task_columns(&Value::Null)?;
        for sample in dataset.samples() {
            self.check(sample).map_err(|fault| dataset.fault(sample, fault))?;
        }
        let answers = Answers::of(&dataset);
        let validate = async |sample: &Sample| {
            let id = sample.id.clone();
            let mut found = Validation {
                id,
                fails_as_given: None,
                has_solution: sample.solution.is_some(),
                passes_with_solution: None,
                fault: None,
            };
            let tried = match files(sample, mounts, usual, &answers).await {
                Ok(files) => self.try_both(sample, &files, &mut found).await,
                Err(fault) => Err(fault),
            };
            Validation { fault: tried.err().map(|fault| fault.to_string()), ..found }
        };
        let all =
            stream::iter(0..dataset.samples().len()).map(|at| validate(&dataset.samples()[at]));
        Ok(all.buffered(CONCURRENCY).collect().await)
    }

    async fn try_both(
        &self,
        sample: &Sample,
        files: &Workspace,
        found: &mut Validation,
    ) -> Result<(), ScoreError> {
        let Score { passed: passes_as_given, reason, .. } = self.mark(sample, files).await?;
        found.fails_as_given = Some(!passes_as_given);
        if passes_as_given {
            return Err("its check passes with no work done, so it cannot tell agents apart".into());
        }
        let Some(solution) = &sample.solution else {
            // Without a solution, nothing else would show that the check can never pass.
            let first = sample.check.as_ref().and_then(|line| line.split_whitespace().next());
            if let Some(program) =
                first.filter(|word| word.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)))
            {
                let found =
                    self.run(&files.fork(), command(&format!("command -v {program}"))).await?;
                if found.ending != Ending::Exited(0) {
                    return Err(format!("the sandbox has no `{program}`, so {reason}").into());
                }
            }
            return Ok(());
        };
        match &sample.harbor {
            Some(task) => harbor::solve(self, task, solution, files).await?,
            None => overlay::lay(solution, files).await?,
        }
        let Score { passed, reason, .. } = self.mark(sample, files).await?;
        found.passes_with_solution = Some(passed);
        if passed { Ok(()) } else { Err(format!("with its solution, {reason}").into()) }
    }
}

/// The files that a run of `sample` would start from.
async fn files(
    sample: &Sample,
    mounts: &Mounts,
    usual: &Workspace,
    answers: &Answers,
) -> Result<Workspace, ScoreError> {
    let files = match &sample.workspace {
        Some(source) => mounts.mount(source, sample).await?,
        None => usual.fork(),
    };
    let mut hidden = answers.among(&files)?;
    if let Some(Source::Git { url, commit, .. }) = &sample.workspace {
        hidden.extend(answers.in_commit(url, commit)?);
    }
    for path in &hidden {
        files.hide_within(path);
    }
    Ok(files)
}
