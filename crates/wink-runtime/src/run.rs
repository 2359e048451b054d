//! Setting up one run, and starting it.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use futures_channel::mpsc;
use serde_json::{Map, Value};
use tracing::Instrument;
use wink_core::{BoxFuture, Budget, Content, Limits, Prices, RunId};
use wink_fs::Workspace;
use wink_prompt::resources::Resources;
use wink_prompt::{Bound, ChapterPolicy, ParamError, Policy};
use wink_session::{Session, SessionError, Stored, Transaction};

use crate::advisers::Advisers;
use crate::driver::Driver;
use crate::interrupt::Interrupt;
use crate::journal::{RunStarted, StoredEvent, Writer};
use crate::machine::Machine;
use crate::metered::{Meter, Metered};
use crate::repeats::Repeats;
use crate::{Agent, ErrorKind, Outcome, RunError, Runner, StartError};

type Seed = Box<dyn FnOnce(&mut Transaction) -> Result<(), SessionError> + Send>;

/// A run that has not started. Await it for its [`Outcome`]; it owns what it needs, so it can be
/// spawned too.
///
/// Awaiting fails only if the run cannot start. Whatever goes wrong later is in the outcome.
#[must_use = "a run does nothing until it is awaited"]
pub struct Run<O> {
    runner: Runner,
    agent: Agent<O>,
    bound: Result<Bound, ParamError>,
    seeds: Vec<Seed>,
    policies: Vec<Arc<dyn Policy>>,
    resources: Resources,
    shared_budget: Option<Budget>,
    id: Option<RunId>,
    workspace: Workspace,
    message: Option<Content>,
    labels: Map<String, Value>,
    signal: Option<BoxFuture<'static, ()>>,
}

impl<O> Run<O> {
    pub(crate) fn new(runner: Runner, agent: Agent<O>, bound: Result<Bound, ParamError>) -> Self {
        Self {
            resources: agent.prompt().resources().clone(),
            runner,
            agent,
            bound,
            seeds: Vec::new(),
            policies: Vec::new(),
            shared_budget: None,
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

    /// Also counts the run's steps and tokens against `budget`, which other runs may share.
    pub fn budget(self, budget: &Budget) -> Self {
        Self { shared_budget: Some(budget.clone()), ..self }
    }

    /// Applies `policy` to every call of this run, before the prompt's own policies.
    pub fn policy(mut self, policy: impl Policy) -> Self {
        self.policies.push(Arc::new(policy));
        self
    }

    /// Adds resources for this run. They replace the prompt's.
    pub fn resources(self, resources: &Resources) -> Self {
        Self { resources: self.resources.and(resources), ..self }
    }

    /// Dispatches `event` before the prompt is rendered, to give the run its initial state.
    pub fn seed(mut self, event: impl Stored) -> Self {
        self.seeds.push(Box::new(|seeds| seeds.dispatch(event)));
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
        let Self { runner, agent, workspace, labels, policies, message, .. } = self;
        let (bound, prompt, limits) = (self.bound?, agent.prompt(), agent.limits());
        let reducers =
            policies.iter().fold(prompt.reducers().clone(), |all, p| all.and(&p.reducers()));
        let mut session = Session::new(reducers);
        let mut seeds = session.begin();
        self.seeds.into_iter().try_for_each(|seed| seed(&mut seeds))?;
        if let Some(path) = runner.store.local_path() {
            workspace.hide(path);
        }
        let started = RunStarted {
            ns: prompt.ns().to_owned(),
            key: prompt.key().to_owned(),
            model: runner.model.name().to_owned(),
            params: bound.params().clone(),
            limits: limits.clone(),
            prices: Some(runner.prices).filter(Prices::is_known),
            workspace: workspace.origin(),
            events: StoredEvent::all_of(&seeds),
            labels,
        };
        let budget = self.shared_budget.map_or_else(|| Budget::new(limits), |s| s.child(limits));
        let (replies, consulted) = mpsc::unbounded();
        if budget.usd_left().is_some() && !runner.prices.is_known() {
            return Err(StartError::Unpriced { model: started.model });
        }
        let meter = Meter { budget, prices: runner.prices };
        let interrupt = Interrupt::new(&runner.clock, limits.deadline, self.signal);
        let (model, deadline) = (Arc::clone(&runner.model), interrupt.deadline().cloned());
        let metered = Metered { model, meter: meter.clone(), deadline, replies };
        session.subscribe(&runner.subscribers);
        session.commit(seeds)?;
        let mut driver = Driver {
            model: runner.model.as_ref(),
            clock: runner.clock.as_ref(),
            gateway: &agent.gateway,
            policies: &policies,
            completion: prompt.completion(),
            rules: agent.rules(),
            disclosure: bound.disclosure(&session.snapshot()),
            prompt: bound,
            resources: self.resources.open()?,
            meter,
            metered: Arc::new(metered),
            consulted,
            interrupt,
            journal: Writer::new(runner.store(), id, &started, runner.clock.now()),
            machine: Machine::default(),
            session,
            workspace,
            advisers: Advisers::new(prompt.feedback()),
            repeats: Repeats::default(),
        };
        tracing::info!(
            agent = driver.journal.summary().agent,
            model = runner.model.name(),
            "run started"
        );
        let chooses = prompt.chapter_policy() == ChapterPolicy::Intent;
        let begun = driver.begin(started, chooses, message).await?;

        let mut output = None;
        let mut judge = |text: &str| {
            let (typed, json) = agent.read_output(text)?;
            output = Some(typed);
            Ok(json)
        };
        let result = match begun {
            Ok(()) => driver.drive(&mut judge).await,
            Err(error) => Err(error),
        };
        driver.end(result).await;

        let summary = driver.journal.into_summary();
        let no_output = || RunError::new(ErrorKind::InvalidOutput, "no output");
        let result = summary.error.clone().map_or_else(|| output.ok_or_else(no_output), Err);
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
