//! `cargo xtask check`: everything that a change must pass.
//!
//! The steps agree on packages and features and set no compiler flags, so none of them undoes
//! another's build. A failed step does not stop the later ones.

mod api;
mod audit;
mod layering;
mod packages;
mod scripts;
mod skips;
mod specs;

use anyhow::{Result, ensure};

pub(crate) use self::skips::Skips;
use crate::cargo::{EVERYTHING, Workspace};
use crate::tla::Checker;
use crate::{bench, fuzz, process};

type Step = fn(&Workspace, &Skips) -> Result<()>;

/// The quick steps come first. The audit is last, so that what it left out is seen.
const STEPS: [(&str, Step); 11] = [
    ("format", format),
    ("layering", |workspace, _| layering::check(workspace)),
    ("packages", |workspace, _| packages::check(workspace)),
    ("scripts", scripts::check),
    ("tla", tla),
    ("clippy", clippy),
    ("test", test),
    ("specs", |workspace, _| specs::check(workspace)),
    ("api", |workspace, _| api::check(workspace)),
    ("doc", doc),
    ("audit", audit::check),
];

/// Runs the named steps, or all of them.
pub(crate) fn run(workspace: &Workspace, names: &[&str]) -> Result<()> {
    let known = STEPS.map(|(name, _)| name);
    for name in names {
        ensure!(known.contains(name), "no step `{name}`; choose among {}", known.join(", "));
    }

    let skips = Skips::new(&workspace.path(".local"))?;
    let mut failed = Vec::new();
    for (name, step) in STEPS.iter().filter(|(name, _)| names.is_empty() || names.contains(name)) {
        eprintln!("==> {name}");
        if let Err(error) = step(workspace, &skips) {
            eprintln!("error: {error:#}");
            failed.push(*name);
        }
    }
    let strict = process::variable("WINK_NO_SKIP").is_some_and(|value| value != "0");
    if let Err(error) = skips.report(strict) {
        eprintln!("error: {error:#}");
        failed.push("skips");
    }
    ensure!(failed.is_empty(), "check failed: {}", failed.join(", "));
    eprintln!("==> check passed");
    Ok(())
}

fn format(workspace: &Workspace, _: &Skips) -> Result<()> {
    process::run(&mut workspace.cargo(&["fmt", "--all", "--check"]))?;
    [fuzz::MANIFEST, bench::RIG_MANIFEST].into_iter().try_for_each(|manifest| {
        process::run(&mut workspace.cargo(&["fmt", "--check", "--manifest-path", manifest]))
    })
}

fn tla(workspace: &Workspace, skips: &Skips) -> Result<()> {
    match Checker::find(workspace) {
        Some(checker) => checker.check_all(workspace),
        None => skips.add("tla", "the checker is not installed; `cargo xtask tla` installs it"),
    }
}

fn clippy(workspace: &Workspace, _: &Skips) -> Result<()> {
    let mut cargo = workspace.cargo(&["clippy", "--all-targets"]);
    process::run(cargo.args(EVERYTHING).args(["--", "-D", "warnings"]))
}

/// Unit tests, integration tests and doc examples.
fn test(workspace: &Workspace, skips: &Skips) -> Result<()> {
    let mut cargo = workspace.cargo(&["test", "--no-fail-fast"]);
    cargo.env("INSTA_UPDATE", "no").env("INSTA_FORCE_PASS", "0");
    process::run(cargo.args(EVERYTHING).env("WINK_SKIP_LOG", skips.path()))
}

fn doc(workspace: &Workspace, _: &Skips) -> Result<()> {
    let mut cargo = workspace.cargo(&["doc", "--no-deps"]);
    process::run(cargo.args(EVERYTHING).env("RUSTDOCFLAGS", "-D warnings"))
}

/// Fails with every problem, one a line, unless there is none.
fn none_of(problems: &[String]) -> Result<()> {
    ensure!(problems.is_empty(), "{}", problems.join("\nerror: "));
    Ok(())
}
