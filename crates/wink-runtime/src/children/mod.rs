//! Child runs: the stages of a flow, and the helpers of an agent.
//!
//! Most programs use them through `wink-flow`. Use this module to build another way to compose
//! agents. A [`FlowFunction`] is handed a [`Parent`], and a tool whose effect is
//! [`Delegating`](wink_core::Effect::Delegating) finds one among its resources.
//!
//! A child is an ordinary journalled run, under its parent's policies and budget. It runs in a
//! task that the parent's driver owns. Only that driver writes the parent's journal, so a child
//! sends it commands.
//!
//! ```
//! use serde_json::json;
//! use wink_core::BoxFuture;
//! use wink_prompt::resources::Scope;
//! use wink_runtime::children::{ChildSpec, FlowFunction, FlowResult, Parent};
//! use wink_runtime::Agent;
//!
//! /// A flow of one stage, whose output and changes it passes on.
//! struct Once(Agent);
//!
//! impl FlowFunction for Once {
//!     fn call(&self, parent: Parent, _: Scope) -> BoxFuture<'_, FlowResult> {
//!         Box::pin(async move {
//!             let id = parent.child_id("only", &json!(parent.params()))?;
//!             let spec = ChildSpec::new("only", id, parent.first_files());
//!             let run = parent.runner().run(&self.0, parent.params());
//!             let outcome = parent.run_stage(spec, run).await?;
//!             Ok((json!(outcome.output()?), outcome.workspace().changes()))
//!         })
//!     }
//! }
//! ```

mod attempt;
mod child;
mod events;

use std::any::{Any, TypeId};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::DeferredCall;
use futures_channel::mpsc::UnboundedSender;
use futures_channel::oneshot;
use futures_util::future::Shared;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Map, Value, json};
use wink_core::{BoxFuture, Budget, Digest, Limits, RunId, Timestamp};
use wink_fs::{ChangeSet, Workspace};
use wink_prompt::overrides::OverrideError;
use wink_prompt::resources::{Resources, Scope};
use wink_prompt::{Bound, Policy, Question};
use wink_session::{StoredEvent, Subscribers};

pub use self::attempt::AttemptSpec;
pub(crate) use self::child::MAX_DEPTH;
pub use self::child::{ChildSpec, HelperSpec};
pub use self::events::{ChildEvent, ChildProgress};
use crate::input::DeniedTools;
use crate::journal::{ChildSpent, FlowNoted, LayerCache, ModelConsulted, StoredLayer};
use crate::replay::FlowReplay;
use crate::run::IdleSlot;
use crate::spend::{Accounts, Allowance};
use crate::{Agent, Decision, ErrorKind, Pending, Result, RunError, Runner, StageOverrides};

/// Takes the place of a model and its loop. It is called again whenever the run is resumed.
pub trait FlowFunction: Send + Sync + 'static {
    /// Gives the run's output, and its changes to [the files that it began with](Parent::first_files).
    fn call(&self, parent: Parent, resources: Scope) -> BoxFuture<'_, FlowResult>;
}

/// What a [`FlowFunction`] gives.
pub type FlowResult = Result<(Value, ChangeSet)>;

