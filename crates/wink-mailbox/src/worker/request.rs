//! What a worker is asked, and what it answers. Their serde forms are permanent.

use std::path::PathBuf;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};
use wink_core::{Digest, Experiment, Limits, RunId};
use wink_runtime::{StoredRun, Summary};

use super::Source;
use crate::{MailboxError, Result};

/// A worker gives each run this label, with the request's `workspace`.
pub(super) const REQUEST_LABEL: &str = "request";

/// The annotation behind [`Request::cancelled_labels`].
pub(super) const CANCELLED_LABELS: &str = "cancelled_labels";

/// One run to be done.
///
/// A worker makes a dead letter of one with a field that it does not know, rather than do less than
/// it was asked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct Request {
    /// The id of the run, and of its message.
    pub id: RunId,
    /// The prompt's params.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub params: Map<String, Value>,
    /// Its budget and deadline. Those that are set replace the agent's.
    #[serde(default, deserialize_with = "known_limits", skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
    /// The variant of the agent to run. It is stored as the label `experiment`, and tools can get it
    /// as a resource.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub experiment: Option<Experiment>,
    /// Its files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<Source>,
    /// The paths to [hide](wink_runtime::Run::hide) from the run, such as an eval's answers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<PathBuf>,
    /// Where its commands [see its files](wink_runtime::Run::show_workspace_at).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workdir: Option<PathBuf>,
    /// The run's first message, in place of the prompt's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The [turn](wink_runtime::Run::turn) that `message` begins, if it is not the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u32>,
    /// The run's [labels](wink_runtime::Run::label), such as a trace id.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub labels: Map<String, Value>,
}

impl Request {
    /// A request with no params.
    pub fn new(id: RunId) -> Self {
        Self {
            id,
            params: Map::new(),
            limits: None,
            experiment: None,
            workspace: None,
            hidden: Vec::new(),
            workdir: None,
            message: None,
            turn: None,
            labels: Map::new(),
        }
    }

    /// Takes the workspace and the experiment that `run` had from a worker, unless it has its own,
    /// so that sending it continues that run as it was.
    pub fn continuing(self, run: &StoredRun) -> Self {
        let source = run.labels().get(REQUEST_LABEL).and_then(|label| label.get("workspace"));
        let experiment = run.labels().get("experiment");
        Self {
            workspace: self.workspace.or_else(|| Source::deserialize(source?).ok()),
            experiment: self.experiment.or_else(|| Experiment::deserialize(experiment?).ok()),
            ..self
        }
    }

    /// A request that gives `run` one more message. However often it is delivered, that is one turn. If
    /// another message begins that turn first, this one is not given.
    pub fn next_turn(run: &StoredRun, message: impl Into<String>) -> Self {
        Self {
            params: run.params().clone(),
            limits: Some(run.limits().clone().per_run()),
            hidden: run.origin().hidden().to_vec(),
            message: Some(message.into()),
            turn: Some(run.turns().saturating_add(1)),
            ..Self::new(run.summary().id.clone()).continuing(run)
        }
    }

    /// The labels of the requests for later turns of `run` that were cancelled before they began.
    pub fn cancelled_labels(run: &StoredRun) -> Map<String, Value> {
        run.annotation(CANCELLED_LABELS).and_then(Value::as_object).cloned().unwrap_or_default()
    }

    /// Fails if `run`, which has this request's id, was made for other params, another workspace or
    /// another experiment. What a request leaves out of an unfinished run is no difference.
    ///
    /// # Errors
    ///
    /// Names the difference.
    pub fn check_same(&self, run: &StoredRun) -> Result<()> {
        let labels = run.labels();
        let is_over = run.summary().is_finished();
        let label = labels.get(REQUEST_LABEL).unwrap_or(&Value::Null);
        if self.turn.is_some() || label["digest"] == self.digest() {
            return Ok(());
        }
        // A run may yet be given a param that a new definition needs.
        let is_other = |(name, value): (&String, &Value)| {
            let is_flag = self.experiment.iter().any(|it| it.flags.contains_key(name));
            !is_flag && run.params().get(name).map_or(is_over, |stored| stored != value)
        };
        let lacks_some = !label["digest"].is_null() && self.params.len() < run.params().len();
        let has_other_params = self.params.iter().any(is_other) || is_over && lacks_some;
        let differs = |given: Value, stored: &Value| {
            !label.is_null() && (is_over || !given.is_null()) && given != *stored
        };
        let experiment = labels.get("experiment").unwrap_or(&Value::Null);
        self.refuse([
            has_other_params,
            differs(json!(self.workspace), &label["workspace"]),
            is_over && differs(json!(self.experiment), experiment),
        ])
    }

