//! A new run that shares the first steps of another.

use std::sync::Arc;

use serde_json::{Map, Value};
use wink_core::{Clock, Content, RunId, Timestamp};
use wink_journal::{Store, StoreError};

use crate::catalogue::{list_children, list_descendants};
use crate::journal::Writer;
use crate::journal::{Entry, Journal, MessageAdded, NotRunReason, Recorded, RunConfig, RunForked};
use crate::machine::Machine;
use crate::{ReadError, RunKind, Summary, SystemClock};

/// Makes a run that has the conversation, state, files and spent budget that another had after one
/// of its steps. It is [stopped](crate::Status::Stopped), and ready to be
/// [resumed](crate::Runner::resume) on any model.
///
/// The two share their storage, and the fork stays whole if its parent is deleted. It has the latest
/// limits, allowlist and labels of its parent. Approvals do not carry over, and effects on the outside world are not undone.
///
/// ```
/// # async fn example(runner: wink_runtime::Runner, agent: wink_runtime::Agent) -> Result<(), Box<dyn std::error::Error>> {
/// let fork = wink_runtime::Fork::new("review-1".parse()?, 3).message("Try another way.");
/// let fork = fork.create(runner.store()).await?;
/// runner.resume(&agent, fork.id).await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use = "a fork does not exist until it is created"]
pub struct Fork {
    parent: RunId,
    step: u32,
    id: Option<RunId>,
    message: Option<Content>,
    model: Option<(String, RunKind)>,
    labels: Map<String, Value>,
    at: Option<Timestamp>,
}

/// Why a fork was not made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ForkError {
    /// A helper of that step has acted outside and has not reported, so a fork would act again.
    #[error(
        "in step {step} of run `{run}`, the helper `{helper}` has acted and not yet reported, and a \
         fork would repeat that: resume the run first, or fork at an earlier step"
    )]
    #[non_exhaustive]
    MidHelper {
        /// The run to be forked.
        run: RunId,
        /// The step asked for.
        step: u32,
        /// The helper.
        helper: RunId,
    },
    /// A fork of a child would escape the policies and the budget of that child's parent.
    #[error("run `{run}` is a child: fork `{parent}`")]
    #[non_exhaustive]
    IsChild {
        /// The child.
        run: RunId,
        /// Its parent.
        parent: RunId,
    },
    /// A fork of a flow, or of several attempts, was given a message.
    #[error("a flow or a run of several attempts has no conversation, and so takes no message")]
    MessageToFlow,
    /// The parent is missing or damaged.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The id is taken, or the store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The parent has not got that far.
    #[error("run `{run}` has no step {step}: choose one from 0 to {steps}")]
    #[non_exhaustive]
    NoSuchStep {
        /// The parent.
        run: RunId,
        /// The step that was asked for.
        step: u32,
        /// The steps that it has.
        steps: u32,
    },
    /// No id could be made.
    #[error("cannot make a run id: {0}")]
    Id(#[source] std::io::Error),
}

impl Fork {
    /// A fork that holds the first `step` steps of `parent`. With 0 it holds only the prompt.
    pub fn new(parent: RunId, step: u32) -> Self {
        Self { parent, step, id: None, message: None, model: None, labels: Map::new(), at: None }
    }

    /// The run that it is a fork of.
    pub fn parent(&self) -> &RunId {
        &self.parent
    }

    /// Names the new run. By default it gets a random id.
    pub fn id(self, id: RunId) -> Self {
        Self { id: Some(id), ..self }
    }

    /// Adds a user message after that step.
    pub fn message(self, message: impl Into<Content>) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    /// Notes the model that the fork is meant for, in its [summary](Summary::model).
    pub fn model(self, name: impl Into<String>) -> Self {
        Self { model: Some((name.into(), RunKind::Model)), ..self }
    }

    /// As [`model`](Self::model), for a fork that is meant for a vendor's harness.
    pub fn harness(self, name: impl Into<String>) -> Self {
        Self { model: Some((name.into(), RunKind::Harness)), ..self }
    }

    /// Adds a label to those that it inherits, or replaces one.
    pub fn label(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.labels.insert(name.into(), value.into());
        self
    }

    /// Sets the time at which it is made. By default that is the system's.
    pub fn at(self, time: Timestamp) -> Self {
        Self { at: Some(time), ..self }
    }

