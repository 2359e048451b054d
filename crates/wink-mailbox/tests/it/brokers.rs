//! The brokers that need no server, against the suites of `wink-testkit`.

use std::sync::Arc;

use tempfile::TempDir;
use wink_journal::{MemoryStore, SqliteStore};
use wink_mailbox::{Broker, MemoryBroker, SqliteBroker};
use wink_testkit::{FakeClock, check_broker, check_broker_sequences, check_fencing_sequences};

/// Runs `test` on an empty broker of each kind, whose clock moves only when the test moves it.
pub(crate) async fn on_each_with_clock(test: impl AsyncFn(Arc<dyn Broker>, FakeClock)) {
    let folder = tempfile::tempdir().unwrap();
    let clock = FakeClock::new();
    println!("in memory");
    test(Arc::new(MemoryBroker::new().with_clock(clock.clone())), clock.clone()).await;
    println!("in SQLite");
    test(Arc::new(sqlite(&folder).with_clock(clock.clone())), clock.clone()).await;
    if let Some(server) = crate::postgres::server() {
        println!("in PostgreSQL");
        let broker = wink_mailbox::PostgresBroker::open(server.url()).unwrap();
        test(Arc::new(broker.with_clock(clock.clone())), clock.clone()).await;
    }
    if let Some(server) = crate::redis::server(test_support::RedisServer::start) {
        println!("in Redis");
        let broker = wink_mailbox::RedisBroker::open(server.url()).unwrap();
        test(Arc::new(broker.with_clock(clock.clone())), clock).await;
    }
}

pub(crate) async fn on_each(test: impl AsyncFn(Arc<dyn Broker>)) {
    on_each_with_clock(async |broker, _| test(broker).await).await;
}

/// A store in a new file under `folder`.
fn store(folder: &TempDir) -> SqliteStore {
    SqliteStore::open(tempfile::tempdir_in(folder).unwrap().keep().join("runs.db")).unwrap()
}

fn sqlite(folder: &TempDir) -> SqliteBroker {
    store(folder).into()
}

#[tokio::test]
async fn the_memory_broker_conforms() {
    check_broker(async || MemoryBroker::new()).await.unwrap();
}

#[tokio::test]
async fn the_sqlite_broker_conforms() {
    let folder = tempfile::tempdir().unwrap();
    check_broker(async || sqlite(&folder)).await.unwrap();
}

#[tokio::test]
async fn the_memory_broker_follows_the_model() {
    check_broker_sequences(async || MemoryBroker::new(), 0..50).await.unwrap();
}

#[tokio::test]
async fn the_sqlite_broker_follows_the_model() {
    let folder = tempfile::tempdir().unwrap();
    check_broker_sequences(async || sqlite(&folder), 0..8).await.unwrap();
}

#[tokio::test]
async fn random_workers_are_fenced_in_memory() {
    let open = async || (MemoryBroker::new(), MemoryStore::new());
    check_fencing_sequences(open, 0..50).await.unwrap();
}

#[tokio::test]
async fn random_workers_are_fenced_in_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    let open = async || {
        let store = store(&folder);
        (SqliteBroker::from(store.clone()), store)
    };
    check_fencing_sequences(open, 0..8).await.unwrap();
}
