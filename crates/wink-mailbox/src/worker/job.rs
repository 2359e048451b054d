//! What a worker's hooks are given, and how they fail.

use std::fmt::Display;
use std::path::PathBuf;

use serde_json::json;
use wink_core::{BoxError, Experiment};
use wink_fs::Workspace;
use wink_prompt::resources::Resources;
use wink_runtime::{Agent, Run, Runner};

use super::Request;

/// A request in a worker's hands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Job {
    /// What was asked.
    pub request: Request,
    /// Where its [workspace](Request#structfield.workspace) is on this machine.
    pub folder: Option<PathBuf>,
    /// Which attempt this is since it last made progress, from 1.
    pub attempt: u32,
}

impl Job {
    /// A run of `agent` with the request's params, and with its folder mounted.
    ///
    /// # Errors
    ///
    /// Fails if the folder cannot be mounted.
    pub fn run<O>(&self, runner: &Runner, agent: &Agent<O>) -> Result<Run<O>, JobError> {
        let run = runner.run(agent, &self.request.params);
        Ok(match &self.folder {
            Some(folder) => run.workspace(Workspace::open(folder)?),
            None => run,
        })
    }

    /// Refuses an experiment that only a hook could honour.
    pub(super) fn check_plain(&self) -> Result<(), JobError> {
        match &self.request.experiment {
            Some(Experiment { name, tag, model, .. }) if tag.is_some() || model.is_some() => {
                Err(JobError::reject(format!(
                    "the experiment `{name}` sets a tag or a model, which needs `Worker::prepare`"
                )))
            }
            _ => Ok(()),
        }
    }

    /// `run` with all else that the request says.
    pub(super) fn complete<O>(&self, run: Run<O>) -> Run<O> {
        let Request { id, limits, experiment, labels, hidden, workdir, message, turn, .. } =
            self.request.clone();
        let mut run = labels.into_iter().fold(run, |run, (name, value)| run.label(name, value));
        run = hidden.into_iter().fold(run, Run::hide);
        run = workdir.into_iter().fold(run, Run::show_workspace_at);
        run = message.into_iter().fold(run, |run, message| run.turn(turn.unwrap_or(1), message));
        if let Some(limits) = limits.map(|limits| limits.or(run.agent().limits())) {
            run = run.limits(limits);
        }
        if let Some(experiment) = experiment {
            run = run.label("experiment", json!(experiment));
            run = run.resources(&Resources::new().instance(experiment));
        }
        // `Request::check_same` has compared the params that were given.
        run.id(id).if_stored(wink_runtime::IfStored::ResumeUnlessCancelled)
    }
}

/// Why a hook failed. Any error converts to one that is tried again.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{message}")]
pub struct JobError {
    pub(super) message: String,
    pub(super) is_final: bool,
}

impl JobError {
    /// The request is tried again later, until its attempts run out.
    pub fn retry(reason: impl Display) -> Self {
        Self { message: reason.to_string(), is_final: false }
    }

    /// The request becomes a dead letter now.
    pub fn reject(reason: impl Display) -> Self {
        Self { message: reason.to_string(), is_final: true }
    }
}

impl<E: Into<BoxError>> From<E> for JobError {
    fn from(error: E) -> Self {
        Self::retry(error.into())
    }
}
