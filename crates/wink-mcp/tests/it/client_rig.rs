//! The servers that the client's tests talk to.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;
use test_support::require_program;
use wink_core::Content;
use wink_fs::Workspace;
use wink_mcp::McpClient;
use wink_prompt::{Context, Tool, Toolset};
use wink_session::Session;

pub(crate) fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/mcp").join(path)
}

/// A folder with a script for `tests/mcp/scripted.py`.
pub(crate) struct Scripted(TempDir);

impl Scripted {
    pub(crate) fn new(script: &Value) -> Option<Self> {
        let scripted = Self(TempDir::new().unwrap());
        scripted.follow(script);
        require_program("python3").then_some(scripted)
    }

    /// Takes effect when the server next starts.
    pub(crate) fn follow(&self, script: &Value) {
        fs::write(self.0.path().join("script.json"), script.to_string()).unwrap();
    }

    pub(crate) fn stdio(&self) -> McpClient {
        McpClient::stdio("s", "python3").with_args([fixture("scripted.py")]).with_cwd(self.0.path())
    }

    pub(crate) fn http(&self) -> Listening {
        let mut command = Command::new("python3");
        Listening::start(command.arg(fixture("scripted.py")).arg("--http").current_dir(&self.0))
    }

    pub(crate) fn seen(&self) -> Vec<Value> {
        let text = fs::read_to_string(self.0.path().join("seen.jsonl")).unwrap_or_default();
        text.lines().filter_map(|line| line.parse().ok()).collect()
    }

    pub(crate) fn sent(&self, method: &str) -> Vec<Value> {
        self.seen().into_iter().filter(|message| message["method"] == method).collect()
    }

    /// How many of the processes that it has ever had are running.
    pub(crate) fn running(&self) -> usize {
        let pids = self.seen().into_iter().filter_map(|entry| entry["pid"].as_u64());
        let states = pids.filter_map(|pid| fs::read_to_string(format!("/proc/{pid}/stat")).ok());
        states.filter(|stat| !stat.contains(") Z ")).count()
    }
}

/// A server on loopback, which prints its port.
pub(crate) struct Listening {
    child: Child,
    pub(crate) port: u16,
}

impl Listening {
    pub(crate) fn start(command: &mut Command) -> Self {
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap());
        let port = lines.by_ref().lines().find_map(|line| line.unwrap().parse().ok()).unwrap();
        std::thread::spawn(move || std::io::copy(&mut lines, &mut std::io::sink()));
        Self { child, port }
    }

    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}/mcp", self.port)
    }

    pub(crate) fn client(&self) -> McpClient {
        McpClient::http("s", self.url())
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub(crate) fn names(tools: &Toolset) -> Vec<&str> {
    tools.iter().map(|tool| tool.spec().name()).collect()
}

pub(crate) fn find<'a>(tools: &'a Toolset, name: &str) -> &'a dyn Tool {
    tools.iter().find(|tool| tool.spec().name() == name).unwrap()
}

pub(crate) async fn call(tools: &Toolset, name: &str, arguments: Value) -> Result<Content, String> {
    let context = Context::builder(&Session::default(), &Workspace::new()).build();
    let call = find(tools, name).call(arguments, context);
    let result = tokio::time::timeout(Duration::from_mins(1), call).await.expect("it hangs");
    result.map(|output| output.content().clone()).map_err(|error| error.to_string())
}

pub(crate) async fn text(tools: &Toolset, name: &str, arguments: Value) -> String {
    call(tools, name, arguments).await.unwrap().text().into_owned()
}

pub(crate) fn refusal(client: &McpClient) -> String {
    client.connect().unwrap_err().to_string()
}

#[track_caller]
pub(crate) fn says(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not in {message:?}");
}

/// Only a test that is about to fail waits long.
pub(crate) async fn until(condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_mins(1), "it never happened");
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}
