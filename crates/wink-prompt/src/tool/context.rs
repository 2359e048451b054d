//! What a handler may touch during one call.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_channel::oneshot;
use parking_lot::Mutex;
use serde_json::Value;
use wink_core::{Budget, Deadline, Model, ModelError, ModelErrorKind, RunId};
use wink_fs::{ChangeSet, Workspace};
use wink_session::{Session, SessionError, Snapshot, Stored, Transaction};

use crate::Bound;
use crate::resources::{ResourceError, Scope};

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

#[derive(derive_more::Debug)]
#[debug("Call({:?})", self.idempotency_key)]
struct Call {
    events: Mutex<Transaction>,
    workspace: Workspace,
    run: Option<RunId>,
    idempotency_key: String,
    tree: String,
    spawn_blocking: fn(Job),
    over: AtomicBool,
    report: Mutex<CallReport>,
    prompt: Option<Bound>,
    allowed_tools: Option<Vec<String>>,
    resources: Scope,
    deadline: Option<Deadline>,
    budget: Option<Budget>,
    model: Option<Arc<dyn Model>>,
    answer: Option<Value>,
}

impl Context {
    /// Starts a context on copies of `session` and `workspace`, in O(1).
    pub fn builder(session: &Session, workspace: &Workspace) -> ContextBuilder {
        ContextBuilder(Call {
            events: Mutex::new(session.begin()),
            workspace: workspace.fork(),
            run: None,
            idempotency_key: String::new(),
            tree: String::new(),
            spawn_blocking: |job| job(),
            over: AtomicBool::new(false),
            report: Mutex::default(),
            prompt: None,
            allowed_tools: None,
            resources: Scope::default(),
            deadline: None,
            budget: None,
            model: None,
            answer: None,
        })
    }

    /// The state, with this call's events applied.
    pub fn state(&self) -> Snapshot {
        self.0.events.lock().state().clone()
    }

    /// Stages `event`.
    ///
    /// # Errors
    ///
    /// Fails, staging nothing, if a reducer refuses the event.
    pub fn dispatch<E: Stored>(&self, event: E) -> Result<(), SessionError> {
        self.0.events.lock().dispatch(event)
    }

    /// The files, with this call's changes applied.
    pub fn workspace(&self) -> &Workspace {
        &self.0.workspace
    }

    /// The resource of type `T`.
    ///
    /// # Errors
    ///
    /// Fails if it is not bound, depends on itself, or cannot be made.
    pub fn resource<T: Send + Sync + 'static>(&self) -> Result<Arc<T>, ResourceError> {
        self.0.resources.get()
    }

    /// The run's deadline, if it has one.
    pub fn deadline(&self) -> Option<&Deadline> {
        self.0.deadline.as_ref()
    }

    /// What the run has spent and has left.
    pub fn budget(&self) -> Budget {
        self.0.budget.clone().unwrap_or_default()
    }

    /// The run's model. Its replies are journalled and count against the budget, even if this
    /// call then fails; once the budget is spent it refuses.
    ///
    /// # Errors
    ///
    /// Fails in a context that was built without one.
    pub fn model(&self) -> Result<&dyn Model, ModelError> {
        let missing = || ModelError::new(ModelErrorKind::BadRequest, "This call has no model.");
        self.0.model.as_deref().ok_or_else(missing)
    }

    /// What a person answered, if a policy [asked](crate::Ask::Question) about this call.
    pub fn answer(&self) -> Option<&Value> {
        self.0.answer.as_ref()
    }

    /// The run's prompt, with its params.
    pub fn prompt(&self) -> Option<&Bound> {
        self.0.prompt.as_ref()
    }

    /// Whether the run's and the turn's lists of allowed tools, if there are any, include `name`.
    pub fn allows_tool(&self, name: &str) -> bool {
        self.0.allowed_tools.as_ref().is_none_or(|names| names.iter().any(|it| it == name))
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

    /// Says that the call ran a command which failed. Even if the call commits, it then meets no
    /// policy or check that requires a success, and takes back the tool's earlier ones.
    pub fn report_failure(&self) {
        self.0.report.lock().has_failed = true;
    }

    /// Says that the call, though it fails, may have had its effect on the outside world. A
    /// [deferred](wink_core::Effect::Deferred) call is then not tried again.
    pub fn report_doubt(&self) {
        self.0.report.lock().is_in_doubt = true;
    }

    /// A name that a run shares with its helpers and stages, and with no other run.
    pub fn tree(&self) -> &str {
        &self.0.tree
    }

    /// Keeps the call's result out of the journal. The model sees it until the run is resumed, and
    /// then a note that says so.
    pub fn keep_result_unstored(&self) {
        self.0.report.lock().is_unstored = true;
    }

    /// Says that the call tested the staged files. Its success then stands only until they change.
    pub fn report_test(&self) {
        self.0.report.lock().has_tested = true;
    }

    /// Says that the call's result reports on the child run `id`. The journal links the two.
    pub fn report_child(&self, id: RunId) {
        self.0.report.lock().child = Some(id);
    }

    /// What the tool has said about the call, apart from its result.
    pub fn report(&self) -> CallReport {
        self.0.report.lock().clone()
    }

    /// Marks the call as [over](Self::is_cancelled), and closes its per-call resources.
    pub fn cancel(&self) {
        self.0.over.store(true, Ordering::Relaxed);
        self.0.resources.close();
    }

    /// Ends the call, and gives what it staged. Later changes through a clone go nowhere.
    pub fn finish(self) -> (Transaction, ChangeSet) {
        self.cancel();
        (self.0.events.lock().clone(), self.0.workspace.changes())
    }
}

