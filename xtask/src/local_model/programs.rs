//! Where Ollama and Python come from: `PATH`, or else conda-forge through an installed client.

use anyhow::{Context, Result};

use crate::conda::Conda;
use crate::process;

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

impl Programs {
    pub(super) fn find() -> Self {
        Self {
            ollama: process::on_path("ollama"),
            python: process::python_accepts(PYTHON_PROBE),
            conda: Conda::find(),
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