/// What a run's driver is asked to do while it waits for a call, or for its flow function.
pub(crate) enum DriverCommand {
    /// A reply to journal, and what stays reserved for it until then.
    Consulted(ModelConsulted, Option<Box<Allowance>>),
    /// A request cannot be paid for. What comes of the work that asked must not be journalled.
    Stop(RunError),
    Start(ChildStart),
    /// A child has written a record, and is still at work.
    Progressed(ChildSpent),
    /// A child has ended.
    Spent(ChildSpent),
    Ask(Box<Pending>, oneshot::Sender<Option<Decision>>),
    Note(Box<FlowNoted>, oneshot::Sender<()>),
    /// A check waits for a person, until this completes.
    Wait(BoxFuture<'static, ()>),
    Child(ChildChange),
}

/// What a running child has just done.
#[derive(Clone, Copy)]
pub(crate) enum ChildChange {
    /// It has nothing to do until a person answers a check.
    Waits,
    GoesOn,
    Ended,
}

/// The values of [`Parent::cached`], by their type.
pub(crate) type Caches = HashMap<TypeId, Arc<dyn Any + Send + Sync>>;

/// A child to start.
pub(crate) struct ChildStart {
    /// The staged files to store for it first, if it is new and has any.
    pub(crate) files: Option<Box<Workspace>>,
    /// It is given the layer that holds those.
    pub(crate) run: Box<dyn FnOnce(Option<StoredLayer>) -> BoxFuture<'static, ()> + Send>,
}

/// A live run, as its delegating tools or its flow function see it. Cloning is cheap.
#[derive(Clone, derive_more::Debug)]
#[debug("Parent({:?})", self.0.id)]
pub struct Parent(pub(crate) Arc<ParentState>);

pub(crate) struct ParentState {
    pub(crate) id: RunId,
    pub(crate) started_at: Timestamp,
    pub(crate) tree: String,
    pub(crate) pause_children: Arc<std::sync::atomic::AtomicBool>,
    /// Its model and its store, without its subscribers.
    pub(crate) runner: Runner,
    pub(crate) helper: Agent,
    /// Its definition as each attempt runs it, if it makes several.
    pub(crate) attempt: Option<Agent<Value>>,
    pub(crate) prompt: Bound,
    pub(crate) first_files: Workspace,
    pub(crate) policies: Vec<Arc<dyn Policy>>,
    pub(crate) resources: Resources,
    pub(crate) stage_overrides: Arc<StageOverrides>,
    /// Set while a stored flow is replayed. Its stages are then compared, and not run.
    pub(crate) replay: Option<Arc<FlowReplay>>,
    pub(crate) budget: Budget,
    pub(crate) accounts: Accounts,
    pub(crate) denied_tools: DeniedTools,
    /// The limits that a child has too, unless it sets its own.
    pub(crate) inherited: Limits,
    pub(crate) is_resumed: bool,
    /// Whether it is resumed after a failure or a stop, and not after a mere pause.
    pub(crate) is_retried: bool,
    pub(crate) accepts_changes: bool,
    /// The number of runs above it, and its delegation depth.
    pub(crate) depth: u32,
    pub(crate) helper_depth: u32,
    /// The root run's.
    pub(crate) subscribers: Subscribers,
    pub(crate) commands: UnboundedSender<DriverCommand>,
    /// Completes when the attempt ends.
    pub(crate) ended: Shared<oneshot::Receiver<()>>,
    pub(crate) registry: Mutex<ChildRegistry>,
    /// The root run's.
    pub(crate) layers: LayerCache,
}

#[derive(Default)]
pub(crate) struct ChildRegistry {
    pub(crate) notes: HashMap<String, Value>,
    pub(crate) caches: Caches,
    /// The tools that it may pass on.
    pub(crate) tools: Arc<[String]>,
    /// The children of this attempt.
    pub(crate) started: HashSet<RunId>,
    /// Those of earlier attempts, with whether each has finished.
    pub(crate) earlier: HashMap<RunId, bool>,
    /// Those that its journal names, and that the store lacks.
    pub(crate) lost: HashSet<RunId>,
    /// Whether its children are only asked what they have done, as a message has replaced their calls.
    pub(crate) is_dismissing: bool,
    /// Why the run cannot go on for now.
    pub(crate) halt: Option<RunError>,
    /// What a flow's baseline found, in words for a model.
    pub(crate) baseline_note: Option<String>,
    pub(crate) kept: Kept,
    /// The stages that are between two turns.
    pub(crate) idle: HashMap<RunId, IdleSlot>,
}

/// What a flow's result takes over from its children, apart from files.
#[derive(Default)]
pub(crate) struct Kept {
    pub(crate) events: Vec<StoredEvent>,
    /// Those that reach only log slices.
    pub(crate) logged: Vec<StoredEvent>,
    pub(crate) winner: Option<RunId>,
}

impl Parent {
    pub(crate) fn registry(&self) -> MutexGuard<'_, ChildRegistry> {
        self.0.registry.lock()
    }

    /// The run.
    pub fn id(&self) -> &RunId {
        &self.0.id
    }

    /// Its model, store and clock.
    pub fn runner(&self) -> &Runner {
        &self.0.runner
    }

    /// Whether its definition has the tool `name`.
    pub fn has_tool(&self, name: &str) -> bool {
        self.0.helper.gateway.has(name)
    }

    /// Whether the child `id` was begun before this run was last resumed.
    pub fn has_earlier_child(&self, id: &RunId) -> bool {
        self.registry().earlier.contains_key(id)
    }

    /// Whether the stored run has had the child `id`, even if that has been deleted since.
    pub fn has_stored_child(&self, id: &RunId) -> bool {
        let registry = self.registry();
        registry.earlier.contains_key(id)
            || registry.lost.contains(id)
            || self.0.replay.as_ref().is_some_and(|replay| replay.has_stage(id))
    }

    /// The params that it was given.
    pub fn params(&self) -> &Map<String, Value> {
        self.0.prompt.params()
    }

    /// The files that it began with.
    pub fn first_files(&self) -> &Workspace {
        &self.0.first_files
    }

    /// The tools that it may pass on to a helper.
    pub fn tools(&self) -> Arc<[String]> {
        Arc::clone(&self.registry().tools)
    }

