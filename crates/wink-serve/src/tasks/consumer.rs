//! Taking tasks from a queue, under a lease that is renewed while they are done.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::task::JoinSet;
use tokio::time::sleep;
use wink_core::Timestamp;
use wink_mailbox::{Delivery, Mailbox, MailboxError};

use super::{Next, Task};
use crate::context::Context;
use crate::notices::Notice;
use crate::{Result, ServeError};

/// With the waits between them, these last about three days.
const MAX_ATTEMPTS: u32 = 84;
const MAX_BACKOFF: Duration = Duration::from_hours(1);
/// How soon a parked task sees a decision that was made without a server, as by `wink approve`.
const RECHECK: Duration = Duration::from_secs(15);
const SECOND: Duration = Duration::from_secs(1);

/// Does up to `concurrency` tasks at once, until the server stops.
pub(super) async fn consume<T: Task>(context: &Arc<Context>, queue: &Mailbox<T>, concurrency: u32) {
    let mut tasks = JoinSet::new();
    while !*context.is_stopping.borrow() {
        while tasks.try_join_next().is_some() {}
        let room = concurrency.saturating_sub(tasks.len().try_into().unwrap_or(concurrency));
        if room == 0 {
            tasks.join_next().await;
            continue;
        }
        match queue.receive(room, SECOND / 2).await {
            Ok(received) => {
                for message in received {
                    tasks.spawn(handle(Arc::clone(context), message));
                }
            }
            Err(error) => {
                tracing::warn!(event = "queue.receive_failed", queue = queue.name(), %error, "cannot receive");
                sleep(SECOND).await;
            }
        }
    }
    while tasks.join_next().await.is_some() {}
}

async fn handle<T: Task>(context: Arc<Context>, message: Delivery<T>) {
    let id = message.envelope().id.clone();
    let attempt = async {
        if message.envelope().attempts > MAX_ATTEMPTS {
            return Err(ServeError::Refused(format!(
                "it was begun {MAX_ATTEMPTS} times, and never ended"
            )));
        }
        Box::pin(message.body().perform(&context)).await
    };
    let performed = tokio::select! {
        biased;
        () = context.stopping() => None,
        performed = attempt => Some(performed),
        () = keep_lease(&message, context.queues.lease) => return,
    };
    let settled = match performed {
        None => message.release(Duration::ZERO).await.map_err(Into::into),
        Some(Ok(next)) => settle(message, next).await.map_err(Into::into),
        Some(Err(error)) => fail(&context, message, &error).await,
    };
    if let Err(error) = settled {
        tracing::warn!(event = "task.settle_failed", id, %error, "cannot settle a task, so it will return");
    }
}

/// Completes only if the lease is lost.
async fn keep_lease<T>(message: &Delivery<T>, lease: Duration) {
    loop {
        sleep(lease / 3).await;
        if let Err(MailboxError::LeaseLost(_)) = message.extend(lease).await {
            return;
        }
    }
}

async fn settle<T>(message: Delivery<T>, next: Next) -> Result<(), MailboxError> {
    let age = Timestamp::from(SystemTime::now()).since(message.envelope().sent_at);
    match next {
        Next::Done => message.ack(),
        Next::Soon => message.release((age / 10).clamp(SECOND / 4, 60 * SECOND)),
        Next::After(delay) => message.release(delay),
        Next::Parked => message.park(RECHECK),
    }
    .await
}

async fn fail<T: Task>(context: &Context, message: Delivery<T>, error: &ServeError) -> Result<()> {
    let (id, attempt) = (&message.envelope().id, message.envelope().attempts);
    // Another server of the store may have a newer configuration.
    let is_for_another = matches!(error, ServeError::Unknown { .. });
    if (error.is_transient() || is_for_another) && attempt < MAX_ATTEMPTS {
        let backoff = SECOND.saturating_mul(2_u32.saturating_pow(attempt.saturating_sub(1)));
        let wait = backoff.min(MAX_BACKOFF).max(error.retry_after().unwrap_or_default());
        tracing::warn!(event = "task.retrying", id, attempt, ?wait, %error, "a task failed, and will be tried again");
        return Ok(message.fail(wait.min(24 * MAX_BACKOFF), error).await?);
    }
    tracing::error!(event = "task.dead_lettered", id, %error, "a task is a dead letter: `wink queue retry` sends it again");
    if T::IS_REPORTED {
        Notice::of_dead_task(context, message.body().run(), id, error).send(context).await?;
    }
    Ok(message.bury(error).await?)
}
