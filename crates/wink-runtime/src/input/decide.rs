//! Recording a decision for a run that has no process.

use wink_core::{Clock, RunId};
use wink_journal::{Claim, Store};

use super::{Decision, Pending};
use crate::journal::{Entry, InputGiven, Journal, Writer};
use crate::machine::Machine;
use crate::{ReadError, Status, Summary, SystemClock};

/// Why a decision was not recorded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DecideError {
    /// The run is missing, damaged or held by a live process, or the store failed.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// No call waits.
    #[error("run `{run}` needs no decision: {}", match .status {
        Status::Waiting => "it has had them all, so resume it".to_owned(),
        other => format!("it is {other}"),
    })]
    #[non_exhaustive]
    NothingPending {
        /// The run.
        run: RunId,
        /// Where it stands.
        status: Status,
    },
    /// Several calls wait and none was named, or the one that was named does not.
    #[error(
        "{}name one of the calls that wait: {}",
        .unknown.as_ref().map(|call| format!("the call `{call}` is unknown or decided already, so ")).unwrap_or_default(),
        list(.pending)
    )]
    #[non_exhaustive]
    WhichCall {
        /// Those that wait.
        pending: Vec<Pending>,
        /// The name that was given, if none of them has it.
        unknown: Option<String>,
    },
    /// A child's calls are decided on its parent.
    #[error("run `{run}` is a child: decide on `{parent}`")]
    #[non_exhaustive]
    IsChild {
        /// The child.
        run: RunId,
        /// Its parent.
        parent: RunId,
    },
    /// The decision does not fit the call, as the message says.
    #[error("{0}")]
    Unfit(String),
}

fn list(pending: &[Pending]) -> String {
    pending.iter().map(|p| format!("{} ({})", p.id, p.tool)).collect::<Vec<_>>().join(", ")
}

/// Records `decision` for a call of the stored run `id`, and gives that call. Nothing runs until
/// the run is resumed.
///
/// `call` is a [`Pending::id`] or [`call_id`](Pending::call_id), and is needed when several wait.
///
/// ```
/// # async fn example(runner: wink_runtime::Runner, agent: wink_runtime::Agent) -> Result<(), Box<dyn std::error::Error>> {
/// use wink_runtime::{Decision, decide};
///
/// let id = "review-1".parse()?;
/// decide(runner.store(), &id, None, Decision::Allow).await?;
/// runner.resume(&agent, id).await?;
/// # Ok(())
/// # }
/// ```
///
/// # Errors
///
/// Fails, recording nothing, if no such call waits or the decision does not fit it.
pub async fn decide(
    store: &dyn Store,
    id: &RunId,
    call: Option<&str>,
    decision: Decision,
) -> Result<Pending, DecideError> {
    decide_as(store, id, call, decision, None).await
}

/// As [`decide`], and journals that it was decided `by` that person or program.
///
/// # Errors
///
/// As there.
pub async fn decide_as(
    store: &dyn Store,
    id: &RunId,
    call: Option<&str>,
    decision: Decision,
    by: Option<&str>,
) -> Result<Pending, DecideError> {
    let (mut writer, journal) = Writer::claim(store, Claim::new(id.clone())).await?;
    if let Some(parent) = writer.summary().child_of() {
        return Err(DecideError::IsChild { run: id.clone(), parent: parent.clone() });
    }
    let Summary { pending, status, .. } = writer.summary().clone().unheld();
    if pending.is_empty() {
        return Err(DecideError::NothingPending { run: id.clone(), status });
    }
    let is_named = |p: &&Pending| call.is_none_or(|call| p.id == call || p.call_id == call);
    let [request] = pending.iter().filter(is_named).collect::<Vec<_>>()[..] else {
        let unknown = call.filter(|_| !pending.iter().any(|p| is_named(&p))).map(str::to_owned);
        return Err(DecideError::WhichCall { pending, unknown });
    };
    let journal = match &request.run {
        Some(child) => Journal::read(store, child).await?,
        None => journal,
    };
    let machine: Machine = journal.entries.into_iter().map(|recorded| recorded.entry).collect();
    let decision = request.accept(decision, machine.tools()).map_err(DecideError::Unfit)?;
    let by = by.map(str::to_owned);
    let given = Entry::InputGiven(InputGiven { id: request.id.clone(), decision, by });
    writer.close(&[given], SystemClock.now()).await.map_err(ReadError::from)?;
    Ok(request.clone())
}
