//! The checks on a run's untouched files.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use wink_core::Message;
use wink_fs::Workspace;
use wink_journal::MemoryStore;
use wink_prompt::{Prompt, Section};
use wink_runtime::{Agent, ErrorKind, Outcome, Runner, StoredRun};
use wink_testkit::ScriptedModel;
use wink_tools::shell::{Setup, Shell, Unconfined};
use wink_verify::{CheckStatus, Evidence, Verification};

use crate::contracts::agent;
use crate::{Folder, checking};

async fn run(check: &str) -> (Outcome<String>, Evidence, Vec<String>) {
    let write = json!({"file_path": "a", "content": "true"});
    let model = ScriptedModel::new().call("write_file", write).text("Done.");
    let runner = Runner::new(model.clone(), MemoryStore::new());
    let outcome =
        runner.run(&agent(&checking(check)), ()).workspace(Workspace::new()).await.unwrap();
    let run = StoredRun::load(runner.store(), &outcome.summary().id).await.unwrap();
    let first = model.requests().into_iter().take(1).flat_map(|request| request.messages);
    let said = first.map(|message| match message {
        Message::User(content) => content.text().into_owned(),
        other => panic!("{other:?}"),
    });
    (outcome, Evidence::of(&run).unwrap(), said.collect())
}

#[tokio::test]
async fn the_model_is_told_what_fails_already_and_the_verdict_says_so() {
    let (outcome, evidence, said) = run("test -f a || { echo a is missing; false; }").await;
    assert!(said[0].ends_with("unit: fail. Exit code 1.\na is missing"), "{said:?}");
    assert_eq!((said.len(), evidence.baseline.unwrap().result), (1, CheckStatus::Fail));
    let verdict = Verification::of(&outcome).unwrap();
    assert_eq!(verdict.before_line(), "the checks failed before the change");

    let (outcome, _, said) = run("true").await;
    assert!(!said[0].contains("unit"), "{said:?}");
    let verdict = Verification::of(&outcome).unwrap();
    assert_eq!(verdict.before_line(), "the checks passed before the change too");
}

#[tokio::test]
async fn a_model_that_can_run_a_check_is_given_only_the_end_of_its_baseline() {
    let check = "seq 1000 1500; test -f a";
    let whole = &run(check).await.2[0];
    assert!(whole.contains("\n1000\n"), "{whole}");

    let shell = Shell::new(Unconfined::new());
    let task = Section::new("task", "Task", "Work.").tools(shell.tools());
    let prompt = checking(check).enforce(Prompt::builder("t", "a").section(task), shell).unwrap();
    let model = ScriptedModel::new().call("shell_execute", json!({"command": "touch a"}));
    let runner = Runner::new(model.clone().text("Done."), MemoryStore::new());
    let agent = Agent::new(prompt.build().unwrap()).unwrap();
    runner.run(&agent, ()).workspace(Workspace::new()).await.unwrap().into_output().unwrap();
    let first = json!(model.requests()[0].messages).to_string();
    assert!(first.contains("1400") && first.contains("1500") && !first.contains("1390"), "{first}");

    let model = ScriptedModel::new().text("I cannot.");
    let runner = Runner::new(model.clone(), MemoryStore::new());
    runner.run(&agent, ()).workspace(Workspace::new()).allow_tools(["ls"]).await.unwrap();
    assert!(json!(model.requests()[0].messages).to_string().contains("1000"));
}

