//! Real models that need no key, served by a private Ollama.
//!
//! Everything lives in `.local/model`. Each stage of the setup leaves a mark when it has finished,
//! so an interrupted setup goes on from the stage that was cut.
//!
//! A cut download starts over. Setting up takes half as much disk again as the weights, and a third
//! of them stays. Each command starts its own `ollama serve` on a free loopback port, which logs to
//! `.local/model/ollama.log` and ends with the command. The Modelfiles in `xtask/local-model` are
//! applied at every start, so an edit needs no download. The model gets half of the cores.

mod download;
mod programs;
mod server;

use std::fs::TryLockError;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use fs_err::File;

use self::programs::{Programs, Source};
pub(crate) use self::server::Server;
use crate::cargo::Workspace;
use crate::process::Tethered;

/// A model on Hugging Face that the converter knows.
pub(crate) struct LocalModel {
    /// What its Modelfile is called, and how its names in Ollama begin.
    key: &'static str,
    pub(crate) repository: &'static str,
    shards: &'static [&'static str],
    megabytes: u64,
}

/// The model of the test suites. It calls tools, but cannot fix a bug.
pub(crate) const SMOLLM2: LocalModel = LocalModel {
    key: "smollm2",
    repository: "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    shards: &["model.safetensors"],
    megabytes: 3425,
};

/// The model of the demo.
pub(crate) const GRANITE: LocalModel = LocalModel {
    key: "granite",
    repository: "ibm-granite/granite-3.3-2b-instruct",
    shards: &["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"],
    megabytes: 5070,
};

impl LocalModel {
    /// The model as wink names it.
    pub(crate) fn name(&self) -> String {
        format!("ollama:{}-tools", self.key)
    }
}

/// What is left to do before the model can be served.
pub(crate) struct Setup {
    model: &'static LocalModel,
    recipe: PathBuf,
    folder: PathBuf,
    programs: Programs,
}

impl Setup {
    /// Checks that this machine can finish the setup, and says what it will download.
    pub(crate) fn plan(workspace: &Workspace, model: &'static LocalModel) -> Result<Self> {
        let (recipe, folder) =
            (workspace.path("xtask/local-model"), workspace.path(".local/model"));
        let setup = Self { model, recipe, folder, programs: Programs::find() };
        // Both can fail, and then their one line should be all that is printed.
        let ollama =
            (!is_done(&setup.conda_ollama())).then(|| setup.programs.ollama()).transpose()?;
        let python = (!setup.is_converted()).then(|| setup.programs.python()).transpose()?;
        if let Some(Source::Conda(_)) = ollama {
            eprintln!(
                "Will download Ollama from conda-forge (under 100 MB), as it is not on PATH."
            );
        }
        if let Some(Source::Conda(_)) = python {
            eprintln!("Will download Python from conda-forge (under 100 MB), for the converter.");
        }
        if !setup.is_converted() {
            eprintln!(
                "Will download {} from Hugging Face ({} MB) and a converter (40 MB).\n\
                 This happens once. It needs half as much again in {}, and a third of it stays.",
                model.repository,
                model.megabytes,
                setup.folder.display()
            );
        }
        Ok(setup)
    }

    /// Finishes the setup and starts a server that has the model.
    pub(crate) fn serve(self) -> Result<Server> {
        let _lock = self.lock()?;
        let ollama = self.ollama()?;
        if !self.is_converted() {
            self.download_and_convert()?;
        }
        remove(&self.scratch().join("weights"))?;

        let server = Server::start(ollama, &self.folder, self.model.name())?;
        if !self.imported().exists() {
            eprintln!("==> Importing the model into Ollama");
            let modelfile = self.scratch().join("Modelfile");
            write(&modelfile, "FROM ./weights.gguf\n")?;
            // That is the name that the Modelfile's `FROM` expects.
            server.create(&format!("{}-weights", self.model.key), &modelfile)?;
            write(&self.imported(), "")?;
        }
        remove(&self.scratch())?;
        // Threads wait for each other at every layer, so one that shares its core slows them all.
        let threads =
            std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
        let recipe = fs::read_to_string(self.recipe.join(format!("{}.Modelfile", self.model.key)))?;
        let modelfile = self.folder.join("Modelfile");
        write(&modelfile, &format!("{recipe}PARAMETER num_thread {threads}\n"))?;
        server.create(self.model.name().trim_start_matches("ollama:"), &modelfile)?;
        Ok(server)
    }

