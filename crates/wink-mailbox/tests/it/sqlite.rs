//! Queues in a SQLite file, across handles and processes.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use futures_util::future::{join_all, join3};
use rusqlite::Connection;
use tempfile::TempDir;
use tokio::time::sleep;
use wink_journal::{Append, Epoch, SqliteStore, Store};
use wink_mailbox::{Broker, Letter, Mailbox, MailboxError, SqliteBroker};

const NOW: Duration = Duration::ZERO;
const HOUR: Duration = Duration::from_hours(1);

fn file() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.db");
    (folder, path)
}

/// The queue `name`, through a connection of its own.
fn open(path: &Path, name: &str) -> Mailbox<u32> {
    Mailbox::new(SqliteBroker::open(path).unwrap(), name).unwrap().with_lease(HOUR)
}

#[tokio::test]
async fn competing_processes_get_each_message_once() {
    const PROCESSES: u32 = 4;
    const MESSAGES: u32 = 200;
    if let Some(path) = std::env::var_os("WINK_TEST_STORE") {
        let [ready, work, done] = ["ready", "work", "done"].map(|name| open(path.as_ref(), name));
        ready.send(&0).await.unwrap();
        // Each process ends at the first `u32::MAX` that it gets.
        while let Some(job) = work.receive(1, Duration::from_mins(1)).await.unwrap().pop()
            && *job.body() != u32::MAX
        {
            assert_eq!(job.envelope().deliveries, 1);
            done.send(job.body()).await.unwrap();
            job.ack().await.unwrap();
        }
        return;
    }
    let (_folder, path) = file();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["--exact", "sqlite::competing_processes_get_each_message_once"])
        .stdout(Stdio::null());
    command.env("WINK_TEST_STORE", &path);
    let children: Vec<_> = (0..PROCESSES).map(|_| command.spawn().unwrap()).collect();
    let [ready, work, done] = ["ready", "work", "done"].map(|name| open(&path, name));
    for _ in 0..PROCESSES {
        assert_eq!(ready.receive(1, Duration::from_mins(1)).await.unwrap().len(), 1);
    }
    let bodies = (0..MESSAGES).chain((0..PROCESSES).map(|_| u32::MAX));
    for body in bodies {
        work.send(&body).await.unwrap();
    }
    for mut child in children {
        assert!(child.wait().unwrap().success());
    }
    let results = done.receive(1000, NOW).await.unwrap();
    let mut results: Vec<_> = results.iter().map(|it| *it.body()).collect();
    results.sort_unstable();
    assert_eq!(results, (0..MESSAGES).collect::<Vec<_>>());
}

#[tokio::test]
async fn competing_handles_keep_to_ids_and_capacity() {
    let (_folder, path) = file();
    let handles = [(); 4].map(|()| open(&path, "q").with_capacity(30));
    let copies = |id| handles.iter().map(move |it| it.send(&id).id(id.to_string()).into_future());
    let sent = join_all((0..50).flat_map(copies)).await;
    assert_eq!(sent.iter().flatten().filter(|sent| sent.is_new).count(), 30);
    let full = MailboxError::Full("q".into());
    assert!(sent.iter().filter_map(|it| it.as_ref().err()).all(|error| *error == full));
    let batches = join_all(handles.iter().map(|it| it.receive(10, NOW))).await;
    assert_eq!(batches.into_iter().map(|it| it.unwrap().len()).sum::<usize>(), 30);
}

#[tokio::test]
async fn leases_and_receipts_outlast_their_handle() {
    let (_folder, path) = file();
    let mut receipts = Vec::new();
    for _ in 0..3 {
        open(&path, "q").send(&7).id("a").await.unwrap();
        let leased = open(&path, "q").receive(1, NOW).await.unwrap().remove(0).envelope().clone();
        assert!(open(&path, "q").receive(1, NOW).await.unwrap().is_empty());
        let ack = wink_mailbox::Settle::new("q", &leased, wink_mailbox::Action::Ack);
        SqliteBroker::open(&path).unwrap().settle(ack).await.unwrap();
        assert!(!receipts.contains(&leased.receipt));
        receipts.push(leased.receipt);
    }
    let left = "SELECT (SELECT count(*) FROM bodies) + (SELECT count(*) FROM tallies)";
    assert_eq!(Connection::open(&path).unwrap().query_row(left, [], |row| row.get(0)), Ok(0));
}

