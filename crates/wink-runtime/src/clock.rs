//! The real clock, and one that stands still.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use wink_core::{BoxFuture, Clock, Timestamp};

/// The system's time, with tokio's timers.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        SystemTime::now().into()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(duration))
    }

    fn steady(&self) -> Option<Arc<dyn Clock>> {
        Some(Arc::new(MonotonicClock { began: SystemTime::now(), since: Instant::now() }))
    }
}

/// The system's time at one moment, and the time that has passed since.
struct MonotonicClock {
    began: SystemTime,
    since: Instant,
}

impl Clock for MonotonicClock {
    fn now(&self) -> Timestamp {
        (self.began + self.since.elapsed()).into()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        SystemClock.sleep(duration)
    }
}

/// A clock that stands at the time of a record, so that what is worked out from it can be again.
pub(crate) struct Frozen(pub(crate) Timestamp);

impl Clock for Frozen {
    fn now(&self) -> Timestamp {
        self.0
    }

    fn sleep(&self, _: Duration) -> BoxFuture<'static, ()> {
        Box::pin(std::future::pending())
    }
}
