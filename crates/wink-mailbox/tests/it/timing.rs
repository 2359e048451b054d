//! Leases, delays and long polls, on a clock that the tests move.

use std::time::Duration;

use futures_util::FutureExt;
use wink_mailbox::{Delivery, Letter, Mailbox, MailboxError, Receive, State};
use wink_testkit::FakeClock;

use crate::brokers::{on_each, on_each_with_clock};

const MINUTE: Duration = Duration::from_mins(1);
const HOUR: Duration = Duration::from_hours(1);
const TICK: Duration = Duration::from_millis(1);

async fn next(mailbox: &Mailbox<u32>) -> Delivery<u32> {
    mailbox.receive(1, HOUR).await.unwrap().remove(0)
}

/// Does `change` once a receiver is waiting, and gives what that receiver gets.
async fn while_waiting(
    mailbox: &Mailbox<u32>,
    clock: &FakeClock,
    change: impl Future<Output = ()>,
) -> Delivery<u32> {
    tokio::join!(next(mailbox), clock.sleeping(1).then(|()| change)).0
}

#[tokio::test]
async fn a_lease_ends_and_its_message_goes_to_a_waiting_receiver() {
    on_each_with_clock(async |broker, clock| {
        let mailbox = Mailbox::new(broker, "q").unwrap().with_lease(MINUTE);
        mailbox.send(&7).await.unwrap();
        let first = next(&mailbox).await;
        let second = while_waiting(&mailbox, &clock, async { clock.advance(MINUTE + TICK) }).await;
        assert_eq!((*second.body(), second.envelope().deliveries), (7, 2));
        assert!(matches!(first.ack().await, Err(MailboxError::LeaseLost(_))));
        second.ack().await.unwrap();
    })
    .await;
}

#[tokio::test]
async fn each_kind_of_delay_ends_no_sooner_than_asked() {
    on_each_with_clock(async |broker, clock| {
        let mailbox = Mailbox::new(broker, "q").unwrap().with_lease(HOUR);
        mailbox.send(&7).delay(MINUTE).await.unwrap();
        for round in 0..5 {
            clock.advance(MINUTE.saturating_sub(TICK));
            assert!(mailbox.receive(1, Duration::ZERO).await.unwrap().is_empty(), "{round}");
            clock.advance(2 * TICK);
            let delivery = mailbox.receive(1, Duration::ZERO).await.unwrap().remove(0);
            match round {
                0 => delivery.nack(MINUTE).await.unwrap(),
                1 => delivery.release(MINUTE).await.unwrap(),
                2 => delivery.park(MINUTE).await.unwrap(),
                _ => delivery.extend(MINUTE).await.unwrap(),
            }
        }
    })
    .await;
}

#[tokio::test]
async fn what_has_run_out_is_pending_and_comes_in_the_order_that_it_did() {
    on_each_with_clock(async |broker, clock| {
        let mailbox = Mailbox::new(broker, "q").unwrap().with_lease(HOUR);
        for body in 0..3 {
            mailbox.send(&body).id(body.to_string()).await.unwrap();
        }
        let (a, b, c) = (next(&mailbox).await, next(&mailbox).await, next(&mailbox).await);
        c.extend(MINUTE).await.unwrap();
        b.park(MINUTE).await.unwrap();
        a.nack(MINUTE).await.unwrap();
        assert_eq!(mailbox.parked().await.unwrap(), ["1"]);
        clock.advance(2 * MINUTE);
        mailbox.send(&3).await.unwrap();
        let counts = mailbox.counts().await.unwrap();
        assert_eq!([counts.pending, counts.delayed + counts.in_flight + counts.parked], [4, 0]);
        assert_eq!(mailbox.find("1").await.unwrap().unwrap().state, State::Pending);
        assert!(mailbox.parked().await.unwrap().is_empty() && mailbox.wake("1").await.unwrap());
        c.extend(Duration::ZERO).await.unwrap();
        let all = mailbox.receive(9, Duration::ZERO).await.unwrap();
        assert_eq!(all.iter().map(|it| *it.body()).collect::<Vec<_>>(), [1, 0, 3, 2]);
    })
    .await;
}

#[tokio::test]
async fn a_long_poll_ends_empty_or_at_a_send_a_wake_or_a_redrive() {
    on_each_with_clock(async |broker, clock| {
        let mailbox = Mailbox::new(broker, "q").unwrap().with_lease(HOUR);
        let timed_out = clock.sleeping(1).map(|()| clock.advance(MINUTE));
        assert!(tokio::join!(mailbox.receive(1, MINUTE), timed_out).0.unwrap().is_empty());

        let send = async { assert!(mailbox.send(&7).id("a").await.unwrap().is_new) };
        while_waiting(&mailbox, &clock, send).await.park(HOUR).await.unwrap();
        let wake = async { assert!(mailbox.wake("a").await.unwrap()) };
        while_waiting(&mailbox, &clock, wake).await.bury("no").await.unwrap();
        let redrive = async { assert!(mailbox.redrive("a").await.unwrap()) };
        while_waiting(&mailbox, &clock, redrive).await.ack().await.unwrap();
    })
    .await;
}

#[tokio::test]
async fn a_dropped_long_poll_loses_nothing() {
    on_each_with_clock(async |broker, clock| {
        let mailbox = Mailbox::new(broker, "q").unwrap().with_lease(MINUTE);
        tokio::select! {
            received = mailbox.receive(1, HOUR) => panic!("{received:?}"),
            () = clock.sleeping(1) => {}
        }
        mailbox.send(&7).await.unwrap();
        // It may have leased the message before it was dropped.
        _ = mailbox.receive(1, HOUR).now_or_never();
        mailbox.counts().await.unwrap();
        let passing = async {
            loop {
                clock.sleeping(1).await;
                clock.advance(MINUTE);
                tokio::task::yield_now().await;
            }
        };
        tokio::select! {
            delivery = next(&mailbox) => assert_eq!(*delivery.body(), 7),
            () = passing => {}
        }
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
