use std::fs;
use std::path::Path;

use serde_json::json;
use test_support::require_program;
use wink_testkit::ScriptedModel;

use crate::project::{Project, Ran, repository_root, results, serve};

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        let kind = entry.file_type().unwrap();
        if kind.is_dir() {
            copy(&entry.path(), &target);
        } else if kind.is_file() {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

fn edit(path: &str, old: &str, new: &str) -> (&'static str, serde_json::Value) {
    ("edit_file", json!({"file_path": path, "old_string": old, "new_string": new}))
}

#[test]
fn git_applies_the_diff_of_a_run_on_this_repository_just_as_apply_does() {
    if !require_program("git") {
        return;
    }
    let project = Project::with_agent("tools = [\"files\"]");
    for folder in ["ours", "gits"] {
        copy(&repository_root().join("crates"), &project.path(folder));
    }
    let changed =
        2 + std::fs::read_dir(project.path("ours/wink-journal/src/sqlite")).unwrap().count();
    let model = ScriptedModel::new()
        .call("grep", json!({"pattern": "pub struct RunId\\(", "glob": "*.rs"}))
        .call("read_file", json!({"file_path": "wink-core/src/id.rs"}))
        .calls([
            edit("wink-core/src/id.rs", "MAX_LEN: usize = 128", "MAX_LEN: usize = 256"),
            (
                "write_file",
                json!({"file_path": "notes/café plan.md", "content": "No final newline"}),
            ),
            ("rm", json!({"path": "wink-journal/src/sqlite"})),
        ])
        .text("done");
    let ran = project.run(&model, &["--workspace", "ours"]).exits(0);
    assert!(results(&model)[0].contains("wink-core/src/id.rs"));
    assert!(ran.stderr.contains(&format!("staged changes to {changed} files")), "{ran:?}");
    let git = |folder, args: &[&str]| {
        Ran::from(project.command("git").current_dir(project.path(folder)).args(args))
    };
    let compare = || git(".", &["diff", "--no-index", "--stat", "ours", "gits"]);
    compare().exits(0);

    project.write("run.patch", project.wink(&["diff", "r1"]).exits(0).stdout);
    git("gits", &["apply", "../run.patch"]).exits(0);
    compare().exits(1);
    assert_eq!(project.wink(&["apply", "r1"]).exits(0).stdout.lines().count(), changed);
    compare().exits(0);
    assert_eq!(project.wink(&["apply", "r1"]).exits(0).stdout, "");
}

#[test]
fn apply_names_a_conflict_and_writes_nothing() {
    let project = Project::with_agent("tools = [\"files\"]");
    project.write("work/a.txt", "one\n");
    let model = ScriptedModel::new()
        .call("read_file", json!({"file_path": "a.txt"}))
        .calls([
            edit("a.txt", "one", "two"),
            ("write_file", json!({"file_path": "b.txt", "content": ""})),
        ])
        .text("done");
    project.run(&model, &["--workspace", "work"]).exits(0);
    project.write("work/a.txt", "mine\n");

    let ran = project.wink(&["apply", "r1", "--json"]).exits(1);
    assert!(ran.stderr.contains("a.txt") && ran.json()["conflicts"] == json!(["a.txt"]), "{ran:?}");
    assert_eq!(
        (project.read("work/a.txt").as_str(), project.path("work/b.txt").exists()),
        ("mine\n", false)
    );

    fs::remove_dir_all(project.path("work")).unwrap();
    assert!(project.wink(&["diff", "r1"]).exits(0).stdout.contains("-one\n+two\n"));
}

#[test]
fn a_store_inside_the_workspace_is_out_of_reach() {
    let project = Project::with_agent("tools = [\"files\"]");
    let model = ScriptedModel::new()
        .calls([
            ("ls", json!({})),
            ("rm", json!({"path": "my.db"})),
            ("write_file", json!({"file_path": "my.db-wal", "content": ""})),
        ])
        .text("done");
    project.run(&model, &["--workspace", ".", "--store", "my.db"]).exits(0);
    assert!(results(&model)[0].contains("agent.toml") && !results(&model)[0].contains("my.db"));
    assert_eq!(project.wink(&["diff", "r1", "--store", "my.db"]).exits(0).stdout, "");
}

#[test]
fn a_subfolders_patch_has_paths_from_the_top_of_the_repository() {
    let project = Project::with_agent("tools = [\"files\"]");
    project.write(".git/HEAD", "");
    project.write(".gitignore", "*");
    project.write("docs/a.txt", "shown, though its repository ignores the folder");
    let model = ScriptedModel::new().call("rm", json!({"path": "a.txt"})).text("done");
    project.run(&model, &["--workspace", "docs"]).exits(0);
    assert!(project.wink(&["diff", "r1"]).exits(0).stdout.starts_with("diff --git a/docs/a.txt"));
}

#[test]
fn a_run_goes_on_editing_what_it_has_applied() {
    let project = Project::with_agent("tools = [\"files\"]");
    project.write("work/a", "one");
    let write = |text| ("write_file", json!({"file_path": "new/b", "content": text}));
    let remove = || ("rm", json!({"path": "new/b"}));
    let turns = [
        (vec![edit("a", "one", "two"), write("1")], "two", Some("1")),
        (vec![edit("a", "two", "three"), remove()], "three", None),
        (vec![edit("a", "three", "one"), write("2")], "one", Some("2")),
        (vec![edit("a", "one", "four"), remove(), write("3")], "four", Some("3")),
        (vec![edit("a", "four", "one"), edit("a", "one", "five")], "five", Some("3")),
    ];
    let model = ScriptedModel::new().call("read_file", json!({"file_path": "a"})).text("read");
    let model =
        turns.iter().fold(model, |model, (calls, ..)| model.calls(calls.clone()).text("ok"));
    let server = serve(&model);
    project.run_on(&server, &["--workspace", "work"]).exits(0);
    for (_, a, b) in turns {
        let ran = project.wink(&["resume", "r1", "--message", "More."]).exits(0);
        assert!(!ran.stderr.contains("failed"), "{ran:?}");
        project.wink(&["apply", "r1"]).exits(0);
        assert_eq!(project.read("work/a"), a);
        assert_eq!(fs::read_to_string(project.path("work/new/b")).ok().as_deref(), b);
        assert_eq!(project.wink(&["apply", "r1"]).exits(0).stdout, "");
    }
    project.write("work/a", "mine");
    project.wink(&["apply", "r1"]).exits(1).says("\"a\"");
}