/// Builds a [`Context`].
#[derive(Debug)]
#[must_use]
pub struct ContextBuilder(Call);

impl ContextBuilder {
    /// Names the tree of runs that the call is made in.
    pub fn tree(self, tree: String) -> Self {
        Self(Call { tree, ..self.0 })
    }

    /// Says which call of which run this is.
    pub fn call(self, run: RunId, idempotency_key: String) -> Self {
        Self(Call { run: Some(run), idempotency_key, ..self.0 })
    }

    /// Sets how [`Context::blocking`] moves work to another thread. By default it runs in place.
    pub fn spawn_blocking(self, spawn_blocking: fn(Box<dyn FnOnce() + Send>)) -> Self {
        Self(Call { spawn_blocking, ..self.0 })
    }

    /// Gives the call its own scope within `resources`.
    pub fn resources(self, resources: &Scope) -> Self {
        Self(Call { resources: resources.call(), ..self.0 })
    }

    /// Sets what [`Context::prompt`] gives.
    pub fn prompt(self, prompt: Bound) -> Self {
        Self(Call { prompt: Some(prompt), ..self.0 })
    }

    /// Sets the only names of which [`Context::allows_tool`] is true. With `None`, it is true of all.
    pub fn allowed_tools(self, allowed_tools: Option<Vec<String>>) -> Self {
        Self(Call { allowed_tools, ..self.0 })
    }

    /// Sets what [`Context::deadline`] gives.
    pub fn deadline(self, deadline: Option<Deadline>) -> Self {
        Self(Call { deadline, ..self.0 })
    }

    /// Sets what [`Context::budget`] gives.
    pub fn budget(self, budget: Budget) -> Self {
        Self(Call { budget: Some(budget), ..self.0 })
    }

    /// Sets what [`Context::model`] gives.
    pub fn model(self, model: Arc<dyn Model>) -> Self {
        Self(Call { model: Some(model), ..self.0 })
    }

    /// Sets what [`Context::answer`] gives.
    pub fn answer(self, answer: Option<Value>) -> Self {
        Self(Call { answer, ..self.0 })
    }

    /// Makes the context.
    pub fn build(self) -> Context {
        Context(Arc::new(self.0))
    }
}

/// What a tool has said of a call, beside its result.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct CallReport {
    /// See [`Context::report_child`].
    pub child: Option<RunId>,
    /// See [`Context::report_failure`].
    pub has_failed: bool,
    /// See [`Context::report_doubt`].
    pub is_in_doubt: bool,
    /// See [`Context::report_test`].
    pub has_tested: bool,
    /// See [`Context::keep_result_unstored`].
    pub is_unstored: bool,
}
