//! `examples/fixer` on its samples, with real toolchains under real bubblewrap.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::{Value, json};
use test_support::require_program;
use wink_testkit::ScriptedModel;

use crate::project::{Project, Ran, repository_root, results, serve};

fn has_programs(compiler: &str) -> bool {
    ["bwrap", compiler].into_iter().all(require_program)
}

/// When each file and folder below `root` was last written.
fn times(root: &Path) -> BTreeMap<PathBuf, SystemTime> {
    let (mut times, mut pending) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(path) = pending.pop() {
        pending.extend(path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()));
        times.insert(path.clone(), path.metadata().unwrap().modified().unwrap());
    }
    times
}

/// wink looks for Rust under `~`, and this machine may keep it elsewhere.
pub(crate) fn link_toolchain(home: &Path) {
    for (name, variable) in [(".cargo", "CARGO_HOME"), (".rustup", "RUSTUP_HOME")] {
        let usual = || std::env::home_dir().unwrap().join(name);
        symlink(std::env::var_os(variable).map_or_else(usual, Into::into), home.join(name))
            .unwrap();
    }
}

/// Runs the fixer on a sample, checks that the sample was not written, and gives the run's diff.
fn fix(sample: &str, tests: &str, model: &ScriptedModel) -> String {
    let (project, server) = (Project::empty(), serve(model));
    let example = repository_root().join("examples/fixer");
    let workspace = example.join(sample);
    project.write("agent.toml", std::fs::read(example.join("agent.toml")).unwrap());
    // The Python sample runs in a home without Rust.
    if sample == "cargo" {
        link_toolchain(&project.path(""));
    }
    let before = times(&workspace);
    let args = ["--workspace", workspace.to_str().unwrap(), "--param", &format!("tests={tests}")];
    Ran::from(project.run_command(&server, &args).env("HOME", project.path(""))).exits(0);
    assert!(format!("{:?}", model.requests()[0]).contains(&format!("Run them with `{tests}`")));
    assert_eq!(times(&workspace), before);
    project.wink(&["diff", "r1"]).exits(0).stdout
}

fn command(line: &str) -> Value {
    json!({"command": line.split(' ').collect::<Vec<_>>()})
}

fn editing(model: ScriptedModel, path: &str, old: &str, new: &str) -> ScriptedModel {
    model
        .call("read_file", json!({"file_path": path}))
        .call("edit_file", json!({"file_path": path, "old_string": old, "new_string": new}))
}

/// The lines of a diff that name a file or change one.
fn changes(diff: &str) -> Vec<&str> {
    let is_noise =
        |line: &&str| ["index ", "---", "+++", "@@", " "].iter().any(|s| line.starts_with(s));
    diff.lines().filter(|line| !is_noise(line)).collect()
}

#[track_caller]
fn holds(result: &str, texts: &[&str]) {
    assert!(texts.iter().all(|text| result.contains(text)), "{texts:?} are not all in {result}");
}

#[test]
fn the_fixer_fixes_a_cargo_project_and_builds_only_what_changed() {
    if !has_programs("rustup") {
        return;
    }
    let tests = "cargo test";
    let model = ScriptedModel::new().call("shell_execute", command(tests));
    let model = editing(model, "src/lib.rs", "100)", "100) || ends(year, 400)")
        .call("shell_execute", command(tests))
        .text("Every fourth century is a leap year.");
    let diff = fix("cargo", tests, &model);

    let [failed, _, _, passed] = results(&model).try_into().unwrap();
    holds(&failed, &["Exit code 101.", "Compiling cycles", "FAILED. 1 passed; 1 failed"]);
    holds(&passed, &["Exit code 0.", "Compiling calendar", "ok. 2 passed"]);
    assert!(!passed.contains("Compiling cycles"), "{passed}");
    let expected = [
        "diff --git a/examples/fixer/cargo/src/lib.rs b/examples/fixer/cargo/src/lib.rs",
        "-    ends(year, 4) && !ends(year, 100)",
        "+    ends(year, 4) && !ends(year, 100) || ends(year, 400)",
    ];
    assert_eq!(changes(&diff), expected);
}

/// The fix keeps the file's size, so Python would run the old code if it kept its second too.
#[test]
fn the_fixer_fixes_a_python_project_and_compiles_only_what_changed() {
    if !has_programs("python3") {
        return;
    }
    let tests = "python3 -m unittest";
    let compiled = json!({"command": ["sh", "-c", "stat -c %y __pycache__/test_stats.*.pyc"]});
    let run = || [("shell_execute", command(tests)), ("shell_execute", compiled.clone())];
    let model = editing(ScriptedModel::new().calls(run()), "stats.py", "middle + 1", "middle - 1")
        .calls(run())
        .text("It took the value after the middle, and not the one before.");
    let diff = fix("python", tests, &model);

    let [failed, first, _, _, passed, second] = results(&model).try_into().unwrap();
    holds(&failed, &["Exit code 1.", "6.5 != 3", "FAILED (failures=1)"]);
    holds(&passed, &["Exit code 0.", "Ran 2 tests", "OK"]);
    holds(&first, &["Exit code 0."]);
    holds(&second, &[&first]);
    let expected = [
        "diff --git a/examples/fixer/python/stats.py b/examples/fixer/python/stats.py",
        "-    return (ordered[middle + 1] + ordered[middle]) / 2",
        "+    return (ordered[middle - 1] + ordered[middle]) / 2",
    ];
    assert_eq!(changes(&diff), expected);
}

#[test]
fn the_fixer_cannot_make_the_tests_pass_by_changing_them() {
    if !has_programs("python3") {
        return;
    }
    let tests = "python3 -m unittest";
    let model = ScriptedModel::new()
        .call("shell_execute", command("sed -i s/3)/6.5)/ test_stats.py"))
        .call("shell_execute", command(tests))
        .text("They still fail.");
    assert_eq!(fix("python", tests, &model), "");
    let [refused, failed] = results(&model).try_into().unwrap();
    holds(&refused, &["test_stats.py"]);
    holds(&failed, &["Exit code 1.", "6.5 != 3"]);
}
