//! The clients that `wink mcp` is tested with.

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};
use test_support::require_program;

use crate::live::Live;
use crate::project::{Project, Ran, repository_root};

pub(crate) const SERVE: [&str; 4] = ["mcp", "agent.toml", "--id", "r1"];
pub(crate) const TOKEN: &str = "hunter2-hunter2";

pub(crate) fn fixture(path: &str) -> PathBuf {
    repository_root().join("tests/mcp").join(path)
}

/// Serves `agent.toml` as the run `r1` on a free port, and gives its URL.
pub(crate) fn listen(project: &Project, flags: &[&str]) -> (Live, String) {
    let mut command = project.wink_command(&[&SERVE, &["--port", "0"][..], flags].concat());
    command.env("WINK_MCP_TOKEN", TOKEN);
    let mut server = Live::piped(command);
    let url = server.shows("serves MCP at ").rest_of_line();
    (server, url)
}

/// The official SDK's client, in a process of its own.
pub(crate) struct Sdk {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Sdk {
    /// It starts `wink mcp` itself.
    pub(crate) fn stdio(project: &Project, flags: &[&str]) -> Option<Self> {
        Self::start(project, &[&["stdio", env!("CARGO_BIN_EXE_wink")][..], &SERVE, flags].concat())
    }

    pub(crate) fn http(project: &Project, url: &str) -> Option<Self> {
        Self::start(project, &["http", url, TOKEN])
    }

    fn start(project: &Project, args: &[&str]) -> Option<Self> {
        let sdk = fixture("node_modules/@modelcontextprotocol/sdk/package.json");
        (require_program("node") && require_program(sdk.to_str().unwrap())).then(|| {
            let mut node = project.command("node");
            node.arg(fixture("client.js")).args(args).stdin(Stdio::piped()).stdout(Stdio::piped());
            let mut child = node.spawn().unwrap();
            Self { answers: BufReader::new(child.stdout.take().unwrap()), child }
        })
    }

    pub(crate) fn ask(&mut self, request: &Value) -> Value {
        writeln!(self.child.stdin.as_ref().unwrap(), "{request}").unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        line.parse().unwrap()
    }

    pub(crate) fn tools(&mut self) -> Vec<Value> {
        self.ask(&json!(["list"]))["tools"].as_array().unwrap().clone()
    }

    /// As [`shown`].
    pub(crate) fn call(&mut self, name: &str, arguments: &Value) -> String {
        shown(&self.ask(&json!(["calls", [{"name": name, "arguments": arguments}]]))[0])
    }

    pub(crate) fn close(mut self) {
        assert!(self.child.wait().unwrap().success());
    }
}

/// The text of a result, after `error: ` if it is one.
pub(crate) fn shown(result: &Value) -> String {
    let blocks = result["content"].as_array().unwrap().iter();
    let texts: Vec<_> = blocks.map(|block| block["text"].as_str().unwrap()).collect();
    format!("{}{}", if result["isError"] == true { "error: " } else { "" }, texts.join("\n"))
}

/// The handshake, and then `calls` with ids from 1.
pub(crate) fn script(calls: &[(&str, Value)]) -> String {
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let hello = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello});
    let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let mut lines = format!("{hello}\n{ready}\n");
    for (id, (name, arguments)) in (1..).zip(calls) {
        let params = json!({"name": name, "arguments": arguments});
        let call = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        writeln!(lines, "{call}").unwrap();
    }
    lines
}

/// Sends `calls` at once, ends the input, and gives their results as [`shown`].
pub(crate) fn piped(project: &Project, flags: &[&str], calls: &[(&str, Value)]) -> Vec<String> {
    answers(&project.pipe(script(calls), &[&SERVE, flags].concat()).exits(0))
}

pub(crate) fn answers(ran: &Ran) -> Vec<String> {
    let mut messages: Vec<Value> = ran.stdout.lines().map(|line| line.parse().unwrap()).collect();
    messages.retain(|message| message["id"].as_u64() > Some(0));
    messages.sort_by_key(|message| message["id"].as_u64());
    messages.iter().map(|message| shown(&message["result"])).collect()
}

#[track_caller]
pub(crate) fn holds(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} are not in {text:?}");
}
