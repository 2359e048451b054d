//! What a task's words and a project's files say, with no model asked.

use wink_fs::Workspace;

use super::ProjectCommands;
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
        "add implement refactor rename remove delete change update make write create replace support migrate upgrade bump",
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

/// A task with one of these words cannot be done with the manifests protected.
const UPGRADES: &str = "upgrade bump downgrade dependency dependencies";
const MANIFESTS: [&str; 4] = ["Cargo.toml", "/package.json", "/pyproject.toml", "/setup.cfg"];

#[derive(Clone, Debug)]
pub(super) struct Survey {
    pub(super) task_type: &'static str,
    pub(super) risks: Vec<String>,
    pub(super) checks: Vec<CommandCheck>,
    pub(super) project: ProjectCommands,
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
        let project = ProjectCommands::of(workspace);
        // "Add tests for the parser" cannot be done with the tests protected.
        let words: Vec<_> = text.split(' ').collect();
        let writes_tests = (0..words.len()).any(|at| {
            matches!(words[at], "add" | "write" | "create")
                && words[at..].iter().take(4).any(|word| matches!(*word, "test" | "tests"))
        });
        let (open, shut) = if writes_tests { (TESTS, "") } else { ("", TESTS) };
        let globs = |list: &str| list.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        let mut protected = [globs(shut), globs(project.settings)].concat();
        protected.retain(|glob| !(says(UPGRADES) && MANIFESTS.contains(&glob.as_str())));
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
            checks: project
                .test
                .iter()
                .map(|command| CommandCheck::new("tests", *command))
                .collect(),
            protected,
            project,
            preserved: globs(open),
            paths: paths.map(str::to_owned).collect(),
            names,
        }
    }
}
