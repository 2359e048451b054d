//! What is stored: its bytes, its commits, its damage and its removal.

use futures_util::future::{join_all, try_join_all};
use serde_json::value::RawValue;
use test_support::PostgresServer;
use wink_core::{Day, Digest, Timestamp};
use wink_journal::{Append, Epoch, Heading, Query, Read, Record, Reservation, Spend, SpendEntry};
use wink_journal::{SpendQuery, SpendStore, Store, StoreError};

use super::{assert_says, open, server, write};
use crate::{append, bodies, fork, id, listed, released, with_blob};

const ROWS: &str = "SET search_path = wink; SELECT (SELECT count(*) FROM runs), \
    (SELECT count(*) FROM records), (SELECT count(*) FROM run_blobs), (SELECT count(*) FROM blobs)";

fn costing(mut append: Append, agents: [&str; 2], cost: u64) -> Append {
    let mut spend = Spend::default();
    spend.cost = cost;
    let entry = |agent: &str| SpendEntry::new(agent.into(), Day(1), Timestamp::default(), 1, spend);
    append.spend = agents.map(entry).into();
    append
}

#[tokio::test]
async fn text_comes_back_from_postgres_byte_for_byte() {
    let Some(server) = server(PostgresServer::start) else { return };
    server.sql("CREATE DATABASE raw OWNER wink ENCODING 'SQL_ASCII' TEMPLATE template0").unwrap();
    let json = r#"{ "b": "\u0000\ud800é🫖\\", "a": 1.0e0,  "a": 123456789012345678901234567890 }"#;
    let body = || RawValue::from_string(json.to_owned()).unwrap();
    let kinds = ["", "a\0b", "a\\0b", "\\\0\\\\0\\", "é'\"{,}", "NULL"];
    for database in ["wink", "raw"] {
        let store = open(&format!("{}?dbname={database}", server.url()));
        let records = kinds.map(|kind| Record::new(kind, Timestamp::from_millis(u64::MAX), body()));
        let mut first = Append::new(id("a"), Epoch(u32::MAX), 0, records.into());
        first.summary = Some(body());
        store.append(first).await.unwrap();
        let read = store.read(Read::new(id("a"))).await.unwrap();
        assert_eq!(read.iter().map(|it| &*it.kind).collect::<Vec<_>>(), kinds);
        assert!(read.iter().all(|it| it.body.get() == json && it.at.as_millis() == u64::MAX));
        let listing = store.list(Query::default()).await.unwrap().remove(0);
        assert_eq!(listing.summary.unwrap().get(), json);
    }
}

#[tokio::test]
async fn concurrent_appends_share_a_commit_and_a_refusal_fails_no_other() {
    let Some(server) = server(PostgresServer::start) else { return };
    let store = open(server.url());
    write(&store, 0).await.unwrap();
    let names: Vec<_> = (0..50).map(|number| format!("r{number}")).collect();
    let mut appends: Vec<_> = names.iter().map(|run| append(run, Epoch::FIRST, 0)).collect();
    appends.insert(20, append("a", Epoch::FIRST, 7));
    let mut results = join_all(appends.into_iter().map(|it| store.append(it))).await;
    assert_eq!(results.remove(20), Err(StoreError::Fenced(id("a"))));
    assert!(results.iter().all(Result::is_ok));
    assert_eq!(server.sql("SELECT count(DISTINCT xmin::text) FROM wink.records").unwrap(), "2");
    assert!(listed(&store).await[..50].iter().rev().eq(&names));
}

#[tokio::test]
async fn batches_of_several_handles_never_deadlock() {
    let Some(server) = server(PostgresServer::start) else { return };
    let work = async |handle: usize| {
        let store = open(server.url());
        for round in 0..10 {
            // All create the same runs, with the same blobs and agents, in different orders.
            let mut appends: Vec<_> = (0..12)
                .map(|n| (released(append(&format!("r{round}-{n}"), Epoch::FIRST, 0)), n))
                .map(|(append, n)| with_blob(append, format!("{round}-{}", (n + handle) % 5)))
                .map(|append| costing(append, [["x", "y"], ["y", "x"]][handle % 2], 1))
                .collect();
            appends.rotate_left(handle * 3);
            for result in join_all(appends.into_iter().map(|it| store.append(it))).await {
                assert!(matches!(result, Ok(()) | Err(StoreError::Exists(_))), "{result:?}");
            }
        }
        store
    };
    let stores = join_all((0..4).map(work)).await;
    let totals = stores[0].totals(SpendQuery::new(Day(1)..=Day(1))).await.unwrap();
    assert_eq!(totals.iter().map(|it| it.spend.cost).collect::<Vec<_>>(), [120, 120]);
    assert!(!std::fs::read_to_string(server.folder().join("log")).unwrap().contains("deadlock"));
}

#[tokio::test]
async fn reservations_and_sums_hold_across_postgres_handles() {
    let Some(server) = server(PostgresServer::start) else { return };
    let stores: Vec<_> = (0..6).map(|_| open(server.url())).collect();
    // Another handle lowers the entry, so that one shard is negative.
    stores[0].append(costing(append("a", Epoch::FIRST, 0), ["x", "y"], 90)).await.unwrap();
    let epoch = stores[1].claim(crate::takeover("a")).await.unwrap();
    stores[1].append(costing(append("a", epoch, 1), ["x", "y"], 30)).await.unwrap();
    join_all(stores.iter().map(|store| listed(store))).await;

    let reserve = |number: usize| {
        let mut wanted = Reservation::release("x".into(), Day(1), id(&format!("r{number}")));
        (wanted.amount, wanted.limit) = (10, Some(100));
        stores[number % 6].reserve(wanted)
    };
    let balances = try_join_all((0..30).map(reserve)).await.unwrap();
    assert_eq!(balances.iter().filter(|it| it.is_granted).count(), 7);
    assert!(balances.iter().all(|it| it.spent == 30));
}

