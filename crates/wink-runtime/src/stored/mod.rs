//! Reading a run back, with neither its definition nor its host folder.

pub(crate) mod annotations;
mod applied;
mod staging;
mod steps;

use std::collections::HashMap;

use serde_json::{Map, Value};
use wink_core::{
    Content, History, Limits, Message, Part, Profile, Reply, RunId, Timestamp, ToolCall, ToolSpec,
};
use wink_fs::{ChangeSet, Origin, Uncommitted, Workspace};
use wink_journal::Store;
use wink_session::{Reducers, Session, SessionError, Snapshot, Stored, StoredEvent};

pub use self::staging::HeldRun;
pub use self::steps::{CallStatus, StoredCall, StoredReply};
use crate::catalogue::listing;
use crate::input::{DecisionLog, Inputs};
use crate::journal::{Entry, Journal, Purpose, Recorded, RunConfig, millis};
use crate::machine::Machine;
use crate::wording::FORMAT;
use crate::{Decision, Pending, ReadError, RecordedDecision, Summary};

/// A run as its journal tells it.
///
/// ```
/// # async fn example(store: wink_journal::MemoryStore) -> Result<(), Box<dyn std::error::Error>> {
/// let run = wink_runtime::StoredRun::load(&store, &"review-1".parse()?).await?;
/// for stored in run.calls() {
///     println!("step {}: {} is {:?}", stored.step, stored.call.name, stored.status);
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct StoredRun {
    summary: Summary,
    config: RunConfig,
    pub(crate) inputs: Inputs,
    decision_log: DecisionLog,
    /// How many records its journal had.
    pub(crate) records: u32,
    turns: u32,
    params: Map<String, Value>,
    latest_labels: Map<String, Value>,
    first_model: Option<String>,
    /// The model of the latest start or resumption that has been applied.
    model: String,
    profile: Profile,
    uncommitted: Option<Box<Uncommitted>>,
    machine: Machine,
    transcript: Vec<Message>,
    user_messages: Vec<Content>,
    replies: Vec<StoredReply>,
    calls: Vec<StoredCall>,
    changes: ChangeSet,
    commits: Vec<ChangeSet>,
    /// How many of those it began with: none or one.
    initial_commits: usize,
    annotations: HashMap<String, Value>,
    applied: Option<Value>,
    /// The mark that a fork's parent had at the fork.
    inherited: Option<Value>,
    events: Vec<Dispatched>,
}

/// The events of one record.
#[derive(Debug)]
struct Dispatched {
    step: u32,
    events: Vec<StoredEvent>,
    is_committed: bool,
}

impl Dispatched {
    /// Those of type `E`. One that is malformed is left out.
    fn of_type<E: Stored>(&self) -> impl Iterator<Item = E> {
        let named = self.events.iter().filter(|event| event.name() == E::NAME);
        named.filter_map(|event| serde_json::from_str(event.data().get()).ok())
    }
}

impl StoredRun {
    /// Reads the run `id` from `store`.
    ///
    /// # Errors
    ///
    /// Fails if there is no such run, or it is damaged or was written by a newer release.
    pub async fn load(store: &dyn Store, id: &RunId) -> Result<Self, ReadError> {
        Box::pin(Self::read(store, id, true)).await
    }

    /// As [`load`](Self::load), but a child may lack the staged files that it took from its parent. So
    /// of its file changes, only its [own](Self::own_changes) are sure to be whole.
    ///
    /// Use it to go through many children, since each may have begun with the files of all before it.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load).
    pub async fn load_own(store: &dyn Store, id: &RunId) -> Result<Self, ReadError> {
        Box::pin(Self::read(store, id, false)).await
    }

    async fn read(store: &dyn Store, id: &RunId, inherits: bool) -> Result<Self, ReadError> {
        let is_held = listing(store, id).await?.is_held;
        let mut journal = Journal::read(store, id).await?.with_files(store).await?;
        if inherits {
            journal = journal.with_inherited(store).await?;
        }
        let profile = journal.profile();
        let turns = u32::try_from(journal.requests().count().max(1)).unwrap_or(u32::MAX);
        let Journal { ledger, params, entries, len } = journal;
        let mut run = Self {
            summary: if is_held { ledger.summary } else { ledger.summary.unheld() },
            config: std::sync::Arc::unwrap_or_clone(ledger.config),
            inputs: ledger.inputs,
            decision_log: DecisionLog::default(),
            records: len,
            turns,
            params,
            latest_labels: Map::new(),
            first_model: None,
            model: String::new(),
            profile,
            uncommitted: None,
            machine: Machine::default(),
            transcript: Vec::new(),
            user_messages: Vec::new(),
            replies: Vec::new(),
            calls: Vec::new(),
            changes: ChangeSet::default(),
            commits: Vec::new(),
            initial_commits: 0,
            annotations: HashMap::new(),
            applied: None,
            inherited: None,
            events: Vec::new(),
        };
        let workspace = Workspace::new();
        let mut previous = run.summary.started_at;
        for recorded in entries {
            workspace.merge(&recorded.files);
            run.commits.extend(recorded.files.changes_files().then(|| recorded.files.clone()));
            let since = std::mem::replace(&mut previous, recorded.at);
            run.apply(recorded, since);
        }
        Ok(Self { changes: workspace.staged().with_origin(run.origin()), ..run })
    }

