//! The tables, and opening a file that has them.

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

/// `wink` in ASCII, which marks the file as ours.
const APPLICATION_ID: i32 = 0x7769_6e6b;
const FORMAT: i32 = 1;
/// How long to wait for another process's write.
const PATIENCE: Duration = Duration::from_secs(30);

/// A record's `position` is `runs.key << 32 | seq`. That keeps a run's records together in the
/// table's own tree, so an append touches no index.
const TABLES: &str = "
    CREATE TABLE runs (
        key INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        epoch INTEGER NOT NULL,
        summary TEXT
    ) STRICT;
    CREATE TABLE records (
        position INTEGER PRIMARY KEY,
        kind TEXT NOT NULL,
        version INTEGER NOT NULL,
        required INTEGER NOT NULL,
        at INTEGER NOT NULL,
        body TEXT NOT NULL
    ) STRICT;
    CREATE TABLE blobs (digest BLOB PRIMARY KEY, bytes BLOB NOT NULL) STRICT;
    CREATE TABLE run_blobs (
        run INTEGER NOT NULL,
        digest BLOB NOT NULL,
        PRIMARY KEY (run, digest)
    ) STRICT, WITHOUT ROWID;
";

pub(super) fn open(path: &Path) -> Result<Connection, Box<dyn Error>> {
    let mut db = Connection::open(path)?;
    db.busy_timeout(PATIENCE)?;
    // Looking first leaves a file that is not ours exactly as it was.
    let is_new = is_empty(&db)?;
    db.pragma_update(None, "synchronous", "NORMAL")?;
    if is_new {
        use_wal(&db)?;
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if is_empty(&transaction)? {
            transaction.execute_batch(TABLES)?;
            transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
            transaction.pragma_update(None, "user_version", FORMAT)?;
        }
        transaction.commit()?;
    }
    Ok(db)
}

/// Whether the database is still empty. One that is neither empty nor ours is an error.
fn is_empty(db: &Connection) -> Result<bool, Box<dyn Error>> {
    let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    match db.query_row(sql, [], |row| <(i32, i32, u32)>::try_from(row))? {
        (0, 0, 0) => Ok(true),
        (APPLICATION_ID, FORMAT, _) => Ok(false),
        (APPLICATION_ID, format, _) => {
            Err(format!("it has format version {format}, which needs a newer wink").into())
        }
        _ => Err("it is another program's database; choose another path".into()),
    }
}

/// SQLite does not wait for the lock that this switch needs, so two processes that create a store
/// at once have to take turns here.
fn use_wal(db: &Connection) -> rusqlite::Result<()> {
    let started = Instant::now();
    loop {
        match db.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && started.elapsed() < PATIENCE =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            result => return result,
        }
    }
}
