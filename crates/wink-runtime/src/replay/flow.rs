//! Replaying a flow: its function runs again on a copy of the stored tree, and each stage that it
//! starts is compared with the stored one.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::{Arc, OnceLock};

use futures_channel::{mpsc, oneshot};
use futures_util::future::{Either, select};
use futures_util::{FutureExt, StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use wink_core::{Content, Model, ModelStream, Request, RunId};
use wink_fs::Workspace;
use wink_journal::{MemoryStore, Store, import};
use wink_prompt::Policy;

use super::compare::diverges;
use super::{Divergence, Scope, visit};
use crate::agent::Mode;
use crate::children::{ChildSpec, DriverCommand, Parent};
use crate::input::Inputs;
use crate::journal::{Entry, Journal};
use crate::list_children;
use crate::{Agent, ErrorKind, ReadError, Result, RunError, Runner, Status, Summary};

const OTHER_INPUT: &str = "the stored run never gave it this input";

pub(crate) struct FlowReplay {
    /// The stored stages of each name, newest first.
    stages: HashMap<String, Vec<Summary>>,
    ids: HashSet<RunId>,
    scope: Scope,
    /// The message of each turn that the function takes with a stage, where it gives one.
    turns: Mutex<BTreeMap<RunId, Vec<Option<Content>>>>,
    /// The first divergence within a stage, or the first stage that could not be read.
    found: OnceLock<Result<Divergence, Arc<ReadError>>>,
}

pub(super) async fn replay(
    store: &dyn Store,
    agent: &Agent<Value>,
    journal: Journal,
    policies: Vec<Arc<dyn Policy>>,
    scope: Scope,
) -> Result<Option<Divergence>, ReadError> {
    let Mode::Flow(function, _) = &agent.mode else { return Ok(None) };
    let summary = &journal.ledger.summary;
    let diverged = |place, recorded: String, current: String| {
        let divergence = scope.placed(diverges(1, place, recorded, current), &summary.id);
        Ok(scope.is_inside.then_some(divergence))
    };
    let prompt = match journal.bind(agent.prompt()) {
        Ok(prompt) => prompt,
        Err(error) => {
            return diverged("the params", json!(journal.params).to_string(), error.to_string());
        }
    };

    let runner = Runner::new(NoModel, copy(store, &summary.id).await?);
    let mut run =
        runner.resume(agent, summary.id.clone()).resources(&scope.resources).accept_changes();
    run.options.policies = policies;
    let files = Workspace::new();
    journal.entries.iter().take(1).for_each(|started| files.merge(&started.files));
    let (sender, commands) = mpsc::unbounded();
    let (_alive, ended) = oneshot::channel();
    let mut state = run.parent_state(summary, prompt, files, sender, ended);
    let replay = Arc::new(FlowReplay::new(list_children(store, &summary.id).await?, scope.clone()));
    state.replay = Some(Arc::clone(&replay));
    state.layers = scope.layers.clone();
    state.is_retried = false;
    let parent = Parent(Arc::new(state));
    parent.registry().notes.extend(journal.entries.iter().filter_map(|it| match &it.entry {
        Entry::FlowNoted(note) => Some((note.name.clone(), note.value.clone())),
        _ => None,
    }));

    let called = AssertUnwindSafe(async {
        let resources = run.options.resources.open();
        let resources = resources.map_err(|it| RunError::new(ErrorKind::Flow, it.to_string()))?;
        function.call(parent, resources).await
    });
    let served = pin!(serve(commands, &journal.ledger.inputs));
    let current = match select(pin!(called.catch_unwind()), served).await {
        Either::Left((Ok(Ok((output, _))), _)) => Ok(output),
        Either::Left((Ok(Err(error)), _)) => Err(format!("(the flow ends: {error})")),
        _ => Err("(the flow panics)".to_owned()),
    };
    if let Some(found) = replay.found.get() {
        let damaged = |error: Arc<ReadError>| ReadError::damaged(&summary.id, error.to_string());
        return found.clone().map(Some).map_err(damaged);
    }
    // A flow that never completed has only its stages to compare.
    let recorded = summary.output.as_ref().filter(|_| summary.status == Status::Completed);
    if let Some(found) = replay.check_turns(store, recorded.is_some(), current.is_ok()).await? {
        return Ok(Some(found));
    }
    let shown = current.as_ref().map_or_else(Clone::clone, |output| format!("{output:#}"));
    if summary.child_of().is_none() && scope.was_reached.get().is_none() {
        return Ok(Some(diverges(1, "the flow", "(it starts this run)", shown)));
    }
    let differs = recorded.filter(|recorded| current.as_ref() != Ok(recorded));
    differs.map_or(Ok(None), |recorded| diverged("the flow", format!("{recorded:#}"), shown))
}

impl FlowReplay {
    fn new(children: Vec<Summary>, scope: Scope) -> Self {
        let ids = children.iter().map(|stage| stage.id.clone()).collect();
        let mut stages = HashMap::<_, Vec<_>>::new();
        for stage in children {
            stages.entry(stage.child.clone().unwrap_or_default()).or_default().push(stage);
        }
        Self { stages, ids, scope, turns: Mutex::default(), found: OnceLock::new() }
    }

    pub(crate) fn has_stage(&self, id: &RunId) -> bool {
        self.ids.contains(id)
    }

    pub(crate) fn say(&self, id: &RunId, turn: u32, message: Option<Content>) {
        let mut turns = self.turns.lock();
        let said = turns.entry(id.clone()).or_default();
        if said.len() < turn as usize {
            said.resize(turn as usize - 1, None);
            said.push(message);
        }
    }

    /// Compares what the function said with what its stages were sent. A turn is missing only from
    /// a flow that has run to its end: then for `was_complete`, and now for `is_complete`.
    async fn check_turns(
        &self,
        store: &dyn Store,
        was_complete: bool,
        is_complete: bool,
    ) -> Result<Option<Divergence>, ReadError> {
        let is_compared =
            |id| self.has_stage(id) && (self.scope.is_inside || self.scope.target == *id);
        let turns = self.turns.lock().clone();
        for (id, said) in turns.iter().filter(|(id, _)| is_compared(*id)) {
            let journal = Journal::read(store, id).await?;
            let sent: Vec<_> = journal.requests().collect();
            for at in 0..sent.len().max(said.len()) {
                let (then, now) = match (sent.get(at), said.get(at)) {
                    (Some(then), Some(Some(now))) if *then != now => (then.text(), now.text()),
                    (None, Some(Some(now))) if was_complete => ("".into(), now.text()),
                    (Some(then), None) if is_complete => (then.text(), "".into()),
                    _ => continue,
                };
                let divergence = diverges(1, &format!("turn {}", at + 1), then, now);
                return Ok(Some(self.scope.placed(divergence, id)));
            }
        }
        Ok(None)
    }

    /// Compares the stored stage of `spec` with `agent`, and gives its id.
    pub(crate) async fn check_stage(
        &self,
        parent: &Parent,
        spec: &ChildSpec<'_>,
        agent: Agent<Value>,
        turn: Option<u32>,
    ) -> Result<RunId> {
        let named = || self.stages.get(spec.name).into_iter().flatten();
        // The stages of a flow that was imported under a new id were named after its old one.
        let prefix = format!("{:.80}.", parent.id().as_str());
        let same = named().find(|it| it.id == spec.id || !it.id.as_str().starts_with(&prefix));
        let unknown = || RunError::new(ErrorKind::Flow, OTHER_INPUT);
        let id = &same.or_else(|| named().next_back()).ok_or_else(unknown)?.id;
        let scope = &self.scope;
        let store = parent.runner().store();
        let check = |id| visit(store, agent.clone(), id, &parent.0.policies, scope.clone());
        // The target may be an earlier try, which the flow no longer comes to.
        let earlier = named().find(|it| it.id == scope.target && scope.was_reached.get().is_none());
        let mut found = check(earlier.map_or(id, |it| &it.id)).await;
        self.say(id, turn.unwrap_or(1), None);
        if same.is_none() && (scope.is_inside || scope.target == *id) {
            let input = diverges(1, "the input", "(its own input)", format!("({OTHER_INPUT})"));
            found = found.map(|found| found.or(Some(scope.placed(input, id))));
        }
        let Some(found) = found.map_err(Arc::new).transpose() else { return Ok(id.clone()) };
        self.found.get_or_init(|| found);
        Err(RunError::new(ErrorKind::Flow, "it diverges"))
    }
}

/// Stands in for the driver. Nothing is journalled, and a person's answers come from `inputs`.
async fn serve(commands: mpsc::UnboundedReceiver<DriverCommand>, inputs: &Inputs) {
    let serve_one = async |command| match command {
        DriverCommand::Start(child) => (child.run)(None).await,
        DriverCommand::Ask(request, reply) => _ = reply.send(inputs.settled(&request)),
        DriverCommand::Note(_, reply) => _ = reply.send(()),
        DriverCommand::Consulted(..)
        | DriverCommand::Stop(_)
        | DriverCommand::Wait(_)
        | DriverCommand::Child(_)
        | DriverCommand::Progressed(_)
        | DriverCommand::Spent(_) => {}
    };
    commands.for_each_concurrent(None, serve_one).await;
    std::future::pending::<()>().await;
}

/// The run `id` and its children, in a store that can be thrown away.
async fn copy(store: &dyn Store, id: &RunId) -> Result<MemoryStore, ReadError> {
    let uncopied = |error| match error {
        wink_journal::TransferError::Store(error) => error.into(),
        other => ReadError::damaged(id, other.to_string()),
    };
    let mut lines = Vec::new();
    crate::export(store, id, &mut lines).await.map_err(uncopied)?;
    let copy = MemoryStore::new();
    import(&copy, lines.as_slice(), None).await.map_err(uncopied)?;
    Ok(copy)
}

/// Stages only give their stored outcomes, so it is never asked.
struct NoModel;

impl Model for NoModel {
    fn name(&self) -> &'static str {
        "replay"
    }

    fn stream<'a>(&'a self, _: Request<'a>) -> ModelStream<'a> {
        stream::empty().boxed()
    }
}
