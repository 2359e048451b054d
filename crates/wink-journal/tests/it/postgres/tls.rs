//! Each `sslmode`, and the certificates that libpq accepts.

use std::fs;
use std::process::Command;

use test_support::{PostgresServer, require_program};
use wink_journal::PostgresStore;

use super::{ask, assert_says, open, open_with, refusal, server, write};

fn tls_server(start: fn() -> std::io::Result<PostgresServer>) -> Option<PostgresServer> {
    require_program("openssl").then(|| server(start))?
}

fn url(server: &PostgresServer, host: &str, query: &str) -> String {
    format!("postgres://wink@{host}:{}/wink?hostaddr=127.0.0.1&{query}", server.port())
}

async fn is_encrypted(store: PostgresStore) -> bool {
    ask(&store, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()").await == "true"
}

/// Runs `openssl` in the server's folder.
fn openssl(server: &PostgresServer, arguments: &str) {
    let mut command = Command::new("openssl");
    let output = command.args(arguments.split(' ')).current_dir(server.folder()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[tokio::test]
async fn each_sslmode_means_what_it_does_to_libpq() {
    let Some(tls) = tls_server(PostgresServer::start_with_tls) else { return };
    openssl(&tls, "req -x509 -nodes -newkey ed25519 -subj /CN=x -keyout x.key -out stranger.pem");
    let [right, wrong] = ["ca.pem", "stranger.pem"]
        .map(|file| format!("sslrootcert={}", tls.folder().join(file).display()));
    for (host, query) in [
        ("elsewhere", String::new()),
        ("elsewhere", "sslmode=allow".to_owned()),
        ("elsewhere", "sslmode=require".to_owned()),
        ("elsewhere", format!("sslmode=verify-ca&{right}")),
        ("127.0.0.1", format!("sslmode=verify-full&{right}")),
    ] {
        assert!(is_encrypted(open(&url(&tls, host, &query))).await, "{query}");
    }
    for (host, query, problem) in [
        ("127.0.0.1", "sslmode=disable".to_owned(), "pg_hba.conf"),
        ("127.0.0.1", format!("sslmode=require&{wrong}"), "TLS failed"),
        ("127.0.0.1", format!("sslmode=verify-ca&{wrong}"), "TLS failed"),
        ("127.0.0.1", "sslrootcert=system".to_owned(), "TLS failed"),
        ("elsewhere", format!("sslmode=verify-full&{right}"), "not valid for name"),
        // Its common name does not count, since it has other names.
        ("server", format!("sslmode=verify-full&{right}"), "not valid for name"),
        ("127.0.0.1", "sslmode=verify-ca".to_owned(), "no authority to verify the server with"),
        ("127.0.0.1", "sslrootcert=absent.pem".to_owned(), "PEM certificate from absent.pem"),
    ] {
        assert_says(&refusal(open(&url(&tls, host, &query))).await, problem);
    }

    let plain = PostgresServer::start().unwrap();
    for mode in ["disable", "allow", "prefer"] {
        assert!(!is_encrypted(open_with(plain.url(), &[("PGSSLMODE", mode)])).await);
    }
    let required = open_with(plain.url(), &[("PGSSLMODE", "require")]);
    assert_says(&refusal(required).await, "does not support TLS");
}

#[tokio::test]
async fn a_client_certificate_comes_from_the_url_variables_or_the_home_folder() {
    let Some(server) = tls_server(PostgresServer::start_with_client_certificate) else { return };
    write(&open(server.url()), 0).await.unwrap();
    let bare = &url(&server, "127.0.0.1", "sslmode=verify-full");
    let [ca, cert, key] = ["ca.pem", "cert.pem", "key.pem"]
        .map(|file| server.folder().join(file).display().to_string());
    let variables = [("PGSSLROOTCERT", &*ca), ("PGSSLCERT", &cert), ("PGSSLKEY", &key)];
    assert!(is_encrypted(open_with(bare, &variables)).await);
    assert_says(&refusal(open_with(bare, &variables[..2])).await, "give both");
    assert_says(&refusal(open_with(bare, &variables[..1])).await, "client certificate");

    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join(".postgresql");
    fs::create_dir(&folder).unwrap();
    for (from, to) in [(ca, "root.crt"), (cert, "postgresql.crt"), (key, "postgresql.key")] {
        fs::copy(from, folder.join(to)).unwrap();
    }
    assert!(is_encrypted(open_with(bare, &[("HOME", home.path().to_str().unwrap())])).await);
}

#[tokio::test]
async fn a_self_signed_certificate_is_its_own_authority_and_scram_binds_to_it() {
    let Some(mut server) = tls_server(PostgresServer::start_with_tls) else { return };
    openssl(&server, "req -new -x509 -key key.pem -subj /CN=db.example -out cert.pem");
    server.sql("ALTER ROLE wink PASSWORD 'sesame'").unwrap();
    let rules = "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n";
    fs::write(server.folder().join("data/pg_hba.conf"), rules).unwrap();
    server.restart().unwrap();
    let folder = server.folder().display();
    let query = format!(
        "password=sesame&channel_binding=require&sslmode=verify-full&sslrootcert={folder}/cert.pem"
    );
    assert!(is_encrypted(open(&url(&server, "db.example", &query))).await);
    assert_says(&refusal(open(&url(&server, "other.example", &query))).await, "TLS failed");
}

#[tokio::test]
async fn a_root_must_be_in_date_and_an_authority() {
    let Some(server) = tls_server(PostgresServer::start_with_tls) else { return };
    let trusting = |file: &str| {
        let query = format!("sslmode=verify-full&sslrootcert={}/{file}", server.folder().display());
        open(&url(&server, "127.0.0.1", &query))
    };
    // Each has the name and the key of the real authority.
    let like = "req -x509 -key ca.key -subj /CN=authority -addext";
    openssl(&server, "x509 -in ca.pem -signkey ca.key -days 0 -out expired.pem");
    openssl(&server, &format!("{like} basicConstraints=CA:FALSE -out leaf.pem"));
    openssl(&server, &format!("{like} keyUsage=digitalSignature -out signer.pem"));
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    for file in ["expired.pem", "leaf.pem", "signer.pem"] {
        assert_says(&refusal(trusting(file)).await, "out of date, or may not sign others");
    }
    let both = ["expired.pem", "ca.pem"].map(|file| fs::read(server.folder().join(file)).unwrap());
    fs::write(server.folder().join("renewed.pem"), both.concat()).unwrap();
    assert!(is_encrypted(trusting("renewed.pem")).await);
}

#[tokio::test]
async fn postgres_pem_files_may_have_a_bom() {
    let Some(server) = tls_server(PostgresServer::start_with_client_certificate) else { return };
    let folder = tempfile::tempdir().unwrap();
    let files = [("sslrootcert", "ca.pem"), ("sslcert", "cert.pem"), ("sslkey", "key.pem")];
    let query = files.map(|(parameter, name)| {
        let file = folder.path().join(name);
        // The copy keeps the key's permissions.
        fs::copy(server.folder().join(name), &file).unwrap();
        fs::write(&file, format!("\u{feff}{}", fs::read_to_string(&file).unwrap())).unwrap();
        format!("{parameter}={}", file.display())
    });
    let query = format!("sslmode=verify-full&{}", query.join("&"));
    assert!(is_encrypted(open(&url(&server, "127.0.0.1", &query))).await);
}
