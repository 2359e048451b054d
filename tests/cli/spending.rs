//! `spend`, the filters of `runs`, and the same figures in the viewer and the metrics.
//!
//! A reply of a priced model costs a dollar here.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};
use test_support::{RedisServer, require_program};
use wink_agents::journal::SqliteStore;
use wink_agents::runtime::Fork;
use wink_agents::{ModelError, ModelErrorKind};
use wink_testkit::{ScriptedModel, text_reply};

use crate::browsing::{browse, has_browser};
use crate::live::until;
use crate::project::{AGENT, Project, Ran, repository_root, serve};

const PRICES: &str = "\n[prices.'chat:scripted']\ninput = 0\noutput = 200_000\n";
/// Noon in UTC on 1 March 2020.
const LONG_AGO: u64 = 1_583_064_000_000;

fn answering() -> ScriptedModel {
    ScriptedModel::from_fn(|_| Ok(text_reply("done")))
}

fn refusing() -> ScriptedModel {
    ScriptedModel::from_fn(|_| Err(ModelError::new(ModelErrorKind::Auth, "refused")))
}

/// Runs the agent in `file` as the run `id`.
fn run(project: &Project, file: &str, id: &str, model: &ScriptedModel) -> Ran {
    let server = serve(model);
    project.wink(&["run", file, "--id", id, "--model", "chat:scripted", "--base-url", server.url()])
}

/// The priced `test/agent` has completed `r1` and failed `r2`, and the unpriced `test/free` has completed `r3`.
fn busy() -> Project {
    let project = Project::with_agent(PRICES);
    project.write("free.toml", AGENT.replace("\"agent\"", "\"free\""));
    run(&project, "agent.toml", "r1", &answering()).exits(0);
    run(&project, "agent.toml", "r2", &refusing()).exits(1);
    run(&project, "free.toml", "r3", &answering()).exits(0);
    project
}

/// Imports a copy of `r1` as `id`, with each record changed by `edit`.
fn import_copy(project: &Project, id: &str, edit: impl Fn(&mut Value)) {
    let copy = |line: &str| {
        let mut line: Value = line.parse().unwrap();
        if line.as_object_mut().unwrap().shift_remove("checksum").is_some() {
            edit(&mut line);
        }
        format!("{line}\n")
    };
    let lines: String = project.wink(&["export", "r1"]).exits(0).stdout.lines().map(copy).collect();
    project.pipe(lines, &["import", "-", "--id", id]).exits(0);
}

fn report(project: &Project, flags: &[&str]) -> Value {
    project.wink(&[&["spend", "--json"], flags].concat()).exits(0).json()
}

