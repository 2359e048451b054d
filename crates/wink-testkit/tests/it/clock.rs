//! The fake clock.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use futures_util::FutureExt;
use wink_core::Clock;
use wink_testkit::FakeClock;

const SECOND: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wakes {
    fn count(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }
}

#[test]
fn a_sleep_wakes_when_it_is_due_and_no_earlier() {
    let (clock, woken) = (FakeClock::new(), Arc::new(Wakes::default()));
    let waker = Waker::from(Arc::clone(&woken));
    let mut sleep = clock.sleep(2 * SECOND);
    assert!(sleep.poll_unpin(&mut Context::from_waker(&waker)).is_pending());

    clock.advance(SECOND);
    assert_eq!(woken.count(), 0);
    clock.advance(SECOND);
    assert_eq!(woken.count(), 1);
    assert_eq!(sleep.now_or_never(), Some(()));
    assert_eq!(clock.now(), FakeClock::START + 2 * SECOND);
    assert_eq!(clock.sleep(Duration::ZERO).now_or_never(), Some(()));
}

#[test]
fn a_test_can_wait_until_something_sleeps() {
    let (clock, woken) = (FakeClock::new(), Arc::new(Wakes::default()));
    let waker = Waker::from(Arc::clone(&woken));
    let mut waiting = pin!(clock.sleeping(1));
    assert!(waiting.poll_unpin(&mut Context::from_waker(&waker)).is_pending());

    let sleep = clock.sleep(Duration::MAX);
    assert_eq!(woken.count(), 1);
    assert_eq!(waiting.now_or_never(), Some(()));
    drop(sleep);
    assert_eq!(clock.sleeping(1).now_or_never(), None);
}
