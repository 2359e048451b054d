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
use crate::tasks::{Next, Timer};

const PERIOD: Duration = Duration::from_mins(1);
/// By how much the forge's clock, or its lists, may be behind.
const OVERLAP: Duration = Duration::from_mins(1);
/// What is older than this is no longer expected to start anything.
const MAX_AGE: Duration = Duration::from_hours(7 * 24);

#[derive(Serialize, Deserialize)]
pub(crate) struct Poll {
    repository: String,
    since: Timestamp,
    /// Polls take two ids in turn, so that the next can be queued while this one still is.
    is_odd: bool,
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
            Self::queue(context, name, SystemTime::now(), false, Duration::ZERO).await?;
        }
        Ok(())
    }

    async fn queue(
        context: &Context,
        repository: &str,
        now: SystemTime,
        is_odd: bool,
        delay: Duration,
    ) -> Result<()> {
        let poll = Self { repository: repository.into(), since: (now - OVERLAP).into(), is_odd };
        context
            .queues
            .timers
            .send(&Timer::Poll(poll))
            .id(id(repository, is_odd))
            .delay(delay)
            .await?;
        Ok(())
    }

    /// A poll that fails is kept, with its time, for as long as it takes.
    pub(crate) async fn perform(&self, context: &Context) -> Next {
        let (Self { repository, since, is_odd }, now) = (self, SystemTime::now());
        let age = Timestamp::from(now).since(*since).min(MAX_AGE);
        // Another server may have it in its configuration.
        if context.queues.drains || !is_polled(context, repository) {
            return if age < MAX_AGE { Next::After(PERIOD) } else { Next::Done };
        }
        let polled = async {
            for event in context.repository(repository)?.forge.events_since(now - age).await? {
                JobEvent::queue_all(context, repository, &event).await?;
            }
            Self::queue(context, repository, now, !is_odd, PERIOD).await
        };
        match polled.await {
            Ok(()) => Next::Done,
            Err(error) => {
                tracing::warn!(repository, %error, "cannot ask the forge what has happened");
                Next::After(error.retry_after().unwrap_or_default().clamp(PERIOD, MAX_AGE))
            }
        }
    }
}

fn is_polled(context: &Context, repository: &str) -> bool {
    context.jobs.values().any(|job| job.listens_to(repository))
}

fn id(repository: &str, is_odd: bool) -> String {
    format!("poll:{repository}:{}", u8::from(is_odd))
}
