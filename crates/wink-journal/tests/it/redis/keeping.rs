//! What a Redis server has, as runs grow, move, are damaged and are deleted.

use std::collections::BTreeSet;
use std::process::Command;

use test_support::RedisServer;
use wink_journal::{Append, Epoch, Read, Store};

use super::{open, server};
use crate::{append, bodies, fork, id, listed, note, released, with_blob};

#[tokio::test]
async fn a_long_run_and_a_long_list_are_read_in_pages() {
    let Some(server) = server(RedisServer::start) else { return };
    let store = open(&server);
    let records = (0..10_000).map(note).collect();
    store.append(Append::new(id("long"), Epoch::FIRST, 0, records)).await.unwrap();
    assert!(bodies(&store, "long").await.into_iter().eq((0..10_000).map(|n| n.to_string())));

    let short = (0..600).map(|n| store.append(append(&format!("r{n}"), Epoch::FIRST, 0)));
    futures_util::future::try_join_all(short).await.unwrap();
    let runs = listed(&store).await;
    assert_eq!((runs.len(), &*runs[600]), (601, "long"));
}

#[tokio::test]
async fn deleting_a_family_of_runs_leaves_no_key() {
    let Some(server) = server(RedisServer::start) else { return };
    let store = open(&server);
    store.append(with_blob(append("a", Epoch::FIRST, 0), "shared")).await.unwrap();
    store.append(released(with_blob(append("a", Epoch::FIRST, 1), "private"))).await.unwrap();
    store.append(released(fork("b", "a", 1))).await.unwrap();
    store.append(released(fork("c", "b", 2))).await.unwrap();
    store.delete(&id("a")).await.unwrap();
    let kept = server.command(&["HVALS", "wink:run:a"]).unwrap().concat();
    assert!(kept.contains("shared") && !kept.contains("private"), "{kept}");
    for run in ["b", "c"] {
        store.delete(&id(run)).await.unwrap();
    }
    let keys = server.command(&["KEYS", "*"]).unwrap().concat();
    let keys: BTreeSet<_> = keys.lines().collect();
    assert_eq!(keys, ["wink:format", "wink:{spend}:state"].into());
}

#[tokio::test]
async fn a_record_altered_in_redis_is_named_and_its_run_can_be_deleted() {
    let Some(server) = server(RedisServer::start) else { return };
    let store = open(&server);
    store.append(released(append("a", Epoch::FIRST, 0))).await.unwrap();
    let fields = server.command(&["HKEYS", "wink:run:a"]).unwrap().concat();
    let field = fields.lines().find(|field| field.ends_with(":record:0")).unwrap();
    let altered = server.command(&["HGET", "wink:run:a", field]).unwrap()[0].replace("note", "no");
    server.command(&["HSET", "wink:run:a", field, &altered]).unwrap();
    let error = store.read(Read::new(id("a"))).await.unwrap_err().to_string();
    assert!(error.contains("run `a` is damaged: record 0"), "{error}");
    store.delete(&id("a")).await.unwrap();
}

#[tokio::test]
async fn a_full_server_refuses_appends_whole_and_lets_runs_be_deleted() {
    let Some(server) = server(RedisServer::start) else { return };
    let store = open(&server);
    store.append(append("a", Epoch::FIRST, 0)).await.unwrap();
    store.append(released(append("b", Epoch::FIRST, 0))).await.unwrap();
    server.command(&["CONFIG", "SET", "maxmemory", "1"]).unwrap();
    let error = store.append(append("a", Epoch::FIRST, 1)).await.unwrap_err().to_string();
    assert!(error.contains("delete runs, or raise `maxmemory`"), "{error}");
    open(&server).delete(&id("b")).await.unwrap();

    server.command(&["CONFIG", "SET", "maxmemory", "0"]).unwrap();
    store.append(append("a", Epoch::FIRST, 1)).await.unwrap();
    assert_eq!(bodies(&store, "a").await, ["0", "1"]);
    assert_eq!(listed(&store).await, ["a"]);
}

#[tokio::test]
async fn a_run_is_written_while_its_slot_moves_to_another_node() {
    let Some(cluster) = server(RedisServer::start_cluster) else { return };
    let each = |words: &[&str]| cluster.command(words).unwrap();
    let (ids, ports) = (each(&["CLUSTER", "MYID"]), each(&["CONFIG", "GET", "port"]));
    let port = |node: usize| ports[node].lines().last().unwrap();
    let tell = |node, words: String| {
        let mut command = Command::new("redis-cli");
        command.args(["-e", "-h", "127.0.0.1", "-p", port(node)]).args(words.split(' '));
        let output = command.output().unwrap();
        assert!(output.status.success(), "{words}: {output:?}");
    };
    let store = open(&cluster);
    store.append(append("a", Epoch::FIRST, 0)).await.unwrap();
    let slot = &each(&["CLUSTER", "KEYSLOT", "wink:run:a"])[0];
    let from = each(&["CLUSTER", "COUNTKEYSINSLOT", slot]).iter().position(|n| n != "0").unwrap();
    let to = (from + 1) % 3;

    tell(to, format!("CLUSTER SETSLOT {slot} IMPORTING {}", ids[from]));
    tell(from, format!("CLUSTER SETSLOT {slot} MIGRATING {}", ids[to]));
    store.append(append("a", Epoch::FIRST, 1)).await.unwrap();
    tell(from, format!("MIGRATE 127.0.0.1 {} wink:run:a 0 30000", port(to)));
    store.append(append("a", Epoch::FIRST, 2)).await.unwrap();
    for node in [to, from] {
        tell(node, format!("CLUSTER SETSLOT {slot} NODE {}", ids[to]));
    }
    store.append(append("a", Epoch::FIRST, 3)).await.unwrap();
    assert_eq!(bodies(&open(&cluster), "a").await, ["0", "1", "2", "3"]);
}

#[tokio::test]
async fn a_record_deleted_in_redis_is_damage_and_not_a_shorter_run() {
    let Some(server) = server(RedisServer::start) else { return };
    let store = open(&server);
    for seq in 0..3 {
        let (run, key) = (id(&format!("r{seq}")), format!("wink:run:r{seq}"));
        let records = (0..3).map(note).collect();
        store.append(released(Append::new(run.clone(), Epoch::FIRST, 0, records))).await.unwrap();
        let fields = server.command(&["HKEYS", &key]).unwrap().concat();
        let field = fields.lines().find(|it| it.ends_with(&format!(":record:{seq}"))).unwrap();
        server.command(&["HDEL", &key, field]).unwrap();

        let error = store.read(Read::new(run.clone())).await.unwrap_err().to_string();
        assert!(error.contains(&format!("is damaged: record {seq}")), "{error}");
        store.delete(&run).await.unwrap();
    }
}
