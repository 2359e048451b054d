//! A running `wink serve`, and a client of it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;
use wink_testkit::ScriptedServer;

use crate::live::Live;
use crate::project::Project;

const PATIENCE: Duration = Duration::from_mins(3);

pub(super) struct Server {
    pub(super) process: Live,
    /// With an operator's token.
    pub(super) client: Client,
}

#[derive(Clone)]
pub(super) struct Client {
    pub(super) address: String,
    pub(super) token: String,
}

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) head: String,
    pub(super) body: String,
}

impl Project {
    pub(super) fn token(&self, name: &str, role: &str) -> String {
        self.wink(&["token", "create", name, "--role", role]).exits(0).stdout.trim().to_owned()
    }

    /// `wink` with `args`, on the scripted `model`.
    pub(super) fn on_model(&self, model: &ScriptedServer, args: &[&str]) -> Command {
        let mut command = self.wink_command(args);
        command.args(["--model", "chat:scripted", "--base-url", model.url()]);
        command
    }

    /// Serves `agent.toml`, with `serve.toml` if there is one.
    pub(super) fn server(&self, model: &ScriptedServer) -> Server {
        let mut command = self.on_model(model, &["serve", "agent.toml", "--port", "0"]);
        if self.path("serve.toml").exists() {
            command.args(["--config", "serve.toml"]);
        }
        Server::start(self, command)
    }
}

impl Server {
    pub(super) fn start(project: &Project, mut command: Command) -> Self {
        if !project.path("token").exists() {
            project.write("token", project.token("ops", "operator"));
        }
        command.arg("--json");
        let mut process = Live::piped(command);
        let line = process.shows("{\"url\":\"http://").rest_of_line();
        let address = line.strip_suffix("\"}").unwrap().to_owned();
        Self { process, client: Client { address, token: project.read("token") } }
    }
}

impl Client {
    pub(super) fn with_token(&self, token: &str) -> Self {
        Self { token: token.to_owned(), ..self.clone() }
    }

    /// HTTP/1.0 has no chunks, and closes the connection after its answer.
    pub(super) fn open(&self, line: &str, headers: &[&str], body: &str) -> BufReader<TcpStream> {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let (token, length) = (&self.token, body.len());
        let mut head = format!(
            "{line} HTTP/1.0\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n"
        );
        head.extend(headers.iter().flat_map(|header| [header, "\r\n"]));
        // A refusal may come before the body has been read.
        _ = write!(stream, "{head}\r\n{body}");
        BufReader::new(stream)
    }

    pub(super) fn send(&self, line: &str, headers: &[&str], body: &str) -> Answer {
        let mut text = String::new();
        _ = self.open(line, headers, body).read_to_string(&mut text);
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Answer { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    pub(super) fn get(&self, path: &str) -> Answer {
        self.send(&format!("GET {path}"), &[], "")
    }

    #[expect(clippy::needless_pass_by_value, reason = "bodies are written in place with `json!`")]
    pub(super) fn post(&self, path: &str, body: Value) -> Answer {
        self.send(&format!("POST {path}"), &[], &body.to_string())
    }

    /// The run `id`, once it `holds`.
    #[track_caller]
    pub(super) fn run_when(&self, id: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(|| Some(self.get(&format!("/v1/runs/{id}")).json()).filter(&holds))
    }

    #[track_caller]
    pub(super) fn run_in(&self, id: &str, status: &str) -> Value {
        self.run_when(id, |run| run["status"] == status)
    }
}

impl Answer {
    pub(super) fn json(&self) -> Value {
        self.body.parse().unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    pub(super) fn is(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{self:?}");
        self.json()
    }

    #[track_caller]
    pub(super) fn blames(&self, status: u16, field: &str) {
        assert_eq!(self.is(status)["error"]["field"], field, "{self:?}");
    }
}

/// The id and the data of the next event of `stream`, unless that has ended.
pub(super) fn next_event(stream: &mut impl BufRead) -> Option<(u32, Value)> {
    let (mut id, mut data) = (0, None);
    for line in stream.lines().map_while(Result::ok) {
        match line.split_once(": ") {
            Some(("id", text)) => id = text.parse().unwrap(),
            Some(("data", text)) => data = Some(text.parse().unwrap()),
            None if data.is_some() => break,
            _ => {}
        }
    }
    Some((id, data?))
}

/// What `look` finds, once it does. It leaves the processor to the servers meanwhile.
#[track_caller]
pub(super) fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "it never happened");
        sleep(Duration::from_millis(50));
    }
}
