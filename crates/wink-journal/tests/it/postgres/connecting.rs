//! URLs, variables, passwords and the pool.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use futures_util::future::try_join_all;
use test_support::PostgresServer;
use wink_journal::postgres_link::Link;
use wink_journal::{Query, Store};

use super::{ask, assert_says, open, open_with, refusal, server, write};
use crate::listed;

const CLIENTS: &str = "SELECT count(*) FROM pg_stat_activity WHERE usename = 'wink'";

/// What a URL leads to, or why it is refused. Nothing connects.
fn parse(url: &str, variables: &[(&str, &str)]) -> String {
    let find = |name: &str| Some(variables.iter().find(|it| it.0 == name)?.1.to_owned());
    Link::open_with(url, &find).map_or_else(|error| error.to_string(), |link| link.explain(""))
}

#[test]
fn a_postgres_url_comes_before_variables_and_those_before_defaults() {
    let all = [("PGHOST", "far"), ("PGPORT", "7"), ("PGDATABASE", "teas"), ("PGUSER", "ada")];
    for (url, variables, server) in [
        ("postgres://bo@near", &[][..], "near:5432/bo"),
        ("postgresql://", &all, "far:7/teas"),
        ("postgres://near", &all, "near:7/teas"),
        ("postgres://:8/caf%C3%A9", &all, "far:8/café"),
        ("postgres://", &[("PGHOST", "a,b"), ("PGPORT", "1"), ("PGUSER", "ada")], "a:1,b:1/ada"),
        ("postgres://a:1,[::1]:2,c/d", &all, "a:1,[::1]:2,c:5432/d"),
        ("postgres://a:1/d?host=b&port=2&dbname=e", &all, "b:2/e"),
        ("postgres://%2Frun%2Fdb/d", &[], "/run/db:5432/d"),
        ("postgres:///d?hostaddr=192.0.2.1", &[], "192.0.2.1:5432/d"),
    ] {
        assert_eq!(parse(url, variables), format!("PostgreSQL at {server}: "), "{url}");
    }
    assert!(parse("postgres:///d", &[]).starts_with("PostgreSQL at /"));
}

#[test]
fn a_postgres_setting_that_cannot_take_effect_is_refused_without_the_url() {
    for (rest, remedy) in [
        ("u:open/sesame@host", "percent-encoded"),
        ("u:12/sesame@host", "percent-encoded"),
        ("u:12?sesame=@host", "unknown parameter"),
        ("u:sesame%@host", "percent-encoded"),
        ("u:sesame%00@host", "percent-encoded"),
        ("u:sesame@host:0", "1 to 65535"),
        ("u:sesame@a,b,c?port=1,2", "one for each host"),
        ("u:sesame@host?sslcrl=list", "unknown parameter"),
        ("u:sesame@host?sslmode=sesame", "`sslmode` (PGSSLMODE) can only be"),
        ("u:sesame@host?sslrootcert=system&sslmode=require", "needs `sslmode=verify-full`"),
        ("u:sesame@host?gssencmode=require", "`gssencmode`"),
        ("u:sesame@host?target_session_attrs=best", "`target_session_attrs`"),
        ("u:sesame@host?schema=a'b", "`schema` takes"),
        ("u:sesame@host?schema=", "`schema` takes"),
        ("u:sesame@host?pool_size=0", "`pool_size` takes"),
        ("u:sesame@host?durability=none", "can only be `unchecked`"),
        ("u:sesame@host?connect_timeout=soon", "takes a whole number"),
        ("u:sesame@host?options=-csearch_path%3Dx", "wink sets `search_path` itself"),
        ("u:sesame@host?options=--synchronous-commit%3Doff", "`synchronous_commit`"),
    ] {
        let error = parse(&format!("postgres://{rest}"), &[]);
        assert!(error.contains(remedy) && !error.contains("sesame"), "{rest}: {error}");
    }
    assert_says(&parse("mysql://host", &[]), "write postgres://");
    assert_says(&parse("postgres://host", &[("PGSERVICE", "x")]), "PGSERVICE: unset it");
}

#[tokio::test]
async fn a_postgres_server_that_was_never_reached_fails_at_once() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let error = refusal(open(&format!("postgres://u:sesame@{closed}/d"))).await;
    assert_says(&error, &format!("PostgreSQL at {closed}/d: cannot reach the server"));
    assert!(error.contains("check that it is running") && !error.contains("sesame"), "{error}");

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://u@{}/d", silent.local_addr().unwrap());
    tokio::time::pause();
    let start = tokio::time::Instant::now();
    assert_says(&refusal(open_with(&url, &[("PGCONNECT_TIMEOUT", "9")])).await, "does not answer");
    assert_eq!(start.elapsed().as_secs(), 9);
}

