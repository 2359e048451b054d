//! Setting up a worker.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Semaphore;
use wink_core::BoxFuture;
use wink_runtime::{Agent, Outcome, Run, Runner};

use super::gauges::Gauges;
use super::{AllowedFolders, Job, JobError, Response, Service};
use crate::Checkouts;
use crate::{Broker, Mailbox, Result, limits};

type Hook<A, T> = Box<dyn Fn(A) -> BoxFuture<'static, Result<T, JobError>> + Send + Sync>;
type Listener = Box<dyn Fn(&Response) + Send + Sync>;

/// Shorter leases could not be renewed in time.
const MIN_LEASE: Duration = Duration::from_millis(100);

/// Serves one agent's queue: it prepares each request, runs it, finalizes, replies and acknowledges.
///
/// ```
/// # async fn example(runner: wink_runtime::Runner, agent: wink_runtime::Agent, broker: wink_mailbox::MemoryBroker) -> Result<(), Box<dyn std::error::Error>> {
/// let worker = wink_mailbox::worker::Worker::new(runner, &agent, broker)?.concurrency(8);
/// worker.until_drained().run(std::future::pending()).await?;
/// # Ok(())
/// # }
/// ```
#[derive(derive_more::Debug)]
#[must_use = "a worker does nothing until it is run"]
#[debug("Worker({:?})", self.mailbox.name())]
pub struct Worker<O = String> {
    pub(super) runner: Runner,
    pub(super) agent: Agent<O>,
    /// Untyped, so that even a request which cannot be read gets its reply.
    pub(super) mailbox: Mailbox<Value>,
    pub(super) prepare: Option<Hook<Job, Run<O>>>,
    pub(super) finalize: Option<Hook<(Job, Outcome<O>), ()>>,
    pub(super) listeners: Vec<Listener>,
    pub(super) reports: Option<Mailbox<Response>>,
    pub(super) checkouts: Checkouts,
    pub(super) folders: AllowedFolders,
    pub(super) gauges: Arc<Gauges>,
    /// One permit, for the request that may be killing its workers.
    pub(super) suspect_permit: Arc<Semaphore>,
    pub(super) concurrency: u32,
    pub(super) lease: Duration,
    pub(super) stall: Duration,
    pub(super) grace: Duration,
    pub(super) backoff: Duration,
    pub(super) max_attempts: u32,
    pub(super) max_outage: Duration,
    pub(super) on_change: OnChange,
    pub(super) drains: bool,
}

/// What a worker does with a run that was begun under another definition of its agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnChange {
    /// It [accepts the changes](Run::accept_changes), and goes on.
    #[default]
    Continue,
    /// It leaves the run to workers that still have that definition. Once the run has lain for this
    /// long, it goes on with it all the same. A request whose params do not fit is left as long.
    Defer(Duration),
    /// It makes the request a dead letter, for a person to decide on.
    DeadLetter,
}

