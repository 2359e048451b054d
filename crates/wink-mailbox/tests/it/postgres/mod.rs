//! The PostgreSQL broker, on servers that each test starts.

mod costs;
mod lost_answers;

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use test_support::{PostgresServer, Replication, require_postgres};
use tokio::time::timeout;
use wink_journal::PostgresStore;
use wink_journal::postgres_link::Link;
use wink_mailbox::{Action, Broker, Letter, Mailbox, PostgresBroker, Receive, Settle};
use wink_testkit::{FakeClock, check_broker, check_broker_sequences, check_fencing_sequences};

const HOUR: Duration = Duration::from_hours(1);
const MOMENT: Duration = Duration::from_millis(100);

/// A new server, unless the machine has no PostgreSQL.
pub(crate) fn server() -> Option<PostgresServer> {
    require_postgres().then(|| PostgresServer::start().unwrap())
}

fn mailbox(url: &str) -> Mailbox<u32> {
    Mailbox::new(PostgresBroker::open(url).unwrap(), "q").unwrap().with_lease(HOUR)
}

/// Gives a store in a new schema each time.
fn stores(server: &PostgresServer) -> impl Fn() -> PostgresStore {
    let count = Cell::new(0);
    move || {
        count.set(count.get() + 1);
        PostgresStore::open(&format!("{}?schema=case{}", server.url(), count.get())).unwrap()
    }
}

#[tokio::test]
async fn the_postgres_broker_conforms_and_follows_the_model() {
    let Some(server) = server() else { return };
    let store = stores(&server);
    check_broker(async || PostgresBroker::from(store())).await.unwrap();
    check_broker_sequences(async || PostgresBroker::from(store()), 0..8).await.unwrap();
}

#[tokio::test]
async fn random_workers_are_fenced_in_postgres() {
    let Some(server) = server() else { return };
    let store = stores(&server);
    let both = async || {
        let store = store();
        (PostgresBroker::from(store.clone()), store)
    };
    check_fencing_sequences(both, 0..8).await.unwrap();
}

#[tokio::test]
async fn a_missing_synchronous_standby_costs_a_message_one_attempt_at_most() {
    let Some(mut server) = server() else { return };
    let url = server.url().to_owned();
    let broker = || PostgresBroker::open(&url).unwrap();
    broker().send(Letter::new("q", "m", "1")).await.unwrap();
    server.require_absent_standby().unwrap();
    let stuck = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
    for _ in 0..3 {
        // Each worker's commit waits until it is given up, and then holds on the primary.
        let (broker, lease) = (broker(), Duration::from_micros(1));
        let worker = tokio::spawn(async move { broker.receive(Receive::new("q", lease)).await });
        while server.sql(&format!("SELECT count(*) {stuck}")).unwrap() == "0" {
            assert!(!worker.is_finished(), "its commit did not wait");
            tokio::time::sleep(MOMENT).await;
        }
        worker.abort();
        worker.await.unwrap_err();
        server.sql(&format!("SELECT pg_terminate_backend(pid, 5000) {stuck}")).unwrap();
    }
    server.set("synchronous_standby_names", "").unwrap();
    let leased = broker().receive(Receive::new("q", HOUR)).await.unwrap();
    assert_eq!(leased[0].attempts, 2);
}

#[tokio::test]
async fn any_text_comes_back_from_postgres_as_it_was() {
    let Some(server) = server() else { return };
    let broker = PostgresBroker::open(server.url()).unwrap();
    let odd = "\0 %00 \\x00 '\" {,} é 🦀";
    let mut letter = Letter::new(odd, odd, odd);
    letter.reply_to = Some(odd.into());
    broker.send(letter).await.unwrap();
    let leased = broker.receive(Receive::new(odd, HOUR)).await.unwrap().remove(0);
    broker.settle(Settle::new(odd, &leased, Action::Bury(odd.into()))).await.unwrap();
    let dead = broker.find(odd, odd).await.unwrap().unwrap();
    assert_eq!([dead.id, dead.body, dead.reply_to.unwrap(), dead.error.unwrap()], [odd; 4]);
    assert_eq!(broker.queues().await.unwrap(), [odd]);
}

#[tokio::test]
async fn messages_leases_and_long_polls_outlast_a_crash_and_a_promotion() {
    let Some(mut primary) = server() else { return };
    let replica = primary.start_replica(Replication::Synchronous).unwrap();
    let url = primary.url_with(&replica);
    let sender = mailbox(&url);
    let receiver = mailbox(&url);
    for is_promoted in [false, true] {
        sender.send(&1).await.unwrap();
        sender.send(&2).id("late").delay(HOUR).await.unwrap();
        let leased = receiver.receive(9, HOUR).await.unwrap().remove(0);
        let mut poll = Box::pin(receiver.receive(9, HOUR));
        timeout(MOMENT, &mut poll).await.unwrap_err();

        if is_promoted {
            primary.kill();
            replica.promote().unwrap();
        } else {
            primary.restart().unwrap();
        }
        timeout(MOMENT, &mut poll).await.unwrap_err();
        assert!(sender.wake("late").await.unwrap());
        let woken = poll.await.unwrap().remove(0);
        assert_eq!(*woken.body(), 2);
        woken.ack().await.unwrap();
        leased.ack().await.unwrap();
    }
}

