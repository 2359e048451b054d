//! A damaged SQLite file, and a full disk.

use std::fs;
use std::path::Path;

use rusqlite::Connection;
use wink_core::Digest;
use wink_journal::{Append, Claim, Epoch, Query, Read, SqliteStore, Store, StoreError};

use crate::{
    append, bodies, child, child_store, fork, id, listed, note, released, sqlite, with_blob,
};

#[tokio::test]
async fn a_missing_or_altered_record_is_named_and_harms_no_other_run() {
    for (harm, position, problem) in [
        ("DELETE FROM records", "= 0", "record 0 is missing"),
        ("DELETE FROM records", "= 2", "record 2 is missing"),
        ("DELETE FROM records", ">= 2", "record 2 or the end is missing"),
        ("DELETE FROM records", ">= 0", "record 0 or the end is missing"),
        ("UPDATE records SET body = '7'", "= 1", "record 1 has been altered"),
        ("UPDATE records SET body = '{'", "= 1", "record 1 has been altered"),
        ("UPDATE records SET body = NULL", "= 2", "record 2 has been altered"),
        ("UPDATE records SET kind = 'other'", "= 1", "record 1 has been altered"),
        ("UPDATE records SET version = -1", "= 1", "record 1 has been altered"),
    ] {
        let (_folder, path, store) = sqlite();
        store.append(append("sound", Epoch::FIRST, 0)).await.unwrap();
        let records = (0..3).map(note).collect();
        store.append(released(Append::new(id("a"), Epoch::FIRST, 0, records))).await.unwrap();
        store.append(fork("b", "a", 3)).await.unwrap();
        let sql = format!("{harm} WHERE position >> 32 = 2 AND position & 255 {position}");
        Connection::open(&path).unwrap().execute_batch(&sql).unwrap();

        let message = store.read(Read::new(id("a"))).await.unwrap_err().to_string();
        let expected = format!(
            "run `a` is damaged in the run store {}: {problem}; \
             delete the run, or restore the file from a backup",
            path.display()
        );
        assert_eq!(message, expected);
        let message = store.read(Read::new(id("b"))).await.unwrap_err().to_string();
        assert!(message.starts_with("run `b` is damaged"), "{message}");
        assert_eq!(bodies(&store, "sound").await, ["0"]);
        assert_eq!(listed(&store).await, ["b", "a", "sound"]);
        store.delete(&id("a")).await.unwrap();
    }
}

/// Fills the closed store at `path` with three runs of many pages, and gives its bytes.
async fn three_runs(path: &Path) -> Vec<u8> {
    let store = SqliteStore::open(path).unwrap();
    for run in ["a", "b", "c"] {
        let records = (0..100).map(|n| note(format!("{run}{n:03} ").repeat(40))).collect();
        let append = with_blob(Append::new(id(run), Epoch::FIRST, 0, records), run);
        store.append(released(append)).await.unwrap();
    }
    drop(store);
    fs::read(path).unwrap()
}

#[tokio::test]
async fn a_cut_or_garbled_file_never_gives_a_wrong_run() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.db");
    let sound = three_runs(&path).await;
    let expected = bodies(&SqliteStore::open(&path).unwrap(), "b").await;
    let mut errors = 0;
    let mut check = |error: StoreError| {
        let message = error.to_string();
        let is_clear = message.contains(path.to_str().unwrap()) && message.contains("backup");
        assert!(is_clear || error == StoreError::NotFound(id("b")), "{message}");
        errors += 1;
    };
    for at in (0..sound.len() - 64).step_by(2048) {
        let mut garbled = sound.clone();
        garbled[at..at + 64].fill(0xa5);
        for bytes in [&garbled, &sound[..at + 64]] {
            fs::write(&path, bytes).unwrap();
            let Ok(store) = SqliteStore::open(&path).map_err(&mut check) else { continue };
            _ = store.list(Query::default()).await.map_err(&mut check);
            _ = store.blob(&id("b"), Digest::of("b")).await.map_err(&mut check);
            if let Ok(records) = store.read(Read::new(id("b"))).await.map_err(&mut check) {
                assert!(records.iter().map(|record| record.body.get()).eq(&expected));
            }
        }
    }
    assert!(errors > sound.len() / 2048);
}

#[tokio::test]
async fn a_run_on_a_garbled_page_can_be_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.db");
    let mut bytes = three_runs(&path).await;
    let page = bytes.windows(4).position(|text| text == b"b050").unwrap() / 4096;
    bytes[page * 4096..][..4096].fill(0xa5);
    fs::write(&path, bytes).unwrap();

    let store = SqliteStore::open(&path).unwrap();
    let message = store.read(Read::new(id("b"))).await.unwrap_err().to_string();
    assert!(message.starts_with("run `b` is damaged"), "{message}");
    store.delete(&id("b")).await.unwrap();
    assert_eq!(listed(&store).await, ["c", "a"]);
    assert_eq!((bodies(&store, "a").await.len(), bodies(&store, "c").await.len()), (100, 100));
}

#[tokio::test]
async fn a_full_disk_is_named_and_the_store_works_again_once_there_is_room() {
    let Some(store) = child_store() else {
        let (_folder, path, store) = sqlite();
        // A limit on the size of files binds a whole process.
        let output = child("trap '' XFSZ; ulimit -f 1000", &path).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        return assert_eq!(bodies(&store, "after").await, ["0"]);
    };
    let mut seq = 0;
    let full = loop {
        match store.append(append("a", Epoch::FIRST, seq)).await {
            Ok(()) => seq += 1,
            Err(error) => break error.to_string(),
        }
    };
    let path = store.local_path().unwrap();
    assert!(full.contains(path.to_str().unwrap()) && full.contains("free some space"), "{full}");
    store.release(&id("a"), Epoch::FIRST);
    assert_eq!(bodies(&store, "a").await.len(), seq as usize);

    // It is the log that has reached the limit, so emptying it makes room.
    Connection::open(path).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let epoch = store.claim(Claim::new(id("a"))).await.unwrap();
    store.append(append("a", epoch, seq)).await.unwrap();
    store.append(append("after", Epoch::FIRST, 0)).await.unwrap();
}

#[tokio::test]
async fn a_lost_blob_or_parent_is_damage_and_not_a_shorter_run() {
    for (harm, problem) in [
        ("DELETE FROM blobs", "blob"),
        ("DELETE FROM runs WHERE id = 'a'", "the records that it shares are missing"),
        ("UPDATE runs SET base = key WHERE id = 'b'", "the records that it shares are missing"),
    ] {
        let (_folder, path, store) = sqlite();
        store.append(released(with_blob(append("a", Epoch::FIRST, 0), "x"))).await.unwrap();
        store.append(released(fork("b", "a", 1))).await.unwrap();
        Connection::open(&path).unwrap().execute_batch(harm).unwrap();

        let error = store.blob(&id("b"), Digest::of("x")).await.unwrap_err();
        assert!(matches!(&error, StoreError::Damaged(why) if why.contains(problem)), "{error}");
        wink_journal::export(&store, &id("b"), std::io::sink()).await.unwrap_err();
        store.delete(&id("b")).await.unwrap();
        assert!(!listed(&store).await.contains(&"b".to_owned()), "{harm}");
    }
}
