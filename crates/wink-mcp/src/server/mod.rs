//! An agent's tools as an MCP server.
//!
//! A session is one run, in several attempts. While the run goes, it takes the client's calls itself. When
//! it ends early, to wait for a person or for good, the server answers them.

mod endpoint;
mod session;
mod wording;
mod working_time;

use std::sync::Arc;

use futures_util::FutureExt;
use tokio::sync::{Mutex, Notify};
use wink_core::{RunId, ToolResult};
use wink_journal::{Store, StoreError};
use wink_prompt::ChapterPolicy;
use wink_runtime::find_run;
use wink_runtime::{Pending, ReadError, Run, Runner, StartError, Status, StoredRun, Summary};

pub use self::endpoint::{Endpoint, IncomingCall};
use self::session::{Client, McpSession};
use self::working_time::WorkingTime;

/// Offers an agent's prompt and tools to the clients of an [`Endpoint`], as one journalled run.
///
/// ```no_run
/// use wink_mcp::{Endpoint, McpServer};
///
/// # async fn serve(agent: wink_runtime::Agent) -> Result<(), Box<dyn std::error::Error>> {
/// let server = McpServer::new(Endpoint::stdio(), wink_journal::MemoryStore::new());
/// let run = server.serve("r1".parse()?, |runner| runner.run(&agent, ())).await?;
/// eprintln!("{} is {}", run.id, run.status);
/// # Ok(())
/// # }
/// ```
#[derive(derive_more::Debug)]
#[must_use = "a server answers nothing until `serve` is awaited"]
#[debug("McpServer({:?})", self.session.endpoint)]
pub struct McpServer {
    session: McpSession,
    store: Arc<dyn Store>,
    remedy: Box<wording::Remedy>,
}

impl McpServer {
    /// What its runs record as their model.
    pub const MODEL: &str = "mcp";

    /// A server on `endpoint` that journals to `store`.
    pub fn new(endpoint: Endpoint, store: impl Store) -> Self {
        Self {
            session: McpSession::new(endpoint),
            store: Arc::new(store),
            remedy: Box::new(wording::remedy),
        }
    }

    /// Ends the session when `signal` completes, once the calls that have arrived are answered.
    pub fn stop_on(mut self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.session.signal = Some(signal.boxed());
        self
    }

    /// Sets what a client is told of a call that waits: the words after "Ask a person to". By
    /// default they name the `wink` commands.
    pub fn with_remedy(
        self,
        remedy: impl Fn(&Pending, &Summary) -> String + Send + Sync + 'static,
    ) -> Self {
        Self { remedy: Box::new(remedy), ..self }
    }

    /// Serves until the input ends or the signal comes, and says where the run then stands.
    ///
    /// `prepare` sets up the run on the runner that it is given. The run is named `id`, and goes on
    /// from the stored run of that name if there is one. Of its agent's limits, `max_steps` and the
    /// deadline hold.
    ///
    /// # Errors
    ///
    /// Fails if the run cannot start, or its journal cannot be read.
    pub async fn serve<O: Send + 'static>(
        self,
        id: RunId,
        prepare: impl FnOnce(Runner) -> Run<O>,
    ) -> Result<Summary, StartError> {
        let session = Arc::new(Mutex::new(self.session));
        let runner = Runner::on_harness(Client(Arc::clone(&session)), Arc::clone(&self.store));
        let run = adapt(prepare(runner).id(id.clone()), &mut *session.lock().await);
        let served =
            ServedRun { session: &session, store: &*self.store, id, remedy: &*self.remedy };
        let ended = served.serve(run).await;
        if let Some(session) = Arc::into_inner(session) {
            let McpSession { endpoint, held, current, .. } = session.into_inner();
            drop((held, current));
            endpoint.close().await;
        }
        ended
    }
}

