//! Every crate with no feature and with each alone.

use anyhow::{Result, ensure};

use crate::cargo::Workspace;
use crate::process;

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    let mut failed = Vec::new();
    for package in workspace.published()? {
        let features = package.features.keys().map(String::as_str);
        for feature in [""].into_iter().chain(features) {
            eprintln!("==> {} [{feature}]", package.name);
            let mut cargo =
                workspace.cargo(&["clippy", "--locked", "--quiet", "--no-default-features"]);
            cargo.args(["--package", &package.name, "--features", feature, "--", "-D", "warnings"]);
            failed.extend(
                process::run(&mut cargo).err().map(|_| format!("{} [{feature}]", package.name)),
            );
        }
    }
    ensure!(failed.is_empty(), "these do not build alone: {}", failed.join(", "));

    Ok(())
}
