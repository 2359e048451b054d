//! A run at a glance.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wink_core::{Prices, RunId, Timestamp, Usage};

use crate::RunError;
use crate::journal::{Entry, RunStarted};

/// Where a run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It has not ended. Its process may have been killed.
    Running,
    /// It returned valid output.
    Completed,
    /// It cannot go on as it is.
    Failed,
    /// A limit, a quota, an outage or a signal halted it. Its work is kept.
    Stopped,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
        })
    }
}

/// What a run's journal adds up to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The run.
    pub id: RunId,
    /// Where it stands.
    pub status: Status,
    /// The result, once it has completed: a string for text output.
    pub output: Option<Value>,
    /// The number of model replies.
    pub steps: u32,
    /// Why it failed or stopped.
    pub error: Option<RunError>,
    /// The tokens that the provider reported, for the run's tools and checks too.
    pub usage: Usage,
    /// What those cost, in US dollars. `None` is unknown: a price or a reply's usage is missing.
    pub cost_usd: Option<f64>,
    /// The prompt's namespace and key, joined by `/`.
    pub agent: String,
    /// The model's name.
    pub model: String,
    /// When it started.
    pub started_at: Timestamp,
    /// When it last did something.
    pub updated_at: Timestamp,
}

impl Summary {
    pub(crate) fn new(id: RunId, started: &RunStarted, at: Timestamp) -> Self {
        Self {
            id,
            status: Status::Running,
            output: None,
            steps: 0,
            error: None,
            usage: Usage::default(),
            cost_usd: started.prices.map(|_| 0.0),
            agent: format!("{}/{}", started.ns, started.key),
            model: started.model.clone(),
            started_at: at,
            updated_at: at,
        }
    }

    pub(crate) fn apply(&mut self, entry: &Entry, at: Timestamp, prices: Option<Prices>) {
        self.updated_at = at;
        match entry {
            Entry::ModelReplied(reply) | Entry::ModelConsulted(reply) => {
                self.steps += u32::from(matches!(entry, Entry::ModelReplied(_)));
                self.usage += reply.usage.unwrap_or_default();
                self.cost_usd =
                    self.cost_usd.and(reply.usage).and_then(|_| prices?.cost(self.usage));
            }
            Entry::RunEnded(ended) => {
                self.status = ended.status;
                self.output.clone_from(&ended.output);
                self.error.clone_from(&ended.error);
            }
            _ => {}
        }
    }
}
