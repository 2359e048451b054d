//! `submit` and `queue`, and what other commands do about a queued request.

use insta::assert_snapshot;
use serde_json::{Value, json};
use wink_testkit::{ScriptedModel, ScriptedServer, text_reply};

use crate::live::Live;
use crate::project::{Project, Ran, serve};

/// A project whose agent has the param `topic`.
pub(crate) fn topical() -> Project {
    let project = Project::with_agent("[params.topic]");
    project.edit("Work.", "Work on ${topic}");
    project
}

/// It answers with the last word of its prompt.
pub(crate) fn echo() -> ScriptedModel {
    ScriptedModel::from_fn(|seen| {
        Ok(text_reply(seen.instructions.split_whitespace().last().unwrap()))
    })
}

impl Project {
    pub(crate) fn submit(&self, args: &[&str]) -> Ran {
        self.wink(&[&["submit", "agent.toml"], args].concat())
    }

    pub(crate) fn worker(&self, server: &ScriptedServer, args: &[&str]) -> Live {
        let mut command = self.wink_command(&["worker", "agent.toml", "--model", "chat:scripted"]);
        command.args(["--base-url", server.url()]).args(args);
        Live::piped(command)
    }

    /// Serves the queue until it is drained, and gives what the worker said.
    pub(crate) fn drain(&self, server: &ScriptedServer, args: &[&str]) -> String {
        self.worker(server, &[&["--drain"], args].concat()).exits(0)
    }

    pub(crate) fn show(&self, id: &str) -> Value {
        self.wink(&["show", id, "--json"]).exits(0).json()
    }

    pub(crate) fn queue(&self) -> Value {
        self.wink(&["queue", "agent.toml", "--json"]).exits(0).json()["queues"][0].take()
    }
}

#[test]
fn an_id_gives_one_run_that_every_command_can_use() {
    let (project, model) = (topical(), echo());
    let (server, request) = (serve(&model), ["--id", "r1", "--param", "topic=bees"]);
    let labelled = [&request[..], &["--label", "trace=t7"]].concat();
    assert_eq!(project.submit(&labelled).exits(0).stdout, "r1\n");
    assert_eq!(project.submit(&request).exits(0).says("already queued").stdout, "r1\n");
    assert_eq!(
        (&project.show("r1")["status"], &project.queue()["pending"]),
        (&json!("queued"), &json!(1))
    );
    assert!(project.wink(&["show", "r1"]).exits(0).stdout.contains("waits for a worker"));

    assert!(project.drain(&server, &[]).contains("run r1 completed after 1 step"));
    let again = project.submit(&[&request[..], &["--json"]].concat()).exits(0).says("already run");
    assert_eq!(again.json(), json!({"id": "r1", "status": "completed", "new": false}));
    assert_eq!(project.submit(&[&request[..], &["--wait"]].concat()).exits(0).stdout, "bees\n");
    assert_eq!((model.requests().len(), &project.queue()["pending"]), (1, &json!(0)));

    project.run_on(&server, &["--param", "topic=x", "--store", "direct.db"]).exits(0);
    let direct = project.wink(&["show", "r1", "--json", "--store", "direct.db"]).json();
    let mut labels = direct["labels"].clone();
    labels["trace"] = json!("t7");
    labels["request"] =
        json!({"workspace": null, "digest": project.show("r1")["labels"]["request"]["digest"]});
    assert_eq!(project.show("r1")["labels"], labels);
    project.wink(&["replay", "r1"]).exits(0);
    project.wink(&["fork", "r1", "--at", "0", "--id", "r2"]).exits(0);
    assert_eq!(project.wink(&["resume", "r2"]).exits(0).stdout, "bees\n");
}

