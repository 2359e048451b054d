//! A synced append and the replicas, when the primary goes away.

use std::time::Duration;

use test_support::RedisServer;
use tokio::task::JoinHandle;
use tokio::time::sleep;
use wink_journal::RedisStore;

use super::{open, server};
use crate::{bodies, listed, synced};

fn spawn_synced(store: RedisStore, seq: u32) -> JoinHandle<Result<(), String>> {
    tokio::spawn(async move { synced(&store, "a", seq).await })
}

#[tokio::test(flavor = "multi_thread")]
async fn a_write_whose_connection_breaks_before_the_replica_has_it_fails() {
    let Some(mut primary) = server(RedisServer::start) else { return };
    let replica = primary.start_replica().unwrap();
    replica.command(&["CLIENT", "PAUSE", "60000"]).unwrap();
    let appending = spawn_synced(open(&primary), 0);
    let reader = open(&primary);
    while !appending.is_finished() && listed(&reader).await.is_empty() {}
    // Like a promoted replica, it then has no replica to wait for.
    primary.restart().unwrap();
    let error = appending.await.unwrap().unwrap_err();
    assert!(error.contains("confirmed"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_synced_append_that_begins_during_an_outage_goes_on_after_it() {
    let Some(mut primary) = server(RedisServer::start) else { return };
    let replica = primary.start_replica().unwrap();
    let store = open(&primary);
    synced(&store, "a", 0).await.unwrap();
    drop(replica);
    primary.kill();
    sleep(Duration::from_secs(1)).await;
    let appending = spawn_synced(store.clone(), 1);
    sleep(Duration::from_millis(100)).await;
    primary.restart().unwrap();
    appending.await.unwrap().unwrap();
    assert_eq!(bodies(&store, "a").await, ["0", "1"]);
}
