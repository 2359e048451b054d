//! Taking up a stored run: to go on with it, to give its result again, or to compact it.

use crate::RunKind;
use serde_json::{Value, json};
use wink_core::{Content, Limits, RunId};
use wink_fs::Workspace;
use wink_journal::Claim;
use wink_prompt::{ParamError, ToolChanges};
use wink_session::events::Compacted;

use super::idle::Past;
use super::start::outcome;
use super::{IfStored, Role, Run, loaded};
use crate::children::Parent;
use crate::compaction::Cause;
use crate::driver::Resumption;
use crate::journal::{Entry, Journal, Ledger, RunEnded, StoredLayer, Writer};
use crate::state::State;
use crate::{ErrorDetail, ErrorKind, Outcome, RunError, StartError, Status, Summary};

type Result<T, E = StartError> = std::result::Result<T, E>;

impl<O: Send + 'static> Run<O> {
    pub(super) async fn resume(&self, id: RunId) -> Result<Outcome<O>> {
        let (writer, past) = self.claim(id).await?;
        // The list is the run's own, so whoever resumes it need not know of it.
        let stored =
            writer.ledger.config.allowlist.clone().filter(|_| self.options.allowlist.is_none());
        // A run that has begun on its own goes on that way.
        let is_single = self.agent.makes_attempts()
            && !matches!(&past, Past::Read(journal) if journal.requests().next().is_none());
        if stored.is_none() && !is_single {
            return self.resume_claimed(writer, past).await;
        }
        let mut run = stored.into_iter().fold(self.clone(), Self::allow_tools);
        if is_single {
            run.agent = run.agent.without_attempts();
        }
        run.resume_claimed(writer, past).await
    }

    async fn resume_claimed<'a>(&'a self, writer: Writer<'a>, past: Past) -> Result<Outcome<O>> {
        match past {
            Past::Read(journal) => Box::pin(self.resume_read(writer, *journal)).await,
            Past::Kept(state) => {
                let state = State::attached(*state, self.agent.prompt(), &self.options.policies);
                let message = self.options.message.clone();
                let how = Resumption { message, knows_children: true, ..Resumption::default() };
                Box::pin(self.go_on(writer, state, how)).await
            }
        }
    }

    async fn resume_read<'a>(&'a self, writer: Writer<'a>, journal: Journal) -> Result<Outcome<O>> {
        let summary = writer.summary().clone();
        let id = summary.id.clone();
        let options = &self.options;
        if let (Some(parent), None) = (summary.child_of(), options.parent()) {
            return Err(StartError::IsChild { run: id, parent: parent.clone() });
        }
        let makes_attempts = summary.kind == RunKind::Attempts;
        let requests = journal.requests().count().max((!summary.kind.has_conversation()).into());
        let is_due = |turn| requests < turn as usize;
        let message = options.message.clone().filter(|_| options.turn.is_none_or(is_due));
        if makes_attempts && message.is_some() {
            return Err(StartError::MessageToAttempts(id));
        }
        let parts = self.changes_since(&writer.ledger);
        if let Some(name) = self.other_param(&journal) {
            return Err(StartError::OtherParams { run: id, name: name.to_owned() });
        }
        let changed = || StartError::Changed { run: id.clone(), parts: parts.clone() };
        let is_cancelled = summary.cause() == Some(ErrorKind::Cancelled);
        let gives_outcome = match options.if_stored {
            IfStored::GiveOutcome => true,
            IfStored::ResumeUnlessCancelled if is_cancelled => true,
            _ => summary.error_detail() == Some(ErrorDetail::ChildCancelled),
        };
        if gives_outcome || !summary.is_resumable() && message.is_none() {
            // Its folder may be gone, which takes nothing from its result.
            let files = self.reopen(&writer).unwrap_or_default();
            let is_completed = summary.status == Status::Completed;
            let agent = json!(*self.agent.fingerprint);
            if is_completed
                && !parts.is_empty()
                && !self.accepts_stage(&id, "accepted", agent).await?
            {
                return Err(changed());
            }
            let (state, _) = self.restore(journal, files).await?;
            // Through a wait or a crash, files change as they may under a flow that is never interrupted.
            if is_completed && self.flow().is_some_and(|flow| flow.0.is_retried) {
                self.check_files_read(&id, &state.workspace).await?;
            }
            let stored = || self.agent.prompt().output().read(summary.output.clone()?).ok();
            let answered = |text| self.agent.read_output(text).ok().map(|(output, _)| output);
            let output = state.machine.answer().map_or_else(stored, answered);
            let result = match (summary.error.clone(), output) {
                (Some(error), _) => Err(error),
                (None, Some(output)) => Ok(output),
                (None, None) if is_completed => return Err(changed()),
                (None, None) => Err(RunError::waiting(&summary.pending)),
            };
            return Ok(outcome(summary, result, &state));
        }
        if !parts.is_empty() && !options.accepts_changes {
            return Err(changed());
        }
        let (state, first) = self.restore(journal, self.reopen(&writer)?).await?;
        let has_changed = !parts.is_empty();
        let how = Resumption { has_changed, message, first, knows_children: false };
        self.go_on(writer, state, how).await
    }

    /// Takes the run from `state` to its next end.
    async fn go_on<'a>(
        &'a self,
        writer: Writer<'a>,
        mut state: State<'a>,
        mut how: Resumption,
    ) -> Result<Outcome<O>> {
        how.has_changed |= self.change_tools(&mut state);
        let limits = self.options.limits.clone().unwrap_or_else(|| {
            let mut stored = writer.ledger.config.limits.clone();
            stored.max_cost_usd_per_day = self.agent.limits().max_cost_usd_per_day;
            stored
        });
        let config = self.config(&limits, &state);
        let mut driver = self.driver(writer, state, &limits)?;
        self.set_up(&mut driver, true)?;
        let Summary { agent, steps, .. } = driver.journal.summary();
        tracing::info!(event = "run.resumed", agent, model = config.model, steps, "run resumed");
        let begun = Box::pin(driver.resume(config, how)).await?;
        Ok(self.finish(driver, begun).await)
    }
}

