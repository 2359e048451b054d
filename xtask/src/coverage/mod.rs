//! `cargo xtask coverage`: which lines of each crate the tests run.
//!
//! This calls LLVM's tools itself. cargo-llvm-cov tells a program where to count through its
//! environment, which the tests clear. `xtask/coverage/` links that place into each program.
//!
//! The figure is the share of lines under `crates/*/src` that any unit or integration test ran,
//! with all features on. Test modules, doc examples, `wink-macros` and the Lua, SQL and JavaScript
//! files are left out. A `wink` that a test starts or kills is counted, but a process in a sandbox
//! or of another user is not. Skipped tests lower the figures, and are listed.
//!
//! The build goes to `.local/coverage` and takes several gigabytes. `lcov.info` there is for
//! editors. The tools must be those of rustc's own LLVM: `rustup component add llvm-tools`, or else
//! conda-forge's. This has been run only on Linux.

mod report;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fs_err as fs;

use self::report::Report;
use crate::cargo::{Artifact, EVERYTHING, Workspace};
use crate::check::Skips;
use crate::conda::Conda;
use crate::process;

const TARGET: &str = ".local/coverage/target";
/// `xtask/coverage/rustc.sh` names this folder too.
const PROFILES: &str = ".local/coverage/profiles";
const LCOV: &str = ".local/coverage/lcov.info";

/// Measures and prints the coverage. A failed test fails this too, once the report is printed.
pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    let llvm = llvm_tools(workspace)?;
    // As a flag and not a variable, it does not reach the builds that tests start.
    let wrapper = workspace.path("xtask/coverage/rustc.sh");
    let wrapper = format!("build.rustc-workspace-wrapper={:?}", wrapper.to_string_lossy());
    let mut test = vec!["test", "--tests", "--target-dir", TARGET, "--config", &wrapper];
    test.extend(["--config", "build.incremental=false"].into_iter().chain(EVERYTHING));
    let programs = workspace.artifacts(&[&test[..], &["--no-run"]].concat())?;

    let profiles = workspace.path(PROFILES);
    if profiles.exists() {
        fs::remove_dir_all(&profiles)?;
    }
    fs::create_dir_all(&profiles)?;
    let mut cargo = workspace.cargo(&test);
    cargo.arg("--no-fail-fast").env("INSTA_UPDATE", "no").stdout(std::io::stderr());
    let skips = Skips::new(&workspace.path(".local"))?;
    let tests = process::status(cargo.env("WINK_SKIP_LOG", skips.path()))?;

    let lcov = export(&llvm, &profiles, &programs)?;
    fs::remove_dir_all(&profiles)?;
    let lcov = report::without_tests(&lcov, &workspace.path(""), |path| fs::read_to_string(path))?;
    fs::write(workspace.path(LCOV), lcov)?;
    show(workspace, None)?;
    skips.report(false)?;
    ensure!(tests.success(), "some tests failed, so these figures may be too low");
    Ok(())
}

/// Prints the last measurement, by crate or for the files of one.
pub(crate) fn show(workspace: &Workspace, name: Option<&str>) -> Result<()> {
    let lcov = fs::read_to_string(workspace.path(LCOV));
    let report = Report::parse(&lcov.context("measure first, with `cargo xtask coverage`")?)?;
    let table = name.map_or_else(|| Ok(report.by_crate()), |name| report.by_file(name))?;
    println!("{table}");
    Ok(())
}

/// The counts of all `programs`, in the LCOV format.
fn export(llvm: &Path, profiles: &Path, programs: &[Artifact]) -> Result<String> {
    let merged = profiles.join("merged.profdata");
    let mut merge = Command::new(llvm.join("llvm-profdata"));
    process::run(merge.args(["merge", "--sparse"]).arg(profiles).arg("--output").arg(&merged))?;

    let mut export = Command::new(llvm.join("llvm-cov"));
    export.args(["export", "--format=lcov", "--skip-functions", "--instr-profile"]).arg(merged);
    for program in programs {
        export.arg("--object").arg(&program.executable);
    }
    process::read(&mut export)
}

/// The folder with the tools of rustc's own LLVM: rustup's if it has them, or else conda-forge's.
fn llvm_tools(workspace: &Workspace) -> Result<PathBuf> {
    let rustc = |args: &[&str]| process::read(workspace.command("rustc").args(args));
    let rustup = Path::new(rustc(&["--print", "target-libdir"])?.trim()).with_file_name("bin");
    if rustup.join("llvm-cov").exists() {
        return Ok(rustup);
    }
    let about = rustc(&["--version", "--verbose"])?;
    let major = about.lines().find_map(|it| it.strip_prefix("LLVM version: ")?.split('.').next());
    let major = major.context("rustc does not name its LLVM")?;
    let prefix = workspace.path(&format!(".local/coverage/llvm-{major}"));
    if !prefix.join("bin/llvm-cov").exists() {
        let conda = Conda::find().context(
            "`coverage` needs LLVM's tools: run `rustup component add llvm-tools`, or install micromamba",
        )?;
        conda.install(&prefix, &[&format!("llvm-tools={major}")])?;
    }
    Ok(prefix.join("bin"))
}
