//! Waking the parked requests whose runs no longer wait.
//!
//! A [`Client`](super::Client) wakes a request as it records a decision. But a program may decide
//! or cancel with only the store, or die between the two steps.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use wink_runtime::{Status, find_run};

use super::Worker;
use crate::MailboxError;

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// A pause is this many times as long as the search before it, however many requests are parked.
const PAUSE_FACTOR: u32 = 20;

impl<O> Worker<O> {
    pub(super) async fn keep_waking_decided(&self) -> Infallible {
        let mut pause = SHORTEST_PAUSE;
        loop {
            sleep(pause).await;
            let began = Instant::now();
            self.wake_decided().await;
            pause = SHORTEST_PAUSE.max(began.elapsed() * PAUSE_FACTOR);
        }
    }

    pub(super) async fn wake_decided(&self) {
        let search = async {
            for id in self.mailbox.parked().await? {
                let Ok(run) = id.parse() else { continue };
                let run = find_run(self.runner.store(), &run).await;
                if run.is_ok_and(|run| run.pending.is_empty() && run.status != Status::Running) {
                    self.mailbox.wake(&id).await?;
                }
            }
            Ok::<_, MailboxError>(())
        };
        // The loop that receives reports a broker that is down.
        if let Err(error) = search.await {
            tracing::debug!(%error, "cannot look at parked requests");
        }
    }
}
