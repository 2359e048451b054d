//! Whether commands run in the sandbox, and find the project's toolchains there.

use std::collections::BTreeSet;
use std::path::Path;

use wink_agent_file::AgentFile;
use wink_fs::Workspace;
use wink_tools::shell::{Bubblewrap, Ending, Invocation, Shell, ShellError, Site};
use wink_verify::ProjectCommands;

use super::{Check, FIX_FILE};
use crate::{Definition, RunSettings};

/// The programs that no setup installs. Each prints its version for `--version`, but `go`.
const TOOLCHAINS: [&str; 12] =
    ["bun", "cargo", "go", "make", "node", "npm", "npx", "pnpm", "poetry", "python3", "uv", "yarn"];
const INSTALL: &str = "Install what is missing, and put it on PATH. If it is installed already, add its \
                       folder to `paths` under `[sandbox]`.";

pub(super) async fn check(definition: Option<&Definition>, settings: &RunSettings) -> Vec<Check> {
    let root = settings.workspace.as_deref();
    let workspace = match definition {
        Some(definition) => definition.workspace(root),
        None => Workspace::open(root.unwrap_or(Path::new("."))).map_err(Into::into),
    };
    let workspace = match workspace {
        Ok(workspace) => workspace,
        Err(cause) => return vec![Check::fault("workspace", cause, "Check the folder's path.")],
    };
    let Some(file) = definition.and_then(Definition::file) else {
        return check_shell(Shell::new(Bubblewrap::new()), &[], &workspace).await;
    };
    let mut checks = check_file(file, &workspace).await;
    for stage in file.stages() {
        let found = check_file(&stage.file, &workspace).await;
        checks.extend(found.into_iter().map(|check| check.of_stage(&stage.name)));
    }
    if checks.is_empty() {
        let unneeded = |name| Check::ok(name, "the agent runs no command in a sandbox");
        checks.extend(["sandbox", "toolchains"].map(unneeded));
    }
    checks
}

async fn check_file(file: &AgentFile, workspace: &Workspace) -> Vec<Check> {
    match file.sandbox() {
        Ok(Some(shell)) => check_shell(shell, &file.sandboxed_programs(), workspace).await,
        Ok(None) => Vec::new(),
        Err(cause) => vec![Check::fault("sandbox", cause, FIX_FILE)],
    }
}

async fn check_shell(shell: Shell, named: &[&str], workspace: &Workspace) -> Vec<Check> {
    let (cause, remedy) = match shell.check() {
        Ok(()) => {
            let toolchains = check_toolchains(&shell.without_setup(), named, workspace).await;
            return vec![Check::ok("sandbox", "a command ran in it"), toolchains];
        }
        Err(ShellError::Unavailable { cause, remedy, .. }) => (cause, remedy),
        Err(other) => (other.to_string(), "Correct the setting under `[sandbox]`.".to_owned()),
    };
    let untried = "they cannot be tried without a sandbox";
    vec![
        Check::fault("sandbox", cause, remedy),
        Check::fault("toolchains", untried, "Fix the sandbox first."),
    ]
}

/// Tries those that the agent has `named`, and those that the project's files call for.
async fn check_toolchains(shell: &Shell, named: &[&str], workspace: &Workspace) -> Check {
    let project = ProjectCommands::of(workspace);
    let lines = project.setup.iter().map(String::as_str).chain(project.test);
    let programs = lines.filter_map(|line| line.split(' ').next()).chain(named.iter().copied());
    let programs: BTreeSet<_> = programs.filter(|program| TOOLCHAINS.contains(program)).collect();

    let site = Site::new();
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for program in programs {
        let asked =
            Invocation::new([program, if program == "go" { "version" } else { "--version" }]);
        match shell.run(&site, &workspace.fork(), asked).await {
            Ok(report) if report.ending == Ending::Exited(0) => {
                found.push(format!(
                    "{program} ({})",
                    report.stdout.lines().next().unwrap_or_default()
                ));
            }
            Ok(report) => missing.push(format!("`{program}` fails in the sandbox: {report}")),
            Err(cause) => missing.push(format!("`{program}`: {cause}")),
        }
    }
    match (&found[..], &missing[..]) {
        ([], []) => Check::ok("toolchains", "the project's files call for none"),
        (_, []) => Check::ok("toolchains", format_args!("the sandbox has {}", found.join(", "))),
        _ => Check::fault("toolchains", missing.join("; "), INSTALL),
    }
}
