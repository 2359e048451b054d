//! Which crate may depend on which, and which must stay free of an async runtime.
//!
//! Dev-dependencies are exempt: they do not reach users.

use anyhow::Result;

use crate::cargo::{Package, Workspace};
use crate::process;

const CORE: &str = "wink-core";
const INTERNAL: &str = "wink-internal";
const SESSION: &str = "wink-session";
const FS: &str = "wink-fs";
const JOURNAL: &str = "wink-journal";
const ADAPTERS: &str = "wink-adapters";
const TESTKIT: &str = "wink-testkit";
const PROMPT: &str = "wink-prompt";
const TOOLS: &str = "wink-tools";
const RUNTIME: &str = "wink-runtime";
const MACROS: &str = "wink-macros";
const MAILBOX: &str = "wink-mailbox";
const EVALS: &str = "wink-evals";
const MCP: &str = "wink-mcp";
const HARNESS: &str = "wink-harness";
const FLOW: &str = "wink-flow";
const VERIFY: &str = "wink-verify";
const AGENT_FILE: &str = "wink-agent-file";
const LAUNCH: &str = "wink-launch";
const AGENTS: &str = "wink-agents";
const CONTRACT: &str = "bench-contract";

/// Every member of the workspace, with the members that it may depend on.
const EDGES: &[(&str, &[&str])] = &[
    (CORE, &[]),
    (INTERNAL, &[]),
    (MACROS, &[INTERNAL]),
    (SESSION, &[CORE]),
    (FS, &[CORE, INTERNAL]),
    (JOURNAL, &[CORE, INTERNAL]),
    (ADAPTERS, &[CORE, INTERNAL]),
    (TESTKIT, &[CORE, JOURNAL, RUNTIME, MAILBOX]),
    (PROMPT, &[CORE, INTERNAL, SESSION, FS]),
    (TOOLS, &[CORE, INTERNAL, SESSION, FS, PROMPT]),
    (RUNTIME, &[CORE, INTERNAL, SESSION, FS, PROMPT, JOURNAL]),
    (MAILBOX, &[CORE, INTERNAL, SESSION, FS, PROMPT, JOURNAL, RUNTIME]),
    (MCP, &[CORE, INTERNAL, SESSION, FS, PROMPT, TOOLS, JOURNAL, RUNTIME]),
    (HARNESS, &[CORE, INTERNAL, FS, PROMPT, TOOLS, RUNTIME, MCP]),
    (FLOW, &[CORE, SESSION, FS, PROMPT, RUNTIME]),
    (VERIFY, &[CORE, INTERNAL, SESSION, FS, PROMPT, TOOLS, JOURNAL, RUNTIME]),
    (EVALS, &[CORE, INTERNAL, SESSION, FS, PROMPT, TOOLS, JOURNAL, RUNTIME, MAILBOX]),
    (
        AGENT_FILE,
        &[
            CORE, INTERNAL, FS, JOURNAL, ADAPTERS, PROMPT, TOOLS, RUNTIME, MCP, HARNESS, FLOW,
            VERIFY,
        ],
    ),
    (LAUNCH, &[CORE, FS, JOURNAL, PROMPT, RUNTIME, MAILBOX, EVALS, AGENT_FILE]),
    (
        AGENTS,
        &[
            CORE, INTERNAL, SESSION, FS, JOURNAL, ADAPTERS, PROMPT, TOOLS, MACROS, RUNTIME,
            MAILBOX, MCP, HARNESS, FLOW, VERIFY, EVALS, AGENT_FILE, LAUNCH,
        ],
    ),
    ("wink-cli", &[AGENTS, INTERNAL]),
    // Leaves: these use wink as its users do, and no row lists them.
    ("wink-examples", &[AGENTS, "wink-cli", TESTKIT]),
    ("bench-wink", &[AGENTS, CONTRACT]),
    ("bench-mailbox", &[MAILBOX, TESTKIT]),
    ("bench-harness", &[CORE, PROMPT, JOURNAL, RUNTIME, ADAPTERS, HARNESS, TESTKIT]),
    ("bench-sandbox", &[FS, TOOLS]),
    // These must owe nothing to wink.
    ("bench-floor", &[CONTRACT]),
    (CONTRACT, &[]),
    ("till", &[]),
    ("xtask", &[]),
];

