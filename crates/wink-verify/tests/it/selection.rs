use insta::assert_snapshot;
use serde_json::{Value, json};
use wink_prompt::Prompt;
use wink_tools::shell::{Shell, Unconfined};
use wink_verify::{Contract, Playbooks, Selection};

use crate::{Folder, contract};

fn shelf(nodes: &Value, edges: &Value) -> (Folder, Playbooks) {
    let folder = Folder::new();
    folder.write("rules/index.json", json!({"nodes": nodes, "edges": edges}).to_string());
    folder.write("playbooks/sql.md", "# SQL\n\nUse $1.");
    folder.write("playbooks/long.md", "word ".repeat(4000));
    // Reading this one would fail.
    folder.write("playbooks/unchosen.md", [0xff]);
    let playbooks = Playbooks::open(folder.path("")).unwrap();
    (folder, playbooks)
}

fn names(selection: &Selection) -> Vec<&str> {
    selection.playbooks.iter().map(|playbook| playbook.name.as_str()).collect()
}

#[test]
fn each_stock_type_of_task_gets_its_one_playbook() {
    let playbooks = Playbooks::open(Folder::new().path("")).unwrap();
    for name in ["bug-fix", "code-change", "docs", "release", "research", "review"] {
        let selection = playbooks.select(&Contract::new(name.replace('-', "_"))).unwrap();
        assert_eq!(names(&selection), [name]);
        assert!(selection.playbooks[0].first_step().is_some());
    }
}

#[test]
fn mandatory_rules_come_first_then_the_best_fits_within_the_budget() {
    let nodes = json!([
        {"id": "by-word", "keywords": ["slow query"], "budget_cost": 1, "select_harnesses": ["sql"]},
        {"id": "by-path", "when": {"changed_paths": ["db"]}, "budget_cost": 1, "checks": ["Index it."], "include_paths": ["db/README"]},
        {"id": "twin", "keywords": ["query"], "budget_cost": 1, "select_harnesses": ["sql"]},
        {"id": "too-long", "keywords": ["query"], "select_harnesses": ["long"]},
        {"id": "part-of-word", "keywords": ["que"], "select_harnesses": ["unchosen"]},
        {"id": "other-type", "keywords": ["query"], "when": {"task_type": ["docs"]}},
        {"id": "must", "load": "mandatory", "budget_cost": 2, "when": {"task_type": ["bug_fix"], "tool": ["npm"]}, "select_harnesses": ["bug-fix", "gone"]},
        {"id": "needed", "load": "mandatory", "when": {"risk": ["x"]}, "reason": "It follows.", "checks": ["Pack it."]},
        {"id": "not-must", "load": "mandatory", "when": {"task_type": ["bug_fix"], "risk": ["x"]}},
    ]);
    let (_folder, playbooks) =
        shelf(&nodes, &json!([{"from": "must", "to": "needed", "relation": "requires_check"}]));
    let contract = contract(json!({
        "task_type": "Bug-Fix", "tool": "npm", "success_conditions": ["No slow query."], "changed_paths": ["db/a.sql"],
    }));
    let selection = playbooks.select(&contract).unwrap();
    assert_eq!(names(&selection), ["bug-fix", "sql"]);
    let record = selection
        .context
        .iter()
        .map(|it| format!("{} {} {}: {}", it.included, it.kind, it.source, it.reason));
    let prompt =
        selection.enforce(Prompt::builder("t", "a"), Shell::new(Unconfined::new())).unwrap();
    let prompt = prompt.build().unwrap().render(()).unwrap();
    assert_snapshot!(record.chain([prompt.text().to_owned()]).collect::<Vec<_>>().join("\n"));
    assert_eq!(names(&playbooks.with_budget(0).select(&contract).unwrap()), ["bug-fix"]);
}

#[test]
fn a_guard_is_enforced_only_when_opted_in_to() {
    let nodes = json!([
        {"id": "ci", "guard": {"protected_paths": [".github/"]}},
        {"id": "guard:forbidden-path-write", "type": "guard-candidate", "when": {"forbidden": ["path_write"]}},
        {"id": "guard:release-verification-stop", "type": "guard-candidate", "when": {"task_type": ["release"]}},
        {"id": "prose", "type": "guard-candidate"},
    ]);
    let (_folder, playbooks) = shelf(&nodes, &json!([]));
    let contract =
        contract(json!({"task_type": "release", "forbidden": ["dist/", "no new deps."]}));
    assert_eq!(playbooks.select(&contract).unwrap().contract.to_json(), contract.to_json());

    let ids = ["ci", "guard:forbidden-path-write", "guard:release-verification-stop"];
    let guarded =
        ids.into_iter().fold(playbooks.clone(), Playbooks::with_guard).select(&contract).unwrap();
    assert_eq!(guarded.contract.protected_paths, [".github/", "dist/"]);
    assert_eq!(guarded.contract.verification.manual_checks.len(), 1);
    assert!(playbooks.clone().with_guard("prose").select(&contract).is_err());
    assert!(playbooks.using("absent").select(&contract).is_err());
}
