//! Starting a child, or finding it again.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use serde_json::Value;
use tracing::Instrument;
use wink_core::{BoxFuture, Limits, RunId};
use wink_fs::{ChangeSet, Workspace};
use wink_prompt::Narrowing;
use wink_session::Subscribers;
use wink_session::events::{ModelReplied, PromptRendered, Resumed, Retry, ToolInvoked};

use super::{ChildEvent, ChildProgress, ChildStart, DriverCommand, Parent};
use crate::gateway::panic_message;
use crate::journal::{CheckFinished, ChildSpent};
use crate::run::{ParentLink, Role};
use crate::{Agent, Decision, ErrorDetail, ErrorKind, IfStored, InputHandler, Outcome, Pending};
use crate::{Result, Run, RunError, Runner, StartError, Status};

/// The most runs that may be above a child.
pub(crate) const MAX_DEPTH: u32 = 16;

/// The name, id and first files of a child.
#[derive(Debug)]
pub struct ChildSpec<'a> {
    pub(crate) name: &'a str,
    pub(crate) id: RunId,
    files: &'a Workspace,
    added: ChangeSet,
}

impl<'a> ChildSpec<'a> {
    /// A child that its parent calls `name`. Take `id` from [`Parent::child_id`]. If it is new, it
    /// starts with a copy of `files`.
    pub fn new(name: &'a str, id: RunId, files: &'a Workspace) -> Self {
        Self { name, id, files, added: ChangeSet::default() }
    }

    /// Lays `changes` over its copy of the files. Give here what is for this child alone, so that the
    /// rest is stored once for it and for later children.
    #[must_use]
    pub fn with_changes(self, changes: ChangeSet) -> Self {
        Self { added: changes.only(|_| true), ..self }
    }

    /// Whether it starts with the same staged files as `other` has.
    fn has_files_of(&self, other: &Workspace) -> bool {
        !self.added.changes_files()
            && self.files.staged_count() == other.staged_count()
            && (self.files.revisions().next() == other.revisions().next()
                || self.files.staged() == other.staged())
    }
}

/// How a helper differs from its parent.
#[derive(Debug)]
#[non_exhaustive]
pub struct HelperSpec {
    /// Its tools, and what it is told.
    pub narrowing: Narrowing,
    /// After `max_steps` or the deadline, it gets one last turn without tools.
    pub limits: Limits,
    /// Its model or harness, in place of the parent's.
    pub runner: Option<Runner>,
}

impl HelperSpec {
    /// A helper on its parent's model.
    pub fn new(narrowing: Narrowing, limits: Limits) -> Self {
        Self { narrowing, limits, runner: None }
    }
}

impl Parent {
    /// The id of the child that has `name` and `input`. It is the same in every attempt.
    ///
    /// # Errors
    ///
    /// Fails if the name has characters that an id cannot.
    pub fn child_id(&self, name: &str, input: &Value) -> Result<RunId> {
        let hash = self.key_for(&serde_json::json!([name, input]));
        let id = format!("{:.80}.{name:.32}-{hash:.12}", self.0.id.as_str());
        id.parse().map_err(|_| {
            let remedy = "use only letters, digits, `.`, `_` and `-`";
            RunError::new(ErrorKind::Flow, format!("{name:?} cannot name a run: {remedy}"))
        })
    }

    /// This run's definition as a helper has it: its answer is text, and meets no check.
    pub fn helper_agent(&self) -> &Agent {
        &self.0.helper
    }

    /// Runs this run's own definition as a helper, or resumes it. `prepare` gives the run its message
    /// and any seeds.
    ///
    /// # Errors
    ///
    /// As for [`run_stage`](Self::run_stage).
    pub async fn run_helper(
        &self,
        spec: ChildSpec<'_>,
        helper: HelperSpec,
        prepare: impl FnOnce(Run<String>) -> Run<String>,
    ) -> Result<Outcome<String>> {
        let HelperSpec { narrowing, mut limits, runner } = helper;
        let narrowing = Arc::new(narrowing);
        let prompt = self.0.prompt.clone().narrowed(Some(Arc::clone(&narrowing)));
        let runner = runner.unwrap_or_else(|| self.0.runner.clone());
        let last_step = limits.max_steps.take().unwrap_or(u32::MAX);
        let mut run = Run::new(runner, self.0.helper.clone(), Some(Ok(prompt))).limits(limits);
        run.options.tool_changes = self.0.prompt.tool_changes().clone();
        let role = Role::Helper { link: self.link(&spec), narrowing, last_step };
        self.run_child(spec, role, prepare(run)).await
    }

