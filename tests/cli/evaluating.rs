//! `wink eval`, and what other commands do with its reports.

use std::sync::{Arc, Mutex, mpsc};

use rustix::process::Signal;
use serde_json::{Value, json};
use wink_testkit::{RawResponse, ScriptedModel, ScriptedServer, calls_reply, text_reply};

use crate::live::Live;
use crate::project::{Project, Ran, serve};

const CASES: &str = "id,word,expected\na,x,x\nb,y,Y\nc,z,Z\n";

/// Its tag `loud` shouts.
fn project() -> Project {
    let project = Project::with_agent("tools = [\"files:read\"]\n[params.word]\n");
    project.edit("Work.", "Say <${word}>");
    project.write("cases.csv", CASES);
    project.wink(&["overrides", "seed", "agent.toml", "--tag", "loud"]).exits(0);
    let path = ".wink/overrides/test/agent/loud.json";
    project.write(path, project.read(path).replace("Say <", "Shout <"));
    project
}

fn word(instructions: &str) -> String {
    let word = instructions.split(['<', '>']).nth(1).unwrap();
    if instructions.contains("Shout") { word.to_uppercase() } else { word.to_owned() }
}

fn parrot() -> ScriptedModel {
    ScriptedModel::from_fn(|request| Ok(text_reply(word(&request.instructions))))
}

