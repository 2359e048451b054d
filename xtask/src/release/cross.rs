//! Type-checking for macOS and Windows, with conda-forge's Rust. Nothing is linked or run.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result};

use crate::cargo::Workspace;
use crate::conda::Conda;
use crate::process;

const FOLDER: &str = ".local/cross";
/// The oldest from `rust-version` on for which conda-forge has both standard libraries.
const RUST: &str = "rust=1.96.0";
const MACOS: &str = "aarch64-apple-darwin";
const WINDOWS: &str = "x86_64-pc-windows-msvc";

/// The facade's features that need no Unix.
const PORTABLE: &str = "default,macros,skills,flow,mailbox,redis,evals,otlp";

/// Stands in for the C compiler and the archiver, whose output a type check never reads.
const NO_C: &str = r#"#!/bin/sh
for word; do
    word=${word#-Fo}
    word=${word#-out:}
    case $word in /*.o | /*.a | /*.lib) : >>"$word" ;; esac
done
"#;

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    let prefix = workspace.path(FOLDER);
    if !prefix.join("lib/rustlib").join(WINDOWS).exists() {
        let conda = Conda::find().context("`cross` needs micromamba, mamba or conda")?;
        let packages = [RUST, &format!("rust-std-{MACOS}"), &format!("rust-std-{WINDOWS}")];
        conda.install(&prefix, &packages)?;
    }
    let no_c = prefix.join("no-c");
    fs::write(&no_c, NO_C)?;
    fs::set_permissions(&no_c, fs::Permissions::from_mode(0o755))?;
    let path = process::path_with(&prefix.join("bin"))?;

    let everything = ["--workspace", "--all-features", "--exclude=bench-*"];
    let portable = ["--package=wink-agents", "--package=wink-testkit", "--features", PORTABLE];
    for (target, scope) in [(MACOS, &everything[..]), (WINDOWS, &portable[..])] {
        eprintln!("==> {target}");
        let mut cargo = workspace.command(prefix.join("bin/cargo"));
        cargo.args(["check", "--locked", "--keep-going", "--target", target]).args(scope);
        cargo.env("PATH", &path).env("CARGO_TARGET_DIR", prefix.join("target"));
        cargo.env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER", "cc");
        process::run(cargo.env("TARGET_CC", &no_c).env("TARGET_AR", &no_c))?;
    }
    Ok(())
}
