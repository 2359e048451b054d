//! Setting up one run.

mod idle;
mod loaded;
mod options;
mod resume;
mod setup;
mod start;

use std::sync::Arc;

use futures_util::FutureExt;
use serde_json::Value;
use tracing::Instrument;
use wink_core::{BoxFuture, Budget, Clock, Content, Limits, RunId};
use wink_fs::Workspace;
use wink_prompt::resources::Resources;
use wink_prompt::{Allowlist, Bound, ParamError, Policy};
use wink_session::Stored;
use wink_session::events::Compacted;

pub(crate) use self::idle::IdleSlot;
pub use self::options::IfStored;
pub(crate) use self::options::{Options, ParentLink, Role};
use crate::{Agent, Conversation, InputHandler, Outcome, Runner, StartError};

/// A run that is about to start or resume. Await it for its [`Outcome`]; it owns what it needs, so
/// its [future](IntoFuture::into_future) can be spawned too. Dropping the future is like a crash: the run can be resumed.
///
/// Awaiting fails only if the run cannot start. Whatever goes wrong later is in the outcome.
///
/// ```
/// # async fn example(runner: wink_runtime::Runner, agent: wink_runtime::Agent) -> Result<(), Box<dyn std::error::Error>> {
/// use wink_session::events::ToolInvoked;
///
/// let run = runner.run(&agent, serde_json::json!({"focus": "races"})).id("review-1".parse()?);
/// let run = run.on(|call: &ToolInvoked| println!("called {}", call.name));
/// let outcome = run.workspace(wink_fs::Workspace::new()).await?;
/// # Ok(())
/// # }
/// ```
#[derive(derive_more::Debug)]
#[must_use = "a run does nothing until it is awaited"]
#[debug("Run({:?}, {:?})", self.agent, self.options.id)]
pub struct Run<O> {
    pub(crate) runner: Runner,
    pub(crate) agent: Agent<O>,
    pub(crate) options: Options,
    /// The runner's own clock, of which `runner` has the steady form.
    pub(crate) wall_clock: Arc<dyn Clock>,
}

impl<O> Run<O> {
    pub(crate) fn new(
        mut runner: Runner,
        agent: Agent<O>,
        bound: Option<Result<Bound, ParamError>>,
    ) -> Self {
        let wall_clock = Arc::clone(&runner.clock);
        runner.clock = runner.clock.steady().unwrap_or(runner.clock);
        let resources = agent.prompt().resources().clone();
        let options = Options { bound, resources, ..Options::default() };
        Self { runner, agent, options, wall_clock }
    }

