//! Renews the catalogue of models from the latest release of LiteLLM.

use anyhow::{Context, Result};
use fs_err as fs;

use crate::cargo::Workspace;
use crate::{process, venv};

const FOLDER: &str = ".local/catalogue";

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    let bin = venv::install(workspace, FOLDER, 11, &["pip"])?;
    let wheels = workspace.path(FOLDER).join("wheel");
    if wheels.exists() {
        fs::remove_dir_all(&wheels)?;
    }
    // Only a wheel, so that none of the package's code is run.
    let download = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "litellm", "--dest"];
    process::run(workspace.command(bin.join("pip")).args(download).arg(&wheels))?;
    let wheel = fs::read_dir(&wheels)?.next().context("pip downloaded no wheel")??.path();
    let mut script = workspace.command(bin.join("python"));
    script.arg("xtask/providers/catalogue.py").arg(wheel).arg("crates/wink-adapters/src/catalogue");
    process::run(&mut script)
}
