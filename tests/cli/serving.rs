//! `worker`: deaths, signals, people, deploys and probes.

use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;
use serde_json::{Value, json};
use test_support::require_program;
use wink_agents::{ModelError, ModelErrorKind};
use wink_testkit::ScriptedModel;

use crate::approving::{guarded, page};
use crate::live::until;
use crate::project::{AGENT, NOTIFY, Project, Ran, results, serve};
use crate::submitting::echo;

const SHORT_LEASE: [&str; 2] = ["--lease-seconds", "0.5"];
const PAGED: &str = "{\"text\":\"hi\"}\n";

/// A project with the request `r1`, and a model that pages once and then hangs once.
fn paging() -> (Project, ScriptedModel) {
    let project = Project::with_agent(&format!("tools = [\"notify\"]{NOTIFY}"));
    project.submit(&["--id", "r1"]).exits(0);
    (project, ScriptedModel::new().calls([page("hi")]).hang().text("done"))
}

#[test]
fn after_sigkill_another_worker_continues_and_repeats_nothing() {
    let (project, model) = paging();
    let server = serve(&model);
    let first = project.worker(&server, &SHORT_LEASE);
    until(|| model.requests().len() == 2);
    project.wink(&["delete", "r1"]).exits(2).says("wink cancel r1");
    drop(first);
    project.drain(&server, &[]);
    assert_eq!(project.show("r1")["output"], "done");
    assert_eq!((project.read("sent").as_str(), model.requests().len()), (PAGED, 3));
    assert_eq!(results(&model), ["paged"]);
}

#[test]
fn a_worker_frozen_past_its_lease_is_fenced_out() {
    let (project, model) = paging();
    let server = serve(&model);
    let mut frozen = project.worker(&server, &SHORT_LEASE);
    until(|| model.requests().len() == 2);
    frozen.signal(Signal::STOP);
    let _second = project.worker(&server, &[]);
    // If it froze inside a write, it holds the file's lock, and must get to the end of that.
    while !crate::fleet::within(2, || model.requests().len() == 3) {
        crate::fleet::twitch(&mut frozen);
    }
    assert_eq!(project.submit(&["--id", "r1", "--wait"]).exits(0).stdout, "done\n");
    frozen.signal(Signal::CONT).shows("the lease is lost").signal(Signal::TERM).exits(0);
    assert_eq!((project.read("sent").as_str(), model.requests().len()), (PAGED, 3));
    assert_eq!(project.show("r1")["status"], "completed");
}

#[test]
fn sigterm_hands_a_run_back_and_a_second_signal_exits_at_once() {
    let (project, model) = paging();
    let (server, long_lease) = (serve(&model), ["--lease-seconds", "3600"]);
    let mut worker =
        project.worker(&server, &[&long_lease[..], &["--grace-seconds", "0"]].concat());
    until(|| model.requests().len() == 2);
    worker.signal(Signal::TERM).exits(0);
    assert_eq!(project.queue()["pending"], 1);
    project.drain(&server, &[]);
    assert_eq!(
        (project.read("sent").as_str(), &project.show("r1")["output"]),
        (PAGED, &json!("done"))
    );

    project.submit(&[]).exits(0);
    let model = model.hang();
    let mut worker = project.worker(&server, &["--grace-seconds", "3600"]);
    until(|| model.remaining() == 0);
    worker.signal(Signal::INT).shows("stopping").signal(Signal::INT).exits(4);
}

#[test]
fn a_waiting_run_frees_its_worker_and_a_decision_queues_it_again() {
    let model = ScriptedModel::new().calls([page("hi")]).text("other").text("done");
    let (project, server) = (guarded(), serve(&model));
    let _worker = project.worker(&server, &["--concurrency", "1"]);
    let wait = |id| project.submit(&["--id", id, "--wait"]);
    wait("r1").exits(3).says("`wink approve r1`").says("then a worker goes on");
    assert_eq!(wait("r2").exits(0).stdout, "other\n");
    assert_eq!(project.queue()["parked"], 1);
    let approved = project.wink(&["approve", "r1"]).exits(0).says("queued again");
    assert!(!approved.stderr.contains("resume"), "{approved:?}");
    assert_eq!(
        (wait("r1").exits(0).stdout.as_str(), project.read("sent").as_str()),
        ("done\n", PAGED)
    );
}

