//! Setting up a stage, and running it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use wink_core::{BoxError, BoxFuture, Content, Digest, RunId};
use wink_fs::ChangeSet;
use wink_runtime::DeferredCall;
use wink_runtime::RunKind;
use wink_runtime::children::ChildSpec;
use wink_runtime::{Agent, ErrorDetail, ErrorKind, Outcome, Run, RunError, Runner, Status};
use wink_session::events::ToolInvoked;

use crate::lineage::{Lineage, Merged, Work};
use crate::{Flow, FlowError, Handle, Result, Talk};

const RETRY: &str = "Try again to finish. What your calls have done stands, so do not repeat \
    them. The last attempt failed:";

/// The most earlier stages that a new stage's id is made from one by one. Beyond that it is made from
/// those that it comes directly after, so that it costs the same however long the chain before it is.
const MAX_LISTED: usize = 32;

/// A stage that is about to run. Await it for its [`Handle`]. Once it has started, it goes on even if
/// the future is dropped.
///
/// It is known by its name and its input: the agent's name, the params, the message, its files and the
/// stages that it comes after. On a rerun with the same, it resumes or gives its stored result. With
/// others, it is a new run.
///
/// ```
/// # async fn example(flow: wink_flow::Flow, coder: wink_runtime::Agent, reviewer: wink_runtime::Agent) -> Result<(), wink_flow::FlowError> {
/// let fix = flow.stage("fix", &coder, ()).message("Fix the failing test.").await?;
/// let review = flow.stage("review", &reviewer, ()).after(&fix).await?;
/// # Ok(())
/// # }
/// ```
#[derive(derive_more::Debug)]
#[must_use = "a stage does nothing until it is awaited"]
#[debug("Stage({:?})", self.name)]
pub struct Stage<O> {
    pub(crate) flow: Flow,
    /// With its round, from the second on.
    pub(crate) name: String,
    /// The name that all its rounds share.
    shared_name: String,
    pub(crate) agent: Agent<O>,
    /// Its params, or why it cannot start.
    params: Result<Value, BoxError>,
    runner: Option<Runner>,
    pub(crate) message: Option<Content>,
    files: BTreeMap<String, Vec<u8>>,
    after: Vec<Lineage>,
    basis: Option<Digest>,
}

impl<O> Stage<O> {
    pub(crate) fn new(
        flow: Flow,
        name: &str,
        agent: &Agent<O>,
        params: serde_json::Result<Value>,
    ) -> Self {
        let (agent, params) = match flow.parent.stage_agent(name, agent) {
            Ok(agent) => (agent, params.map_err(Into::into)),
            Err(error) => (agent.clone(), Err(error.into())),
        };
        Self {
            flow,
            name: name.to_owned(),
            shared_name: name.to_owned(),
            agent,
            params,
            runner: None,
            message: None,
            files: BTreeMap::new(),
            after: Vec::new(),
            basis: None,
        }
    }

    /// Makes it one round of a loop, counted from 1. The rounds of `fix` are the children `fix`, `fix.2`
    /// and so on. They share the overrides of `fix`, and its agent performs their deferred calls.
    pub fn round(self, round: u32) -> Self {
        let shared = &self.shared_name;
        Self { name: if round == 1 { shared.clone() } else { format!("{shared}.{round}") }, ..self }
    }

    /// Runs it on the model or harness of `runner`, at its prices. It is still journalled with the flow.
    pub fn on(self, runner: &Runner) -> Self {
        Self { runner: Some(runner.clone()), ..self }
    }

    /// Replaces the prompt's first user message.
    pub fn message(self, message: impl Into<Content>) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    /// Hands it the files as `earlier` left them. With several, their changes are merged, and a
    /// conflict fails the flow. With none, it has the files that the flow began with.
    pub fn after<T>(mut self, earlier: &Handle<T>) -> Self {
        self.after.push(earlier.lineage.clone());
        self
    }

    /// Gives it a file to read, such as a transcript, at a path that is free. Edited or not, that file
    /// reaches no later stage, and not the flow's diff.
    pub fn file(mut self, path: &str, contents: impl Into<Vec<u8>>) -> Self {
        self.files.insert(path.to_owned(), contents.into());
        self
    }

    /// Says what else its result depends on, such as the programs that its tools run. If that has
    /// changed on a rerun, the flow refuses to go on, as it does for a changed agent.
    pub fn depending_on(self, basis: Digest) -> Self {
        Self { basis: Some(basis), ..self }
    }