#[tokio::test]
async fn deletions_that_race_forks_and_appends_lose_nothing_and_leave_nothing() {
    let Some(server) = server(PostgresServer::start) else { return };
    let [one, two, three] = [(); 3].map(|()| open(server.url()));
    let (a, b, c) = (id("a"), id("b"), id("c"));
    for _ in 0..30 {
        one.append(with_blob(append("a", Epoch::FIRST, 0), "first")).await.unwrap();
        one.append(released(with_blob(append("a", Epoch::FIRST, 1), "second"))).await.unwrap();
        let (deleted, forked, other) = tokio::join!(
            one.delete(&a),
            two.append(released(fork("b", "a", 1))),
            three.append(released(with_blob(append("c", Epoch::FIRST, 0), "second"))),
        );
        deleted.and(other).unwrap();
        assert!(one.blob(&c, Digest::of("second")).await.unwrap().is_some());
        if forked != Err(StoreError::NotFound(a.clone())) {
            assert_eq!(bodies(&one, "b").await, ["0", "1"]);
            assert!(one.blob(&b, Digest::of("first")).await.unwrap().is_some());
        }
        let (_, deleted) = tokio::join!(two.delete(&b), three.delete(&c));
        deleted.unwrap();
    }
    assert_eq!(server.sql(ROWS).unwrap(), "0|0|0|0");
}

#[tokio::test]
async fn a_chain_of_forks_keeps_only_the_rows_that_it_needs() {
    let Some(server) = server(PostgresServer::start) else { return };
    let store = open(server.url());
    store.append(released(with_blob(append("r0", Epoch::FIRST, 0), "shared"))).await.unwrap();
    for seq in 1..100 {
        let (parent, run) = (format!("r{}", seq - 1), format!("r{seq}"));
        store.append(fork(&run, &parent, seq)).await.unwrap();
        store.append(released(with_blob(append(&run, Epoch::FIRST, seq + 1), &run))).await.unwrap();
        store.delete(&id(&parent)).await.unwrap();
    }
    assert!(bodies(&store, "r99").await.into_iter().eq((0..=100).map(|seq| seq.to_string())));
    assert_eq!(server.sql(ROWS).unwrap(), "100|101|2|2");
    store.delete(&id("r99")).await.unwrap();
    assert_eq!(server.sql(ROWS).unwrap(), "0|0|0|0");
}

#[tokio::test]
async fn damage_in_postgres_is_named_and_the_run_can_be_deleted() {
    let Some(server) = server(PostgresServer::start) else { return };
    let store = open(server.url());
    for (damage, problem) in [
        ("UPDATE wink.records SET body = '7' WHERE seq = 1", "record 1 has been altered"),
        ("DELETE FROM wink.records WHERE seq = 1", "record 1 is missing"),
        ("DELETE FROM wink.records WHERE seq = 2", "record 2 is missing"),
        ("DELETE FROM wink.blobs", "is damaged: blob "),
    ] {
        for seq in 0..3 {
            store.append(with_blob(append("a", Epoch::FIRST, seq), "tea")).await.unwrap();
        }
        server.sql(damage).unwrap();
        let records = store.read(Read::new(id("a"))).await.map(drop);
        let error = records.and(store.blob(&id("a"), Digest::of("tea")).await).unwrap_err();
        assert_says(&error.to_string(), problem);
        store.release(&id("a"), Epoch::FIRST);
        store.delete(&id("a")).await.unwrap();
    }
}

#[tokio::test]
async fn the_reservations_of_past_weeks_are_cleared() {
    let Some(server) = server(PostgresServer::start) else { return };
    let store = open(server.url());
    // A client whose clock is far ahead clears nothing that is recent by the server's.
    let today = server.sql("SELECT current_date - '1970-01-01'").unwrap().parse().unwrap();
    let later = today + 100;
    let steps = [(1, vec![1]), (8, vec![1, 8]), (9, vec![8, 9]), (today, vec![today])];
    for (day, kept) in steps.into_iter().chain([(later, vec![today, later])]) {
        let mut wanted = Reservation::release("x".into(), Day(day), id("a"));
        wanted.amount = 10;
        assert!(store.reserve(wanted).await.unwrap().is_granted);
        for table in ["reservations", "reservation_totals"] {
            let days = server.sql(&format!("SELECT day FROM wink.{table} ORDER BY day")).unwrap();
            assert_eq!(days.lines().map(|day| day.parse().unwrap()).collect::<Vec<u32>>(), kept);
        }
    }
}

#[tokio::test]
async fn agents_whose_long_names_differ_only_at_the_end_are_told_apart() {
    let Some(server) = server(PostgresServer::start) else { return };
    let store = open(server.url());
    // Digests do not compress, so an index could not hold this whole.
    let start: String = (0..200_u8).map(|n| Digest::of([n]).to_string()).collect();
    for run in ["a", "b"] {
        let mut first = append(run, Epoch::FIRST, 0);
        let agent = format!("{start}/{run}");
        first.heading = Some(Heading::new(agent, Timestamp::default()));
        store.append(first).await.unwrap();
    }
    let mut query = Query::default();
    query.agent = Some(format!("{start}/a"));
    let found = store.list(query).await.unwrap();
    assert_eq!(found.into_iter().map(|it| it.run).collect::<Vec<_>>(), [id("a")]);
}
