//! The Redis store, on servers that each test starts.

mod connecting;
mod holds;
mod keeping;
mod replicas;
mod spend;

use test_support::{RedisServer, require_program};
use wink_journal::{Query, RedisStore, Store};
use wink_testkit::{check_spend_store, check_store};

/// The server that `start` gives, unless the machine has no Redis.
fn server(start: impl FnOnce() -> std::io::Result<RedisServer>) -> Option<RedisServer> {
    require_program("redis-server").then(|| start().unwrap())
}

fn open(server: &RedisServer) -> RedisStore {
    RedisStore::open(server.url()).unwrap()
}

/// Why the store at `url` cannot be used.
async fn refusal(url: &str) -> String {
    RedisStore::open(url).unwrap().list(Query::default()).await.unwrap_err().to_string()
}

async fn conform(server: &RedisServer) {
    let mut count = 0;
    let mut open = async || {
        count += 1;
        RedisStore::open(&format!("{}?prefix=case{count}", server.url())).unwrap()
    };
    check_store(&mut open).await.unwrap();
    check_spend_store(open).await.unwrap();
}

#[tokio::test]
async fn the_redis_store_conforms() {
    let Some(server) = server(RedisServer::start) else { return };
    conform(&server).await;
}

#[tokio::test]
async fn the_redis_store_conforms_on_a_cluster() {
    let Some(cluster) = server(RedisServer::start_cluster) else { return };
    conform(&cluster).await;
    assert!(cluster.command(&["DBSIZE"]).unwrap().iter().all(|keys| keys != "0"));
}
