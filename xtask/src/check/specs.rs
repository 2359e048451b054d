//! Every rule in `specs/` names a test that exists.
//!
//! The names come from the compiled test binaries, so a plain function, a test that is
//! configured out and an ignored test do not count.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use fs_err as fs;

use super::EVERYTHING;
use crate::cargo::Workspace;
use crate::process;

/// Tests as specs name them: `crate-name::test_fn_name`.
type Tests = BTreeSet<String>;

pub(super) fn check(workspace: &Workspace) -> Result<()> {
    let mut specs = Vec::new();
    for entry in fs::read_dir(workspace.path("specs"))? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "md") {
            let name = format!("specs/{}", path.file_name().unwrap_or_default().display());
            let text = fs::read_to_string(path)?;
            specs.push((name, text));
        }
    }
    ensure!(!specs.is_empty(), "specs/ holds no spec");
    specs.sort();

    let tests = compiled_tests(workspace)?;
    let found: Vec<_> =
        specs.iter().flat_map(|(name, text)| problems(name, text, &tests)).collect();
    super::none_of(&found)?;
    let count: usize = specs.iter().map(|(_, text)| rules(text).len()).sum();
    eprintln!("{count} rules in {} specs name tests that exist", specs.len());
    Ok(())
}

fn compiled_tests(workspace: &Workspace) -> Result<Tests> {
    let packages = workspace.packages()?;
    let artifacts = workspace.artifacts(&[["test", "--no-run", "--quiet"], EVERYTHING].concat())?;
    let mut tests = Tests::new();
    for package in &packages {
        for binary in artifacts.iter().filter(|it| it.profile.test && it.package_id == package.id) {
            let list = |flags: &[&str]| {
                process::read(workspace.command(&binary.executable).arg("--list").args(flags))
            };
            tests.extend(runnable(&package.name, &list(&[])?, &list(&["--ignored"])?));
        }
    }
    Ok(tests)
}

/// Reads what a test binary prints for `--list` and for `--list --ignored`.
fn runnable(package: &str, all: &str, ignored: &str) -> Tests {
    let ignored: BTreeSet<_> = ignored.lines().collect();
    let run = all.lines().filter(|line| !ignored.contains(line));
    let names = run.filter_map(|line| line.strip_suffix(": test")?.rsplit("::").next());
    names.map(|function| format!("{package}::{function}")).collect()
}

/// The rows of every `| Rule | Test |` table, each as its line number and its last cell.
fn rules(text: &str) -> Vec<(usize, &str)> {
    let mut rules = Vec::new();
    let mut in_table = false;
    for (number, line) in (1..).zip(text.lines()) {
        let row = line.trim();
        let row = row.strip_prefix('|').unwrap_or(row);
        let row = row.strip_suffix('|').unwrap_or(row);
        // A rule may hold pipes of its own, and a test's name cannot.
        let (claim, cell) = row.rsplit_once('|').unwrap_or((row, ""));
        if (claim.trim(), cell.trim()) == ("Rule", "Test") {
            in_table = true;
        } else if row.is_empty() {
            in_table = false;
        } else if in_table && !row.chars().all(|c| "|-: ".contains(c)) {
            rules.push((number, cell));
        }
    }
    rules
}

fn problems(name: &str, text: &str, tests: &Tests) -> Vec<String> {
    let rules = rules(text);
    if rules.is_empty() {
        return vec![format!("{name}: no rules; add a `| Rule | Test |` table")];
    }
    let mut problems = Vec::new();
    for (line, cell) in rules {
        let named: Vec<_> = cell.split('`').skip(1).step_by(2).collect();
        if named.is_empty() {
            problems.push(format!("{name}:{line}: name a test, as `crate-name::test_fn_name`"));
        }
        for test in named.into_iter().filter(|test| !tests.contains(*test)) {
            problems.push(format!("{name}:{line}: `{test}` is not a test that runs"));
        }
    }
    problems
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "# Spec\n\n| Rule | Test |\n|---|---|\n";

    fn problems_in(text: &str) -> Vec<String> {
        let all = "edit::keeps_bytes: test\nreads: test\nslow: test\n\n3 tests, 0 benchmarks\n";
        problems("a.md", text, &runnable("wink-fs", all, "slow: test\n"))
    }

    #[test]
    fn rules_that_name_real_tests_pass() {
        let rows = "| Takes `a\\|b`. | `wink-fs::keeps_bytes`, `wink-fs::reads` |\r\n";
        let other_table = "\n| Name | Value |\n|---|---|\n| a | b |\n";
        assert_eq!(problems_in(&format!("{HEAD}{rows}{other_table}")), [""; 0]);
    }

    #[test]
    fn a_missing_misplaced_or_ignored_test_fails() {
        for test in ["wink-fs::gone", "wink-core::reads", "wink-fs::slow", "reads"] {
            assert_eq!(
                problems_in(&format!("{HEAD}| Holds. | `wink-fs::reads`, `{test}` |")),
                [format!("a.md:5: `{test}` is not a test that runs")]
            );
        }
    }

    #[test]
    fn a_rule_without_a_test_fails_in_any_table() {
        for row in ["| `wink-fs::reads` holds. | |", "| Holds. | later |", "| Holds. |"] {
            assert_eq!(
                problems_in(&format!("{HEAD}| Holds. | `wink-fs::reads` |\n\n{HEAD}{row}")),
                ["a.md:11: name a test, as `crate-name::test_fn_name`"]
            );
        }
    }

    #[test]
    fn a_spec_without_rules_fails() {
        assert_eq!(problems_in(HEAD), ["a.md: no rules; add a `| Rule | Test |` table"]);
    }
}
