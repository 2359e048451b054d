//! The benchmarks of a scripted fix on a real project: its time, and its tokens.

use anyhow::{Result, ensure};

use super::{CAST, TOKENS};
use crate::cargo::Workspace;
use crate::{process, vendors};

const TOKENIZER_FOLDER: &str = ".local/tokenizer";
/// It has its vocabularies inside.
const TOKENIZER: &str = "js-tiktoken@1.0.21";

pub(super) fn cast(workspace: &Workspace) -> Result<()> {
    prepare(workspace, CAST, &["make", "strace"])?;
    let wink = workspace.binary("wink-cli", "wink", "dist")?;
    println!("\n## {CAST}\n");
    process::run(workspace.command("python3").arg("xtask/bench/cast.py").arg(wink))
}

pub(super) fn tokens(workspace: &Workspace) -> Result<()> {
    prepare(workspace, TOKENS, &["rg"])?;
    vendors::install(workspace)?;
    vendors::install_packages(workspace, TOKENIZER_FOLDER, &[TOKENIZER])?;
    let wink = workspace.binary("wink-cli", "wink", "dist")?;
    println!("\n## {TOKENS}\n");
    // With a network of their own, the vendors' programs reach nothing but the scripted model.
    let mut offline = workspace.command("bwrap");
    offline.args(["--dev-bind", "/", "/", "--unshare-net", "python3", "xtask/bench/tokens.py"]);
    process::run(offline.args([
        wink,
        workspace.path(vendors::FOLDER).join("node_modules/.bin"),
        workspace.path(TOKENIZER_FOLDER).join("node_modules/js-tiktoken"),
    ]))
}

/// Checks for the `programs` that the benchmark `name` needs, and downloads the projects.
fn prepare(workspace: &Workspace, name: &str, programs: &[&str]) -> Result<()> {
    super::check_python()?;
    for program in ["bwrap", "git"].iter().chain(programs) {
        ensure!(process::on_path(program), "`{name}` needs {program}: install it");
    }
    process::run(workspace.command("python3").arg("xtask/bench/projects.py"))
}