    /// Whether it was resumed with permission to go on under a changed definition.
    pub fn accepts_changes(&self) -> bool {
        self.0.accepts_changes
    }

    /// Whether the run is only being [replayed](crate::Replay). The function must then do no work of its own.
    pub fn is_replay(&self) -> bool {
        self.0.replay.is_some()
    }

    /// Whether this is a replay of a flow that never started the stage `id`.
    pub fn replay_lacks(&self, id: &RunId) -> bool {
        self.0.replay.as_ref().is_some_and(|replay| !replay.has_stage(id))
    }

    /// Has a replay compare `message` with what the stage `id` was sent in `turn`, counted from 1.
    pub fn replay_turn(&self, id: &RunId, turn: u32, message: Option<&wink_core::Content>) {
        self.0.replay.iter().for_each(|replay| replay.say(id, turn, message.cloned()));
    }

    /// `agent` with the [overrides](Agent::with_stage_overrides) that the stage `name` has.
    ///
    /// # Errors
    ///
    /// Fails if an entry is malformed.
    pub fn stage_agent<O>(&self, name: &str, agent: &Agent<O>) -> Result<Agent<O>, OverrideError> {
        self.0.stage_overrides.apply(name, agent)
    }

    /// Delegation depth: 0 unless it is a helper, and 1 for a helper of the root run.
    pub fn helper_depth(&self) -> u32 {
        self.0.helper_depth
    }

    /// A hash of `input` that is the same in every resumption, and that no other run has.
    pub fn key_for(&self, input: &Value) -> Digest {
        // The start time tells apart runs that reuse one id.
        Digest::of_json(json!([self.0.id, self.0.started_at, input]))
    }

    /// Ends the attempt with `error`, once the children that are at work have finished. Having to
    /// wait for a person yields to any other cause.
    pub fn halt(&self, error: RunError) {
        let halt = &mut self.registry().halt;
        if halt.as_ref().is_none_or(|earlier| earlier.kind == ErrorKind::Waiting) {
            *halt = Some(error);
        }
    }

    /// Whether the attempt is to [end](Self::halt).
    pub fn is_halted(&self) -> bool {
        self.registry().halt.is_some()
    }

    /// The latest note of this name.
    pub fn read_note(&self, name: &str) -> Option<Value> {
        self.registry().notes.get(name).cloned()
    }

    /// The run's one value of type `T`, for what can be worked out again from its state. Unlike a
    /// resource, it lasts through the turns of a conversation. `make` gives a new one whenever the
    /// state has been rebuilt from the journal.
    pub fn cached<T: Send + Sync + 'static>(&self, make: impl FnOnce() -> T) -> Arc<T> {
        let known = self.registry().caches.get(&TypeId::of::<T>()).cloned();
        known.and_then(|known| known.downcast().ok()).unwrap_or_else(|| {
            let value = Arc::new(make());
            self.registry().caches.insert(TypeId::of::<T>(), Arc::<T>::clone(&value));
            value
        })
    }

    /// Journals a note. One that `is_intent` survives a power cut.
    ///
    /// # Errors
    ///
    /// Fails if the attempt is over.
    pub async fn note(&self, name: &str, value: Value, is_intent: bool) -> Result<()> {
        let noted = FlowNoted { is_intent, ..FlowNoted::new(name, value) };
        self.request(|reply| DriverCommand::Note(Box::new(noted), reply)).await
    }

    /// Makes `calls`, which a stage has queued, the flow's own once it completes.
    ///
    /// # Errors
    ///
    /// Fails if one does not serialize.
    pub fn keep_deferred(&self, calls: &[DeferredCall]) -> Result<()> {
        let events: Result<Vec<_>, _> = calls.iter().map(StoredEvent::of).collect();
        self.registry().kept.events.extend(events?);
        Ok(())
    }

    /// Asks a person `question`, or else to approve what `about` describes.
    ///
    /// # Errors
    ///
    /// Fails, and halts the run, if nobody is there.
    pub async fn ask(
        &self,
        name: &str,
        about: Value,
        question: Option<Question>,
    ) -> Result<Decision> {
        let request = Pending::of_flow(&self.0.id, name, about, question);
        let decided =
            self.request(|reply| DriverCommand::Ask(Box::new(request.clone()), reply)).await?;
        decided.ok_or_else(|| RunError::waiting(&[request])).inspect_err(|e| self.halt(e.clone()))
    }

    async fn request<T>(
        &self,
        command: impl FnOnce(oneshot::Sender<T>) -> DriverCommand,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        _ = self.0.commands.unbounded_send(command(reply));
        answer.await.map_err(|_| RunError::new(ErrorKind::Interrupted, "the run has ended"))
    }
}
