//! Creating, migrating and refusing a schema.

use futures_util::future::{join_all, try_join_all};
use test_support::PostgresServer;
use wink_journal::postgres_link::STEPS;
use wink_journal::{Claim, Epoch, PostgresStore, Store, StoreError};

use super::{assert_says, open, refusal, server, write};
use crate::{append, bodies, id, listed};

const FORMAT: &str = "SELECT format FROM wink.wink_format";

/// The database as SQL, without the random key that `pg_dump` adds.
fn contents(server: &PostgresServer) -> Vec<String> {
    let dump = server.dump(&[]).unwrap();
    dump.lines().filter(|line| !line.contains("restrict ")).map(str::to_owned).collect()
}

#[tokio::test]
async fn many_handles_create_the_schema_at_once() {
    let Some(server) = server(PostgresServer::start) else { return };
    let stores: Vec<_> = (0..16).map(|_| open(server.url())).collect();
    let first =
        |(n, store): (usize, _)| Store::append(store, append(&format!("r{n}"), Epoch::FIRST, 0));
    try_join_all(stores.iter().enumerate().map(first)).await.unwrap();
    assert_eq!(listed(&stores[0]).await.len(), 16);
    assert_eq!(server.sql(FORMAT).unwrap(), STEPS.len().to_string());
    assert!(!std::fs::read_to_string(server.folder().join("log")).unwrap().contains("ERROR"));
    assert!(listed(&open(&format!("{}?schema=other", server.url()))).await.is_empty());
}

#[tokio::test]
async fn steps_are_taken_in_order_once_and_all_or_nothing() {
    let Some(server) = server(PostgresServer::start) else { return };
    write(&open(server.url()), 0).await.unwrap();
    let add: &[&str] = &["UPDATE runs SET epoch = epoch + 1"];
    let multiply: &[&str] = &["UPDATE runs SET epoch = epoch * 10"];
    let before = contents(&server);
    let broken = [STEPS, &[add, &["SELECT 1 / 0"]]].concat();
    let error = open(server.url()).link().migrate(&broken).await.unwrap_err();
    assert_says(&error.to_string(), "division by zero");
    assert_eq!(contents(&server), before);

    let steps = [STEPS, &[add, multiply]].concat();
    let stores: Vec<_> = (0..8).map(|_| open(server.url())).collect();
    try_join_all(stores.iter().map(|store| store.link().migrate(&steps))).await.unwrap();
    assert_eq!(server.sql("SELECT epoch FROM wink.runs").unwrap(), "20");
    assert_eq!(server.sql(FORMAT).unwrap(), steps.len().to_string());
}

#[tokio::test]
async fn a_newer_or_foreign_schema_is_refused_untouched() {
    let Some(server) = server(PostgresServer::start) else { return };
    let running = open(server.url());
    write(&running, 0).await.unwrap();
    server.sql("UPDATE wink.wink_format SET format = 99").unwrap();
    server.sql("CREATE SCHEMA teas AUTHORIZATION wink CREATE TABLE runs (name text)").unwrap();
    let before = contents(&server);

    let newer = format!("has format 99, and this wink reads {}: upgrade wink", STEPS.len());
    assert_says(&refusal(open(server.url())).await, &newer);
    assert_says(&write(&running, 1).await.unwrap_err(), &newer);
    let foreign = write(&open(&format!("{}?schema=teas", server.url())), 0).await.unwrap_err();
    assert_says(&foreign, "the schema `teas` belongs to another program");
    assert_eq!(contents(&server), before);
}

#[tokio::test]
async fn a_role_needs_only_to_own_an_empty_schema() {
    let Some(server) = server(PostgresServer::start) else { return };
    server.sql("CREATE ROLE guest LOGIN; CREATE ROLE reader LOGIN").unwrap();
    let url = &format!("{}?user=guest", server.url());
    assert_says(&refusal(open(url)).await, "make it the owner of wink's schema");
    server.sql("CREATE SCHEMA wink AUTHORIZATION guest").unwrap();
    let stores = [open(url), open(url), open(url)];
    join_all(stores.iter().map(|store| listed(store))).await;
    write(&stores[0], 0).await.unwrap();

    let rights =
        "GRANT USAGE ON SCHEMA wink TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA wink TO reader";
    server.sql(rights).unwrap();
    let reader = open(&format!("{}?user=reader", server.url()));
    assert_eq!(listed(&reader).await, ["a"]);
    assert_eq!(bodies(&reader, "a").await, ["0"]);
}

#[tokio::test]
async fn a_database_that_cannot_hold_all_text_is_refused() {
    let Some(server) = server(PostgresServer::start) else { return };
    server.sql("CREATE DATABASE old OWNER wink ENCODING 'LATIN1' TEMPLATE template0").unwrap();
    let error = refusal(open(&format!("{}?dbname=old", server.url()))).await;
    assert_says(&error, "encoding, LATIN1, cannot hold all text");
}

#[tokio::test]
async fn a_dump_restores_to_a_working_store() {
    let Some(server) = server(PostgresServer::start) else { return };
    write(&open(server.url()), 0).await.unwrap();
    let other = PostgresServer::start().unwrap();
    other.sql(&server.dump(&["--schema=wink"]).unwrap()).unwrap();
    let restored = open(other.url());
    restored.append(append("b", Epoch::FIRST, 0)).await.unwrap();
    assert_eq!(listed(&restored).await, ["b", "a"]);
    assert_eq!(bodies(&restored, "a").await, ["0"]);
}

#[tokio::test]
async fn an_existing_store_is_created_only_to_store_something_and_is_never_migrated() {
    let Some(server) = server(PostgresServer::start) else { return };
    let existing = || PostgresStore::open_existing(server.url()).unwrap();
    let (reader, writer) = (existing(), existing());
    let before = contents(&server);
    assert!(listed(&reader).await.is_empty());
    let missing = Err(StoreError::NotFound(id("a")));
    assert_eq!(reader.blobs(&id("a")).await.map(drop), missing);
    assert_eq!(reader.claim(Claim::new(id("a"))).await.map(drop), missing);
    assert_eq!(reader.delete(&id("a")).await, missing);
    assert_eq!(reader.link().write::<u64>("queue_purge('q')", &[]).await.unwrap(), 0);
    assert_eq!(contents(&server), before);

    write(&writer, 0).await.unwrap();
    assert_eq!(listed(&reader).await, ["a"]);

    server.sql("UPDATE wink.wink_format SET format = format - 1").unwrap();
    let before = contents(&server);
    assert_says(&refusal(existing()).await, "start a new one, which migrates the schema");
    assert_eq!(contents(&server), before);
}
