//! A real PostgreSQL server, for the length of a test.

mod folder;
mod replication;

use std::fs::{self, File};
use std::io::{Error, Result, Seek, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering};

use self::folder::{Folder, program};
pub use self::replication::{Archiver, Replication};
use crate::server::{escape, eventually, make_certificates, output};

/// Whether the server can be started. If not, the skip is noted as
/// [`require_program`](crate::require_program) does, and the calling test should return early.
pub fn require_postgres() -> bool {
    folder::is_installed()
}

/// Runs PostgreSQL on a free loopback port, with its data in a temporary folder. It has a database
/// `wink`, owned by a role `wink` that is no superuser. The server is stopped and the folder removed
/// when this is dropped, or when the test's process dies.
///
/// Its programs are looked for on `PATH`, then in `/usr/lib/postgresql/*/bin`. Its methods block.
/// One that starts a server fails with the server's log, and one that runs SQL with `psql`'s message.
///
/// ```
/// use test_support::{PostgresServer, Replication, require_postgres};
///
/// if require_postgres() {
///     let mut primary = PostgresServer::start()?;
///     let replica = primary.start_replica(Replication::Synchronous)?;
///     primary.sql("CREATE TABLE teas AS SELECT 'green' AS name")?;
///     primary.restart()?;
///     assert_eq!(primary.sql("SELECT name FROM teas")?, "green");
///     primary.kill();
///     replica.promote()?;
///     assert_eq!(replica.sql("DELETE FROM teas RETURNING name")?, "green");
/// }
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct PostgresServer {
    folder: Folder,
    process: Option<Child>,
    port: u16,
    /// The part of a URL before `@`, and the part after the database.
    login: String,
    query: String,
    url: String,
    databases: AtomicU32,
}

#[expect(clippy::missing_errors_doc, reason = "the type's documentation gives them all")]
impl PostgresServer {
    /// A server that asks for no password.
    pub fn start() -> Result<Self> {
        Self::start_with(&[])
    }

    /// A server with further lines of `postgresql.conf`, such as `fsync = off`.
    pub fn start_with(settings: &[&str]) -> Result<Self> {
        let folder = Folder::initialized()?;
        folder.configure(&settings.join("\n"))?;
        Self::start_in(folder, "wink".into(), String::new())
    }

    /// A server that asks for `password` by SCRAM. Its [URL](Self::url) has it.
    pub fn start_with_password(password: &str) -> Result<Self> {
        let folder = Folder::initialized()?;
        admit(&folder, "host all all 127.0.0.1/32 scram-sha-256")?;
        let login = format!("wink:{}", escape(password, "%"));
        let server = Self::start_in(folder, login, String::new())?;
        server.sql(&format!("ALTER ROLE wink PASSWORD E'{}'", escape(password, "\\x")))?;
        Ok(server)
    }

    /// A server that speaks only TLS, with a certificate for `127.0.0.1`. Its [URL](Self::url) has
    /// `sslmode=verify-full` and the authority as `sslrootcert`. That is `ca.pem` in its
    /// [folder](Self::folder), beside `cert.pem` and `key.pem`, which a client may show too.
    pub fn start_with_tls() -> Result<Self> {
        Self::start_tls("")
    }

    /// As [`start_with_tls`](Self::start_with_tls), but it asks for a client certificate, which its
    /// URL names with `sslcert` and `sslkey`.
    pub fn start_with_client_certificate() -> Result<Self> {
        Self::start_tls("clientcert=verify-ca")
    }

    fn start_tls(client_rule: &str) -> Result<Self> {
        let folder = Folder::initialized()?;
        make_certificates(folder.path())?;
        for file in ["ca.pem", "cert.pem", "key.pem"] {
            folder.give_to_server(&folder.path().join(file))?;
        }
        folder.configure(
            "ssl = on\nssl_ca_file = '../ca.pem'\nssl_cert_file = '../cert.pem'\n\
             ssl_key_file = '../key.pem'",
        )?;
        admit(&folder, &format!("hostssl all all 127.0.0.1/32 trust {client_rule}"))?;
        let path = escape(&folder.path().to_string_lossy(), "%");
        let mut query = format!("?sslmode=verify-full&sslrootcert={path}/ca.pem");
        if !client_rule.is_empty() {
            query = format!("{query}&sslcert={path}/cert.pem&sslkey={path}/key.pem");
        }
        Self::start_in(folder, "wink".into(), query)
    }

    /// What to open a store or a broker with: the URL of the database `wink`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The URL of the database `wink` with two hosts: this server, and then `other`.
    pub fn url_with(&self, other: &Self) -> String {
        let hosts = format!("127.0.0.1:{},127.0.0.1:{}", self.port, other.port);
        format!("postgres://{}@{hosts}/wink{}", self.login, self.query)
    }

