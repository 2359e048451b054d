//! `view`: its API, its guards, and its page in a real browser.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;
use serde_json::{Value, json};
use test_support::require_program;
use wink_testkit::ScriptedModel;

use crate::live::{Live, until};
use crate::project::{NOTIFY, Project, Ran, repository_root, serve};

const HOSTILE: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>\u{202e}";

struct Viewer {
    process: Live,
    address: String,
    token: String,
}

impl Viewer {
    fn of(project: &Project) -> Self {
        let mut process = Live::piped(project.wink_command(&["view", "--port", "0"]));
        let rest = process.shows("http://127.0.0.1:").rest_of_line();
        let (port, token) = rest.split_once("/?token=").unwrap();
        Self { address: format!("127.0.0.1:{port}"), token: token.to_owned(), process }
    }

    /// As [`ask_without_token`](Self::ask_without_token), with the token.
    fn ask(&self, line: &str, headers: &str) -> String {
        self.ask_without_token(line, &format!("Authorization: Bearer {}\r\n{headers}", self.token))
    }

    /// The whole response to a request that has this line and these headers.
    fn ask_without_token(&self, line: &str, headers: &str) -> String {
        let (mut stream, mut response) =
            (TcpStream::connect(&self.address).unwrap(), String::new());
        write!(stream, "{line} HTTP/1.0\r\n{headers}\r\n").unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    fn get(&self, path: &str) -> Value {
        let response = self.ask(&format!("GET /api/{path}"), "Host: localhost\r\n");
        response.split_once("\r\n\r\n").unwrap().1.parse().unwrap()
    }
}

fn each(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

/// The run `r1` plans, writes, is rolled back, is refused and waits to page. `f1` is its fork.
fn eventful() -> (Project, ScriptedModel) {
    let rules = "approval = true\n[policies]\nwrite_paths = { deny = [\"*.lock\"] }";
    let project = Project::with_agent(&format!(
        "tools = [\"files\", \"planning\", \"notify\"]{NOTIFY}{rules}"
    ));
    let write = |path| ("write_file", json!({"file_path": path, "content": HOSTILE}));
    let model = ScriptedModel::new()
        .call("planning_setup_plan", json!({"objective": HOSTILE, "initial_steps": ["Write"]}))
        .calls([write("a.txt"), write("a.lock"), ("<b>", json!({"id": u64::MAX}))])
        .call("notify", json!({"text": HOSTILE}))
        .text(HOSTILE);
    assert_eq!(project.run(&model, &["--json"]).json()["status"], "waiting");
    project.wink(&["fork", "r1", "--at", "1", "--id", "f1", "--message", "Again."]).exits(0);
    (project, model)
}

/// Adds an eval of two models on one sample, which only the second passes.
fn evaluate(project: &Project) -> Value {
    project.write("cases.jsonl", r#"{"id": "one", "input": {}, "expected": "yes"}"#);
    let server = serve(&ScriptedModel::new().text(HOSTILE).text("yes"));
    let eval = ["eval", "agent.toml", "cases.jsonl", "--json", "--concurrency", "1"];
    let models = ["--model", "chat:a", "--model", "chat:b", "--base-url", server.url()];
    project.wink(&[&eval[..], &models].concat()).exits(0).json()
}

#[test]
fn the_viewer_lists_and_filters_runs_with_their_forks() {
    let (project, _) = eventful();
    let viewer = Viewer::of(&project);
    let all = viewer.get("runs");
    assert_eq!(each(&all["runs"], "id"), json!(["r1", "f1"]));
    assert_eq!(each(&all["runs"], "depth"), json!([0, 1]));
    assert_eq!(all["statuses"], json!({"waiting": 1, "stopped": 1}));
    for (filter, ids) in [
        ("status=stopped", json!(["f1"])),
        ("q=NOTIFY+scripted", json!(["r1"])),
        ("agent=other", json!([])),
        ("offset=1", json!(["f1"])),
    ] {
        assert_eq!(each(&viewer.get(&format!("runs?{filter}"))["runs"], "id"), ids, "{filter}");
    }
    assert_eq!(each(&viewer.get("runs/r1")["children"], "id"), json!(["f1"]));
}

#[test]
fn the_viewer_gives_each_steps_calls_state_and_files() {
    let (project, _) = eventful();
    let viewer = Viewer::of(&project);
    let run = viewer.get("runs/r1");
    assert!(run["prompt"].as_str().unwrap().contains("Work."));
    assert_eq!(each(&run["steps"], "changes_files"), json!([false, true, false]));

    let [first, second, third] = [1, 2, 3].map(|step| viewer.get(&format!("runs/r1/steps/{step}")));
    assert_eq!((&first["patch"], &first["state"][0]["name"]), (&json!(""), &json!("wink.plan")));
    assert!(first["state"][0]["diff"].as_str().unwrap().contains("\"Write\""));
    assert_eq!(second["state"][0]["diff"], "");
    assert_eq!(each(&second["calls"], "status"), json!(["committed", "rolled_back", "refused"]));
    let patch = project.wink(&["diff", "r1"]).exits(0).stdout;
    assert_eq!(each(&second["calls"], "patch"), json!([patch, "", ""]));
    assert_eq!((&third["patch"], &third["calls"][0]["status"]), (&json!(patch), &json!("waiting")));

    assert_eq!(viewer.get("runs/f1/steps/1")["unanswered"], json!([[{"text": "Again."}]]));
    assert_eq!(viewer.get("runs/r1/steps/4")["error"], "run `r1` has no step 4");
    assert!(viewer.get("runs/absent")["error"].as_str().unwrap().contains("absent"));
}

#[test]
fn the_viewer_shows_a_call_in_doubt_once_its_process_is_dead() {
    let stuck =
        NOTIFY.replace("cat >> sent; echo paged", "touch began; while echo; do sleep 1; done");
    let project = Project::with_agent(&format!("tools = [\"notify\"]{stuck}"));
    let server = serve(&ScriptedModel::new().call("notify", json!({})));
    let (running, viewer) = (Live::piped(project.run_command(&server, &[])), Viewer::of(&project));
    let status = || viewer.get("runs/r1")["steps"][0]["calls"][0]["status"].clone();
    until(|| project.path("began").exists());
    assert_eq!(status(), "pending");
    drop(running);
    assert_eq!(status(), "in_doubt");
}

#[test]
fn the_viewer_creates_and_changes_nothing_and_finds_a_store_made_later() {
    let project = Project::with_agent("");
    let mut viewer = Viewer::of(&project);
    let files = |folder| fs::read_dir(project.path(folder)).unwrap().count();
    for output in ["first", "second"] {
        assert_eq!((&viewer.get("runs")["total"], viewer.get("evals")), (&json!(0), json!([])));
        assert_eq!(files(""), 1);

        project.run(&ScriptedModel::new().text(output), &[]).exits(0);
        let stored = || (files(".wink"), fs::read(project.path(".wink/runs.db")).unwrap());
        let before = stored();
        assert_eq!(viewer.get("runs/r1/steps/1")["reply"]["text"], output);
        for method in ["POST", "PUT", "DELETE"] {
            let response = viewer.ask(&format!("{method} /api/runs/r1"), "Host: localhost\r\n");
            assert!(response.starts_with("HTTP/1.0 405"), "{response}");
        }
        until(|| stored() == before);
        fs::remove_dir_all(project.path(".wink")).unwrap();
    }
    let port = viewer.address.rsplit(':').next().unwrap();
    project.wink(&["view", "--port", port]).exits(2).says("give another --port");
    viewer.process.signal(Signal::INT).exits(0);
}

#[test]
fn the_viewer_answers_only_to_loopback_names() {
    let project = Project::empty();
    let viewer = Viewer::of(&project);
    for path in ["GET /", "GET /api/runs"] {
        for host in [&viewer.address, "LocalHost:9000", "[::1]:9000"] {
            let response = viewer.ask(path, &format!("Host: {host}\r\n"));
            assert!(response.starts_with("HTTP/1.0 200"), "{response}");
            assert!(response.contains("content-security-policy: default-src 'self'"));
        }
        for header in ["Host: other.test\r\n", "Host: localhost.other.test\r\n", "Host:\r\n", ""] {
            assert!(viewer.ask(path, header).starts_with("HTTP/1.0 403"), "{header}");
        }
    }
}

#[test]
fn the_viewer_shows_nothing_without_the_token_that_it_printed() {
    let project = Project::with_agent("");
    project.run(&ScriptedModel::new().text("Private."), &[]).exits(0);
    let viewer = Viewer::of(&project);
    let get = |path: &str, token: &str| {
        viewer.ask_without_token(&format!("GET /api/{path}{token}"), "Host: localhost\r\n")
    };
    let others = format!("?token={}", Viewer::of(&project).token);
    for path in ["runs", "runs/r1", "runs/r1/steps/1", "evals", "evals/e1"] {
        for token in ["", "?token=", &others] {
            assert!(get(path, token).starts_with("HTTP/1.0 401"), "{path}{token}");
        }
    }
    for path in ["runs", "runs/r1"] {
        assert!(get(path, &format!("?token={}", viewer.token)).contains("Private."));
    }
}

#[test]
fn the_viewer_gives_the_report_that_eval_printed() {
    let project = Project::with_agent("");
    let (report, viewer) = (evaluate(&project), Viewer::of(&project));
    assert_eq!(each(&viewer.get("evals"), "id"), json!([report["id"]]));
    let shown = viewer.get(&format!("evals/{}", report["id"].as_str().unwrap()));
    assert_eq!(shown["experiments"], report["experiments"]);
    assert_eq!(viewer.get("runs")["total"], 2);
}

#[test]
fn the_page_works_in_chromium() {
    if !["chromium", "node", "playwright-core"].into_iter().all(require_program) {
        return;
    }
    let (project, model) = eventful();
    evaluate(&project);
    let (viewer, server) = (Viewer::of(&project), serve(&model));
    let mut node = project.command("node");
    node.arg(repository_root().join("tests/browser/viewer.js")).env("HOME", project.path(""));
    let url = format!("http://{}/?token={}", viewer.address, viewer.token);
    node.args([&url, env!("CARGO_BIN_EXE_wink"), server.url()]);
    Ran::from(&mut node).exits(0);
}
