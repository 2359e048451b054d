//! What is due at a set time: a tick of a schedule, a poll of a forge, or the end of a wait for a person.

use serde::{Deserialize, Serialize};
use wink_core::RunId;
use wink_launch::LaunchError;
use wink_runtime::{DecideError, Decision, Summary};

use super::{Next, Task};
use crate::Result;
use crate::context::Context;
use crate::jobs::{self, Delivery, LatestTick, Poll};
use crate::notices::Notice;

/// Who the journal says denied an expired request. No token can have this name.
const EXPIRY: &str = "wink.expiry";
/// And why.
pub(crate) const EXPIRED: &str = "Nobody decided in time, so the request expired.";

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Timer {
    /// `at` is in seconds since the Unix epoch.
    Tick {
        job: String,
        at: i64,
    },
    Expiry {
        run: RunId,
        request: String,
    },
    Poll(Poll),
    Latest(LatestTick),
}

impl Task for Timer {
    async fn perform(&self, context: &Context) -> Result<Next> {
        match self {
            Self::Tick { job, at } => jobs::tick(context, job, *at).await,
            Self::Poll(poll) => poll.perform(context).await,
            Self::Latest(_) => Ok(Next::Done),
            Self::Expiry { run, request } => {
                expire(context, run, request).await.map(|()| Next::Done)
            }
        }
    }

    fn run(&self) -> Option<&RunId> {
        match self {
            Self::Tick { .. } | Self::Poll(_) | Self::Latest(_) => None,
            Self::Expiry { run, .. } => Some(run),
        }
    }
}

/// Tells people of each request of `run`, and starts its time. A request that has a timer has had its notice.
pub(crate) async fn announce(context: &Context, run: &Summary) -> Result<()> {
    let timers = &context.queues.timers;
    for request in &run.pending {
        let id = expiry_id(&run.id, &request.id);
        if timers.find(&id).await?.is_none() {
            Notice::of_request(context, run, request).send(context).await?;
            let expiry = Timer::Expiry { run: run.id.clone(), request: request.id.clone() };
            timers.send(&expiry).id(id).delay(context.expire_after).await?;
        }
    }
    Ok(())
}

/// Removes the timer of a request that has been decided. One that stays does nothing when it is due.
pub(crate) async fn forget_expiry(context: &Context, run: &RunId, request: &str) {
    _ = context.queues.timers.remove(&expiry_id(run, request)).await;
}

fn expiry_id(run: &RunId, request: &str) -> String {
    format!("{run}:{request}")
}

async fn expire(context: &Context, id: &RunId, request: &str) -> Result<()> {
    let run = context.launcher.summary(id).await?;
    if !run.is_some_and(|run| run.pending.iter().any(|pending| pending.id == request)) {
        return Ok(());
    }
    let denial = Decision::Deny(EXPIRED.to_owned());
    match context.launcher.decide_as(id, Some(request), denial, Some(EXPIRY)).await {
        Ok(decided) => Delivery::wake(context, &decided.run).await,
        Err(LaunchError::Decide(
            DecideError::NothingPending { .. } | DecideError::WhichCall { .. },
        )) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
