//! The sums of a SQLite store across handles and releases, and those of a store that saves on demand.

use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use rusqlite::Connection;
use tempfile::TempDir;
use wink_core::{Day, Timestamp};
use wink_journal::{Append, Claim, Epoch, Heading, OnDemandStore, Query, Reservation};
use wink_journal::{Spend, SpendCount, SpendEntry, SpendQuery, SqliteStore, Store};

use crate::{append, id, listed, released, sqlite};

const AGENT: &str = "t/a";

fn entry(records: u32, cost: u64) -> SpendEntry {
    let mut spend = Spend::default();
    spend.cost = cost;
    SpendEntry::new(AGENT.to_owned(), Day(1), Timestamp::default(), records, spend)
}

/// `append`, after which its run has cost `cost`.
pub(crate) fn costing(mut append: Append, cost: u64) -> Append {
    append.spend = vec![entry(append.seq + 1, cost)];
    append
}

pub(crate) async fn spent(store: &dyn Store) -> u64 {
    let totals = store.spend().unwrap().totals(SpendQuery::new(Day(1)..=Day(1))).await.unwrap();
    totals.iter().map(|total| total.spend.cost).sum()
}

pub(crate) async fn uncounted(store: &dyn Store) -> Vec<String> {
    let mut runs = store.spend().unwrap().uncounted(u32::MAX).await.unwrap();
    runs.sort();
    runs.iter().map(ToString::to_string).collect()
}

/// Counts the first `records` of `run`, which cost 1 each.
pub(crate) async fn count(store: &dyn Store, run: &str, records: u32) {
    let mut count = SpendCount::new(id(run));
    count.entries = vec![entry(records, records.into())];
    store.spend().unwrap().count(count).await.unwrap();
}

/// Whether `run` is granted `amount` of 100.
pub(crate) async fn is_granted(store: &dyn Store, run: &str, amount: u64) -> bool {
    let mut wanted = Reservation::release(AGENT.to_owned(), Day(1), id(run));
    wanted.amount = amount;
    wanted.limit = Some(100);
    store.spend().unwrap().reserve(wanted).await.unwrap().is_granted
}

/// How many of 40 runs, spread over `stores`, are granted 7 of 100 at once.
pub(crate) async fn race(stores: &[impl Store]) -> usize {
    let ask = async |(number, store)| is_granted(store, &format!("r{number}"), 7).await;
    let asked = stores.iter().map(|store| store as &dyn Store).cycle().enumerate().take(40);
    join_all(asked.map(ask)).await.into_iter().filter(|is_granted| *is_granted).count()
}

fn headed(run: &str, agent: &str, millis: u64) -> Append {
    let mut first = released(append(run, Epoch::FIRST, 0));
    first.heading = Some(Heading::new(agent.to_owned(), Timestamp::from_millis(millis)));
    first
}

async fn found(store: &dyn Store, ask: impl FnOnce(&mut Query)) -> Vec<String> {
    let mut query = Query::default();
    ask(&mut query);
    store.list(query).await.unwrap().iter().map(|listing| listing.run.to_string()).collect()
}

fn of_agent(query: &mut Query) {
    query.agent = Some(AGENT.to_owned());
}

/// A copy of a store that the first release wrote.
fn golden() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.db");
    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/golden/1/wink/runs.db");
    std::fs::copy(golden, &path).unwrap();
    (folder, path)
}

#[tokio::test]
async fn reservations_are_atomic_across_the_handles_of_a_file() {
    let (_folder, path, _) = sqlite();
    assert_eq!(race(&[(); 4].map(|()| SqliteStore::open(&path).unwrap())).await, 14);
}

#[tokio::test]
async fn the_runs_of_a_file_without_sums_are_uncounted_and_its_format_stays() {
    let (_folder, path) = golden();
    let store = SqliteStore::open(&path).unwrap();
    let mut all = listed(&store).await;
    assert!(all.len() > 3);
    assert_eq!(found(&store, of_agent).await, all);
    all.sort();
    assert_eq!(uncounted(&store).await, all);
    for run in all {
        store.spend().unwrap().count(SpendCount::new(id(&run))).await.unwrap();
    }
    assert_eq!(uncounted(&SqliteStore::open(&path).unwrap()).await, [""; 0]);
    let file = Connection::open(path).unwrap();
    assert_eq!(file.pragma_query_value(None, "user_version", |row| row.get(0)), Ok(1));
}

#[tokio::test]
async fn a_read_only_file_without_sums_is_listed_untouched() {
    let (_folder, path) = golden();
    // Permissions do not stop root, but SQLite also never writes a file of an unknown write version.
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[18] = 3;
    std::fs::write(&path, &bytes).unwrap();
    let store = SqliteStore::open(&path).unwrap();
    assert!(listed(&store).await.len() > 3);
    assert_eq!(found(&store, of_agent).await, listed(&store).await);
    assert!(store.spend().is_none());
    drop(store);
    assert!(std::fs::read(&path).unwrap() == bytes);
}

