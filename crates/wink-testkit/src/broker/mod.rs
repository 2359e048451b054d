//! What every [`Broker`] must do, as a suite that any implementation can run.

mod fencing;
mod keeping;
mod model;
mod sending;
mod sequences;
mod settling;
mod trial;

use wink_core::BoxFuture;
use wink_mailbox::Broker;

pub use self::fencing::check_fencing_sequences;
pub use self::sequences::check_broker_sequences;
use self::trial::Trial;
use crate::ConformanceError;
use crate::verdict::{Verdict, cases};

type Case = (&'static str, fn(&Trial) -> BoxFuture<'_, Verdict>);

const CASES: &[Case] = cases![
    sending::a_message_comes_back_whole,
    sending::messages_come_in_the_order_that_they_fell_due,
    sending::an_id_is_taken_in_any_state,
    sending::capacity_counts_all_but_dead_letters,
    sending::racing_senders_keep_to_ids_and_capacity,
    sending::racing_receivers_share_no_message,
    sending::one_call_leases_a_message_once,
    sending::a_waiting_receiver_gets_the_next_message,
    sending::receipts_never_repeat,
    settling::an_ack_deletes,
    settling::a_nack_delays_and_keeps_its_error,
    settling::an_extension_counts_from_now,
    settling::attempts_are_taken_back,
    settling::only_an_extension_keeps_its_receipt,
    settling::a_stale_receipt_changes_nothing,
    settling::a_lapsed_lease_is_honoured,
    settling::one_of_many_racing_settlements_wins,
    keeping::waking_makes_a_message_due,
    keeping::a_wake_before_the_parking_is_kept,
    keeping::each_state_is_found_counted_and_removed,
    keeping::dead_letters_are_listed_as_they_died,
    keeping::a_dead_letter_is_sent_again,
    keeping::purging_spares_dead_letters,
    keeping::queues_are_apart_and_listed,
];

/// Runs the conformance suite for brokers. `open` is called for each case, and gives an empty broker.
///
/// Run the suite on whichever async runtime the broker needs. It works through one handle, and its
/// leases and delays last no time or an hour. So test for yourself that they end when they should,
/// and that handles share their queues.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// wink_testkit::check_broker(async || wink_mailbox::MemoryBroker::new()).await.unwrap();
/// # }
/// ```
///
/// # Errors
/// Names each case that failed, and says why.
pub async fn check_broker<B: Broker>(
    mut open: impl AsyncFnMut() -> B,
) -> Result<(), ConformanceError> {
    let mut failures = Vec::new();
    for (name, case) in CASES {
        let trial = Trial { broker: Box::new(open().await) };
        failures.extend(case(&trial).await.err().map(|problem| (*name, problem)));
    }
    ConformanceError::unless_empty("broker", failures)
}