    /// Runs `run` as a stage, or resumes it. It goes on even if this future is dropped.
    ///
    /// # Errors
    ///
    /// Fails if it cannot start. Fails too, and halts this run, if it has to wait, was interrupted,
    /// lost its provider, or ran out of what they share.
    pub async fn run_stage<O: Send + 'static>(
        &self,
        mut spec: ChildSpec<'_>,
        mut run: Run<O>,
    ) -> Result<Outcome<O>> {
        if let Some(replay) = &self.0.replay {
            spec.id =
                replay.check_stage(self, &spec, run.agent().erased(), run.options.turn).await?;
        }
        // What the flow's checks found holds only for the files that they saw.
        let note = self.registry().baseline_note.clone();
        if note.is_some() && !run.agent.has_checks() && spec.has_files_of(&self.0.first_files) {
            let told = CheckFinished { is_baseline: true, note, ..CheckFinished::default() };
            run.options.baseline = Some(Arc::new(told));
        }
        // Most stages have one turn, so only one that has had a second keeps its state for another.
        run.options.idle = if run.options.turn > Some(1) {
            Some(self.registry().idle.entry(spec.id.clone()).or_default().clone())
        } else {
            self.registry().idle.remove(&spec.id);
            None
        };
        let role = Role::Stage(self.link(&spec));
        self.run_child(spec, role, run).await
    }

    pub(super) fn link(&self, spec: &ChildSpec<'_>) -> ParentLink {
        ParentLink { parent: self.clone(), name: spec.name.to_owned() }
    }

    pub(super) async fn run_child<O: Send + 'static>(
        &self,
        spec: ChildSpec<'_>,
        role: Role,
        mut run: Run<O>,
    ) -> Result<Outcome<O>> {
        if self.0.depth >= MAX_DEPTH {
            let message = format!("runs are nested more than {MAX_DEPTH} deep");
            return Err(RunError::new(ErrorKind::Flow, message));
        }
        let mut if_stored = self.admit(&spec.id)?;
        if run.options.if_stored == IfStored::GiveOutcome {
            if_stored = IfStored::GiveOutcome;
        }
        let progress = self.reporter(&spec);
        run.options.role = role;
        // Whoever holds the parent has the right to its children.
        let mut run = self.inherit(run, &spec, &progress).if_stored(if_stored).take_over();
        let parent = self.clone();
        let has_begun = self.has_earlier_child(&spec.id);
        let files = (!has_begun && spec.files.staged_count() > 0).then(|| spec.files.fork().into());
        let added = spec.added;
        let start = |reply: futures_channel::oneshot::Sender<_>| {
            let child = async move |layer: Option<_>| {
                run.options.layer = layer.map(|layer| Arc::new((layer, added)));
                let ended = match AssertUnwindSafe(run.into_future()).catch_unwind().await {
                    Ok(ended) => ended,
                    Err(panic) => {
                        let message = format!("it panicked: {}", panic_message(&*panic));
                        Err(StartError::Failed(RunError::new(ErrorKind::Flow, message)))
                    }
                };
                if let Ok(outcome) = &ended {
                    let spent = ChildSpent::of(outcome.summary());
                    _ = parent.0.commands.unbounded_send(DriverCommand::Spent(spent));
                    progress(&|| ChildProgress::Ended(Box::new(outcome.summary().clone())));
                }
                _ = reply.send(parent.outcome_or_halt(ended, has_begun));
            };
            let span = tracing::Span::current();
            let run = Box::new(move |layer| child(layer).instrument(span).boxed());
            DriverCommand::Start(ChildStart { files, run })
        };
        self.request(start).await?
    }

    /// Registers the child `id`, and says what to do if the store has it already.
    fn admit(&self, id: &RunId) -> Result<IfStored> {
        let mut registry = self.registry();
        if registry.is_dismissing && !registry.earlier.contains_key(id) {
            return Err(RunError::new(ErrorKind::Flow, "the user sent a message first"));
        }
        if registry.lost.contains(id) {
            drop(registry);
            let fault =
                format!("the child `{id}` is not in the store, and its work would be done twice");
            let lost = RunError::new(ErrorKind::Flow, fault + ": import it, or fork this run");
            self.halt(lost.clone());
            return Err(lost);
        }
        let may_exist = !registry.started.insert(id.clone()) || self.0.is_resumed;
        Ok(match may_exist {
            _ if registry.is_dismissing || self.is_replay() => IfStored::GiveOutcome,
            true => IfStored::ResumeWithItsParams,
            false => IfStored::Fail,
        })
    }

    /// Gives a child's outcome to the caller, unless its end must halt this run too. A child that
    /// `has_begun` and cannot be taken up has not failed: to go on without it could repeat its effects.
    fn outcome_or_halt<O>(
        &self,
        ended: Result<Outcome<O>, StartError>,
        has_begun: bool,
    ) -> Result<Outcome<O>> {
        use ErrorKind::{Interrupted, Quota, Store, Unavailable};
        let halt = match ended {
            Err(StartError::Store(error)) => RunError::new(ErrorKind::Store, error.to_string()),
            Err(changed @ (StartError::Changed { .. } | StartError::FileChanged { .. })) => {
                let message = format!("{changed}: undo that, or accept the changes");
                RunError::new(ErrorKind::Flow, message).with_detail(ErrorDetail::Changed)
            }
            Err(StartError::Read(error)) => RunError::new(ErrorKind::Store, error.to_string()),
            Err(other) if has_begun && !self.registry().is_dismissing => {
                RunError::new(ErrorKind::Flow, other.to_string())
            }
            Err(other) => return Err(RunError::new(ErrorKind::Flow, other.to_string())),
            Ok(outcome) if self.registry().is_dismissing => return Ok(outcome),
            Ok(outcome) => {
                let budget = &self.0.budget;
                let is_spent = budget.check().is_err() || budget.steps_left() == Some(0);
                match outcome.output().err() {
                    Some(error) if error.kind == ErrorKind::Budget && is_spent => error,
                    Some(error) if error.is_daily_limit() => error,
                    Some(error) if outcome.summary().status == Status::Waiting => error,
                    Some(error)
                        if matches!(error.kind, Interrupted | Store | Quota | Unavailable) =>
                    {
                        error
                    }
                    _ => return Ok(outcome),
                }
            }
        };
        self.halt(halt.clone());
        Err(halt)
    }

    /// Tells the root's subscribers, if any of them wants to know.
    fn reporter(&self, spec: &ChildSpec<'_>) -> Reporter {
        let subscribers = &self.0.subscribers;
        if !subscribers.wants::<ChildEvent>() {
            return Arc::new(|_| {});
        }
        let subscribers = subscribers.clone();
        let depth = self.0.depth + 1;
        let run = spec.id.clone();
        let name = spec.name.to_owned();
        Arc::new(move |progress| {
            let (run, name) = (run.clone(), name.clone());
            subscribers.publish(&ChildEvent { run, name, depth, progress: progress() });
        })
    }

    /// Gives `run` all that a child takes from its parent.
    fn inherit<O>(&self, mut run: Run<O>, spec: &ChildSpec<'_>, progress: &Reporter) -> Run<O> {
        let parent = &self.0;
        (run.runner.store, run.runner.clock) =
            (Arc::clone(&parent.runner.store), Arc::clone(&parent.runner.clock));
        if let Some(limits) = &mut run.options.limits {
            let both = [limits.max_steps_per_message, parent.inherited.max_steps_per_message];
            *limits = limits.clone().or(&parent.inherited);
            limits.max_steps_per_message = both.into_iter().flatten().min();
        }
        run.runner.has_span_content |= parent.runner.has_span_content;
        if parent.subscribers.wants::<ChildEvent>() {
            run.runner.subscribers =
                run.runner.subscribers.and(&watch(progress, run.runner.model.name()));
        }
        run.options.policies.splice(..0, parent.policies.iter().cloned());
        // It has read none of its files, whatever its parent has.
        let files = spec.files.with_staged_of(spec.files);
        files.merge(&spec.added);
        let relay = Relay { parent: self.clone(), child: spec.id.clone() };
        let run = run.id(spec.id.clone()).workspace(files).resources(&parent.resources);
        let run = run.pause_children_on(Arc::clone(&parent.pause_children));
        let run = run.budget(&parent.budget).ask(relay).stop_on(parent.ended.clone().map(drop));
        if parent.accepts_changes { run.accept_changes() } else { run }
    }
}

