//! Holds on a Redis store, across handles, processes and restarts.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use futures_util::FutureExt;
use test_support::RedisServer;
use tokio::time::{sleep, timeout};
use wink_journal::{Claim, Epoch, Query, RedisStore, Store, StoreError};

use super::{open, server};
use crate::{append, bodies, child, id, takeover};

const PATIENCE: Duration = Duration::from_mins(1);

/// Waits until the server has noticed that the holder of the only run came or went.
async fn until_held_is(wanted: bool, store: &RedisStore) {
    let poll = async {
        while store.list(Query::default()).await.unwrap()[0].is_held != wanted {
            sleep(Duration::from_millis(10)).await;
        }
    };
    timeout(PATIENCE, poll).await.unwrap();
}

#[tokio::test]
async fn on_redis_a_stopped_process_holds_its_run_and_a_killed_one_does_not() {
    if let Ok(url) = std::env::var("WINK_TEST_STORE") {
        let store = RedisStore::open(&url).unwrap();
        store.append(append("a", Epoch::FIRST, 0)).await.unwrap();
        println!("holding");
        _ = std::io::stdin().read_line(&mut String::new());
        return;
    }
    let Some(server) = server(RedisServer::start) else { return };
    let (store, mut holder) = (open(&server), child("", server.url().as_ref()));
    let mut holder = holder.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(holder.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("holding")));
    let stop = format!("kill -STOP {}", holder.id());
    assert!(Command::new("sh").args(["-c", &stop]).status().unwrap().success());
    let while_stopped = store.claim(Claim::new(id("a"))).await;
    holder.kill().unwrap();
    holder.wait().unwrap();
    assert_eq!(while_stopped, Err(StoreError::Held(id("a"))));

    until_held_is(false, &store).await;
    let epoch = store.claim(Claim::new(id("a"))).await.unwrap();
    store.append(append("a", epoch, 1)).await.unwrap();
    assert_eq!(bodies(&store, "a").await, ["0", "1"]);
}

#[tokio::test]
async fn a_redis_writer_hears_of_a_takeover_and_is_fenced_for_good() {
    for start in [RedisServer::start, RedisServer::start_cluster] {
        let Some(server) = server(start) else { return };
        let (stale, other) = (open(&server), open(&server));
        stale.append(append("a", Epoch::FIRST, 0)).await.unwrap();
        let mut superseded = stale.superseded(&id("a"), Epoch::FIRST);
        timeout(Duration::from_millis(50), &mut superseded).await.unwrap_err();
        assert_eq!(other.delete(&id("a")).await, Err(StoreError::Held(id("a"))));

        let epoch = other.claim(takeover("a")).await.unwrap();
        timeout(PATIENCE, superseded).await.unwrap();
        let fenced = Err(StoreError::Fenced(id("a")));
        assert_eq!(stale.append(append("a", Epoch::FIRST, 1)).await, fenced);

        // A new run of that id has the stale writer's epoch and length.
        other.release(&id("a"), epoch);
        other.delete(&id("a")).await.unwrap();
        other.append(append("a", Epoch::FIRST, 0)).await.unwrap();
        stale.release(&id("a"), Epoch::FIRST);
        assert_eq!(stale.append(append("a", Epoch::FIRST, 1)).await, fenced);
        assert!(other.list(Query::default()).await.unwrap()[0].is_held);
    }
}

#[tokio::test]
async fn appends_and_holds_outlast_a_killed_server() {
    for start in [RedisServer::start, RedisServer::start_cluster] {
        let Some(mut server) = server(start) else { return };
        let (holder, other) = (open(&server), open(&server));
        holder.append(append("a", Epoch::FIRST, 0)).await.unwrap();

        server.kill();
        let mut waiting = holder.append(append("a", Epoch::FIRST, 1));
        timeout(Duration::from_millis(100), &mut waiting).await.unwrap_err();
        server.restart().unwrap();
        waiting.await.unwrap();

        // This time the holder has nothing to say.
        server.restart().unwrap();
        until_held_is(true, &other).await;
        assert_eq!(bodies(&other, "a").await, ["0", "1"]);
        drop(holder);
        until_held_is(false, &other).await;
    }
}

#[tokio::test]
async fn a_server_that_stays_down_is_given_up_after_thirty_seconds() {
    let Some(mut server) = server(RedisServer::start) else { return };
    let store = open(&server);
    store.append(append("a", Epoch::FIRST, 0)).await.unwrap();
    server.kill();
    tokio::time::pause();
    let start = tokio::time::Instant::now();
    let error = store.append(append("a", Epoch::FIRST, 1)).await.unwrap_err().to_string();
    assert!(start.elapsed() >= Duration::from_secs(30));
    assert!(error.contains("cannot reach the server"), "{error}");

    tokio::time::resume();
    server.restart().unwrap();
    store.append(append("a", Epoch::FIRST, 1)).await.unwrap();
}

/// A run does not poll its watch for a takeover while it appends.
#[tokio::test]
async fn watches_that_are_not_polled_hold_up_no_append() {
    let Some(server) = server(RedisServer::start) else { return };
    let store = open(&server);
    store.append(append("a", Epoch::FIRST, 0)).await.unwrap();
    let mut watches: Vec<_> = (0..500).map(|_| store.superseded(&id("a"), Epoch::FIRST)).collect();
    for watch in &mut watches {
        assert!(tokio::task::unconstrained(watch).now_or_never().is_none());
    }
    // After 15 seconds a stuck connection would be replaced.
    let appended = timeout(Duration::from_secs(14), store.append(append("a", Epoch::FIRST, 1)));
    appended.await.unwrap().unwrap();
}