impl<O: Send + 'static> Worker<O> {
    /// A worker for the queue `ns/key` of `agent`. Every worker of that queue must use one store.
    ///
    /// # Errors
    ///
    /// Fails if that name has over 256 bytes.
    pub fn new(runner: Runner, agent: &Agent<O>, broker: impl Broker) -> Result<Self> {
        let mailbox = Mailbox::new(broker, &agent.name())?;
        let worker = Self {
            gauges: Arc::new(Gauges::new(mailbox.clone(), runner.clone())),
            runner,
            agent: agent.clone(),
            mailbox,
            prepare: None,
            finalize: None,
            listeners: Vec::new(),
            reports: None,
            checkouts: Checkouts::default(),
            folders: AllowedFolders::default(),
            suspect_permit: Arc::new(Semaphore::new(1)),
            concurrency: 8,
            lease: Duration::ZERO,
            stall: Duration::from_mins(30),
            grace: Duration::from_secs(5),
            backoff: Duration::from_secs(1),
            max_attempts: 5,
            max_outage: Duration::from_hours(72),
            on_change: OnChange::default(),
            drains: false,
        };
        Ok(worker.lease(Duration::from_secs(30)))
    }

    /// Sets the most requests that it works on at once. The default is 8, and the least 1.
    pub fn concurrency(self, requests: u32) -> Self {
        Self { concurrency: requests.max(1), ..self }
    }

    /// Sets how long its requests stay its own after it dies. It renews them at every third of that.
    /// The default is 30 seconds, the least 100 ms and the most 366 days.
    pub fn lease(self, lease: Duration) -> Self {
        let lease = lease.clamp(MIN_LEASE, limits::MAX_DELAY);
        Self { mailbox: self.mailbox.with_lease(lease), lease, ..self }
    }

    /// Gives up an attempt that has finished no model request and no tool call for this long. The
    /// default is 30 minutes.
    pub fn stall_after(self, stall: Duration) -> Self {
        Self { stall, ..self }
    }

    /// Sets how long a model request or a tool call may go on once the worker is told to stop. The
    /// default is 5 seconds.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// Sets how many attempts in a row may fail or die without progress before a request becomes a
    /// dead letter. The default is 5, and the least 1.
    pub fn max_attempts(self, attempts: u32) -> Self {
        Self { max_attempts: attempts.max(1), ..self }
    }

    /// Sets how long a request waits for a provider that is down, or for a quota to reset, without using
    /// any of its attempts. The default is 3 days, and the most 366.
    pub fn max_outage(self, time: Duration) -> Self {
        Self { max_outage: time.min(limits::MAX_DELAY), ..self }
    }

    /// Sets the wait after a first failed attempt. Each later one is three times as long, up to 15
    /// minutes. The default is 1 second.
    pub fn backoff(self, first: Duration) -> Self {
        Self { backoff: first, ..self }
    }

    /// Sets the rule for a run that was begun under another definition.
    pub fn on_change(self, rule: OnChange) -> Self {
        Self { on_change: rule, ..self }
    }

    /// Lets requests name `folder`, or any in it, as their workspace or their git repository. By
    /// default they may name only what is in the current folder.
    pub fn allow_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.0.push(folder.into());
        self
    }

    /// Sets the folder that keeps git checkouts, by default `.wink/checkouts`. It may be emptied
    /// while no worker uses it.
    pub fn checkouts(mut self, folder: impl Into<PathBuf>) -> Self {
        self.checkouts.root = folder.into();
        self
    }

    /// Has it fetch through `checkouts`, which may have [logins](Checkouts::with_login).
    pub fn checkouts_from(self, checkouts: Checkouts) -> Self {
        Self { checkouts, ..self }
    }

    /// The agent that it serves.
    pub fn agent(&self) -> &Agent<O> {
        &self.agent
    }

    /// The folders that it lets requests name.
    pub fn allowed_folders(&self) -> &AllowedFolders {
        &self.folders
    }

    /// Sends every response to `mailbox` too, before its request is settled, so that a crash loses none.
    pub fn report_to(self, mailbox: &Mailbox<Response>) -> Self {
        Self { reports: Some(mailbox.clone()), ..self }
    }

    /// Has it stop once its queue [is drained](crate::Counts::is_drained).
    pub fn until_drained(self) -> Self {
        Self { drains: true, ..self }
    }

    /// Has `hook` make the run for each attempt, in place of [`Job::run`], as to add resources or
    /// honour an experiment's tag and model. The run must use the worker's store. The worker then
    /// gives it the request's id, limits and labels.
    pub fn prepare<F>(self, hook: impl Fn(Job) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Run<O>, JobError>> + Send + 'static,
    {
        Self { prepare: Some(Box::new(move |job| Box::pin(hook(job)))), ..self }
    }

    /// Calls `hook` for each run that completes, before the reply. After a crash or an error, or if
    /// the id is submitted again, it is called again, with the same outcome and no new work by the
    /// model.
    pub fn finalize<F>(self, hook: impl Fn(Job, Outcome<O>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), JobError>> + Send + 'static,
    {
        Self { finalize: Some(Box::new(move |(job, done)| Box::pin(hook(job, done)))), ..self }
    }

    /// Calls `callback` with each response, whether or not its sender asked for one.
    pub fn on_response(mut self, callback: impl Fn(&Response) + Send + Sync + 'static) -> Self {
        self.listeners.push(Box::new(callback));
        self
    }

    /// Runs it alone, as [`Service::run`] does.
    ///
    /// # Errors
    ///
    /// As there.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        Service::new().worker(self).run(stop).await
    }
}
