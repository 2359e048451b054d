//! GitHub's published API descriptions, which the tests of `wink-forge` hold their mocks against.

use anyhow::{Result, ensure};

use crate::cargo::Workspace;
use crate::process;

const FOLDER: &str = ".local/forges";
const PACKAGES: [&str; 2] = ["@octokit/openapi@24.0.0", "@octokit/openapi-webhooks@12.1.0"];

pub(crate) fn install(workspace: &Workspace) -> Result<()> {
    ensure!(process::on_path("npm"), "GitHub's API descriptions come from npm: install it");
    let flags = ["--save-exact", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    let mut npm = workspace.command("npm");
    process::run(npm.arg("install").args(flags).args(["--prefix", FOLDER]).args(PACKAGES))
}