    fn apply(&mut self, Recorded { entry, files, at, .. }: Recorded, since: Timestamp) {
        self.decision_log.apply(&entry, at);
        let step = self.machine.steps();
        let position = self.transcript.len();
        let mut rewritten = 0;
        let mut note = |step, request, reply: &Reply| {
            let reply = reply.clone();
            let elapsed_ms = millis(at.since(since));
            let model = reply.model.as_ref().unwrap_or(&self.model).clone();
            self.replies.push(StoredReply {
                step,
                model,
                position,
                request,
                reply,
                at,
                elapsed_ms,
            });
        };
        match (&entry, self.machine.pending().first()) {
            (Entry::RunStarted(started), _) => {
                self.latest_labels.clone_from(&started.config.labels);
                self.ran_on(&started.config.model);
                self.initial_commits = self.commits.len();
                self.user_messages.extend(started.message.clone());
            }
            // A first message that the start has already is added again, before the first step.
            (Entry::MessageAdded(added), _)
                if added.purpose == Purpose::User
                    && (step > 0 || self.user_messages.is_empty()) =>
            {
                // The runtime's note on the output's schema is not the caller's.
                let is_own =
                    |part: &&Part| !matches!(part, Part::Text(it) if it.starts_with(FORMAT));
                self.user_messages
                    .push(added.content.parts().iter().filter(is_own).cloned().collect());
            }
            (Entry::FlowNoted(note), _)
                if note.name.strip_prefix(annotations::PREFIX) == Some(applied::APPLIED) =>
            {
                self.applied = Some(note.value.clone());
            }
            (Entry::FlowNoted(note), _) if note.name.starts_with(annotations::PREFIX) => {
                self.annotations.insert(note.name.clone(), note.value.clone());
            }
            // Its note lengthens the latest message.
            (Entry::CheckFinished(checked), _) if checked.note.is_some() => {
                rewritten = usize::from(self.transcript.pop().is_some());
            }
            // Its parent may have been applied again since.
            (Entry::RunForked(_), _) => {
                self.inherited = self.applied.take().or(self.inherited.take());
            }
            (Entry::RunResumed(config), _) => {
                self.latest_labels.clone_from(&config.labels);
                self.ran_on(&config.model);
            }
            (Entry::RunEnded(ended), _) => self.uncommitted.clone_from(&ended.uncommitted),
            (Entry::ModelReplied(reply), _) => note(Some(step + 1), None, reply),
            (Entry::ModelConsulted(consulted), _) => {
                note(None, Some(consulted.request), &consulted.reply);
            }
            (Entry::ToolFinished(finished), Some(call)) => {
                let had_started = self.machine.intent().is_some();
                self.calls.push(StoredCall::new(step, call, finished, files, had_started));
            }
            _ => {}
        }
        self.events.extend(entry.events().map(|(events, is_committed)| Dispatched {
            step,
            events: events.to_vec(),
            is_committed,
        }));
        let known = self.history().messages().len().saturating_sub(rewritten);
        self.machine.apply(entry);
        self.transcript
            .extend(self.machine.window().history().messages().iter().skip(known).cloned());
    }

    fn ran_on(&mut self, model: &str) {
        model.clone_into(&mut self.model);
        if self.first_model.is_none() && !model.is_empty() {
            self.first_model = Some(model.to_owned());
        }
    }

    /// Its id, status, output and usage.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The params that it was given.
    pub fn params(&self) -> &Map<String, Value> {
        &self.params
    }

    /// The model that it began on, if it has begun. The summary has the latest.
    pub fn first_model(&self) -> Option<&str> {
        self.first_model.as_deref()
    }

    /// The [labels](crate::Run::label) that it was given.
    pub fn labels(&self) -> &Map<String, Value> {
        &self.config.labels
    }

