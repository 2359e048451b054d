//! Only a server's silence ends an operation, however long the operation takes.

use std::sync::mpsc;
use std::time::Duration;

use futures_util::future::{Either, select};
use test_support::{PostgresServer, Replication};
use tokio::time::{advance, pause, resume, sleep};
use wink_core::Digest;
use wink_journal::{Epoch, Store};

use super::proxy::Proxy;
use super::{ask, assert_says, open, server, until_blocked, write};
use crate::{append, id, listed, released, with_blob};

/// Does `work` by a clock that goes at most twenty times as fast as the real one.
async fn hurried<T>(work: impl Future<Output = T>) -> T {
    pause();
    // The clock does not jump ahead by itself while a blocking task lives.
    let (_alive, ended) = mpsc::channel::<()>();
    tokio::task::spawn_blocking(move || ended.recv());
    let tick = async {
        loop {
            std::thread::sleep(Duration::from_millis(5));
            advance(Duration::from_millis(100)).await;
        }
    };
    let Either::Left((value, _)) = select(Box::pin(work), Box::pin(tick)).await;
    resume();
    value
}

#[tokio::test]
async fn an_answer_that_keeps_coming_is_waited_for_and_a_silence_is_not() {
    let Some(server) = server(PostgresServer::start) else { return };
    let proxy = Proxy::to(&server);
    let store = open(&proxy.url);
    let bytes = vec![7; 5 << 20];
    store.append(with_blob(append("a", Epoch::FIRST, 0), &bytes)).await.unwrap();
    proxy.slow_down();
    let blob = hurried(store.blob(&id("a"), Digest::of(&bytes))).await.unwrap().unwrap();
    assert!(*blob == bytes);
    let silent = hurried(store.link().read("SELECT pg_sleep(600)", &[])).await.unwrap_err();
    assert_says(&silent.to_string(), "has not answered for 30 seconds");
}

#[tokio::test]
async fn a_deletion_may_take_minutes() {
    let Some(server) = server(PostgresServer::start) else { return };
    let (store, other) = (open(server.url()), open(server.url()));
    store.append(released(append("a", Epoch::FIRST, 0))).await.unwrap();
    ask(&other, "pg_advisory_lock('runs'::regclass::integer, 0)").await;
    let delay = async {
        until_blocked(1, &other).await;
        hurried(async { sleep(Duration::from_secs(90)).await }).await;
        ask(&other, "pg_advisory_unlock_all()").await;
    };
    let run = id("a");
    tokio::join!(store.delete(&run), delay).0.unwrap();
    assert!(listed(&store).await.is_empty());
}

#[tokio::test]
async fn the_timeouts_and_the_isolation_of_a_role_are_overridden() {
    let Some(primary) = server(PostgresServer::start) else { return };
    let defaults =
        "ALTER ROLE wink SET statement_timeout = 300; ALTER ROLE wink SET lock_timeout = 1;
        ALTER ROLE wink SET default_transaction_isolation = serializable;
        SELECT 'ALTER ROLE wink SET transaction_timeout = 300' FROM pg_settings
        WHERE name = 'transaction_timeout' \\gexec";
    primary.sql(defaults).unwrap();
    let store = open(primary.url());
    write(&store, 0).await.unwrap();
    ask(&store, "pg_sleep(0.6)").await;
    assert_eq!(ask(&store, "current_setting('lock_timeout')").await, "0");
    let standby = primary.start_replica(Replication::Asynchronous).unwrap();
    assert_eq!(listed(&open(standby.url())).await, ["a"]);
}