#[tokio::test]
async fn a_missing_program_stops_a_run_before_it_spends_unless_the_work_could_supply_it() {
    for check in [
        "no-such-runner -q",
        "cd . && MODE=ci no-such-runner",
        "no-such-runner || exit 1",
        "no-such-runner | cat",
        "timeout 60 no-such-runner",
        "echo start; no-such-runner > /dev/null 2>&1",
    ] {
        let (outcome, _, said) = run(check).await;
        let error = outcome.output().unwrap_err();
        assert_eq!((error.kind, said.len()), (ErrorKind::Blocked, 0), "{check}");
        assert!(error.message.contains("cannot find `no-such-runner`"), "{error}");
    }
    for check in [
        "no-such-runner || exit 0",
        "no-such-runner || { echo skipped; }; sh a",
        "if command -v no9; then no9; fi; cat a || cat no9.toml",
        "check() { cat a || cat $1; }; check checklist",
        "no-such-runner || sh a",
        "if no-such-runner; then :; else test -f a || ./b; fi",
        "test -f a || ./build/runner",
        "sh a",
        "test -f a || sh -c no-such-runner",
    ] {
        assert_eq!(run(check).await.0.output().unwrap(), "Done.", "{check}");
    }
}

/// An agent that must create `a`, and whose sandbox has `setup` and the programs in `bin` of `folder`.
fn with_setup(folder: &Folder, setup: &[&str]) -> Agent {
    let setup = Setup::new(setup.iter().copied()).with_cache_folder(folder.path("cache"));
    let path = format!("{}:/usr/bin:/bin", folder.path("bin").display());
    let shell = Shell::new(Unconfined::new()).with_env("PATH", path).with_setup(setup);
    let task = Section::new("task", "Task", "Work.").tools(wink_tools::files());
    let prompt = checking("test -f a").enforce(Prompt::builder("t", "a").section(task), shell);
    Agent::new(prompt.unwrap().build().unwrap()).unwrap()
}

fn creating_a() -> ScriptedModel {
    let write = json!({"file_path": "a", "content": "true"});
    ScriptedModel::new().call("write_file", write).text("Done.")
}

#[tokio::test]
async fn a_setup_without_its_package_manager_stops_a_run_before_it_spends_until_that_is_installed()
{
    let (folder, model) = (Folder::new(), creating_a());
    let agent = with_setup(&folder, &["pixi install"]);
    let runner = Runner::new(model.clone(), MemoryStore::new());
    let outcome = runner.run(&agent, ()).workspace(Workspace::new()).await.unwrap();
    let error = outcome.output().unwrap_err();
    assert_eq!((error.kind, model.requests().len()), (ErrorKind::Blocked, 0));
    assert!(error.message.contains("`setup` cannot find `pixi`"), "{error}");

    folder.write("bin/pixi", "#!/bin/sh\n");
    std::fs::set_permissions(folder.path("bin/pixi"), PermissionsExt::from_mode(0o755)).unwrap();
    let resumed = runner.resume(&agent, outcome.summary().id.clone()).await.unwrap();
    assert_eq!(resumed.output().unwrap(), "Done.");
}

#[tokio::test]
async fn a_failing_setup_that_the_work_can_mend_does_not_stop_a_run() {
    for line in ["sh a", "test -f a || ./install", "test -f a || no-such-generator"] {
        let folder = Folder::new();
        let runner = Runner::new(creating_a(), MemoryStore::new());
        let run = runner.run(&with_setup(&folder, &[line]), ()).workspace(Workspace::new());
        assert_eq!(run.await.unwrap().output().unwrap(), "Done.", "{line}");
    }
}

#[tokio::test]
async fn a_runs_commands_and_checks_ask_only_once_whether_the_setup_is_needless() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let setup = Setup::new(["false"]).unless(format!("echo asked >> {}", log.display()));
    let shell = Shell::new(Unconfined::new()).with_setup(setup.with_cache_folder(folder.path()));
    let task = Section::new("task", "Task", "Work.").tools(shell.tools());
    let prompt = checking("test -f a").enforce(Prompt::builder("t", "a").section(task), shell);
    let model = ScriptedModel::new().call("shell_execute", json!({"command": "touch a"}));
    let runner = Runner::new(model.text("Done."), MemoryStore::new());
    let agent = Agent::new(prompt.unwrap().build().unwrap()).unwrap();
    runner.run(&agent, ()).workspace(Workspace::new()).await.unwrap().into_output().unwrap();
    assert_eq!(std::fs::read_to_string(log).unwrap(), "asked\n");
}
