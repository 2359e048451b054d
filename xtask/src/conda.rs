//! Programs from conda-forge, through a client that is already installed.

use std::path::Path;

use anyhow::Result;

use crate::process::{self, Tethered};

/// A conda client, by the name of its program.
#[derive(Clone, Copy)]
pub(crate) struct Conda(&'static str);

impl Conda {
    pub(crate) fn find() -> Option<Self> {
        ["micromamba", "mamba", "conda"].into_iter().find(|name| process::on_path(name)).map(Self)
    }

    /// Creates an environment at `prefix` from conda-forge alone, whatever the user's channels.
    pub(crate) fn install(self, prefix: &Path, packages: &[&str]) -> Result<()> {
        Tethered::run(
            Tethered::command(self.0)
                .args(["create", "--quiet", "--yes"])
                .args(["--override-channels", "--channel", "conda-forge"])
                .arg("--prefix")
                .arg(prefix)
                .args(packages)
                .stdout(std::io::stderr()),
        )
    }
}
