//! Holds on a SQLite store, across handles and processes.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use futures_util::FutureExt;
use rusqlite::Connection;
use wink_journal::{Claim, Epoch, Query, SqliteStore, Store, StoreError};

use crate::{append, bodies, child, child_store, id, listed, released, sqlite, takeover};

#[tokio::test]
async fn a_stopped_process_holds_its_run_and_a_killed_one_does_not() {
    if let Some(store) = child_store() {
        store.append(append("a", Epoch::FIRST, 0)).await.unwrap();
        println!("holding");
        _ = std::io::stdin().read_line(&mut String::new());
        return;
    }
    let (folder, path, store) = sqlite();
    let mut holder = child("", &path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(holder.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("holding")));
    let stop = format!("kill -STOP {}", holder.id());
    assert!(Command::new("sh").args(["-c", &stop]).status().unwrap().success());
    let while_stopped = store.claim(Claim::new(id("a"))).await;
    holder.kill().unwrap();
    holder.wait().unwrap();
    assert_eq!(while_stopped, Err(StoreError::Held(id("a"))));

    assert!(!store.list(Query::default()).await.unwrap()[0].is_held);
    let epoch = store.claim(Claim::new(id("a"))).await.unwrap();
    store.append(append("a", epoch, 1)).await.unwrap();
    assert_eq!(bodies(&store, "a").await, ["0", "1"]);
    drop(store);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[tokio::test]
async fn another_handle_is_refused_by_any_name_until_the_holder_is_dropped() {
    let (folder, path, holder) = sqlite();
    holder.append(append("a", Epoch::FIRST, 0)).await.unwrap();
    let link = folder.path().join("link.db");
    std::os::unix::fs::symlink(&path, &link).unwrap();
    let other = SqliteStore::open(&link).unwrap();
    other.release(&id("a"), Epoch::FIRST);
    listed(&other).await;

    // The answer does not wait for a write that is stuck.
    let stuck = Connection::open(&path).unwrap();
    stuck.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(other.claim(Claim::new(id("a"))).await, Err(StoreError::Held(id("a"))));
    assert_eq!(other.delete(&id("a")).await, Err(StoreError::Held(id("a"))));
    drop((stuck, holder));
    other.claim(Claim::new(id("a"))).await.unwrap();
}

#[tokio::test]
async fn a_handle_locks_one_file_and_only_once_it_holds_a_run() {
    let (folder, _, store) = sqlite();
    let live = folder.path().join("runs.db-live");
    store.append(released(append("a", Epoch::FIRST, 0))).await.unwrap();
    assert_eq!(bodies(&store, "a").await, ["0"]);
    assert_eq!(listed(&store).await, ["a"]);
    assert!(!live.exists());
    for run in ["b", "c", "d"] {
        store.append(append(run, Epoch::FIRST, 0)).await.unwrap();
    }
    assert_eq!(fs::read_dir(&live).unwrap().count(), 1);
}

#[tokio::test]
async fn a_release_follows_an_append_in_flight() {
    let (_folder, _, store) = sqlite();
    for run in (0..100).map(|n| format!("r{n}")) {
        _ = store.append(append(&run, Epoch::FIRST, 0)).now_or_never();
        store.release(&id(&run), Epoch::FIRST);
        store.claim(Claim::new(id(&run))).await.unwrap();
    }
}

#[tokio::test]
async fn a_stale_writer_cannot_touch_a_new_run_with_the_same_id() {
    let (_folder, path, stale) = sqlite();
    stale.append(append("a", Epoch::FIRST, 0)).await.unwrap();
    let superseded = stale.superseded(&id("a"), Epoch::FIRST);
    let other = SqliteStore::open(&path).unwrap();
    other.release(&id("a"), other.claim(takeover("a")).await.unwrap());
    other.delete(&id("a")).await.unwrap();
    other.append(append("a", Epoch::FIRST, 0)).await.unwrap();

    superseded.await;
    stale.release(&id("a"), Epoch::FIRST);
    assert_eq!(stale.append(append("a", Epoch::FIRST, 1)).await, Err(StoreError::Fenced(id("a"))));
    assert!(other.list(Query::default()).await.unwrap()[0].is_held);
}