/// The clock stands still, so only a notification or a reconnection can end the wait.
#[tokio::test]
async fn a_receiver_is_woken_by_another_handle_and_after_it_reconnects() {
    let Some(mut server) = server() else { return };
    let clock = FakeClock::new();
    let [sender, receiver] = [(); 2].map(|()| {
        let broker = PostgresBroker::open(server.url()).unwrap().with_clock(clock.clone());
        Mailbox::<u32>::new(broker, "q").unwrap().with_lease(HOUR)
    });
    let send = async {
        clock.sleeping(1).await;
        sender.send(&1).await.unwrap();
    };
    assert_eq!(tokio::join!(receiver.receive(1, HOUR), send).0.unwrap().len(), 1);

    let send_unheard = async {
        clock.sleeping(1).await;
        server.restart().unwrap();
        let insert = "INSERT INTO wink.messages (id, queue, due, sent_at, body)";
        server.sql(&format!("{insert} VALUES ('a', 'q', 0, 0, '2')")).unwrap();
    };
    assert_eq!(*tokio::join!(receiver.receive(1, HOUR), send_unheard).0.unwrap()[0].body(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn competing_postgres_handles_get_each_message_once_and_count_them_all() {
    let Some(server) = server() else { return };
    let handles = [(); 4].map(|()| mailbox(server.url()));
    let work = async |at: u32| {
        let mailbox = &handles[at as usize];
        let mut bodies = Vec::new();
        for round in 0..50 {
            let first = (at * 50 + round) * 10;
            let sends = (first..first + 10).map(|n| mailbox.send(&n).into_future());
            try_join_all(sends).await.unwrap();
            for (n, it) in mailbox.receive(7, Duration::ZERO).await.unwrap().into_iter().enumerate()
            {
                if n == 0 {
                    it.nack(Duration::ZERO).await.unwrap();
                } else {
                    bodies.push(*it.body());
                    it.ack().await.unwrap();
                }
            }
        }
        bodies
    };
    let mut bodies = join_all((0..4).map(work)).await.concat();
    assert_eq!(handles[0].counts().await.unwrap().pending, 2000 - bodies.len() as u64);
    let receives = handles.iter().cycle().take(12).map(|it| it.receive(200, Duration::ZERO));
    let rest: Vec<_> = try_join_all(receives).await.unwrap().into_iter().flatten().collect();
    bodies.extend(rest.iter().map(|it| *it.body()));
    bodies.sort_unstable();
    assert!(bodies.into_iter().eq(0..2000));
    try_join_all(rest.into_iter().map(wink_mailbox::Delivery::ack)).await.unwrap();
    assert!(handles[0].counts().await.unwrap().is_drained());

    // A writer that is alone merges the tallies, and so leaves none behind.
    handles[0].send(&0).await.unwrap();
    handles[0].receive(1, Duration::ZERO).await.unwrap().remove(0).ack().await.unwrap();
    assert_eq!(server.sql("SELECT count(*) FROM wink.message_tallies").unwrap(), "0");
}

#[tokio::test(flavor = "multi_thread")]
async fn capacity_holds_among_senders_with_their_own_connections() {
    let Some(server) = server() else { return };
    let handles = [(); 8].map(|()| PostgresBroker::open(server.url()).unwrap());
    for round in 0..20 {
        let sends = handles.iter().enumerate().map(|(n, broker)| {
            let mut letter = Letter::new(format!("q{round}"), n.to_string(), "0");
            letter.capacity = Some(3);
            broker.send(letter)
        });
        assert_eq!(join_all(sends).await.into_iter().flatten().count(), 3);
    }
    assert_eq!(server.sql("SELECT count(*) FROM wink.messages").unwrap(), "60");
}

#[tokio::test]
async fn sends_and_settlements_that_arrive_together_share_a_commit() {
    let Some(server) = server() else { return };
    let mailbox = mailbox(server.url());
    let commits = || server.sql("SELECT count(DISTINCT xmin::text) FROM wink.messages").unwrap();
    try_join_all((0..100).map(|n| mailbox.send(&n).into_future())).await.unwrap();
    assert_eq!(commits(), "1");
    let leased = mailbox.receive(100, Duration::ZERO).await.unwrap();
    try_join_all(leased.into_iter().map(|it| it.nack(HOUR))).await.unwrap();
    assert_eq!(commits(), "1");
    assert_eq!(mailbox.counts().await.unwrap().delayed, 100);
}

#[tokio::test]
async fn a_locked_message_is_skipped_and_one_that_commits_late_is_found() {
    let Some(server) = server() else { return };
    let mailbox = mailbox(server.url());
    for body in 1..=3 {
        mailbox.send(&body).id(body.to_string()).await.unwrap();
    }
    let link = Link::open(server.url()).unwrap();
    let slow = link.run(|connection, _| async { Ok(connection) }).await.unwrap();
    for sql in [
        "BEGIN",
        "SELECT FROM messages WHERE id = '1' FOR UPDATE",
        "INSERT INTO messages (id, queue, due, sent_at, body) VALUES ('0', 'q', 0, 0, '0')",
    ] {
        slow.query(sql, &[]).await.unwrap();
    }
    let bodies = async || {
        let leased = mailbox.receive(9, Duration::ZERO).await.unwrap();
        leased.iter().map(|it| *it.body()).collect::<Vec<_>>()
    };
    assert_eq!(bodies().await, [2, 3]);
    slow.query("COMMIT", &[]).await.unwrap();
    assert_eq!(bodies().await, [0, 1]);
}

#[tokio::test]
async fn a_send_waits_for_an_asynchronous_standby_and_an_ack_does_not() {
    let Some(primary) = server() else { return };
    primary.sql("GRANT pg_read_all_stats TO wink").unwrap();
    let standby = primary.start_replica(Replication::Asynchronous).unwrap();
    let mailbox = mailbox(primary.url());
    mailbox.send(&1).await.unwrap();

    let ack = async { mailbox.receive(1, Duration::ZERO).await?.remove(0).ack().await };
    let both = async { (ack.await, mailbox.send(&2).await) };
    let (acked, sent) = standby.stalled(both).await.unwrap();
    acked.unwrap();
    assert!(sent.unwrap_err().to_string().contains("has not confirmed"));
}
