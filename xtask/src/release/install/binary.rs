//! Installing the archive and the wheel, which needs no compiler, and running on an old glibc.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fs_err as fs;

use super::trial;
use crate::cargo::Workspace;
use crate::conda::Conda;
use crate::release::dist::{self, DOCUMENTS, SUMS};
use crate::{process, venv};

const INSTALLERS: [&str; 2] = ["pipx==1.22.0", "uv==0.14.0"];
const OLD_GLIBC: &str = ".local/dist/glibc";

/// Tries what is in `built`, below `outside`, and gives the archive's binary.
pub(super) fn run(workspace: &Workspace, built: &Path, outside: &Path) -> Result<PathBuf> {
    process::run(dist::sha256sum(built).args(["--check", SUMS]))?;
    let wheel = dist::only(built, ".whl")?;
    let tools = venv::install(workspace, ".local/dist/installers", 10, &INSTALLERS)?;

    let mut tar = Command::new("tar");
    tar.args(["--strip-components=1", "-xzf"]).arg(dist::only(built, ".tar.gz")?);
    let root = install("archive", &mut tar, outside)?;
    for name in DOCUMENTS {
        ensure!(root.join(name).is_file(), "the archive lacks {name}");
    }
    let unpacked = root.join("wink");
    trial::run(&unpacked, &root)?;

    let mut pipx = Command::new(tools.join("pipx"));
    pipx.args(["install", "--quiet", "--backend=pip"]).arg(&wheel);
    let mut uv = Command::new(tools.join("uv"));
    uv.args(["tool", "install", "--quiet", "--offline", "--no-cache", "--python"]);
    uv.arg(tools.join("python3")).arg(&wheel);
    for (name, mut installer, home, bin) in
        [("pipx", pipx, "PIPX_HOME", "PIPX_BIN_DIR"), ("uv", uv, "UV_TOOL_DIR", "UV_TOOL_BIN_DIR")]
    {
        let root = root_of(name, outside);
        installer.env(home, root.join("tools")).env(bin, root.join("bin"));
        // Whatever else an installer keeps must stay out of the user's own folders too.
        installer.env("PIPX_MAN_DIR", root.join("man")).env("XDG_CACHE_HOME", root.join("cache"));
        install(name, installer.env("PATH", process::path_with(&root.join("bin"))?), outside)?;
        let wink = root.join("bin/wink");
        ensure!(fs::read(&wink)? == fs::read(&unpacked)?, "{name} installed another binary");
        trial::run(&wink, &root)?;
    }
    Ok(unpacked)
}

fn root_of(name: &str, outside: &Path) -> PathBuf {
    outside.join(format!("from-{name}"))
}

/// Runs an installer in a new folder, which it gives, and prints how long that took.
fn install(name: &str, installer: &mut Command, outside: &Path) -> Result<PathBuf> {
    eprintln!("==> from {name}");
    let root = root_of(name, outside);
    fs::create_dir(&root)?;
    let start = Instant::now();
    process::run(installer.current_dir(&root))?;
    println!("{name}: installed in {:.1} s", start.elapsed().as_secs_f64());
    Ok(root)
}

/// Tries a copy of `wink` that loads conda-forge's glibc 2.17, and no other library.
pub(super) fn on_old_glibc(workspace: &Workspace, wink: &Path, outside: &Path) -> Result<()> {
    eprintln!("==> on glibc 2.17");
    let prefix = workspace.path(OLD_GLIBC);
    let patchelf = prefix.join("bin/patchelf");
    if !patchelf.exists() {
        let conda = Conda::find().context("`install` needs micromamba, mamba or conda")?;
        let platform = if ARCH == "x86_64" { "64" } else { ARCH };
        conda.install(&prefix, &[&format!("sysroot_linux-{platform}=2.17"), "patchelf"])?;
    }
    let libraries = prefix.join(format!("{ARCH}-conda-linux-gnu/sysroot/lib64"));
    let loader = libraries.join("ld-2.17.so");

    // Starting the loader by hand would not do, since wink starts itself again.
    let root = outside.join("old-glibc");
    let copy = root.join("wink");
    fs::create_dir(&root)?;
    fs::copy(wink, &copy)?;
    let mut patch = Command::new(patchelf);
    patch.arg("--set-interpreter").arg(&loader).args(["--force-rpath", "--set-rpath"]);
    process::run(patch.args([&libraries, &copy]))?;

    let needed = process::read(Command::new(&loader).arg("--list").arg(&copy).env_clear())?;
    let is_old = |line: &str| line.contains(&*libraries.to_string_lossy()) || !line.contains('/');
    ensure!(needed.lines().all(is_old), "wink needs more than glibc:\n{needed}");
    trial::run(&copy, &root)
}
