//! Setting up one run, and starting it.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use serde_json::{Map, Value};
use tracing::Instrument;
use wink_core::{BoxFuture, Content, Limits, RunId};
use wink_fs::Workspace;
use wink_prompt::{Bound, ParamError};
use wink_session::{Session, SessionError, Stored, Transaction, events};

use crate::driver::Driver;
use crate::interrupt::Interrupt;
use crate::journal::{Entry, PromptRendered, RunStarted, StoredEvent, Writer};
use crate::machine::{Machine, Rules};
use crate::repeats::Repeats;
use crate::{Agent, ErrorKind, Outcome, RunError, Runner, StartError, Summary};

/// A run that has not started. Await it for its [`Outcome`]; it owns what it needs, so it can be
/// spawned too.
///
/// Awaiting fails only if the run cannot start. Whatever goes wrong later is in the outcome.
#[must_use = "a run does nothing until it is awaited"]
pub struct Run<O> {
    runner: Runner,
    agent: Agent<O>,
    bound: Result<Bound, ParamError>,
    seeds: Result<Transaction, SessionError>,
    session: Session,
    id: Option<RunId>,
    workspace: Workspace,
    message: Option<Content>,
    labels: Map<String, Value>,
    signal: Option<BoxFuture<'static, ()>>,
}

impl<O> Run<O> {
    pub(crate) fn new(runner: Runner, agent: Agent<O>, bound: Result<Bound, ParamError>) -> Self {
        let session = Session::new(agent.prompt().reducers().clone());
        Self {
            runner,
            agent,
            bound,
            seeds: Ok(session.begin()),
            session,
            id: None,
            workspace: Workspace::new(),
            message: None,
            labels: Map::new(),
            signal: None,
        }
    }

    /// Names the run. By default it gets a random id.
    pub fn id(self, id: RunId) -> Self {
        Self { id: Some(id), ..self }
    }

    /// Sets the files that tools see. By default there are none.
    pub fn workspace(self, workspace: Workspace) -> Self {
        Self { workspace, ..self }
    }

    /// Replaces the prompt's first user message.
    pub fn message(self, message: impl Into<Content>) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    /// Replaces the agent's limits for this run.
    pub fn limits(self, limits: Limits) -> Self {
        Self { agent: self.agent.with_limits(limits), ..self }
    }

    /// Dispatches `event` before the prompt is rendered, to give the run its initial state.
    pub fn seed(mut self, event: impl Stored) -> Self {
        self.seeds = self.seeds.and_then(|mut seeds| seeds.dispatch(event).map(|()| seeds));
        self
    }

    /// Stores a value with the run, for whoever reads it later.
    pub fn label(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.labels.insert(name.into(), value.into());
        self
    }

    /// Calls `callback` with every event of type `E`: one of [`wink_session::events`], or one that
    /// a tool dispatched, once its call has committed.
    pub fn on<E: Any>(self, callback: impl Fn(&E) + Send + Sync + 'static) -> Self {
        Self { runner: self.runner.on(callback), ..self }
    }

    /// Stops the run when `signal` completes, interrupting a model request or a tool in flight.
    pub fn stop_on(self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        Self { signal: Some(Box::pin(signal)), ..self }
    }

    async fn execute(self, id: RunId) -> Result<Outcome<O>, StartError>
    where
        O: Send,
    {
        let Self { runner, agent, mut session, workspace, labels, .. } = self;
        let (bound, seeds, prompt) = (self.bound?, self.seeds?, agent.prompt());
        let rules = Rules {
            limits: agent.limits(),
            schema: prompt.output().requested_schema(),
            announce_schema: prompt.output().is_announced(),
            max_repairs: prompt.output().max_repairs(),
        };
        if let Some(path) = runner.store.local_path() {
            workspace.hide(path);
        }
        let started = RunStarted {
            ns: prompt.ns().to_owned(),
            key: prompt.key().to_owned(),
            model: runner.model.name().to_owned(),
            params: bound.params().clone(),
            limits: agent.limits().clone(),
            workspace: workspace.origin(),
            events: StoredEvent::all_of(&seeds),
            labels,
        };
        let rendered = bound.render(seeds.state());
        let (text, tools) = (Arc::<str>::from(rendered.text()), rendered.tools().to_vec());
        let opening = rules
            .opening(self.message.unwrap_or_else(|| rendered.message().into()), !tools.is_empty());
        let mut initial = seeds;
        initial.dispatch(events::PromptRendered::new(id.clone(), Arc::clone(&text)))?;

        let clock = runner.clock.as_ref();
        let now = clock.now();
        let mut journal = Writer::new(runner.store(), Summary::new(id, &started, now));
        let entries = [
            Entry::RunStarted(Box::new(started)),
            Entry::PromptRendered(PromptRendered { text, tools }),
            Entry::MessageAdded(opening),
        ];
        journal.write(&entries, Vec::new(), now).await?;
        tracing::info!(agent = journal.summary().agent, model = runner.model.name(), "run started");
        let mut machine = Machine::default();
        for entry in entries {
            machine.apply(entry);
        }
        session.subscribe(&runner.subscribers);
        session.commit(initial)?;

        let mut driver = Driver {
            model: runner.model.as_ref(),
            clock,
            gateway: &agent.gateway,
            rules,
            interrupt: Interrupt::new(clock, agent.limits().deadline, self.signal),
            journal,
            machine,
            session,
            workspace,
            repeats: Repeats::default(),
        };
        let mut output = None;
        let mut judge = |text: &str| {
            let (typed, json) = agent.read_output(text)?;
            output = Some(typed);
            Ok(json)
        };
        let result = driver.drive(&mut judge).await;
        driver.end(result).await;

        let summary = driver.journal.into_summary();
        let result = match (summary.error.clone(), output) {
            (None, Some(output)) => Ok(output),
            (error, _) => {
                Err(error.unwrap_or_else(|| RunError::new(ErrorKind::InvalidOutput, "no output")))
            }
        };
        Ok(Outcome {
            summary,
            result,
            state: driver.session.snapshot(),
            workspace: driver.workspace,
        })
    }
}

impl<O: Send + 'static> IntoFuture for Run<O> {
    type Output = Result<Outcome<O>, StartError>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(mut self) -> Self::IntoFuture {
        match self.id.take().map_or_else(RunId::random, Ok) {
            Ok(id) => {
                let span = tracing::info_span!("run", %id);
                Box::pin(self.execute(id).instrument(span))
            }
            Err(error) => Box::pin(async { Err(StartError::Id(error)) }),
        }
    }
}

impl<O> fmt::Debug for Run<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run")
            .field("agent", &self.agent)
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}
