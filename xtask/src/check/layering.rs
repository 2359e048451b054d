//! Which crate may depend on which, and which must stay free of an async runtime.
//!
//! Dev-dependencies are exempt: they do not reach users.

use anyhow::Result;

use crate::cargo::{Package, Workspace};
use crate::process;

/// Every member of the workspace, with the members that it may depend on, less any `wink-`.
/// No row lists the examples or a benchmark, which use wink as its users do.
const EDGES: &str = "
    core:
    internal:
    macros:        internal
    session:       core
    fs:            core internal
    journal:       core internal
    adapters:      core internal
    prompt:        core internal session fs
    tools:         core internal session fs prompt
    runtime:       core internal session fs prompt journal
    mailbox:       core internal session fs prompt journal runtime
    mcp:           core internal session fs prompt journal runtime tools
    verify:        core internal session fs prompt journal runtime tools
    evals:         core internal session fs prompt journal runtime tools mailbox
    harness:       core internal fs prompt runtime tools mcp
    flow:          core session fs prompt runtime
    agent-file:    core internal fs prompt journal runtime tools adapters mcp harness flow verify
    launch:        core fs prompt journal runtime tools adapters mailbox verify evals delivery agent-file
    forge:         core internal
    delivery:      core internal fs journal runtime verify forge
    view:          core internal session fs prompt journal runtime tools verify evals launch
    serve:         core internal fs prompt journal runtime mailbox launch forge delivery view
    agents:        core internal macros session fs prompt journal runtime tools adapters mailbox \
                   mcp harness flow verify evals agent-file launch forge delivery view serve
    cli:           internal agents
    testkit:       core journal runtime mailbox
    test-support:  core
    examples:      agents cli testkit
    bench-wink:    agents bench-contract
    bench-mailbox: mailbox test-support
    bench-harness: core prompt journal runtime adapters harness testkit
    bench-sandbox: fs tools
    bench-floor:   bench-contract
    bench-contract:
    till:
    xtask:";

const HEAVY: [&str; 2] = ["tokio", "reqwest"];

/// The crates that must resolve without `HEAVY`, and the cargo flags under which they must.
const LIGHT: [(&str, &[&str]); 5] = [
    ("wink-core", ALL),
    ("wink-session", ALL),
    ("wink-fs", ALL),
    ("wink-prompt", ALL),
    ("wink-tools", &[]),
];
const ALL: &[&str] = &["--all-features"];

pub(super) fn check(workspace: &Workspace) -> Result<()> {
    let mut problems = edge_problems(&workspace.packages()?);
    for (name, features) in LIGHT {
        let args = ["tree", "--locked", "--edges=normal", "--prefix=none", "--package", name];
        let tree = process::read(workspace.cargo(&args).args(features))?;
        problems.extend(weight_problems(name, &tree));
    }
    super::none_of(&problems)
}

fn edge_problems(packages: &[Package]) -> Vec<String> {
    let mut problems = Vec::new();
    for Package { name, dependencies, .. } in packages {
        let row = format!("{}:", short(name));
        let Some(allowed) = EDGES.lines().find_map(|line| line.trim().strip_prefix(&row)) else {
            problems.push(format!("{name} has no layer; add its row to {}", file!()));
            continue;
        };
        let is_member = |to: &&String| packages.iter().any(|member| member.name == **to);
        let is_forbidden = |to: &&String| !allowed.split(' ').any(|it| it == short(to));
        let used = dependencies.iter().filter(|it| it.kind.as_deref() != Some("dev"));
        let forbidden = used.map(|it| &it.name).filter(is_member).filter(is_forbidden);
        problems
            .extend(forbidden.map(|to| format!("{name} may not depend on {to}; see {}", file!())));
    }
    problems
}

fn short(name: &str) -> &str {
    name.trim_start_matches("wink-")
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

    const CORE: &str = "wink-core";
    const FS: &str = "wink-fs";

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
