//! A private `ollama serve`: its own port, home and models, so a user's Ollama is left alone.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use fs_err as fs;
use fs_err::File;

use crate::loopback;
use crate::process::Tethered;

/// A running server. Dropping it stops the server and its model runners.
pub(crate) struct Server {
    ollama: Ollama,
    model: String,
    _process: Tethered,
}

/// The program and the settings that its server and its client commands share.
struct Ollama {
    program: PathBuf,
    folder: PathBuf,
    address: SocketAddr,
}

impl Ollama {
    fn log(&self) -> PathBuf {
        self.folder.join("ollama.log")
    }

    fn command(&self) -> Result<Command> {
        let log = File::options().create(true).append(true).open(self.log())?.into_file();
        let mut command = Tethered::command(&self.program);
        command
            .env("HOME", self.folder.join("home"))
            .env("OLLAMA_MODELS", self.folder.join("models"))
            .env("OLLAMA_HOST", self.address.to_string())
            .env("OLLAMA_NO_CLOUD", "1")
            .stdout(log.try_clone()?)
            .stderr(log);
        Ok(command)
    }
}

impl Server {
    pub(super) fn start(program: PathBuf, folder: &Path, model: String) -> Result<Self> {
        let address = loopback::free_address()?;
        let ollama = Ollama { program, folder: folder.to_owned(), address };
        let log = ollama.log();
        fs::create_dir_all(folder.join("home")).and_then(|()| fs::write(&log, ""))?;

        let mut process = Tethered::spawn(ollama.command()?.arg("serve"))?;
        loopback::wait_for(&mut process, address)
            .with_context(|| format!("Ollama did not start; see {}", log.display()))?;
        Ok(Self { ollama, model, _process: process })
    }

    pub(super) fn create(&self, name: &str, modelfile: &Path) -> Result<()> {
        Tethered::run(self.ollama.command()?.args(["create", name, "--file"]).arg(modelfile))
            .with_context(|| format!("cannot create {name}; see {}", self.ollama.log().display()))
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.ollama.address
    }

    /// The variables that point a client at this server and its model.
    pub(crate) fn client_env(&self) -> [(&'static str, String); 2] {
        [("OLLAMA_HOST", self.ollama.address.to_string()), ("WINK_MODEL", self.model.clone())]
    }
}
