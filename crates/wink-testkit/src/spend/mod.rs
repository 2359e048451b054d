//! What every store that keeps sums must do, as a suite that any implementation can run.

mod counting;
mod entries;
mod reservations;
mod trial;

use wink_core::BoxFuture;
use wink_journal::Store;

use crate::ConformanceError;
use crate::store::trial::Trial;
use crate::verdict::{Verdict, cases};

type Case = (&'static str, fn(&Trial) -> BoxFuture<'_, Verdict>);

const CASES: &[Case] = cases![
    entries::an_entry_replaces_the_last_and_sums_follow,
    entries::totals_are_chosen_and_ordered,
    entries::an_entry_from_fewer_records_is_ignored,
    entries::a_refused_append_stores_no_entry,
    entries::entries_outlive_their_run,
    entries::a_reused_id_with_another_start_counts_again,
    entries::racing_entries_all_count,
    entries::sums_stop_at_the_largest_figure,
    entries::odd_names_are_kept_apart,
    counting::a_run_is_uncounted_until_it_is_counted,
    counting::a_deleted_run_is_no_longer_uncounted,
    counting::a_list_by_heading_misses_no_run,
    reservations::what_is_spent_and_reserved_counts_against_the_limit,
    reservations::a_reservation_replaces_the_last,
    reservations::the_largest_amounts_do_not_overflow,
    reservations::racing_reservations_stay_within_the_limit,
    reservations::a_refusal_names_the_largest_holders,
];

/// Runs the conformance suite for stores that [keep sums](Store::spend). `open` is called for each
/// case, and gives an empty store.
///
/// Run the suite on whichever async runtime the store needs. It works through one handle, so test
/// for yourself that reservations are atomic across handles, and that a crash loses no entry.
///
/// ```
/// use futures_util::FutureExt;
///
/// let suite = wink_testkit::check_spend_store(async || wink_journal::MemoryStore::new());
/// assert_eq!(suite.now_or_never(), Some(Ok(())));
/// ```
///
/// # Errors
/// Names each case that failed, and says why.
pub async fn check_spend_store<S: Store>(
    mut open: impl AsyncFnMut() -> S,
) -> Result<(), ConformanceError> {
    let mut failures = Vec::new();
    for (name, case) in CASES {
        let trial = Trial { store: Box::new(open().await) };
        failures.extend(case(&trial).await.err().map(|problem| (*name, problem)));
    }
    ConformanceError::unless_empty("store", failures)
}
