//! Lints and types for the source that is not Rust. A checker that is not installed is a skip.

use anyhow::Result;

use super::Skips;
use crate::cargo::Workspace;
use crate::process;

/// Imports are resolved by the `python3` on `PATH`, wherever mypy itself is installed.
const MYPY: [&str; 3] = ["--strict", "--python-executable=python3", "--cache-dir=.local/mypy"];

pub(super) fn check(workspace: &Workspace, skips: &Skips) -> Result<()> {
    let mut problems = Vec::new();
    // `imports` names the Python packages without which the checker cannot judge the target.
    let mut run = |program: &str, args: &[&str], target: &str, imports: Option<&str>| {
        let name = format!("{program} {target}");
        if !process::on_path(program) {
            return skips.add(&name, &format!("{program} is not on PATH"));
        }
        if let Some(imports) = imports
            && !process::python_accepts(&format!("import {imports}"))
        {
            return skips.add(&name, &format!("python3 cannot import {imports}"));
        }
        let result = process::run(workspace.command(program).args(args).arg(target));
        problems.extend(result.err().map(|error| format!("{error:#}")));
        Ok(())
    };
    for target in [
        "xtask",
        "tests/cli/atif.py",
        "tests/mcp/scripted.py",
        "examples/bugs",
        "examples/fixer/python",
        "examples/serve",
    ] {
        run("ruff", &["check", "--no-cache"], target, None)?;
        run("ruff", &["format", "--check", "--no-cache"], target, None)?;
    }
    run("mypy", &MYPY, "xtask/api", None)?;
    run("mypy", &MYPY, "xtask/bench", Some("gepa"))?;
    run("mypy", &MYPY, "xtask/local-model", Some("gguf, numpy"))?;
    run("mypy", &MYPY, "xtask/providers", Some("anthropic, botocore, openai"))?;
    run("mypy", &MYPY, "tests/mcp/scripted.py", None)?;
    run("mypy", &MYPY, "examples/fixer/python", None)?;
    run("mypy", &MYPY, "examples/serve", None)?;
    // A solution has the names of its workspace's modules, and mypy takes each name only once.
    let unsolved = [&MYPY[..], &["--exclude=/(hidden|solution)/"]].concat();
    run("mypy", &unsolved, "examples/bugs", None)?;
    run("eslint", &["--config", "tests/browser/eslint.config.js"], ".", None)?;
    run("tsc", &["--checkJs", "--strict", "--project"], "tests/browser/tsconfig.json", None)?;
    run("actionlint", &[], ".github/workflows/release.yml", None)?;
    run("actionlint", &[], "examples/serve/workflow.yml", None)?;
    run("shellcheck", &[], ".ci/run", None)?;
    run("shellcheck", &[], "xtask/rustdoc-json.sh", None)?;
    run("shellcheck", &[], "xtask/coverage/rustc.sh", None)?;
    super::none_of(&problems)
}
