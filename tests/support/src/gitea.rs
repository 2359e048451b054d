//! A real Gitea, for the length of a test.

use std::io::{Error, Read, Result, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::require_program;

/// Gitea refuses to run as root.
const NOBODY: u32 = 65534;
const ADMIN: &str = "site-admin";
const PASSWORD: &str = "only-for-tests-1";
const PATIENCE: Duration = Duration::from_mins(2);
const SETTINGS: &str = "\
[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 30000\n\
[security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2$2$16\n\
[webhook]\nALLOWED_HOST_LIST = loopback\nDELIVER_TIMEOUT = 30\n\
[cron]\nENABLED = false\n[cron.update_checker]\nENABLED = false\n\
[actions]\nENABLED = false\n[indexer]\nISSUE_INDEXER_TYPE = db\n[queue]\nTYPE = channel\n\
[log]\nLEVEL = Warn\n\
[server]\nHTTP_ADDR = 127.0.0.1\nOFFLINE_MODE = true\nDISABLE_SSH = true\n";

/// Runs Gitea on a free loopback port, with its data in a temporary folder. It may send webhooks to
/// loopback only. Dropping it kills the server and removes the folder.
///
/// It needs `git`, and `gitea` in `.local/gitea/bin` or on `PATH`. Starting takes a few seconds. Its
/// methods block, which does no harm in an async test, and panic when they fail.
///
/// ```no_run
/// use serde_json::json;
/// use test_support::GiteaServer;
///
/// let Some(gitea) = GiteaServer::start() else { return };
/// let token = gitea.create_user("ada");
/// let made = gitea.api(&token, "POST", "/user/repos", json!({"name": "shop", "auto_init": true}));
/// assert_eq!(made["html_url"], format!("{}/ada/shop", gitea.url()));
/// ```
#[derive(Debug)]
pub struct GiteaServer {
    program: PathBuf,
    folder: TempDir,
    is_root: bool,
    port: u16,
    url: String,
    process: Option<Child>,
}

#[expect(clippy::panic, reason = "a fixture that fails should fail its test")]
#[expect(clippy::needless_pass_by_value, reason = "bodies are written in place with `json!`")]
impl GiteaServer {
    /// A server with no repositories. If Gitea is not installed, it notes the skip as
    /// [`require_program`] does and gives `None`, and the test should return.
    ///
    /// # Panics
    ///
    /// Panics with the server's log if it does not start.
    pub fn start() -> Option<Self> {
        let local = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.local/gitea/bin/gitea");
        let program = local
            .canonicalize()
            .ok()
            .or_else(|| require_program("gitea").then(|| "gitea".into()))?;
        require_program("git").then(|| {
            Self::install(program).unwrap_or_else(|error| panic!("cannot start Gitea: {error}"))
        })
    }

    /// Its front page, such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Makes an ordinary user, and gives a token of theirs with every scope.
    ///
    /// # Panics
    ///
    /// Panics if Gitea refuses, as it does for a name that is taken.
    pub fn create_user(&self, name: &str) -> String {
        let user = json!({
            "username": name,
            "email": format!("{name}@example.com"),
            "password": PASSWORD,
            "must_change_password": false,
        });
        self.succeed(&login(ADMIN), "POST", "/admin/users", &user);
        let token = json!({"name": "tests", "scopes": ["all"]});
        let token = self.succeed(&login(name), "POST", &format!("/users/{name}/tokens"), &token);
        token["sha1"].as_str().unwrap_or_else(|| panic!("Gitea gave no token: {token}")).to_owned()
    }

    /// Calls the API at `path` under `/api/v1`, such as `/repos/ada/shop/issues`. A null `body` is
    /// not sent. An empty answer gives null, and one that is not JSON gives a string.
    ///
    /// # Panics
    ///
    /// Panics unless the answer is a success.
    pub fn api(&self, token: &str, method: &str, path: &str, body: Value) -> Value {
        self.succeed(&format!("token {token}"), method, path, &body)
    }

    fn succeed(&self, authorization: &str, method: &str, path: &str, body: &Value) -> Value {
        match self.request(authorization, method, path, body) {
            Ok(answer) => answer,
            Err(error) => panic!("{method} {path} failed: {error}\n{}", self.log()),
        }
    }
}

impl GiteaServer {
    fn install(program: PathBuf) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("wink-gitea-").tempdir()?;
        let is_root = folder.path().metadata()?.uid() == 0;
        let mut server =
            Self { program, folder, is_root, port: 0, url: String::new(), process: None };
        server.configure()?;
        server.run(&["migrate"])?;
        let admin = format!(
            "admin user create --admin --must-change-password=false --username {ADMIN} \
             --password {PASSWORD} --email {ADMIN}@example.com"
        );
        server.run(&admin.split(' ').collect::<Vec<_>>())?;
        // Something else may take the port between our choosing it and Gitea's start.
        let mut attempt = || server.configure().and_then(|()| server.spawn());
        attempt().or_else(|_| attempt()).or_else(|_| attempt())?;
        Ok(server)
    }

    fn configure(&mut self) -> Result<()> {
        self.port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        self.url = format!("http://127.0.0.1:{}", self.port);
        let file = self.folder.path().join("app.ini");
        fs::write(
            &file,
            format!("{SETTINGS}HTTP_PORT = {}\nROOT_URL = {}/\n", self.port, self.url),
        )?;
        if self.is_root {
            for path in [self.folder.path(), &file] {
                chown(path, Some(NOBODY), Some(NOBODY))?;
            }
        }
        Ok(())
    }

    fn command(&self, args: &[&str]) -> Result<Command> {
        let folder = self.folder.path();
        let log = fs::File::options().create(true).append(true).open(folder.join("output"))?;
        let mut command = Command::new(&self.program);
        command.arg("--work-path").arg(folder).arg("--config").arg(folder.join("app.ini"));
        command.args(args).current_dir(folder).env_clear().env("HOME", folder).env("USER", "gitea");
        command.env("PATH", env::var_os("PATH").unwrap_or_default());
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        if self.is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        Ok(command)
    }

    fn run(&self, args: &[&str]) -> Result<()> {
        let status = self.command(args)?.status().map_err(|error| {
            let program = self.program.display();
            Error::other(format!(
                "{program}: {error}; under root, every user must be able to run it"
            ))
        })?;
        if status.success() { Ok(()) } else { Err(Error::other(self.log())) }
    }

    fn spawn(&mut self) -> Result<()> {
        self.kill();
        self.process = Some(self.command(&["web"])?.spawn()?);
        let start = Instant::now();
        while start.elapsed() < PATIENCE
            && matches!(self.process.as_mut().map(Child::try_wait), Some(Ok(None)))
        {
            if self.request(&login(ADMIN), "GET", "/user", &Value::Null).is_ok() {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(50));
        }
        Err(Error::other(self.log()))
    }

    /// Speaks HTTP/1.0, whose answer is simply all that comes before the connection closes.
    fn request(
        &self,
        authorization: &str,
        method: &str,
        path: &str,
        body: &Value,
    ) -> Result<Value> {
        let path = path.trim_start_matches("/api/v1").trim_start_matches('/');
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let mut stream = TcpStream::connect(("127.0.0.1", self.port))?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let request = format!(
            "{method} /api/v1/{path} HTTP/1.0\r\nHost: 127.0.0.1:{}\r\n\
             Authorization: {authorization}\r\nContent-Type: application/json\r\n\
             Content-Length: {}\r\n\r\n{body}",
            self.port,
            body.len()
        );
        stream.write_all(request.as_bytes())?;
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer)?;
        let answer = String::from_utf8_lossy(&answer);
        let (head, body) = answer.split_once("\r\n\r\n").unwrap_or((&answer, ""));
        let status = head.split(' ').nth(1).unwrap_or("no status");
        if !status.starts_with('2') {
            return Err(Error::other(format!("{status}: {body}")));
        }
        let text = || if body.is_empty() { Value::Null } else { body.into() };
        Ok(serde_json::from_str(body).unwrap_or_else(|_| text()))
    }

    fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("output")).unwrap_or_default()
    }

    fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            _ = process.kill();
            _ = process.wait();
        }
    }
}

impl Drop for GiteaServer {
    fn drop(&mut self) {
        self.kill();
    }
}

fn login(name: &str) -> String {
    format!("Basic {}", STANDARD.encode(format!("{name}:{PASSWORD}")))
}