    /// Makes an empty database that the role `wink` owns, and gives its URL.
    pub fn create_database(&self) -> Result<String> {
        let name = format!("wink_{}", self.databases.fetch_add(1, Ordering::Relaxed));
        self.sql(&format!("CREATE DATABASE {name} OWNER wink"))?;
        Ok(self.url_of(&name))
    }

    /// Its port on `127.0.0.1`.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The folder of its Unix socket, its `log` and its `data`.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs statements in the database `wink` as the superuser, each in its own transaction, until
    /// one fails. Gives their rows, one on each line, with `|` between the columns.
    pub fn sql(&self, statements: &str) -> Result<String> {
        let mut input = tempfile::tempfile()?;
        input.write_all(statements.as_bytes())?;
        input.rewind()?;
        let mut psql = self.client(&self.folder, "psql");
        psql.args("--no-psqlrc --quiet --no-align --tuples-only --set ON_ERROR_STOP=1".split(' '));
        output(psql.stdin(input), self.folder())
    }

    /// The database `wink` as plain SQL, from `pg_dump` with these further `options`.
    pub fn dump(&self, options: &[&str]) -> Result<String> {
        output(self.client(&self.folder, "pg_dump").args(options), self.folder())
    }

    /// Changes a setting of the running server. It holds for new sessions when this returns, and for
    /// others at their next statement. `value` must be as `SHOW` prints it.
    pub fn set(&self, name: &str, value: &str) -> Result<()> {
        self.sql(&format!(
            "SET default_transaction_read_only = off; ALTER SYSTEM SET {name} = '{value}'; \
             SELECT pg_reload_conf()"
        ))?;
        self.wait_until(&format!("current_setting('{name}') = '{value}'"))
    }

    /// Waits until an SQL `condition` is true, and fails after two minutes.
    pub fn wait_until(&self, condition: &str) -> Result<()> {
        eventually(|| match self.sql(&format!("SELECT {condition}"))?.as_str() {
            "t" => Ok(()),
            _ => Err(self.folder.failure(&format!("never true: {condition}"))),
        })
    }

    /// Crashes the server, until the next [`restart`](Self::restart): all its processes end at once,
    /// and what they had not written is lost.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let mut stop = self.folder.command(program("pg_ctl"));
            stop.args("stop --pgdata data --mode immediate --no-wait".split(' '));
            if output(&mut stop, self.folder()).is_err() {
                _ = process.kill();
            }
            _ = process.wait();
        }
    }

    /// [Crashes](Self::kill) the server, and starts it on the same port and data.
    pub fn restart(&mut self) -> Result<()> {
        // For a moment some outgoing connection may have the port.
        eventually(|| self.spawn())
    }

    fn start_in(folder: Folder, login: String, query: String) -> Result<Self> {
        let databases = AtomicU32::new(1);
        let mut server =
            Self { folder, process: None, port: 0, login, query, url: String::new(), databases };
        // Something else may take the port between our choosing it and the server's start.
        let mut attempt = || {
            server.port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
            server.spawn()
        };
        attempt().or_else(|_| attempt()).or_else(|_| attempt())?;
        server.url = server.url_of("wink");
        Ok(server)
    }

    fn spawn(&mut self) -> Result<()> {
        self.kill();
        let log = File::options().create(true).append(true).open(self.folder().join("log"))?;
        let mut command = self.folder.command(program("postgres"));
        command.args(["-D", "data", "-p", &self.port.to_string(), "-k"]).arg(self.folder());
        let spawned = command.stdout(log.try_clone()?).stderr(log).spawn();
        let failed = |cause| Error::other(format!("cannot run postgres: {cause}"));
        self.process = Some(spawned.map_err(failed)?);
        let is_up = eventually(|| match self.process.as_mut().map(Child::try_wait) {
            Some(Ok(None)) => self.sql("SELECT").map(|_| true),
            _ => Ok(false),
        })?;
        if is_up { Ok(()) } else { Err(self.folder.failure("postgres exited")) }
    }

    /// A client program that goes through the socket in this server's folder, so it never reaches
    /// another server.
    fn client(&self, folder: &Folder, name: &str) -> Command {
        let mut command = folder.command(program(name));
        command.env("PGHOST", self.folder()).env("PGPORT", self.port.to_string());
        command.envs([
            ("PGUSER", "postgres"),
            ("PGDATABASE", "wink"),
            ("PGCLIENTENCODING", "UTF8"),
        ]);
        command
    }

    fn url_of(&self, database: &str) -> String {
        format!("postgres://{}@127.0.0.1:{}/{database}{}", self.login, self.port, self.query)
    }
}

impl Drop for PostgresServer {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Lets in clients of the port by `rule` alone.
fn admit(folder: &Folder, rule: &str) -> Result<()> {
    let rules = format!("local all all trust\nlocal replication all trust\n{rule}\n");
    fs::write(folder.path().join("data/pg_hba.conf"), rules)
}
