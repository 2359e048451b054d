//! The project's own commands, run as `cargo xtask COMMAND`. `docs/development.md` is their manual.
//!
//! This crate depends on no wink crate, so it can still report when they are broken.

mod bench;
mod cargo;
mod check;
mod conda;
mod coverage;
mod demo;
mod forges;
mod fuzz;
mod local_model;
mod loopback;
mod process;
mod providers;
mod release;
#[path = "../../crates/wink-adapters/src/suggested.rs"]
#[expect(
    dead_code,
    unreachable_pub,
    reason = "the file is a library's, and is shared to save its build"
)]
mod suggested;
mod tla;
mod triage;
mod vendors;
mod venv;
mod wink;

use std::env;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::cargo::Workspace;
use crate::local_model::Setup;
use crate::tla::Checker;

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  check [STEP]...             format, lints, tests, docs, layering and specs
  full                        check, then the long suites
  coverage                    run the tests, and print the share of each crate's lines that ran
  coverage show [CRATE]       print the last measurement again, or the lines of CRATE that did not run
  features                    build every feature alone
  cross                       type-check for macOS and Windows
  dist                        build the archive and the wheel for this system, in target/distrib
  install                     install in every way, outside the checkout, and run the main job
  install FOLDER              the same for only the archive and the wheel in FOLDER
  simulate                    crash many seeded runs around every journal write
  fleet                       2,000 requests over four workers that are killed and frozen
  vendors                     install Claude Code, Codex, OpenCode and Copilot in .local/vendors
  harbor                      install Harbor in .local/harbor, to judge the ATIF export
  forges                      install GitHub's API descriptions in .local/forges, to judge the mocks
  api                         run schemathesis on the HTTP API of `wink serve`
  harnesses                   the whole conformance suite on those, and on wink's own loop
  tla [PATH]                  model-check the TLA+ specs in specs/, or the one at PATH
  demo                        fix a bug in a sample project with a real model
  optimize                    improve the triage example's vague prompt on a local model
  providers live              run a tool over each protocol, on the local model and through LiteLLM
  providers requests          hold requests against the official SDKs
  providers hosted [MODEL]... run the conformance cases on hosted models, with your keys
  providers catalogue         renew the catalogue of models
  fuzz [SECONDS]              fuzz each stream decoder for that long, or for a minute
  model [-- PROGRAM [ARG]...] set up the local model, and run PROGRAM while it is served
  bench [NAME]... [FLAG]...   the benchmarks that are named, or all; flags go to overhead";

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    dispatch(&args).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn dispatch(args: &[&str]) -> Result<ExitCode> {
    let manifest_dir = env::var_os("CARGO_MANIFEST_DIR").context("run this as `cargo xtask`")?;
    let root = Path::new(&manifest_dir).parent().context("xtask is not inside a workspace")?;
    let workspace = Workspace::new(root);
    match args {
        ["check", steps @ ..] => check::run(&workspace, steps)?,
        ["full"] => {
            check::run(&workspace, &[])?;
            release::features::run(&workspace)?;
            release::cross::run(&workspace)?;
            release::install::run(&workspace)?;
            simulate(&workspace)?;
            fleet(&workspace)?;
            api(&workspace)?;
            vendors::conformance(&workspace)?;
            providers::requests::run(&workspace)?;
            fuzz::run(&workspace, fuzz::DEFAULT_SECONDS)?;
            providers::live::run(&workspace)?;
            demo::local_model_suite(&workspace)?;
        }
        ["coverage"] => coverage::run(&workspace)?,
        ["coverage", "show"] => coverage::show(&workspace, None)?,
        ["coverage", "show", name] => coverage::show(&workspace, Some(name))?,
        ["features"] => release::features::run(&workspace)?,
        ["cross"] => release::cross::run(&workspace)?,
        ["dist"] => drop(release::dist::run(&workspace)?),
        ["install"] => release::install::run(&workspace)?,
        ["install", folder] => release::install::binaries(&workspace, Path::new(folder))?,
        ["simulate"] => simulate(&workspace)?,
        ["fleet"] => fleet(&workspace)?,
        ["api"] => api(&workspace)?,
        ["vendors"] => vendors::install(&workspace)?,
        ["forges"] => forges::install(&workspace)?,
        ["harnesses"] => vendors::conformance(&workspace)?,
        ["tla"] => Checker::install(&workspace)?.check_all(&workspace)?,
        ["tla", spec] => Checker::install(&workspace)?.check(Path::new(spec))?,
        ["demo"] => demo::run(&workspace)?,
        ["providers", "live"] => providers::live::run(&workspace)?,
        ["providers", "requests"] => providers::requests::run(&workspace)?,
        ["providers", "hosted", models @ ..] => providers::hosted::run(&workspace, models)?,
        ["providers", "catalogue"] => providers::catalogue::run(&workspace)?,
        ["fuzz"] => fuzz::run(&workspace, fuzz::DEFAULT_SECONDS)?,
        ["fuzz", seconds] => {
            fuzz::run(&workspace, seconds.parse().context("give a whole number of seconds")?)?;
        }
        ["model"] => drop(Setup::plan(&workspace, &crate::local_model::SMOLLM2)?.serve()?),
        ["harbor"] => drop(venv::install(&workspace, ".local/harbor", 12, &["harbor==0.26.0"])?),
        ["optimize"] => triage::optimize(&workspace)?,
        ["model", "--", program, args @ ..] => return with_local_model(&workspace, program, args),
        ["bench", args @ ..] => bench::run(&workspace, args)?,
        ["help" | "--help" | "-h"] => println!("{USAGE}"),
        _ => {
            eprintln!("{USAGE}");
            return Ok(ExitCode::from(2));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The test suite's crash simulation, on more seeds.
fn simulate(workspace: &Workspace) -> Result<()> {
    let args = ["test", "--locked", "--workspace", "--all-features", "--test=it", "crashes::"];
    process::run(workspace.cargo(&args).env("WINK_SEEDS", "20"))
}

/// The test suite's fleet under faults, at full size, on PostgreSQL, Redis and SQLite.
fn fleet(workspace: &Workspace) -> Result<()> {
    anyhow::ensure!(process::on_path("redis-server"), "`fleet` needs redis-server: install it");
    let has_postgres = process::on_path("initdb") || std::fs::exists("/usr/lib/postgresql")?;
    anyhow::ensure!(has_postgres, "`fleet` needs PostgreSQL: install it, with `initdb` on PATH");
    let args = ["test", "--locked", "--workspace", "--all-features", "--test=cli", "fleet::"];
    let mut cargo = workspace.cargo(&args);
    cargo.args(["--", "--nocapture", "--test-threads=1"]);
    process::run(cargo.env("WINK_FLEET_REQUESTS", "2000"))
}

/// Schemathesis, on a server with real runs.
fn api(workspace: &Workspace) -> Result<()> {
    let bin = venv::install(workspace, ".local/schemathesis", 11, &["schemathesis==4.32.5"])?;
    let mut check = workspace.command(bin.join("python"));
    process::run(check.arg("xtask/api/check.py").args([wink::build(workspace)?, bin.join("st")]))
}

/// Runs a program in the caller's folder while the local model is served, and gives its exit code.
fn with_local_model(workspace: &Workspace, program: &str, args: &[&str]) -> Result<ExitCode> {
    let server = Setup::plan(workspace, &crate::local_model::SMOLLM2)?.serve()?;
    let status = process::status(Command::new(program).args(args).envs(server.client_env()))?;
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    Ok(code.map_or(ExitCode::FAILURE, ExitCode::from))
}
