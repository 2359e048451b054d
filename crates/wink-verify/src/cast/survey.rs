//! What a task's words and a project's files say, with no model asked.

use serde_json::Value;
use wink_fs::Workspace;

use crate::CommandCheck;
use crate::words::{mentions, plain};

/// The first type with one of its words wins.
const TYPES: [(&str, &str); 7] = [
    ("docs", "typo typos spelling"),
    ("bug_fix", "fix bug bugs crash crashes failing fails broken regression repair"),
    ("release", "release publish deploy ship"),
    ("review", "review audit critique"),
    ("docs", "document docs documentation readme changelog tutorial"),
    (
        "code_change",
        "add implement refactor rename remove delete change update make write create replace support migrate",
    ),
    ("research", "research investigate compare explain why how what which"),
];

const RISKS: [(&str, &str); 3] = [
    ("public_publish", "publish deploy release"),
    ("destructive", "delete drop wipe purge erase migrate migration"),
    ("secrets", "secret secrets credential credentials password passwords"),
];

/// How tests are usually named, whatever runs them.
const TESTS: &str = "tests/ test/ __tests__/ test_* *_test.* *.test.* *.spec.*";

#[derive(Clone, Debug)]
pub(super) struct Survey {
    pub(super) task_type: &'static str,
    pub(super) risks: Vec<String>,
    pub(super) checks: Vec<CommandCheck>,
    /// The tests, and the files by which their runner could be told to pass.
    pub(super) tests: Vec<String>,
    /// The paths that the task names.
    pub(super) paths: Vec<String>,
    /// The names at the workspace's root.
    pub(super) names: Vec<String>,
}

impl Survey {
    pub(super) fn new(task: &str, workspace: &Workspace) -> Self {
        let text = plain(task);
        let says = |words: &str| words.split(' ').any(|word| mentions(&text, word));
        let listed = workspace.list("").unwrap_or_default();
        let names: Vec<_> = listed.iter().map(|entry| entry.name().to_owned()).collect();
        let runner = runner(workspace, &names);
        // "Add tests for the parser" cannot be done with the tests protected.
        let words: Vec<_> = text.split(' ').collect();
        let writes_tests = (0..words.len()).any(|at| {
            matches!(words[at], "add" | "write" | "create" | "update")
                && words[at..].iter().take(4).any(|word| matches!(*word, "test" | "tests"))
        });
        let tests = [Some(TESTS).filter(|_| !writes_tests), runner.map(|(_, settings)| settings)];
        let tokens = task
            .split_whitespace()
            .map(|it| it.trim_end_matches('.').trim_matches(|c| "`'\",;:()?!".contains(c)));
        let paths = tokens.filter(|it| it.contains(['/', '.']) && workspace.exists(it));
        Self {
            task_type: TYPES.iter().find(|(_, words)| says(words)).map_or("new_pattern", |it| it.0),
            risks: RISKS
                .iter()
                .filter(|(_, words)| says(words))
                .map(|it| it.0.to_owned())
                .collect(),
            checks: runner
                .iter()
                .map(|(command, _)| CommandCheck::new("tests", *command))
                .collect(),
            tests: tests
                .into_iter()
                .flatten()
                .flat_map(str::split_whitespace)
                .map(str::to_owned)
                .collect(),
            paths: paths.map(str::to_owned).collect(),
            names,
        }
    }
}

/// The command that runs the project's tests, and the globs of its settings.
fn runner(workspace: &Workspace, names: &[String]) -> Option<(&'static str, &'static str)> {
    let read = |path| workspace.read_text(path).unwrap_or_default();
    let package: Value =
        read("package.json").trim_start_matches('\u{feff}').parse().unwrap_or_default();
    let is_python_test =
        |name: &str| name.starts_with("test") && name.rsplit('.').next() == Some("py");
    let below = workspace.list("tests").unwrap_or_default();
    let uses_pytest =
        ["pytest.ini", "conftest.py", "tests/conftest.py"].iter().any(|it| workspace.exists(it))
            || ["pyproject.toml", "setup.cfg", "requirements.txt"]
                .iter()
                .any(|it| read(it).contains("pytest"));
    Some(if workspace.exists("Cargo.toml") {
        ("cargo test", "/.cargo/")
    } else if package["scripts"]["test"]
        .as_str()
        .is_some_and(|it| !it.contains("no test specified"))
    {
        ("npm test", "/package.json /.npmrc jest.config.* vitest.config.*")
    } else if workspace.exists("go.mod") {
        ("go test ./...", "")
    } else if uses_pytest {
        ("python3 -m pytest -q", "conftest.py pytest.* /_pytest/")
    } else if read("Makefile").lines().any(|line| line.starts_with("test:")) {
        ("make test", "/*akefile")
    } else if names.iter().any(|name| is_python_test(name)) {
        ("python3 -m unittest", "/unittest*")
    } else if below.iter().any(|entry| is_python_test(entry.name())) {
        ("python3 -m unittest discover -s tests", "/unittest*")
    } else {
        return None;
    })
}
