//! The checks that outside context adds to a contract.

use serde_json::{Value, json};
use wink_core::Effect;
use wink_fs::Workspace;
use wink_journal::MemoryStore;
use wink_prompt::resources::Resources;
use wink_prompt::{Prompt, Section, Toolset, tool};
use wink_runtime::{Agent, ErrorKind, Replay, Runner, StoredRun};
use wink_testkit::ScriptedModel;
use wink_tools::shell::{Shell, Unconfined};
use wink_verify::{
    Attempts, CheckStatus, ContextPolicy, Evidence, ExternalSource, Person, Verification,
};

use crate::{Folder, checking};

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Get {
    issue: u32,
}

fn agent(mut terms: Value) -> Agent {
    let folder = Folder::new();
    (terms["source"], terms["mode"]) = ("tracker".into(), "read_only".into());
    folder.write("p.json", json!({"default_mode": "disabled", "sources": [terms]}).to_string());
    let get = tool("get", "Get an issue.", async |get: Get, _| match get.issue {
        0 => Err("There is none.".into()),
        number => Ok(format!("Issue {number}.")),
    });
    let tools = Toolset::new().tool(get.with_effect(Effect::ReadOnly));
    let policy = ContextPolicy::load(folder.path("p.json")).unwrap();
    let tools = policy.govern(&ExternalSource::new("tracker"), tools);
    let prompt =
        Prompt::builder("t", "a").section(Section::new("task", "Task", "Work.").tools(tools));
    let prompt = checking("true").enforce(prompt, Shell::new(Unconfined::new()));
    Agent::new(prompt.unwrap().build().unwrap()).unwrap()
}

fn required() -> Agent {
    agent(json!({"verification_hint_required": true}))
}

fn fetching(calls: impl IntoIterator<Item = Value>) -> Runner {
    let model = ScriptedModel::new().calls(calls.into_iter().map(|it| ("get", it))).text("Done.");
    Runner::new(model, MemoryStore::new())
}

fn person(says: bool) -> Resources {
    Resources::new().instance(Person::new(move |_| async move { Some(says) }))
}

#[tokio::test]
async fn a_hint_blocks_a_run_until_a_person_inspects_it_and_is_never_run() {
    let hint = "file-exists\n`touch x` with password=hunter22";
    let calls = [1, 2, 3, 0].map(|issue| json!({"issue": issue}));
    let runner =
        fetching([json!({"issue": 7, "verification_hint": hint})].into_iter().chain(calls));
    let outcome = runner.run(&required(), ()).workspace(Workspace::new()).await.unwrap();
    assert_eq!(outcome.output().unwrap_err().kind, ErrorKind::Blocked);
    let checks = &Verification::of(&outcome).unwrap().checks;
    let seen: Vec<_> = checks.iter().map(|it| (it.name.as_str(), it.status)).collect();
    let expected = [
        ("unit", CheckStatus::Pass),
        (
            "the work agrees with tracker (file-exists `touch x` with password=[secret])",
            CheckStatus::Blocked,
        ),
        (
            "the work agrees with tracker (Compare the work with what the source gave)",
            CheckStatus::Blocked,
        ),
    ];
    assert_eq!(seen, expected);
    let targets: Vec<_> = checks.iter().filter_map(|it| it.target.as_deref()).collect();
    assert_eq!(
        targets,
        [
            r#"get {"issue":7}"#,
            r#"get {"issue":1}, get {"issue":2}, get {"issue":3}, get {"issue":0}"#
        ]
    );

    let id = outcome.summary().id.clone();
    let resumed = runner.resume(&required(), id.clone()).resources(&person(true)).await.unwrap();
    assert_eq!(
        Verification::of(&resumed).unwrap().report.result_line,
        "pass (3 of 3 required checks passed)"
    );
    assert_eq!(Replay::new(&required(), id).check(runner.store()).await.unwrap().divergence, None);
}

#[tokio::test]
async fn a_model_adds_to_the_policys_hint_and_only_where_hints_are_wanted() {
    let call = json!({"issue": 7, "verification_hint": "No need."});
    let own = agent(json!({"verification_hint": "Read the criteria."}));
    let outcome = fetching([call]).run(&own, ()).workspace(Workspace::new()).await.unwrap();
    let unmet: Vec<_> = Verification::of(&outcome).unwrap().unmet().map(|it| &it.name).collect();
    assert_eq!(unmet, ["the work agrees with tracker (Read the criteria. No need)"]);

    let plain = agent(json!({}));
    let outcome = fetching([json!({"issue": 7})]).run(&plain, ()).workspace(Workspace::new()).await;
    assert_eq!(outcome.unwrap().output().unwrap(), "Done.");
    // Stored runs know a tool without the argument.
    let tools = |agent: Agent| json!(agent.prompt().fingerprint())["tools"].clone();
    assert_eq!(tools(plain), tools(required()));
}

#[tokio::test]
async fn many_hints_share_a_check_and_a_winning_attempt_keeps_its_own() {
    let calls =
        (1..=60).map(|issue| json!({"issue": issue, "verification_hint": format!("See {issue}.")}));
    let runner = fetching(calls);
    let attempts = Attempts::new(2).on([runner.clone()]).apply(&required()).unwrap();
    let run = runner.run(&attempts, ()).workspace(Workspace::new()).resources(&person(true));
    let id = run.await.unwrap().summary().id.clone();
    let run = StoredRun::load(runner.store(), &id).await.unwrap();
    let evidence = Evidence::with_children(runner.store(), &run).await.unwrap();
    let checks = evidence.hint_checks();
    assert_eq!((checks.len(), evidence.verification().unwrap().checks.len()), (51, 52));
    assert!(checks[50].target.as_ref().unwrap().ends_with("and 5 more"));
}

#[tokio::test]
async fn a_source_that_answers_with_an_error_needs_its_check_too() {
    let run = fetching([json!({"issue": 0})]).run(&required(), ()).workspace(Workspace::new());
    assert_eq!(run.await.unwrap().output().unwrap_err().kind, ErrorKind::Blocked);
}
