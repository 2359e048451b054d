//! Setting up one run.

mod equip;
mod launch;
mod loaded;
mod resume;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::Shared;
use serde_json::{Map, Value};
use tracing::Instrument;
use wink_core::{BoxFuture, Budget, Content, Limits, RunId};
use wink_fs::Workspace;
use wink_prompt::resources::Resources;
use wink_prompt::{Bound, Narrowing, ParamError, Policy};
use wink_session::events::Compacted;
use wink_session::{SessionError, Stored, Transaction};

use crate::family::Tie;
use crate::{Agent, Conversation, ConversationHandle, InputHandler, Outcome, Runner, StartError};

type Seed = dyn Fn(&mut Transaction) -> Result<(), SessionError> + Send + Sync;

/// A run that is about to start or resume. Await it for its [`Outcome`]; it owns what it needs, so
/// its [future](IntoFuture::into_future) can be spawned too. Dropping the future is like a crash: the run can be resumed.
///
/// Awaiting fails only if the run cannot start. Whatever goes wrong later is in the outcome.
#[must_use = "a run does nothing until it is awaited"]
pub struct Run<O> {
    pub(crate) runner: Runner,
    pub(crate) agent: Agent<O>,
    pub(crate) options: Options,
}

#[derive(Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a setting of its own")]
pub(crate) struct Options {
    pub(crate) id: Option<RunId>,
    /// The params of a new run. Without them the run must be stored already.
    bound: Option<Result<Bound, ParamError>>,
    may_resume: bool,
    accepts_changes: bool,
    takes_over: bool,
    heeds_cancel: bool,
    keeps_params: bool,
    /// Whether the default limit on steps is lifted.
    pub(crate) is_endless: bool,
    /// Once it is set, the children at any depth begin no further step or call.
    pub(crate) winding_down: Arc<std::sync::atomic::AtomicBool>,
    /// Whether it is a child that only gives its outcome, whatever that is.
    pub(crate) is_dismissed: bool,
    seeds: Vec<Arc<Seed>>,
    pub(crate) policies: Vec<Arc<dyn Policy>>,
    resources: Resources,
    pub(crate) limits: Option<Limits>,
    shared_budget: Option<Budget>,
    workspace: Option<Arc<Workspace>>,
    pub(crate) message: Option<Content>,
    turn: Option<u32>,
    pub(crate) allowed_tools: Option<Vec<String>>,
    labels: Map<String, Value>,
    pub(crate) signal: Option<Shared<BoxFuture<'static, ()>>>,
    pub(crate) handler: Option<Arc<dyn InputHandler>>,
    pub(crate) inbox: Option<ConversationHandle>,
    pub(crate) tie: Option<Arc<Tie>>,
    /// For a helper: its prompt, and the step after which it has its last turn.
    pub(crate) narrowing: Option<Arc<Narrowing>>,
    pub(crate) last_step: Option<u32>,
}

impl<O> Run<O> {
    pub(crate) fn new(
        mut runner: Runner,
        agent: Agent<O>,
        bound: Option<Result<Bound, ParamError>>,
    ) -> Self {
        runner.clock = runner.clock.steady().unwrap_or(runner.clock);
        let resources = agent.prompt().resources().clone();
        Self { runner, agent, options: Options { bound, resources, ..Options::default() } }
    }

