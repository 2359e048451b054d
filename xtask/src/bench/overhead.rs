//! The drivers of the `overhead` benchmark: the floor, wink and the peers.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::cargo::Workspace;
use crate::{process, venv};

pub(crate) const RIG_MANIFEST: &str = "xtask/bench/peers/rig/Cargo.toml";

const RIG: &str = "rig";
/// The one peer that cannot stream, and so is compared with a floor that does not.
const ORIGINAL: &str = "weakincentives";
const PEERS: [&str; 5] = [RIG, ORIGINAL, "openai-agents", "pydantic-ai", "langgraph"];
const RESPONSES: &str = "responses";
const CHAT: &str = "chat";

/// What the flags choose.
#[derive(Debug, PartialEq)]
struct Plan<'a> {
    api: &'a str,
    peers: Vec<&'a str>,
    /// The flags that are for measure.py.
    rest: Vec<&'a str>,
}

impl<'a> Plan<'a> {
    fn new(flags: &[&'a str]) -> Result<Self> {
        let mut api = RESPONSES;
        let mut peers = "all";
        let mut rest = Vec::new();
        let mut flags = flags.iter().copied();
        while let Some(flag) = flags.next() {
            let mut value = || flags.next().with_context(|| format!("{flag} needs a value"));
            match flag {
                "--api" => api = value()?,
                "--peers" => peers = value()?,
                _ => rest.push(flag),
            }
        }
        ensure!([RESPONSES, CHAT].contains(&api), "--api is {RESPONSES} or {CHAT}");
        // The Python drivers speak only Responses.
        let able: &[&str] = if api == CHAT { &[RIG] } else { &PEERS };
        let peers = match peers {
            "all" => able.to_vec(),
            "none" => Vec::new(),
            names => names.split(',').collect(),
        };
        for peer in &peers {
            let names = able.join(", ");
            ensure!(
                able.contains(peer),
                "no peer `{peer}` on {api}; choose all, none, or among {names}"
            );
        }
        Ok(Self { api, peers, rest })
    }
}

pub(super) fn run(workspace: &Workspace, flags: &[&str]) -> Result<()> {
    let Plan { api, peers, rest } = Plan::new(flags)?;
    super::check_python()?;
    let driver = |name| workspace.binary(name, name, "dist").map(|path| shell_word(&path));
    let floor = driver("bench-floor")?;
    let wink = driver("bench-wink")?;
    // With `--stream`, measure.py fails a row unless every request was streamed.
    let mode = format!("--stream --api {api}");
    let mut drivers = vec![
        format!("floor={floor} {mode}"),
        format!("wink-memory={wink} {mode} --store memory"),
        format!("wink-sqlite={wink} {mode} --store sqlite"),
    ];
    let mut slow = Vec::new();
    for peer in peers {
        let command = match peer {
            RIG => format!("{} {mode}", rig(workspace)?),
            ORIGINAL => {
                drivers.push(format!("floor-unstreamed={floor} --api {api}"));
                python(workspace, peer)?
            }
            _ => python(workspace, peer)? + " --stream",
        };
        drivers.push(format!("{peer}={command}"));
        slow.extend((peer != RIG).then(|| format!("--slow={peer}")));
    }
    println!("\n## overhead, on {api}\n");
    let mut measure = workspace.command("python3");
    process::run(measure.arg("xtask/bench/measure.py").args(drivers).args(slow).args(rest))
}

fn rig(workspace: &Workspace) -> Result<String> {
    let build = ["build", "--locked", "--release", "--manifest-path", RIG_MANIFEST];
    let args = [&build[..], &["--target-dir", ".local/peers/rig"]].concat();
    let driver = workspace.artifacts(&args)?.pop().context("building rig's driver made nothing")?;
    Ok(shell_word(&driver.executable))
}

/// Installs a Python peer, and gives the command of its driver.
fn python(workspace: &Workspace, peer: &str) -> Result<String> {
    let requirements = format!("xtask/bench/peers/requirements/{peer}.txt");
    let bin =
        venv::install(workspace, &format!(".local/peers/{peer}"), 12, &["-r", &requirements])?;
    Ok(format!("{} xtask/bench/peers/run.py {peer}", shell_word(&bin.join("python"))))
}

/// Quotes a path for measure.py, which splits a driver's command as a shell would.
fn shell_word(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_peers_are_those_that_speak_the_protocol() {
        assert_eq!(Plan::new(&[]).unwrap().peers, PEERS);
        assert_eq!(
            Plan::new(&["--repeats", "5", "--api", "chat"]).unwrap(),
            Plan { api: CHAT, peers: vec![RIG], rest: vec!["--repeats", "5"] }
        );
        let error = Plan::new(&["--api", "chat", "--peers", "rig,langgraph"]).unwrap_err();
        assert_eq!(
            error.to_string(),
            "no peer `langgraph` on chat; choose all, none, or among rig"
        );
    }
}
