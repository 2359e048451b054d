//! Yanked crates and known vulnerabilities in `Cargo.lock`, as cargo-audit finds them.
//!
//! Yanked crates need only the registry. The advisories are in a git repository, which this step
//! never fetches: a variable names a clone of it, and without one the step says what it left out.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err as fs;

use super::Skips;
use crate::cargo::Workspace;
use crate::process;

const VARIABLE: &str = "WINK_ADVISORY_DB";
const REMEDY: &str = "set WINK_ADVISORY_DB to a clone of https://github.com/rustsec/advisory-db";

pub(super) fn check(workspace: &Workspace, skips: &Skips) -> Result<()> {
    let database = process::variable(VARIABLE).map(|it| database(Path::new(&it))).transpose()?;
    if !process::on_path("cargo-audit") {
        ensure!(database.is_none(), "{VARIABLE} is set, but cargo-audit is not on PATH");
        return skips.add("audit", "cargo-audit is not on PATH");
    }
    // cargo-audit reads cargo's copy of the index. This renews that copy, and changes no file here.
    if !process::status(&mut workspace.cargo(&["update", "--dry-run", "--quiet"]))?.success() {
        ensure!(database.is_none(), "{VARIABLE} is set, but the registry cannot be reached");
        return skips.add("audit", "the registry cannot be reached");
    }
    process::run(&mut workspace.cargo(&["fetch", "--locked", "--quiet"]))?;

    let Some(database) = database else {
        let empty = workspace.path(".local/no-advisories");
        ["crates", "rust"].into_iter().try_for_each(|it| fs::create_dir_all(empty.join(it)))?;
        audit(workspace, &empty)?;
        eprintln!("No crate is yanked. Vulnerabilities were NOT checked: {REMEDY}");
        return Ok(());
    };
    audit(workspace, &database)?;
    eprintln!("No crate is yanked, or has an advisory but those in .cargo/audit.toml");
    Ok(())
}

/// The absolute path of `folder`. One with no advisories is refused, since it would pass anything.
fn database(folder: &Path) -> Result<PathBuf> {
    let has_advisories =
        fs::read_dir(folder.join("crates")).is_ok_and(|mut it| it.next().is_some());
    ensure!(has_advisories, "{} holds no advisories: {REMEDY}", folder.display());
    Ok(path::absolute(folder)?)
}

fn audit(workspace: &Workspace, database: &Path) -> Result<()> {
    let mut audit = workspace.command("cargo-audit");
    audit.args(["audit", "--no-fetch", "--deny=warnings", "--color=never", "--db"]).arg(database);
    let output = audit.output().context("cannot start cargo-audit")?;
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(
        output.status.success(),
        "the audit failed. Update the crate, or give a reason in .cargo/audit.toml:\n{report}"
    );
    ensure!(is_complete(&report), "the audit could not check every crate:\n{report}");
    Ok(())
}

/// cargo-audit succeeds even if it could not look a crate up, and only complains.
fn is_complete(report: &str) -> bool {
    !report.lines().any(|line| line.starts_with("error:") || line.starts_with("warning:"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_without_advisories_is_refused() {
        let error = database(Path::new("src")).unwrap_err();
        assert_eq!(error.to_string(), format!("src holds no advisories: {REMEDY}"));
    }

    #[test]
    fn an_audit_that_could_not_look_a_crate_up_is_incomplete() {
        assert!(is_complete("    Scanning Cargo.lock for vulnerabilities (2 crate dependencies)"));
        assert!(!is_complete("error: couldn't check if the package is yanked: not found"));
        assert!(!is_complete("warning: couldn't open crates.io index: locked"));
    }
}
