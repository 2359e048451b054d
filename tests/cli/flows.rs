//! Flow files and the `task` suite.

mod asking;
mod conditions;
mod exports;
mod loops;
mod mistakes;

use serde_json::{Value, json};
use wink_agents::{ModelError, ModelErrorKind};
use wink_testkit::{ScriptedModel, SeenRequest, calls_reply, text_reply};

use crate::live::{Live, until};
use crate::mcp_peers::holds;
use crate::project::{AGENT, NOTIFY, Project, repository_root, serve};

fn stage(name: &str, rest: &str) -> String {
    format!("[[stages]]\nname = \"{name}\"\nagent = \"step.toml\"\n{rest}\n")
}

/// A project whose `agent.toml` is a flow of `stages`, each of which is told its `job`.
fn flow(stages: &[String]) -> Project {
    let project = Project::empty();
    let agent = AGENT.replace("Work.", "${job}");
    project.write(
        "step.toml",
        format!("{agent}tools = [\"files\", \"notify\"]\n[params.job]\n{NOTIFY}"),
    );
    let schema = "{ type = 'object', properties = { failed = { type = 'boolean' }, count = {} } }";
    project.write(
        "judge.toml",
        format!("{agent}[params.job]\n[output]\nannounce = false\nschema = {schema}"),
    );
    project.write("agent.toml", stages.concat());
    project.write("site/a.txt", "alpha\n");
    project
}

fn job(request: &SeenRequest) -> &str {
    request.instructions.split_once("\n\n").unwrap().1
}

/// Does what the job's first word says, and then repeats the job and any result.
fn worker() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        let (job, result) = (job(request), request.tool_results().pop());
        Ok(match (job.split_once(' ').unwrap_or((job, "")), result) {
            (_, Some(result)) => text_reply(format!("{job}: {}", result.content.text())),
            (("write", path), _) => {
                calls_reply([("write_file", json!({"file_path": path, "content": "new\n"}))])
            }
            (("read", path), _) => calls_reply([("read_file", json!({"file_path": path}))]),
            (("remove", path), _) => calls_reply([("rm", json!({"path": path}))]),
            (("page", text), _) => calls_reply([("notify", json!({"text": text}))]),
            (("fail", _), _) => return Err(ModelError::new(ModelErrorKind::BadRequest, "broken")),
            _ => text_reply(job),
        })
    })
}

/// A stage whose output is the JSON that its job holds.
fn judge(name: &str, rest: &str) -> String {
    stage(name, rest).replace("step.toml", "judge.toml")
}

/// A stage with no agent.
fn person(name: &str, rest: &str) -> String {
    format!("[[stages]]\nname = \"{name}\"\n{rest}\n")
}

/// The jobs that `model` has been given, each once however many steps it took.
fn jobs(model: &ScriptedModel) -> Vec<String> {
    let requests = model.requests();
    let first = requests.iter().filter(|request| request.tool_results().is_empty());
    first.map(|request| job(request).to_owned()).collect()
}

#[test]
fn a_flow_file_hands_on_results_transcripts_and_files_and_shows_its_tree() {
    let project = flow(&[
        stage(
            "last",
            "needs = [\"reads\", \"notes\"]\nparams.job = \"$$ ${reads.output} / ${writes.output}\"",
        ),
        stage("writes", "params.job = \"write ${name}.txt\""),
        stage("reads", "needs = [\"writes\"]\nparams.job = \"read b.txt\"\nmodel = \"chat:other\""),
        stage(
            "notes",
            "needs = [\"writes\"]\nparams.job = \"read n.md\"\nfiles.\"n.md\" = \"${writes.transcript}\"\nturns = [\"Again.\"]",
        ),
    ]);
    project.run(&worker(), &[]).exits(2).says("--param name=VALUE");
    let ran =
        project.run(&worker(), &["--workspace", "site", "--param", "name=b", "--json"]).exits(0);
    holds(
        &ran.stderr,
        &["\n  writes #", ": step 1: write_file", ": completed after 2 steps", "on chat:other"],
    );
    let (run, children) = (ran.json(), project.ids(&["--parent", "r1"]));
    let output = run["output"].as_object().unwrap();
    assert_eq!(output.keys().collect::<Vec<_>>(), ["last", "writes", "reads", "notes"]);
    holds(output["last"].as_str().unwrap(), &["$ read b.txt:", "\tnew", "/ write b.txt: "]);
    holds(output["notes"].as_str().unwrap(), &["Call: write_file"]);
    assert_eq!((children.len(), &run["usage"]["input_tokens"]), (4, &json!(80)));

    let diff = project.wink(&["diff", "r1"]).exits(0).stdout;
    assert!(diff.contains("b.txt") && !diff.contains("n.md"), "{diff}");
    project.wink(&["apply", "r1"]).exits(0);
    assert_eq!(project.read("site/b.txt"), "new\n");
    project.wink(&["replay", "r1"]).exits(0);
    project.write("step.toml", project.read("step.toml").replace("Task", "Job"));
    holds(&project.wink(&["replay", "r1"]).exits(1).stdout, &["of its child r1."]);
    assert_eq!(
        project.wink(&["delete", "r1", "--json"]).exits(0).json()["deleted"]
            .as_array()
            .unwrap()
            .len(),
        5
    );
}

