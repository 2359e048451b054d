//! Where Ollama and Python come from: `PATH`, or else conda-forge through an installed client.

use std::path::Path;

use anyhow::{Context, Result};

use crate::process::{self, Tethered};

/// Debian ships Python without `ensurepip`, and then `venv` fails halfway.
const PYTHON_PROBE: &str = "import sys, venv, ensurepip; assert sys.version_info >= (3, 11)";

/// What this machine has.
pub(super) struct Programs {
    ollama: bool,
    python: bool,
    conda: Option<Conda>,
}

pub(super) enum Source {
    Path,
    Conda(Conda),
}

/// A conda client, by the name of its program.
#[derive(Clone, Copy)]
pub(super) struct Conda(&'static str);

impl Programs {
    pub(super) fn find() -> Self {
        let clients = ["micromamba", "mamba", "conda"];
        Self {
            ollama: process::on_path("ollama"),
            python: process::python_accepts(PYTHON_PROBE),
            conda: clients.into_iter().find(|client| process::on_path(client)).map(Conda),
        }
    }

    pub(super) fn ollama(&self) -> Result<Source> {
        self.source(self.ollama).context(
            "the local model needs Ollama: install it (https://ollama.com/download), \
             or micromamba to fetch it",
        )
    }

    pub(super) fn python(&self) -> Result<Source> {
        self.source(self.python).context(
            "setting up the local model needs Python 3.11 or later with venv: install it, \
             or micromamba to fetch it",
        )
    }

    fn source(&self, on_path: bool) -> Option<Source> {
        if on_path { Some(Source::Path) } else { self.conda.map(Source::Conda) }
    }
}

impl Conda {
    /// Creates an environment at `prefix` from conda-forge alone, whatever the user's channels.
    pub(super) fn install(self, prefix: &Path, package: &str) -> Result<()> {
        Tethered::run(
            Tethered::command(self.0)
                .args(["create", "--quiet", "--yes"])
                .args(["--override-channels", "--channel", "conda-forge"])
                .arg("--prefix")
                .arg(prefix)
                .arg(package)
                .stdout(std::io::stderr()),
        )
    }
}