#[tokio::test]
async fn what_the_first_release_adds_to_a_file_is_uncounted() {
    let (_folder, path, store) = sqlite();
    let release = Connection::open(path).unwrap();
    let write = |sql: &str| release.execute_batch(sql).unwrap();
    let grow = |to: u32| write(&format!("REPLACE INTO records (position) VALUES (1 << 32 | {to})"));
    write("INSERT INTO runs VALUES (NULL, 'a', NULL, NULL, 0, 1, '0123456789abcdef', 1, NULL)");
    for length in [1, 2] {
        grow(length);
        assert_eq!(uncounted(&store).await, ["a"]);
        count(&store, "a", length).await;
        assert_eq!(uncounted(&store).await, [""; 0]);
    }
    // It ends while it is being counted.
    grow(3);
    write("UPDATE runs SET held = 0");
    count(&store, "a", 2).await;
    assert_eq!(uncounted(&store).await, ["a"]);
    count(&store, "a", 3).await;
    assert_eq!((uncounted(&store).await.len(), spent(&store).await), (0, 3));

    write("UPDATE runs SET epoch = 2, holder = 'fedcba9876543210', held = 1");
    assert_eq!(uncounted(&store).await, ["a"]);
    write("UPDATE runs SET id = NULL, parent = NULL, summary = NULL");
    assert_eq!(uncounted(&store).await, [""; 0]);
}

#[tokio::test]
async fn sqlite_lists_by_heading() {
    let (_folder, _, store) = sqlite();
    for (run, agent, millis) in [("a", AGENT, 30), ("b", "t/b", 20), ("c", AGENT, 10)] {
        store.append(headed(run, agent, millis)).await.unwrap();
    }
    store.append(released(append("report", Epoch::FIRST, 0))).await.unwrap();
    let at = |millis| Some(Timestamp::from_millis(millis));
    assert_eq!(found(&store, of_agent).await, ["c", "a"]);
    assert_eq!(found(&store, |query| query.since = at(20)).await, ["b", "a"]);
    assert_eq!(found(&store, |query| query.until = at(20)).await, ["c"]);
    assert_eq!(found(&store, |it| (it.since, it.limit) = (at(20), Some(1))).await, ["b"]);

    let hour = |count: u64| count * 3_600_000;
    for (run, hours) in [("late", 7), ("early", 3), ("later", 7), ("last", 9)] {
        store.append(headed(run, "t/c", hour(hours))).await.unwrap();
    }
    let between = |it: &mut Query| (it.since, it.until) = (at(hour(7)), at(hour(7) + 1));
    assert_eq!(found(&store, between).await, ["later", "late"]);

    // The next run gets the key of `c`, but not its heading.
    for run in ["last", "later", "early", "late", "report", "c"] {
        store.delete(&id(run)).await.unwrap();
    }
    store.append(append("d", Epoch::FIRST, 0)).await.unwrap();
    assert_eq!(found(&store, of_agent).await, ["a"]);
}

#[tokio::test]
async fn an_unsaved_run_spends_at_once_and_a_save_keeps_its_heading() {
    let (_folder, _, backing) = sqlite();
    let store = OnDemandStore::new(backing.clone());
    store.append(costing(headed("a", AGENT, 1), 30)).await.unwrap();
    assert!(is_granted(&store, "a", 50).await);
    assert_eq!((spent(&backing).await, listed(&backing).await.len()), (30, 0));
    assert!(!is_granted(&backing, "b", 21).await);

    store.save(&id("a")).await.unwrap();
    assert_eq!(found(&backing, of_agent).await, ["a"]);
    assert_eq!((spent(&backing).await, uncounted(&backing).await.len()), (30, 0));
}

#[tokio::test]
async fn an_import_stays_uncounted_when_it_is_saved_and_resumed_on_demand() {
    let (_folder, _, backing) = sqlite();
    let store = OnDemandStore::new(backing.clone());
    let mut imported = released(append("a", Epoch::FIRST, 0));
    imported.is_uncounted = true;
    store.append(imported).await.unwrap();
    store.save(&id("a")).await.unwrap();
    let epoch = store.claim(Claim::new(id("a"))).await.unwrap();
    store.append(costing(append("a", epoch, 1), 5)).await.unwrap();
    assert_eq!((spent(&backing).await, uncounted(&backing).await), (5, vec!["a".to_owned()]));
}

#[tokio::test]
async fn entries_that_the_backing_store_refused_go_with_the_save() {
    let (_folder, path, backing) = sqlite();
    let store = OnDemandStore::new(backing.clone());
    let file = Connection::open(path).unwrap();
    file.execute_batch("ALTER TABLE spend_entries RENAME TO away").unwrap();
    store.append(costing(append("a", Epoch::FIRST, 0), 5)).await.unwrap_err();
    file.execute_batch("ALTER TABLE away RENAME TO spend_entries").unwrap();
    store.save(&id("a")).await.unwrap();
    assert_eq!(spent(&backing).await, 5);
}

#[tokio::test]
async fn what_a_superseded_writer_spends_on_demand_is_counted_once() {
    let (_folder, _, backing) = sqlite();
    let store = OnDemandStore::new(backing.clone());
    store.append(costing(append("a", Epoch::FIRST, 0), 1)).await.unwrap();
    store.save(&id("a")).await.unwrap();
    backing.claim(crate::takeover("a")).await.unwrap();
    store.append(costing(append("a", Epoch::FIRST, 1), 5)).await.unwrap();
    assert_eq!(spent(&backing).await, 5);
}
