//! Evals, the doctor, the viewer and the server, with no store but PostgreSQL.

use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;
use serde_json::{Value, json};
use wink_testkit::{ScriptedModel, text_reply};

use super::{PASSWORD, Site, server_with_password};
use crate::live::{Live, until};
use crate::project::{Project, serve};

/// The body of the answer to a request, which must not show the password.
fn ask(address: &str, token: &str, line: &str, body: &str) -> Value {
    let mut stream = TcpStream::connect(address).unwrap();
    let length = body.len();
    let head =
        format!("Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}");
    write!(stream, "{line} HTTP/1.0\r\n{head}\r\n\r\n{body}").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    assert!(!answer.contains(PASSWORD), "{answer}");
    answer.split_once("\r\n\r\n").unwrap().1.parse().unwrap()
}

#[test]
fn evals_the_doctor_the_server_and_the_viewer_work_on_postgres() {
    let Some(postgres) = server_with_password() else { return };
    let project = Project::with_agent("");
    project.write("data.csv", "id,expected\na,done\nb,other\n");
    let model = serve(&ScriptedModel::from_fn(|_| Ok(text_reply("done"))));
    let site = Site::new(&project, postgres.url());

    site.drive(&model, "eval agent.toml data.csv --scorer exact").exits(0);
    let evals = site.wink("runs --evals --json").exits(0).json();
    let report = site.wink(&format!("show {} --json", evals[0]["id"].as_str().unwrap())).json();
    assert_eq!([&report["experiments"][0]["total"], &report["experiments"][0]["passed"]], [2, 1]);

    let checks = site.drive(&model, "doctor --json").json();
    let store = checks["checks"].as_array().unwrap().iter().find(|it| it["name"] == "store");
    assert_eq!(store.unwrap()["ok"], true, "{checks}");

    let token = site.wink("token create ops --role operator").exits(0).stdout;
    let mut server = Live::piped(site.on_model(&model, "serve agent.toml --port 0 --json"));
    let address = server.shows("{\"url\":\"http://").rest_of_line().replace("\"}", "");
    let api = |line: &str, body: &str| ask(&address, token.trim(), line, body);
    let accepted = api("POST /v1/runs", &json!({"agent": "test/agent", "id": "r1"}).to_string());
    assert_eq!(accepted["new"], true, "{accepted}");
    until(|| api("GET /v1/runs/r1", "")["status"] == "completed");
    site.wink("token revoke ops").exits(0);
    until(|| api("GET /v1/runs/r1", "")["error"].is_object());
    assert!(!server.signal(Signal::TERM).exits(0).contains(PASSWORD));

    let mut viewer = Live::piped(site.command("view --port 0"));
    let rest = viewer.shows("http://127.0.0.1:").rest_of_line();
    let (port, token) = rest.split_once("/?token=").unwrap();
    let runs = ask(&format!("127.0.0.1:{port}"), token, "GET /api/runs", "");
    assert!(runs.to_string().contains("\"r1\""), "{runs}");

    let dump = postgres.dump(&[]).unwrap();
    let in_hex = PASSWORD.bytes().fold(String::new(), |hex, byte| hex + &format!("{byte:02x}"));
    assert!(!dump.contains(PASSWORD) && !dump.contains(&in_hex));
    assert!(!project.path(".wink/runs.db").exists());
}
