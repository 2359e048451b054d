//! What a handler may touch during one call.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_channel::oneshot;
use wink_core::RunId;
use wink_fs::{ChangeSet, Workspace};
use wink_session::{Session, SessionError, Snapshot, Stored, Transaction};

type Job = Box<dyn FnOnce() + Send>;

/// A call's private copy of the state and the workspace. Clones share that copy.
///
/// To test a tool without a run, make a context, call the tool, and look at what it staged:
///
/// ```
/// use wink_fs::Workspace;
/// use wink_prompt::Context;
/// use wink_session::Session;
///
/// let workspace = Workspace::new();
/// let context = Context::builder(&Session::default(), &workspace).build();
/// context.workspace().write("notes.txt", "staged")?;
///
/// let (_events, files) = context.finish();
/// assert!(files.changes_files() && workspace.read("notes.txt").is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Context(Arc<Call>);

#[derive(Debug)]
struct Call {
    events: Mutex<Transaction>,
    workspace: Workspace,
    run: Option<RunId>,
    idempotency_key: String,
    spawn_blocking: fn(Job),
    over: AtomicBool,
}

impl Context {
    /// Starts a context on copies of `session` and `workspace`, in O(1).
    pub fn builder(session: &Session, workspace: &Workspace) -> ContextBuilder {
        ContextBuilder(Call {
            events: Mutex::new(session.begin()),
            workspace: workspace.fork(),
            run: None,
            idempotency_key: String::new(),
            spawn_blocking: |job| job(),
            over: AtomicBool::new(false),
        })
    }

    /// The state, with this call's events applied.
    pub fn state(&self) -> Snapshot {
        self.events().state().clone()
    }

    /// Stages `event`.
    ///
    /// # Errors
    ///
    /// Fails, staging nothing, if a reducer refuses the event.
    pub fn dispatch<E: Stored>(&self, event: E) -> Result<(), SessionError> {
        self.events().dispatch(event)
    }

    /// The files, with this call's changes applied.
    pub fn workspace(&self) -> &Workspace {
        &self.0.workspace
    }

    /// The run that made the call, if a run did.
    pub fn run_id(&self) -> Option<&RunId> {
        self.0.run.as_ref()
    }

    /// A key that no other call has, and that stays the same if this one is retried. Hand it to
    /// outside services that can drop duplicates.
    pub fn idempotency_key(&self) -> &str {
        &self.0.idempotency_key
    }

    /// Whether the call is over, as after a timeout. Long [blocking](Self::blocking) work should
    /// check this and give up, since nothing it does will commit.
    pub fn is_cancelled(&self) -> bool {
        self.0.over.load(Ordering::Relaxed)
    }

    /// Runs `work` where it may block without holding up other runs or this call's timeout.
    /// A panic in it is a panic of the handler.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let (sender, receiver) = oneshot::channel();
        let context = self.clone();
        (self.0.spawn_blocking)(Box::new(move || {
            _ = sender.send(catch_unwind(AssertUnwindSafe(|| work(&context))));
        }));
        // The job is dropped unrun only when the runtime is shutting down.
        let result = receiver.await.unwrap_or_else(|_| Err(Box::new("the runtime shut down")));
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Marks the call as [over](Self::is_cancelled).
    pub fn cancel(&self) {
        self.0.over.store(true, Ordering::Relaxed);
    }

    /// Ends the call, and gives what it staged. Later changes through a clone go nowhere.
    pub fn finish(self) -> (Transaction, ChangeSet) {
        self.cancel();
        (self.events().clone(), self.0.workspace.changes())
    }

    fn events(&self) -> MutexGuard<'_, Transaction> {
        self.0.events.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Builds a [`Context`].
#[derive(Debug)]
#[must_use]
pub struct ContextBuilder(Call);

impl ContextBuilder {
    /// Says which call of which run this is.
    pub fn call(self, run: RunId, idempotency_key: String) -> Self {
        Self(Call { run: Some(run), idempotency_key, ..self.0 })
    }

    /// Sets how [`Context::blocking`] moves work to another thread. By default it runs in place.
    pub fn spawn_blocking(self, spawn_blocking: fn(Box<dyn FnOnce() + Send>)) -> Self {
        Self(Call { spawn_blocking, ..self.0 })
    }

    /// Makes the context.
    pub fn build(self) -> Context {
        Context(Arc::new(self.0))
    }
}
