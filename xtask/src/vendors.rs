//! The vendors' programs, at the versions that the conformance suite is held to.

use anyhow::{Result, ensure};

use crate::cargo::Workspace;
use crate::process;

pub(crate) const FOLDER: &str = ".local/vendors";

/// Some have licences of their own, so they are installed and never kept in the repository.
const PACKAGES: [&str; 4] = [
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.3",
    "opencode-ai@1.19.5",
    "@github/copilot@1.0.102",
];

pub(crate) fn install(workspace: &Workspace) -> Result<()> {
    install_packages(workspace, FOLDER, &PACKAGES)
}

/// Installs npm's `packages` in `folder`.
pub(crate) fn install_packages(
    workspace: &Workspace,
    folder: &str,
    packages: &[&str],
) -> Result<()> {
    ensure!(process::on_path("npm"), "{} must come from npm: install it", packages.join(", "));
    let flags = ["--save-exact", "--no-audit", "--no-fund", "--loglevel=error", "--prefix", folder];
    process::run(workspace.command("npm").arg("install").args(flags).args(packages))
}

/// Runs every case on every loop, and rewrites the table in `specs/harness.md`.
pub(crate) fn conformance(workspace: &Workspace) -> Result<()> {
    for program in ["bwrap", "curl", "rg", "socat"] {
        ensure!(process::on_path(program), "`harnesses` needs {program}: install it");
    }
    install(workspace)?;
    let args = ["test", "--locked", "--workspace", "--all-features", "--test=cli"];
    let mut cargo = workspace.cargo(&args);
    cargo.args(["harness::the_manuals_table", "--", "--nocapture"]);
    process::run(cargo.env("WINK_CONFORMANCE", "all"))
}