    /// Holds all that is needed only until the import.
    fn scratch(&self) -> PathBuf {
        self.folder.join(format!("scratch-{}", self.model.key))
    }

    fn gguf(&self) -> PathBuf {
        self.scratch().join("weights.gguf")
    }

    fn imported(&self) -> PathBuf {
        self.folder.join("models").join(format!(".{}", self.model.key))
    }

    fn is_converted(&self) -> bool {
        self.imported().exists() || self.gguf().exists()
    }

    fn conda_ollama(&self) -> PathBuf {
        self.folder.join("ollama")
    }

    fn lock(&self) -> Result<File> {
        let path = self.folder.join("lock");
        let file = fs::create_dir_all(&self.folder).and_then(|()| File::create(&path))?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            eprintln!("Waiting for another setup of the local model to finish");
            file.lock()?;
        }
        Ok(file)
    }

    fn ollama(&self) -> Result<PathBuf> {
        let prefix = self.conda_ollama();
        if !is_done(&prefix) {
            let Source::Conda(client) = self.programs.ollama()? else {
                return Ok("ollama".into());
            };
            stage(&prefix, "Installing Ollama", || {
                client.install(&prefix, &["ollama=0.24.*=cpu*"])
            })?;
        }
        Ok(prefix.join("bin/ollama"))
    }

    fn python(&self) -> Result<PathBuf> {
        let Source::Conda(client) = self.programs.python()? else {
            return Ok("python3".into());
        };
        let prefix = self.scratch().join("python");
        stage(&prefix, "Installing Python", || client.install(&prefix, &["python=3.12"]))?;
        Ok(prefix.join("bin/python3"))
    }

    fn download_and_convert(&self) -> Result<()> {
        let venv = self.scratch().join("venv");
        let weights = self.scratch().join("weights");
        let base_python = self.python()?;
        let python = venv.join("bin/python");
        stage(&venv, "Installing the converter", || {
            Tethered::run(Tethered::command(base_python).args(["-m", "venv"]).arg(&venv))?;
            let requirements = self.recipe.join("requirements.txt");
            let install = ["-m", "pip", "install", "--quiet", "--requirement"];
            Tethered::run(Tethered::command(&python).args(install).arg(requirements))
        })?;

        // The client cannot continue a cut file, and would leave the piece beside its next try.
        stage(&weights, "Downloading the weights", || {
            download::weights(self.model, &venv.join("bin/hf"), &weights)
        })?;

        eprintln!("==> Converting the weights to 4 bits (about a minute)");
        let partial = self.gguf().with_extension("partial");
        let convert = self.recipe.join("convert.py");
        Tethered::run(Tethered::command(python).args([&convert, &weights, &partial]))?;
        Ok(fs::rename(&partial, self.gguf())?)
    }
}

/// The file that marks a folder as complete.
const DONE: &str = ".done";

fn is_done(folder: &Path) -> bool {
    folder.join(DONE).exists()
}

/// Makes `folder` with `make` unless it is complete, first removing what an earlier try left.
fn stage(folder: &Path, title: &str, make: impl FnOnce() -> Result<()>) -> Result<()> {
    if is_done(folder) {
        return Ok(());
    }
    eprintln!("==> {title}");
    remove(folder)?;
    make()?;
    write(&folder.join(DONE), "")
}

fn write(path: &Path, text: &str) -> Result<()> {
    Ok(fs::write(path, text)?)
}

fn remove(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => Ok(result?),
    }
}