#[test]
fn a_bad_flow_file_is_refused_before_anything_runs() {
    let job = "params.job = \"x\"";
    let cases = [
        vec![stage("a", job), stage("b", "params.job = \"${a.output}\"")],
        vec![
            stage("a", &format!("needs = [\"b\"]\n{job}")),
            stage("b", &format!("needs = [\"a\"]\n{job}")),
        ],
        vec![stage("a", &format!("needs = [\"c\"]\n{job}"))],
        vec![stage("a", job), stage("a", job)],
        vec![stage("a b", job)],
        vec![stage("a", "")],
        vec![stage("a", "params.jb = \"x\"")],
        vec![stage("a", "params.job = \"${a.result}\"")],
        vec![stage("a", job).replace("step", "agent")],
        vec![stage("a", job).replace("step", "absent")],
        vec!["stages = []".to_owned()],
        vec![stage("a", "params.job = [{ k = \"${z.output}\" }]")],
        vec![stage("a", job), stage("b", "params.job = \"${a}\"")],
        vec![stage("a", "params.job = \"$topic\"")],
        vec![stage("a", "params.job = \"${my-topic}\"")],
        vec![stage("a", &format!("{job}\nfiles.\"../x\" = \"x\""))],
        vec![stage("a", job), stage("b", &format!("{job}\nmodel = \"bogus\""))],
    ];
    let model = worker();
    let errors = cases.map(|stages| flow(&stages).run(&model, &[]).exits(2).stderr);
    insta::assert_snapshot!(errors.concat());
    assert!(model.requests().is_empty());
}

#[test]
fn a_flow_waits_fails_and_resumes_without_redoing_a_stage() {
    let project = flow(&[
        stage("pages", "params.job = \"page hi\""),
        stage("fails", "params.job = \"fail\""),
        stage("then", "needs = [\"fails\"]\nparams.job = \"after\""),
        stage("works", "params.job = \"fine\""),
    ]);
    project.write("step.toml", project.read("step.toml") + "approval = true");
    let model = worker();
    let server = serve(&model);
    project.run_on(&server, &[]).exits(1).says("stage `fails`: ");
    project.edit("\"fail\"", "\"mended\"");
    let child = project.ids(&["--parent", "r1"]).remove(0);
    let waiting =
        project.wink(&["resume", &child, "--json"]).exits(3).says("goes on with run r1").json();
    assert_eq!(waiting["pending"][0]["tool"], "notify");
    project.wink(&["approve", "r1"]).exits(0);
    assert_eq!(
        project.wink(&["resume", "r1", "--json"]).exits(0).json()["output"]["then"],
        "after"
    );
    let mut jobs: Vec<_> = model.requests().iter().map(|request| job(request).to_owned()).collect();
    jobs.sort();
    assert_eq!(jobs, ["after", "fail", "fine", "mended", "page hi", "page hi"]);
}

