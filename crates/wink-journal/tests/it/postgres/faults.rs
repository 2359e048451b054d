//! Lost answers, and servers that are down, full or read-only.

use std::fs;
use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;
use test_support::{PostgresServer, Replication};
use tokio::time::{sleep, timeout};
use wink_journal::postgres_link::STEPS;
use wink_journal::{Claim, Epoch, Query, Store, StoreError};

use super::proxy::Proxy;
use super::{ask, assert_says, open, open_with, refusal, server, until_blocked, write};
use crate::{append, bodies, id, listed, released, takeover, with_blob};

#[tokio::test]
async fn a_lost_answer_is_given_again_whatever_has_happened_since() {
    let Some(server) = server(PostgresServer::start) else { return };
    let proxy = Proxy::to(&server);
    let (store, other) = (open(&proxy.url), open(server.url()));
    store.append(append("first", Epoch::FIRST, 0)).await.unwrap();

    proxy.lose(write(&store, 0), async {}).await.unwrap();
    let take = async { assert_eq!(other.claim(takeover("a")).await, Ok(Epoch(2))) };
    proxy.lose(write(&store, 1), take).await.unwrap();
    assert_eq!(bodies(&other, "a").await, ["0", "1"]);

    other.append(released(append("a", Epoch(2), 2))).await.unwrap();
    assert_eq!(proxy.lose(store.claim(Claim::new(id("a"))), async {}).await, Ok(Epoch(3)));
    store.append(released(append("a", Epoch(3), 3))).await.unwrap();

    let reuse = async { other.append(released(append("a", Epoch::FIRST, 0))).await.unwrap() };
    proxy.lose(store.delete(&id("a")), reuse).await.unwrap();
    assert_eq!(bodies(&other, "a").await, ["0"]);
}

#[tokio::test]
async fn a_write_that_arrives_after_its_retry_is_undone() {
    let Some(server) = server(PostgresServer::start) else { return };
    let store = open(server.url());
    write(&store, 0).await.unwrap();
    let handle = store.link().handle();
    let late = format!(
        "SET search_path = wink; SET wink.handle = {handle}; SET wink.format = {};
         UPDATE runs SET held = false;
         SELECT remember(handle, slot, serial, delete_run('a')::text) FROM answers",
        STEPS.len()
    );
    assert_says(&server.sql(&late).unwrap_err().to_string(), "this write has been done");
    assert_eq!(listed(&store).await, ["a"]);
}

#[tokio::test]
async fn a_retry_that_finds_nothing_to_do_waits_for_the_first_attempt() {
    let Some(server) = server(PostgresServer::start) else { return };
    let proxy = Proxy::to(&server);
    let (store, other) = (open(&proxy.url), open(server.url()));
    write(&store, 0).await.unwrap();
    let slow_removal = "SET ROLE wink; CREATE TABLE wink.teas AS SELECT 'green' AS name;
        CREATE FUNCTION wink.take() RETURNS text LANGUAGE sql AS $$
            WITH taken AS (DELETE FROM wink.teas RETURNING name)
            SELECT name || pg_advisory_xact_lock(7)::text FROM taken $$";
    server.sql(slow_removal).unwrap();
    ask(&other, "pg_advisory_lock(7)").await;
    let interfere = async {
        until_blocked(1, &other).await;
        proxy.reconnect_to(&server);
        until_blocked(2, &other).await;
        ask(&other, "pg_advisory_unlock(7)").await;
    };
    let (taken, ()) = tokio::join!(store.link().write::<Option<String>>("take()", &[]), interfere);
    assert_eq!(taken.unwrap().as_deref(), Some("green"));
}

#[tokio::test]
async fn a_name_that_has_moved_to_a_standby_is_waited_for() {
    let Some(mut primary) = server(PostgresServer::start) else { return };
    let standby = primary.start_replica(Replication::Synchronous).unwrap();
    let proxy = Proxy::to(&primary);
    let store = open(&proxy.url);
    write(&store, 0).await.unwrap();
    primary.kill();
    proxy.reconnect_to(&standby);
    // The idle connections notice, so that no attempt is lost.
    sleep(Duration::from_millis(200)).await;
    let mut waiting = store.append(append("a", Epoch::FIRST, 1));
    timeout(Duration::from_millis(2500), &mut waiting).await.unwrap_err();
    standby.promote().unwrap();
    waiting.await.unwrap();
}

