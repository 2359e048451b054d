//! What stops a run from outside: its deadline, its caller, or another writer.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use wink_core::{BoxFuture, Clock, Deadline, Timestamp};

use crate::{ErrorKind, Result, RunError};

pub(crate) struct Interrupt {
    timer: Option<Timer>,
    /// The clock as it may be set, and not the run's steady one, which stands while a machine sleeps.
    wall_clock: Arc<dyn Clock>,
    signal: Option<BoxFuture<'static, ()>>,
    pub(crate) superseded: Option<BoxFuture<'static, ()>>,
}

struct Timer {
    /// The limit on working time, if that runs out first.
    allowed: Option<Duration>,
    moment: Option<Timestamp>,
    deadline: Deadline,
    sleep: BoxFuture<'static, ()>,
}

impl Interrupt {
    pub(crate) fn new(signal: Option<BoxFuture<'static, ()>>, wall_clock: Arc<dyn Clock>) -> Self {
        Self { timer: None, wall_clock, signal, superseded: None }
    }

    /// Times what is left of `allowed` after `worked`, or until `moment` if that comes first.
    pub(crate) fn time(
        &mut self,
        clock: &Arc<dyn Clock>,
        allowed: Option<Duration>,
        worked: Duration,
        moment: Option<Timestamp>,
    ) {
        let of_work = allowed.map(|allowed| allowed.saturating_sub(worked));
        let until_moment = moment.map(|moment| moment.since(self.wall_clock.now()));
        self.timer = of_work.into_iter().chain(until_moment).min().map(|left| Timer {
            allowed: allowed.filter(|_| until_moment != Some(left)),
            moment,
            deadline: Deadline::after(left, Arc::clone(clock)),
            sleep: clock.sleep(left),
        });
    }

    pub(crate) fn deadline(&self) -> Option<&Deadline> {
        self.timer.as_ref().map(|timer| &timer.deadline)
    }

    /// Runs `work`, or drops it as soon as the run is interrupted. After an error the run ends,
    /// so a finished timer or signal is never polled again.
    pub(crate) async fn guard<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        let mut work = pin!(work);
        poll_fn(|cx| match self.poll(cx) {
            Some(error) => Poll::Ready(Err(error)),
            None => work.as_mut().poll(cx).map(Ok),
        })
        .await
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Option<RunError> {
        let mut has_come = |future: &mut Option<BoxFuture<'_, ()>>| {
            future.as_mut().is_some_and(|future| future.as_mut().poll(cx).is_ready())
        };
        if has_come(&mut self.signal) {
            return Some(RunError::new(ErrorKind::Interrupted, "the run was told to stop"));
        }
        if has_come(&mut self.superseded) {
            return Some(RunError::superseded());
        }
        let Timer { allowed, moment, deadline, sleep } = self.timer.as_mut()?;
        if let Some(moment) = moment.filter(|moment| *moment <= self.wall_clock.now()) {
            return Some(RunError::overdue(moment));
        }
        // The clock is read too, since a timer cannot fire while a handler holds the thread.
        let passed = deadline.remaining().is_zero() || sleep.as_mut().poll(cx).is_ready();
        passed.then(|| allowed.map(RunError::late).or(moment.map(RunError::overdue)))?
    }
}
