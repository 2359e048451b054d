//! `view`: its API, its guards, and its page in a real browser.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;
use serde_json::{Value, json};
use wink_testkit::ScriptedModel;

use crate::live::{Live, until};
use crate::project::{NOTIFY, Project, serve};

const HOSTILE: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>\u{202e}";

pub(crate) struct Viewer {
    process: Live,
    pub(crate) address: String,
    pub(crate) token: String,
}

impl Viewer {
    pub(crate) fn of(project: &Project) -> Self {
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
pub(crate) fn eventful() -> (Project, ScriptedModel) {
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
pub(crate) fn evaluate(project: &Project) -> Value {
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
    assert_eq!((&first["files"], &first["state"][0]["name"]), (&json!([]), &json!("wink.plan")));
    assert!(first["state"][0]["diff"].as_str().unwrap().contains("\"Write\""));
    assert_eq!(second["state"][0]["diff"], "");
    assert_eq!(each(&second["calls"], "status"), json!(["committed", "rolled_back", "refused"]));
    let files = &second["calls"][0]["files"];
    let patch = project.wink(&["diff", "r1"]).exits(0).stdout;
    assert!(
        patch.ends_with(files[0]["hunks"][0]["lines"].as_str().unwrap()) && patch.contains(HOSTILE)
    );
    assert_eq!(each(&second["calls"], "files"), json!([files, [], []]));
    assert_eq!((&third["files"], &third["calls"][0]["status"]), (files, &json!("waiting")));

    assert_eq!(viewer.get("runs/f1/steps/1")["unanswered"], json!([[{"text": "Again."}]]));
    assert_eq!(viewer.get("runs/r1/steps/4")["error"]["message"], "run `r1` has no step 4");
    assert_eq!(viewer.get("runs/absent")["error"]["message"], "there is no run `absent`");
}

#[test]
fn every_route_of_the_viewer_needs_the_token_and_answers_a_mistake_in_json() {
    let (project, _) = eventful();
    let viewer = Viewer::of(&project);
    for route in wink_agents::view::Viewer::routes() {
        let path = |id, n| route.path.replace("{id}", id).replace("{step}", n).replace("{at}", n);
        let anonymous = format!("GET {}", path("r1", "1"));
        let response = viewer.ask_without_token(&anonymous, "Host: localhost\r\n");
        assert!(response.starts_with("HTTP/1.0 401"), "{response}");
        for (id, n, code) in [("absent", "1", "not_found"), ("%ff", "-1", "invalid")] {
            let body = viewer.get(path(id, n).strip_prefix("/api/").unwrap());
            let code = route.path.contains("{id}").then_some(code);
            assert_eq!(body["error"]["code"].as_str(), code, "{}: {body}", route.path);
        }
    }
    assert_eq!(viewer.get("runs?offset=x")["error"]["code"], "invalid");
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
    for path in [
        "runs",
        "runs/r1",
        "runs/r1/steps/1",
        "runs/r1/changes",
        "runs/r1/checks",
        "evals",
        "evals/e1",
    ] {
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
    assert_eq!([&viewer.get("runs")["total"], &viewer.get("runs?evals=true")["total"]], [0, 2]);
}

#[test]
fn the_viewer_lists_every_file_of_a_flows_large_patch_by_its_own_name() {
    let project = Project::with_agent("tools = [\"files\"]");
    project.write("step.toml", project.read("agent.toml"));
    project.write("agent.toml", "[[stages]]\nname = \"a\"\nagent = \"step.toml\"");
    let write = |path, text: String| ("write_file", json!({"file_path": path, "content": text}));
    let large = (0..16).map(|n| write(format!("a{n:02}"), "line\n".repeat(9000)));
    let model =
        ScriptedModel::new().calls(large.chain([write("é 世.txt".into(), "last\n".into())]));
    project.run(&model.text("Done."), &[]).exits(0);

    let files = Viewer::of(&project).get("runs/r1/changes")["files"].take();
    let (first, last) = (&files[0], &files[16]);
    assert!(first["omitted_bytes"].as_u64() > Some(0) && files.to_string().len() < 640 << 10);
    assert!(first["hunks"][0]["lines"].as_str().unwrap().ends_with("+line\n"));
    assert_eq!([&last["path"], &last["hunks"][0]["lines"]], ["é 世.txt", "+last\n"]);
}

#[test]
fn the_viewers_commands_decide_a_childs_calls_and_it_shows_each_decision() {
    let project = Project::with_agent(&format!("tools = [\"notify\"]{NOTIFY}approval = true"));
    project.write("step.toml", project.read("agent.toml"));
    let stage = |name| format!("[[stages]]\nname = \"{name}\"\nagent = \"step.toml\"\n");
    project.write("agent.toml", stage("a") + &stage("b"));
    let call = || [("notify", json!({"text": "old"}))];
    let waiting =
        project.run(&ScriptedModel::new().calls(call()).calls(call()), &["--json"]).json();
    assert_eq!(waiting["status"], "waiting");

    let viewer = Viewer::of(&project);
    let at_root = viewer.get("runs/r1")["waiting"].take();
    assert_eq!(each(&at_root, "arguments"), json!([{"text": "old"}, {"text": "old"}]));
    let inbox = viewer.get("inbox")["runs"].take();
    assert_eq!((each(&inbox, "id"), &inbox[0]["requests"]), (json!(["r1"]), &at_root));
    let cases = [
        (0, &["--arguments", r#"{"text":"new"}"#][..], "approved_with_edits", "new"),
        (1, &[], "denied", "old"),
    ];
    for (at, flags, status, text) in cases {
        let child = format!("runs/{}", at_root[at]["run"].as_str().unwrap());
        let commands = viewer.get(&child)["waiting"][0]["commands"].take();
        assert_eq!(commands, at_root[at]["commands"]);
        let words: Vec<_> = commands[at].as_str().unwrap().split(' ').skip(1).collect();
        project.wink(&[&words, flags].concat()).exits(0);

        let call = viewer.get(&format!("{child}/steps/1"))["calls"][0].take();
        assert_eq!(
            [&call["status"], &call["arguments"]],
            [status, &json!({"text": text}).to_string()]
        );
        assert_eq!(viewer.get(&child)["waiting"], json!([]));
        assert_eq!(each(&viewer.get(&child)["decisions"], "status"), json!([status]));
    }
    assert_eq!(viewer.get("runs/r1")["resume"], "wink resume r1");
}

#[test]
fn the_viewer_marks_a_command_that_fails_and_spells_out_bytes_that_are_not_text() {
    let Some(project) = crate::proving::untested("", "") else { return };
    let model = ScriptedModel::new()
        .calls(["true", r"printf 'caf\351\n' > a; exit 3"].map(crate::verifying::sh));
    project.run(&model.text("Done."), &[]).exits(0);
    let viewer = Viewer::of(&project);
    let calls = viewer.get("runs/r1")["steps"][0]["calls"].take();
    assert_eq!(each(&calls, "status"), json!(["committed", "command_failed"]));
    assert_eq!(viewer.get("runs/r1/changes")["files"][0]["hunks"][0]["lines"], "+caf\\xe9\n");
}
