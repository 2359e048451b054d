//! Asking a forge what has happened, since it does not repeat a webhook that found no server.
//!
//! Each repository has one poll in the queue, which says from when to ask and queues the next. Its events
//! give the same ids as the webhooks do, so those that have come already start nothing.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use wink_core::Timestamp;

use super::JobEvent;
use crate::Result;
use crate::context::Context;
use crate::notices::Notice;
use crate::tasks::{Next, Timer};

const PERIOD: Duration = Duration::from_mins(1);
/// By how much the forge's clock, or its lists, may be behind.
const OVERLAP: Duration = Duration::from_mins(1);
/// How long the forge may be out of reach before people are told.
const MAX_QUIET_OUTAGE: Duration = Duration::from_hours(2);
/// What is older than this is no longer expected to start anything.
const MAX_AGE: Duration = Duration::from_hours(7 * 24);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Poll {
    repository: String,
    since: Timestamp,
    /// Polls take two ids in turn, so that the next can be queued while this one still is.
    is_odd: bool,
    /// Whether people have been told that it fails.
    is_reported: bool,
}

impl Poll {
    /// Queues a poll for each repository that needs one and has none.
    pub(super) async fn ensure_all(context: &Context) -> Result<()> {
        'repositories: for name in context.repositories.keys().filter(|it| is_polled(context, it)) {
            // The chain may move from the second id to the first between two looks.
            for is_odd in [false, true, false] {
                if context.queues.timers.find(&id(name, is_odd)).await?.is_some() {
                    continue 'repositories;
                }
            }
            Self::new(name, SystemTime::now(), false).queue(context, Duration::ZERO).await?;
        }
        Ok(())
    }

    fn new(repository: &str, now: SystemTime, is_odd: bool) -> Self {
        let since = (now - OVERLAP).into();
        Self { repository: repository.to_owned(), since, is_odd, is_reported: false }
    }

    async fn queue(self, context: &Context, delay: Duration) -> Result<()> {
        let id = id(&self.repository, self.is_odd);
        context.queues.timers.send(&Timer::Poll(self)).id(id).delay(delay).await?;
        Ok(())
    }

    /// A poll that fails is kept, with its time, for as long as it takes.
    pub(crate) async fn perform(&self, context: &Context) -> Result<Next> {
        let (repository, now) = (&self.repository, SystemTime::now());
        let age = Timestamp::from(now).since(self.since).min(MAX_AGE);
        // Another server may have it in its configuration.
        if context.queues.drains || !is_polled(context, repository) {
            return Ok(if age < MAX_AGE { Next::After(PERIOD) } else { Next::Done });
        }
        let next = match context.repository(repository)?.forge.events_since(now - age).await {
            Ok(events) => {
                for event in events {
                    JobEvent::queue_all(context, repository, &event, now - age - OVERLAP).await?;
                }
                Self::new(repository, now, !self.is_odd)
            }
            Err(error) => {
                tracing::warn!(event = "forge.poll_failed", repository, %error, "cannot ask the forge what has happened");
                if self.is_reported || error.is_transient() && age < MAX_QUIET_OUTAGE {
                    let wait = error.retry_after().unwrap_or_default();
                    return Ok(Next::After(wait.clamp(PERIOD, MAX_AGE)));
                }
                Notice::of_failed_poll(repository, self.since, &error).send(context).await?;
                Self { is_odd: !self.is_odd, is_reported: true, ..self.clone() }
            }
        };
        next.queue(context, PERIOD).await.map(|()| Next::Done)
    }
}

fn is_polled(context: &Context, repository: &str) -> bool {
    context.jobs.values().any(|job| job.listens_to(repository))
}

fn id(repository: &str, is_odd: bool) -> String {
    format!("poll:{repository}:{}", u8::from(is_odd))
}
