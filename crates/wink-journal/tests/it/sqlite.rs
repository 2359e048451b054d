use std::fs;

use rusqlite::Connection;
use wink_journal::{Epoch, SqliteStore, Store, StoreError};

use crate::{append, bodies, id, takeover};

#[tokio::test]
async fn connections_that_create_one_store_at_once_share_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/runs.db");
    let stores = std::thread::scope(|scope| {
        [(); 6]
            .map(|()| scope.spawn(|| SqliteStore::open(&path)))
            .map(|t| t.join().unwrap().unwrap())
    });
    stores[0].append(append("a", Epoch::FIRST, 0)).await.unwrap();
    stores[1].claim(takeover("a")).await.unwrap();
    assert_eq!(
        stores[0].append(append("a", Epoch::FIRST, 1)).await,
        Err(StoreError::Fenced(id("a")))
    );
    drop(stores);
    assert_eq!(bodies(&SqliteStore::open(&path).unwrap(), "a").await, ["0"]);
}

#[test]
fn a_file_that_is_not_a_readable_store_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let [text, foreign, newer] = ["text", "foreign", "newer"].map(|name| folder.path().join(name));
    fs::write(&text, "These are notes, not a database.").unwrap();
    Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE mail (body)").unwrap();
    drop(SqliteStore::open(&newer).unwrap());
    Connection::open(&newer).unwrap().pragma_update(None, "user_version", 2).unwrap();

    for (path, cause) in
        [(text, "not a database"), (foreign, "another program"), (newer, "version 2")]
    {
        let before = fs::read(&path).unwrap();
        let message = SqliteStore::open(&path).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains(path.to_str().unwrap()), "{message}");
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}
