//! Python packages, each set in a virtual environment of its own.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::cargo::Workspace;
use crate::conda::Conda;
use crate::process;

/// Runs `pip install` with `packages` in the environment at `folder`, and gives its `bin` folder.
/// A missing environment is made with Python 3.`minor` or later.
pub(crate) fn install(
    workspace: &Workspace,
    folder: &str,
    minor: u8,
    packages: &[&str],
) -> Result<PathBuf> {
    let bin = workspace.path(folder).join("bin");
    if !bin.join("pip").exists() {
        eprintln!("==> Installing Python packages in {folder}");
        let probe = format!("import sys, ensurepip; assert sys.version_info >= (3, {minor})");
        let python = if process::python_accepts(&probe) {
            "python3".into()
        } else {
            let conda = Conda::find().with_context(|| {
                format!("this needs Python 3.{minor} or later with venv, or micromamba to fetch it")
            })?;
            let base = workspace.path(&format!("{folder}-python"));
            conda.install(&base, &[&format!("python=3.{minor}")])?;
            base.join("bin/python3")
        };
        process::run(workspace.command(python).args(["-m", "venv", folder]))?;
    }
    let pip = ["install", "--quiet", "--disable-pip-version-check"];
    process::run(workspace.command(bin.join("pip")).args(pip).args(packages))?;
    Ok(bin)
}
