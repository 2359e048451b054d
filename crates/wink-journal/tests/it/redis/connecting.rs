//! URLs, passwords and TLS.

use std::net::TcpListener;

use test_support::{RedisServer, require_program};
use wink_journal::{Epoch, RedisStore, Store};

use super::{open, refusal, server};
use crate::{append, bodies, listed};

#[test]
fn a_bad_url_is_refused_without_being_repeated() {
    for (url, remedy) in [
        ("http://:sesame@host", "write redis[s]://"),
        ("redis://:sesame@", "write redis[s]://"),
        ("redis://:open/sesame@host", "percent-encoded"),
        ("redis://user:12/sesame@host", "percent-encoded"),
        ("redis://user:12#sesame@host", "percent-encoded"),
        ("redis://user:12?sesame@host", "its only parameters are"),
        ("redis://:sesame@host?prefix={a}", "`prefix` takes"),
        ("redis://:sesame@host?ca=ca.pem", "need rediss://"),
        ("rediss://:sesame@host?cert=cert.pem", "both `cert` and `key`"),
    ] {
        let error = RedisStore::open(url).unwrap_err().to_string();
        assert!(error.contains(remedy) && !error.contains("sesame"), "{url}: {error}");
    }
}

#[tokio::test]
async fn an_unreachable_server_is_named_with_a_remedy() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let error = refusal(&format!("redis://:sesame@{closed}")).await;
    assert!(error.starts_with(&format!("Redis at {closed}: cannot reach the server")), "{error}");
    assert!(error.contains("check that it is running") && !error.contains("sesame"), "{error}");
}

#[tokio::test]
async fn only_the_right_password_works_and_none_is_shown() {
    let Some(server) = server(|| RedisServer::start_with_password("sesame/?#@% é")) else {
        return;
    };
    let store = open(&server);
    store.append(append("a", Epoch::FIRST, 0)).await.unwrap();
    assert!(!format!("{store:?}").contains("sesame"));

    let host = server.url().split_once('@').unwrap().1;
    for login in ["", ":sesame@", "nobody:sesame@"] {
        let error = refusal(&format!("redis://{login}{host}")).await;
        assert!(error.contains("check the user and the password"), "{error}");
        assert!(!error.contains("sesame"), "{error}");
    }

    let rights = ["~wink:*", "&wink:*", "+@all", "-@dangerous", "+config|get", "+info"];
    server.command(&[&["ACL", "SETUSER", "fleet", "on", ">tea"], &rights[..]].concat()).unwrap();
    let user = RedisStore::open(&format!("redis://fleet:tea@{host}")).unwrap();
    user.append(append("b", Epoch::FIRST, 0)).await.unwrap();
    assert_eq!(listed(&user).await, ["b", "a"]);
}

#[tokio::test]
async fn tls_works_with_a_trusted_certificate_and_no_other() {
    if !require_program("openssl") {
        return;
    }
    let Some(server) = server(RedisServer::start_with_tls) else { return };
    open(&server).append(append("a", Epoch::FIRST, 0)).await.unwrap();
    let alias = RedisStore::open(&server.url().replace("rediss:", "valkeys:")).unwrap();
    assert_eq!(bodies(&alias, "a").await, ["0"]);

    for (_, file) in ::redis::parse_redis_url(server.url()).unwrap().query_pairs() {
        let pem = std::fs::read_to_string(&*file).unwrap();
        std::fs::write(&*file, format!("\u{feff}{pem}")).unwrap();
    }
    assert_eq!(bodies(&open(&server), "a").await, ["0"]);

    let stranger = RedisServer::start_with_tls().unwrap();
    let (bare, _) = server.url().split_once('?').unwrap();
    let (_, other_files) = stranger.url().split_once('?').unwrap();
    for (url, problem) in [
        (format!("{bare}?{other_files}"), "add `?ca=FILE`"),
        (format!("{bare}?ca=absent.pem"), "cannot read a PEM certificate from absent.pem"),
        (server.url().split('&').next().unwrap().to_owned(), "cannot reach the server"),
        (bare.replace("rediss:", "redis:"), "the URL's scheme"),
    ] {
        let error = refusal(&url).await;
        assert!(error.contains(problem), "{url}: {error}");
    }
}

#[tokio::test]
async fn prefixes_and_databases_keep_stores_apart() {
    let Some(server) = server(RedisServer::start) else { return };
    open(&server).append(append("a", Epoch::FIRST, 0)).await.unwrap();
    let url = server.url().replace("redis:", "valkey:");
    for (rest, runs) in [("", 1), ("/0?prefix=wink", 1), ("/1", 0), ("?prefix=other", 0)] {
        assert_eq!(listed(&RedisStore::open(&format!("{url}{rest}")).unwrap()).await.len(), runs);
    }
}

#[tokio::test]
async fn a_newer_redis_format_is_refused_by_name_and_left_alone() {
    let Some(server) = server(RedisServer::start) else { return };
    server.command(&["SET", "wink:format", "2"]).unwrap();
    let error = open(&server).append(append("a", Epoch::FIRST, 0)).await.unwrap_err().to_string();
    assert!(error.ends_with("has format 2, and this wink reads 1: upgrade wink"), "{error}");
    assert_eq!(server.command(&["KEYS", "*"]).unwrap(), ["wink:format"]);
}
