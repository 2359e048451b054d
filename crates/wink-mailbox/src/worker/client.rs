//! The other end of an agent's queue.

use std::sync::Arc;
use std::time::Duration;

use wink_core::RunId;
use wink_journal::{Store, StoreError};
use wink_runtime::{
    DecideError, Decision, Pending, ReadError, RunError, Status, StoredRun, Summary, find_run,
};

use super::request::CANCELLED_LABELS;
use super::{Request, Response};
use crate::{Broker, Mailbox, MailboxError, Result, Sending, State};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const MAX_PAUSE: Duration = Duration::from_millis(500);

/// Submits requests for one agent, and follows them. It needs no definition. Cloning is cheap.
///
/// ```
/// # async fn example(broker: wink_mailbox::MemoryBroker, store: wink_journal::MemoryStore) -> Result<(), Box<dyn std::error::Error>> {
/// use wink_mailbox::worker::{Client, Request};
///
/// let client = Client::new(broker, store, "demo/greet")?;
/// let request = Request::new("r1".parse()?).param("name", "world");
/// client.submit(&request).await?;
/// let response = client.wait(&request.id).await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone, derive_more::Debug)]
#[debug("Client({:?})", self.mailbox.name())]
pub struct Client {
    mailbox: Mailbox<Request>,
    store: Arc<dyn Store>,
}

