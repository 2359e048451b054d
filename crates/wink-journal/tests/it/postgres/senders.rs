//! Asynchronous standbys, as a role without `pg_read_all_stats` sees them.

use std::fs;
use std::process::Command;
use std::sync::Arc;

use test_support::{PostgresServer, Replication};
use wink_journal::{Epoch, PostgresStore, Store};

use super::{assert_says, open, server};
use crate::append;

/// Adds record `seq` to `run`, as the intent to make an external call is added.
async fn synced(store: &PostgresStore, run: &str, seq: u32) -> Result<(), String> {
    let mut append = append(run, Epoch::FIRST, seq);
    append.sync = true;
    store.append(append).await.map_err(|error| error.to_string())
}

/// Does `work` while `standby` receives nothing.
async fn stalled<T>(standby: &PostgresServer, work: impl Future<Output = T>) -> T {
    let receiver = standby.sql("SELECT pid FROM pg_stat_wal_receiver").unwrap();
    let receiver: u32 = receiver.parse().unwrap();
    let signal = |name| {
        let kill = format!("kill -{name} {receiver}");
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    };
    signal("STOP");
    let value = work.await;
    signal("CONT");
    value
}

#[tokio::test]
async fn without_the_grant_a_standby_is_waited_for_by_its_slot_or_warned_of() {
    let Some(primary) = server(PostgresServer::start) else { return };
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_writer(Arc::new(log.reopen().unwrap()));
    let _logging = tracing::subscriber::set_default(subscriber.finish());
    let log = || fs::read_to_string(log.path()).unwrap();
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
    let (unconfirmed, passed_over) = stalled(&standby, both).await;
    assert_says(&unconfirmed.unwrap_err(), "has not confirmed it");
    passed_over.unwrap();
    assert_eq!(warnings(), 2);
    synced(&knowing, "c", 2).await.unwrap();
}