    /// Stores the fork. The parent may be running meanwhile.
    ///
    /// # Errors
    ///
    /// Fails if the parent or the step is missing, or the id is taken.
    pub async fn create(self, store: &dyn Store) -> Result<Summary, ForkError> {
        let Self { parent, step, id, message, model, labels, at } = self;
        let Journal { ledger, mut entries, .. } = Journal::read(store, &parent).await?;
        if let Some(above) = ledger.summary.child_of() {
            return Err(ForkError::IsChild { run: parent, parent: above.clone() });
        }
        if message.is_some() && !ledger.summary.kind.has_conversation() {
            return Err(ForkError::MessageToFlow);
        }
        if step > ledger.summary.steps {
            return Err(ForkError::NoSuchStep { run: parent, step, steps: ledger.summary.steps });
        }
        let end = end_of(step, &entries);
        if let Some(helper) = acting_helper(store, &parent, &entries, end).await? {
            return Err(ForkError::MidHelper { run: parent, step, helper });
        }
        entries.truncate(end);
        let shared = entries.last().map_or(0, |last| last.seq + 1);
        let id = id.map_or_else(RunId::random, Ok).map_err(ForkError::Id)?;
        let RunConfig { limits, allowlist, labels: mut inherited, model: latest_model, .. } =
            Arc::unwrap_or_clone(ledger.config);
        inherited.extend(labels);
        let latest = ledger.summary.kind;
        let (model, kind) = model.unwrap_or((latest_model, latest));
        let kind = Some(if latest.has_conversation() { kind } else { latest });
        let (model, limits, labels) = (Some(model), Some(limits), inherited);
        let forked = RunForked { parent: parent.clone(), model, kind, labels, limits, allowlist };
        let Journal { ledger, entries, .. } = Journal::fold(&id, entries, shared)?;

        let mut own = vec![Entry::RunForked(Box::new(forked))];
        if let Some(message) = message {
            let machine: Machine = entries.into_iter().map(|recorded| recorded.entry).collect();
            own.extend(machine.interjection(MessageAdded::from_user(message, None)));
        }
        let mut writer = Writer::fork(store, ledger, parent, shared);
        writer.close(&own, at.unwrap_or_else(|| SystemClock.now())).await?;
        Ok(writer.summary().clone())
    }
}

/// How many of `entries` it takes to hold the first `step` steps, and nothing that followed them.
pub(crate) fn end_of(step: u32, entries: &[Recorded]) -> usize {
    let mut steps = 0;
    let mut end = 1;
    for (count, Recorded { entry, .. }) in (1..).zip(entries) {
        match entry {
            Entry::MessageAdded(_) if step == 0 => return count,
            Entry::ModelReplied(_) if steps == step => break,
            Entry::ModelReplied(_) => (steps, end) = (steps + 1, count),
            // That result is part of a later message.
            Entry::ToolFinished(finished) if finished.not_run == Some(NotRunReason::Skipped) => {}
            Entry::InputRequested(_) | Entry::ToolStarted(_) | Entry::ToolFinished(_) => {
                end = count;
            }
            _ => {}
        }
    }
    end
}

/// If calls are open at `end`, a helper that has never reported, and has made an external call.
async fn acting_helper(
    store: &dyn Store,
    parent: &RunId,
    entries: &[Recorded],
    end: usize,
) -> Result<Option<RunId>, ReadError> {
    let open = entries[..end].iter().fold(0, |open: usize, it| match &it.entry {
        Entry::ModelReplied(reply) => reply.calls().count(),
        Entry::ToolFinished(_) => open.saturating_sub(1),
        _ => open,
    });
    if open == 0 {
        return Ok(None);
    }
    for helper in list_children(store, parent).await? {
        let is_report = |it: &Recorded| matches!(&it.entry, Entry::ToolFinished(call) if call.child.as_ref() == Some(&helper.id));
        if entries.iter().any(is_report) {
            continue;
        }
        for run in list_descendants(store, &helper.id).await?.iter().chain([&helper]) {
            let entries = Journal::read(store, &run.id).await?.entries;
            if entries.iter().any(|it| matches!(it.entry, Entry::ToolStarted(_))) {
                return Ok(Some(helper.id.clone()));
            }
        }
    }
    Ok(None)
}
