//! What stops a run from outside: its deadline, or its caller.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use wink_core::{BoxFuture, Clock, Deadline};

use crate::{ErrorKind, RunError};

pub(crate) struct Interrupt<'a> {
    timer: Option<Timer>,
    signal: Option<BoxFuture<'a, ()>>,
}

struct Timer {
    allowed: Duration,
    deadline: Deadline,
    sleep: BoxFuture<'static, ()>,
}

impl<'a> Interrupt<'a> {
    pub(crate) fn new(
        clock: &Arc<dyn Clock>,
        allowed: Option<Duration>,
        signal: Option<BoxFuture<'a, ()>>,
    ) -> Self {
        let timer = allowed.map(|allowed| Timer {
            allowed,
            deadline: Deadline::after(allowed, Arc::clone(clock)),
            sleep: clock.sleep(allowed),
        });
        Self { timer, signal }
    }

    pub(crate) fn deadline(&self) -> Option<&Deadline> {
        self.timer.as_ref().map(|timer| &timer.deadline)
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
        let Timer { allowed, deadline, sleep } = self.timer.as_mut()?;
        // The clock is read too, since a timer cannot fire while a handler holds the thread.
        let passed = deadline.remaining().is_zero() || sleep.as_mut().poll(cx).is_ready();
        passed.then(|| {
            RunError::new(
                ErrorKind::Deadline,
                format!("the run passed its deadline of {allowed:?}"),
            )
        })
    }
}
