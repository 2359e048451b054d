//! Saving on demand.

use rusqlite::Connection;
use wink_core::Digest;
use wink_journal::{Claim, Epoch, MemoryStore, OnDemandStore, Query, Store, StoreError};

use crate::{append, bodies, fork, id, listed, note, released, sqlite, takeover, with_blob};

#[tokio::test]
async fn a_run_reaches_the_backing_store_only_when_it_is_saved() {
    let (_folder, _, backing) = sqlite();
    let (store, a) = (OnDemandStore::new(backing.clone()), id("a"));
    store.append(with_blob(append("a", Epoch::FIRST, 0), "first")).await.unwrap();
    store.append(append("unsaved", Epoch::FIRST, 0)).await.unwrap();
    assert_eq!(listed(&backing).await, [""; 0]);

    store.save(&a).await.unwrap();
    assert_eq!(backing.claim(Claim::new(a.clone())).await, Err(StoreError::Held(a.clone())));
    let mut last = released(with_blob(append("a", Epoch::FIRST, 1), "second"));
    last.summary = Some(note("done").body);
    store.append(last).await.unwrap();
    assert_eq!(bodies(&backing, "a").await, ["0"]);
    assert_eq!(listed(&store).await, ["unsaved", "a"]);
    assert!(store.list(Query::default()).await.unwrap()[1].summary.is_some());

    for _ in 0..2 {
        store.save(&a).await.unwrap();
    }
    assert_eq!(bodies(&backing, "a").await, ["0", "1"]);
    assert_eq!(backing.blobs(&a).await.unwrap().len(), 2);
    let [saved] = &backing.list(Query::default()).await.unwrap()[..] else { panic!() };
    assert!(saved.summary.is_some() && !saved.is_held);
    assert_eq!(store.save(&id("none")).await, Err(StoreError::NotFound(id("none"))));
}

#[tokio::test]
async fn a_backing_run_is_resumed_forked_and_deleted_through_it() {
    let (_folder, path, backing) = sqlite();
    let (store, a) = (OnDemandStore::new(backing.clone()), id("a"));
    backing.append(released(with_blob(append("a", Epoch::FIRST, 0), "x"))).await.unwrap();
    assert_eq!(bodies(&store, "a").await, ["0"]);
    assert_eq!(store.append(append("a", Epoch::FIRST, 0)).await, Err(StoreError::Exists(id("a"))));
    store.append(fork("shares", "a", 1)).await.unwrap();

    let epoch = store.claim(Claim::new(a.clone())).await.unwrap();
    store.append(released(append("a", epoch, 1))).await.unwrap();
    let epoch = store.claim(Claim::new(a.clone())).await.unwrap();
    store.append(released(append("a", epoch, 2))).await.unwrap();
    store.append(fork("ahead", "a", 3)).await.unwrap();
    for run in ["shares", "ahead"] {
        store.save(&id(run)).await.unwrap();
    }
    let count = "SELECT count(kind) FROM records";
    assert_eq!(Connection::open(path).unwrap().query_row(count, [], |row| row.get(0)), Ok(6));

    store.delete(&a).await.unwrap();
    assert_eq!(listed(&store).await, ["ahead", "shares"]);
    for (run, records) in [("shares", 2), ("ahead", 4)] {
        assert_eq!(bodies(&backing, run).await.len(), records);
        assert_eq!(backing.blobs(&id(run)).await, Ok(vec![Digest::of("x")]));
    }
    assert_eq!(backing.list(Query::default()).await.unwrap()[0].parent, Some(a));
}

#[tokio::test]
async fn a_fork_is_not_saved_onto_another_run_with_its_parents_id() {
    let backing = MemoryStore::new();
    let store = OnDemandStore::new(backing.clone());
    store.append(released(append("a", Epoch::FIRST, 0))).await.unwrap();
    store.append(fork("b", "a", 1)).await.unwrap();
    let mut other = append("a", Epoch::FIRST, 0);
    other.records[0] = note("other");
    backing.append(other).await.unwrap();

    store.save(&id("b")).await.unwrap();
    assert_eq!(bodies(&backing, "b").await, ["0", "1"]);
    assert_eq!(store.save(&id("a")).await, Err(StoreError::Exists(id("a"))));
    assert!(backing.list(Query::default()).await.unwrap()[1].is_held);
}

#[tokio::test]
async fn a_save_does_not_overwrite_another_writer() {
    let backing = MemoryStore::new();
    let (store, a) = (OnDemandStore::new(backing.clone()), id("a"));
    store.append(append("a", Epoch::FIRST, 0)).await.unwrap();
    let superseded = store.superseded(&a, Epoch::FIRST);
    store.save(&a).await.unwrap();
    let epoch = backing.claim(takeover("a")).await.unwrap();
    backing.append(released(append("a", epoch, 1))).await.unwrap();
    superseded.await;

    let epoch = store.claim(Claim::new(a.clone())).await.unwrap();
    store.append(released(append("a", epoch, 2))).await.unwrap();
    let mut theirs = released(append("a", backing.claim(takeover("a")).await.unwrap(), 2));
    theirs.records[0] = note(9);
    backing.append(theirs).await.unwrap();
    assert_eq!(store.save(&a).await, Err(StoreError::Fenced(a)));
    assert_eq!(bodies(&store, "a").await, ["0", "1", "2"]);
    assert_eq!(bodies(&backing, "a").await, ["0", "1", "9"]);
    assert!(!backing.list(Query::default()).await.unwrap()[0].is_held);
}

#[tokio::test]
async fn a_writer_that_has_not_claimed_a_backing_run_cannot_add_to_it() {
    let backing = MemoryStore::new();
    backing.append(append("a", Epoch::FIRST, 0)).await.unwrap();
    let store = OnDemandStore::new(backing.clone());
    assert_eq!(store.append(append("a", Epoch::FIRST, 1)).await, Err(StoreError::Fenced(id("a"))));
    assert_eq!(bodies(&store, "a").await, ["0"]);
}

#[tokio::test]
async fn a_deletion_that_the_backing_store_refuses_keeps_what_is_unsaved() {
    let backing = MemoryStore::new();
    let (store, a) = (OnDemandStore::new(backing.clone()), id("a"));
    store.append(append("a", Epoch::FIRST, 0)).await.unwrap();
    store.save(&a).await.unwrap();
    store.append(released(append("a", Epoch::FIRST, 1))).await.unwrap();

    let epoch = backing.claim(Claim::new(a.clone())).await.unwrap();
    assert_eq!(store.delete(&a).await, Err(StoreError::Held(a.clone())));
    backing.release(&a, epoch);
    store.save(&a).await.unwrap();
    assert_eq!(bodies(&backing, "a").await, ["0", "1"]);
}

#[test]
fn the_backing_file_is_named_so_that_runs_are_kept_from_it() {
    let (_folder, _, backing) = sqlite();
    let store = OnDemandStore::new(backing.clone());
    assert_eq!(store.local_path().unwrap(), backing.local_path().unwrap());
}
