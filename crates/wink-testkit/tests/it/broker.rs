//! The broker suites name what a broken broker gets wrong.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use wink_mailbox::{
    Action, Broker, BrokerFuture, Counts, Envelope, Letter, MemoryBroker, Receive, Settle, State,
};
use wink_testkit::{check_broker, check_broker_sequences};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    ClipsBodies,
    ReplacesDuplicates,
    IgnoresCapacity,
    ReversesBatches,
    RepeatsInBatches,
    NeverWaits,
    NeverHides,
    CountsOneDelivery,
    ForgetsDeliveries,
    ReceiptsAreDeliveries,
    IgnoresReceipts,
    AckOnlyParks,
    ReleaseIsNack,
    ForgetsEarlyWakes,
    ListsNewestFirst,
    PurgesTheDead,
}

/// With the latest real receipt of each message.
struct Flawed(MemoryBroker, Flaw, Mutex<HashMap<(String, String), String>>);

impl Broker for Flawed {
    fn send(&self, mut letter: Letter) -> BrokerFuture<'_, bool> {
        Box::pin(async move {
            match self.1 {
                Flaw::ClipsBodies => letter.body = letter.body.chars().take(5).collect(),
                Flaw::ReplacesDuplicates => _ = self.0.remove(&letter.queue, &letter.id).await?,
                Flaw::IgnoresCapacity => letter.capacity = None,
                _ => {}
            }
            self.0.send(letter).await
        })
    }

    fn receive(&self, mut receive: Receive) -> BrokerFuture<'_, Vec<Envelope>> {
        Box::pin(async move {
            match self.1 {
                Flaw::NeverWaits => receive.wait = Duration::ZERO,
                Flaw::NeverHides => receive.lease = Duration::ZERO,
                _ => {}
            }
            let mut leased = self.0.receive(receive.clone()).await?;
            for delivery in &mut leased {
                let key = (receive.queue.clone(), delivery.id.clone());
                self.2.lock().unwrap().insert(key, delivery.receipt.clone().unwrap());
                match self.1 {
                    Flaw::CountsOneDelivery => delivery.deliveries = 1,
                    Flaw::ReceiptsAreDeliveries => {
                        delivery.receipt = Some(delivery.deliveries.to_string());
                    }
                    _ => {}
                }
            }
            match self.1 {
                Flaw::ReversesBatches => leased.reverse(),
                Flaw::RepeatsInBatches if receive.max > 1 => leased.extend(leased.first().cloned()),
                _ => {}
            }
            Ok(leased)
        })
    }

    fn settle(&self, mut settle: Settle) -> BrokerFuture<'_, ()> {
        Box::pin(async move {
            let found = self.0.find(&settle.queue, &settle.id).await?;
            let is_latest = found.is_some_and(|it| it.deliveries.to_string() == settle.receipt);
            let key = (settle.queue.clone(), settle.id.clone());
            let latest = self.2.lock().unwrap().get(&key).cloned().unwrap_or_default();
            match (self.1, &settle.action) {
                (Flaw::IgnoresReceipts, _) => settle.receipt = latest,
                (Flaw::ReceiptsAreDeliveries, _) => {
                    settle.receipt = if is_latest { latest } else { String::new() };
                }
                (Flaw::AckOnlyParks, Action::Ack) => settle.action = Action::Park(Duration::MAX),
                (Flaw::ReleaseIsNack, &Action::Release(delay)) => {
                    settle.action = Action::Nack { delay, error: None };
                }
                _ => {}
            }
            self.0.settle(settle).await
        })
    }

    fn wake<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool> {
        Box::pin(async move {
            let is_out = self.0.find(queue, id).await?.is_some_and(|m| m.state == State::InFlight);
            Ok(is_out && self.1 == Flaw::ForgetsEarlyWakes || self.0.wake(queue, id).await?)
        })
    }

    fn find<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, Option<Envelope>> {
        Box::pin(async move {
            let mut found = self.0.find(queue, id).await?;
            if let (Flaw::ForgetsDeliveries, Some(found)) = (self.1, &mut found) {
                found.deliveries *= u32::from(found.state == State::InFlight);
            }
            Ok(found)
        })
    }

    fn remove<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool> {
        self.0.remove(queue, id)
    }

    fn counts<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, Counts> {
        self.0.counts(queue)
    }

    fn dead_letters<'a>(&'a self, queue: &'a str, limit: u32) -> BrokerFuture<'a, Vec<Envelope>> {
        Box::pin(async move {
            let mut dead = self.0.dead_letters(queue, limit).await?;
            if self.1 == Flaw::ListsNewestFirst {
                dead.reverse();
            }
            Ok(dead)
        })
    }

    fn redrive<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool> {
        self.0.redrive(queue, id)
    }

    fn purge<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, u64> {
        Box::pin(async move {
            if self.1 == Flaw::PurgesTheDead {
                for dead in self.0.dead_letters(queue, u32::MAX).await? {
                    self.0.remove(queue, &dead.id).await?;
                }
            }
            self.0.purge(queue).await
        })
    }

    fn queues(&self) -> BrokerFuture<'_, Vec<String>> {
        self.0.queues()
    }
}

