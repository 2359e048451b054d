//! The server's own queues.
//!
//! Each task sends what follows from it before it is acknowledged, and may be done twice. So a crash
//! loses nothing, and servers need no leader. The serde forms of tasks are permanent.

mod consumer;
mod response;
mod timer;

use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};
use wink_core::RunId;
use wink_mailbox::worker::Response;
use wink_mailbox::{Backend, Mailbox};

use self::consumer::consume;
pub(crate) use self::timer::{EXPIRED, Timer, announce, forget_expiry};
use crate::Result;
use crate::context::Context;
use crate::jobs::{Delivery, JobEvent};
use crate::notices::Outgoing;

/// How long a server that drains waits for a task to be tried again, before it leaves that to a later one.
const DRAIN_PATIENCE: Duration = Duration::from_secs(20);

/// A message of one of the queues.
pub(crate) trait Task: DeserializeOwned + Send + Sync + 'static {
    /// Whether people get a notice when one becomes a dead letter.
    const IS_REPORTED: bool = true;

    fn perform(&self, context: &Context) -> impl Future<Output = Result<Next>> + Send;

    /// The run that it is about.
    fn run(&self) -> Option<&RunId>;
}

/// What becomes of a task that has not failed.
pub(crate) enum Next {
    Done,
    /// It waits for a worker, and is tried again.
    Soon,
    /// It is tried again after this time.
    After(Duration),
    /// It waits for a person. It is woken, or looks again after a while.
    Parked,
}

pub(crate) struct Queues {
    pub(crate) events: Mailbox<JobEvent>,
    pub(crate) responses: Mailbox<Response>,
    pub(crate) deliveries: Mailbox<Delivery>,
    pub(crate) notices: Mailbox<Outgoing>,
    pub(crate) timers: Mailbox<Timer>,
    lease: Duration,
    pub(crate) drains: bool,
}

impl Queues {
    pub(crate) fn new(backend: &Backend, lease: Duration, drains: bool) -> Result<Self> {
        fn open<T>(backend: &Backend, name: &str, lease: Duration) -> Result<Mailbox<T>> {
            let name = format!("wink.serve/{name}");
            Ok(Mailbox::new(Arc::clone(&backend.broker), &name)?.with_lease(lease))
        }
        let lease = lease.clamp(Duration::from_millis(100), crate::config::MAX_DELAY);
        Ok(Self {
            events: open(backend, "events", lease)?,
            responses: open(backend, "responses", lease)?,
            deliveries: open(backend, "deliveries", lease)?,
            notices: open(backend, "notices", lease)?,
            timers: open(backend, "timers", lease)?,
            lease,
            drains,
        })
    }
}

/// Does the tasks of every queue until the server stops.
pub(crate) async fn consume_all(context: &Arc<Context>) {
    let queues = &context.queues;
    tokio::join!(
        consume(context, &queues.events, 8),
        consume(context, &queues.responses, 32),
        // Each runs the checks many times over, for its proof.
        consume(context, &queues.deliveries, 2),
        consume(context, &queues.notices, 16),
        consume(context, &queues.timers, 8),
    );
}

/// Completes once all that is left waits for a person or a timer.
pub(crate) async fn drained(context: &Context) -> Result<()> {
    let Queues { events, responses, deliveries, notices, .. } = &context.queues;
    let own = [events.name(), responses.name(), deliveries.name(), notices.name()];
    let names: Vec<_> = context.agents.keys().map(String::as_str).chain(own).collect();
    // They may have been decided while no server was up.
    for id in deliveries.parked().await? {
        deliveries.wake(&id).await?;
    }
    // Work may move to a queue that has just been counted, so one quiet pass proves nothing.
    let (mut quiet_passes, mut active_at) = (0, Instant::now());
    while quiet_passes < 3 {
        sleep(Duration::from_millis(100)).await;
        quiet_passes += 1;
        for name in &names {
            let counts = context.backend.broker.counts(name).await?;
            if counts.pending + counts.in_flight > 0 {
                active_at = Instant::now();
            }
            let is_left = own.contains(name) && active_at.elapsed() > DRAIN_PATIENCE;
            if !counts.is_drained() && !is_left {
                quiet_passes = 0;
            }
        }
    }
    Ok(())
}