#[test]
fn finishing_a_parked_run_by_hand_frees_its_request() {
    let model = ScriptedModel::new().calls([page("hi")]).text("done");
    let (project, server) = (guarded(), serve(&model));
    project.submit(&["--id", "r1"]).exits(0);
    project.drain(&server, &[]);
    project.wink(&["resume", "r1", "--message", "Page nobody."]).exits(0).says("queued again");
    let response: Value = project.drain(&server, &["--json", "--quiet"]).parse().unwrap();
    assert_eq!((&response["output"], model.requests().len()), (&json!("done"), 2));
    assert_eq!(project.wink(&["queue", "--json"]).json(), json!({"queues": []}));
}

#[test]
fn a_poison_request_becomes_a_dead_letter_and_blocks_nothing() {
    let refusal = || ModelError::new(ModelErrorKind::BadRequest, "no such thing");
    let model = ScriptedModel::new().fail(refusal()).fail(refusal()).text("fine").text("mended");
    let (project, server) = (Project::with_agent(""), serve(&model));
    for id in ["bad", "worse", "good"] {
        project.submit(&["--id", id]).exits(0);
    }
    project
        .submit(&["--id", "homeless", "--workspace", project.path("no").to_str().unwrap()])
        .exits(0);
    project.drain(&server, &["--concurrency", "1", "--max-attempts", "1"]);
    assert_eq!(project.show("good")["output"], "fine");
    let listed = project.wink(&["queue"]).exits(0).stdout;
    assert!(listed.contains("no such thing") && listed.contains("cannot mount"), "{listed}");
    assert_eq!(project.show("homeless")["status"], "dead");
    project.submit(&["--id", "bad"]).exits(0).says("already a dead letter");
    project.submit(&["--id", "homeless", "--wait"]).exits(1).says("`wink queue retry homeless`");

    project.wink(&["queue", "retry", "bad"]).exits(0);
    assert_eq!(project.wink(&["prune", "--older-than", "0"]).exits(0).stdout, "good\nworse\n");
    project.drain(&server, &[]);
    assert_eq!(
        (&project.show("bad")["output"], &project.queue()["dead"]),
        (&json!("mended"), &json!(1))
    );
    project.wink(&["queue", "purge", "--dead"]).exits(0);
    assert_eq!(project.queue()["dead"], 0);
}

#[test]
fn a_run_of_an_older_definition_follows_the_workers_rule() {
    let model = ScriptedModel::new().calls([page("hi")]).text("done");
    let (project, server) = (guarded(), serve(&model));
    project.submit(&["--id", "r1"]).exits(0);
    project.drain(&server, &[]);
    project.wink(&["approve", "r1"]).exits(0);
    project.edit("Work.", "Work hard.");

    let mut patient = project.worker(&server, &["--on-change", "defer:1h"]);
    until(|| project.show("r1")["queue"]["deliveries"].as_u64() > Some(2));
    patient.signal(Signal::TERM).exits(0);
    assert!(
        project.drain(&server, &["--on-change", "dead-letter"]).contains("r1 is a dead letter")
    );
    assert_eq!(model.requests().len(), 1);
    assert_eq!(project.wink(&["queue", "retry", "--all"]).exits(0).stdout, "r1\n");
    project.drain(&server, &[]);
    assert_eq!(project.show("r1")["output"], "done");
    assert!(model.requests()[1].instructions.contains("Work hard."));
}

