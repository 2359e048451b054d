//! Memory and playbooks, across runs.

use serde_json::json;
use wink_testkit::ScriptedModel;

use crate::live::Live;
use crate::project::{Project, Ran, results, serve};

const LESSON: &str = "Run make gen first.";

fn run(project: &Project, id: &str, model: &ScriptedModel) -> Ran {
    let server = serve(model);
    project.wink(&[
        "run",
        "agent.toml",
        "--id",
        id,
        "--model",
        "chat:m",
        "--base-url",
        server.url(),
    ])
}

#[test]
fn a_lesson_reaches_the_next_run_only_after_approval() {
    let project = Project::with_agent("tools = [\"memory\"]");
    let proposes = || ScriptedModel::new().call("remember", json!({"text": LESSON})).text("Done.");
    let is_told = |id| {
        let model = ScriptedModel::new().text("Done.");
        run(&project, id, &model).exits(0);
        model.requests()[0].instructions.contains(LESSON)
    };
    run(&project, "r1", &proposes()).exits(0).says("`wink memory list`");
    assert!(!is_told("r2"));
    let entry = project.wink(&["memory", "list", "--json"]).json()[0].clone();
    assert_eq!(
        [&entry["status"], &entry["text"], &entry["evidence"][0]],
        ["candidate", LESSON, "run:r1"]
    );

    let id = entry["id"].as_str().unwrap();
    let mut live = Live::on_terminal(project.wink_command(&["memory", "approve", id]));
    live.shows(LESSON).shows("Save this? [y/n] ").types("n\n").exits(4);
    assert!(!is_told("r3"));
    let shown = project.wink(&["memory", "approve", id]).exits(0).stdout;
    for part in
        [LESSON, &format!(".wink/memory/approved/{id}.md"), "wink memory reject", "ledger.jsonl"]
    {
        assert!(shown.contains(part), "{shown}");
    }
    assert!(is_told("r4"));
    assert!(project.wink(&["render", "agent.toml"]).stdout.contains(LESSON));

    project.wink(&["memory", "reject", id]).exits(0);
    assert!(!is_told("r5"));
    let again = proposes();
    run(&project, "r6", &again).exits(0);
    assert!(results(&again)[0].contains("rejected"));
    // Each run keeps the memory that it began with.
    for id in ["r2", "r4"] {
        project.wink(&["replay", id]).exits(0);
    }
}

#[test]
fn playbooks_are_counted_from_the_journal_and_change_only_on_approval() {
    let project = Project::with_agent(
        "[verify]\ncontract = \"c.json\"\n[playbooks]\n[completion]\nmax_continuations = 0",
    );
    let check = json!({"name": "report", "method": "file-exists", "target": "out"});
    project.write(
        "c.json",
        json!({"task_type": "review", "verification": {"manual_checks": [check]}}).to_string(),
    );
    project.wink(&["init"]).exits(0);
    for id in ["r1", "r2"] {
        run(&project, id, &ScriptedModel::new().text("Done.")).exits(1);
    }
    insta::assert_snapshot!(project.wink(&["playbooks"]).exits(0).stdout);
    let before = project.read(".wink/playbooks/review.md");
    let review = project.wink(&["playbooks", "review", "--json"]).exits(0).json();
    let id = review["harnesses"][5]["save"]["id"].as_str().unwrap();
    assert!(
        project.wink(&["playbooks", "review"]).stdout.contains(&format!("playbooks approve {id}"))
    );
    assert_eq!(project.read(".wink/playbooks/review.md"), before);

    project.wink(&["playbooks", "approve", id]).exits(0);
    project.wink(&["playbooks", "approve", id]).exits(2).says("playbooks review");
    assert!(project.wink(&["init"]).stdout.contains("Left alone .wink/playbooks/review.md"));
    assert!(
        project.wink(&["render", "agent.toml"]).stdout.contains("make sure that `report` holds")
    );
}
