//! A broker's time: that of a clock which it was given, or else the system's.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::time::{Instant, sleep};
use wink_core::{Clock, Timestamp};

#[derive(Clone, derive_more::Debug)]
#[debug("Timer")]
pub(crate) struct Timer {
    clock: Option<Arc<dyn Clock>>,
    began: Instant,
}

impl Timer {
    pub(crate) fn new(clock: impl Clock) -> Self {
        Self { clock: Some(Arc::new(clock)), ..Self::default() }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.clock.as_ref().map_or_else(|| SystemTime::now().into(), |clock| clock.now())
    }

    /// The time since 1970 by the clock that was given, if one was.
    pub(crate) fn given_time(&self) -> Option<Duration> {
        self.clock.as_ref().map(|clock| Duration::from_millis(clock.now().as_millis()))
    }

    /// The time since some fixed moment. Setting the system's clock does not change it.
    pub(crate) fn elapsed(&self) -> Duration {
        self.given_time().unwrap_or_else(|| self.began.elapsed())
    }

    /// Waits for `arrival`, but only until [`elapsed`](Self::elapsed) reaches `until`.
    pub(crate) async fn wait<T>(&self, arrival: impl Future<Output = T>, until: Duration) {
        let left = until.saturating_sub(self.elapsed());
        let timeout =
            self.clock.as_ref().map_or_else(|| Box::pin(sleep(left)) as _, |it| it.sleep(left));
        tokio::select! {
            _ = arrival => {}
            () = timeout => {}
        }
    }
}

impl Default for Timer {
    fn default() -> Self {
        Self { clock: None, began: Instant::now() }
    }
}
