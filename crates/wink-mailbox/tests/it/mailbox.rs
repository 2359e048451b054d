//! What a typed mailbox adds to its broker.

use std::collections::HashMap;
use std::fmt::Debug;
use std::time::Duration;

use wink_mailbox::{Broker, Delivery, Letter, Mailbox, MailboxError, MemoryBroker, State};

use crate::brokers::on_each;

const NOW: Duration = Duration::ZERO;
const TOO_LONG: Duration = Duration::from_hours(367 * 24);

async fn one<T: serde::de::DeserializeOwned>(mailbox: &Mailbox<T>) -> Delivery<T> {
    mailbox.receive(1, NOW).await.unwrap().remove(0)
}

#[track_caller]
fn assert_invalid(result: Result<impl Debug, MailboxError>, cause: &str) {
    let error = result.unwrap_err();
    assert!(matches!(&error, MailboxError::Invalid(why) if why.contains(cause)), "{error:?}");
}

#[tokio::test]
async fn a_poison_body_becomes_a_dead_letter_and_holds_up_no_other() {
    on_each(async |broker| {
        let deep = "[".repeat(100_000);
        for (id, body) in [("cut", "[1,"), ("wrong", "\"one\""), ("deep", &deep), ("good", "[1]")] {
            broker.send(Letter::new("q", id, body)).await.unwrap();
        }
        let mailbox = Mailbox::<Vec<u32>>::new(broker, "q").unwrap();
        assert_eq!(one(&mailbox).await.body(), &[1]);
        let dead = mailbox.dead_letters(9).await.unwrap();
        assert_eq!(dead.iter().map(|it| &*it.id).collect::<Vec<_>>(), ["cut", "wrong", "deep"]);
        let error = dead[1].error.as_deref().unwrap();
        assert!(error.starts_with("its body is not of the queue's type: invalid type"), "{error}");
        assert_eq!(dead[1].body, "\"one\"");
    })
    .await;
}

#[tokio::test]
async fn a_message_dies_after_its_attempts_and_can_be_sent_again() {
    on_each(async |broker| {
        let mailbox = Mailbox::new(broker, "q").unwrap().with_max_attempts(2).with_lease(NOW);
        mailbox.send(&7).id("a").await.unwrap();
        for _ in 0..3 {
            one(&mailbox).await.release(NOW).await.unwrap();
        }
        drop(one(&mailbox).await);
        one(&mailbox).await.fail(NOW, "the oven is cold").await.unwrap();
        assert!(mailbox.receive(1, NOW).await.unwrap().is_empty());
        let dead = mailbox.find("a").await.unwrap().unwrap();
        assert_eq!(dead.state, State::Dead);
        assert_eq!(dead.error.unwrap(), "attempt 2 of 2 failed: the oven is cold");

        assert!(mailbox.redrive("a").await.unwrap());
        assert_eq!(one(&mailbox).await.envelope().attempts, 1);
    })
    .await;
}

#[tokio::test]
async fn replies_go_where_the_sender_asked_whatever_the_capacity() {
    on_each(async |broker| {
        let answers = Mailbox::<String>::new(broker.clone(), "answers").unwrap();
        let asks = Mailbox::new(broker, "asks").unwrap().with_capacity(1);
        asks.send(&1).reply_to(&answers).await.unwrap();
        let ask = one(&asks).await;
        for answer in ["soon", "done"] {
            ask.reply(&answer).unwrap().await.unwrap();
        }
        ask.ack().await.unwrap();
        assert_eq!([one(&answers).await.body(), one(&answers).await.body()], ["soon", "done"]);

        asks.send(&2).await.unwrap();
        assert!(one(&asks).await.reply(&"unasked").is_none());
    })
    .await;
}

#[tokio::test]
async fn a_full_mailbox_refuses_all_but_what_it_has() {
    on_each(async |broker| {
        let mailbox = Mailbox::new(broker, "q").unwrap().with_capacity(2);
        let (a, b) = (mailbox.send(&1).await.unwrap(), mailbox.send(&1).await.unwrap());
        assert!(a.is_new && b.is_new && a.id != b.id);
        let leased = one(&mailbox).await;
        assert_eq!(mailbox.send(&3).await, Err(MailboxError::Full("q".into())));
        assert!(!mailbox.send(&3).id(b.id).await.unwrap().is_new);
        leased.ack().await.unwrap();
        mailbox.send(&3).await.unwrap();
        assert_eq!([*one(&mailbox).await.body(), *one(&mailbox).await.body()], [1, 3]);
    })
    .await;
}

#[tokio::test]
async fn what_is_past_a_limit_is_refused_and_changes_nothing() {
    let broker = MemoryBroker::new();
    let mailbox = Mailbox::<String>::new(broker.clone(), &"q".repeat(256)).unwrap();
    let body = String::new();
    for name in ["", "a b", "{a}", "a\n", &"q".repeat(257), &"é".repeat(200)] {
        assert_invalid(Mailbox::<String>::new(broker.clone(), name), "the name of a queue");
        assert_invalid(mailbox.send(&body).id(name).await, "the id of a message");
    }
    assert_invalid(mailbox.send(&"x".repeat(16 << 20)).await, "16 MiB");
    assert_invalid(mailbox.send(&body).delay(TOO_LONG).await, "366 days");
    let maps = Mailbox::new(broker.clone(), "maps").unwrap();
    assert_invalid(maps.send(&HashMap::from([((1, 2), 3)])).await, "cannot be JSON");
    assert_eq!(broker.queues().await, Ok(Vec::new()));

    mailbox.send(&body).await.unwrap();
    assert_invalid(mailbox.receive(0, NOW).await, "1 or more");
    assert_invalid(mailbox.receive(1, Duration::MAX).await, "366 days");
    assert_invalid(mailbox.clone().with_lease(TOO_LONG).receive(1, NOW).await, "366 days");
    let delivery = one(&mailbox).await;
    assert_invalid(delivery.extend(TOO_LONG).await, "366 days");
    delivery.ack().await.unwrap();
}

#[tokio::test]
async fn a_batch_and_an_error_are_cut_to_size() {
    let mailbox = Mailbox::new(MemoryBroker::new(), "q").unwrap();
    for body in 0..1001 {
        mailbox.send(&body).await.unwrap();
    }
    assert_eq!(mailbox.receive(u32::MAX, NOW).await.unwrap().len(), 1000);
    one(&mailbox).await.bury("€".repeat(2000)).await.unwrap();
    assert_eq!(mailbox.dead_letters(1).await.unwrap()[0].error, Some("€".repeat(1365)));
}