    fn with(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    /// The agent that it runs.
    pub fn agent(&self) -> &Agent<O> {
        &self.agent
    }

    /// Names the run. By default it gets a random id.
    pub fn id(self, id: RunId) -> Self {
        self.with(|options| options.id = Some(id))
    }

    /// If a run with this [id](Self::id) is stored, [resumes](Runner::resume) it instead of
    /// failing. A job that is tried twice is then done once, unless it has a [message](Self::message)
    /// to add each time. A stored run with other params is another job, and is refused.
    pub fn or_resume(self) -> Self {
        self.with(|options| options.may_resume = true)
    }

    /// Resumes even if the definition has changed since the run last ran. The model is then shown
    /// the new prompt and tools, followed by the conversation so far.
    pub fn accept_changes(self) -> Self {
        self.with(|options| options.accepts_changes = true)
    }

    /// Resumes even if a live process holds the run. That process is fenced out, and stops.
    pub fn take_over(self) -> Self {
        self.with(|options| options.takes_over = true)
    }

    /// Resumes with the stored params, whatever this run was given.
    #[doc(hidden)]
    pub fn keeping_params(self) -> Self {
        self.with(|options| options.keeps_params = true)
    }

    /// Leaves a run that was [cancelled](crate::cancel) as it is, and only gives its outcome.
    #[doc(hidden)]
    pub fn unless_cancelled(self) -> Self {
        self.with(|options| options.heeds_cancel = true)
    }

    /// Sets the files that tools see. By default a new run has none, and a resumed one opens its
    /// mounts again. What it had staged is laid over them.
    pub fn workspace(self, workspace: Workspace) -> Self {
        self.with(|options| options.workspace = Some(Arc::new(workspace)))
    }

    /// For a new run, replaces the prompt's first user message. For a resumed one, adds a message,
    /// which takes the place of any calls that have not run.
    pub fn message(self, message: impl Into<Content>) -> Self {
        self.with(|options| options.message = Some(message.into()))
    }

    /// As [`message`](Self::message) for a new run, and nothing to one that is resumed.
    #[doc(hidden)]
    pub fn opening(self, message: impl Into<Content>) -> Self {
        self.turn(1, message)
    }

    /// As [`message`](Self::message), unless the run has had its `turn`th request, from 1.
    #[doc(hidden)]
    pub fn turn(self, turn: u32, message: impl Into<Content>) -> Self {
        self.message(message).with(|options| options.turn = Some(turn))
    }

    /// Once `flag` is set, its children finish what they have in hand, and stop as interrupted.
    #[doc(hidden)]
    pub fn wind_down_on(self, flag: Arc<std::sync::atomic::AtomicBool>) -> Self {
        self.with(|options| options.winding_down = flag)
    }

    /// Lets it take any number of steps if it has no limits, as when they are a client's calls.
    #[doc(hidden)]
    pub fn without_default_limit(self) -> Self {
        self.with(|options| options.is_endless = true)
    }

    /// Replaces the agent's limits, or those that a resumed run had. They count the whole run.
    pub fn limits(self, limits: Limits) -> Self {
        self.with(|options| options.limits = Some(limits))
    }

    /// Also counts the run's steps and tokens against `budget`, which other runs may share.
    pub fn budget(self, budget: &Budget) -> Self {
        self.with(|options| options.shared_budget = Some(budget.clone()))
    }

    /// Applies `policy` to every call of this run, before the prompt's own policies.
    pub fn policy(self, policy: impl Policy) -> Self {
        self.with(|options| options.policies.push(Arc::new(policy)))
    }

    /// Puts approvals and questions to `handler`. Without one, the run ends as
    /// [waiting](crate::Status::Waiting) when it needs a person.
    pub fn ask(self, handler: impl InputHandler) -> Self {
        self.with(|options| options.handler = Some(Arc::new(handler)))
    }

    /// Adds resources for this run. They replace the prompt's.
    pub fn resources(self, resources: &Resources) -> Self {
        self.with(|options| options.resources = options.resources.clone().and(resources))
    }

    /// Dispatches `event` before the prompt is rendered, to give a new run its initial state.
    pub fn seed(self, event: impl Stored) -> Self {
        self.with(|options| {
            options.seeds.push(Arc::new(move |seeds| seeds.dispatch(event.clone())));
        })
    }

    /// Stores a value with the run, for whoever reads it later.
    pub fn label(self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.with(|options| _ = options.labels.insert(name.into(), value.into()))
    }

    /// Calls `callback` with every new event of type `E`: one of [`wink_session::events`], a
    /// [`Pending`](crate::Pending) call, or one that a tool dispatched, once its call has committed.
    pub fn on<E: Any>(self, callback: impl Fn(&E) + Send + Sync + 'static) -> Self {
        Self { runner: self.runner.on(callback), ..self }
    }

    /// Stops the run when `signal` completes, interrupting a model request or a tool in flight.
    pub fn stop_on(self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.with(|options| options.signal = Some(signal.boxed().shared()))
    }

    /// Makes it a conversation, whose turns all have these settings. It goes on from the stored run
    /// of its id, if there is one.
    pub fn into_conversation(self) -> Conversation<O> {
        Conversation::new(self.or_resume().keeping_params())
    }

    /// Summarises the stored run's conversation now, and does not go on with the run. Gives `None`
    /// if it is too short for that.
    ///
    /// # Errors
    ///
    /// Fails if the run is missing, held or damaged, or the model gives no reply.
    pub async fn compact(self) -> Result<Option<Compacted>, StartError> {
        let id = self.options.id.clone().map_or_else(RunId::random, Ok).map_err(StartError::Id)?;
        self.compact_stored(id).await
    }
}

impl<O> Clone for Run<O> {
    fn clone(&self) -> Self {
        Self {
            runner: self.runner.clone(),
            agent: self.agent.clone(),
            options: self.options.clone(),
        }
    }
}

impl<O: Send + 'static> IntoFuture for Run<O> {
    type Output = Result<Outcome<O>, StartError>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        match self.options.id.clone().map_or_else(RunId::random, Ok) {
            Ok(id) => {
                let span = tracing::info_span!("run", %id);
                let run = async move {
                    let model = self.runner.model.as_ref();
                    let descent = self.options.tie.as_ref().map(|tie| &tie.descent);
                    let traced = self.runner.telemetry(&id).invoke(&self.agent, model, descent);
                    let ended = self.execute(id).instrument(traced.span()).await;
                    traced.run_ended(ended.as_ref().map(Outcome::summary));
                    ended
                };
                Box::pin(run.instrument(span))
            }
            Err(error) => Box::pin(async { Err(StartError::Id(error)) }),
        }
    }
}

impl<O> fmt::Debug for Run<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run")
            .field("agent", &self.agent)
            .field("id", &self.options.id)
            .finish_non_exhaustive()
    }
}
