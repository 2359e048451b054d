use serde_json::json;
use wink_fs::Workspace;
use wink_journal::MemoryStore;
use wink_runtime::Runner;
use wink_testkit::ScriptedModel;
use wink_verify::{Alternative, Draft, Playbooks, ProjectCommands};

use crate::Folder;

fn draft(task: &str, (path, text): (&str, &str)) -> Draft {
    let project = Workspace::new();
    project.write(path, text).unwrap();
    Draft::new(task, &project)
}

#[test]
fn a_plain_draft_finds_the_type_the_tests_and_what_to_protect() {
    let npm = r#"{"scripts": {"test": "jest"}}"#;
    for (task, file, kind, check, protects_tests) in [
        ("Fix the crash", ("Cargo.toml", ""), "bug_fix", Some("cargo test"), true),
        ("Add a flag", ("package.json", npm), "code_change", Some("npm test"), true),
        ("Add unit tests", ("conftest.py", ""), "code_change", Some("python3 -m pytest -q"), false),
        ("Ship 1.2", ("Makefile", "test:\n"), "release", Some("make test"), true),
        ("Fix the typos", ("go.mod", ""), "docs", Some("go test ./..."), true),
        (
            "Add a review button",
            ("tests/test_a.py", "def test_a(): ..."),
            "code_change",
            Some("python3 -m pytest -q"),
            true,
        ),
        (
            "Fix it; do not update the tests",
            ("test_a.py", "unittest.TestCase"),
            "bug_fix",
            Some("python3 -m unittest"),
            true,
        ),
        ("Haiku, please", ("package.json", "{}"), "new_pattern", None, true),
    ] {
        let contract = draft(task, file).contract();
        let command = contract.verification.commands.first().map(|it| it.command.as_str());
        let protects = contract.protected_paths.contains(&"tests/".to_owned());
        assert_eq!(contract.preserved_paths.is_empty(), protects);
        assert_eq!((contract.task_type.as_str(), command, protects), (kind, check, protects_tests));
    }
    let review = draft("Review `src/a.rs`.", ("src/a.rs", "")).contract();
    assert_eq!([review.protected_paths, review.changed_paths], [["*"], ["src/a.rs"]]);
}

#[test]
fn only_a_risky_task_is_offered_an_alternative_and_only_once() {
    assert_eq!(draft("Add a flag", ("Cargo.toml", "")).alternative(), None);
    let mut risky = draft("Delete the old tables", ("Cargo.toml", ""));
    assert_eq!(risky.alternative(), Some(Alternative::Trial));
    risky.take_alternative();
    assert_eq!(risky.alternative(), None);
    assert_eq!(risky.contract().protected_paths, ["*"]);
}

#[tokio::test]
async fn a_model_adds_terms_and_a_playbook_for_one_run_but_drops_no_check() {
    let reply = json!({
        "task_type": "new_pattern", "scope": "Un haiku.", "first_step": "Lire.",
        "more_checks": ["test -f haiku"], "steps": ["Compter.", "Écrire."],
    });
    let model = ScriptedModel::new().text(reply.to_string());
    let mut draft = draft("Write a haiku", ("Cargo.toml", ""));
    draft.refine(&Runner::new(model.clone(), MemoryStore::new()), "French").await.unwrap();
    assert!(model.requests()[0].tools.is_empty());
    assert_eq!((draft.scope(), draft.first_step()), (Some("Un haiku."), Some("Lire.")));

    let selection = draft.select(&Playbooks::open(Folder::new().path("")).unwrap()).unwrap();
    let commands = selection.contract.verification.commands.iter();
    assert_eq!(commands.map(|it| &it.command).collect::<Vec<_>>(), ["cargo test", "test -f haiku"]);
    assert_eq!(selection.playbooks[0].body, "1. Compter.\n2. Écrire.\n");
}

#[tokio::test]
async fn a_task_that_describes_a_fault_is_done_when_that_is_resolved() {
    let task = "parse crashes when the file is empty";
    let mut draft = draft(task, ("Cargo.toml", ""));
    let reply = json!({
        "task_type": "bug_fix", "scope": "Mend it.", "first_step": "Read.",
        "success_conditions": [task, "An empty file gives no rows."],
    });
    let runner = Runner::new(ScriptedModel::new().text(reply.to_string()), MemoryStore::new());
    draft.refine(&runner, "English").await.unwrap();
    assert_eq!(
        draft.contract().success_conditions,
        ["This is resolved: parse crashes when the file is empty", "An empty file gives no rows."]
    );
    assert_eq!(draft.request(), task);
}

#[test]
fn requirements_may_be_utf16_and_a_makefile_latin1() {
    let frozen = "\u{feff}pytest==8.0\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let makefile = b"# caf\xe9\ntest:\n".to_vec();
    for (path, bytes, test) in
        [("requirements.txt", frozen, "python3 -m pytest -q"), ("Makefile", makefile, "make test")]
    {
        let files = Workspace::new();
        files.write(path, bytes).unwrap();
        let project = ProjectCommands::of(&files);
        assert_eq!((project.test, project.warnings), (Some(test), Vec::new()));
    }
}
