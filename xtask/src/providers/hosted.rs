//! The conformance cases on hosted models, with the user's own keys.

use anyhow::Result;

use crate::cargo::Workspace;
use crate::process;

pub(crate) fn run(workspace: &Workspace, models: &[&str]) -> Result<()> {
    let example = ["run", "--locked", "--package", "wink-adapters", "--all-features"];
    process::run(workspace.cargo(&example).args(["--example", "hosted", "--"]).args(models))
}