type Reporter = Arc<dyn Fn(&dyn Fn() -> ChildProgress) + Send + Sync>;

fn watch(progress: &Reporter, model: &str) -> Subscribers {
    let (model, [begun, replied, retried, called]) =
        (model.to_owned(), [progress; 4].map(Arc::clone));
    let started = Arc::new(move || begun(&|| ChildProgress::Started(model.clone())));
    let resumed = Arc::clone(&started);
    Subscribers::new()
        .on(move |_: &PromptRendered| started())
        .on(move |_: &Resumed| resumed())
        .on(move |_: &ModelReplied| replied(&|| ChildProgress::Replied))
        .on(move |retry: &Retry| retried(&|| ChildProgress::Retrying(retry.clone())))
        .on(move |call: &ToolInvoked| called(&|| ChildProgress::Called(call.clone())))
}

/// Puts a child's requests to its parent, which has them decided like its own.
struct Relay {
    parent: Parent,
    child: RunId,
}

impl InputHandler for Relay {
    fn decide(&self, mut request: Pending) -> BoxFuture<'_, Option<Decision>> {
        request.run.get_or_insert_with(|| self.child.clone());
        let asked = self.parent.request(|reply| DriverCommand::Ask(Box::new(request), reply));
        Box::pin(asked.map(|decided| decided.ok().flatten()))
    }
}
