//! Following a run as server-sent events.

use std::iter::from_fn;

use serde_json::{Value, json};
use test_support::require_program;
use wink_testkit::ScriptedModel;

use super::server::{Client, next_event};
use crate::approving::{guarded, page};
use crate::project::{Ran, repository_root, serve};

const EVENTS: &str = "GET /v1/runs/r1/events";

fn all(client: &Client, headers: &[&str]) -> Vec<(u32, Value)> {
    let mut stream = client.open(EVENTS, headers, "");
    from_fn(|| next_event(&mut stream)).collect()
}

#[test]
fn a_stream_outlasts_a_wait_and_goes_on_from_another_server_after_a_kill() {
    let (project, model) = (guarded(), ScriptedModel::new().calls([page("hi")]).text("done"));
    let scripted = serve(&model);
    let first = project.server(&scripted);
    first.client.post("/v1/runs", json!({"agent": "test/agent", "id": "r1"})).is(202);
    let mut stream = first.client.open(EVENTS, &[], "");
    let mut seen: Vec<(u32, Value)> = Vec::new();
    while seen.last().is_none_or(|(_, event)| event["body"]["status"] != "waiting") {
        seen.push(next_event(&mut stream).unwrap());
    }
    super::server::eventually(|| (project.queue()["parked"] == 1).then_some(()));
    drop(first);

    let client = &project.server(&scripted).client;
    let last = format!("Last-Event-ID: {}", seen.last().unwrap().0);
    let mut stream = client.open(EVENTS, &[&last], "");
    project.wink(&["approve", "r1"]).exits(0);
    seen.extend(from_fn(|| next_event(&mut stream)));

    let (id, end) = seen.last().unwrap();
    assert_eq!((&end["kind"], &end["body"]["output"]), (&json!("run.ended"), &json!("done")));
    assert!(seen.is_sorted_by(|a, b| a.0 < b.0));
    assert_eq!(all(client, &[]), seen);
    assert_eq!(all(client, &[&format!("Last-Event-ID: {id}")]), []);
    client.send(EVENTS, &["Last-Event-ID: soon"], "").blames(400, "Last-Event-ID");
}

#[test]
fn the_manuals_python_client_follows_a_run_to_its_output() {
    let read = |path| std::fs::read_to_string(repository_root().join(path)).unwrap();
    assert!(read("docs/reference/http-api.md").contains(&read("examples/serve/client.py")));
    assert!(read("docs/concepts/serve.md").contains(&read("examples/serve/workflow.yml")));
    if !require_program("python3") {
        return;
    }
    let (project, scripted) = (guarded(), serve(&ScriptedModel::new().text("Hello.")));
    let Client { address, token } = &project.server(&scripted).client;
    let mut python = project.command("python3");
    python.arg(repository_root().join("examples/serve/client.py")).env("WINK_TOKEN", token);
    python.args([&format!("http://{address}"), "test/agent", "Greet me."]);
    assert_eq!(Ran::from(&mut python).exits(0).stdout, "completed Hello.\n");
}

#[test]
fn a_stream_ends_when_its_token_is_revoked() {
    let (project, model) = (guarded(), ScriptedModel::new().calls([page("hi")]));
    let scripted = serve(&model);
    let client = &project.server(&scripted).client;
    client.post("/v1/runs", json!({"agent": "test/agent", "id": "r1"})).is(202);
    let mut stream = client.open(EVENTS, &[], "");
    next_event(&mut stream).unwrap();
    project.wink(&["token", "revoke", "ops"]).exits(0);
    std::io::copy(&mut stream, &mut std::io::sink()).unwrap();
    assert_eq!(project.show("r1")["status"], "waiting");
}
