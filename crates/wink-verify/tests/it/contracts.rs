use insta::assert_snapshot;
use serde_json::{Value, json};
use wink_fs::Workspace;
use wink_journal::MemoryStore;
use wink_prompt::{Prompt, Section};
use wink_runtime::{Agent, Replay, Runner, StartError, StoredRun};
use wink_testkit::ScriptedModel;
use wink_tools::files;
use wink_tools::shell::{Shell, Unconfined};
use wink_verify::{CheckStatus, Contract, Evidence, Verification};

use crate::{Folder, contract};

pub(crate) fn agent(contract: &Contract) -> Agent {
    let prompt =
        Prompt::builder("t", "a").section(Section::new("task", "Task", "Work.").tools(files()));
    Agent::new(contract.enforce(prompt, Shell::new(Unconfined::new())).unwrap().build().unwrap())
        .unwrap()
}

fn write(path: &str) -> (&'static str, Value) {
    ("write_file", json!({"file_path": path, "content": "x"}))
}

#[test]
fn a_contract_renders_as_a_section_without_its_secrets() {
    let contract = contract(json!({
        "task_type": "bug_fix", "risk": ["destructive"], "success_conditions": ["It costs $5\n# less"],
        "forbidden": ["new dependencies"], "forbidden_tools": ["shell"], "forbidden_paths": [".env"],
        "protected_paths": ["tests/"], "evidence": {"required": ["the cause"]},
        "verification": {
            "commands": [{"name": "tests", "command": "PASSWORD=hunter22 make $T", "cwd": "api"}],
            "manual_checks": [{"name": "log", "method": "doc-contains", "target": "LOG", "contains": "1.2", "required": false}],
        },
    }));
    let prompt = Prompt::builder("t", "a").section(contract.section()).build().unwrap();
    assert_snapshot!(prompt.render(()).unwrap().text());
}

#[test]
fn a_contract_keeps_unknown_keys_and_reads_the_same_from_any_editor() {
    let keys = json!({"surface": "ci", "verification": {"commands": [
        {"name": "a", "command": "true", "platforms": ["Linux"], "evidence": "summary"},
    ]}});
    let folder = Folder::new();
    folder.write("c.json", format!("\u{feff}{keys:#}\n").replace('\n', "\r\n"));
    let written: Value = Contract::load(folder.path("c.json")).unwrap().to_json().parse().unwrap();
    assert_eq!(written["surface"], "ci");
    assert_eq!(written["verification"]["commands"][0]["evidence"], "summary");
    assert_eq!(written["verification"]["commands"][0]["platforms"], json!(["linux"]));
}

#[test]
fn a_mistake_in_a_contract_names_the_key_and_the_remedy() {
    let checks = |check: Value| json!({"verification": {"commands": [check]}}).to_string();
    let cases = [
        "[1,".to_owned(),
        "{}".to_owned(),
        json!({"verification": {"checks": []}}).to_string(),
        json!({"verification": {}, "protectedPaths": ["a"]}).to_string(),
        json!({"verification": {"forbidden_paths": ["a"]}}).to_string(),
        json!({"verification": {}, "protected_paths": ["../a"]}).to_string(),
        checks(json!({"name": "a", "command": " "})),
        checks(json!({"name": "a", "command": ["ls"]})),
        checks(json!({"name": "a", "command": "ls", "timeout_ms": 0})),
        checks(json!({"name": "a", "command": "ls", "platforms": ["bsd"]})),
        checks(json!({"name": "a", "command": "ls", "approval-required": true})),
    ];
    assert_snapshot!(cases.map(|text| Contract::parse(&text).unwrap_err().to_string()).join("\n"));
}

#[tokio::test]
async fn forbidden_tools_and_paths_and_the_contract_itself_are_out_of_reach() {
    let folder = Folder::new();
    let keys = json!({
        "forbidden_tools": ["RM"], "forbidden_paths": ["keys/"], "protected_paths": ["tests/**"],
        "verification": {"manual_checks": [{"name": "k", "method": "file-exists", "target": "keys/a"}]},
    });
    folder.write("ci/c.json", keys.to_string());
    folder.write("keys/a", "hush");
    folder.write("tests/a", "seen");
    let model = ScriptedModel::new().calls([
        ("read_file", json!({"file_path": "tests/a"})),
        ("read_file", json!({"file_path": "ci/c.json"})),
        ("grep", json!({"pattern": "hush"})),
        ("read_file", json!({"file_path": "keys/a"})),
    ]);
    let model = model.calls([
        ("rm", json!({"path": "tests/a"})),
        write("keys/b"),
        write("tests/new"),
        write("ci/c.json"),
        write("ok"),
    ]);
    let runner = Runner::new(model.clone().text("done"), MemoryStore::new());
    let run = runner.run(&agent(&Contract::load(folder.path("ci/c.json")).unwrap()), ());
    let outcome = run.workspace(Workspace::open(folder.path("")).unwrap()).await.unwrap();

    let last = model.requests().pop().unwrap();
    let errors: Vec<_> = last.tool_results().iter().map(|result| result.is_error).collect();
    assert_eq!(errors, [false, false, false, true, true, true, true, true, false]);
    assert!(last.tool_results().iter().all(|it| !it.content.text().contains("keys/a:")));
    assert!(last.tool_results()[7].content.text().contains("how this run is judged"));
    // The check saw what the agent could not.
    assert_eq!(outcome.state().latest::<Verification>().unwrap().result, CheckStatus::Pass);
    assert_eq!(outcome.workspace().staged().files().len(), 1);
}

#[tokio::test]
async fn each_verification_is_journalled_and_a_changed_contract_is_noticed() {
    let check = json!({"name": "made", "command": "test -f out && touch scratch"});
    let mut contract = contract(json!({"verification": {"commands": [check]}}));
    let model = ScriptedModel::new().text("done").calls([write("out")]).text("done");
    let runner = Runner::new(model, MemoryStore::new());
    let outcome = runner.run(&agent(&contract), ()).await.unwrap();
    assert!(outcome.output().is_ok() && !outcome.workspace().exists("scratch"));

    let id = outcome.summary().id.clone();
    let evidence = Evidence::of(&StoredRun::load(runner.store(), &id).await.unwrap()).unwrap();
    let results: Vec<_> = evidence.verifications.iter().map(|it| it.result).collect();
    assert_eq!(results, [CheckStatus::Fail, CheckStatus::Pass]);
    let again = runner.resume(&agent(&contract), id.clone()).await.unwrap();
    assert_eq!(again.state().slice::<Verification>().to_vec(), evidence.verifications);
    let replayed = Replay::new(&agent(&contract), id.clone()).check(runner.store()).await;
    assert_eq!(replayed.unwrap().divergence, None);

    contract.verification.commands[0].safe = false;
    let resumed = runner.resume(&agent(&contract), id).message("More.").await;
    assert!(matches!(resumed, Err(StartError::Changed { .. })));
}

#[tokio::test]
async fn a_check_that_no_edit_could_unblock_fails_the_run_at_once() {
    let contract = contract(json!({"verification": {"manual_checks": [{"name": "looks right"}]}}));
    let runner = Runner::new(ScriptedModel::new().text("done"), MemoryStore::new());
    let error = runner.run(&agent(&contract), ()).await.unwrap().into_output().unwrap_err();
    assert_eq!(error.kind, wink_runtime::ErrorKind::Blocked);
    assert!(error.message.contains("looks right: blocked"), "{error}");
}
