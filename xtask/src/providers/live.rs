//! A run with a tool on the local model, over each protocol: directly, and through LiteLLM.
//!
//! Six runs must each complete, read a file and answer with a fact from it, and a seventh must
//! outgrow the window. The proxy listens on loopback, inherits no environment, and logs to
//! `.local/litellm/litellm.log`. The runs are kept in `.local/live/runs.db`.

use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use fs_err as fs;

use super::litellm::Proxy;
use crate::cargo::Workspace;
use crate::local_model::Setup;
use crate::{process, wink};

const AGENT: &str = "xtask/providers/agent.toml";
const STORE: &str = ".local/live/runs.db";
/// Only the file that the agent must read has this.
const FACT: &str = "4817";
const KEY: &str = "sk-wink-loopback-only-not-a-secret";

/// Each protocol's prefix, and the path of its base URL.
const PROTOCOLS: [(&str, &str); 3] = [("chat", "/v1"), ("openai", "/v1"), ("anthropic", "")];

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    let setup = Setup::plan(workspace, &crate::local_model::SMOLLM2)?;
    let wink = wink::build(workspace)?;
    let ollama = setup.serve()?;
    let mut failed = try_each_protocol(workspace, &wink, "Ollama", ollama.address());
    eprintln!("==> a result that is larger than Ollama's window");
    outgrow_window(workspace, &wink, ollama.address())?;
    let proxy = Proxy::start(workspace, ollama.address(), KEY)?;
    failed.extend(try_each_protocol(workspace, &wink, "LiteLLM", proxy.address));
    ensure!(failed.is_empty(), "live runs failed: {}", failed.join(", "));
    Ok(())
}

/// Gives the names of the runs that failed.
fn try_each_protocol(
    workspace: &Workspace,
    wink: &Path,
    server: &str,
    address: SocketAddr,
) -> Vec<String> {
    let mut failed = Vec::new();
    for (prefix, path) in PROTOCOLS {
        let name = format!("`{prefix}:` on {server}");
        eprintln!("==> {name}");
        match ask(workspace, wink, prefix, &format!("http://{address}{path}")) {
            Ok(answer) => println!("{name}: read the file and answered {answer}"),
            Err(error) => {
                eprintln!("error: {error:#}");
                failed.push(name);
            }
        }
    }
    failed
}

fn ask(workspace: &Workspace, wink: &Path, prefix: &str, url: &str) -> Result<String> {
    let model = &crate::local_model::SMOLLM2.name().replacen("ollama", prefix, 1);
    let mut command = wink_run(workspace, wink, AGENT, model, url);
    let answer = wink::output_after_reading(&mut command, STORE)?.to_string();
    ensure!(answer.contains(FACT), "the answer lacks {FACT}: {answer}");
    Ok(answer)
}

/// The agent reads 7,000 tokens, where the window holds 4,096 and nothing says so.
fn outgrow_window(workspace: &Workspace, wink: &Path, ollama: SocketAddr) -> Result<()> {
    let folder = workspace.path(".local/live/large");
    fs::create_dir_all(&folder)?;
    fs::copy(workspace.path(AGENT), folder.join("agent.toml"))?;
    let lines: Vec<_> = (1000..2000).map(|n| format!("Locker {n} is empty.")).collect();
    fs::write(folder.join("notes.txt"), lines.join("\n"))?;
    let (model, url) = (crate::local_model::SMOLLM2.name(), format!("http://{ollama}"));
    let mut command = wink_run(workspace, wink, ".local/live/large/agent.toml", &model, &url);
    println!("it completed, and answered {}", wink::output_after_reading(&mut command, STORE)?);
    Ok(())
}

fn wink_run(workspace: &Workspace, wink: &Path, agent: &str, model: &str, url: &str) -> Command {
    let mut command = workspace.command(wink);
    command.args(["run", agent, "--store", STORE]);
    command.args(["--model", model, "--base-url", url]);
    // The user's keys and proxies stay out of it.
    command.env_clear().envs(process::variable("PATH").map(|path| ("PATH", path)));
    command.env("OPENAI_API_KEY", KEY).env("ANTHROPIC_API_KEY", KEY);
    command
}