#[tokio::test]
async fn an_idle_long_poll_needs_no_write_lock() {
    let (_folder, path) = file();
    let mailbox = open(&path, "q");
    mailbox.send(&7).delay(HOUR).await.unwrap();
    let stuck = Connection::open(&path).unwrap();
    stuck.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert!(mailbox.receive(1, Duration::from_millis(100)).await.unwrap().is_empty());
    assert_eq!(mailbox.counts().await.unwrap().delayed, 1);
}

#[tokio::test(start_paused = true)]
async fn a_receiver_sees_its_handles_sends_at_once_and_others_within_50_ms() {
    let (_folder, path) = file();
    let (mailbox, other) = (open(&path, "q"), open(&path, "q"));
    // While a blocking task runs, tokio's paused clock moves only when it is told to.
    let (_running, ended) = std::sync::mpsc::channel::<()>();
    let watchdog = tokio::task::spawn_blocking(move || ended.recv_timeout(Duration::from_mins(1)));
    for (sender, lag) in [(&mailbox, NOW), (&other, Duration::from_millis(50))] {
        let send = async {
            // Two turns of the receiver's thread, by when it has looked and begun to wait.
            for _ in 0..2 {
                mailbox.counts().await.unwrap();
                tokio::task::yield_now().await;
            }
            sender.send(&7).await.unwrap();
            tokio::time::advance(lag).await;
        };
        assert_eq!(tokio::join!(mailbox.receive(1, HOUR), send).0.unwrap().len(), 1);
        assert!(!watchdog.is_finished());
    }
}

#[tokio::test]
async fn a_failed_write_harms_no_other_in_its_group() {
    let (_folder, path) = file();
    let store = SqliteStore::open(&path).unwrap();
    let broker = SqliteBroker::from(store.clone());
    let trap = "CREATE TRIGGER trap BEFORE INSERT ON bodies WHEN new.body = 'bad'
                BEGIN SELECT RAISE(ABORT, 'trapped'); END; BEGIN IMMEDIATE";
    let gate = Connection::open(&path).unwrap();
    gate.execute_batch(trap).unwrap();
    // The first write waits at the gate, so that the rest arrive together.
    let first = async {
        let opened = async {
            sleep(Duration::from_millis(100)).await;
            gate.execute_batch("COMMIT").unwrap();
        };
        tokio::join!(broker.purge("other"), opened).0.unwrap();
    };
    let rest = async {
        sleep(Duration::from_millis(50)).await;
        let send = |id| broker.send(Letter::new("q", id, id));
        let append = Append::new("run".parse().unwrap(), Epoch::FIRST, 0, vec![record()]);
        join3(send("good"), store.append(append), send("bad")).await
    };
    let ((), (good, appended, bad)) = tokio::join!(first, rest);
    assert_eq!((good, appended), (Ok(true), Ok(())));
    let error = bad.unwrap_err().to_string();
    assert!(error.contains("trapped") && error.contains("runs.db"), "{error}");
    assert_eq!(broker.counts("q").await.unwrap().pending, 1);
}

fn record() -> wink_journal::Record {
    let body = serde_json::value::to_raw_value(&0).unwrap();
    wink_journal::Record::new("note", wink_core::Timestamp::default(), body)
}

#[test]
fn a_file_that_is_no_store_is_refused_by_name() {
    let (_folder, path) = file();
    std::fs::write(&path, "These are notes, not a database.").unwrap();
    let error = SqliteBroker::open(&path).unwrap_err().to_string();
    assert!(error.contains("runs.db") && error.contains("choose another path"), "{error}");
}

#[tokio::test]
async fn a_store_without_queues_gets_them() {
    let (_folder, path) = file();
    drop(SqliteStore::open(&path).unwrap());
    let strip = "DROP TABLE messages; DROP TABLE bodies; DROP TABLE serials; DROP TABLE tallies";
    Connection::open(&path).unwrap().execute_batch(strip).unwrap();
    assert!(open(&path, "q").send(&7).await.unwrap().is_new);
}
