//! The Redis broker, on servers that each test starts.

mod lost_answers;

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::try_join_all;
use test_support::{RedisServer, require_program};
use tokio::time::timeout;
use wink_journal::RedisStore;
use wink_mailbox::{Mailbox, RedisBroker};
use wink_testkit::{check_broker, check_broker_sequences, check_fencing_sequences};

const HOUR: Duration = Duration::from_hours(1);
const MOMENT: Duration = Duration::from_millis(100);

/// The server that `start` gives, unless the machine has no Redis.
pub(crate) fn server(start: fn() -> std::io::Result<RedisServer>) -> Option<RedisServer> {
    require_program("redis-server").then(|| start().unwrap())
}

fn mailbox(url: &str) -> Mailbox<u32> {
    Mailbox::new(RedisBroker::open(url).unwrap(), "q").unwrap().with_lease(HOUR)
}

async fn pass_the_suites(server: &RedisServer) {
    let count = Cell::new(0);
    let store = || {
        count.set(count.get() + 1);
        RedisStore::open(&format!(
            "{}?prefix=case{}&durability=unchecked",
            server.url(),
            count.get()
        ))
        .unwrap()
    };
    server.command(&["CONFIG", "SET", "appendfsync", "no"]).unwrap();
    check_broker(async || RedisBroker::from(store())).await.unwrap();
    check_broker_sequences(async || RedisBroker::from(store()), 0..8).await.unwrap();
    let both = async || {
        let store = store();
        (RedisBroker::from(store.clone()), store)
    };
    check_fencing_sequences(both, 0..8).await.unwrap();
}

#[tokio::test]
async fn the_redis_broker_conforms_and_follows_the_model() {
    let Some(server) = server(RedisServer::start) else { return };
    pass_the_suites(&server).await;
}

#[tokio::test]
async fn the_redis_broker_conforms_and_follows_the_model_on_a_cluster() {
    let Some(cluster) = server(RedisServer::start_cluster) else { return };
    pass_the_suites(&cluster).await;
    assert!(cluster.command(&["DBSIZE"]).unwrap().iter().all(|keys| keys != "0"));
}

#[tokio::test]
async fn messages_leases_and_long_polls_outlast_a_killed_server() {
    for start in [RedisServer::start, RedisServer::start_cluster] {
        let Some(mut server) = server(start) else { return };
        let (sender, receiver) = (mailbox(server.url()), mailbox(server.url()));
        sender.send(&1).await.unwrap();
        sender.send(&2).id("late").delay(HOUR).await.unwrap();
        let leased = receiver.receive(9, HOUR).await.unwrap().remove(0);
        let mut poll = Box::pin(receiver.receive(9, HOUR));
        timeout(MOMENT, &mut poll).await.unwrap_err();

        server.restart().unwrap();
        timeout(MOMENT, &mut poll).await.unwrap_err();
        assert!(sender.wake("late").await.unwrap());
        let woken = poll.await.unwrap();
        assert_eq!(woken.iter().map(|it| *it.body()).collect::<Vec<_>>(), [2]);
        leased.ack().await.unwrap();
    }
}

#[tokio::test]
async fn competing_redis_handles_get_each_message_once_and_leave_no_key() {
    let Some(server) = server(RedisServer::start) else { return };
    let handles = [(); 3].map(|()| mailbox(server.url()));
    try_join_all((0..3000).map(|n| handles[0].send(&n).into_future())).await.unwrap();
    let receives = handles.iter().cycle().take(12).map(|it| it.receive(400, Duration::ZERO));
    let leased: Vec<_> = try_join_all(receives).await.unwrap().into_iter().flatten().collect();
    let mut bodies: Vec<_> = leased.iter().map(|it| *it.body()).collect();
    bodies.sort_unstable();
    assert!(bodies.into_iter().eq(0..3000));
    try_join_all(leased.into_iter().map(wink_mailbox::Delivery::ack)).await.unwrap();
    assert_eq!(server.command(&["KEYS", "*"]).unwrap(), ["wink:format"]);
}

#[tokio::test]
async fn a_full_server_refuses_sends_and_lets_its_queues_drain() {
    let Some(server) = server(RedisServer::start) else { return };
    let mailbox = mailbox(server.url());
    mailbox.send(&1).await.unwrap();
    server.command(&["CONFIG", "SET", "maxmemory", "1"]).unwrap();
    let error = mailbox.send(&2).await.unwrap_err().to_string();
    assert!(error.contains("out of memory"), "{error}");
    mailbox.receive(9, Duration::ZERO).await.unwrap().remove(0).ack().await.unwrap();
    assert_eq!(server.command(&["KEYS", "*"]).unwrap(), ["wink:format"]);
}
