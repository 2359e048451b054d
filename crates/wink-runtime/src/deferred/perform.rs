//! Performing a run's deferred calls: in order, and none twice.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use serde_json::Value;
use wink_core::RunId;
use wink_fs::Workspace;
use wink_journal::{Claim, Store, StoreError};
use wink_prompt::resources::{Resources, Scope};
use wink_prompt::{Context, Tool};
use wink_session::Session;

use super::marks::{self, Mark, Marks, Progress};
use super::{Deferred, DeferredCall, DeferredStatus, Withheld};
use crate::gateway::{call_guarded, capped};
use crate::journal::Writer;
use crate::{Agent, ReadError, StoredRun, SystemClock};

/// Performs the deferred calls of a completed run. Write its files first.
///
/// Each call is journalled before it runs. After a crash, do this again: a call that had begun is
/// [in doubt](crate::DeferredStatus::InDoubt) and is not repeated, and the rest go on. A call that
/// fails holds back those after it.
///
/// ```
/// # async fn example(runner: wink_runtime::Runner, agent: wink_runtime::Agent) -> Result<(), Box<dyn std::error::Error>> {
/// let perform = wink_runtime::Perform::new("review-1".parse()?).agent(&agent);
/// let performed = perform.run(runner.store()).await?;
/// assert!(performed.faults.is_empty());
/// # Ok(())
/// # }
/// ```
#[derive(derive_more::Debug)]
#[must_use = "nothing is performed until it is run"]
#[debug("Perform({id:?})")]
pub struct Perform {
    id: RunId,
    /// Each with the only stage that it is for, unless it is for any call of its name.
    agents: Vec<(Option<String>, Agent<Value>)>,
    resources: Resources,
    workspace: Option<Workspace>,
    retried: Vec<usize>,
    skipped: Vec<usize>,
}

/// What [`Perform`] did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Performed {
    /// Every call of the run, as it now stands.
    pub calls: Vec<Deferred>,
    /// The numbers of those that have just been performed.
    pub done: Vec<usize>,
    /// The numbers of those that have just failed, or just been found in doubt.
    pub faults: Vec<usize>,
}

/// Why deferred calls, or the rest of them, were not performed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PerformError {
    /// The run is missing, damaged or held by a live process, or the store failed.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The run does not perform its calls.
    #[error("the deferred calls are not performed, as {0}")]
    Withheld(Withheld),
    /// A fork, or the run's original, is performing calls that the two share.
    #[error("run `{0}` is performing the same deferred calls: try again once it has ended")]
    Busy(RunId),
    /// The run has no call of this number.
    #[error("the run has no deferred call {0}")]
    NoSuchCall(usize),
    /// A call cannot be made with the agents that were given.
    #[error("deferred call {number}, of `{tool}`, {reason}")]
    #[non_exhaustive]
    Unfit {
        /// Its place in the run's queue.
        number: usize,
        /// Its tool.
        tool: String,
        /// What is wrong.
        reason: String,
    },
}

impl From<StoreError> for PerformError {
    fn from(error: StoreError) -> Self {
        Self::Read(error.into())
    }
}

type Result<T, E = PerformError> = std::result::Result<T, E>;

/// A run whose calls are being performed, and what they all start from.
struct Performance<'a> {
    run: &'a StoredRun,
    marks: &'a Marks,
    /// The run's changes, without its mounts.
    staged: Workspace,
    /// The state that the run ended with, for each definition that has needed it, by its address.
    sessions: HashMap<usize, Session>,
}

impl Perform {
    /// For the stored run `id`. Give it the [agent](Self::agent) that has the tools.
    pub fn new(id: RunId) -> Self {
        Self {
            id,
            agents: Vec::new(),
            resources: Resources::new(),
            workspace: None,
            retried: Vec::new(),
            skipped: Vec::new(),
        }
    }

