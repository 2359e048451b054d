//! An append returns only once nothing can lose it.

use test_support::{PostgresServer, Replication};
use wink_journal::{Epoch, PostgresStore, Store};

use super::{assert_says, open, server, write};
use crate::{append, bodies, synced};

const WAITING: &str = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'";

/// The `synchronous_commit` of a write's transaction.
async fn level(store: &PostgresStore) -> String {
    let call = "commit_durably()::text || current_setting('synchronous_commit')";
    store.link().write(call, &[]).await.unwrap()
}

#[tokio::test]
async fn a_server_that_can_lose_writes_is_refused_even_after_a_reload() {
    let Some(server) = server(PostgresServer::start) else { return };
    let store = open(server.url());
    let unchecked = open(&format!("{}?durability=unchecked", server.url()));
    write(&store, 0).await.unwrap();
    for (seq, setting) in (0..).zip(["fsync", "full_page_writes"]) {
        server.set(setting, "off").unwrap();
        assert_says(&write(&store, 1).await.unwrap_err(), &format!("set `{setting} = on`"));
        unchecked.append(append("b", Epoch::FIRST, seq)).await.unwrap();
        assert_eq!(bodies(&store, "a").await, ["0"]);
        server.set(setting, "on").unwrap();
    }
    write(&store, 1).await.unwrap();
}

#[tokio::test]
async fn synchronous_commit_is_raised_and_never_lowered() {
    let settings = ["synchronous_commit = off", "wal_writer_delay = 10s"];
    let Some(mut server) = server(|| PostgresServer::start_with(&settings)) else { return };
    let store = open(server.url());
    write(&store, 0).await.unwrap();
    write(&store, 1).await.unwrap();
    server.restart().unwrap();
    assert_eq!(bodies(&store, "a").await, ["0", "1"]);
    for (own, used) in [("local", "on"), ("remote_write", "on"), ("remote_apply", "remote_apply")] {
        server.set("synchronous_commit", own).unwrap();
        assert_eq!(level(&store).await, used);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_commit_whose_wait_for_the_standby_was_cut_is_waited_for_again() {
    let Some(mut server) = server(PostgresServer::start) else { return };
    let store = open(server.url());
    write(&store, 0).await.unwrap();
    server.require_absent_standby().unwrap();
    let writer = store.clone();
    let appending = tokio::spawn(async move { write(&writer, 1).await });
    for cut in ["pg_cancel_backend", "pg_terminate_backend", "restart"] {
        server.wait_until(&format!("EXISTS (SELECT {WAITING})")).unwrap();
        let pid = server.sql(&format!("SELECT pid {WAITING}")).unwrap();
        match cut {
            "restart" => server.restart().unwrap(),
            _ => drop(server.sql(&format!("SELECT {cut}({pid})")).unwrap()),
        }
        server.wait_until(&format!("EXISTS (SELECT {WAITING} AND pid <> {pid})")).unwrap();
        assert_eq!(server.sql("SELECT length FROM wink.runs").unwrap(), "2");
        assert!(!appending.is_finished(), "{cut}");
    }
    server.set("synchronous_standby_names", "").unwrap();
    appending.await.unwrap().unwrap();
    assert_eq!(bodies(&store, "a").await, ["0", "1"]);
}

#[tokio::test]
async fn a_synced_append_waits_for_an_asynchronous_standby() {
    let Some(mut primary) = server(PostgresServer::start) else { return };
    primary.sql("GRANT pg_read_all_stats TO wink").unwrap();
    let standby = primary.start_replica(Replication::Asynchronous).unwrap();
    let store = open(primary.url());
    synced(&store, "a", 0).await.unwrap();

    let both = async { (write(&store, 1).await, synced(&store, "a", 2).await) };
    let (plain, unconfirmed) = standby.stalled(both).await.unwrap();
    plain.unwrap();
    assert_says(&unconfirmed.unwrap_err(), "has not confirmed it");

    synced(&store, "a", 3).await.unwrap();
    primary.kill();
    standby.promote().unwrap();
    assert_eq!(bodies(&open(standby.url()), "a").await, ["0", "1", "2", "3"]);
}