    fn with(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    /// The agent that it runs.
    pub fn agent(&self) -> &Agent<O> {
        &self.agent
    }

    /// The runner that it runs on.
    pub fn runner(&self) -> &Runner {
        &self.runner
    }

    /// Names the run. By default it gets a random id.
    pub fn id(self, id: RunId) -> Self {
        self.with(|options| options.id = Some(id))
    }

    /// If a run with this [id](Self::id) is stored, [resumes](Runner::resume) it instead of
    /// failing. A job that is tried twice is then done once, unless it has a [message](Self::message)
    /// to add each time. A stored run with other params is another job, and is refused.
    pub fn or_resume(self) -> Self {
        self.if_stored(IfStored::Resume)
    }

    /// Sets what happens if a run with this [id](Self::id) is stored. By default it fails to start.
    pub fn if_stored(self, rule: IfStored) -> Self {
        self.with(|options| options.if_stored = rule)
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

    /// Sets the files that tools see. By default a new run has none, and a resumed one opens its
    /// mounts again. What it had staged is laid over them.
    pub fn workspace(self, workspace: Workspace) -> Self {
        self.with(|options| options.workspace = Some(Arc::new(workspace)))
    }

    /// [Hides](Workspace::hide) a host file or folder from whichever workspace the run gets. A relative
    /// path is one of that workspace.
    pub fn hide(self, path: impl Into<std::path::PathBuf>) -> Self {
        self.with(|options| options.hidden.push(path.into()))
    }

    /// Has commands [see](Workspace::show_at) the root of whichever workspace the run gets at `path`.
    pub fn show_workspace_at(self, path: impl Into<std::path::PathBuf>) -> Self {
        self.with(|options| options.shown_at = Some(path.into()))
    }

    /// For a new run, replaces the prompt's first user message. For a resumed one, adds a message,
    /// which takes the place of any calls that have not run.
    pub fn message(self, message: impl Into<Content>) -> Self {
        self.with(|options| options.message = Some(message.into()))
    }

    /// Adds `part`, such as an [image or a PDF](wink_core::Part::media), to the first message of a new run.
    pub fn attach(self, part: wink_core::Part) -> Self {
        self.with(|options| options.attachments.push(part))
    }

    /// As [`message`](Self::message) for a new run, and nothing to one that is resumed. A flow adds
    /// it to the first message of each stage.
    pub fn opening(self, message: impl Into<Content>) -> Self {
        self.turn(1, message)
    }

    /// As [`message`](Self::message), unless the run has had its `turn`th request, from 1.
    pub fn turn(self, turn: u32, message: impl Into<Content>) -> Self {
        self.message(message).with(|options| options.turn = Some(turn))
    }

    /// Once `flag` is set, its children finish their current request or call, and stop as interrupted.
    pub fn pause_children_on(self, flag: Arc<std::sync::atomic::AtomicBool>) -> Self {
        self.with(|options| options.pause_children = flag)
    }

    /// Replaces the agent's limits, or those that a resumed run had. They count the whole run.
    pub fn limits(self, limits: Limits) -> Self {
        self.with(|options| options.limits = Some(limits))
    }

    /// Also counts the run's steps and tokens against `budget`, which other runs may share.
    pub fn budget(self, budget: &Budget) -> Self {
        self.with(|options| options.shared_budget = Some(budget.clone()))
    }

    /// Counts what a new run spends as `agent`'s, under that agent's daily limit, as for its helpers.
    pub fn charge_to<T>(self, agent: &Agent<T>) -> Self {
        self.with(|options| options.payer = Some((agent.name(), agent.limits().clone())))
    }

    /// Applies `policy` to every call of this run, before the prompt's own policies.
    pub fn policy(self, policy: impl Policy) -> Self {
        self.with(|options| options.policies.push(Arc::new(policy)))
    }

    /// Denies every tool but `names`, in this run and its children. The list is journalled, so it
    /// holds in every resumption and fork until one is given another.
    pub fn allow_tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        self.with(|options| {
            let earlier = ..usize::from(options.allowlist.is_some());
            options.policies.splice(earlier, [Arc::new(Allowlist::new(&names)) as _]);
            options.allowlist = Some(names);
        })
    }

    /// Approves in advance every call of the tools in `names` that needs approval, in this run and its
    /// children. Each approval is journalled, but the setting is not, so give it to a resumption again.
    pub fn approve_tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(|options| options.approved_tools.extend(names.into_iter().map(Into::into)))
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
    pub fn on<E: wink_session::Event>(self, callback: impl Fn(&E) + Send + Sync + 'static) -> Self {
        Self { runner: self.runner.on(callback), ..self }
    }

    /// Stops the run when `signal` completes, interrupting a model request or a tool in flight.
    pub fn stop_on(self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.with(|options| options.signal = Some(signal.boxed().shared()))
    }

    /// Makes it a conversation, whose turns all have these settings. It goes on from the stored run
    /// of its id, if there is one.
    pub fn into_conversation(self) -> Conversation<O> {
        Conversation::new(self.if_stored(IfStored::ResumeWithItsParams))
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
            wall_clock: Arc::clone(&self.wall_clock),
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
                    let origin = self.options.origin();
                    let traced =
                        self.runner.telemetry(&id).invoke(&self.agent, model, origin.as_ref());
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
