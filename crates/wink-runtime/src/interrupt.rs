//! What stops a run from outside: its deadline, or its caller.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll};
use std::time::Duration;

use wink_core::{BoxFuture, Clock, Timestamp};

use crate::{ErrorKind, RunError};

pub(crate) struct Interrupt<'a> {
    clock: &'a dyn Clock,
    deadline: Option<Deadline>,
    signal: Option<BoxFuture<'a, ()>>,
}

struct Deadline {
    allowed: Duration,
    at: Timestamp,
    timer: BoxFuture<'static, ()>,
}

impl<'a> Interrupt<'a> {
    pub(crate) fn new(
        clock: &'a dyn Clock,
        allowed: Option<Duration>,
        signal: Option<BoxFuture<'a, ()>>,
    ) -> Self {
        let deadline = allowed.map(|allowed| Deadline {
            allowed,
            at: clock.now() + allowed,
            timer: clock.sleep(allowed),
        });
        Self { clock, deadline, signal }
    }

    /// Runs `work`, or drops it as soon as the run is interrupted. After an error the run ends,
    /// so a finished timer or signal is never polled again.
    pub(crate) async fn guard<T>(&mut self, work: impl Future<Output = T>) -> Result<T, RunError> {
        let mut work = pin!(work);
        poll_fn(|cx| match self.poll(cx) {
            Some(error) => Poll::Ready(Err(error)),
            None => work.as_mut().poll(cx).map(Ok),
        })
        .await
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Option<RunError> {
        if self.signal.as_mut().is_some_and(|signal| signal.as_mut().poll(cx).is_ready()) {
            return Some(RunError::new(ErrorKind::Cancelled, "the run was told to stop"));
        }
        let Deadline { allowed, at, timer } = self.deadline.as_mut()?;
        // The clock is read too, since a timer cannot fire while a handler holds the thread.
        let passed = self.clock.now() >= *at || timer.as_mut().poll(cx).is_ready();
        passed.then(|| {
            RunError::new(
                ErrorKind::Deadline,
                format!("the run passed its deadline of {allowed:?}"),
            )
        })
    }
}
