//! How much room a SQLite store takes, and what deleting gives back.

use std::fs;
use std::path::Path;

use rusqlite::Connection;
use wink_journal::{Append, Epoch, Store};

use crate::{append, bodies, fork, id, note, released, sqlite, with_blob};

/// All the files of the store in `folder`, end to end.
fn contents(folder: &Path) -> Vec<u8> {
    let read = |name| fs::read(folder.join(name)).unwrap_or_default();
    ["runs.db", "runs.db-wal"].into_iter().flat_map(read).collect()
}

fn rows(path: &Path) -> [u32; 3] {
    ["runs", "records WHERE kind IS NOT NULL", "blobs"].map(|table| {
        let sql = format!("SELECT count(*) FROM {table}");
        Connection::open(path).unwrap().query_row(&sql, [], |row| row.get(0)).unwrap()
    })
}

#[tokio::test]
async fn a_run_of_small_records_takes_little_more_than_their_size() {
    let (folder, _, store) = sqlite();
    // What the empty tables take.
    let (empty, mut size) = (120_000, 0);
    for seq in 0..2000 {
        let mut record = note("x".repeat(100 + seq as usize * 37 % 150));
        (record.kind, size) = ("tool.finished".into(), size + record.body.get().len());
        store.append(Append::new(id("a"), Epoch::FIRST, seq, vec![record])).await.unwrap();
    }
    drop(store);
    let stored = contents(folder.path()).len();
    assert!(stored < empty + size * 13 / 10, "{stored} bytes for {size}");
}

#[tokio::test]
async fn forks_copy_nothing_and_deleting_keeps_only_what_they_need() {
    let (folder, path, store) = sqlite();
    for seq in 0..10 {
        let blob = seq.to_string().repeat(100_000);
        store.append(with_blob(append("a", Epoch::FIRST, seq), blob)).await.unwrap();
    }
    store.release(&id("a"), Epoch::FIRST);
    store.append(released(fork("b", "a", 6))).await.unwrap();
    store.append(released(fork("c", "b", 2))).await.unwrap();
    assert_eq!(rows(&path), [3, 12, 10]);

    for (run, left) in [("a", [3, 8, 6]), ("b", [2, 3, 2]), ("c", [0, 0, 0])] {
        store.delete(&id(run)).await.unwrap();
        assert_eq!(rows(&path), left);
        // Closing a file drops the locks that SQLite has on it, so this only asks for sizes.
        let size = |name| fs::metadata(folder.path().join(name)).unwrap().len();
        let size = size("runs.db") + size("runs.db-wal");
        assert!(size < u64::from(left[2]) * 105_000 + 120_000, "{size} bytes without `{run}`");
    }
}

#[tokio::test]
async fn deleted_runs_leave_no_text_in_the_file() {
    let (folder, _, store) = sqlite();
    let runs = ["keep0", "SECRET1", "keep2", "SECRET3", "SECRET4", "keep5"];
    let mut random = 1_usize;
    for seq in 0..300 {
        for run in runs {
            random = random * 48_271 % 0x7fff_ffff;
            let text = format!("{run} {seq} ").repeat(1 + random % 60);
            let mut append = Append::new(id(run), Epoch::FIRST, seq, vec![note(&text)]);
            append.summary = Some(note(&text).body);
            store.append(with_blob(append, text)).await.unwrap();
        }
    }
    for run in runs.into_iter().filter(|run| run.starts_with("SECRET")) {
        store.release(&id(run), Epoch::FIRST);
        store.delete(&id(run)).await.unwrap();
    }
    assert_eq!(bodies(&store, "keep2").await.len(), 300);
    let contents = contents(folder.path());
    let count = |word: &[u8]| contents.windows(word.len()).filter(|text| *text == word).count();
    assert_eq!((count(b"SECRET"), count(b"keep") > 0), (0, true));
}