fn words(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn spend_gives_each_agents_day_and_never_shows_an_unpriced_model_as_free() {
    let project = busy();
    let all = report(&project, &[]);
    let expected = json!({
        "cost": {"usd": null, "counted_usd": 1.0}, "unpriced_replies": 1,
        "input_tokens": 20, "output_tokens": 10,
        "started": 3, "completed": 2, "failed": 1, "stopped": 0, "cancelled": 0,
    });
    assert_eq!((&all["total"], &all["agents"]), (&expected, &json!(["test/agent", "test/free"])));
    for agent in ["agent.toml", "test/agent"] {
        let total = &report(&project, &["--agent", agent])["total"];
        assert_eq!((&total["cost"]["usd"], &total["started"]), (&json!(1.0), &json!(2)));
    }

    let table = project.wink(&["spend"]).exits(0).says("the cost of 1 reply is unknown").stdout;
    let lines: Vec<_> = table.lines().map(words).collect();
    let [.., free, total] = &lines[..] else { panic!("{table}") };
    assert!(free.ends_with(" test/free unknown 10 5 1 1 0 0 0 -"), "{table}");
    assert_eq!(total, "total unknown ($1.0000 counted) 20 10 3 2 1 0 0");
    let runs = words(&project.wink(&["runs"]).exits(0).stdout);
    assert!(
        runs.contains("r3 completed 1 15 unknown ") && runs.contains("r1 completed 1 15 $1.0000 ")
    );
    Project::empty().wink(&["spend"]).exits(0).says("no runs in");
}

#[test]
fn runs_and_spend_are_chosen_by_agent_and_time() {
    let project = busy();
    import_copy(&project, "old", |record| record["at"] = LONG_AGO.into());
    for (flags, ids) in [
        ("--agent free.toml", &["r3"][..]),
        ("--agent test/agent", &["old", "r2", "r1"]),
        ("--agent test/agent --since 7d", &["r2", "r1"]),
        ("--agent test/agent --since 7d --status completed --limit 1", &["r1"]),
        ("--until 7d", &["old"]),
        ("--since 2020-03-01 --until 2020-03-01", &["old"]),
        ("--since 2020-03-01T13:00+01:00 --until 2020-03-02", &["old"]),
        ("--until 2020-03-01T12:00Z", &[]),
        ("--agent no/such", &[]),
    ] {
        assert_eq!(project.ids(&flags.split(' ').collect::<Vec<_>>()), ids, "{flags}");
    }
    for (flags, dollars) in [
        ("--agent test/agent", 1.0),
        ("--agent test/agent --since 2020-03-01T23:00Z", 2.0),
        ("--until 2020-03-30", 1.0),
        ("--until 2020-03-31", 0.0),
        ("--until 2020-03-01T00:00Z", 0.0),
        ("--since 2999-01-01", 0.0),
    ] {
        let found = report(&project, &flags.split(' ').collect::<Vec<_>>());
        assert_eq!(found["total"]["cost"]["usd"], dollars, "{flags}");
    }
    assert_eq!(report(&project, &["--until", "2020-03-01"])["rows"][0]["day"], "2020-03-01");
    for command in ["runs", "spend"] {
        project.wink(&[command, "--since", "yesterday"]).exits(2).says("an age such as 7d");
        project.wink(&[command, "--since", "1d", "--until", "2d"]).exits(2).says("earlier than");
        project.wink(&[command, "--agent", "absent.toml"]).exits(2).says("absent.toml");
    }
    project.wink(&["runs", "--evals", "--since", "1d"]).exits(2);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_table_of_runs_has_a_limit_and_their_json_has_none() {
    let project = busy();
    let store = SqliteStore::open(project.path(".wink/runs.db")).unwrap();
    let table = |flags: &[&str]| {
        let ran = project.wink(&[&["runs"], flags].concat()).exits(0);
        (ran.stdout.lines().count() - 1, ran.stderr.contains("--limit N lists more"))
    };
    for (forks, has_more) in [(97, false), (1, true)] {
        for _ in 0..forks {
            Fork::new("r1".parse().unwrap(), 0).create(&store).await.unwrap();
        }
        assert_eq!(table(&[]), (100, has_more));
    }
    assert_eq!((table(&["--limit", "101"]), project.ids(&[]).len()), ((101, false), 101));
    assert_eq!(project.ids(&["--status", "failed", "--limit", "1"]), ["r2"]);
    assert_eq!(project.ids(&["--limit", "0"]), [""; 0]);
}

#[test]
fn a_fork_an_import_and_a_prune_leave_each_reply_counted_once() {
    let project = Project::with_agent(PRICES);
    let server = serve(&answering());
    let figures = |project: &Project| {
        let total = &report(project, &[])["total"];
        json!([total["cost"]["usd"], total["started"], total["completed"]])
    };
    project.run_on(&server, &[]).exits(0);
    project.wink(&["fork", "r1", "--at", "1", "--id", "f1", "--message", "Again."]).exits(0);
    assert_eq!(figures(&project), json!([1.0, 2, 1]));
    project.wink(&["resume", "f1"]).exits(0);
    assert_eq!(figures(&project), json!([2.0, 2, 2]));

    let export = project.wink(&["export", "f1"]).exits(0).stdout;
    project.wink(&["prune", "--older-than", "0"]).exits(0).says("deleted 2 runs");
    assert_eq!(figures(&project), json!([2.0, 2, 2]));
    project.pipe(&export, &["import", "-"]).exits(0);
    assert_eq!(figures(&project), json!([2.0, 2, 2]));

    let other = Project::empty();
    other.pipe(&export, &["import", "-"]).exits(0);
    assert_eq!(figures(&other), json!([1.0, 1, 1]));
}

/// Checks the sums of a store of the first release against its runs' summaries, after a prune that
/// comes before anything has asked for them.
fn counts_the_golden_store(project: &Project, store: &str) {
    let wink = |words: &str| {
        let args: Vec<_> = words.split(' ').chain(["--json", "--store", store]).collect();
        project.wink(&args).exits(0).json()
    };
    let runs = wink("runs");
    let roots = || runs.as_array().unwrap().iter().filter(|run| run["child"].is_null());
    let with = |status: &str| roots().filter(|run| run["status"] == status).count();
    // The one fork has made no request of its own.
    let own = roots().filter(|run| run["id"] != "forked");
    let output: u64 = own.map(|run| run["usage"]["output_tokens"].as_u64().unwrap()).sum();
    assert!(output > 0 && roots().count() < runs.as_array().unwrap().len());
    let short = runs.as_array().unwrap().iter().filter(|run| run["agent"] == "golden/short");
    assert_eq!(wink("runs --agent golden/short"), short.cloned().collect::<Value>());

    assert_ne!(wink("prune --older-than 0 --include-unapplied")["deleted"], json!([]));
    let total = &wink("spend --since 1970-01-01 --until 9999-01-01")["total"];
    assert_eq!(
        json!([total["output_tokens"], total["started"], total["completed"], total["cost"]["usd"]]),
        json!([output, roots().count(), with("completed"), null])
    );
}

#[test]
fn the_runs_of_the_first_release_are_counted_even_if_they_are_pruned_first() {
    let (project, golden) = (Project::empty(), repository_root().join("tests/golden/1"));
    project.write("runs.db", std::fs::read(golden.join("wink/runs.db")).unwrap());
    counts_the_golden_store(&project, "runs.db");
    if !require_program("redis-server") {
        return;
    }
    let redis = RedisServer::start().unwrap();
    for line in std::fs::read_to_string(golden.join("redis.txt")).unwrap().lines() {
        let (key, dump) = line.rsplit_once(' ').unwrap();
        redis.command(&["EVAL", crate::golden::RESTORE, "1", key, dump]).unwrap();
    }
    counts_the_golden_store(&project, redis.url());
}

fn scrape(port: &str) -> String {
    let (mut socket, mut reply) =
        (TcpStream::connect(format!("127.0.0.1:{port}")).unwrap(), String::new());
    socket.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    socket.read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.0 200"), "{reply}");
    reply.split_once("\r\n\r\n").unwrap().1.to_owned()
}

/// The sum of the series of `name` that have all the `labels`, if there is any.
fn metric(text: &str, name: &str, labels: &[&str]) -> Option<f64> {
    let series = text.lines().filter(|line| line.split(['{', ' ']).next() == Some(name));
    let chosen = series.filter(|line| labels.iter().all(|label| line.contains(label)));
    chosen.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).reduce(|a, b| a + b)
}

#[test]
fn the_metrics_have_the_last_two_days_and_count_each_failure_from_zero() {
    let (project, server) = (busy(), serve(&refusing()));
    import_copy(&project, "old", |record| record["at"] = LONG_AGO.into());
    import_copy(&project, "odd", |record| {
        record["body"].get_mut("key").into_iter().for_each(|key| *key = "a\"b\\c\nd".into());
    });
    assert!(project.wink(&["spend"]).exits(0).stdout.contains(r#"test/a"b\c\nd "#));
    let mut worker = project.worker(&server, &["--health", "0", "--max-attempts", "2"]);
    let port = worker.shows("http://127.0.0.1:").rest_of_line();
    let text = scrape(&port);
    let [agent, free] = ["agent=\"test/agent\"", "agent=\"test/free\""];
    for (name, labels, value) in [
        ("wink_runs_failed_total", &["queue=\"test/agent\""][..], Some(0.0)),
        ("wink_daily_up", &[], Some(1.0)),
        ("wink_daily_cost_usd", &[agent, "exact=\"true\""], Some(1.0)),
        ("wink_daily_cost_usd", &[free, "exact=\"true\""], None),
        ("wink_daily_cost_usd", &[r#"agent="test/a\"b\\c\nd""#], Some(1.0)),
        ("wink_daily_unpriced_replies", &[free], Some(1.0)),
        ("wink_daily_tokens", &[free, "direction=\"output\""], Some(5.0)),
        ("wink_daily_runs_started", &[agent], Some(2.0)),
        ("wink_daily_runs", &[agent, "outcome=\"failed\""], Some(1.0)),
    ] {
        assert_eq!(metric(&text, name, labels), value, "{name} {labels:?} in {text}");
    }

    // It is retried once, and then is a dead letter.
    project.submit(&["--wait"]).exits(1);
    let text = scrape(&port);
    assert_eq!(metric(&text, "wink_runs_failed_total", &[]), Some(2.0), "{text}");
    assert_eq!(metric(&text, "wink_daily_runs", &[agent, "\"failed\""]), Some(2.0), "{text}");
}

#[test]
fn a_scrape_answers_without_a_store_that_is_down() {
    if !require_program("redis-server") {
        return;
    }
    let (project, server) = (Project::with_agent(""), serve(&answering()));
    let mut redis = RedisServer::start().unwrap();
    let mut worker = project.worker(&server, &["--health", "0", "--store", redis.url()]);
    let port = worker.shows("http://127.0.0.1:").rest_of_line();
    until(|| metric(&scrape(&port), "wink_daily_up", &[]) == Some(1.0));
    redis.kill();
    let text = scrape(&port);
    let found = ["wink_daily_up", "wink_runs_failed_total"].map(|name| metric(&text, name, &[]));
    assert_eq!(found, [Some(0.0); 2], "{text}");
}

#[test]
fn the_page_shows_spend_for_each_agent_and_day() {
    if !has_browser() {
        return;
    }
    let project = busy();
    import_copy(&project, "earlier", |record| {
        record["at"] = (record["at"].as_u64().unwrap() - 10 * 86_400_000).into();
        record["body"].get_mut("key").into_iter().for_each(|key| *key = "<b>old</b>".into());
    });
    browse(&project, "spend.js", &[]);
}
