//! Holds on a PostgreSQL store, across handles, processes, restarts and failovers.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use test_support::{PostgresServer, Replication};
use tokio::time::{sleep, timeout};
use wink_journal::{Claim, Epoch, PostgresStore, Query, Store, StoreError};

use super::proxy::Proxy;
use super::{PATIENCE, open, server, write};
use crate::{append, bodies, child, id, released, takeover, with_blob};

/// Waits until the server has noticed that the holder of the only run came or went.
async fn until_held_is(wanted: bool, store: &PostgresStore) {
    let poll = async {
        while store.list(Query::default()).await.unwrap()[0].is_held != wanted {
            sleep(Duration::from_millis(10)).await;
        }
    };
    timeout(PATIENCE, poll).await.unwrap();
}

#[tokio::test]
async fn on_postgres_a_stopped_writer_holds_its_run_blocks_nobody_and_frees_it_by_dying() {
    if let Ok(url) = std::env::var("WINK_TEST_STORE") {
        let store = open(&url);
        for seq in 0.. {
            store.append(with_blob(append("a", Epoch::FIRST, seq), "shared")).await.unwrap();
            if seq == 20 {
                println!("writing");
            }
        }
    }
    let Some(server) = server(PostgresServer::start) else { return };
    let store = open(server.url());
    let mut writer = child("", server.url().as_ref()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(writer.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("writing")));
    let stop = format!("kill -STOP {}", writer.id());
    assert!(Command::new("sh").args(["-c", &stop]).status().unwrap().success());
    let no_locks = server.wait_until(
        "NOT EXISTS (SELECT FROM pg_stat_activity WHERE usename = 'wink' AND state <> 'idle')",
    );
    let while_stopped = store.claim(Claim::new(id("a"))).await;
    writer.kill().unwrap();
    writer.wait().unwrap();
    no_locks.unwrap();
    assert_eq!(while_stopped, Err(StoreError::Held(id("a"))));

    until_held_is(false, &store).await;
    let epoch = store.claim(Claim::new(id("a"))).await.unwrap();
    let length = bodies(&store, "a").await.len().try_into().unwrap();
    store.append(append("a", epoch, length)).await.unwrap();
}

#[tokio::test]
async fn a_postgres_writer_hears_of_a_takeover_and_is_fenced_for_good() {
    let Some(server) = server(PostgresServer::start) else { return };
    let (stale, other) = (open(server.url()), open(server.url()));
    let mut before_creation = stale.superseded(&id("a"), Epoch::FIRST);
    timeout(Duration::from_millis(50), &mut before_creation).await.unwrap_err();
    write(&stale, 0).await.unwrap();
    let mut superseded = stale.superseded(&id("a"), Epoch::FIRST);
    timeout(Duration::from_millis(50), &mut superseded).await.unwrap_err();
    assert_eq!(other.delete(&id("a")).await, Err(StoreError::Held(id("a"))));

    let epoch = other.claim(takeover("a")).await.unwrap();
    let late = stale.superseded(&id("a"), Epoch::FIRST);
    timeout(PATIENCE, join_all([before_creation, superseded, late])).await.unwrap();
    let fenced = Err(StoreError::Fenced(id("a")));
    assert_eq!(stale.append(append("a", Epoch::FIRST, 1)).await, fenced);

    // A new run of that id has the stale writer's epoch and length.
    other.release(&id("a"), epoch);
    other.delete(&id("a")).await.unwrap();
    write(&other, 0).await.unwrap();
    stale.release(&id("a"), Epoch::FIRST);
    assert_eq!(stale.append(append("a", Epoch::FIRST, 1)).await, fenced);
    assert!(other.list(Query::default()).await.unwrap()[0].is_held);
}

#[tokio::test]
async fn one_of_many_handles_wins_a_claim() {
    let Some(server) = server(PostgresServer::start) else { return };
    let stores: Vec<_> = (0..8).map(|_| open(server.url())).collect();
    stores[0].append(released(append("a", Epoch::FIRST, 0))).await.unwrap();
    let claims = join_all(stores.iter().map(|store| store.claim(Claim::new(id("a"))))).await;
    let held = Err(StoreError::Held(id("a")));
    assert_eq!(
        claims.into_iter().filter(|claim| *claim != held).collect::<Vec<_>>(),
        [Ok(Epoch(2))]
    );
}

