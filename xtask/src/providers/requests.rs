//! Request bodies, as the adapters send them, against the official Python SDKs' types.

use std::fs;

use anyhow::{Context, Result};

use crate::cargo::Workspace;
use crate::{process, venv};

const FOLDER: &str = ".local/sdks";

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    eprintln!("==> providers requests");
    let bin = venv::install(workspace, FOLDER, 11, &["--requirement", "xtask/providers/sdks.txt"])?;
    let example = ["run", "--locked", "--package", "wink-adapters", "--example", "request_bodies"];
    let bodies = workspace.path(FOLDER).join("bodies.jsonl");
    fs::write(&bodies, process::read(&mut workspace.cargo(&example))?)
        .with_context(|| format!("cannot write {}", bodies.display()))?;
    process::run(
        workspace.command(bin.join("python")).arg("xtask/providers/validate.py").arg(bodies),
    )
}
