//! Waking the parked requests whose runs no longer wait.
//!
//! A [`Client`](super::Client) wakes a request as it records a decision. But a program may decide
//! or cancel with only the store, or die between the two steps. And a request that is parked for the day
//! can go on once a worker starts whose agent has another daily limit.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use wink_runtime::{RunError, Status, StoredRun, Summary, find_run};

use super::Worker;
use crate::MailboxError;

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// A pause is this many times as long as the search before it, however many requests are parked.
const PAUSE_FACTOR: u32 = 20;

impl<O> Worker<O> {
    pub(super) async fn keep_waking_parked(&self) -> Infallible {
        let mut is_first = !self.drains;
        loop {
            let began = Instant::now();
            is_first &= !self.wake_parked(is_first).await;
            sleep(SHORTEST_PAUSE.max(began.elapsed() * PAUSE_FACTOR)).await;
        }
    }

    /// Only the search that `is_first` looks at daily limits, or old and new workers would wake each
    /// other's requests throughout a deploy. Gives whether the search was made.
    pub(super) async fn wake_parked(&self, is_first: bool) -> bool {
        let search = async {
            for id in self.mailbox.parked().await? {
                let Ok(run) = id.parse() else { continue };
                let Ok(run) = find_run(self.runner.store(), &run).await else { continue };
                let is_due = if run.error.as_ref().is_some_and(RunError::is_daily_limit) {
                    // The limits of a flow's stages show only when they run.
                    is_first && (self.agent.is_flow() || self.has_other_daily_limit(&run).await)
                } else {
                    run.pending.is_empty() && run.status != Status::Running
                };
                if is_due {
                    self.mailbox.wake(&id).await?;
                }
            }
            Ok::<_, MailboxError>(())
        };
        // The loop that receives reports a broker that is down.
        search
            .await
            .inspect_err(|error| tracing::debug!(event = "queue.scan_failed", %error, "cannot look at parked requests"))
            .is_ok()
    }

    async fn has_other_daily_limit(&self, run: &Summary) -> bool {
        let limit = self.agent.limits().max_cost_usd_per_day;
        let stored = StoredRun::load(self.runner.store(), &run.id).await;
        stored.is_ok_and(|stored| stored.limits().max_cost_usd_per_day != limit)
    }
}
