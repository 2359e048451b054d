//! Finding which program a command lacks.

use std::sync::LazyLock;

use regex::Regex;
use wink_tools::shell::Ending;

use super::place::{Location, within};
use crate::{CheckResult, CommandCheck};

/// The shell's exit code for a program that it cannot find.
const NOT_FOUND: i32 = 127;

/// The words after which the name of a program is still to come.
const PREFIXES: [&str; 10] =
    ["{", "do", "else", "env", "exec", "nice", "nohup", "then", "time", "timeout"];

/// Package managers and toolchains, which come with the machine. Any other program of a setup may be
/// one that an earlier line installs from a manifest, which the work can mend.
const INSTALLERS: &str = "bun bundle cabal cargo cmake composer conda corepack dart deno dotnet \
    flutter gem go gradle hatch make mamba micromamba mix mvn node npm npx pdm pip pip3 pipenv pipx \
    pixi pnpm poetry python python3 rustup sbt stack swift uv uvx yarn";

/// The installer for lack of which the sandbox's setup failed, in place of the check that had `result`.
pub(crate) fn missing_installer(result: &CheckResult) -> Option<String> {
    let line = result.failed_setup.as_deref()?;
    let output = result.output_within(usize::MAX)?;
    let is_installer = |name: &String| INSTALLERS.split(' ').any(|it| it == name);
    bare_programs(line).into_iter().filter(is_installer).find(|name| blames(&output, name))
}

/// Whether `output` complains that there is no program `name`.
fn blames(output: &str, name: &str) -> bool {
    let by_shell = [format!(" {name}: not found"), format!(" {name}: command not found")];
    let by_wrapper = [format!("'{name}': No such file"), format!("‘{name}’: No such file")];
    by_shell.iter().chain(&by_wrapper).any(|words| output.contains(words))
}

/// The program that `check` names without a path, and that is not there.
pub(super) async fn missing(
    check: &CommandCheck,
    result: &CheckResult,
    place: &Location,
) -> Option<String> {
    let folder = within(check.cwd.as_deref().unwrap_or("."))?;
    let output = result.output_within(usize::MAX).unwrap_or_default();
    // A pipe may hide the exit code, and a redirection the complaint.
    let is_unexplained = result.exit_code == Some(NOT_FOUND)
        && !["not found", "No such file"].iter().any(|words| output.contains(words));
    let is_blamed = |name: &String| is_unexplained || blames(&output, name);
    for name in bare_programs(&check.command).into_iter().filter(is_blamed) {
        let report = place.run(&format!("command -v {name}"), &folder, None).await.ok()?;
        if report.ending != Ending::Exited(0) {
            return Some(name);
        }
    }
    None
}

/// The programs that `line` looks for in `PATH`, and cannot do without. A line that may change `PATH` has none, since the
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
    let lists = line.split([';', '\n']).map(without_alternatives);
    let commands = lists.flat_map(|list| list.split(['&', '|', '(', ')', '`']));
    let programs: Vec<_> =
        commands.filter_map(|it| it.split_whitespace().find(|word| !is_prefix(word))).collect();
    if programs.iter().any(|name| [".", "source"].contains(name)) {
        return Vec::new();
    }
    let is_bare =
        |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || "._+-".contains(c));
    programs.into_iter().filter(is_bare).map(str::to_owned).collect()
}

/// What a list of commands comes to if all that may fail in it does.
fn without_alternatives(list: &str) -> &str {
    let is_condition = |word| ["if", "elif", "while", "until", "!"].contains(&word);
    let gives_up = |fallback: &str| {
        let words: Vec<_> = fallback.split_whitespace().collect();
        matches!(words[..], ["exit" | "false"])
            || matches!(words[..], ["exit", code] if code != "0")
    };
    match list.rsplit_once("||") {
        _ if list.split_whitespace().take(2).any(is_condition) => "",
        Some((first, fallback)) if gives_up(fallback) => without_alternatives(first),
        Some((_, fallback)) => fallback,
        None => list,
    }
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
            ("lint || exit 1", &["lint"]),
            ("fast && more || slow", &["slow"]),
            ("if fast; then a; else ./b; fi", &["a", "fi"]),
            ("PATH=bin:$PATH lint", &[]),
            (". venv/bin/activate && pytest", &[]),
        ] {
            assert_eq!(super::bare_programs(line), expected, "{line}");
        }
    }
}