#[tokio::test]
async fn variables_sockets_and_later_hosts_lead_to_the_server() {
    let Some(server) = server(PostgresServer::start) else { return };
    let port = server.port().to_string();
    let variables = [
        ("PGHOST", "127.0.0.1"),
        ("PGPORT", &port),
        ("PGUSER", "wink"),
        ("PGDATABASE", "wink"),
        ("PGAPPNAME", "teapot"),
        ("PGOPTIONS", "-c work_mem=7MB"),
    ];
    let store = open_with("postgresql://", &variables);
    write(&store, 0).await.unwrap();
    let settings = "current_setting('application_name') || current_setting('work_mem')";
    assert_eq!(ask(&store, settings).await, "teapot7MB");

    let folder = server.folder().display();
    let socket = open(&format!("postgres://wink@:{port}/wink?host={folder}&sslmode=verify-full"));
    assert_eq!(ask(&socket, "inet_server_addr() IS NULL").await, "true");
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let second = open(&format!("postgres://wink@{closed},127.0.0.1:{port}/wink"));
    assert_eq!(listed(&second).await, ["a"]);

    let url = server.url();
    assert_says(&refusal(open(&format!("{url}?dbname=none"))).await, "the database is missing");
    let unknown = open_with(url, &[("PGOPTIONS", "-c tea=green")]);
    assert_says(&refusal(unknown).await, "check `options` (PGOPTIONS)");
}

#[tokio::test]
async fn a_postgres_password_comes_from_the_url_a_variable_or_a_file_and_is_never_shown() {
    let password = "sesame/?#@%:\\ é";
    let Some(server) = server(|| PostgresServer::start_with_password(password)) else { return };
    let store = open(server.url());
    write(&store, 0).await.unwrap();
    assert!(!format!("{store:?}").contains("sesame"));

    let port = server.port();
    let bare = &format!("postgres://wink@127.0.0.1:{port}/wink");
    assert_eq!(listed(&open_with(bare, &[("PGPASSWORD", password)])).await, ["a"]);
    assert_says(&refusal(open(bare)).await, "check the password");
    let error = refusal(open_with(bare, &[("PGPASSWORD", "sesame")])).await;
    assert!(error.contains("the login was refused") && !error.contains("sesame"), "{error}");

    let home = tempfile::tempdir().unwrap();
    let file = home.path().join(".pgpass");
    let escaped = password.replace('\\', "\\\\").replace(':', "\\:");
    let lines = format!("#*:*:*:*:no\n*:1:*:*:no\n127.0.0.1:{port}:*:wink:{escaped}\n*:*:*:*:no");
    fs::write(&file, lines).unwrap();
    let at_home = [("HOME", home.path().to_str().unwrap())];
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    assert_says(&refusal(open_with(bare, &at_home)).await, "run `chmod 600`");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    assert_eq!(listed(&open_with(bare, &at_home)).await, ["a"]);
    let named = [("PGPASSFILE", file.to_str().unwrap())];
    assert_eq!(listed(&open_with(bare, &named)).await, ["a"]);
    fs::write(&file, format!("\u{feff}127.0.0.1:{port}:*:wink:{escaped}\r\n")).unwrap();
    assert_eq!(listed(&open_with(bare, &named)).await, ["a"]);
    fs::remove_file(&file).unwrap();
    assert_says(&refusal(open_with(bare, &named)).await, "cannot read the password file");
}

#[tokio::test]
async fn a_reader_opens_one_connection_and_the_pool_is_bounded() {
    let Some(server) = server(PostgresServer::start) else { return };
    let store = open(&format!("{}?pool_size=3", server.url()));
    for _ in 0..3 {
        listed(&store).await;
    }
    assert_eq!(server.sql(CLIENTS).unwrap(), "1");
    write(&store, 0).await.unwrap();
    try_join_all((0..50).map(|_| store.list(Query::default()))).await.unwrap();
    assert_eq!(server.sql(CLIENTS).unwrap(), "4");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_with_too_many_clients_is_waited_for() {
    let Some(server) = server(PostgresServer::start) else { return };
    server.sql("ALTER ROLE wink CONNECTION LIMIT 1").unwrap();
    let (first, second) = (open(server.url()), open(server.url()));
    listed(&first).await;
    let waiting = tokio::spawn(async move { listed(&second).await });
    server.wait_until("pg_read_file('../log') LIKE '%too many connections%'").unwrap();
    drop(first);
    assert!(waiting.await.unwrap().is_empty());
}

#[tokio::test]
async fn a_session_that_other_clients_share_is_refused() {
    let Some(server) = server(PostgresServer::start) else { return };
    let store = open(server.url());
    write(&store, 0).await.unwrap();
    // This is what a pooler's session looks like once another handle has had it.
    ask(&store, "set_config('wink.handle', '1', false)").await;
    assert_says(&write(&store, 1).await.unwrap_err(), "pool by session");
    let later = open_with(server.url(), &[("PGOPTIONS", "-c wink.handle=1")]);
    assert_says(&refusal(later).await, "pool by session");
}
