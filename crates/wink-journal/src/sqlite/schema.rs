//! The tables, and opening a file that has them.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, MAIN_DB, TransactionBehavior};

use super::fault::DbResult;
use super::fault::OperationError::Foreign;

/// `wink` in ASCII, which marks the file as ours.
const APPLICATION_ID: i32 = 0x7769_6e6b;
const FORMAT: i32 = 1;
/// How long to wait for another process's write.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// The length of the log at which a write on the store's thread makes a checkpoint.
pub(super) const CHECKPOINT_PAGES: i32 = 850;
/// A little over what the log reaches between checkpoints, so only a large write is cut back.
const LOG_BYTES: i32 = 4 << 20;

/// A record's `position` is `runs.key << 32 | seq`. That keeps a run's records together in the
/// table's own tree, so an append touches no index. After them comes an *end mark*, a row with
/// only a position. It shows a lost tail as a count in `runs` would, without a second page to write.
///
/// A run's first `start` records are those of its `base`. A row of `runs` without an id is what
/// forks still need of a deleted run.
const TABLES: &str = "
    CREATE TABLE runs (
        key INTEGER PRIMARY KEY,
        id TEXT UNIQUE,
        parent TEXT,
        base INTEGER,
        start INTEGER NOT NULL,
        epoch INTEGER NOT NULL,
        holder TEXT NOT NULL,
        held INTEGER NOT NULL,
        summary TEXT
    ) STRICT;
    CREATE INDEX runs_by_parent ON runs (parent) WHERE parent IS NOT NULL;
    CREATE INDEX runs_by_base ON runs (base, start) WHERE base IS NOT NULL;
    CREATE TABLE records (
        position INTEGER PRIMARY KEY,
        kind TEXT,
        version INTEGER,
        required INTEGER,
        at INTEGER,
        body TEXT,
        checksum INTEGER
    ) STRICT;
    CREATE TABLE blobs (digest BLOB PRIMARY KEY, bytes BLOB NOT NULL) STRICT;
    CREATE TABLE run_blobs (
        run INTEGER NOT NULL,
        digest BLOB NOT NULL,
        seq INTEGER NOT NULL,
        PRIMARY KEY (run, digest)
    ) STRICT, WITHOUT ROWID;
    CREATE INDEX run_blobs_by_digest ON run_blobs (digest);
    CREATE TABLE takeovers (count INTEGER NOT NULL) STRICT;
    INSERT INTO takeovers VALUES (0);
";

pub(super) fn open(path: &Path) -> DbResult<Connection> {
    let mut db = Connection::open(path)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    // Looking first leaves a file that is not ours exactly as it was.
    let is_new = is_empty(&db)?;
    db.pragma_update(None, "synchronous", "NORMAL")?;
    db.pragma_update(None, "secure_delete", "ON")?;
    db.pragma_update(None, "journal_size_limit", LOG_BYTES)?;
    db.set_prepared_statement_cache_capacity(96);
    if is_new {
        use_wal(&db)?;
    }
    // A read-only file of the first release is used as it is.
    if !has_queues(&db)? || !has_sums(&db)? && !db.is_readonly(MAIN_DB)? {
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if is_empty(&transaction)? {
            transaction.execute_batch(TABLES)?;
            transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
            transaction.pragma_update(None, "user_version", FORMAT)?;
        }
        if !has_queues(&transaction)? {
            transaction.execute_batch(include_str!("queues.sql"))?;
        }
        if !has_sums(&transaction)? {
            transaction.execute_batch(include_str!("spend.sql"))?;
        }
        transaction.commit()?;
    }
    Ok(db)
}

/// A file of this format may have runs alone.
fn has_queues(db: &Connection) -> rusqlite::Result<bool> {
    db.table_exists(None, "messages")
}

pub(super) fn has_sums(db: &Connection) -> rusqlite::Result<bool> {
    db.table_exists(None, "spend_totals")
}

/// Whether the database is still empty. One that is neither empty nor ours is an error.
fn is_empty(db: &Connection) -> DbResult<bool> {
    let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    match db.query_row(sql, [], |row| <(i32, i32, u32)>::try_from(row))? {
        (0, 0, 0) => Ok(true),
        (APPLICATION_ID, FORMAT, _) => Ok(false),
        (APPLICATION_ID, format, _) => {
            Err(Foreign(format!("it has format version {format}, which needs a newer wink")))
        }
        _ => Err(Foreign("it is another program's database; choose another path".into())),
    }
}

/// SQLite does not wait for the lock that this switch needs, so two processes that create a store
/// at once have to take turns here.
fn use_wal(db: &Connection) -> rusqlite::Result<()> {
    let started = Instant::now();
    loop {
        // The switch writes the first page, after which it is too late to ask for vacuuming. Preparing
        // that request is enough: running it would write and sync the page once more.
        let asked = db.prepare("PRAGMA auto_vacuum = INCREMENTAL").map(drop);
        match asked.and_then(|()| db.execute_batch("PRAGMA journal_mode = WAL")) {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && started.elapsed() < BUSY_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            result => return result,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_store_can_give_pages_back() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        drop(open(&path).unwrap());
        let db = Connection::open(path).unwrap();
        assert_eq!(db.pragma_query_value(None, "auto_vacuum", |row| row.get(0)), Ok(2));
    }
}
