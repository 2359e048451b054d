//! What a task's words and a project's files say, with no model asked.

use serde_json::Value;
use wink_fs::{Entry, Workspace};
use wink_internal::text::without_bom;

use crate::CommandCheck;
use crate::words::{mentions, plain};

/// The type that has the task's first word wins, or else the first with any of its words.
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

const PYTEST: (&str, &str) =
    ("python3 -m pytest -q", "conftest.py *pytest* /pyproject.toml /setup.cfg /tox.ini");

#[derive(Clone, Debug)]
pub(super) struct Survey {
    pub(super) task_type: &'static str,
    pub(super) risks: Vec<String>,
    pub(super) checks: Vec<CommandCheck>,
    /// The files by which the tests' runner could be told to pass and, unless they are `preserved`, the tests.
    pub(super) protected: Vec<String>,
    pub(super) preserved: Vec<String>,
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
            matches!(words[at], "add" | "write" | "create")
                && words[at..].iter().take(4).any(|word| matches!(*word, "test" | "tests"))
        });
        let (open, shut) = if writes_tests { (TESTS, "") } else { ("", TESTS) };
        let globs = |list: &str| list.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        let leads =
            |(_, list): &&(_, &str)| !says(TYPES[0].1) && list.split(' ').any(|it| it == words[0]);
        let task_type = TYPES.iter().find(leads).or(TYPES.iter().find(|(_, list)| says(list)));
        let tokens = task
            .split_whitespace()
            .map(|it| it.trim_end_matches('.').trim_matches(|c| "`'\",;:()?!".contains(c)));
        let paths = tokens.filter(|it| it.contains(['/', '.']) && workspace.exists(it));
        Self {
            task_type: task_type.map_or("new_pattern", |it| it.0),
            risks: RISKS
                .iter()
                .filter(|(_, words)| says(words))
                .map(|it| it.0.to_owned())
                .collect(),
            checks: runner
                .iter()
                .map(|(command, _)| CommandCheck::new("tests", *command))
                .collect(),
            protected: [globs(shut), globs(runner.map_or("", |(_, settings)| settings))].concat(),
            preserved: globs(open),
            paths: paths.map(str::to_owned).collect(),
            names,
        }
    }
}

/// The command that runs the project's tests, and the globs of its settings.
fn runner(workspace: &Workspace, names: &[String]) -> Option<(&'static str, &'static str)> {
    let read = |path| workspace.read_text(path).unwrap_or_default();
    let package: Value = without_bom(&read("package.json")).parse().unwrap_or_default();
    let below = workspace.list("tests").unwrap_or_default();
    let paths = names.iter().map(String::as_str).chain(below.iter().map(Entry::path));
    let is_test = |path: &&str| {
        path.starts_with("test") && path.contains("test_") && path.rsplit('.').next() == Some("py")
    };
    let tests: Vec<_> = paths.filter(is_test).collect();
    // unittest passes when it finds nothing to run, so it is chosen only where it would.
    let uses_pytest =
        ["pytest.ini", "conftest.py", "tests/conftest.py"].iter().any(|it| workspace.exists(it))
            || ["pyproject.toml", "setup.cfg", "requirements.txt"]
                .iter()
                .any(|it| read(it).contains("pytest"));
    let uses_unittest =
        !tests.is_empty() && tests.iter().all(|path| read(path).contains("TestCase"));
    Some(if workspace.exists("Cargo.toml") {
        ("cargo test", "Cargo.toml /.cargo/")
    } else if package["scripts"]["test"]
        .as_str()
        .is_some_and(|it| !it.contains("no test specified"))
    {
        ("npm test", "/package.json /.npmrc jest.config.* vitest.config.*")
    } else if workspace.exists("go.mod") {
        ("go test ./...", "")
    } else if uses_pytest {
        PYTEST
    } else if read("Makefile").lines().any(|line| line.starts_with("test:")) {
        ("make test", "/*akefile")
    } else if uses_unittest && tests.iter().all(|path| !path.contains('/')) {
        ("python3 -m unittest", "/unittest*")
    } else if uses_unittest && tests.iter().all(|path| path.contains('/')) {
        ("python3 -m unittest discover -s tests", "/unittest*")
    } else if !tests.is_empty() {
        PYTEST
    } else {
        return None;
    })
}