#[test]
fn a_stage_keeps_its_bounds_on_files_and_every_failure_is_named() {
    let project = flow(&[
        "[[mounts]]\npath = \"site\"\nat = \"/\"\n".to_owned(),
        stage("peeks", "params.job = \"read k.env\""),
        stage("nested", "needs = [\"peeks\"]\nparams.job = [{ \"a/b\" = \"${peeks.output}\" }]"),
    ]);
    let step = project.read("step.toml");
    project.write("site/k.env", "secret");
    project.write("step.toml", format!("{step}[[mounts]]\npath = \".\"\nexclude = [\"*.env\"]"));
    let output = project.run(&worker(), &[]).exits(0).stdout;
    assert!(output.matches("read k.env").count() == 2 && !output.contains("secret"), "{output}");
    project
        .wink(&["fork", &project.ids(&["--parent", "r1"])[0], "--at", "1"])
        .exits(2)
        .says("fork `r1`");
    project.wink(&["delete", "r1"]).exits(0);

    let shadows = stage("shadows", "params.job = \"x\"\nfiles.\"a.txt\" = \"x\"");
    project.write(
        "agent.toml",
        project.read("agent.toml") + &shadows + &stage("fails", "params.job = \"fail\""),
    );
    project.run(&worker(), &[]).exits(1).says("`a.txt`, which exists").says("stage `fails`: ");
    project.write("other/b.txt", "");
    project.write("step.toml", format!("allowed_roots = [\"other\"]\n{step}"));
    project.run(&worker(), &[]).exits(2).says("step.toml").says("allowed");
}

#[test]
fn a_flow_is_served_from_a_queue_and_evaluated() {
    let project = flow(&[stage("only", "params.job = \"${topic}\"")]);
    let server = serve(&worker());
    project.wink(&["submit", "agent.toml", "--id", "q1", "--param", "topic=tides"]).exits(0);
    project.drain(&server, &[]);
    assert_eq!(project.show("q1")["output"], json!({"only": "tides"}));

    let sample =
        |id, expected| json!({"id": id, "input": {"topic": "x"}, "expected": {"only": expected}});
    project.write("data.jsonl", format!("{}\n{}", sample("a", "x"), sample("b", "y")));
    let flags = ["--model", "chat:m", "--base-url", server.url(), "--json"];
    let report = project.wink(&[&["eval", "agent.toml", "data.jsonl"], &flags[..]].concat()).json();
    assert_eq!([&report["experiments"][0]["passed"], &report["experiments"][0]["total"]], [1, 2]);
}

#[test]
fn the_research_example_runs_its_angles_and_then_merges_them() {
    let (project, model) = (Project::empty(), worker());
    let (flow, server) = (repository_root().join("examples/research/flow.toml"), serve(&model));
    let flags =
        ["--model", "chat:m", "--base-url", server.url(), "--param", "question=Why?", "--json"];
    let run =
        project.wink(&[&["run", flow.to_str().unwrap()], &flags[..]].concat()).exits(0).json();
    let report = run["output"]["report"].as_str().unwrap();
    for angle in ["code", "tests", "docs"] {
        holds(report, &[run["output"][angle].as_str().unwrap()]);
    }
}

#[test]
fn a_killed_run_finds_its_helper_again_and_repeats_nothing() {
    let helper = "[task.agents.pager]\ndescription = \"Pages.\"\ninstructions = \"Be terse.\"\ntools = [\"notify\"]";
    let project =
        Project::with_agent(&format!("tools = [\"task\", \"notify\", \"ls\"]\n{helper}\n{NOTIFY}"));
    let model = ScriptedModel::new()
        .call("task", json!({"task": "Page.", "agent": "pager"}))
        .call("notify", json!({"text": "hi"}))
        .hang()
        .text("Paged.")
        .text("Done.");
    let server = serve(&model);
    let live = Live::piped(project.run_command(&server, &[]));
    until(|| model.remaining() == 2);
    drop(live);

    let run = project.wink(&["resume", "r1", "--json"]).exits(0).says("  pager #").json();
    assert_eq!(
        (&run["usage"]["input_tokens"], project.read("sent").trim()),
        (&json!(40), r#"{"text":"hi"}"#)
    );
    let requests = model.requests();
    holds(&requests[3].instructions, &["Be terse."]);
    assert_eq!(requests[3].tool_names(), ["notify"]);
    let report: Value = requests[4].tool_results()[0].content.text().parse().unwrap();
    assert_eq!([&report["status"], &report["result"]], ["completed", "Paged."]);
    assert_eq!(project.ids(&["--parent", "r1"]), [report["id"].as_str().unwrap()]);
    project.edit("[\"notify\"]", "[\"rm\"]");
    project.wink(&["render", "agent.toml"]).exits(2).says("no tool `rm`");
}
