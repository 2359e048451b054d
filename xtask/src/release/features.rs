//! Every crate with no feature and with each alone, and the weight of the facade's default.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, ensure};

use crate::cargo::Workspace;
use crate::process;

/// A package that depends on rig with its default features, which the benchmark's peer does not.
const RIG_USER: &str = r#"package = { name = "user", edition = "2024" }
lib.path = "lib.rs"
dependencies.rig = "=0.44.0"
workspace = {}
"#;

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    let mut failed = Vec::new();
    for package in workspace.published()? {
        let features = package.features.keys().map(String::as_str);
        for feature in [""].into_iter().chain(features) {
            eprintln!("==> {} [{feature}]", package.name);
            let mut cargo =
                workspace.cargo(&["clippy", "--locked", "--quiet", "--no-default-features"]);
            cargo.args(["--package", &package.name, "--features", feature, "--", "-D", "warnings"]);
            failed.extend(
                process::run(&mut cargo).err().map(|_| format!("{} [{feature}]", package.name)),
            );
        }
    }
    ensure!(failed.is_empty(), "these do not build alone: {}", failed.join(", "));

    let wink = crates(workspace, &["--package", "wink-agents"])?;
    let peer = workspace.path(".local/rig-user");
    fs::create_dir_all(&peer)?;
    fs::write(peer.join("Cargo.toml"), RIG_USER)?;
    let rig = crates(workspace, &["--manifest-path=.local/rig-user/Cargo.toml", "--package=rig"])?;
    println!("crates in a default build: wink-agents {wink}, rig {rig}");
    ensure!(wink < rig, "the facade's default features must pull fewer crates than rig does");
    Ok(())
}

/// How many crates it takes to build the package that `args` name, for this machine.
fn crates(workspace: &Workspace, args: &[&str]) -> Result<usize> {
    let mut tree = workspace.cargo(&["tree", "--quiet", "--edges=no-dev", "--prefix=none"]);
    let tree = process::read(tree.args(args))?;
    Ok(tree.lines().map(|line| line.trim_end_matches(" (*)")).collect::<BTreeSet<_>>().len())
}
