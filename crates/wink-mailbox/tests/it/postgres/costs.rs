//! What the operations of a worker cost, in the pages that the server visits.
//! `WINK_QUEUE_LENGTH` sets how many messages of each state the long queue has.

use test_support::PostgresServer;
use wink_journal::postgres_link::Link;

use super::server;

/// The pages that each statement visits in one round of a worker.
async fn pages(link: &Link) -> Vec<u64> {
    let now: i64 =
        link.get(&link.read("SELECT queue_now(NULL)", &[]).await.unwrap()[0], 0).unwrap();
    let lease = 1_000_000_000;
    let leased = format!("queue_leased('q', 't', {lease}, {})", now + lease);
    let mut pages = Vec::new();
    for call in [
        "queue_send(NULL, '{q}', '{new}', '{0}', '{NULL}', '{0}', '{1000000000}')".to_owned(),
        format!("queue_lease('q', {now}, 't', 2, {lease}, false)"),
        leased.clone(),
        format!(
            "queue_settle(NULL, array_agg(queue), array_agg(id), array_agg(receipt),
                 '{{extend,ack}}', '{{{lease},0}}', '{{NULL,NULL}}') FROM {leased}"
        ),
        "queue_counts('q', NULL)".to_owned(),
        "queue_wait('q', NULL)".to_owned(),
        "queue_change('q', NULL, 'remove', 'new')".to_owned(),
        "queue_dead_letters('q', 2)".to_owned(),
    ] {
        let explain = format!("EXPLAIN (ANALYZE, BUFFERS, FORMAT YAML) SELECT {call}");
        let plan: String = link.get(&link.read(&explain, &[]).await.unwrap()[0], 0).unwrap();
        let count = |name| plan.split(name).nth(1).unwrap().lines().next().unwrap().parse::<u64>();
        pages.push(count("Shared Hit Blocks: ").unwrap() + count("Shared Read Blocks: ").unwrap());
    }
    pages
}

/// Adds `count` messages of each state. Those that are not pending or dead are due in a year.
fn fill(server: &PostgresServer, prefix: &str, count: u32) {
    let sql = format!(
        "INSERT INTO wink.messages (id, queue, state, due, sent_at, body)
         SELECT '{prefix}' || state || n, 'q', state, wink.queue_now(NULL) + delay, 0, '0'
         FROM generate_series(1, {count}) n, (VALUES ('pending', 0), ('dead', 0),
             ('delayed', 3e13), ('in_flight', 3e13), ('parked', 3e13)) s (state, delay)"
    );
    server.sql(&sql).unwrap();
}

#[tokio::test]
async fn a_long_postgres_queue_and_dead_tuples_cost_no_more_than_a_short_queue() {
    let Some(server) = server() else { return };
    server.set("autovacuum", "off").unwrap();
    let link = Link::open(&format!("{}?pool_size=1", server.url())).unwrap();
    link.read("SELECT", &[]).await.unwrap();
    // Every statement is planned while the tables are known to be empty.
    server.sql("VACUUM ANALYZE").unwrap();
    let insert = "INSERT INTO wink.messages (id, queue, due, sent_at, body)";
    server.sql(&format!("{insert} VALUES ('a', 'q', 0, 0, ''), ('b', 'q', 0, 0, '')")).unwrap();
    pages(&link).await;
    fill(&server, "few", 200);
    pages(&link).await;
    let short = pages(&link).await;
    // Each round has extended one lease, and acknowledged another.
    assert_eq!(server.sql("SELECT count(*) FROM wink.messages").unwrap(), "999");
    let is_cheap =
        |pages: &[u64]| pages.iter().zip(&short).all(|(now, then)| *now <= 2 * then + 10);

    let each = std::env::var("WINK_QUEUE_LENGTH").map_or(20_000, |n| n.parse().unwrap());
    fill(&server, "many", each);
    let long = pages(&link).await;
    assert!(is_cheap(&long), "{long:?} against {short:?}");

    // An open snapshot, such as a backup's, keeps every deleted row in the indexes.
    let backup = Link::open(server.url()).unwrap();
    let backup = backup.run(|connection, _| async { Ok(connection) }).await.unwrap();
    for sql in [
        "SET idle_in_transaction_session_timeout = 0",
        "BEGIN ISOLATION LEVEL REPEATABLE READ",
        "SELECT",
    ] {
        backup.query(sql, &[]).await.unwrap();
    }
    fill(&server, "last", 200);
    server.sql("DELETE FROM wink.messages WHERE id NOT LIKE 'last%'").unwrap();
    let bloated = pages(&link).await;
    println!("pages: {short:?} when short, {long:?} when long, {bloated:?} after dead tuples");
    assert!(is_cheap(&bloated), "{bloated:?} against {short:?}");
}
