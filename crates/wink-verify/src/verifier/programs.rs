//! Finding which program a command lacks.

use std::sync::LazyLock;

use regex::Regex;
use wink_tools::shell::Ending;

use super::place::{Location, within};
use crate::{CheckResult, CommandCheck};

/// The shell's exit code for a program that it cannot find.
const NOT_FOUND: i32 = 127;

/// The words after which the name of a program is still to come.
const PREFIXES: [&str; 16] = [
    "!", "{", "command", "do", "elif", "else", "env", "exec", "if", "nice", "nohup", "then",
    "time", "timeout", "until", "while",
];

/// The program that `check` names without a path, and that is not there.
pub(super) async fn missing(
    check: &CommandCheck,
    result: &CheckResult,
    place: &Location,
) -> Option<String> {
    let folder = within(check.cwd.as_deref().unwrap_or("."))?;
    let output = result.output_within(usize::MAX);
    let is_blamed = |name: &String| output.as_ref().is_none_or(|output| output.contains(name));
    let names = (result.exit_code == Some(NOT_FOUND)).then(|| bare_programs(&check.command))?;
    for name in names.into_iter().filter(is_blamed) {
        let report = place.run(&format!("command -v {name}"), &folder, None).await.ok()?;
        if report.ending != Ending::Exited(0) {
            return Some(name);
        }
    }
    None
}

/// The programs that `line` looks for in `PATH`. A line that may change `PATH` has none, since the
/// work may yet put them there.
fn bare_programs(line: &str) -> Vec<String> {
    static QUOTED: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"'[^']*'|"(?:[^"\\]|\\.)*"|\\."#).ok());
    let sets_path = line.split([' ', ';', '&', '(', '\n']).any(|word| word.starts_with("PATH="));
    let Some(quoted) = QUOTED.as_ref().filter(|_| !sets_path) else {
        return Vec::new();
    };
    let line = quoted.replace_all(line, "''");
    let is_prefix = |word: &&str| {
        PREFIXES.contains(word)
            || word.contains('=')
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    let commands = line.split([';', '&', '|', '(', ')', '`', '\n']);
    let programs: Vec<_> =
        commands.filter_map(|it| it.split_whitespace().find(|word| !is_prefix(word))).collect();
    if programs.iter().any(|name| [".", "source"].contains(name)) {
        return Vec::new();
    }
    let is_bare =
        |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || "._+-".contains(c));
    programs.into_iter().filter(is_bare).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_programs_that_are_looked_up_in_the_usual_path_count() {
        for (line, expected) in [
            ("pytest -q", &["pytest"][..]),
            ("cd api && CI=1 timeout 60 go test ./... | tee log", &["cd", "go", "tee"]),
            ("PYTHONPATH=src pytest", &["pytest"]),
            ("./run.sh || $RUNNER; bin/test", &[]),
            ("grep -q 'a|b; c' \"x && y\"", &["grep"]),
            ("PATH=bin:$PATH lint", &[]),
            (". venv/bin/activate && pytest", &[]),
        ] {
            assert_eq!(super::bare_programs(line), expected, "{line}");
        }
    }
}