#[tokio::test]
async fn postgres_is_given_up_after_thirty_seconds_down() {
    let Some(mut server) = server(PostgresServer::start) else { return };
    let store = open(server.url());
    write(&store, 0).await.unwrap();
    server.kill();
    tokio::time::pause();
    let start = tokio::time::Instant::now();
    // No two of these can share a batch.
    for result in join_all((0..10).map(|_| write(&store, 1))).await {
        assert_says(&result.unwrap_err(), "cannot reach the server");
    }
    assert!((30..60).contains(&start.elapsed().as_secs()));

    tokio::time::resume();
    server.restart().unwrap();
    write(&store, 1).await.unwrap();
}

#[tokio::test]
async fn a_full_disk_refuses_only_the_append_that_needs_room() {
    let Some(mut server) =
        server(PostgresServer::start).filter(|_| Path::new("/dev/full").exists())
    else {
        return;
    };
    let store = open(server.url());
    write(&store, 0).await.unwrap();
    // The table of blobs is empty, and from now on the system refuses to extend its file.
    let file = server.sql("CHECKPOINT; SELECT pg_relation_filepath('wink.blobs')").unwrap();
    let file = server.folder().join("data").join(file);
    let kept = file.with_extension("kept");
    fs::rename(&file, &kept).unwrap();
    std::os::unix::fs::symlink("/dev/full", &file).unwrap();
    server.restart().unwrap();

    let large = || store.append(with_blob(append("a", Epoch::FIRST, 1), "tea"));
    let (full, other) = tokio::join!(large(), store.append(append("b", Epoch::FIRST, 0)));
    let Err(StoreError::Backend(error)) = full else { panic!("{full:?}") };
    assert_says(&error, "the server's disk is full");
    assert_says(&error, "No space left on device");
    other.unwrap();
    assert_eq!(bodies(&store, "a").await, ["0"]);

    fs::rename(&kept, &file).unwrap();
    server.restart().unwrap();
    large().await.unwrap();
    assert_eq!(bodies(&store, "a").await, ["0", "1"]);
}

#[tokio::test]
async fn a_read_only_server_is_read_and_refuses_writes_until_it_is_mended() {
    let Some(server) = server(PostgresServer::start) else { return };
    let store = open(server.url());
    write(&store, 0).await.unwrap();
    server.set("default_transaction_read_only", "on").unwrap();
    assert_says(&write(&store, 1).await.unwrap_err(), "the server is read-only");
    assert_eq!(bodies(&open(server.url()), "a").await, ["0"]);
    let strict = open_with(server.url(), &[("PGTARGETSESSIONATTRS", "read-write")]);
    assert_says(&refusal(strict).await, "the server is read-only");
    server.set("default_transaction_read_only", "off").unwrap();
    write(&store, 1).await.unwrap();
}

#[tokio::test]
async fn a_standby_is_read_and_is_chosen_only_if_asked_for() {
    let Some(primary) = server(PostgresServer::start) else { return };
    let writer = open(primary.url());
    write(&writer, 0).await.unwrap();
    let standby = primary.start_replica(Replication::Asynchronous).unwrap();
    let reader = open(standby.url());
    assert_eq!(bodies(&reader, "a").await, ["0"]);
    assert!(reader.list(Query::default()).await.unwrap()[0].is_held);
    for refused in [reader.claim(takeover("a")).await.map(drop), reader.delete(&id("a")).await] {
        let Err(StoreError::Misconfigured(error)) = refused else { panic!("{refused:?}") };
        assert_says(&error, "use the primary");
    }

    for url in [primary.url_with(&standby), standby.url_with(&primary)] {
        for target in ["any", "read-write", "primary", "read-only", "standby", "prefer-standby"] {
            let store = open(&format!("{url}?target_session_attrs={target}"));
            let wants_standby = target.ends_with("standby") || target == "read-only";
            assert_eq!(ask(&store, "pg_is_in_recovery()").await, wants_standby.to_string());
        }
    }
    let url = format!("{}?target_session_attrs=standby", primary.url());
    assert_says(&refusal(open(&url)).await, "not a standby");
}
