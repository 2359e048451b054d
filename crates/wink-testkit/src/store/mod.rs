//! What every [`Store`] must do, as a suite that any implementation can run.

mod appends;
mod forks;
mod holds;
pub(crate) mod trial;

use wink_core::BoxFuture;
use wink_journal::Store;

use self::trial::Trial;
use crate::ConformanceError;
use crate::verdict::{Verdict, cases};

type Case = (&'static str, fn(&Trial) -> BoxFuture<'_, Verdict>);

const CASES: &[Case] = cases![
    appends::records_come_back_whole,
    appends::a_wrong_append_is_refused,
    appends::a_refused_append_leaves_nothing,
    appends::one_of_many_racing_writers_wins,
    appends::blobs_come_back_whole,
    appends::a_missing_run_is_not_found,
    appends::lists_are_newest_first,
    holds::a_held_run_is_refused,
    holds::letting_go_frees_a_run,
    holds::a_takeover_fences_the_old_writer,
    holds::a_holder_is_not_superseded,
    forks::a_fork_begins_with_its_parent,
    forks::a_fork_has_the_blobs_of_its_records,
    forks::a_wrong_fork_is_refused,
    forks::forks_outlive_their_parents,
    forks::deleting_frees_the_id_and_spares_others,
    forks::lineage_is_listed,
];

/// Runs the conformance suite for stores. `open` is called for each case, and gives an empty store.
///
/// Run the suite on whichever async runtime the store needs. It works through one handle and never
/// waits, so test for yourself that holds show across handles and end with their process, and that
/// [`superseded`](Store::superseded) completes.
///
/// ```
/// use futures_util::FutureExt;
///
/// let suite = wink_testkit::check_store(async || wink_journal::MemoryStore::new());
/// assert_eq!(suite.now_or_never(), Some(Ok(())));
/// ```
///
/// # Errors
/// Names each case that failed, and says why.
pub async fn check_store<S: Store>(
    mut open: impl AsyncFnMut() -> S,
) -> Result<(), ConformanceError> {
    let mut failures = Vec::new();
    for (name, case) in CASES {
        let trial = Trial { store: Box::new(open().await) };
        failures.extend(case(&trial).await.err().map(|problem| (*name, problem)));
    }
    ConformanceError::unless_empty("store", failures)
}
