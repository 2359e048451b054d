//! A private LiteLLM proxy in front of the local model.

use std::net::SocketAddr;

use anyhow::{Context, Result};
use fs_err::File;

use crate::cargo::Workspace;
use crate::process::Tethered;
use crate::{loopback, venv};

const FOLDER: &str = ".local/litellm";

/// With these, LiteLLM uses the data that it ships and fetches none. It has no telemetry to turn off.
const OFFLINE: [&str; 6] = [
    "LITELLM_LOCAL_MODEL_COST_MAP",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS",
    "LITELLM_LOCAL_BLOG_POSTS",
    "LITELLM_LOCAL_POLICY_TEMPLATES",
    "HF_HUB_OFFLINE",
];

/// A running proxy. Dropping it stops the proxy.
pub(super) struct Proxy {
    pub(super) address: SocketAddr,
    _process: Tethered,
}

impl Proxy {
    /// Starts a proxy for the Ollama at `ollama`, which admits only `key`.
    pub(super) fn start(workspace: &Workspace, ollama: SocketAddr, key: &str) -> Result<Self> {
        let packages = ["--requirement", "xtask/providers/litellm.txt"];
        let bin = venv::install(workspace, FOLDER, 11, &packages)?;
        eprintln!("==> Starting LiteLLM");
        let folder = workspace.path(FOLDER);
        let address = loopback::free_address()?;
        let path = folder.join("litellm.log");
        let log = File::create(&path)?.into_file();
        let mut process = Tethered::spawn(
            Tethered::command(bin.join("litellm"))
                .arg("--config")
                .arg(workspace.path("xtask/providers/litellm.yaml"))
                .args(["--host", &address.ip().to_string(), "--port", &address.port().to_string()])
                .current_dir(&folder)
                .env_clear()
                .envs(OFFLINE.map(|name| (name, "True")))
                .env("HOME", &folder)
                // In any other mode it looks for a `.env` file in the folders above it.
                .env("LITELLM_MODE", "PRODUCTION")
                .env("LITELLM_MASTER_KEY", key)
                .env("OLLAMA_API_BASE", format!("http://{ollama}"))
                .stdout(log.try_clone()?)
                .stderr(log),
        )?;
        loopback::wait_for(&mut process, address)
            .with_context(|| format!("LiteLLM did not start; see {}", path.display()))?;
        Ok(Self { address, _process: process })
    }
}
