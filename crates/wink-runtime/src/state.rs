//! All that a run has built up under a definition, and building it again from the journal.
//!
//! Restoring runs reducers, and nothing else of the author's that could act.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use wink_core::{Budget, Deadline, RunId, Timestamp, ToolCall, ToolResult, Usage};
use wink_fs::{ChangeSet, Workspace};
use wink_prompt::{Bound, Disclosure, Policy, Progress, Prompt, ToolChanges};
use wink_session::events::{PromptExecuted, PromptRendered, ToolInvoked};
use wink_session::{Reducers, Session, SessionError, Snapshot, Transaction};

use crate::Status;
use crate::children::Caches;
use crate::clock::Frozen;
use crate::feedback::FeedbackSchedule;
use crate::gateway::CallContext;
use crate::journal::{
    Entry, GivenFeedback, Ledger, ModelConsulted, Purpose, Recorded, ToolFinished,
};
use crate::machine::Machine;
use crate::repeats::Repeats;
use crate::reports::Reports;

type Result<T, E = SessionError> = std::result::Result<T, E>;

pub(crate) struct State<'a> {
    pub(crate) prompt: Bound,
    pub(crate) machine: Machine,
    pub(crate) session: Session,
    pub(crate) workspace: Workspace,
    pub(crate) disclosure: Disclosure,
    feedback: FeedbackSchedule<'a>,
    pub(crate) repeats: Repeats,
    reports: Reports,
    /// The restored replies to tools and checks since the latest step began.
    pub(crate) consulted: Vec<ModelConsulted>,
    /// A flow's restored notes, by name.
    pub(crate) notes: HashMap<String, Value>,
    /// What its delegating tools have worked out in earlier turns.
    pub(crate) caches: Caches,
    /// The files that the run began with.
    pub(crate) first_files: Workspace,
    /// What its baseline had for the model, if it is a flow and so has none.
    pub(crate) baseline_note: Option<String>,
    /// Whether it holds a result that the journal does not.
    pub(crate) has_unstored: bool,
    /// The tokens of the restored replies.
    usage: Usage,
}

/// The events that a live run has reduced already, and that commit with a record.
pub(crate) struct Staged {
    pub(crate) events: Transaction,
    pub(crate) invoked: Option<ToolInvoked>,
}

impl From<Transaction> for Staged {
    fn from(events: Transaction) -> Self {
        Self { events, invoked: None }
    }
}

impl<'a> State<'a> {
    /// `policies` are those of the run alone.
    pub(crate) fn new<O>(
        prompt: &'a Prompt<O>,
        bound: Bound,
        policies: &[Arc<dyn Policy>],
        workspace: Workspace,
    ) -> Self {
        let workspace = prompt.conceal(workspace);
        let state = Self {
            first_files: workspace.fork(),
            baseline_note: None,
            disclosure: bound.disclosure(&Snapshot::default()),
            prompt: bound,
            machine: Machine::default(),
            session: Session::default(),
            workspace,
            feedback: FeedbackSchedule::default(),
            repeats: Repeats::default(),
            reports: Reports::default(),
            consulted: Vec::new(),
            notes: HashMap::new(),
            caches: Caches::new(),
            has_unstored: false,
            usage: Usage::default(),
        };
        state.attached(prompt, policies)
    }

    /// The same state, with the reducers and feedback of `prompt` and `policies`, and no subscribers.
    pub(crate) fn attached<O>(
        mut self,
        prompt: &'a Prompt<O>,
        policies: &[Arc<dyn Policy>],
    ) -> Self {
        let reducers =
            policies.iter().fold(prompt.reducers().clone(), |all, p| all.and(&p.reducers()));
        self.session = Session::from_snapshot(reducers, self.session.snapshot());
        self.feedback.attach(prompt.feedback());
        self
    }

