//! Requests, as the adapters send them, against the official Python SDKs: their types, and what they send.
//!
//! The `request_bodies` example of `wink-adapters` records what each protocol sends in awkward
//! cases. Every body must be valid, and no spoiled copy may be. The SDKs' types say next to nothing
//! about JSON Schemas, the order of messages or other servers' additions, so those are not covered.
//! One field that an SDK lacks is allowed: `temperature` in Messages, which only older Claude
//! models take.
//!
//! `clouds.py` has an SDK and `wink` each call a loopback recorder with the same variables, and
//! compares the paths, headers and names of models. It checks wink's AWS signatures with botocore.

use anyhow::Result;
use fs_err as fs;

use crate::cargo::Workspace;
use crate::{process, venv, wink};

const FOLDER: &str = ".local/sdks";

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    eprintln!("==> providers requests");
    let bin = venv::install(workspace, FOLDER, 11, &["--requirement", "xtask/providers/sdks.txt"])?;
    let example = ["run", "--locked", "--package", "wink-adapters", "--example", "request_bodies"];
    let bodies = workspace.path(FOLDER).join("bodies.jsonl");
    fs::write(&bodies, process::read(&mut workspace.cargo(&example))?)?;
    process::run(
        workspace.command(bin.join("python")).arg("xtask/providers/validate.py").arg(bodies),
    )?;
    let wink = wink::build(workspace)?;
    process::run(workspace.command(bin.join("python")).arg("xtask/providers/clouds.py").arg(wink))
}