impl<O> Run<O> {
    /// The flow of which this is a stage.
    fn flow(&self) -> Option<&Parent> {
        match &self.options.role {
            Role::Stage(link) => Some(&link.parent),
            _ => None,
        }
    }

    /// Whether a stage's stored result may be used although something has changed, to `now`. It would
    /// go into new work, so the caller must accept the change, and the flow notes that under `topic`.
    async fn accepts_stage(&self, id: &RunId, topic: &str, now: Value) -> Result<bool> {
        let (Some(flow), note) = (self.flow(), format!("{topic}/{id}")) else { return Ok(true) };
        if flow.read_note(&note).as_ref() == Some(&now) {
            return Ok(true);
        }
        if self.options.accepts_changes {
            flow.note(&note, now, false).await.map_err(StartError::Failed)?;
        }
        Ok(self.options.accepts_changes)
    }

    async fn check_files_read(&self, id: &RunId, files: &Workspace) -> Result<()> {
        let changed = files.changed_since_read();
        match changed.first() {
            Some((path, _)) if !self.accepts_stage(id, "files", json!(changed)).await? => {
                Err(StartError::FileChanged { path: path.clone() })
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn compact_stored(&self, id: RunId) -> Result<Option<Compacted>> {
        let (mut writer, journal) = Writer::claim(self.runner.store(), Claim::new(id)).await?;
        let (state, _) = self.restore(journal, Workspace::new()).await?;
        let Summary { status, working_ms, .. } = *writer.summary();
        if status == Status::Running {
            let ended = Entry::RunEnded(RunEnded::new(Err(RunError::killed()), working_ms));
            writer.write(&[ended], Vec::new(), self.runner.clock.now()).await?;
        }
        // The run may have stopped at a limit, which a request to compact it outranks.
        let mut limits = Limits::default();
        limits.context_tokens =
            self.options.limits.as_ref().unwrap_or(&writer.ledger.config.limits).context_tokens;
        let mut driver = self.driver(writer, state, &limits)?;
        driver.interrupt.superseded = Some(driver.journal.superseded());
        let compacted = driver.compact(Cause::Demand).await;
        let closed = driver.journal.close(&[], self.runner.clock.now()).await;
        compacted.map_err(StartError::Failed).and_then(|compacted| Ok(closed.map(|()| compacted)?))
    }

    /// A param that this run was given, and that the stored one has with another value.
    fn other_param(&self, journal: &Journal) -> Option<&str> {
        let is_job = self.options.if_stored == IfStored::Resume && self.options.message.is_none();
        let given = self.options.bound.as_ref().filter(|_| is_job)?.as_ref().ok()?.params();
        let differs = |name, value| journal.params.get(name).is_some_and(|stored| stored != value);
        given.iter().find(|(name, value)| differs(*name, *value)).map(|(name, _)| name.as_str())
    }

    fn changes_since(&self, ledger: &Ledger) -> Vec<String> {
        let is_renamed = ledger.summary.agent != self.agent.name();
        let parts = self.agent.fingerprint.changes_since(&ledger.config.definition);
        let is_single = ledger.summary.kind == RunKind::Attempts && !self.agent.makes_attempts();
        let parts = is_renamed.then_some("name").into_iter().chain(parts);
        let lacking = self.lacking_tools(&ledger.config.tool_changes);
        let parts = parts.chain(is_single.then_some("attempts")).map(str::to_owned);
        parts.chain(lacking.map(|name| format!("added tool `{name}`"))).collect()
    }

    /// The tools that a run has gained, and that this agent does not have.
    fn lacking_tools<'c>(&self, changes: &'c ToolChanges) -> impl Iterator<Item = &'c str> {
        changes.gained().filter(|name| !self.agent.gateway.has(name))
    }

    /// Makes this resumption's changes to the tools. Says whether the model must be shown them anew.
    fn change_tools(&self, state: &mut State<'_>) -> bool {
        let stored = state.prompt.tool_changes();
        let mut changes = stored.clone().followed_by(&self.options.tool_changes);
        self.lacking_tools(stored).for_each(|name| changes.set(name, false));
        let added = self.agent.prompt().tools().iter().filter(|guarded| guarded.is_added());
        let is_replaced = added.map(|guarded| state.prompt.spec_of(guarded.tool())).any(|now| {
            state.machine.tools().iter().any(|was| was.name() == now.name() && was != now)
        });
        state.change_tools(&changes) || is_replaced
    }

    fn reopen(&self, writer: &Writer<'_>) -> Result<Workspace> {
        // A child's journal names its first files, and its parent's have moved on since.
        let open =
            if self.options.parent().is_some() { Workspace::pristine } else { Workspace::fork };
        let given = self.options.workspace.as_deref().map(open);
        Ok(given.map_or_else(|| Workspace::reopen(&writer.ledger.config.workspace), Ok)?)
    }

    /// The state that `journal` ends in, and the first message that its start set aside.
    async fn restore(
        &self,
        journal: Journal,
        mut workspace: Workspace,
    ) -> Result<(State<'_>, Option<Content>)> {
        let mut journal = journal.with_files(self.runner.store()).await?;
        // A child shares its parent's mounts, and their count.
        if self.options.parent().is_none() {
            loaded::recount(self.runner.store(), &journal, &workspace).await?;
        }
        // A changed definition may need a param that the run never had, and that it is now given.
        while let Err(ParamError::Missing { name, .. }) = journal.bind(self.agent.prompt())
            && let Some(Ok(given)) = &self.options.bound
            && let Some(value) = given.params().get(&name)
        {
            journal.params.insert(name, value.clone());
        }
        let mut layer = None;
        if let Some(digest) = journal.layer() {
            let cache = self.options.parent().map(|it| it.0.layers.clone()).unwrap_or_default();
            let inherited = journal.inherited(self.runner.store(), &cache).await?;
            workspace = workspace.with_staged_of(&inherited);
            layer = workspace.revisions().next().map(|revision| StoredLayer { digest, revision });
        }
        let mut state = self.state(journal.bind(self.agent.prompt())?, workspace);
        if let Some(layer) = layer {
            layer.note_in(&mut state.notes);
        }
        let mut first = None;
        for recorded in journal.entries {
            if let Entry::RunStarted(started) = &recorded.entry {
                first.clone_from(&started.message);
            }
            state.restore(recorded, &journal.ledger.summary.id)?;
        }
        Ok((state, first))
    }
}
