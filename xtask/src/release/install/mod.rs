//! `cargo xtask install`: installs `wink` outside the checkout in each way that users can, and
//! has it do its main job.

mod binary;
mod model;
mod source;
mod trial;

use std::env;
use std::path::Path;

use anyhow::Result;
use fs_err as fs;

use super::dist;
use crate::cargo::Workspace;

/// Builds and tries everything. It tests the last commit, and refuses changes that are not committed.
pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    outside(|folder| {
        source::run(workspace, folder)?;
        let built = dist::run(workspace)?;
        let wink = binary::run(workspace, &built, folder)?;
        if cfg!(target_os = "linux") {
            binary::on_old_glibc(workspace, &wink, folder)?;
        }
        Ok(())
    })
}

/// Tries only the archive and the wheel that `cargo xtask dist` left in `built`.
pub(crate) fn binaries(workspace: &Workspace, built: &Path) -> Result<()> {
    let built = fs::canonicalize(built)?;
    outside(|folder| binary::run(workspace, &built, folder).map(drop))
}

/// Works in an empty folder outside the checkout. After a failure, that is left to be looked at.
fn outside(work: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let folder = env::temp_dir().join("wink-install");
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    work(&folder)?;
    fs::remove_dir_all(&folder)?;
    eprintln!("==> install passed");
    Ok(())
}
