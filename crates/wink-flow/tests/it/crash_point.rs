//! A store whose process dies around one chosen write.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use tokio::sync::Notify;
use wink_journal::{MemoryStore, Store};

use crate::faulty::Faulty;

#[derive(Default)]
pub(crate) struct CrashPoint {
    writes: AtomicUsize,
    is_down: AtomicBool,
    crashed: Notify,
}

impl CrashPoint {
    /// Crashes before (even) or after (odd) the write `crash / 2` to `inner`.
    pub(crate) fn new(inner: &MemoryStore, crash: usize) -> (Arc<Self>, Faulty) {
        let point = Arc::new(Self::default());
        let shared = Arc::clone(&point);
        let store = Faulty::new(inner, move |inner, append| {
            let point = Arc::clone(&shared);
            Box::pin(async move {
                // Nothing is written by the siblings of a run that has crashed.
                if !point.is_down.load(Ordering::Relaxed) {
                    let write = point.writes.fetch_add(1, Ordering::Relaxed);
                    if crash != 2 * write {
                        inner.append(append).await?;
                    }
                    if crash / 2 != write {
                        return Ok(());
                    }
                    point.is_down.store(true, Ordering::Relaxed);
                    point.crashed.notify_one();
                }
                std::future::pending().await
            })
        });
        (point, store)
    }

    /// Does `work`, and starts it again if it crashes.
    pub(crate) async fn restarting<T>(&self, work: impl AsyncFn() -> T) -> T {
        loop {
            tokio::select! {
                done = work() => return done,
                () = self.crashed.notified() => {}
            }
            // The children's tasks are dropped when they are next due.
            for _ in 0..4 {
                tokio::task::yield_now().await;
            }
            self.is_down.store(false, Ordering::Relaxed);
        }
    }

    pub(crate) fn writes(&self) -> usize {
        self.writes.load(Ordering::Relaxed)
    }
}
