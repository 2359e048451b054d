//! What `wink-flow` builds on: a run's hold on its children. It is no part of the public API.
//!
//! A child is an ordinary run, in a task that its parent's driver owns. Only that driver writes the
//! parent's journal, so whatever concerns the parent reaches it by mail.

mod child;
mod events;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_channel::mpsc::UnboundedSender;
use futures_channel::oneshot;
use futures_util::future::Shared;
use serde_json::{Map, Value, json};
use wink_core::{BoxFuture, Budget, Digest, Limits, RunId, Timestamp};
use wink_fs::{ChangeSet, Manifest, Workspace};
use wink_prompt::resources::{Resources, Scope};
use wink_prompt::{Bound, Policy, Question};
use wink_session::Subscribers;

pub use self::child::Birth;
pub(crate) use self::child::Tie;
pub use self::events::{ChildEvent, ChildNews};
use crate::journal::{ChildSpent, FlowNoted, ModelConsulted};
use crate::{Agent, Decision, ErrorKind, Pending, RunError, Runner};

/// Takes the place of a model and its loop. It is called anew for each stretch of a run.
pub trait Conductor: Send + Sync + 'static {
    /// Gives the run's output, and its changes to [the files that it began with](Family::first_files).
    fn conduct(&self, family: Family, resources: Scope) -> BoxFuture<'_, Conducted>;
}

/// What a [`Conductor`] gives.
pub type Conducted = Result<(Value, ChangeSet), RunError>;

/// What a run's driver is asked to do while it waits for a call, or for its conductor.
pub(crate) enum Mail {
    Consulted(ModelConsulted),
    Start(BoxFuture<'static, ()>),
    Spent(ChildSpent),
    Ask(Box<Pending>, oneshot::Sender<Option<Decision>>),
    Note(Box<FlowNoted>, oneshot::Sender<()>),
}

/// One stretch of a run, as its tools or its conductor see it. Cloning is cheap.
#[derive(Clone)]
pub struct Family(pub(crate) Arc<Parent>);

pub(crate) struct Parent {
    pub(crate) id: RunId,
    pub(crate) started_at: Timestamp,
    pub(crate) tree: String,
    pub(crate) winding_down: Arc<std::sync::atomic::AtomicBool>,
    /// Its model and its store, without its subscribers.
    pub(crate) runner: Runner,
    pub(crate) helper: Agent,
    pub(crate) prompt: Bound,
    pub(crate) first_files: Workspace,
    pub(crate) policies: Vec<Arc<dyn Policy>>,
    pub(crate) resources: Resources,
    pub(crate) budget: Budget,
    /// The limits that a child has too, unless it sets its own.
    pub(crate) inherited: Limits,
    pub(crate) is_resumed: bool,
    /// Whether it is resumed after a failure or a stop, and not after a mere pause.
    pub(crate) is_retried: bool,
    pub(crate) accepts_changes: bool,
    /// How many runs are above it, and how many of those in a row it is the helper of.
    pub(crate) depth: u32,
    pub(crate) helper_depth: u32,
    /// The root run's.
    pub(crate) subscribers: Subscribers,
    pub(crate) mail: UnboundedSender<Mail>,
    /// Completes when the stretch ends.
    pub(crate) ended: Shared<oneshot::Receiver<()>>,
    pub(crate) known: Mutex<Known>,
}

#[derive(Default)]
pub(crate) struct Known {
    pub(crate) notes: HashMap<String, Value>,
    /// The tools that it may pass on.
    pub(crate) tools: Arc<[String]>,
    /// The children of this stretch.
    pub(crate) started: HashSet<RunId>,
    /// Those of earlier stretches, with whether each has finished.
    pub(crate) earlier: HashMap<RunId, bool>,
    /// Those that its journal names, and that the store lacks.
    pub(crate) lost: HashSet<RunId>,
    /// Whether its children are only asked what they have done, as a message has replaced their calls.
    pub(crate) is_dismissing: bool,
    /// Why the run cannot go on for now.
    pub(crate) halt: Option<RunError>,
}

impl Family {
    pub(crate) fn known(&self) -> MutexGuard<'_, Known> {
        self.0.known.lock().unwrap_or_else(PoisonError::into_inner)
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
        Arc::clone(&self.known().tools)
    }

    /// Whether it was resumed with leave to go on under a changed definition.
    pub fn accepts_changes(&self) -> bool {
        self.0.accepts_changes
    }

    /// How many helpers in a row it is the last of.
    pub fn helper_depth(&self) -> u32 {
        self.0.helper_depth
    }

    /// A name for whatever `input` describes, which no other run has.
    pub fn seal(&self, input: &Value) -> Digest {
        // The start time tells apart runs that reuse one id.
        Digest::of_json(json!([self.0.id, self.0.started_at, input]))
    }

    /// Ends the stretch with `error`, once the children that are at work have finished. Having to
    /// wait for a person yields to any other cause.
    pub fn halt(&self, error: RunError) {
        let halt = &mut self.known().halt;
        if halt.as_ref().is_none_or(|earlier| earlier.kind == ErrorKind::Waiting) {
            *halt = Some(error);
        }
    }

    /// Whether the stretch is to [end](Self::halt).
    pub fn is_halted(&self) -> bool {
        self.known().halt.is_some()
    }

    /// The latest note of this name.
    pub fn noted(&self, name: &str) -> Option<Value> {
        self.known().notes.get(name).cloned()
    }

    /// Journals a note. One that `is_intent` survives a power cut.
    ///
    /// # Errors
    ///
    /// Fails if the stretch is over.
    pub async fn note(&self, name: &str, value: Value, is_intent: bool) -> Result<(), RunError> {
        let noted =
            FlowNoted { name: name.to_owned(), value, is_intent, changes: Manifest::default() };
        self.request(|reply| Mail::Note(Box::new(noted), reply)).await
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
    ) -> Result<Decision, RunError> {
        let request = Pending::of_flow(&self.0.id, name, about, question);
        let decided = self.request(|reply| Mail::Ask(Box::new(request.clone()), reply)).await?;
        decided.ok_or_else(|| RunError::waiting(&[request])).inspect_err(|e| self.halt(e.clone()))
    }

    async fn request<T>(
        &self,
        mail: impl FnOnce(oneshot::Sender<T>) -> Mail,
    ) -> Result<T, RunError> {
        let (reply, answer) = oneshot::channel();
        _ = self.0.mail.unbounded_send(mail(reply));
        answer.await.map_err(|_| RunError::new(ErrorKind::Interrupted, "the run has ended"))
    }
}

impl fmt::Debug for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Family").field(&self.0.id).finish()
    }
}
