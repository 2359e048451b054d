//! The PostgreSQL store, on servers that each test starts.

mod connecting;
mod durability;
mod faults;
mod holds;
mod keeping;
mod patience;
mod proxy;
mod scale;
mod schema;
mod senders;
mod tls;

use std::time::Duration;

use test_support::{PostgresServer, require_postgres};
use wink_journal::postgres_link::Link;
use wink_journal::{Epoch, PostgresStore, Query, Store};
use wink_testkit::{check_spend_store, check_store};

use crate::append;

const PATIENCE: Duration = Duration::from_mins(1);

/// The server that `start` gives, unless the machine has no PostgreSQL.
fn server(start: impl FnOnce() -> std::io::Result<PostgresServer>) -> Option<PostgresServer> {
    require_postgres().then(|| start().unwrap())
}

/// The store at `url`, with only these `variables`.
fn open_with(url: &str, variables: &[(&str, &str)]) -> PostgresStore {
    let find = |name: &str| Some(variables.iter().find(|it| it.0 == name)?.1.to_owned());
    PostgresStore::on(Link::open_with(url, &find).unwrap())
}

fn open(url: &str) -> PostgresStore {
    open_with(url, &[])
}

/// Why `store` cannot be read.
async fn refusal(store: PostgresStore) -> String {
    store.list(Query::default()).await.unwrap_err().to_string()
}

/// Adds record `seq` to the run `a`, in its first epoch.
async fn write(store: &PostgresStore, seq: u32) -> Result<(), String> {
    store.append(append("a", Epoch::FIRST, seq)).await.map_err(|error| error.to_string())
}

/// The value of an SQL expression, as text, in a session of `store`.
async fn ask(store: &PostgresStore, expression: &str) -> String {
    let rows = store.link().read(&format!("SELECT ({expression})::text"), &[]).await.unwrap();
    rows[0].get(0)
}

/// Waits until so many statements wait for a lock, and lets other tasks run meanwhile.
async fn until_blocked(count: u32, store: &PostgresStore) {
    let blocked = "SELECT count(*) FROM pg_locks WHERE NOT granted";
    let poll = async {
        while ask(store, blocked).await != count.to_string() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, poll).await.unwrap();
}

#[track_caller]
fn assert_says(error: &str, words: &str) {
    assert!(error.contains(words), "`{words}` is not in: {error}");
}

#[tokio::test]
async fn the_postgres_store_conforms() {
    let Some(server) = server(PostgresServer::start) else { return };
    let mut count = 0;
    let mut next = async || {
        count += 1;
        open(&format!("{}?schema=case{count}", server.url()))
    };
    check_store(&mut next).await.unwrap();
    check_spend_store(&mut next).await.unwrap();
}
