//! The examples, unchanged, with the same output and the same diff on every loop.

use std::fs;

use serde_json::{Value, json};

use super::Verdict;
use super::lab::{Lab, Loop};
use super::script::{Step, call, say};
use crate::fixer::link_toolchain;
use crate::mcp_peers::holds;
use crate::project::repository_root;

/// Runs an example on one of its samples, and gives the output, the diff and the last request.
fn run(
    on: Loop,
    [example, sample]: [&str; 2],
    flags: &[&str],
    steps: &[Step],
) -> (Value, String, String) {
    let (lab, folder) = (Lab::new(on, ""), repository_root().join("examples").join(example));
    for entry in folder.read_dir().unwrap().flatten().filter(|entry| entry.path().is_file()) {
        fs::copy(entry.path(), lab.project.path("").join(entry.file_name())).unwrap();
    }
    link_toolchain(&lab.project.path("home"));
    let sample = folder.join(sample);
    let mut command =
        lab.starting("run", &[&["--workspace", sample.to_str().unwrap()], flags].concat());
    let output = lab.finish(&mut command, steps.to_vec()).exits(0).json()["output"].take();
    (output, lab.diff(), lab.heard())
}

pub(super) fn reviewer(on: Loop) -> Verdict {
    let review = json!({"summary": "One bug.", "findings": [{"function": "f", "problem": "p"}]});
    let read = call("read_file", json!({"file_path": "src/lib.rs"}));
    let steps = [read, say("It has a bug."), say(review.to_string())];
    let (output, diff, heard) = run(on, ["reviewer", "sample"], &[], &steps);
    assert_eq!((output, diff.as_str()), (review, ""));
    holds(&heard, &["fn discounted", "maxItems"]);
    Verdict::Holds
}

fn fixer(
    on: Loop,
    sample: &str,
    tests: &str,
    [path, old, new]: [&str; 3],
    seen: &[&str],
) -> Verdict {
    let test = call("shell_execute", json!({"command": tests.split(' ').collect::<Vec<_>>()}));
    let read = call("read_file", json!({"file_path": path}));
    let edit = call("edit_file", json!({"file_path": path, "old_string": old, "new_string": new}));
    let steps = [test.clone(), read, edit, test, say("Fixed.")];
    let param = format!("tests={tests}");
    let [ours, theirs] =
        [Loop::Own, on].map(|on| run(on, ["fixer", sample], &["--param", &param], &steps));
    assert_eq!((&theirs.0, &theirs.1), (&ours.0, &ours.1));
    holds(&theirs.1, &[new]);
    holds(&theirs.2, seen);
    Verdict::Holds
}

pub(super) fn fixer_on_cargo(on: Loop) -> Verdict {
    let edit = ["src/lib.rs", "100)", "100) || ends(year, 400)"];
    fixer(on, "cargo", "cargo test", edit, &["1 passed; 1 failed", "ok. 2 passed"])
}

pub(super) fn fixer_on_python(on: Loop) -> Verdict {
    let edit = ["stats.py", "middle + 1", "middle - 1"];
    fixer(on, "python", "python3 -m unittest", edit, &["FAILED (failures=1)", "Exit code 0."])
}