fn words<'a>(url: &'a str, flags: &[&'a str]) -> Vec<&'a str> {
    [&["eval", "agent.toml", "cases.csv", "--model", "chat:m", "--base-url", url], flags].concat()
}

fn eval(project: &Project, server: &ScriptedServer, flags: &[&str]) -> Ran {
    project.wink(&words(server.url(), flags))
}

/// The name, passes and errors of each experiment.
fn tally(ran: Ran) -> Value {
    let report = ran.exits(0).json();
    let experiments = report["experiments"].as_array().unwrap().iter();
    experiments.map(|e| json!([e["name"], e["passed"], e["errors"]])).collect()
}

#[test]
fn two_tags_are_compared_in_text_json_and_junit() {
    let (project, server) = (project(), serve(&parrot()));
    let ran = eval(&project, &server, &["--tag", "latest,loud", "--junit", "out/j.xml"]).exits(0);
    for text in ["loud against latest: could be chance", "improved   b, c", "regressed  a"] {
        assert!(ran.stdout.contains(text), "{ran:#?}");
    }
    assert!(!ran.says("6/6 runs: 3 passed, 0 errors").stderr.contains("reused"));
    assert!(project.read("out/j.xml").contains(r#"tests="6" failures="3" errors="0""#));
    let ran = eval(&project, &server, &["--tag", "latest", "--tag", "loud", "--json"]);
    assert_eq!(tally(ran), json!([["latest", 1, 0], ["loud", 2, 0]]));
}

#[test]
fn a_threshold_or_a_regression_fails_the_command() {
    let (project, server) = (project(), serve(&parrot()));
    eval(&project, &server, &["--threshold", "0.33"]).exits(0);
    let ran = eval(&project, &server, &["--threshold", "50%", "--json"]).exits(1);
    assert_eq!(ran.says("33.3%, under the threshold").json()["experiments"][0]["total"], 3);

    project.write("cases.csv", format!("word,expected\n{}", "x,x\n".repeat(6)));
    eval(&project, &server, &["--tag", "loud,latest", "--fail-on-regression"]).exits(0);
    eval(&project, &server, &["--tag", "latest,loud", "--fail-on-regression"])
        .exits(1)
        .says("loud is worse than latest");
}

#[test]
fn rescoring_needs_no_server_and_says_what_it_reused() {
    let (project, server) = (project(), serve(&parrot()));
    eval(&project, &server, &[]).exits(0);
    let url = server.url().to_owned();
    drop(server);
    let ran = project.wink(&words(&url, &["--ignore-case", "--json", "--quiet"]));
    assert_eq!(tally(ran.says("reused 3 stored runs; --fresh")), json!([["latest", 3, 0]]));
}

#[test]
fn an_experiment_keeps_its_runs_when_another_joins_it() {
    let (project, server) = (project(), serve(&parrot()));
    eval(&project, &server, &[]).exits(0);
    let ran = eval(&project, &server, &["--model", "chat:n", "--json"]).says("reused 3");
    assert_eq!(tally(ran), json!([["chat:m", 1, 0], ["chat:n", 1, 0]]));
    assert_eq!(server.requests().len(), 6);
}

#[test]
fn changed_files_a_new_round_and_fresh_each_run_again() {
    let model = ScriptedModel::from_fn(|request| {
        Ok(match request.tool_results().first() {
            None => calls_reply([("read_file", json!({"file_path": "fact"}))]),
            Some(result) => text_reply(result.content.text()),
        })
    });
    let (project, server) = (project(), serve(&model));
    project.write("cases.csv", "word,expected\nx,new\n");
    let passed = |more: &[&str]| {
        let flags = ["--workspace", "work", "--scorer", "contains", "--tool-calls", "read_file=1"];
        tally(eval(&project, &server, &[&flags, more, &["--json"]].concat()))[0][1].clone()
    };
    project.write("work/fact", "old");
    assert_eq!(passed(&[]), 0);
    project.write("work/fact", "new");
    let rounds = [&[][..], &["--round", "2"], &[], &["--fresh"], &[]];
    assert_eq!(rounds.map(passed), [1; 5]);
    assert_eq!(model.requests().len(), 8);
}

#[test]
fn an_interrupted_or_killed_eval_goes_on_where_it_was() {
    for signal in [Signal::INT, Signal::KILL] {
        let ((asked, is_asked), (release, held)) = (mpsc::channel(), mpsc::channel::<()>());
        let held = Mutex::new(held);
        let model = ScriptedModel::from_fn(move |request| {
            if word(&request.instructions) == "y" {
                _ = asked.send(());
                _ = held.lock().unwrap().recv();
            }
            Ok(text_reply(word(&request.instructions)))
        });
        let (project, server) = (project(), serve(&model));
        let flags = ["--concurrency", "1", "--ignore-case", "--json"];
        let mut live = Live::piped(project.wink_command(&words(server.url(), &flags)));
        live.shows("1/3 runs");
        is_asked.recv().unwrap();
        live.signal(signal);
        if signal == Signal::INT {
            live.shows("the same command goes on").exits(4);
        }
        drop((live, release));
        let ran = eval(&project, &server, &flags).says("reused 1 stored run;");
        assert_eq!(tally(ran), json!([["latest", 3, 0]]));
        let asked: Vec<_> = model.requests().iter().map(|r| word(&r.instructions)).collect();
        assert_eq!(asked, ["x", "y", "y", "z"]);
    }
}

#[test]
fn a_rerun_retries_a_providers_error_but_not_the_agents_failure() {
    let project = project();
    let refusal = || RawResponse::json(400, &json!({"error": {"message": "no good"}}));
    let server = ScriptedServer::raw([refusal(), refusal()]).unwrap();
    for asked in [1, 2] {
        let ran = eval(&project, &server, &["--limit", "1"]).exits(0);
        assert!(ran.stdout.contains("no good") && !ran.stderr.contains("reused"), "{ran:#?}");
        assert_eq!(server.requests().len(), asked);
    }

    project.write("schema.json", r#"{"type": "object", "properties": {"n": {}}}"#);
    project.edit("[params.word]", "[output]\nschema = \"schema.json\"\n[params.word]");
    let server = serve(&parrot());
    assert_eq!(tally(eval(&project, &server, &["--json"])), json!([["latest", 0, 3]]));
    let asked = server.requests().len();
    let again = eval(&project, &server, &["--json"]).says("reused 3");
    assert_eq!((tally(again), server.requests().len()), (json!([["latest", 0, 3]]), asked));
}

#[test]
fn bad_usage_and_a_memory_store_leave_nothing_behind() {
    let (project, server) = (project(), serve(&parrot()));
    eval(&project, &server, &["--store", "memory"]).exits(0);
    for (cases, flags, fault) in [
        ("id,word,expected\na,x,x\n\nb,y\n", &[][..], "cases.csv, line 4"),
        ("id,wrod,expected\na,x,x\n", &[], "did you mean `word`"),
        ("id,word,expected\na,x,x\nb,y,\n", &[], "line 3"),
        (CASES, &["--tag", "nope"], "has no overrides"),
        (CASES, &["--tool-not-called", "rmm"], "no tool `rmm`"),
        (CASES, &["--queue", "--store", "memory"], "no other process"),
    ] {
        project.write("cases.csv", cases);
        eval(&project, &server, &[flags, &["--junit", "j.xml"]].concat()).exits(2).says(fault);
    }
    assert!(!project.path(".wink/runs.db").exists() && !project.path("j.xml").exists());
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_csv_may_have_its_params_in_an_input_column() {
    let (project, server) = (project(), serve(&parrot()));
    project.write("cases.csv", "ID;Input;Expected\na;x;x\nb;\"{\"\"word\"\": \"\"y\"\"}\";y\n");
    assert_eq!(tally(eval(&project, &server, &["--json"])), json!([["latest", 2, 0]]));
}

#[test]
fn a_stale_tag_is_not_scored_and_an_idle_flag_is_warned_of_once() {
    let (project, server) = (project(), serve(&parrot()));
    project.edit("Say <", "Tell <");
    let flags =
        ["--tag", "loud", "--model", "chat:n", "--flag", "wrod=a", "--flag", "wrod=b", "-q"];
    eval(&project, &server, &flags).exits(2).says("cannot be scored");
    let stderr = eval(&project, &server, &flags[2..]).exits(0).stderr;
    let counts = ["--flag wrod", "\n"].map(|text| stderr.matches(text).count());
    assert_eq!(counts, [1, 1], "{stderr}");
}

#[test]
fn a_judge_that_failed_is_asked_again() {
    let project = project();
    let verdict = json!({"reason": "Close.", "rating": "good"}).to_string();
    let is_sane = Arc::new(Mutex::new(false));
    let mood = is_sane.clone();
    let model = ScriptedModel::from_fn(move |_| {
        Ok(text_reply(if *mood.lock().unwrap() { &verdict } else { "Hm." }))
    });
    let (server, flags) = (serve(&model), ["--rubric", "It rhymes.", "--json"]);
    assert_eq!(tally(eval(&project, &server, &flags)), json!([["latest", 0, 3]]));
    *is_sane.lock().unwrap() = true;
    assert_eq!(tally(eval(&project, &server, &flags).says("reused 3")), json!([["latest", 3, 0]]));
    assert!(model.requests().pop().unwrap().instructions.contains("It rhymes."));
}

#[test]
fn workers_run_the_samples_and_an_outdated_one_is_noticed() {
    let (project, server) = (project(), serve(&parrot()));
    let worker = || {
        let words = ["worker", "agent.toml", "--model", "chat:m", "--base-url", server.url()];
        Live::piped(project.wink_command(&words))
    };
    let eval = |more: &[&str]| {
        let words = ["eval", "agent.toml", "cases.csv", "--queue", "--json"];
        project.wink(&[&words, more].concat())
    };
    let both = json!([["latest", 1, 0], ["loud", 2, 0]]);
    let first = worker();
    assert_eq!(tally(eval(&["--tag", "latest,loud"])), both);
    assert_eq!(tally(eval(&["--tag", "latest,loud", "--fresh"])), both);
    assert_eq!(server.requests().len(), 12);

    project.edit("Say <", "Shout <");
    assert!(eval(&[]).stdout.contains("a worker ran another definition"));
    drop(first);
    let second = worker();
    assert_eq!(tally(eval(&[])), json!([["latest", 2, 0]]));
    drop(second);
    assert_eq!(tally(eval(&["--ignore-case"]).says("reused 3")), json!([["latest", 3, 0]]));
}

#[test]
fn a_report_is_listed_shown_moved_deleted_and_pruned() {
    let (project, server) = (project(), serve(&parrot()));
    let report = eval(&project, &server, &["--json"]).exits(0).json();
    let id = report["id"].as_str().unwrap();
    assert_eq!((project.ids(&[]).len(), project.ids(&["--evals"])), (3, vec![id.to_owned()]));
    assert_eq!(project.wink(&["show", id, "--json"]).exits(0).json(), report);
    for command in ["resume", "replay", "cancel", "diff"] {
        project.wink(&[command, id]).exits(2).says("is the report of an eval");
    }

    let export = project.wink(&["export", id]).exits(0).stdout;
    assert_eq!(project.wink(&["delete", id]).exits(0).stdout, format!("report {id} is deleted\n"));
    assert_eq!((project.ids(&[]).len(), project.ids(&["--evals"]).len()), (3, 0));
    project.pipe(export, &["import", "-"]).exits(0);

    project.wink(&["prune", "--older-than", "1h"]).exits(0).says("deleted 0 runs\n");
    project.wink(&["prune", "--older-than", "0", "--dry-run"]).says("3 runs and 1 report");
    project.wink(&["prune", "--older-than", "0"]).exits(0).says("deleted 3 runs and 1 report");
    assert_eq!((project.ids(&[]).len(), project.ids(&["--evals"]).len()), (0, 0));
}
