//! The sums of a Redis store, across handles, faults and releases.

use std::time::Duration;

use futures_util::future::try_join_all;
use test_support::RedisServer;
use wink_journal::{Claim, Epoch, Store};

use super::{open, server};
use crate::spend::{costing, count, is_granted, race, spent, uncounted};
use crate::{append, id, released};

/// Waits until the server has noticed that a handle is gone, and gives the uncounted runs.
async fn abandoned(store: &dyn Store) -> Vec<String> {
    let poll = async {
        while uncounted(store).await.is_empty() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(1), poll).await.unwrap();
    uncounted(store).await
}

#[tokio::test]
async fn reservations_are_atomic_across_the_handles_of_a_cluster() {
    let Some(cluster) = server(RedisServer::start_cluster) else { return };
    assert_eq!(race(&[(); 4].map(|()| open(&cluster))).await, 14);
}

#[tokio::test]
async fn a_run_whose_entries_did_not_follow_its_append_becomes_uncounted() {
    for start in [RedisServer::start, RedisServer::start_cluster] {
        let Some(server) = server(start) else { return };
        let (writer, reader) = (open(&server), open(&server));
        writer.append(released(costing(append("whole", Epoch::FIRST, 0), 10))).await.unwrap();
        writer.append(append("dropped", Epoch::FIRST, 0)).await.unwrap();
        reader.append(released(append("killed", Epoch::FIRST, 0))).await.unwrap();
        let epoch = writer.claim(Claim::new(id("killed"))).await.unwrap();

        // The server takes the appends, and refuses the second write of each.
        server.command(&["ACL", "SETUSER", "default", "resetkeys", "~wink:run:*"]).unwrap();
        for (run, epoch) in [("dropped", Epoch::FIRST), ("killed", epoch)] {
            writer.append(costing(append(run, epoch, 1), 2)).await.unwrap_err();
        }
        server.command(&["ACL", "SETUSER", "default", "allkeys"]).unwrap();
        assert_eq!((spent(&reader).await, uncounted(&reader).await.len()), (10, 0));

        writer.release(&id("dropped"), Epoch::FIRST);
        assert_eq!(uncounted(&writer).await, ["dropped"]);
        count(&reader, "dropped", 2).await;
        drop(writer);
        assert_eq!(abandoned(&reader).await, ["killed"]);
        count(&reader, "killed", 2).await;
        assert_eq!((spent(&reader).await, uncounted(&reader).await.len()), (14, 0));
    }
}

#[tokio::test]
async fn the_holds_of_a_handle_that_cannot_return_are_counted_again_and_forgotten() {
    let Some(server) = server(RedisServer::start) else { return };
    let store = open(&server);
    open(&server).append(append("a", Epoch::FIRST, 0)).await.unwrap();
    assert_eq!(abandoned(&store).await, ["a"]);
    count(&store, "a", 1).await;
    let fields = server.command(&["HKEYS", "wink:{spend}:state"]).unwrap().concat();
    let absent = fields.lines().find(|field| field.starts_with("absent:")).unwrap();
    server.command(&["HSET", "wink:{spend}:state", absent, "1"]).unwrap();
    assert_eq!(uncounted(&store).await, ["a"]);
    assert_eq!(server.command(&["EXISTS", "wink:{spend}:holds"]).unwrap(), ["0"]);
    assert_eq!(server.command(&["HKEYS", "wink:{spend}:state"]).unwrap(), ["older"]);
}

#[tokio::test]
async fn the_runs_that_redis_had_before_it_kept_sums_are_uncounted() {
    let Some(server) = server(RedisServer::start) else { return };
    let store = open(&server);
    let older: Vec<_> = (1000..1600).map(|number| format!("r{number}")).collect();
    let appends = older.iter().map(|run| store.append(released(append(run, Epoch::FIRST, 0))));
    try_join_all(appends).await.unwrap();
    assert_eq!(uncounted(&store).await, [""; 0]);

    server.command(&["DEL", "wink:{spend}:state"]).unwrap();
    store.append(released(append("newer", Epoch::FIRST, 0))).await.unwrap();
    assert_eq!(store.spend().unwrap().uncounted(3).await.unwrap().len(), 3);
    assert_eq!(uncounted(&store).await, older);
}

#[tokio::test]
async fn a_full_server_lets_reservations_shrink_and_runs_be_counted() {
    let Some(server) = server(RedisServer::start) else { return };
    let store = open(&server);
    store.append(append("a", Epoch::FIRST, 0)).await.unwrap();
    assert!(is_granted(&store, "a", 60).await && is_granted(&store, "b", 40).await);
    server.command(&["DEL", "wink:{spend}:state"]).unwrap();
    server.command(&["CONFIG", "SET", "maxmemory", "1"]).unwrap();
    assert!(is_granted(&store, "a", 0).await && is_granted(&store, "b", 9).await);
    store.append(costing(append("a", Epoch::FIRST, 1), 50)).await.unwrap_err();
    store.release(&id("a"), Epoch::FIRST);
    assert_eq!(uncounted(&store).await, ["a"]);
    count(&store, "a", 1).await;
    store.delete(&id("a")).await.unwrap();

    server.command(&["CONFIG", "SET", "maxmemory", "0"]).unwrap();
    assert!(!is_granted(&store, "c", 91).await && is_granted(&store, "c", 90).await);
}