/// Fits `run` and `session` to each other.
fn adapt<O>(run: Run<O>, session: &mut McpSession) -> Run<O> {
    let prompt = run.agent().prompt();
    let halt = Arc::new(Notify::new());
    let tools = prompt.tools().iter().map(wink_prompt::GuardedTool::tool);
    session.effects = tools.map(|tool| (tool.spec().name().to_owned(), tool.effect())).collect();
    let is_judged = prompt.output().schema().is_some() || !prompt.completion().is_empty();
    session.halt = is_judged.then(|| Arc::clone(&halt));
    // The client owns the time between calls, the tokens and the choice to repeat itself.
    let mut limits = wink_core::Limits::default();
    (limits.max_steps, limits.max_repeats) = (run.agent().limits().max_steps, u32::MAX);
    limits.deadline_at = run.agent().limits().deadline_at;
    let deadline = run.agent().limits().deadline;
    let run = deadline.into_iter().map(WorkingTime).fold(run, Run::policy);
    run.limits(limits)
        .if_stored(wink_runtime::IfStored::ResumeWithItsParams)
        .stop_on(async move { halt.notified().await })
}

struct ServedRun<'a> {
    session: &'a Mutex<McpSession>,
    store: &'a dyn Store,
    id: RunId,
    remedy: &'a wording::Remedy,
}

impl ServedRun<'_> {
    async fn serve<O: Send + 'static>(&self, run: Run<O>) -> Result<Summary, StartError> {
        let mut summary = match StoredRun::load(self.store, &self.id).await {
            Err(ReadError::Store(StoreError::NotFound(_))) => self.execute(run.clone()).await?,
            Err(error) => return Err(error.into()),
            // A message would take the place of the calls that wait.
            Ok(stored) if stored.summary().status == Status::Waiting => {
                self.session.lock().await.owe(stored.transcript());
                self.execute(run.clone()).await?
            }
            Ok(_) => self.execute(run.clone().message(wording::BEGAN)).await?,
        };
        loop {
            let mut session = self.session.lock().await;
            let Some(incoming) = session.next_call().await else { return Ok(summary) };
            session.held = Some(incoming);
            drop(session);
            let refusal = match self.resume(&run, &summary).await {
                Ok(now) => {
                    summary = now;
                    self.refusal(&summary)
                }
                Err(error) => wording::unavailable(&error),
            };
            if let Some(unserved) = self.session.lock().await.held.take() {
                unserved.answer(ToolResult::error("", refusal));
            }
        }
    }

    /// Resumes the run if it was waiting, and all has been decided.
    async fn resume<O: Send + 'static>(
        &self,
        run: &Run<O>,
        before: &Summary,
    ) -> Result<Summary, StartError> {
        if before.status != Status::Waiting {
            return Ok(before.clone());
        }
        let now = find_run(self.store, &self.id).await?;
        if now.status == Status::Waiting && now.pending.is_empty() {
            return self
                .execute(run.clone().if_stored(wink_runtime::IfStored::ResumeUnlessCancelled))
                .await;
        }
        Ok(now)
    }

    /// Lets the run take calls until it ends.
    async fn execute<O: Send + 'static>(&self, run: Run<O>) -> Result<Summary, StartError> {
        let picks_chapters = run.agent().prompt().chapter_policy() == ChapterPolicy::Intent;
        let outcome = run.await?;
        let stored = StoredRun::load(self.store, &self.id).await?;
        if let (Err(mut error), []) = (outcome.output(), stored.transcript()) {
            // Before the first message, only the choice of chapters asks for a model.
            if picks_chapters && error.kind == wink_runtime::ErrorKind::Provider {
                error.message = wording::NO_CHAPTERS.into();
            }
            return Err(StartError::Failed(error));
        }
        let mut session = self.session.lock().await;
        // What the run's next step would have done first.
        session.offer(stored.history().instructions(), stored.tools());
        // A run that reaches a limit, or whose tool fails fatally, ends with a result in hand.
        session.deliver(stored.transcript());
        session.owe(stored.transcript());
        if let Some((_, incoming)) = session.current.take() {
            incoming.answer(ToolResult::error("", self.refusal(outcome.summary())));
        }
        Ok(outcome.summary().clone())
    }

    fn refusal(&self, run: &Summary) -> String {
        match run.status {
            Status::Waiting => wording::waiting(run, self.remedy),
            _ => wording::over(run),
        }
    }
}
