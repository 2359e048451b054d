//! Does what the machine decides: all of a run's I/O.
//!
//! Nothing takes effect, for the machine or for subscribers, before it is in the journal.

mod ask;
mod begin;
mod calls;
mod check;
mod children;
mod commit;
mod flow;
mod input;
mod wait;

use std::sync::Arc;

use futures_channel::mpsc::UnboundedReceiver;
use serde_json::Value;
use wink_core::{Clock, Content, Timestamp};
use wink_fs::{ChangeSet, Uncommitted, Workspace};
use wink_journal::StoreError;
use wink_prompt::resources::Scope;
use wink_prompt::{Checks, Context, ContextBuilder, OutputError};
use wink_session::SessionError;
use wink_session::events::{PromptExecuted, Resumed};

pub(crate) use self::begin::Resumption;
pub use self::check::SentBack;
pub(crate) use self::children::ChildTasks;
pub(crate) use self::wait::Activity;
use crate::children::DriverCommand;
use crate::gateway::Gateway;
use crate::harness::ActiveHarness;
use crate::input::DeniedTools;
use crate::interrupt::Interrupt;
use crate::journal::{Entry, MessageAdded, Recorded, RunEnded, Writer};
use crate::machine::{Action, Rules};
use crate::meter::Meter;
use crate::metered::Metered;
use crate::run::Options;
use crate::spend::Allowance;
use crate::state::{Staged, State};
use crate::{ErrorKind, Result, RunError, Summary};

/// Reads the output from a reply's text, and gives its JSON.
pub(crate) type ReadOutput<'a> = dyn FnMut(&str) -> Result<Value, OutputError> + Send + 'a;

pub(crate) struct Driver<'a> {
    pub(crate) clock: &'a Arc<dyn Clock>,
    pub(crate) gateway: &'a Gateway,
    pub(crate) options: &'a Options,
    pub(crate) completion: &'a Checks,
    pub(crate) rules: Rules<'a>,
    pub(crate) resources: Scope,
    pub(crate) engine: Engine,
    pub(crate) meter: Arc<Meter>,
    pub(crate) commands: UnboundedReceiver<DriverCommand>,
    /// Its children, if it may have any.
    pub(crate) children: Option<Box<ChildTasks>>,
    pub(crate) denied_tools: DeniedTools,
    pub(crate) interrupt: Interrupt,
    pub(crate) journal: Writer<'a>,
    pub(crate) state: State<'a>,
}

/// What gives a run its next reply.
pub(crate) enum Engine {
    Model,
    Harness(ActiveHarness),
    Flow,
}

/// Entries to journal as one unit, with their file changes. If their events are `staged`, those
/// are committed. Otherwise the entries are applied just as a resumption would apply them.
#[derive(Default)]
struct Update {
    entries: Vec<Entry>,
    files: ChangeSet,
    staged: Option<Staged>,
    at: Option<Timestamp>,
}

#[derive(Debug, thiserror::Error)]
enum RecordError {
    /// Nothing was journalled.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The update is in the journal, and a reducer refused it.
    #[error(transparent)]
    State(#[from] SessionError),
}

impl From<RecordError> for RunError {
    fn from(error: RecordError) -> Self {
        match error {
            RecordError::Store(error) => error.into(),
            RecordError::State(error) => error.into(),
        }
    }
}

impl From<Vec<Entry>> for Update {
    fn from(entries: Vec<Entry>) -> Self {
        Self { entries, ..Self::default() }
    }
}

impl From<Entry> for Update {
    fn from(entry: Entry) -> Self {
        vec![entry].into()
    }
}

/// Ends a context even if its future is dropped, so that its blocking work gives up and its
/// resources close.
struct ContextGuard(Context);

impl Drop for ContextGuard {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Driver<'_> {
    /// Takes a run that has begun to its end.
    pub(crate) async fn drive(&mut self, read_output: &mut ReadOutput<'_>) -> Result<Value> {
        loop {
            // A scripted model and quick tools never wait, and must not starve other tasks.
            tokio::task::coop::consume_budget().await;
            let error = match self.step(read_output).await {
                Ok(Some(output)) => return Ok(output),
                Ok(None) => continue,
                Err(error) => error,
            };
            match self.state.machine.handle_error(error, self.rules) {
                Action::Tell(message) => Box::pin(self.tell(message)).await?,
                Action::End(error) => return Err(error),
                _ => {}
            }
        }
    }

