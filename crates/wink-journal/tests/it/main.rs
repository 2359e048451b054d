//! Every store against the conformance suite, and what each does beyond it.
#![cfg(test)]

mod damage;
mod holds;
mod on_demand;
mod postgres;
mod redis;
mod space;
mod spend;
mod sqlite;
mod stores;
mod transfer;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::value::to_raw_value;
use tempfile::TempDir;
use wink_core::{Digest, RunId, Timestamp};
use wink_journal::{Append, Claim, Epoch, Query, Read, Record, SqliteStore, Store};

fn id(text: &str) -> RunId {
    text.parse().unwrap()
}

fn note(body: impl serde::Serialize) -> Record {
    Record::new("note", Timestamp::from_millis(7), to_raw_value(&body).unwrap())
}

/// An append of one record, whose body is `seq`.
fn append(run: &str, epoch: Epoch, seq: u32) -> Append {
    Append::new(id(run), epoch, seq, vec![note(seq)])
}

fn fork(run: &str, parent: &str, seq: u32) -> Append {
    let mut fork = append(run, Epoch::FIRST, seq);
    fork.parent = Some(id(parent));
    fork
}

fn with_blob(mut append: Append, bytes: impl AsRef<[u8]>) -> Append {
    append.blobs.push((Digest::of(&bytes), bytes.as_ref().into()));
    append
}

fn released(mut append: Append) -> Append {
    append.release = true;
    append
}

/// Adds record `seq` to `run`, as the intent to make an external call is added.
async fn synced(store: &dyn Store, run: &str, seq: u32) -> Result<(), String> {
    let mut append = append(run, Epoch::FIRST, seq);
    append.sync = true;
    store.append(append).await.map_err(|error| error.to_string())
}

fn takeover(run: &str) -> Claim {
    let mut claim = Claim::new(id(run));
    claim.take_over = true;
    claim
}

async fn bodies(store: &dyn Store, run: &str) -> Vec<String> {
    let records = store.read(Read::new(id(run))).await.unwrap();
    records.iter().map(|record| record.body.get().to_owned()).collect()
}

async fn listed(store: &dyn Store) -> Vec<String> {
    let listings = store.list(Query::default()).await.unwrap();
    listings.iter().map(|listing| listing.run.to_string()).collect()
}

fn sqlite() -> (TempDir, PathBuf, SqliteStore) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.db");
    let store = SqliteStore::open(&path).unwrap();
    (folder, path, store)
}

/// The calling test again, in a process of its own that begins with the shell commands `setup`.
/// There [`child_store`] gives `path`.
fn child(setup: &str, path: &Path) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{setup}\nexec \"$@\""), "sh"]).env("WINK_TEST_STORE", path);
    command.arg(std::env::current_exe().unwrap()).args(["--exact", "--nocapture"]);
    command.arg(std::thread::current().name().unwrap());
    command
}

fn child_store() -> Option<SqliteStore> {
    Some(SqliteStore::open(std::env::var_os("WINK_TEST_STORE")?).unwrap())
}