/// Each flaw, with a case that it fails and an invariant that it breaks.
const FLAWS: [(Flaw, &str, Option<&str>); 16] = [
    (Flaw::ClipsBodies, "a_message_comes_back_whole", Some("EveryMessageHasBody")),
    (Flaw::ReplacesDuplicates, "an_id_is_taken_in_any_state", Some("Contract")),
    (Flaw::IgnoresCapacity, "capacity_counts_all_but_dead_letters", Some("Contract")),
    (Flaw::ReversesBatches, "messages_come_in_the_order_that_they_fell_due", Some("Contract")),
    (Flaw::RepeatsInBatches, "one_call_leases_a_message_once", Some("NoDuplicatePending")),
    (Flaw::NeverWaits, "a_waiting_receiver_gets_the_next_message", None),
    (Flaw::NeverHides, "racing_receivers_share_no_message", Some("OneState")),
    (Flaw::CountsOneDelivery, "a_nack_delays_and_keeps_its_error", Some("DeliveriesRise")),
    (Flaw::ForgetsDeliveries, "attempts_are_taken_back", Some("DeliveriesSurvive")),
    (Flaw::ReceiptsAreDeliveries, "receipts_never_repeat", Some("FreshReceipts")),
    (Flaw::IgnoresReceipts, "a_stale_receipt_changes_nothing", Some("ReceiptIsCurrent")),
    (Flaw::AckOnlyParks, "an_ack_deletes", Some("NoOrphanedBody")),
    (Flaw::ReleaseIsNack, "attempts_are_taken_back", Some("Contract")),
    (Flaw::ForgetsEarlyWakes, "a_wake_before_the_parking_is_kept", Some("OneState")),
    (Flaw::ListsNewestFirst, "dead_letters_are_listed_as_they_died", Some("Contract")),
    (Flaw::PurgesTheDead, "purging_spares_dead_letters", Some("EveryMessageHasBody")),
];

fn flawed(flaw: Flaw) -> Flawed {
    Flawed(MemoryBroker::new(), flaw, Mutex::default())
}

#[tokio::test]
async fn the_broker_suite_names_what_a_broken_broker_gets_wrong() {
    for (flaw, case, _) in FLAWS {
        let error = check_broker(async || flawed(flaw)).await.unwrap_err();
        assert!(error.cases().contains(&case), "{flaw:?}: {error}");
        assert!(error.cases().len() < 16, "{flaw:?}: {error}");
        assert!(error.to_string().starts_with("the broker does not conform:\n  "), "{error}");
    }
}

#[tokio::test]
async fn random_sequences_name_the_invariant_that_a_broken_broker_breaks() {
    for (flaw, _, invariant) in FLAWS {
        let Some(invariant) = invariant else { continue };
        let check = || check_broker_sequences(async || flawed(flaw), 0..8);
        let Err(error) = check().await else { panic!("{flaw:?} passed") };
        assert!(error.cases().contains(&invariant), "{flaw:?}: {error}");
        assert_eq!(check().await.unwrap_err().cases(), error.cases());
    }
}