    /// Those of its labels that whoever last started or resumed it gave.
    pub fn latest_labels(&self) -> &Map<String, Value> {
        &self.latest_labels
    }

    /// The only tools that it may call, if it was [given a list](crate::Run::allow_tools).
    pub fn allowed_tools(&self) -> Option<&[String]> {
        self.config.allowlist.as_deref()
    }

    /// The profile that its requests are worded for.
    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// The limits that it last ran under.
    pub fn limits(&self) -> &Limits {
        &self.config.limits
    }

    /// The tools that it has gained and lost as a conversation.
    pub fn tool_changes(&self) -> &wink_prompt::ToolChanges {
        &self.config.tool_changes
    }

    /// The conversation as the model would next see it, after any compaction.
    pub fn history(&self) -> &History {
        self.machine.window().history()
    }

    /// The tools that the model has been offered.
    pub fn tools(&self) -> &[ToolSpec] {
        self.machine.tools()
    }

    /// Every message as it was first sent, whatever has been compacted since.
    pub fn transcript(&self) -> &[Message] {
        &self.transcript
    }

    /// The messages that its caller gave it, in order. The prompt's own first message is not one.
    pub fn user_messages(&self) -> &[Content] {
        &self.user_messages
    }

    /// Every reply, in order.
    pub fn replies(&self) -> &[StoredReply] {
        &self.replies
    }

    /// Its finished calls, in order.
    pub fn calls(&self) -> &[StoredCall] {
        &self.calls
    }

    /// A call that began to act on the outside world, and whose end was never recorded.
    pub fn in_doubt(&self) -> Option<ToolCall> {
        let (call, intent) = self.machine.pending().first().zip(self.machine.intent())?;
        Some(intent.edit.apply(call).into_owned())
    }

    /// How its files differ from their originals.
    pub fn changes(&self) -> &ChangeSet {
        &self.changes
    }

    /// The file changes that add up to [`changes`](Self::changes), in the order it made them.
    pub fn commits(&self) -> &[ChangeSet] {
        &self.commits
    }

    /// The changes that were staged already when it began, as a stage has those of earlier stages.
    pub fn initial_changes(&self) -> ChangeSet {
        self.commits[..self.initial_commits].first().cloned().unwrap_or_default()
    }

    /// The file changes that it made itself, on top of its [initial ones](Self::initial_changes).
    pub fn own_changes(&self) -> ChangeSet {
        let files = Workspace::new();
        self.commits[self.initial_commits..].iter().for_each(|commit| files.merge(commit));
        files.changes().only(|_| true)
    }

    /// What a person has decided about calls that have yet to run, its children's included.
    pub fn decisions(&self) -> impl Iterator<Item = (&Pending, &Decision)> {
        self.inputs.decided()
    }

    /// Every decision that it has had, in order. Those about its children's calls are among them.
    pub fn decision_log(&self) -> &[RecordedDecision] {
        &self.decision_log.decided
    }

    /// How many [turns](crate::Run::turn) it has begun: 1, and one more for each later message.
    pub fn turns(&self) -> u32 {
        self.turns
    }

    /// The events of type `E` that stand, in order.
    pub(crate) fn events<E: Stored>(&self) -> impl Iterator<Item = E> {
        self.events.iter().filter(|record| record.is_committed).flat_map(Dispatched::of_type)
    }

    /// Every event of type `E`, also of a call that was rolled back, with the step that it belongs to.
    /// Step 0 is before the first reply.
    pub fn logged<E: Stored>(&self) -> impl Iterator<Item = (u32, E)> {
        self.events.iter().flat_map(|record| record.of_type().map(|event| (record.step, event)))
    }

    /// What `reducers` make of the events that its seeds, tools and checks dispatched. An event that
    /// has no reducer is in the slice of its own type.
    ///
    /// # Errors
    ///
    /// Fails if a reducer refuses an event.
    pub fn state(&self, reducers: &Reducers) -> Result<Snapshot, SessionError> {
        Ok(self.session(reducers)?.snapshot())
    }

    pub(crate) fn session(&self, reducers: &Reducers) -> Result<Session, SessionError> {
        let mut session = Session::new(reducers.clone());
        for Dispatched { events, is_committed, .. } in &self.events {
            if *is_committed {
                session.replay(events)
            } else {
                session.replay_rolled_back(events)
            }?;
        }
        Ok(session)
    }

    /// Where its workspace came from, and so where its changes apply.
    pub fn origin(&self) -> &Origin {
        &self.config.workspace
    }
}