#[test]
fn one_process_serves_several_agents_with_probes_and_metrics() {
    let (project, server) = (Project::with_agent(""), serve(&echo()));
    project
        .write("second.toml", AGENT.replace("\"agent\"", "\"second\"").replace("Work.", "Rest."));
    let mut worker = project.worker(&server, &["second.toml", "--health", "0"]);
    let port = worker.shows("http://127.0.0.1:").rest_of_line();
    let get = |path: &str| {
        let (mut socket, mut reply) =
            (TcpStream::connect(format!("127.0.0.1:{port}")).unwrap(), String::new());
        socket.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
        socket.read_to_string(&mut reply).unwrap();
        reply
    };
    assert_eq!(project.submit(&["--wait"]).exits(0).stdout, "Work.\n");
    assert_eq!(project.wink(&["submit", "second.toml", "--wait"]).exits(0).stdout, "Rest.\n");
    assert!(get("/health/live").contains("200 OK") && get("/health/ready").contains("200 OK"));
    let counted = "wink_deliveries_total{queue=\"test/second\",outcome=\"completed\"} 1";
    until(|| get("/metrics").contains(counted));
    assert!(project.worker(&server, &["--health", &port]).exits(2).contains("choose another port"));
}

#[test]
fn a_git_request_goes_on_from_a_second_checkout_and_is_applied_to_a_third() {
    if !require_program("git") {
        return;
    }
    let project = Project::with_agent("tools = [\"files\"]");
    project.write("repo/notes", "one\n");
    let git =
        |args: &[&str]| Ran::from(project.command("git").args(["-C", "repo"]).args(args)).exits(0);
    git(&["init"]);
    git(&["add", "."]);
    git(&["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "One"]);
    let commit = git(&["rev-parse", "HEAD"]).stdout;
    project.submit(&["--id", "r1", "--git", "repo", "--commit", commit.trim()]).exits(0);

    let edit = |old, new| json!({"file_path": "notes", "old_string": old, "new_string": new});
    let model = ScriptedModel::new().call("read_file", json!({"file_path": "notes"}));
    let model = model.call("edit_file", edit("one", "two")).hang();
    let model = model.call("edit_file", edit("two", "three")).text("done");
    let server = serve(&model);
    let first = project.worker(&server, &[&SHORT_LEASE[..], &["--checkouts", "here"]].concat());
    until(|| model.requests().len() == 3);
    drop(first);
    std::fs::remove_dir_all(project.path("here")).unwrap();
    project.drain(&server, &["--checkouts", "there"]);

    assert!(project.wink(&["diff", "r1"]).exits(0).stdout.contains("-one\n+three"));
    project.wink(&["apply", "r1"]).exits(2).says("/there/").says("--workspace DIR");
    project.write("mine/notes", "other\n");
    project.wink(&["apply", "r1", "--workspace", "mine"]).exits(1).says("notes");
    project.wink(&["apply", "r1", "--workspace", "repo"]).exits(0);
    assert_eq!(project.read("repo/notes"), "three\n");
}

#[test]
fn a_worker_whose_tools_need_a_sandbox_takes_no_request_without_one() {
    let project = Project::with_agent("tools = ['shell']");
    project.submit(&["--id", "r1"]).exits(0);
    let server = serve(&ScriptedModel::new());
    let mut worker =
        project.wink_command(&["worker", "agent.toml", "--drain", "--model", "chat:m"]);
    worker.args(["--base-url", server.url()]).env("PATH", project.path("nowhere"));
    Ran::from(&mut worker).exits(2).says("bubblewrap");
    assert_eq!(project.wink(&["queue", "--json"]).json()["queues"][0]["pending"], 1);

    let command = "[tools.shellcheck]\ndescription = 'Checks.'\ncommand = ['/bin/true']";
    project.edit("['shell']", &format!("['shellcheck']\n{command}"));
    Ran::from(&mut worker).exits(0);
}