    /// Performs the machine's next action. Gives the output once the run is done.
    async fn step(&mut self, read_output: &mut ReadOutput<'_>) -> Result<Option<Value>> {
        if let Some(inbox) = &self.options.inbox
            && self.state.machine.accepts_message(self.rules)
            && let Some(staged) = inbox.next()
        {
            let allowed = self.state.machine.allowed().map(<[_]>::to_vec);
            let added = Box::pin(self.add_user_message(staged.clone(), allowed)).await;
            return added.map(|()| None).inspect_err(|_| inbox.put_back(staged));
        }
        let action = match self.state.machine.next(self.rules) {
            // Whatever the answer says, and whether or not it is valid.
            Action::CheckOutput(_) if let Some(blocked) = self.unheard_blocker() => {
                Action::End(blocked)
            }
            Action::CheckOutput(text) => match read_output(text) {
                Ok(output) => match Box::pin(self.check(&output)).await? {
                    None => return Ok(Some(output)),
                    Some(what) => match self.state.machine.unfinished(&what, self.rules) {
                        Action::Tell(message) => {
                            return Box::pin(self.send_back(message, what)).await.map(|()| None);
                        }
                        action => action,
                    },
                },
                Err(fault) => self.state.machine.invalid(&fault.to_string(), self.rules),
            },
            action => action,
        };
        match action {
            Action::Ask | Action::Call if self.options.is_told_to_pause() => {
                return Err(RunError::new(ErrorKind::Interrupted, "the run was interrupted"));
            }
            Action::Ask => {
                if self.needs_baseline() {
                    Box::pin(self.take_baseline()).await?;
                }
                self.ask().await?;
            }
            // Boxed, as a run spends its time waiting for the model, and should be small then.
            Action::Call => Box::pin(self.call()).await?,
            Action::Tell(message) => Box::pin(self.tell(message)).await?,
            Action::End(error) => return Err(error),
            Action::CheckOutput(_) => {}
        }
        Ok(None)
    }

    /// Adds `message`, in place of any calls that have not run.
    async fn tell(&mut self, message: MessageAdded) -> Result<()> {
        tracing::debug!(event = "message.added", purpose = ?message.purpose, "message added");
        self.record(self.state.machine.interjection(message)).await?;
        if self.state.machine.is_last_turn() {
            self.children.iter_mut().for_each(|children| children.alive = None);
            self.start_timer();
        }
        Ok(())
    }

    /// Journals how the run ended, and lets go of it.
    pub(crate) async fn end(&mut self, mut result: Result<Value>) {
        result = self.stop_children().await.and(result);
        // Whoever has taken the run over has its reservations too.
        if !result
            .as_ref()
            .is_err_and(|it| matches!(it.kind, ErrorKind::Cancelled | ErrorKind::Store))
        {
            self.meter.release_unneeded().await;
        }
        let Summary { id, steps, usage, .. } = self.journal.summary();
        let executed = PromptExecuted::new(id.clone(), result.clone().ok(), *steps, *usage);
        let mut events = self.state.session.begin();
        if let Err(refusal) = events.dispatch(executed) {
            result = result.and(Err(refusal.into()));
        }
        let uncommitted = self.uncommitted().await;
        let now = self.clock.now();
        let worked =
            self.journal.ledger.worked_until(now, result.as_ref().err().map(|error| error.kind));
        let ended = |result| {
            Entry::RunEnded(RunEnded {
                uncommitted: uncommitted.clone(),
                ..RunEnded::new(result, worked)
            })
        };
        // A write that failed may have landed, and then this one looks like a takeover.
        let failure = result.as_ref().err().filter(|error| error.kind == ErrorKind::Store).cloned();
        if let Err(error) = self.journal.close(&[ended(result)], now).await {
            self.journal.ledger.apply(&ended(Err(failure.unwrap_or_else(|| error.into()))), now);
        }
        // Nothing has changed the state since these events were staged, so this cannot fail.
        let _: Result<(), SessionError> = self.state.session.commit(events);
        if let Engine::Harness(harness) = &mut self.engine {
            harness.session.close().await;
        }
        self.resources.close();
        let Summary { status, steps, usage, error, .. } = self.journal.summary();
        let error = error.as_ref().map(|error| tracing::field::debug(error.kind));
        tracing::info!(event = "run.ended", %status, steps, tokens = usage.total(), error, "run ended");
    }

