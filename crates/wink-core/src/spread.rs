//! Sharing blocking work between cores.

use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Fewer items than this are not worth a thread.
const ITEMS_PER_THREAD: usize = 8;

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZeroUsize::get));

/// Maps `items` in order. Each thread that takes part, this one included, calls `worker` once.
pub fn spread<T: Sync, R: Send, W: FnMut(&T) -> R>(
    items: &[T],
    worker: impl Fn() -> W + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let share = || {
        let (mut work, places) =
            (worker(), std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)));
        places.map_while(|at| Some((at, work(items.get(at)?)))).collect::<Vec<_>>()
    };
    let mut done = thread::scope(|scope| {
        let helpers = (1..items.len() / ITEMS_PER_THREAD).take_while(|count| *count < *CORES);
        let helpers = helpers.map_while(|_| thread::Builder::new().spawn_scoped(scope, share).ok());
        let (helpers, mut done) = (helpers.collect::<Vec<_>>(), share());
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
        done
    });
    done.sort_by_key(|(at, _)| *at);
    done.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_keep_the_order_of_the_items() {
        for count in [0, 1, 100_000] {
            let items: Vec<u32> = (0..count).collect();
            assert_eq!(super::spread(&items, || |item: &u32| *item), items);
        }
    }
}
