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

#[test]
fn a_proposal_says_why_it_is_reusable_and_what_was_left_out() {
    let project = Project::with_agent("tools = [\"memory\"]");
    let reasons = |left_out| json!({"text": LESSON, "reusable_because": "Every build\nneeds it.", "left_out": left_out});
    let calls = [json!({"text": LESSON}), reasons("password=hunter22"), reasons("The log.")];
    let model = ScriptedModel::new().calls(calls.map(|it| ("remember", it))).text("Done.");
    run(&project, "r1", &model).exits(0);
    let results = results(&model);
    assert!(results[0].contains("once more") && !results[2].contains("once more"), "{results:?}");
    assert!(results[1].contains("`left_out` seems to hold a secret"), "{results:?}");

    let entries = project.wink(&["memory", "list", "--json"]).json();
    assert_eq!(
        (entries.as_array().unwrap().len(), &entries[0]["left_out"]),
        (1, &json!("The log."))
    );
    let listed = project.wink(&["memory", "list"]).stdout;
    assert!(
        listed.contains("reusable because: Every build needs it.\n    left out: The log."),
        "{listed}"
    );
    let id = entries[0]["id"].as_str().unwrap();
    let mut live = Live::on_terminal(project.wink_command(&["memory", "approve", id]));
    live.shows("reusable because: Every build").shows("left out: The log.").shows("ledger.jsonl");
    live.shows("[y/n] ").types("y\n").exits(0);
    assert!(project.read(".wink/maintenance/ledger.jsonl").contains("The log."));
}

#[test]
fn stored_runs_know_remember_as_it_was_released() {
    let project = Project::with_agent("tools = [\"memory\"]");
    run(&project, "r1", &ScriptedModel::new().text("Done.")).exits(0);
    let journal = project.wink(&["export", "r1"]).stdout;
    assert!(journal.contains("\"tools\":\"6b253ffccc26ae2b\""), "{journal}");
}

#[test]
fn an_import_proposes_what_it_can_and_names_the_rest() {
    let project = Project::empty();
    project.wink(&["memory", "import"]).exits(2).says(".tink/memory: there is no such file");
    project.write(".tink/memory/Preferences.md", "- Use tabs.\n- The password is hunter22\n");
    let ran = project.wink(&["memory", "import"]).exits(1).says("Preferences.md:2: the text seems");
    assert!(ran.stdout.contains("candidate  preference  file:.tink/memory/Preferences.md:1"));

    project.write(".tink/memory/Preferences.md", "- Use tabs.\n");
    let again = project.wink(&["memory", "import", "--json"]).exits(0).json();
    assert_eq!([&again["proposed"], &again["known"][0]["text"]], [&json!([]), &json!("Use tabs.")]);
}
