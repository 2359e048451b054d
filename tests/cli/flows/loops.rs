//! Stages that repeat `until` something holds.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use wink_testkit::{ScriptedModel, calls_reply, text_reply};

use super::{flow, job, jobs, judge, stage, worker};
use crate::deferring::{notify, sent};
use crate::live::{Live, until};
use crate::mcp_peers::holds;
use crate::project::{Project, repository_root, serve};
use crate::verifying::sh;

/// A flow whose stage `fix` has a deferred tool, and repeats until it says that it is clean.
fn fixing(max_rounds: u32) -> Project {
    let keys = "params.job = 'round ${fix.round} after ${fix.previous.clean}'\nuntil = '${fix.output.clean}'";
    let project = flow(&[
        stage("fix", &format!("{keys}\nmax_rounds = {max_rounds}")).replace("step.", "fix."),
        stage("last", "needs = ['fix']\nparams.job = '${fix.output} in ${fix.round}'"),
    ]);
    let output = "[output]\nannounce = false\nschema = { type = 'object', properties.clean.type = 'boolean' }";
    project.write("fix.toml", project.read("step.toml") + "effect = 'deferred'\n" + output);
    project
}

/// Adds the calls with which a round replaces `old` in `a.txt` by `new`, and queues that as a page.
fn edits(model: ScriptedModel, old: &str, new: &str) -> ScriptedModel {
    let edit = json!({"file_path": "a.txt", "old_string": old, "new_string": new});
    model.calls([("read_file", json!({"file_path": "a.txt"})), ("edit_file", edit), notify(new)])
}

const FAULTY: &str = r#"{"clean": false}"#;
const CLEAN: &str = r#"{"clean": true}"#;

#[track_caller]
fn applies_both_rounds(project: &Project) {
    project.wink(&["replay", "r1"]).exits(0);
    holds(&project.wink(&["diff", "r1"]).stdout, &["-alpha\n+gamma"]);
    project.wink(&["apply", "r1"]).exits(0);
    assert_eq!(project.read("site/a.txt"), "gamma\n");
    assert_eq!(sent(project), ["beta", "gamma"]);
}