/// Why a [`Client`] failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The broker failed.
    #[error(transparent)]
    Mailbox(#[from] MailboxError),
    /// There is no such request or run, or the store failed.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The decision was not recorded.
    #[error(transparent)]
    Decide(#[from] DecideError),
}

/// How far a request has got.
enum Standing {
    Open,
    AtDailyLimit,
    Answered(Box<Response>),
}

impl Client {
    /// A client of the workers for `agent`, named `ns/key`, which journal to `store`.
    ///
    /// # Errors
    ///
    /// Fails if `agent` cannot name a queue.
    pub fn new(broker: impl Broker, store: impl Store, agent: &str) -> Result<Self> {
        Ok(Self { mailbox: Mailbox::new(broker, agent)?, store: Arc::new(store) })
    }

    /// As [`Mailbox::with_capacity`].
    #[must_use]
    pub fn with_capacity(self, capacity: u64) -> Self {
        Self { mailbox: self.mailbox.with_capacity(capacity), ..self }
    }

    /// The agent's queue, with its depth and its dead letters.
    pub fn mailbox(&self) -> &Mailbox<Request> {
        &self.mailbox
    }

    /// The store that has its runs.
    pub fn store(&self) -> &dyn Store {
        self.store.as_ref()
    }

    /// Prepares to send `request`, whose [replies](Sending::reply_to) are [`Response`]s.
    ///
    /// An id gives one run however often it is submitted. If that run is over, a worker answers from
    /// its journal; if it stopped at a limit, it goes on under the new request's.
    pub fn submit(&self, request: &Request) -> Sending {
        let mut sending = self.mailbox.send(request).id(request.id.as_str());
        sending.check_duplicate = Some(|body, queued| {
            serde_json::from_str(body).map_or(Ok(()), |it: Request| it.check_same_as_queued(queued))
        });
        sending
    }

    /// What came of the request `id`, or `None` while it is queued or being worked on.
    ///
    /// # Errors
    ///
    /// Fails if it is in neither the queue nor the store.
    pub async fn response(&self, id: &RunId) -> Result<Option<Response>, ClientError> {
        Ok(match self.standing(id).await? {
            Standing::Answered(response) => Some(*response),
            Standing::AtDailyLimit | Standing::Open => None,
        })
    }

    async fn standing(&self, id: &RunId) -> Result<Standing, ClientError> {
        let answered = |run, dead_letter| {
            Standing::Answered(Box::new(Response { id: id.clone(), run, dead_letter }))
        };
        let is_parked = match self.mailbox.find(id.as_str()).await? {
            Some(message) if message.state == State::Dead => {
                let run = find_run(&self.store, id).await.ok();
                let run = run.filter(|run| run.agent == self.mailbox.name());
                return Ok(answered(run, message.error));
            }
            Some(message) if message.state == State::InFlight => return Ok(Standing::Open),
            // No worker may ever come to say that it was cancelled.
            Some(message) if message.state != State::Parked => {
                let run = find_run(&self.store, id).await.ok().filter(Summary::is_cancelled);
                return Ok(run.map_or(Standing::Open, |run| answered(Some(run), None)));
            }
            message => message.is_some(),
        };
        // It may have been decided on, and even resumed, since its message was looked at.
        let run = find_run(&self.store, id).await?;
        let has_response = match run.status {
            _ if is_parked && run.error.as_ref().is_some_and(RunError::is_daily_limit) => {
                return Ok(Standing::AtDailyLimit);
            }
            Status::Running => false,
            Status::Waiting => !is_parked || !run.pending.is_empty(),
            _ => !is_parked || run.is_finished(),
        };
        Ok(if has_response { answered(Some(run), None) } else { Standing::Open })
    }

    /// Polls for a [response](Self::response). Any number of clients can wait for one request.
    ///
    /// # Errors
    ///
    /// As there.
    pub async fn wait(&self, id: &RunId) -> Result<Response, ClientError> {
        loop {
            match self.wait_today(id).await? {
                Some(response) => return Ok(response),
                None => tokio::time::sleep(MAX_PAUSE).await,
            }
        }
    }

    /// As [`wait`](Self::wait), but gives `None` once the request is parked at its agent's daily limit.
    ///
    /// # Errors
    ///
    /// As there.
    pub async fn wait_today(&self, id: &RunId) -> Result<Option<Response>, ClientError> {
        let mut pause = FIRST_PAUSE;
        loop {
            match self.standing(id).await? {
                Standing::Answered(response) => return Ok(Some(*response)),
                Standing::AtDailyLimit => return Ok(None),
                Standing::Open => {}
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(MAX_PAUSE);
        }
    }

    /// [Records a decision](wink_runtime::decide), and queues the run again.
    ///
    /// # Errors
    ///
    /// Fails if the decision does not fit. If only the broker fails, the run goes on within an hour.
    pub async fn decide(
        &self,
        id: &RunId,
        call: Option<&str>,
        decision: Decision,
    ) -> Result<Pending, ClientError> {
        let decided = wink_runtime::decide(&self.store, id, call, decision).await?;
        self.mailbox.wake(id.as_str()).await?;
        Ok(decided)
    }

    /// [Cancels](wink_runtime::cancel) the request `id`, even if no worker has begun on it. The next
    /// worker to get it only replies. A request for a [later turn](Request::next_turn) that has not begun
    /// is removed.
    ///
    /// # Errors
    ///
    /// Fails if it is in neither the queue nor the store.
    pub async fn cancel(&self, id: &RunId) -> Result<Summary, ClientError> {
        let queued = self.mailbox.find(id.as_str()).await?;
        let queued = queued
            .map(|it| serde_json::from_str(&it.body).unwrap_or_else(|_| Request::new(id.clone())));
        if let Some(request) = queued.as_ref().filter(|it| it.turn.is_some()) {
            Box::pin(self.cancel_turn(request)).await?;
        }
        let summary = match (wink_runtime::cancel(&self.store, id).await, queued) {
            (
                Err(ReadError::Store(StoreError::NotFound(_))),
                Some(Request { params, labels, .. }),
            ) => {
                let agent = self.mailbox.name();
                wink_runtime::cancel_unstarted(&self.store, id, agent, params, labels).await?
            }
            (cancelled, _) => cancelled?,
        };
        self.mailbox.wake(id.as_str()).await?;
        Ok(summary)
    }

    async fn cancel_turn(&self, request: &Request) -> Result<(), ClientError> {
        let run = StoredRun::load(&self.store, &request.id).await?;
        if request.turn > Some(run.turns()) {
            let mut labels = Request::cancelled_labels(&run);
            labels.extend(request.labels.clone());
            match run.annotate(&self.store, CANCELLED_LABELS, labels.into()).await {
                // It has just begun.
                Err(ReadError::Store(StoreError::Held(_))) => return Ok(()),
                annotated => annotated?,
            }
            self.mailbox.remove(request.id.as_str()).await?;
        }
        Ok(())
    }
}