    /// Fails if it has completed on another basis, unless changes are accepted.
    fn check_basis(&self, start: &StageStart) -> Result<()> {
        let known = self.basis.and(self.flow.parent.read_note(&start.basis()));
        if known.is_none_or(|it| it == json!(self.basis)) || self.flow.parent.accepts_changes() {
            return Ok(());
        }
        let fault = format!("what the tools of stage `{}` run has changed", self.name);
        let error = RunError::new(ErrorKind::Flow, fault + ": undo that, or accept the changes");
        Err(FlowError(error.with_detail(ErrorDetail::Changed)))
    }

    /// Makes it a conversation of several turns.
    pub fn talk(self) -> Talk<O> {
        Talk::new(self)
    }

    /// Its id and the files that it starts with.
    pub(crate) fn prepare(&self) -> Result<StageStart> {
        self.flow.claim(&self.name)?;
        let params =
            self.params.as_ref().map_err(|cause| format!("stage `{}`: {cause}", self.name))?;
        let merged = Merged::joining(self.flow.parent.first_files(), &self.after)?;
        let files = merged.files.fork();
        for (path, contents) in &self.files {
            if files.exists(path) {
                let fault = format!("stage `{}` is given `{path}`, which exists", self.name);
                return Err(format!("{fault}: choose another path").into());
            }
            files.write(path, contents)?;
        }
        let given: Vec<_> =
            self.files.iter().map(|(path, bytes)| (path, Digest::of(bytes))).collect();
        let parent = &self.flow.parent;
        let id_after = |tries: Option<u64>| -> Result<(RunId, bool)> {
            let id = |after: Value| {
                let input = json!([self.agent.name(), params, self.message, given, after, tries]);
                parent.child_id(&self.name, &input).map_err(FlowError)
            };
            // Earlier releases listed any number, and a stage that they stored must be found again.
            if self.after.iter().all(|earlier| earlier.own.has_listed_id) {
                let listed = id(json!(merged.runs()))?;
                if merged.len() <= MAX_LISTED || parent.has_stored_child(&listed) {
                    return Ok((listed, true));
                }
            }
            let nearest: Vec<_> = self.after.iter().map(|earlier| &earlier.own.run).collect();
            Ok((id(json!({"nearest": nearest}))?, false))
        };
        let tries = parent.read_note(&self.tries()).and_then(|count| count.as_u64());
        let mut named = id_after(tries)?;
        // A replay follows the latest try that was made, which may be the one that failed.
        if parent.replay_lacks(&named.0) {
            named = id_after(tries.filter(|count| *count > 1).map(|count| count - 1))?;
        }
        let (id, has_listed_id) = named;
        Ok(StageStart { id, has_listed_id, merged: Arc::new(merged), given: files.changes() })
    }

    /// The note of how often it has failed for good.
    fn tries(&self) -> String {
        format!("tries/{}", self.name)
    }

    pub(crate) fn run(&self) -> Run<O> {
        let runner = self.runner.as_ref().unwrap_or(self.flow.parent.runner());
        // Given anew, so that raising a stage's limit lets it go on.
        let run =
            runner.run(&self.agent, self.params.as_ref().ok()).limits(self.agent.limits().clone());
        match &self.flow.opening {
            Some(opening) if self.agent.is_flow() => run.opening(opening.clone()),
            Some(opening) => opening.parts().iter().cloned().fold(run, Run::attach),
            None => run,
        }
    }
}

pub(crate) struct StageStart {
    pub(crate) id: RunId,
    has_listed_id: bool,
    /// The work of the stages that it comes after.
    merged: Arc<Merged>,
    /// The files that it is given besides.
    given: ChangeSet,
}

impl StageStart {
    /// The note of what its result depends on.
    fn basis(&self) -> String {
        format!("basis/{}", self.id)
    }

    /// The note of how often it has been asked to go on after a failure, and of the last failure.
    fn retry(&self) -> String {
        format!("retry/{}", self.id)
    }
}

fn has_failed<O>(outcome: &Outcome<O>) -> bool {
    outcome.summary().status == Status::Failed && !outcome.summary().is_resumable()
}

/// Whether it made an external call, or had a helper or a stage that may have.
fn has_acted<O>(outcome: &Outcome<O>) -> bool {
    // No attempt has a tool that acts.
    outcome.summary().child_steps > 0 && outcome.summary().kind != RunKind::Attempts
        || outcome.state().slice::<ToolInvoked>().iter().any(|call| call.acted)
}

