//! `wink dataset add`.

use serde_json::{Value, json};
use wink_testkit::ScriptedModel;

use crate::project::{Project, serve};
use crate::tasks::{eval, obedient, passes, project, samples};

fn last_line(project: &Project, path: &str) -> Value {
    project.read(path).lines().last().unwrap().parse().unwrap()
}

#[test]
fn a_failed_run_becomes_a_sample_on_its_commit_with_its_contract_as_the_check() {
    let Some(project) = project("[verify]\ncontract = \"contract.json\"") else { return };
    let commands = json!([{"name": "sum", "command": "grep 4 value # it's four"}]);
    project.write(
        "contract.json",
        json!({"task_type": "code_change", "verification": {"commands": commands}}).to_string(),
    );
    project.commit(&[("value", "5\n")]);
    let commit = project.git(&["rev-parse", "HEAD"]);
    let flags = ["--workspace", "work", "--param", "command=echo 3 > value"];
    project.run(&obedient(), &flags).exits(1);
    project.commit(&[("value", "4\n")]);

    project.wink(&["dataset", "add", "set/cases.jsonl", "r1"]).exits(0);
    let added = last_line(&project, "set/cases.jsonl");
    assert_eq!(added["workspace"], json!({"git": "../work", "commit": commit}));
    assert_eq!(
        (&added["id"], &added["input"]),
        (&json!("r1"), &json!({"command": "echo 3 > value"}))
    );
    let checked = project.wink(&["dataset", "check", "set/cases.jsonl"]).exits(0);
    assert!(checked.stdout.contains("of 1 sample, 1 fails as given"), "{checked:#?}");

    let before = project.read("set/cases.jsonl");
    project.wink(&["dataset", "add", "set/cases.jsonl", "r1"]).exits(2).says("has this id too");
    assert_eq!(project.read("set/cases.jsonl"), before);
    project.write("set/cases.jsonl", before.replace("echo 3", "echo 4"));
    assert_eq!(
        passes(&samples(eval(&project, "set/cases.jsonl", &serve(&obedient()), &[]))),
        [true]
    );
}

#[test]
fn uncommitted_work_is_copied_as_the_run_found_it_although_it_was_applied_since() {
    let Some(project) = project("") else { return };
    project.commit(&[("value", "5\n"), ("draft", "old\n"), ("gone", ""), (".gitignore", ".env\n")]);
    project.write("work/draft", "edited\n");
    project.write("work/.env", "KEY=1");
    std::fs::remove_file(project.path("work/gone")).unwrap();
    project
        .run(&obedient(), &["--workspace", "work", "--param", "command=echo 3 > value; touch new"])
        .exits(0);
    project.wink(&["apply", "r1"]).exits(0);
    project.commit(&[("draft", "later\n")]);

    project.wink(&["dataset", "add", "set/cases.jsonl", "r1", "--check", "grep 4 value"]).exits(0);
    assert_eq!(last_line(&project, "set/cases.jsonl")["workspace"], "cases/r1/workspace");
    let copy =
        |name| std::fs::read_to_string(project.path("set/cases/r1/workspace").join(name)).ok();
    let texts = ["value", "draft", "gone", "new", ".env"].map(copy);
    assert_eq!(texts, [Some("5\n".into()), Some("edited\n".into()), None, None, None]);
}

#[test]
fn an_imported_run_does_not_choose_the_folder_that_is_copied() {
    let project = Project::with_agent("tools = [\"files\"]");
    project.write("work/value", "5\n");
    project.run(&ScriptedModel::new().text("Five."), &["--workspace", "work"]).exits(0);
    let exported = project.wink(&["export", "r1"]).exits(0).stdout;
    project.pipe(exported, &["import", "-", "--id", "far"]).exits(0);
    let add = ["dataset", "add", "cases.jsonl", "far", "--expect-output"];
    project.wink(&add).exits(2).says("--workspace");
    project.wink(&[&add[..], &["--workspace", "work"]].concat()).exits(0);
    assert_eq!(last_line(&project, "cases.jsonl")["expected"], "Five.");
}