    /// The same state, which borrows nothing. It must be [attached](Self::attached) before it is used.
    pub(crate) fn detached(self) -> State<'static> {
        State {
            prompt: self.prompt,
            machine: self.machine,
            session: Session::from_snapshot(Reducers::new(), self.session.snapshot()),
            workspace: self.workspace,
            disclosure: self.disclosure,
            feedback: self.feedback.detached(),
            repeats: self.repeats,
            reports: self.reports,
            consulted: self.consulted,
            notes: self.notes,
            caches: self.caches,
            first_files: self.first_files,
            baseline_note: self.baseline_note,
            has_unstored: self.has_unstored,
            usage: self.usage,
        }
    }

    /// Gives the run the tools that `changes` leave it. Says whether it had others.
    pub(crate) fn change_tools(&mut self, changes: &ToolChanges) -> bool {
        let differs = changes != self.prompt.tool_changes();
        if differs {
            self.prompt = self.prompt.clone().with_tool_changes(changes.clone());
            self.disclosure = self.prompt.disclosure(&self.session.snapshot());
        }
        differs
    }

    pub(crate) fn call_context(&self) -> CallContext<'_> {
        CallContext {
            offered: self.machine.tools(),
            allowed: self.machine.allowed(),
            disclosure: &self.disclosure,
            state: self.session.snapshot(),
            workspace: &self.workspace,
        }
    }

    /// Whether a call's result may be followed by opened sections or feedback.
    pub(crate) fn may_add_notes(&self) -> bool {
        self.disclosure.can_change() || !self.feedback.is_empty()
    }

    /// Adds to `finished` the sections that `state` opens, and the feedback that is due at `now`.
    pub(crate) fn add_notes(
        &mut self,
        finished: &mut ToolFinished,
        state: &Snapshot,
        (ledger, budget): (&Ledger, &Budget),
        now: Timestamp,
    ) {
        if self.disclosure.can_change() {
            let opened = self.disclosure.advance(state);
            (finished.opened, finished.tools) = (opened.text, opened.tools);
        }
        let worked = ledger.worked(now);
        let left = ledger.config.limits.time_left(worked, now);
        let deadline = left.map(|left| Deadline::after(left, Arc::new(Frozen(now))));
        let mut progress = Progress::new(state, budget);
        (progress.deadline, progress.elapsed) = (deadline.as_ref(), worked);
        let given = self.feedback.after_call(&progress, now).into_iter();
        finished.feedback =
            given.map(|(provider, feedback)| GivenFeedback { provider, feedback }).collect();
    }

    /// Applies a record whose events a live run has staged.
    pub(crate) fn commit(
        &mut self,
        recorded: Recorded,
        Staged { events, invoked }: Staged,
    ) -> Result<()> {
        // The files of a run's start are in its workspace already, and are not its own changes.
        if !matches!(recorded.entry, Entry::RunStarted(_)) {
            self.workspace.merge(&recorded.files);
        }
        self.session.commit(events)?;
        invoked.into_iter().try_for_each(|invoked| self.session.dispatch(invoked))?;
        self.conclude(recorded.entry)
    }

    /// Applies a record of the journal of `run`, replaying the events in it.
    pub(crate) fn restore(&mut self, recorded: Recorded, run: &RunId) -> Result<()> {
        let Recorded { at, entry, files, .. } = recorded;
        match entry {
            Entry::RunStarted(ref started) => {
                self.workspace.merge(&files);
                // As in a new run, its own changes are those that come after these.
                self.workspace = self.workspace.fork();
                self.first_files = self.workspace.fork();
                self.session.replay(&started.events)?;
                self.change_tools(&started.config.tool_changes);
            }
            Entry::RunResumed(ref config) => _ = self.change_tools(&config.tool_changes),
            Entry::CheckFinished(ref checked) => {
                self.session.replay_rolled_back(&checked.events)?;
            }
            Entry::FlowNoted(noted) => {
                self.workspace.merge(&files);
                self.session.replay(&noted.events)?;
                self.notes.insert(noted.name, noted.value);
                return Ok(());
            }
            Entry::PromptRendered(ref prompt) => {
                self.session.replay(&prompt.events)?;
                self.disclosure = self.prompt.disclosure(&self.session.snapshot());
                self.session
                    .dispatch(PromptRendered::new(run.clone(), Arc::clone(&prompt.text)))?;
            }
            Entry::ModelReplied(ref reply) => {
                self.usage += reply.reported_usage();
                self.consulted.clear();
                self.workspace.mark_reply();
            }
            Entry::ModelConsulted(consulted) => {
                self.usage += consulted.reply.reported_usage();
                self.consulted.push(consulted);
                return Ok(());
            }
            Entry::ToolFinished(ref finished) => {
                self.restore_effects(finished, &files)?;
                self.restore_notes(finished, at);
            }
            Entry::RunEnded(ref ended) if ended.status == Status::Completed => {
                let steps = self.machine.steps();
                let output = ended.output.clone();
                let executed = PromptExecuted::new(run.clone(), output, steps, self.usage);
                self.session.dispatch(executed)?;
            }
            _ => {}
        }
        self.conclude(entry)
    }

    /// Does again what the first pending call did to the state and the files.
    pub(crate) fn restore_effects(
        &mut self,
        finished: &ToolFinished,
        files: &ChangeSet,
    ) -> Result<()> {
        let Some(call) = self.machine.pending().first().cloned() else { return Ok(()) };
        let call = finished.edit.apply(&call);
        let step = self.machine.steps();
        self.repeats.notice(step, &call, &finished.content);
        self.workspace.merge(files);
        if finished.ok {
            self.session.replay(&finished.events)?;
        } else {
            self.session.replay_rolled_back(&finished.events)?;
        }
        let invoked = self.note_call(finished, &call, files);
        self.session.dispatch(invoked)
    }

    /// Notes which `files` a finished call changed, and gives its event.
    pub(crate) fn note_call(
        &mut self,
        finished: &ToolFinished,
        call: &ToolCall,
        files: &ChangeSet,
    ) -> ToolInvoked {
        let mut invoked = finished.invoked(&self.machine, call);
        invoked.only_reported =
            self.reports.note(files, finished.tested_files.then_some(&call.name));
        invoked
    }

    /// Notes what the model was told after a call, which ended `at` that time.
    pub(crate) fn restore_notes(&mut self, finished: &ToolFinished, at: Timestamp) {
        if self.disclosure.can_change() {
            self.disclosure.advance(&self.session.snapshot());
        }
        self.feedback.recall(finished.feedback.iter().map(|given| given.provider), at);
    }

    /// The last part of applying `entry`: a call's feedback is logged, and the machine moves on.
    pub(crate) fn conclude(&mut self, entry: Entry) -> Result<()> {
        match &entry {
            Entry::ToolFinished(finished) => {
                self.has_unstored |= finished.unstored.is_some();
                for given in &finished.feedback {
                    self.session.dispatch(given.feedback.clone())?;
                }
            }
            Entry::MessageAdded(message) if message.purpose == Purpose::User => {
                self.repeats = Repeats::default();
            }
            Entry::CheckFinished(checked)
                if checked.is_baseline && self.machine.window().first().is_none() =>
            {
                self.baseline_note.clone_from(&checked.note);
            }
            Entry::HistoryCompacted(how) => {
                if how.max_result_bytes.is_some() {
                    self.workspace.mark_cut();
                }
                let kept = self.machine.window().replies_from(how.kept_from);
                self.repeats.forget(self.machine.steps().saturating_sub(kept));
            }
            _ => {}
        }
        self.machine.apply(entry);
        Ok(())
    }
}

impl ToolFinished {
    pub(crate) fn invoked(&self, machine: &Machine, call: &ToolCall) -> ToolInvoked {
        let mut result = ToolResult::ok(String::new(), self.content.clone());
        result.is_error = !self.ok;
        let elapsed = Duration::from_millis(self.elapsed_ms);
        let mut invoked = ToolInvoked::new(machine.steps(), call, &result, elapsed);
        (invoked.command_failed, invoked.tested_files) = (self.command_failed, self.tested_files);
        invoked.changed_files = self.changes.changes_files();
        invoked.acted = machine.intent().is_some_and(|intent| intent.index == self.index);
        invoked
    }
}
