//! Leases, delays and long polls by the real clock. Nothing here may end early; all may end late.

use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};
use wink_mailbox::{Letter, Mailbox, MailboxError, Receive, State};

use crate::brokers::on_each;

const SHORT: Duration = Duration::from_millis(120);
/// [`SHORT`], less what a broker's clock may round away.
const AT_LEAST: Duration = Duration::from_millis(118);
const HOUR: Duration = Duration::from_hours(1);
/// A long poll that is not over by now has missed its message.
const PATIENCE: Duration = Duration::from_mins(1);

async fn next(mailbox: &Mailbox<u32>) -> wink_mailbox::Delivery<u32> {
    timeout(PATIENCE, mailbox.receive(1, HOUR)).await.unwrap().unwrap().remove(0)
}

#[tokio::test]
async fn a_lease_ends_and_its_message_goes_to_a_waiting_receiver() {
    on_each(async |broker| {
        let mailbox = Mailbox::new(broker, "q").unwrap().with_lease(SHORT);
        mailbox.send(&7).await.unwrap();
        let (start, first) = (Instant::now(), next(&mailbox).await);
        let second = next(&mailbox).await;
        assert!(start.elapsed() >= AT_LEAST);
        assert_eq!((*second.body(), second.envelope().deliveries), (7, 2));
        assert!(matches!(first.ack().await, Err(MailboxError::LeaseLost(_))));
        second.ack().await.unwrap();
    })
    .await;
}

#[tokio::test]
async fn each_kind_of_delay_ends_no_sooner_than_asked() {
    on_each(async |broker| {
        let mailbox = Mailbox::new(broker, "q").unwrap().with_lease(HOUR);
        let mut start = Instant::now();
        mailbox.send(&7).delay(SHORT).await.unwrap();
        for round in 0..5 {
            let delivery = next(&mailbox).await;
            assert!(start.elapsed() >= AT_LEAST, "{round}");
            start = Instant::now();
            match round {
                0 => delivery.nack(SHORT).await.unwrap(),
                1 => delivery.release(SHORT).await.unwrap(),
                2 => delivery.park(SHORT).await.unwrap(),
                _ => delivery.extend(SHORT).await.unwrap(),
            }
        }
    })
    .await;
}

#[tokio::test]
async fn what_has_run_out_is_pending_and_comes_in_the_order_that_it_did() {
    on_each(async |broker| {
        let mailbox = Mailbox::new(broker, "q").unwrap().with_lease(HOUR);
        for body in 0..3 {
            mailbox.send(&body).id(body.to_string()).await.unwrap();
        }
        let (a, b, c) = (next(&mailbox).await, next(&mailbox).await, next(&mailbox).await);
        c.extend(SHORT).await.unwrap();
        b.park(SHORT).await.unwrap();
        a.nack(SHORT).await.unwrap();
        sleep(SHORT * 2).await;
        mailbox.send(&3).await.unwrap();

        let counts = mailbox.counts().await.unwrap();
        assert_eq!([counts.pending, counts.delayed + counts.in_flight + counts.parked], [4, 0]);
        assert_eq!(mailbox.find("1").await.unwrap().unwrap().state, State::Pending);
        assert!(mailbox.wake("1").await.unwrap());
        c.extend(Duration::ZERO).await.unwrap();
        let all = mailbox.receive(9, Duration::ZERO).await.unwrap();
        assert_eq!(all.iter().map(|it| *it.body()).collect::<Vec<_>>(), [1, 0, 3, 2]);
    })
    .await;
}

#[tokio::test]
async fn a_long_poll_ends_empty_or_at_a_send_a_wake_or_a_redrive() {
    on_each(async |broker| {
        let mailbox = Mailbox::new(broker, "q").unwrap().with_lease(HOUR);
        let start = Instant::now();
        assert!(mailbox.receive(1, SHORT).await.unwrap().is_empty());
        assert!(start.elapsed() >= AT_LEAST);

        let later = async |change: &str| {
            sleep(SHORT / 4).await;
            assert!(match change {
                "send" => mailbox.send(&7).id("a").await.unwrap().is_new,
                "wake" => mailbox.wake("a").await.unwrap(),
                _ => mailbox.redrive("a").await.unwrap(),
            });
        };
        tokio::join!(next(&mailbox), later("send")).0.park(HOUR).await.unwrap();
        tokio::join!(next(&mailbox), later("wake")).0.bury("no").await.unwrap();
        tokio::join!(next(&mailbox), later("redrive")).0.ack().await.unwrap();
    })
    .await;
}

#[tokio::test]
async fn a_dropped_long_poll_loses_nothing() {
    on_each(async |broker| {
        let mailbox = Mailbox::new(broker, "q").unwrap().with_lease(SHORT);
        timeout(SHORT / 4, mailbox.receive(1, HOUR)).await.unwrap_err();
        mailbox.send(&7).await.unwrap();
        _ = timeout(Duration::ZERO, mailbox.receive(1, HOUR)).await;
        assert_eq!(*next(&mailbox).await.body(), 7);
    })
    .await;
}

#[tokio::test]
async fn a_broker_takes_the_longest_durations() {
    on_each(async |broker| {
        let mut letter = Letter::new("q", "never", "");
        letter.delay = Duration::MAX;
        broker.send(letter).await.unwrap();
        broker.send(Letter::new("q", "now", "")).await.unwrap();
        let mut receive = Receive::new("q", Duration::MAX);
        (receive.max, receive.wait) = (u32::MAX, Duration::MAX);
        assert_eq!(broker.receive(receive).await.unwrap().len(), 1);
        let counts = broker.counts("q").await.unwrap();
        assert_eq!([counts.pending, counts.delayed, counts.in_flight], [0, 1, 1]);
    })
    .await;
}
