//! A clock that moves only when a test moves it.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use parking_lot::Mutex;
use wink_core::{BoxFuture, Clock, Timestamp};

/// A [`Clock`] that starts at [`START`](Self::START) and stands still. Clones share the time.
///
/// ```
/// use std::time::Duration;
/// use wink_core::Clock;
/// use wink_testkit::FakeClock;
///
/// let clock = FakeClock::new();
/// clock.advance(Duration::from_secs(60));
/// assert_eq!(clock.now().since(FakeClock::START), Duration::from_secs(60));
/// ```
#[derive(Clone, Debug, Default)]
pub struct FakeClock(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    elapsed: Duration,
    sleeps_made: u64,
    /// Exactly the sleeps that are neither due nor dropped.
    sleepers: BTreeMap<SleepKey, Waker>,
    /// Tasks waiting in [`FakeClock::sleeping`].
    watchers: Vec<Waker>,
}

/// When a sleep is due, and a serial number to tell equal ones apart.
type SleepKey = (Duration, u64);

impl FakeClock {
    /// The time at which every fake clock starts: 2025-01-01 00:00:00 UTC.
    pub const START: Timestamp = Timestamp::from_millis(1_735_689_600_000);

    /// A clock at [`START`](Self::START).
    pub fn new() -> Self {
        Self::default()
    }

    /// Moves time on by `duration`, and wakes the sleeps that are then due, earliest first.
    pub fn advance(&self, duration: Duration) {
        let due = {
            let mut state = self.0.lock();
            state.elapsed = state.elapsed.saturating_add(duration);
            let now = (state.elapsed, u64::MAX);
            let later = state.sleepers.split_off(&now);
            mem::replace(&mut state.sleepers, later)
        };
        due.into_values().for_each(Waker::wake);
    }

    /// Completes once at least `count` sleeps are pending, which is when to
    /// [`advance`](Self::advance). A sleep is pending from its creation until it is due or dropped.
    pub async fn sleeping(&self, count: usize) {
        poll_fn(|cx| {
            let mut state = self.0.lock();
            if state.sleepers.len() >= count {
                return Poll::Ready(());
            }
            state.watchers.push(cx.waker().clone());
            Poll::Pending
        })
        .await;
    }
}

impl Clock for FakeClock {
    fn now(&self) -> Timestamp {
        Self::START + self.0.lock().elapsed
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        let (key, watchers) = {
            let mut state = self.0.lock();
            state.sleeps_made += 1;
            let key = (state.elapsed.saturating_add(duration), state.sleeps_made);
            if !duration.is_zero() {
                state.sleepers.insert(key, Waker::noop().clone());
            }
            (key, mem::take(&mut state.watchers))
        };
        watchers.into_iter().for_each(Waker::wake);
        Box::pin(Sleep { clock: self.clone(), key })
    }
}

struct Sleep {
    clock: FakeClock,
    key: SleepKey,
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        match self.clock.0.lock().sleepers.get_mut(&self.key) {
            Some(waker) => {
                waker.clone_from(cx.waker());
                Poll::Pending
            }
            None => Poll::Ready(()),
        }
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.clock.0.lock().sleepers.remove(&self.key);
    }
}