const HEAVY: [&str; 2] = ["tokio", "reqwest"];

/// The crates that must resolve without `HEAVY`, and the cargo flags under which they must.
const LIGHT: &[(&str, &[&str])] = &[
    (CORE, &["--all-features"]),
    (SESSION, &["--all-features"]),
    (FS, &["--all-features"]),
    (PROMPT, &["--all-features"]),
    (TOOLS, &[]),
];

pub(super) fn check(workspace: &Workspace) -> Result<()> {
    let mut problems = edge_problems(&workspace.packages()?);
    for (name, features) in LIGHT {
        let args = ["tree", "--locked", "--edges=normal", "--prefix=none", "--package", name];
        let tree = process::read(workspace.cargo(&args).args(*features))?;
        problems.extend(weight_problems(name, &tree));
    }
    super::none_of(&problems)
}

fn edge_problems(packages: &[Package]) -> Vec<String> {
    let mut problems = Vec::new();
    for Package { name, dependencies, .. } in packages {
        let Some((_, allowed)) = EDGES.iter().find(|(row, _)| row == name) else {
            problems.push(format!("{name} has no layer; add its row to {}", file!()));
            continue;
        };
        let forbidden = dependencies
            .iter()
            .filter(|dependency| dependency.kind.as_deref() != Some("dev"))
            .map(|dependency| dependency.name.as_str())
            .filter(|to| packages.iter().any(|member| member.name == *to) && !allowed.contains(to));
        problems
            .extend(forbidden.map(|to| format!("{name} may not depend on {to}; see {}", file!())));
    }
    problems
}

/// `tree` is the output of `cargo tree`, one package a line.
fn weight_problems(name: &str, tree: &str) -> Vec<String> {
    HEAVY
        .into_iter()
        .filter(|heavy| tree.lines().any(|line| line.split(' ').next() == Some(heavy)))
        .map(|heavy| {
            format!("{name} must build without {heavy}; see `cargo tree -p {name} -i {heavy}`")
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cargo::Dependency;

    fn package(name: &str, dependencies: &[(&str, Option<&str>)]) -> Package {
        let dependencies = dependencies
            .iter()
            .map(|&(name, kind)| Dependency { name: name.into(), kind: kind.map(Into::into) });
        Package { name: name.into(), dependencies: dependencies.collect(), ..Package::default() }
    }

    #[test]
    fn downward_external_and_dev_dependencies_pass() {
        let core = package(CORE, &[("serde", None), (FS, Some("dev"))]);
        assert_eq!(edge_problems(&[core, package(FS, &[(CORE, None)])]), [""; 0]);
    }

    #[test]
    fn an_upward_dependency_fails() {
        assert_eq!(
            edge_problems(&[package(CORE, &[(FS, None)]), package(FS, &[])]),
            ["wink-core may not depend on wink-fs; see xtask/src/check/layering.rs"]
        );
    }

    #[test]
    fn an_unlisted_crate_fails() {
        assert_eq!(
            edge_problems(&[package("wink-new", &[])]),
            ["wink-new has no layer; add its row to xtask/src/check/layering.rs"]
        );
    }

    #[test]
    fn an_async_runtime_in_a_light_crate_fails() {
        assert_eq!(weight_problems(FS, "wink-fs v0.1.0\ntokio-like v1.0.0\n"), [""; 0]);
        assert_eq!(
            weight_problems(FS, "wink-fs v0.1.0\ntokio v1.48.0\n"),
            ["wink-fs must build without tokio; see `cargo tree -p wink-fs -i tokio`"]
        );
    }
}
