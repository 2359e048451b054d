//! The work of an operation does not grow with the store.

use test_support::PostgresServer;
use wink_core::{Digest, Timestamp};
use wink_journal::{Claim, Epoch, Heading, PostgresStore, Query, SpendStore, Store};

use super::{ask, open, server};
use crate::{append, bodies, fork, id, released, with_blob};

const RUNS: u64 = 40_000;

/// Run `N` started at `N`. The oldest have an agent and a parent of their own, and one blob is in all.
const FILL: &str = "SET search_path = wink;
    INSERT INTO runs SELECT nextval('run_keys'), NULL, 0, 1, 1, 0, n, false, false, 'r' || n,
        CASE WHEN n <= 20 THEN 'early' ELSE 'late' END, CASE WHEN n <= 20 THEN 'rare' ELSE 'usual' END, '{}'
    FROM generate_series(1, 40000) n;
    INSERT INTO records SELECT key, 0, 0, 1, 0, true, 'note', '0' FROM runs;
    INSERT INTO blobs VALUES (sha256('tea'), 'tea');
    INSERT INTO run_blobs SELECT key, 0, sha256('tea') FROM runs";

/// The pages of wink's tables and indexes that the session has visited and not yet reported.
const PAGES: &str =
    "SELECT sum(pg_stat_get_xact_blocks_fetched(oid) + pg_stat_get_blocks_fetched(oid))
    FROM pg_class WHERE relnamespace = 'wink'::regnamespace";

type Filter = (Option<&'static str>, Option<&'static str>, Option<u64>, Option<u64>);

/// A parent, an agent and a period, with the newest run that they match.
const LISTS: [(Filter, u64); 11] = [
    ((None, None, None, None), RUNS),
    ((Some("early"), None, None, None), 20),
    ((Some("late"), None, None, None), RUNS),
    ((None, Some("rare"), None, None), 20),
    ((None, Some("usual"), None, None), RUNS),
    ((None, None, Some(5), None), RUNS),
    ((None, None, None, Some(RUNS / 2)), RUNS / 2 - 1),
    ((None, None, Some(RUNS - 2), None), RUNS),
    ((None, Some("usual"), Some(100), Some(RUNS / 2)), RUNS / 2 - 1),
    ((None, Some("usual"), Some(RUNS - 5), Some(RUNS - 2)), RUNS - 3),
    ((None, Some("rare"), Some(1), Some(RUNS)), 20),
];

/// Does every kind of operation, and gives the first run of each list.
async fn exercise(store: &PostgresStore) -> Vec<Option<String>> {
    let mut first = released(with_blob(append("a", Epoch::FIRST, 0), "tea"));
    first.heading = Some(Heading::new("usual".into(), Timestamp::default()));
    store.append(first).await.unwrap();
    store.append(released(fork("b", "a", 1))).await.unwrap();
    let epoch = store.claim(Claim::new(id("b"))).await.unwrap();
    store.append(append("b", epoch, 2)).await.unwrap();
    store.superseded(&id("b"), Epoch::FIRST).await;
    store.release(&id("b"), epoch);
    assert_eq!(bodies(store, "b").await.len(), 3);
    assert_eq!(store.blobs(&id("b")).await.unwrap().len(), 1);
    store.blob(&id("b"), Digest::of("tea")).await.unwrap().unwrap();
    let mut query = Query::default();
    query.run = Some(id("a"));
    assert_eq!(store.list(query).await.unwrap().len(), 1);
    store.uncounted(10).await.unwrap();
    store.delete(&id("a")).await.unwrap();
    store.delete(&id("b")).await.unwrap();

    let mut newest = Vec::new();
    for ((parent, agent, since, until), _) in LISTS {
        let mut query = Query::default();
        query.limit = Some(10);
        query.parent = parent.map(id);
        query.agent = agent.map(str::to_owned);
        query.since = since.map(Timestamp::from_millis);
        query.until = until.map(Timestamp::from_millis);
        newest.push(store.list(query).await.unwrap().first().map(|it| it.run.to_string()));
    }
    newest
}

#[tokio::test]
async fn no_statement_scans_a_table_however_empty_it_was_when_planned() {
    let settings = ["autovacuum = off"];
    for (before, after) in
        [("SELECT", "SELECT"), ("VACUUM ANALYZE", "SELECT"), ("SELECT", "ANALYZE")]
    {
        let Some(server) = server(|| PostgresServer::start_with(&settings)) else { return };
        let store = open(&format!("{}?pool_size=1", server.url()));
        exercise(&store).await;
        server.sql(before).unwrap();
        exercise(&store).await;
        server.sql(&format!("{FILL}; {after}")).unwrap();
        exercise(&store).await;

        let pages = async || ask(&store, PAGES).await.parse::<u64>().unwrap();
        let start = pages().await;
        let newest = exercise(&store).await;
        let visited = pages().await - start;
        assert_eq!(newest, LISTS.map(|(_, run)| Some(format!("r{run}"))));
        // It is about 300, and a scan of any of the tables would more than double that.
        assert!((50..500).contains(&visited), "{visited} pages after {before}, then {after}");
    }
}
