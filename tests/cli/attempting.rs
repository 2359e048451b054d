//! `[attempts]` and `--attempts`, on every way to launch a run.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use wink_testkit::{ScriptedModel, calls_reply, text_reply};

use crate::deferring::{deferred_notify, notify, sent};
use crate::live::{Live, until};
use crate::project::{Project, serve};
use crate::proving::untested;
use crate::verifying::sh;

/// A project whose test fails. `attempts` is the rest of its agent file.
pub(crate) fn failing(attempts: &str) -> Option<Project> {
    let project = untested(", \"notify\"", &format!("{}{attempts}", deferred_notify()))?;
    project.write("work/tests/sum.sh", ". ./calc.sh; echo sum is $sum; test $sum = 4\n");
    Some(project)
}

/// Each attempt sets the sum to the next of `sums`, and comments on that.
pub(crate) fn guessing(sums: &'static [u8]) -> ScriptedModel {
    let next = AtomicUsize::new(0);
    ScriptedModel::from_fn(move |request| {
        if !request.tool_results().is_empty() {
            return Ok(text_reply("Done."));
        }
        let sum = sums[next.fetch_add(1, Ordering::Relaxed)];
        Ok(calls_reply([
            sh(&format!("sed -i s/=5/={sum}/ calc.sh")),
            notify(&format!("It is {sum}.")),
        ]))
    })
}

#[track_caller]
fn applies_the_winner(project: &Project) {
    let patch = project.wink(&["diff", "r1"]).exits(0).stdout;
    assert!(patch.contains("+sum=4") && patch.matches("diff --git").count() == 1, "{patch}");
    assert!(sent(project).is_empty());
    project.wink(&["apply", "r1"]).exits(0);
    assert_eq!(sent(project), ["It is 4."]);
}

#[test]
fn of_three_attempts_only_the_winners_comment_is_sent() {
    let Some(project) = failing("") else { return };
    let run = project.run(&guessing(&[3, 4, 6]), &["--attempts", "3", "--json"]);
    let run = run.exits(0).says("the checks failed before the change").json();
    let attempts = project.ids(&["--parent", "r1"]);
    assert!(attempts.len() == 3 && attempts.iter().any(|id| run["winner"] == **id));
    for attempt in &attempts {
        project.wink(&["apply", attempt, "--force", "--workspace", "elsewhere"]);
    }
    project.wink(&["prove", "r1"]).exits(0);
    project.wink(&["replay", "r1"]).exits(0);
    applies_the_winner(&project);
}

#[test]
fn a_killed_run_goes_on_up_its_models_without_repeating_an_attempt() {
    let models = "[attempts]\ncount = 3\nmodels = [\"chat:small\", \"chat:large\"]";
    let Some(project) = failing(models) else { return };
    let lose = ScriptedModel::new().calls([sh("sed -i s/=5/=3/ calc.sh"), notify("It is 3.")]);
    let model = (0..4).fold(lose, |model, _| model.text("Done.")).hang();
    let server = serve(&model);
    let running = Live::piped(project.run_command(&server, &[]));
    until(|| model.requests().len() == 6);
    drop(running);

    _ = model.clone().calls([sh("sed -i s/=5/=4/ calc.sh"), notify("It is 4.")]).text("Done.");
    project.wink(&["resume", "r1"]).exits(0);
    let told = crate::project::said(&model).remove(0);
    assert!(told.contains("Attempt 1 changed calc.sh") && told.contains("sum is 3"), "{told}");
    let mut attempts = project.ids(&["--parent", "r1"]);
    attempts.sort();
    let models: Vec<_> = attempts.iter().map(|id| project.show(id)["model"].take()).collect();
    assert_eq!(
        (models, model.requests().len()),
        (vec![json!("chat:small"), json!("chat:large")], 8)
    );
    applies_the_winner(&project);
}

#[test]
fn a_run_whose_attempts_all_fail_names_them_and_has_nothing_to_apply() {
    let Some(project) = failing("[attempts]\ncount = 2") else { return };
    let failed = project.run(&guessing(&[3, 6]), &[]).exits(1).says("no attempt passed");
    for attempt in project.ids(&["--parent", "r1"]) {
        assert!(failed.stderr.contains(&format!("{attempt}: unit: fail")), "{failed:#?}");
        assert!(project.wink(&["diff", &attempt]).stdout.contains("+sum="));
    }
    assert_eq!(project.wink(&["diff", "r1"]).stdout, "");
}

#[test]
fn a_worker_makes_attempts() {
    let Some(project) = failing("[attempts]\ncount = 2") else { return };
    project.submit(&["--id", "r1"]).exits(0);
    project.drain(&serve(&guessing(&[3, 4])), &[]);
    applies_the_winner(&project);
}

#[test]
fn a_stage_of_a_flow_makes_attempts() {
    let Some(project) = failing("[attempts]\ncount = 2") else { return };
    project.write("fixer.toml", project.read("agent.toml"));
    project.write("agent.toml", "[[stages]]\nname = \"fix\"\nagent = \"fixer.toml\"");
    project.run(&guessing(&[3, 4]), &["--workspace", "work"]).exits(0);
    applies_the_winner(&project);
}

#[test]
fn an_evals_sample_makes_attempts() {
    let Some(project) = failing("[attempts]\ncount = 2") else { return };
    project.write("cases.jsonl", r#"{"id": "one", "input": {}, "expected": "Done."}"#);
    let server = serve(&guessing(&[3, 4]));
    let eval =
        ["eval", "agent.toml", "cases.jsonl", "--model", "chat:m", "--base-url", server.url()];
    let report = project.wink(&[&eval[..], &["--json"]].concat()).exits(0).json();
    let sample = &report["experiments"][0]["samples"][0];
    let attempts = project.ids(&["--parent", sample["run"].as_str().unwrap()]);
    assert_eq!((&sample["passed"], attempts.len(), sent(&project)), (&json!(true), 2, vec![]));
}

#[test]
fn attempts_are_refused_with_an_external_tool_or_without_a_contract() {
    let Some(project) = failing("") else { return };
    let model = ScriptedModel::new();
    project.edit("effect = \"deferred\"", "");
    project.run(&model, &["--attempts", "2"]).exits(2).says("`notify`").says("`deferred`");
    Project::with_agent("[attempts]\ncount = 2").run(&model, &[]).exits(2).says("[verify]");
    assert!(model.requests().is_empty());
}