#[test]
fn a_request_has_its_own_limits_and_goes_on_when_submitted_with_more() {
    let project = Project::with_agent("tools = [\"files\"]");
    let model =
        ScriptedModel::new().call("ls", json!({})).call("ls", json!({"path": "."})).text("done");
    let server = serve(&model);
    let _worker = project.worker(&server, &["--max-steps", "2"]);
    let submit =
        |more: &[&str]| project.submit(&[&["--id", "r1", "--wait", "--json"], more].concat());
    assert_eq!(
        submit(&["--max-steps", "1"]).exits(4).says("wink resume r1 --max-steps 2").json()["steps"],
        1
    );
    assert_eq!(submit(&[]).exits(4).json()["steps"], 2);
    assert_eq!(submit(&["--max-steps", "9"]).exits(0).json()["output"], "done");
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn a_batch_as_people_save_it_gives_a_result_for_each_line_in_order() {
    let (project, server) = (topical(), serve(&echo()));
    let lines = [
        "\u{feff}{\"id\": \"a\", \"params\": {\"topic\": \"ants\"}, \"limits\": {\"deadline_seconds\": 90}}",
        "  ",
        r#"{"id": 2}"#,
        r#"{"id": "a", "params": {"topic": "twice"}}"#,
        r#"{"id": "c", "experiment": {"name": "x", "flags": {"topic": "cats", "other": 1}}}"#,
    ];
    project.write("batch.jsonl", lines.join("\r\n"));
    let _worker = project.worker(&server, &[]);
    let batch = ["--batch", "batch.jsonl", "--param", "topic=usual", "--wait"];
    let ran = project.submit(&batch).exits(0).says("batch.jsonl:4: left out, as line 1 has");
    assert_eq!(
        ran.stdout,
        "a\tcompleted\t\"ants\"\n2\tcompleted\t\"usual\"\nc\tcompleted\t\"cats\"\n"
    );
    assert_eq!(project.show("c")["labels"]["experiment"]["flags"]["other"], 1);

    let mixed = "{\"id\": \"a\"}\n{\"experiment\": {\"model\": \"anthropic:keyless\"}}";
    let flags = ["submit", "agent.toml", "--batch", "-", "--param", "topic=x", "--wait", "--json"];
    project.pipe(mixed, &flags).exits(2).says("`a` was submitted with other params");
    let flags = flags.map(|flag| if flag == "topic=x" { "topic=ants" } else { flag });
    let ran = project.pipe(mixed, &flags).exits(1).says("1 of 2 completed");
    let results: Vec<Value> = ran.stdout.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!((&results[0]["output"], &results[1]["status"]), (&json!("ants"), &json!("failed")));
}

#[test]
fn a_bad_request_is_named_and_nothing_is_sent() {
    let project = topical();
    let line = |bad: &str| {
        let flags = ["submit", "agent.toml", "--batch", "-", "--param", "topic=x"];
        project.pipe(format!("{{}}\n\n{bad}\n"), &flags)
    };
    let flags = |more: &[&str]| project.submit(&[&["--param", "topic=x"], more].concat());
    let refusals = [
        project.submit(&[]),
        flags(&["--store", "memory"]),
        flags(&["--workspace", "absent"]),
        flags(&["--git", "https://me:word@git.invalid/repo", "--commit", "main"]),
        flags(&["--model", "gpt-5"]),
        flags(&["--label", "base_url=x"]),
        line("{\"id\": "),
        line("[\"a\"]"),
        line(r#"{"id": "a b"}"#),
        line(r#"{"topic": "x"}"#),
        line(r#"{"params": {"topics": "x"}}"#),
        line(r#"{"limits": {"deadline": 5}}"#),
        line(r#"{"limits": {"deadline_seconds": -1}}"#),
        line(r#"{"workspace": {"git": "repo"}}"#),
        line(r#"{"experiment": {"tags": "a"}}"#),
        project.wink(&["worker", "agent.toml"]),
        project.wink(&["worker", "agent.toml", "./agent.toml"]),
        project.wink(&["worker", "agent.toml", "--model", "ollama:m", "--store", "memory"]),
        project.wink(&["queue", "retry", "r9"]),
    ];
    assert_snapshot!(refusals.map(|ran| ran.exits(2).stderr).concat());
    assert!(!project.path(".wink").exists());
}

#[test]
fn a_queue_can_be_capped_dropped_from_and_purged() {
    let project = Project::with_agent("");
    let batch = "{\"id\": \"a\"}\n{\"id\": \"b\"}\n{\"id\": \"c\"}\n{\"id\": \"d\"}";
    let flags = ["submit", "agent.toml", "--batch", "-", "--capacity", "3"];
    assert_eq!(project.pipe(batch, &flags).exits(4).says("3 of 4 were added").stdout, "a\nb\nc\n");
    project.wink(&["queue", "retry", "a"]).exits(2).says("not a dead letter");
    assert_eq!(project.wink(&["queue", "drop", "a"]).exits(0).stdout, "a\n");
    let table = project.wink(&["queue", "test/agent"]).exits(0).stdout;
    assert_eq!(
        table.lines().nth(1).unwrap().split_whitespace().collect::<Vec<_>>(),
        ["test/agent", "2", "0", "0", "0", "0"]
    );
    assert_eq!(project.wink(&["queue", "purge", "--json"]).exits(0).json(), json!({"purged": 2}));
    assert_eq!(project.queue()["pending"], 0);
}

#[test]
fn a_cancelled_or_deleted_request_never_starts() {
    let (project, model) = (topical(), echo());
    let server = serve(&model);
    for id in ["kept", "deleted", "unstarted"] {
        project.submit(&["--id", id, "--param", "topic=owls"]).exits(0);
    }
    assert_eq!(project.wink(&["cancel", "kept"]).exits(0).stdout, "run kept is cancelled\n");
    project.wink(&["cancel", "deleted"]).exits(0);
    project.wink(&["delete", "deleted"]).exits(0);
    project.wink(&["delete", "unstarted"]).exits(0);
    assert_eq!(project.wink(&["prune", "--older-than", "0"]).exits(0).stdout, "");
    project.drain(&server, &[]);
    assert_eq!((project.ids(&[]), model.requests().len()), (vec!["kept".to_owned()], 0));

    assert!(project.wink(&["show", "kept"]).exits(0).stdout.contains("cancelled"));
    project.wink(&["resume", "kept"]).exits(2).says("cancelled before it began");
    project.edit("[[sections]]", "model = \"chat:scripted\"\n[[sections]]");
    let resume = ["resume", "kept", "--agent", "agent.toml", "--base-url", server.url()];
    assert_eq!(project.wink(&resume).exits(0).stdout, "owls\n");
}

#[test]
fn an_experiment_picks_its_tag_and_model_and_no_other_provider_gets_the_url() {
    let project = topical();
    project.wink(&["overrides", "seed", "agent.toml", "--tag", "b", "--overrides", "o"]).exits(0);
    let file = "o/test/agent/b.json";
    project.write(file, project.read(file).replace("${topic}", "${topic} briefly"));
    let (server, other) = (serve(&echo()), serve(&echo()));
    let submit =
        |id, more: &[&str]| project.submit(&[&["--id", id, "--param", "topic=x"], more].concat());
    submit("tagged", &["--tag", "b", "--model", "chat:second"]).exits(0);
    submit("foreign", &["--experiment", "e", "--model", "anthropic:third"]).exits(0);

    let mut worker = project.wink_command(&["worker", "agent.toml", "--drain", "--overrides", "o"]);
    worker.args(["--model", "chat:first", "--base-url", server.url()]);
    worker.env("ANTHROPIC_BASE_URL", other.url()).env("ANTHROPIC_API_KEY", "dummy");
    Ran::from(&mut worker).exits(0);
    let (tagged, foreign) = (project.show("tagged"), project.show("foreign"));
    assert_eq!((&tagged["output"], &tagged["model"]), (&json!("briefly"), &json!("chat:second")));
    assert_eq!((&foreign["output"], &foreign["model"]), (&json!("x"), &json!("anthropic:third")));
    assert_eq!((server.requests().len(), other.requests().len()), (1, 1));
    project.wink(&["replay", "tagged"]).exits(0);
}
