//! The benchmarks. Each prints a Markdown table of ratios measured in one run.

mod fixes;
mod overhead;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

pub(crate) use self::overhead::RIG_MANIFEST;
use crate::cargo::Workspace;
use crate::{process, vendors, venv};

const OVERHEAD: &str = "overhead";
const BINARY: &str = "binary";
const CAST: &str = "cast";
const TOKENS: &str = "tokens";
const JOURNAL: &str = "journal";
const SCALE: &str = "scale";
const WORKER: &str = "worker";
const STORED: &str = "stored";
const SERVE: &str = "serve";
const MAILBOX: &str = "mailbox";
const SANDBOX: &str = "sandbox";
const HARNESS: &str = "harness";
const RENDER: &str = "render";
const OPTIMIZER: &str = "optimizer";
const ORIGINAL: &str = "weakincentives==0.20.0";
/// The cargo benches, each with its package.
const BENCHES: [(&str, &str); 7] = [
    ("transaction", "wink-agents"),
    ("startup", "wink-agents"),
    (RENDER, "wink-agents"),
    ("grep", "wink-tools"),
    ("evals", "wink-evals"),
    ("children", "wink-flow"),
    ("proof", "wink-verify"),
];

/// Runs the benchmarks that `args` names, or all. From the first flag on, `args` is for `overhead`, or
/// else for `scale`.
pub(crate) fn run(workspace: &Workspace, args: &[&str]) -> Result<()> {
    let (names, flags) = args.split_at(args.iter().take_while(|arg| !arg.starts_with('-')).count());
    let scripts = [
        OVERHEAD, BINARY, CAST, TOKENS, JOURNAL, SCALE, WORKER, STORED, SERVE, MAILBOX, SANDBOX,
        HARNESS, OPTIMIZER,
    ];
    let known: Vec<_> = scripts.into_iter().chain(BENCHES.map(|(name, _)| name)).collect();
    for name in names {
        ensure!(known.contains(name), "no benchmark `{name}`; choose among {}", known.join(", "));
    }
    let chosen = |name| names.is_empty() || names.contains(&name);
    let takes_flags = chosen(OVERHEAD) || chosen(SCALE);
    ensure!(flags.is_empty() || takes_flags, "only `{OVERHEAD}` and `{SCALE}` take flags");

    if chosen(OVERHEAD) {
        overhead::run(workspace, flags)?;
    }
    if chosen(BINARY) {
        check_python()?;
        let wink = workspace.binary("wink-cli", "wink", "dist")?;
        let floor = workspace.binary("bench-floor", "bench-floor", "dist")?;
        println!("\n## {BINARY}\n");
        process::run(
            workspace.command("python3").arg("xtask/bench/binary.py").args([wink, floor]),
        )?;
    }
    if chosen(CAST) {
        fixes::cast(workspace)?;
    }
    if chosen(TOKENS) {
        fixes::tokens(workspace)?;
    }
    if chosen(JOURNAL) {
        check_python()?;
        let driver = workspace.binary("bench-wink", "bench-wink", "dist")?;
        println!("\n## {JOURNAL}\n");
        process::run(workspace.command("python3").arg("xtask/bench/journal.py").arg(driver))?;
    }
    if chosen(SCALE) {
        scale(workspace, if chosen(OVERHEAD) { &[] } else { flags })?;
    }
    let has_redis = process::on_path("redis-server");
    ensure!(has_redis || !chosen(WORKER), "`{WORKER}` needs redis-server: install it");
    for name in [WORKER, STORED, SERVE].into_iter().filter(|name| chosen(name)) {
        check_python()?;
        let wink = workspace.binary("wink-cli", "wink", "dist")?;
        println!("\n## {name}\n");
        process::run(workspace.command("python3").arg(format!("xtask/bench/{name}.py")).arg(wink))?;
    }
    if chosen(MAILBOX) {
        mailbox(workspace)?;
    }
    if chosen(SANDBOX) {
        ensure!(process::on_path("bwrap"), "`{SANDBOX}` needs bubblewrap: install it");
        let driver = build_driver(workspace, SANDBOX)?;
        println!("\n## {SANDBOX}\n");
        process::run(&mut workspace.command(driver))?;
    }
    if chosen(HARNESS) {
        vendors::install(workspace)?;
        let driver = build_driver(workspace, HARNESS)?;
        println!("\n## {HARNESS}\n");
        let programs = workspace.path(vendors::FOLDER).join("node_modules/.bin");
        process::run(workspace.command(driver).arg(programs))?;
    }
    if chosen(OPTIMIZER) {
        let python = venv::install(workspace, ".local/gepa", 11, &["gepa==0.1.4"])?.join("python");
        let wink = workspace.binary("wink-cli", "wink", "dist")?;
        println!("\n## {OPTIMIZER}\n");
        process::run(workspace.command(python).arg("xtask/bench/optimizer.py").arg(wink))?;
    }
    if chosen(RENDER) {
        // The benchmark looks for the Python original there.
        venv::install(workspace, ".local/render/venv", 12, &[ORIGINAL])?;
    }
    for (name, _) in BENCHES.into_iter().filter(|(name, _)| chosen(name)) {
        println!("\n## {name}\n");
        let mut cargo = workspace.cargo(&["bench", "--locked", "--profile=dist", "--bench", name]);
        // With every package named, all have the same features, and share their libraries.
        process::run(cargo.args(BENCHES.map(|(_, package)| format!("--package={package}"))))?;
    }
    Ok(())
}

/// Builds the driver of the benchmark `name`, on the libraries that the `wink` program has.
fn build_driver(workspace: &Workspace, name: &str) -> Result<PathBuf> {
    let name = format!("bench-{name}");
    let build = ["build", "--locked", "--profile=dist", "-pwink-cli", "-p", &name, "--bin", &name];
    let driver = workspace.artifacts(&build)?.pop();
    Ok(driver.with_context(|| format!("building {name} made no binary"))?.executable)
}

fn scale(workspace: &Workspace, flags: &[&str]) -> Result<()> {
    check_python()?;
    let driver = workspace.binary("bench-wink", "bench-scale", "dist")?;
    let wink = workspace.binary("wink-cli", "wink", "dist")?;
    println!("\n## {SCALE}\n");
    let mut python = workspace.command("python3");
    process::run(python.arg("xtask/bench/scale.py").args([driver, wink]).args(flags))
}

fn mailbox(workspace: &Workspace) -> Result<()> {
    ensure!(process::on_path("redis-server"), "`{MAILBOX}` needs redis-server: install it");
    let packages = [ORIGINAL, "redis==8.2.1", "hiredis==3.5.0"];
    let python = venv::install(workspace, ".local/mailbox/venv", 12, &packages)?.join("python");
    let driver = build_driver(workspace, MAILBOX)?;
    println!("\n## {MAILBOX}\n");
    process::run(workspace.command(driver).arg(python).arg("xtask/bench/mailbox/original.py"))
}

/// measure.py, on which the other scripts build, waits for its drivers by their pidfds.
fn check_python() -> Result<()> {
    let probe = "import os, sys; os.pidfd_open; assert sys.version_info >= (3, 11)";
    let is_fit = process::python_accepts(probe);
    ensure!(is_fit, "this needs Linux, and Python 3.11 or later as python3");
    Ok(())
}
