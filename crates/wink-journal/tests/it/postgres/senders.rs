//! Which of those that follow the log are waited for.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use test_support::{PostgresServer, Replication};
use tracing::subscriber::DefaultGuard;

use super::{assert_says, open, server};
use crate::{listed, synced};

/// A server on which an archiver with `--status-interval=0` stays silent.
fn asking_for_no_reports() -> std::io::Result<PostgresServer> {
    PostgresServer::start_with(&["wal_sender_timeout = 0"])
}

/// Keeps this thread's log until the guard is dropped, and gives a way to read it.
fn capture_log() -> (DefaultGuard, impl Fn() -> String) {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_writer(Arc::new(log.reopen().unwrap()));
    let guard = tracing::subscriber::set_default(subscriber.finish());
    (guard, move || fs::read_to_string(log.path()).unwrap())
}

#[tokio::test]
async fn without_the_grant_a_standby_is_waited_for_by_its_slot_or_warned_of() {
    let Some(primary) = server(PostgresServer::start) else { return };
    let (_logging, log) = capture_log();
    let warnings = || log().matches("GRANT pg_read_all_stats TO").count();

    let store = open(primary.url());
    synced(&store, "a", 0).await.unwrap();
    let standby = primary.start_replica(Replication::Asynchronous).unwrap();
    synced(&open(&format!("{}?durability=unchecked", primary.url())), "b", 0).await.unwrap();
    assert_eq!(warnings(), 0);
    synced(&store, "a", 1).await.unwrap();
    synced(&store, "a", 2).await.unwrap();
    assert_eq!(warnings(), 1);
    assert_says(&log(), "cannot wait for `replica_1`");
    assert_says(&log(), "`synchronous_standby_names`");
    assert_says(&log(), "`durability=unchecked`");

    primary.sql("SELECT pg_create_physical_replication_slot('standby', true)").unwrap();
    standby.set("primary_slot_name", "standby").unwrap();
    primary.wait_until("(SELECT active FROM pg_replication_slots)").unwrap();
    primary
        .wait_until("(SELECT array_agg(state) = '{streaming}' FROM pg_stat_replication)")
        .unwrap();
    let (knowing, new) = (open(primary.url()), open(primary.url()));
    synced(&knowing, "c", 0).await.unwrap();
    assert_eq!(warnings(), 1);
    // For all that the new handle knows, the slot is an archiver's.
    let both = async { tokio::join!(synced(&knowing, "c", 1), synced(&new, "d", 0)) };
    let (unconfirmed, passed_over) = standby.stalled(both).await.unwrap();
    assert_says(&unconfirmed.unwrap_err(), "has not confirmed it");
    passed_over.unwrap();
    assert_eq!(warnings(), 2);
    synced(&knowing, "c", 2).await.unwrap();
}

#[tokio::test]
async fn a_receiver_that_has_yet_to_report_is_taken_for_a_standby() {
    let Some(primary) = server(asking_for_no_reports) else { return };
    primary.sql("GRANT pg_read_all_stats TO wink").unwrap();
    // The primary sees the same of a standby that has just connected, and is busy with its disk.
    let _silent = primary.start_archiver("new", &["--status-interval=0"]).unwrap();
    let unconfirmed = synced(&open(primary.url()), "a", 0).await;
    assert_says(&unconfirmed.unwrap_err(), "the standby `new` has not confirmed it");
}

#[tokio::test]
async fn an_archiver_is_known_by_its_name_or_by_its_report() {
    let Some(primary) = server(PostgresServer::start) else { return };
    let (_logging, log) = capture_log();
    primary.sql("SELECT pg_create_physical_replication_slot('barman', true)").unwrap();
    let options = ["--slot=barman", "--status-interval=0"];
    let _barman = primary.start_archiver("barman_receive_wal", &options).unwrap();
    synced(&open(primary.url()), "a", 0).await.unwrap();
    assert_eq!(log(), "");

    primary.sql("GRANT pg_read_all_stats TO wink").unwrap();
    let _other = primary.start_archiver("other", &[]).unwrap();
    primary.sql("SELECT pg_create_physical_replication_slot('walg', true)").unwrap();
    let _wal_g = primary.start_archiver("any", &["--slot=walg", "--status-interval=0"]).unwrap();
    synced(&open(primary.url()), "b", 0).await.unwrap();
    assert_eq!(log(), "");
}

#[tokio::test]
async fn without_the_grant_a_slot_that_has_no_position_yet_is_waited_for() {
    let Some(primary) = server(asking_for_no_reports) else { return };
    primary.sql("SELECT pg_create_physical_replication_slot('new')").unwrap();
    let silent = primary.start_archiver("new", &["--slot=new", "--status-interval=0"]).unwrap();
    let (_logging, log) = capture_log();
    let store = open(primary.url());
    let leave = async {
        while listed(&store).await.is_empty() {}
        tokio::time::sleep(Duration::from_millis(200)).await;
        drop(silent);
        Ok(())
    };
    tokio::try_join!(synced(&store, "a", 0), leave).unwrap();
    assert_eq!(log(), "", "it was passed over");
}