#[test]
fn a_row_is_added_to_a_table_as_that_is_written_or_not_at_all() {
    let project = Project::with_agent("[params.first_word]");
    project.run(&ScriptedModel::new().text("No."), &["--param", "first_word=a;b"]).exits(0);
    let table = "\u{feff}Words\r\nExpected;First Word;ID\r\nx;y;1";
    project.write("t.csv", table);
    let add = |flags: &[&str]| project.wink(&[&["dataset", "add", "t.csv", "r1"], flags].concat());
    add(&["--check", "true"]).exits(2).says("it has no column `check`");
    add(&["--expected", "=1+1"]).exits(2).says("JSON Lines");
    add(&["--expected", "Yes."]).exits(0);
    assert_eq!(project.read("t.csv"), format!("{table}\r\nYes.;\"a;b\";r1\r\n"));
}

#[test]
fn a_datasets_answers_in_the_project_are_never_copied_into_a_sample() {
    let Some(project) = project("") else { return };
    project.commit(&[("value", "5\n")]);
    project.write("work/tests/issue/t", "TOP SECRET");
    let add = |id: &str| {
        let run = [
            "run",
            "agent.toml",
            "--id",
            id,
            "--workspace",
            "work",
            "--param",
            "command=touch new",
        ];
        let server = serve(&obedient());
        project
            .wink(&[&run[..], &["--model", "chat:m", "--base-url", server.url()]].concat())
            .exits(0);
        project
            .wink(&[
                "dataset",
                "add",
                "work/cases.jsonl",
                id,
                "--hidden",
                "work/tests/issue",
                "--check",
                "true",
            ])
            .exits(0);
        last_line(&project, "work/cases.jsonl")["workspace"].take()
    };
    assert_eq!(add("clean")["git"], ".");
    project.write("work/value", "edited\n");
    assert_eq!(add("dirty"), "cases/dirty/workspace");
    let copied = project.path("work/cases/dirty/workspace").read_dir().unwrap();
    assert_eq!(copied.map(|it| it.unwrap().file_name()).collect::<Vec<_>>(), ["value"]);
}

#[test]
fn a_sample_is_refused_while_an_earlier_workspace_has_its_hidden_files() {
    let project = Project::with_agent("tools = [\"files\"]");
    project.write("work/value", "5\n");
    project.write("work/tests/issue/t", "TOP SECRET");
    project.run(&ScriptedModel::new().text("Five."), &["--workspace", "work"]).exits(0);
    let add = |flags: &[&str]| {
        project.wink(&[&["dataset", "add", "cases.jsonl", "r1", "--check", "true"], flags].concat())
    };
    add(&[]).exits(0);
    let before = project.read("cases.jsonl");

    // One folder has been edited since it was copied, and the other has moved out of the project.
    project.write("work/tests/issue/t", "TOP SECRET, edited");
    project.write("moved/tests/issue/t", "TOP SECRET");
    let copy = "cases/r1/workspace/tests/issue";
    for hidden in ["work/tests/issue", "moved/tests/issue"] {
        add(&["--id", "b", "--hidden", hidden]).exits(2).says(copy).says("\"r1\"");
        assert!(project.read("cases.jsonl") == before && !project.path("cases/b").exists());
    }
    // A folder that only has the same name is no copy.
    project.write("other/tests/u", "another test");
    std::fs::remove_dir_all(project.path(copy)).unwrap();
    // Nor is one that shares only an empty file.
    project.write("work/tests/issue/__init__.py", "");
    project.write(&format!("{copy}/__init__.py"), "");
    add(&["--id", "b", "--hidden", "work/tests/issue"]).exits(0);
    add(&["--id", "c", "--hidden", "other/tests"]).exits(0);
}
