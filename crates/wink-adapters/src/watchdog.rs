//! The timeouts of one request, kept by one slow tick so that a chunk never touches a timer.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Poll, ready};
use std::time::Duration;

use tokio::time::{Instant, Sleep, sleep};

use crate::Result;
use crate::fault::RequestError;

/// A timeout is noticed up to this much late.
const TICK: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Timeouts {
    pub(crate) idle: Duration,
    pub(crate) total: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self { idle: Duration::from_mins(10), total: Duration::from_hours(1) }
    }
}

pub(crate) struct Watchdog {
    timeouts: Timeouts,
    tick: Pin<Box<Sleep>>,
    waited: Duration,
}

impl Watchdog {
    pub(crate) fn start(timeouts: Timeouts) -> Self {
        Self { timeouts, tick: Box::pin(sleep(TICK)), waited: Duration::ZERO }
    }

    /// Gives up at the next tick.
    pub(crate) fn hurry(&mut self) {
        self.timeouts.total = Duration::ZERO;
    }

    /// Waits for the next thing that the server sends.
    pub(crate) async fn watch<T, E: Into<RequestError>>(
        &mut self,
        next: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        let Timeouts { idle, total } = self.timeouts;
        let mut next = pin!(next);
        let mut silent = Duration::ZERO;
        poll_fn(|cx| {
            if let Poll::Ready(result) = next.as_mut().poll(cx) {
                return Poll::Ready(result.map_err(Into::into));
            }
            loop {
                ready!(self.tick.as_mut().poll(cx));
                self.waited += TICK;
                if self.waited >= total {
                    let detail = format!("it was unfinished after the reply timeout of {total:?}");
                    return Poll::Ready(Err(RequestError::broken(detail)));
                }
                if silent >= idle {
                    let detail = format!("nothing came within the idle timeout of {idle:?}");
                    return Poll::Ready(Err(RequestError {
                        cause: crate::fault::Cause::Silent,
                        ..RequestError::broken(detail)
                    }));
                }
                // Counted after the check, since the silence began part of the way into this tick.
                silent += TICK;
                self.tick.as_mut().reset(Instant::now() + TICK);
            }
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[tokio::test(start_paused = true)]
    async fn keep_alives_put_off_the_idle_timeout_but_not_the_reply_timeout() {
        let mut watchdog = Watchdog::start(Timeouts { idle: 2 * SECOND, total: 60 * SECOND });
        let keep_alive = || async {
            sleep(SECOND).await;
            Ok::<_, RequestError>(())
        };
        let start = Instant::now();
        while start.elapsed() < 100 * SECOND && watchdog.watch(keep_alive()).await.is_ok() {}
        assert_eq!(start.elapsed().as_secs(), 60);
    }
}