    /// Performs the calls that were made under the name of `agent` with its tools. For a flow, give
    /// the agent of each stage.
    pub fn agent<O: 'static>(mut self, agent: &Agent<O>) -> Self {
        self.agents.push((None, agent.erased()));
        self
    }

    /// As [`agent`](Self::agent), for the calls of the stage `name` alone.
    pub fn stage<O: 'static>(mut self, name: &str, agent: &Agent<O>) -> Self {
        self.agents.insert(0, (Some(name.to_owned()), agent.erased()));
        self
    }

    /// Adds resources for the tools. They replace their prompt's.
    pub fn resources(self, resources: &Resources) -> Self {
        Self { resources: self.resources.and(resources), ..self }
    }

    /// Sets the files that the tools see. By default those are the run's changes, over its mounts if
    /// they are still there. What a tool changes in them is dropped.
    pub fn workspace(self, workspace: Workspace) -> Self {
        Self { workspace: Some(workspace), ..self }
    }

    /// Performs the call `number` although it is in doubt, or was skipped.
    pub fn retry(mut self, number: usize) -> Self {
        self.retried.push(number);
        self
    }

    /// Leaves out the call `number`, now and later.
    pub fn skip(mut self, number: usize) -> Self {
        self.skipped.push(number);
        self
    }

    /// Whether it would perform `call`, given what it is to retry and to skip.
    pub fn is_due(&self, call: &Deferred) -> bool {
        !self.skipped.contains(&call.number)
            && (call.status.is_due() || self.retried.contains(&call.number))
    }

    /// Checks that each of `calls` that is to be performed can be. Nothing runs.
    ///
    /// # Errors
    ///
    /// Names the first whose agent or tool is missing, or whose arguments no longer fit.
    pub fn check(&self, calls: &[Deferred]) -> Result<()> {
        let mut named = self.retried.iter().chain(&self.skipped);
        if let Some(&number) = named.find(|number| !(1..=calls.len()).contains(number)) {
            return Err(PerformError::NoSuchCall(number));
        }
        let mut due = calls.iter().filter(|call| self.is_due(call));
        due.try_for_each(|it| self.tool(it.number, &it.call).map(drop))
    }

    /// Performs the calls that are due.
    ///
    /// # Errors
    ///
    /// Fails if the run cannot be held or does not perform its calls, and as for
    /// [`check`](Self::check). A call's own failure is in the result.
    pub async fn run(&self, store: &dyn Store) -> Result<Performed> {
        let (mut writer, _) = Writer::claim(store, Claim::new(self.id.clone())).await?;
        let run = StoredRun::load(store, &self.id).await?;
        if let Some(why) = run.withholds_calls() {
            return Err(PerformError::Withheld(why));
        }
        let calls = run.deferred_calls();
        let marks = Marks::of_family(store, &run, &calls).await?;
        let mut performed =
            Performed { calls: run.numbered(calls, &marks), ..Performed::default() };
        self.check(&performed.calls)?;
        if let Some(relative) = marks.performer {
            return Err(PerformError::Busy(relative));
        }
        // These come first, so that they hold even if an earlier call fails.
        for it in performed.calls.iter_mut().filter(|it| self.skipped.contains(&it.number)) {
            if it.status != DeferredStatus::Performed {
                write(&mut writer, &it.call, &marks.get(&it.call.key).then(Progress::Skipped))
                    .await?;
                (it.status, it.result) = (DeferredStatus::Skipped, None);
            }
        }
        let staged = Workspace::new();
        staged.merge(run.changes());
        let mut shared = Performance { run: &run, marks: &marks, staged, sessions: HashMap::new() };
        for Deferred { number, call, status, result } in &mut performed.calls {
            let latest = marks.get(&call.key);
            let mark = match latest.progress {
                Progress::Performed => continue,
                _ if self.skipped.contains(number) => continue,
                _ if status.is_due() || self.retried.contains(number) => {
                    self.perform(&mut shared, *number, call, &latest, &mut writer).await?
                }
                Progress::Started => latest.then(Progress::InDoubt),
                _ => continue,
            };
            write(&mut writer, call, &mark).await?;
            (*status, *result) = (mark.progress.status(), mark.result);
            match mark.progress {
                Progress::Performed => performed.done.push(*number),
                Progress::Failed | Progress::InDoubt => performed.faults.push(*number),
                _ => {}
            }
            if mark.progress == Progress::Failed {
                break;
            }
        }
        let at = writer.summary().updated_at;
        writer.close(&[], at).await?;
        // Where this fails, its relatives still read the marks from this run.
        _ = Box::pin(marks::share(store, &self.id)).await;
        Ok(performed)
    }

    fn tool(&self, number: usize, call: &DeferredCall) -> Result<(&Agent<Value>, &dyn Tool)> {
        let is_its = |(stage, agent): &&(Option<String>, Agent<Value>)| {
            (stage.is_none() || *stage == call.stage) && agent.name() == call.agent
        };
        let missing = || format!("needs the agent {}, which was not given", call.agent);
        let (_, agent) =
            self.agents.iter().find(is_its).ok_or_else(|| unfit(number, call, missing()))?;
        let tool = agent.gateway.deferred(&call.tool, &call.arguments);
        Ok((agent, tool.map_err(|reason| unfit(number, call, reason))?))
    }

    async fn perform(
        &self,
        shared: &mut Performance<'_>,
        number: usize,
        call: &DeferredCall,
        latest: &Mark,
        writer: &mut Writer<'_>,
    ) -> Result<Mark> {
        let (agent, tool) = self.tool(number, call)?;
        let unready = |cause: String| unfit(number, call, format!("cannot be made: {cause}"));
        let resources = agent.prompt().resources().clone().and(&self.resources);
        let resources = resources.open().map_err(|cause| unready(cause.to_string()))?;
        tool.ready(&resources).map_err(|cause| unready(cause.to_string()))?;
        let context = self.context(shared, agent, call, &resources).map_err(unready)?;
        let started = begin(shared, call, latest, writer).await?;

        let result = call_guarded(tool, call.arguments.clone(), &context, &SystemClock).await;
        context.cancel();
        resources.close();
        let report = context.report();
        let progress = match &result {
            Ok(_) if !report.has_failed => Progress::Performed,
            _ if report.is_in_doubt => Progress::InDoubt,
            _ => Progress::Failed,
        };
        let said = capped(result.unwrap_or_else(|error| error.to_string().into()));
        let result = (!report.is_unstored).then(|| said.text().into_owned());
        Ok(Mark { result, ..started.then(progress) })
    }

    /// A context on the state and the files that the run ended with.
    fn context(
        &self,
        Performance { run, staged, sessions, .. }: &mut Performance<'_>,
        agent: &Agent<Value>,
        call: &DeferredCall,
        resources: &Scope,
    ) -> Result<Context, String> {
        let session = match sessions.entry(Arc::as_ptr(&agent.fingerprint).addr()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                unknown.insert(run.session(agent.prompt().reducers()).map_err(|it| it.to_string())?)
            }
        };
        let last_files =
            || Workspace::reopen(run.origin()).unwrap_or_default().with_staged_of(staged);
        let files = self.workspace.as_ref().map_or_else(last_files, Workspace::fork);
        let context = Context::builder(session, &agent.prompt().conceal(files))
            .call(self.id.clone(), call.key.clone())
            .tree(self.id.to_string())
            .spawn_blocking(|job| drop(tokio::task::spawn_blocking(job)))
            .resources(resources)
            .answer(call.answer.clone());
        Ok(context.build())
    }
}