impl<O: Send + 'static> Stage<O> {
    /// Runs it, and gives its own failure, or a limit of its own that it reached, for the flow to
    /// branch on. A rerun gets the same failure.
    ///
    /// # Errors
    ///
    /// Fails if the flow itself has to stop or wait, or the provider refuses the key.
    pub async fn attempt(self) -> Result<Result<Handle<O>, RunError>> {
        let start = self.prepare()?;
        let note = format!("failed/{}", start.id);
        if let Some(stored) = self.flow.parent.read_note(&note) {
            if self.flow.is_replay() {
                self.first_turn(&start).await?;
            }
            return Ok(Err(serde_json::from_value(stored)?));
        }
        let outcome = self.first_turn(&start).await?;
        match outcome.output().err() {
            None => self.handle(&start, outcome).map(Ok),
            Some(error) if error.kind == ErrorKind::Auth => {
                Err(FlowError::of_stage(&self.name, &error))
            }
            Some(error) => self.flow.note(&note, json!(error), false).await.map(|()| Err(error)),
        }
    }

    async fn first_turn(&self, start: &StageStart) -> Result<Outcome<O>> {
        let mut run = self.message.iter().cloned().fold(self.run(), Run::opening);
        if let Some(retry) = self.flow.parent.read_note(&start.retry()) {
            let (count, why): (u32, String) = serde_json::from_value(retry)?;
            run = run.turn(count + 1, format!("{RETRY} {why}"));
        }
        self.execute(start, run).await
    }

    pub(crate) async fn execute(&self, start: &StageStart, run: Run<O>) -> Result<Outcome<O>> {
        self.check_basis(start)?;
        let spec = ChildSpec::new(&self.name, start.id.clone(), &start.merged.files)
            .with_changes(start.given.clone());
        let outcome = self.flow.parent.run_stage(spec, run).await;
        let outcome = outcome.map_err(|e| FlowError::of_stage(&self.name, &e))?;
        let basis = self.basis.map(|it| json!(it)).filter(|_| outcome.output().is_ok());
        if let Some(basis) =
            basis.filter(|it| self.flow.parent.read_note(&start.basis()).as_ref() != Some(it))
        {
            self.flow.note(&start.basis(), basis, false).await?;
        }
        Ok(outcome)
    }

    /// Fails if `outcome` is no success. If nothing could come of resuming it, a rerun starts anew,
    /// unless that would repeat an effect.
    pub(crate) async fn require_success(&self, outcome: Outcome<O>) -> Result<Outcome<O>> {
        let Some(mut error) = outcome.output().err() else { return Ok(outcome) };
        if matches!(error.kind, ErrorKind::Budget | ErrorKind::Deadline)
            && error.detail != Some(ErrorDetail::MessageStepLimit)
        {
            error.message += ": raise that in the stage's own agent";
            // The flow's own moment has not passed, and to move that would not help.
            error.detail.take_if(|detail| *detail == ErrorDetail::DeadlineAt);
        }
        if error.kind == ErrorKind::Cancelled {
            error.message += ": rename the stage to run it again";
        }
        if has_failed(&outcome) && !has_acted(&outcome) {
            let tries = self.flow.parent.read_note(&self.tries()).and_then(|n| n.as_u64());
            self.flow.note(&self.tries(), json!(tries.unwrap_or(0) + 1), false).await?;
        }
        Err(FlowError::of_stage(&self.name, &error))
    }

    /// Has a rerun ask a stage that acted and then failed to go on, in the same conversation.
    async fn arrange_retry(&self, start: &StageStart, outcome: &Outcome<O>) -> Result<()> {
        let failure = outcome.output().err().filter(|_| has_failed(outcome) && has_acted(outcome));
        let Some(error) = failure.filter(|_| outcome.summary().kind.has_conversation()) else {
            return Ok(());
        };
        let count = self.flow.parent.read_note(&start.retry()).and_then(|note| note[0].as_u64());
        self.flow.note(&start.retry(), json!([count.unwrap_or(0) + 1, error.message]), false).await
    }

    pub(crate) fn handle(&self, start: &StageStart, outcome: Outcome<O>) -> Result<Handle<O>> {
        let is_own = |path: &str| start.given.files().all(|file| file.path() != path);
        let changes = outcome.workspace().changes().only(is_own);
        let mut deferred = outcome.state().slice::<DeferredCall>().to_vec();
        for call in &mut deferred {
            call.stage = Some(self.shared_name.clone());
        }
        let own = Work {
            name: self.name.clone(),
            run: start.id.clone(),
            has_listed_id: start.has_listed_id,
            changes,
            deferred,
            after: self.after.iter().map(|earlier| Arc::clone(&earlier.own)).collect(),
        };
        let lineage = Lineage { before: Arc::clone(&start.merged), own: Arc::new(own) };
        Handle::new(self.flow.parent.runner().clone(), outcome, lineage)
    }
}

impl<O: Send + Sync + 'static> IntoFuture for Stage<O> {
    type Output = Result<Handle<O>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let start = self.prepare()?;
            let outcome = self.first_turn(&start).await?;
            self.arrange_retry(&start, &outcome).await?;
            self.handle(&start, self.require_success(outcome).await?)
        })
    }
}
