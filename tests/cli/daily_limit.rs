//! `max_cost_usd_per_day` through the binary. A reply costs a dollar here.

use std::time::Duration;

use serde_json::json;
use test_support::{PostgresServer, RedisServer, require_postgres, require_program};
use wink_agents::runtime::SystemClock;
use wink_agents::{Clock, Day};
use wink_testkit::{ScriptedModel, text_reply};

use crate::project::{Project, Ran, serve};

fn project(limits: &str) -> Project {
    // Midnight would renew the limit within a test.
    let now = SystemClock.now();
    let rest_of_day = Day::of(now).next().start().since(now);
    if rest_of_day < Duration::from_mins(2) {
        std::thread::sleep(rest_of_day + Duration::from_secs(1));
    }
    Project::with_agent(&format!(
        "[limits]\n{limits}\n[prices.'chat:scripted']\ninput = 0\noutput = 200_000\n"
    ))
}

fn model() -> ScriptedModel {
    ScriptedModel::from_fn(|_| Ok(text_reply("done")))
}

#[test]
fn a_run_at_the_daily_limit_stops_and_goes_on_once_the_file_raises_it() {
    let (project, model) = (project("max_cost_usd_per_day = 1.1"), model());
    let server = serve(&model);
    let flags = ["--model", "chat:scripted", "--base-url", server.url()];
    project.wink(&[&["run", "agent.toml"], &flags[..]].concat()).exits(0);
    let stopped = project.run_on(&server, &["--json", "--max-cost-usd", "50"]).exits(4);
    assert_eq!(stopped.json()["error"]["detail"], "daily_limit");
    stopped.says("after midnight UTC").says("`wink resume r1`");
    project.wink(&["resume", "r1"]).exits(4);
    let caps: Vec<_> = model.requests().iter().map(|request| request.max_output_tokens).collect();
    assert_eq!(caps, [Some(5)]);

    project.edit("1.1", "2.1");
    project.wink(&["resume", "r1"]).exits(0);
}

#[test]
fn a_run_that_stops_short_of_its_own_limit_is_told_to_raise_it() {
    let server = serve(&model());
    project("max_cost_usd = 0.1").run_on(&server, &[]).exits(4).says("--max-cost-usd 0.21");
    assert!(server.requests().is_empty());
}

#[test]
fn a_daily_limit_needs_prices() {
    let project = Project::with_agent("[limits]\nmax_cost_usd_per_day = 1");
    project.run(&model(), &[]).exits(2).says("`max_cost_usd_per_day` needs the model's prices");
}

#[test]
fn an_eval_halts_at_the_daily_limit_and_scores_no_sample_for_it() {
    let (project, model) = (project("max_cost_usd_per_day = 2.1"), model());
    let lines =
        (0..4).map(|n| json!({"id": format!("s{n}"), "input": {}, "expected": "done"}).to_string());
    project.write("data.jsonl", lines.collect::<Vec<_>>().join("\n"));
    let server = serve(&model);
    let flags = ["--model", "chat:scripted", "--base-url", server.url(), "--json"];
    let eval = || project.wink(&[&["eval", "agent.toml", "data.jsonl"], &flags[..]].concat());
    eval().exits(4).says("max_cost_usd_per_day");
    project.edit("2.1", "9");
    assert_eq!(eval().exits(0).json()["experiments"][0]["passed"], 4);
    assert_eq!(model.requests().len(), 4);
}

#[test]
fn exploring_for_a_digest_is_the_agents_spending() {
    let project = project("max_cost_usd_per_day = 1.1");
    project.write("agent.toml", format!("workspace_digest = true\n{}", project.read("agent.toml")));
    project.write("work/a", "a");
    let model = ScriptedModel::new().call("ls", json!({}));
    project.run(&model, &["--digest", "--workspace", "work"]).exits(4).says("max_cost_usd_per_day");
    let spent = project.wink(&["spend", "--json"]).json();
    assert_eq!((model.requests().len(), &spent["total"]["cost"]["usd"]), (1, &json!(1.0)));
}

/// Four workers share 40 requests and a limit of 7 replies, on the `store` that a URL or a path names.
fn workers_share_a_daily_limit(store: &str) {
    let (project, model) = (project("max_cost_usd_per_day = 7.1"), model());
    let server = serve(&model);
    let wink = |args: &[&str]| {
        let mut command = project.wink_command(args);
        command.env("WINK_STORE", store);
        command
    };
    let lines: Vec<_> = (0..40).map(|n| json!({"id": format!("r{n}")}).to_string()).collect();
    project.write("batch.jsonl", lines.join("\n"));
    Ran::from(&mut wink(&["submit", "agent.toml", "--batch", "batch.jsonl"])).exits(0);
    let drain = || {
        let flags = ["--drain", "--concurrency", "5", "--model", "chat:scripted"];
        let mut worker = wink(&["worker", "agent.toml", "--base-url", server.url()]);
        Ran::from(worker.args(flags)).exits(0);
    };
    std::thread::scope(|scope| [(); 4].map(|()| drop(scope.spawn(drain))));
    let parked = || {
        Ran::from(&mut wink(&["queue", "--json"])).exits(0).json()["queues"][0]["parked"].clone()
    };
    assert_eq!((model.requests().len(), parked()), (7, json!(33)));

    project.edit("7.1", "100");
    drain();
    assert_eq!((model.requests().len(), parked()), (40, json!(null)));
}

#[test]
fn workers_share_a_daily_limit_on_sqlite() {
    workers_share_a_daily_limit("runs.db");
}

#[test]
fn workers_share_a_daily_limit_on_redis() {
    if require_program("redis-server") {
        workers_share_a_daily_limit(RedisServer::start().unwrap().url());
    }
}

#[test]
fn workers_share_a_daily_limit_on_postgres() {
    if require_postgres() {
        workers_share_a_daily_limit(PostgresServer::start().unwrap().url());
    }
}