    /// As [`check_same`](Self::check_same), for the `body` of a queued request with this id.
    ///
    /// # Errors
    ///
    /// Names the difference.
    pub fn check_same_as_queued(&self, body: &str) -> Result<()> {
        let Ok(queued) = serde_json::from_str::<Self>(body) else { return Ok(()) };
        self.refuse([
            !self.params.is_empty() && self.params != queued.params,
            self.workspace.is_some() && self.workspace != queued.workspace,
            self.experiment.is_some() && self.experiment != queued.experiment,
        ])
    }

    fn refuse(&self, differences: [bool; 3]) -> Result<()> {
        let mut named = ["other params", "another workspace", "another experiment"]
            .into_iter()
            .zip(differences);
        named.find(|(_, differs)| *differs).map_or(Ok(()), |(what, _)| {
            let id = &self.id;
            Err(MailboxError::Invalid(format!(
                "`{id}` was submitted with {what}: give another id, or delete that run"
            )))
        })
    }

    /// What its run keeps of it. The workspace of an `earlier` attempt stays, unless it names one.
    pub(super) fn label_after(&self, earlier: Option<&StoredRun>) -> Value {
        let kept = |field| earlier.and_then(|run| run.labels().get(REQUEST_LABEL)?.get(field));
        let workspace =
            self.workspace.as_ref().map_or_else(|| json!(kept("workspace")), |it| json!(it));
        // After a later turn, the first request is still the one that made the run.
        let digest = self.turn.and(kept("digest")).cloned().unwrap_or_else(|| self.digest());
        json!({"workspace": workspace, "digest": digest})
    }

    /// A hash of what its result depends on.
    fn digest(&self) -> Value {
        json!(Digest::of_json(json!([self.params, self.workspace, self.experiment])))
    }

    /// Sets one param.
    pub fn param(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.params.insert(name.into(), value.into());
        self
    }

    /// Sets its [limits](Self#structfield.limits).
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits: Some(limits), ..self }
    }

    /// Sets its [experiment](Self#structfield.experiment).
    pub fn experiment(self, experiment: Experiment) -> Self {
        Self { experiment: Some(experiment), ..self }
    }

    /// Says where its files are.
    pub fn workspace(self, source: Source) -> Self {
        Self { workspace: Some(source), ..self }
    }

    /// Sets one label.
    pub fn label(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.labels.insert(name.into(), value.into());
        self
    }
}

/// A journal's reader passes over a limit that it does not know, but a worker would overspend. A
/// newer client writes those that it has not set as null.
fn known_limits<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Limits>, D::Error> {
    let Some(set) = Option::<Map<String, Value>>::deserialize(input)? else { return Ok(None) };
    let limits = Limits::deserialize(&set).map_err(Error::custom)?;
    let known = json!(limits);
    match set.iter().find(|(name, value)| known.get(name).is_none() && !value.is_null()) {
        Some((name, _)) => Err(Error::custom(format!("unknown limit `{name}`"))),
        None => Ok(Some(limits)),
    }
}

/// What came of a [`Request`], or that its run waits for a person. One may be sent more than once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Response {
    /// The request.
    pub id: RunId,
    /// Its run's status, output and usage. A dead letter may have none.
    pub run: Option<Summary>,
    /// Why it became a dead letter, if it did.
    pub dead_letter: Option<String>,
}

impl Response {
    /// The id of its message, which is the same if it is sent again.
    pub(super) fn key(&self) -> String {
        match (&self.dead_letter, &self.run) {
            (None, Some(Summary { status, steps, pending, .. })) => {
                let awaited = pending.first().map_or("", |call| &call.id);
                format!("{}:{status}:{steps}:{awaited}", self.id)
            }
            _ => format!("{}:dead", self.id),
        }
    }
}
