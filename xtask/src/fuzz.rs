//! Fuzzing the stream decoders with cargo-fuzz, on the stable toolchain.
//!
//! `crates/wink-adapters/fuzz` has a target for each decoder, seeded from `tests/cases/wire`. It
//! needs a C++ compiler, and so is outside the workspace. No input may panic, take 10 seconds, or
//! decode differently when it is split. The corpus grows in `.local/fuzz/corpus`, and a failing
//! input is saved in that crate's `artifacts/`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fs_err as fs;

use crate::cargo::Workspace;
use crate::process;

pub(crate) const MANIFEST: &str = "crates/wink-adapters/fuzz/Cargo.toml";
pub(crate) const DEFAULT_SECONDS: u32 = 60;

const CRATE: &str = "crates/wink-adapters/fuzz";
/// Holds cargo-fuzz, its builds, and the inputs that it has found.
const FOLDER: &str = ".local/fuzz";
const CARGO_FUZZ: &str = "cargo-fuzz@0.13.2";
const CAPTURES: &str = "tests/cases/wire";
/// Named as the protocols are in the captures.
const TARGETS: [&str; 3] = ["chat", "responses", "messages"];

/// Runs each target for `seconds`, and then lints their crate.
pub(crate) fn run(workspace: &Workspace, seconds: u32) -> Result<()> {
    // To libFuzzer, no time at all means no limit.
    ensure!(seconds > 0, "give at least 1 second");
    let install = ["install", "--quiet", "--debug", "--locked", "--root", FOLDER, CARGO_FUZZ];
    process::run(&mut workspace.cargo(&install))?;
    // The decoders are fuzzed with the dependencies that they ship with.
    fs::copy(workspace.path("Cargo.lock"), workspace.path(CRATE).join("Cargo.lock"))?;

    let folder = workspace.path(FOLDER);
    for target in TARGETS {
        eprintln!("==> fuzz {target}");
        let corpus = folder.join("corpus").join(target);
        seed(&workspace.path(CAPTURES), target, &corpus)
            .with_context(|| format!("cannot seed {}", corpus.display()))?;
        process::run(
            workspace
                .command(folder.join("bin/cargo-fuzz"))
                // Sanitizers need nightly, and would find little in code without `unsafe`.
                .args(["run", "--dev", "--sanitizer=none", "--fuzz-dir", CRATE, "--target-dir"])
                .args([&folder.join("target"), Path::new(target), &corpus])
                .args([
                    "--",
                    "-verbosity=0",
                    "-print_funcs=0",
                    "-print_final_stats=1",
                    "-timeout=10",
                ])
                .arg(format!("-max_total_time={seconds}")),
        )?;
    }

    eprintln!("==> fuzz clippy");
    let clippy = ["clippy", "--all-targets", "--manifest-path", MANIFEST, "--target-dir", "target"];
    process::run(workspace.cargo(&clippy).args(["--", "-D", "warnings"]))
}

/// Copies the captured replies of `protocol` into `corpus`.
fn seed(captures: &Path, protocol: &str, corpus: &Path) -> Result<()> {
    fs::create_dir_all(corpus)?;
    let mut seeds = 0;
    for capture in fs::read_dir(captures)? {
        let capture = capture?;
        if capture.file_name().to_string_lossy().split('-').nth(1) == Some(protocol) {
            fs::copy(capture.path().join("response.body"), corpus.join(capture.file_name()))?;
            seeds += 1;
        }
    }
    ensure!(seeds > 0, "{} has no capture of {protocol}", captures.display());
    Ok(())
}