#[test]
fn a_flow_that_is_killed_in_a_round_resumes_there_and_keeps_the_work_of_all_rounds() {
    let project = fixing(5);
    let model = edits(ScriptedModel::new(), "alpha", "beta").text(FAULTY);
    let model = edits(model, "beta", "gamma").hang().text(CLEAN).text("Done.");
    let server = serve(&model);
    let live = Live::piped(project.run_command(&server, &["--workspace", "site"]));
    until(|| model.remaining() == 2);
    drop(live);

    let run = project.wink(&["resume", "r1", "--json"]).exits(0).says("  fix.2 #").json();
    assert_eq!(run["output"], json!({"fix": {"clean": true}, "last": "Done."}));
    assert_eq!(
        jobs(&model),
        ["round 1 after null", "round 2 after false", r#"{"clean":true} in 2"#]
    );
    assert_eq!(project.ids(&["--parent", "r1"]).len(), 3);
    applies_both_rounds(&project);
}

#[test]
fn a_flow_that_is_out_of_rounds_fails_and_goes_on_once_it_has_more() {
    let project = fixing(1);
    let model = edits(ScriptedModel::new(), "alpha", "beta").text(FAULTY);
    let model = edits(model, "beta", "gamma").text(CLEAN).text("Done.");
    let server = serve(&model);
    project.run_on(&server, &["--workspace", "site"]).exits(1).says("`max_rounds = 1`");
    project.wink(&["resume", "r1"]).exits(1).says("raise `max_rounds`");
    project.wink(&["replay", "r1"]).exits(0);
    assert_eq!(jobs(&model), ["round 1 after null"]);

    project.edit("max_rounds = 1", "max_rounds = 2");
    project.wink(&["resume", "r1"]).exits(0);
    assert_eq!(jobs(&model).len(), 3);
    applies_both_rounds(&project);
}

#[test]
fn a_loop_whose_when_is_false_takes_no_round() {
    let keys = "when = '${go}'\nuntil = '${fix.output}'\nmax_rounds = 3\nparams.job = 'no'";
    let (project, model) = (flow(&[stage("fix", keys)]), worker());
    let run = project.run(&model, &["--param", "go=no", "--json"]).exits(0).json();
    assert_eq!((&run["output"], model.requests().len()), (&json!({"fix": null}), 0));
}

#[test]
fn stages_between_the_ends_of_a_loop_repeat_and_others_wait_for_its_last_round() {
    let ends = "repeat_from = 'first'\nuntil = '${end.output.count} == 2'\nmax_rounds = 2";
    let project = flow(&[
        stage("once", "params.job = 'write once.txt'"),
        stage("first", "params.job = 'first ${first.round}'"),
        stage("after", "needs = ['first']\nparams.job = 'read ${first.round}.txt'"),
        stage("left", "needs = ['first', 'once']\nparams.job = 'write ${first.round}.txt'"),
        stage("right", "needs = ['first']\nparams.job = 'right ${first.output}'"),
        judge(
            "end",
            &format!(
                "needs = ['left', 'right']\nparams.job = '{{\"count\": ${{end.round}}}}'\n{ends}"
            ),
        ),
    ]);
    let model = worker();
    let server = serve(&model);
    project.wink(&["submit", "agent.toml", "--id", "q1"]).exits(0);
    project.drain(&server, &[]);
    let output = &project.show("q1")["output"];
    assert_eq!(output["right"], "right first 2");
    holds(output["after"].as_str().unwrap(), &["read 2.txt", "\tnew"]);
    assert_eq!(jobs(&model).len(), 10);
    holds(&project.wink(&["diff", "q1"]).stdout, &["1.txt", "2.txt", "once.txt"]);

    project.wink(&["fork", "q1", "--at", "0", "--id", "f1"]).exits(0);
    let flags = ["--model", "chat:m", "--base-url", server.url(), "--json"];
    let forked = project.wink(&[&["resume", "f1"], &flags[..]].concat()).exits(0).json();
    assert_eq!((&forked["output"], jobs(&model).len()), (output, 20));

    project.write("data.jsonl", json!({"id": "a", "input": {}, "expected": output}).to_string());
    let report = project.wink(&[&["eval", "agent.toml", "data.jsonl"], &flags[..]].concat()).json();
    assert_eq!(report["experiments"][0]["passed"], 1);
}

#[test]
fn a_contract_judges_a_loop_and_can_prove_a_later_round() {
    let Some(project) = crate::attempting::failing("") else { return };
    project.write("step.toml", project.read("agent.toml"));
    let rounds = "until = '${fix.round} == 2'\nmax_rounds = 2";
    project.write("agent.toml", stage("fix", rounds));
    let model = ScriptedModel::new()
        .calls([sh("sed -i s/=5/=4/ calc.sh")])
        .text("Fixed.")
        .calls([sh("echo '# Tidy.' >> calc.sh")])
        .text("Tidied.");
    project.run(&model, &[]).exits(0);
    let second = project.ids(&["--parent", "r1"]).into_iter().find(|id| id.contains("fix.2"));
    let proof = project.wink(&["prove", &second.unwrap(), "--json"]).json();
    assert_eq!([&proof["before"], &proof["after"]], ["pass", "pass"]);
}

#[test]
fn the_review_loop_example_ends_only_on_two_clean_reviews_of_the_fixed_files() {
    let example = repository_root().join("examples/review-loop");
    let project = Project::empty();
    project.write("work/grades.py", std::fs::read(example.join("sample/grades.py")).unwrap());
    let bugs = [
        ("score > 50", "score >= 50"),
        ("sum(scores) / len(scores)", "sum(scores) / max(len(scores), 1)"),
    ];
    let reviews = AtomicUsize::new(0);
    // It finds and fixes one bug at a time, and overlooks the second in its second review.
    let model = ScriptedModel::from_fn(move |request| {
        let results = request.tool_results();
        let Some(read) = results.first().map(|result| result.content.text()) else {
            return Ok(calls_reply([("read_file", json!({"file_path": "grades.py"}))]));
        };
        let bug = bugs.iter().find(|(bug, _)| read.contains(bug));
        Ok(if job(request).starts_with("Read the files") {
            let found = bug.filter(|_| reviews.fetch_add(1, Ordering::Relaxed) != 1);
            text_reply(json!({"problems": Vec::from_iter(found.map(|it| it.0))}).to_string())
        } else if let Some((old, new)) = bug.filter(|_| results.len() == 1) {
            let edit = json!({"file_path": "grades.py", "old_string": old, "new_string": new});
            calls_reply([("edit_file", edit)])
        } else {
            text_reply("All is well now.")
        })
    });
    let (flow, server) = (example.join("flow.toml"), serve(&model));
    let flags =
        ["--id", "r1", "--model", "chat:m", "--base-url", server.url(), "--workspace", "work"];
    project.wink(&[&["run", flow.to_str().unwrap()], &flags[..]].concat()).exits(0);

    let jobs = jobs(&model);
    let kinds = jobs.iter().map(|job| match job.starts_with("Read the files") {
        true if job.contains("All is well now.") => "review of a fix",
        true if !job.contains("Latest fixes") => "review",
        _ => "fix",
    });
    let expected =
        ["review", "fix", "review of a fix", "review", "fix", "review of a fix", "review"];
    assert_eq!(kinds.collect::<Vec<_>>(), expected);
    project.wink(&["apply", "r1"]).exits(0);
    holds(&project.read("work/grades.py"), &bugs.map(|(_, fixed)| fixed));
}

#[test]
fn a_stage_that_has_said_nothing_ends_no_loop_unless_that_is_asked_for() {
    let faulty = "params.job = '{\"failed\": true}'\nmax_rounds = 2";
    for (keys, code) in [
        ("when = '${r.round} == 1'\nuntil = 'not ${r.output.failed}'", 1),
        ("until = 'not ${r.previous.failed}'", 1),
        ("when = '${r.round} == 1'\nuntil = '${r.output} == null'", 0),
    ] {
        flow(&[judge("r", &format!("{faulty}\n{keys}"))]).run(&worker(), &[]).exits(code);
    }
}