/// Journals the intent to perform `call`, and takes that back if a relative has got there too. Each
/// writes before it looks, so of two that race, at least one sees the other.
async fn begin(
    Performance { run, marks, .. }: &Performance<'_>,
    call: &DeferredCall,
    latest: &Mark,
    writer: &mut Writer<'_>,
) -> Result<Mark> {
    let started = latest.then(Progress::Started);
    write(writer, call, &started).await?;
    let others = marks.elsewhere(writer.store(), run, call).await;
    let refusal = match others {
        Err(error) => error.into(),
        Ok(Marks { performer: Some(relative), .. }) => PerformError::Busy(relative),
        Ok(others) if others.get(&call.key).overrides(latest) => {
            PerformError::Busy(call.run.clone())
        }
        Ok(_) => return Ok(started),
    };
    write(writer, call, &Mark::of(run, &call.key)).await?;
    Err(refusal)
}

async fn write(writer: &mut Writer<'_>, call: &DeferredCall, mark: &Mark) -> Result<()> {
    let at = writer.summary().updated_at;
    Ok(writer.write(&[mark.entry(&call.key)], Vec::new(), at).await?)
}

fn unfit(number: usize, call: &DeferredCall, reason: String) -> PerformError {
    PerformError::Unfit { number, tool: call.tool.clone(), reason }
}
