//! Deferred calls: queued during a run, and performed once it has been accepted.
//!
//! A queued call is an event of the run's state, so it rolls back and forks with that. What then
//! becomes of it is a mark in the journal of the run that is applied.

mod family;
mod marks;
mod perform;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wink_core::RunId;
use wink_journal::Store;
use wink_prompt::{Context, ToolError};
use wink_session::Stored;

use self::marks::Marks;
pub(crate) use self::marks::hand_over;
pub use self::perform::{Perform, PerformError, Performed};
use crate::{ReadError, Status, StoredRun};

/// A call of a [deferred](wink_core::Effect::Deferred) tool. Its serde form is permanent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeferredCall {
    /// The tool.
    pub tool: String,
    /// The arguments, which have passed the tool's schema and policies.
    pub arguments: Value,
    /// Its idempotency key, which is the same in every fork.
    pub key: String,
    /// The run that made it, which may be a child or the original of a fork.
    pub run: RunId,
    /// That run's agent, as `ns/key`.
    pub agent: String,
    /// The stage that made it, if the run is a flow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    /// What a person answered, if a policy asked about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Value>,
}

impl Stored for DeferredCall {
    const NAME: &'static str = "wink.deferred_call";
}

impl DeferredCall {
    pub(crate) fn new(tool: &str, arguments: Value, context: &Context) -> Result<Self, ToolError> {
        let (run, prompt) = context.run_id().zip(context.prompt()).ok_or("The call has no run.")?;
        Ok(Self {
            tool: tool.to_owned(),
            arguments,
            key: context.idempotency_key().to_owned(),
            run: run.clone(),
            agent: prompt.name(),
            stage: None,
            answer: context.answer().cloned(),
        })
    }
}

/// A deferred call, and what has become of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Deferred {
    /// Its place in the run's queue, from 1.
    pub number: usize,
    /// The call.
    #[serde(flatten)]
    pub call: DeferredCall,
    /// Where it stands.
    pub status: DeferredStatus,
    /// What the tool said, if it has run.
    pub result: Option<String>,
}

/// Where a deferred call stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DeferredStatus {
    /// It has yet to be performed.
    #[display("queued")]
    Queued,
    /// It is queued in a run that [does not perform it](StoredRun::withholds_calls).
    #[display("withheld")]
    Withheld,
    /// It was performed.
    #[display("performed")]
    Performed,
    /// Its tool reported a failure. The next apply tries it again.
    #[display("failed")]
    Failed,
    /// It began and gave no result, so it may have had its effect. It is not tried again unasked.
    #[display("in doubt")]
    InDoubt,
    /// A person chose to leave it out, or has [denied its tool](crate::Decision::DenyTool) for the run.
    #[display("skipped")]
    Skipped,
}

impl DeferredStatus {
    /// Whether the next apply would perform the call.
    pub fn is_due(self) -> bool {
        matches!(self, Self::Queued | Self::Failed)
    }
}

/// Why a run's deferred calls are not performed.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
pub enum Withheld {
    /// It has not completed, as when its contract has failed.
    #[display("the run has not completed")]
    Incomplete,
    /// It is a stage, a helper or an attempt of this run.
    #[display("the run is a child, and only `{_0}` can perform them")]
    Child(RunId),
    /// It is a sample of an eval.
    #[display("the run is a sample of an eval")]
    Sample,
}

impl StoredRun {
    /// The calls that it has queued, in order.
    pub fn deferred_calls(&self) -> Vec<DeferredCall> {
        self.events().collect()
    }

    /// Its deferred calls, in order. One that it shares with a fork is performed once for both.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot be read.
    pub async fn deferred(&self, store: &dyn Store) -> Result<Vec<Deferred>, ReadError> {
        let calls = self.deferred_calls();
        let marks = Marks::of_family(store, self, &calls).await?;
        Ok(self.numbered(calls, &marks))
    }

    fn numbered(&self, calls: Vec<DeferredCall>, marks: &Marks) -> Vec<Deferred> {
        let is_withheld = self.withholds_calls().is_some();
        let denied = self.inputs.denied_tools();
        let listed = (1..).zip(calls).map(|(number, call)| {
            let mark = marks.get(&call.key);
            let status = match mark.progress.status() {
                status if status.is_due() && denied.contains_key(&call.tool) => {
                    DeferredStatus::Skipped
                }
                DeferredStatus::Queued if is_withheld => DeferredStatus::Withheld,
                status => status,
            };
            Deferred { number, call, status, result: mark.result }
        });
        listed.collect()
    }

    /// Why its deferred calls are not to be performed, if they are not.
    pub fn withholds_calls(&self) -> Option<Withheld> {
        if let Some(parent) = self.summary().child_of() {
            Some(Withheld::Child(parent.clone()))
        } else if ["experiment", "sample"].iter().all(|name| self.labels().contains_key(*name)) {
            Some(Withheld::Sample)
        } else {
            (self.summary().status != Status::Completed).then_some(Withheld::Incomplete)
        }
    }
}