    /// The user's uncommitted work, on which the run's changes were made and checked.
    fn uncommitted(&self) -> impl Future<Output = Option<Box<Uncommitted>>> + use<> {
        let files = self.state.workspace.fork();
        let is_needed = self.options.parent().is_none()
            && files.origin().mounts().iter().any(|mount| mount.commit().is_some())
            && files.staged_count() > 0;
        let asked = is_needed.then(|| tokio::task::spawn_blocking(move || files.uncommitted()));
        async { asked?.await.ok()?.map(Box::new) }
    }

    /// The idempotency key of the work that `label` names within this step.
    fn key(&self, label: impl std::fmt::Display) -> String {
        let run = self.journal.summary();
        // The start time tells apart runs that reuse one id in different stores.
        format!("{}-{:x}-{}-{label}", run.id, run.started_at.as_millis(), run.steps)
    }

    /// A context on the current state, for the call at `index` or for the run itself.
    fn context(&self, key: String, index: Option<usize>) -> ContextBuilder {
        self.context_on(&self.state.workspace, key, index)
    }

    /// The same, on other `files`.
    fn context_on(&self, files: &Workspace, key: String, index: Option<usize>) -> ContextBuilder {
        Context::builder(&self.state.session, files)
            .call(self.journal.summary().id.clone(), key)
            .tree(self.tree())
            .spawn_blocking(|job| drop(tokio::task::spawn_blocking(job)))
            .prompt(self.state.prompt.clone())
            .allowed_tools(self.allowed_tools())
            .resources(&self.resources)
            .deadline(self.interrupt.deadline().cloned())
            .budget(self.meter.budget.clone())
            .model(Arc::new(self.metered(index)))
    }

    /// The tools that both the run and the turn allow, if either has a list.
    fn allowed_tools(&self) -> Option<Vec<String>> {
        let of_turn = self.state.machine.allowed();
        let mut names = self.journal.ledger.config.allowlist.as_deref().or(of_turn)?.to_vec();
        names.retain(|name| of_turn.is_none_or(|allowed| allowed.contains(name)));
        Some(names)
    }

    /// What the run at the top of this one's tree is known by.
    pub(crate) fn tree(&self) -> String {
        let Summary { id, started_at, .. } = self.journal.summary();
        let above = self.options.parent().map(|parent| parent.0.tree.clone());
        above.unwrap_or_else(|| format!("{id}-{:x}", started_at.as_millis()))
    }

    fn metered(&self, index: Option<usize>) -> Metered {
        Metered {
            meter: Arc::clone(&self.meter),
            deadline: self.interrupt.deadline().cloned(),
            index,
        }
    }

    async fn add_user_message(
        &mut self,
        message: Content,
        allowed: Option<Vec<String>>,
    ) -> Result<()> {
        self.tell(MessageAdded::from_user(message, allowed)).await
    }

    /// Journals a reply, whose cost then takes the place of what was reserved for it.
    async fn record_paid(&mut self, entry: Entry, allowance: Option<Box<Allowance>>) -> Result<()> {
        self.record(entry).await?;
        if allowance.is_some() {
            drop(allowance);
            Box::pin(self.meter.release_unneeded()).await;
        }
        Ok(())
    }

    /// Journals `update` and then applies it. Every entry but the run's end goes this way.
    async fn record(&mut self, update: impl Into<Update>) -> Result<(), RecordError> {
        let Update { mut entries, mut files, mut staged, at } = update.into();
        let is_staged = staged.is_some();
        let at = at.unwrap_or_else(|| self.clock.now());
        let blobs = self.journal.pack(&mut entries, &files);
        self.journal.write(&entries, blobs, at).await?;
        self.report_progress();
        for entry in entries {
            if matches!(entry, Entry::RunResumed(_)) {
                let run = self.journal.summary();
                self.state.session.publish(&Resumed::new(run.id.clone(), run.steps));
            }
            let recorded = Recorded { seq: 0, at, entry, files: std::mem::take(&mut files) };
            match staged.take() {
                Some(staged) => self.state.commit(recorded, staged),
                None if is_staged => self.state.conclude(recorded.entry),
                None => self.state.restore(recorded, &self.journal.summary().id),
            }?;
        }
        Ok(())
    }
}