#[tokio::test]
async fn appends_and_holds_outlast_a_crash_of_postgres() {
    let Some(mut server) = server(PostgresServer::start) else { return };
    let (holder, other) = (open(server.url()), open(server.url()));
    write(&holder, 0).await.unwrap();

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

#[tokio::test]
async fn appends_holds_and_takeovers_move_to_a_promoted_standby() {
    let Some(mut primary) = server(PostgresServer::start) else { return };
    let standby = primary.start_replica(Replication::Synchronous).unwrap();
    let holder = open(&standby.url_with(&primary));
    write(&holder, 0).await.unwrap();
    let mut superseded = holder.superseded(&id("a"), Epoch::FIRST);
    timeout(Duration::from_millis(50), &mut superseded).await.unwrap_err();

    primary.kill();
    let mut waiting = holder.append(append("a", Epoch::FIRST, 1));
    timeout(Duration::from_millis(1500), &mut waiting).await.unwrap_err();
    standby.promote().unwrap();
    waiting.await.unwrap();

    let other = open(&primary.url_with(&standby));
    assert_eq!(bodies(&other, "a").await, ["0", "1"]);
    until_held_is(true, &other).await;
    other.claim(takeover("a")).await.unwrap();
    timeout(PATIENCE, superseded).await.unwrap();
}

#[tokio::test]
async fn a_listener_hears_its_topic_and_is_woken_by_a_reconnection() {
    let Some(mut server) = server(PostgresServer::start) else { return };
    let store = open(server.url());
    write(&store, 0).await.unwrap();
    let mut listener = store.link().listen("tea");
    store.link().join("tea").await.unwrap();
    server.restart().unwrap();
    timeout(PATIENCE, listener.next()).await.unwrap();
    server.sql("SET search_path = wink; SELECT signal('coffee')").unwrap();
    timeout(Duration::from_millis(50), listener.next()).await.unwrap_err();
    server.sql("SET search_path = wink; SELECT signal('tea')").unwrap();
    timeout(PATIENCE, listener.next()).await.unwrap();
}

#[tokio::test]
async fn a_release_that_fails_is_repeated() {
    let Some(server) = server(PostgresServer::start) else { return };
    let store = open(server.url());
    write(&store, 0).await.unwrap();
    server.set("default_transaction_read_only", "on").unwrap();
    store.release(&id("a"), Epoch::FIRST);
    assert!(store.list(Query::default()).await.unwrap()[0].is_held);
    server.set("default_transaction_read_only", "off").unwrap();
    until_held_is(false, &store).await;
}

#[tokio::test]
async fn a_dropped_claim_is_withdrawn_and_an_earlier_hold_is_kept() {
    let Some(server) = server(PostgresServer::start) else { return };
    let store = open(server.url());
    store.append(released(append("a", Epoch::FIRST, 0))).await.unwrap();
    let claim = || store.claim(Claim::new(id("a")));
    assert!(claim().now_or_never().is_none());
    assert_eq!(claim().await, Ok(Epoch(3)));
    assert!(claim().now_or_never().is_none());
    assert_eq!(claim().await, Err(StoreError::Held(id("a"))));
    assert!(store.claim(takeover("a")).now_or_never().is_none());
    assert!(!store.list(Query::default()).await.unwrap()[0].is_held);
}

#[tokio::test]
async fn a_claim_that_took_effect_but_failed_is_withdrawn_before_the_next() {
    let Some(server) = server(PostgresServer::start) else { return };
    let proxy = Proxy::to(&server);
    let (store, other) = (open(&proxy.url), open(server.url()));
    store.append(append("first", Epoch::FIRST, 0)).await.unwrap();
    store.append(released(append("a", Epoch::FIRST, 0))).await.unwrap();
    // The retry is refused, and so is the first attempt to withdraw.
    let weaken = async { server.set("fsync", "off").unwrap() };
    proxy.lose(store.claim(Claim::new(id("a"))), weaken).await.unwrap_err();
    assert!(store.list(Query::default()).await.unwrap()[0].is_held);
    server.set("fsync", "on").unwrap();
    assert_eq!(store.claim(Claim::new(id("a"))).await, Ok(Epoch(3)));
    assert_eq!(other.claim(Claim::new(id("a"))).await, Err(StoreError::Held(id("a"))));
}
