//! `cargo xtask dist`: an archive and a Python wheel for this system, from one compilation.
//!
//! maturin compiles the binary and makes the wheel, and the archive takes its binary from that.
//! On Linux, zig links it against glibc 2.17, and maturin refuses a symbol that is newer.

use std::env::{self, consts};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use fs_err as fs;

use super::notices;
use crate::cargo::Workspace;
use crate::{process, venv};

const OUTPUT: &str = "target/distrib";
const TOOLS: &str = ".local/dist/tools";
const STAGE: &str = ".local/dist/stage";
const TARGET: &str = ".local/dist/target";

const MATURIN: &str = "maturin==1.17.3";
const ZIG: &str = "ziglang==0.15.2";
const IS_LINUX: bool = cfg!(target_os = "linux");

pub(super) const NOTICES: &str = "THIRD-PARTY-NOTICES";
pub(super) const SUMS: &str = "SHA256SUMS";
/// What both the archive and the wheel hold beside the binary.
pub(super) const DOCUMENTS: [&str; 3] = ["LICENSE", "README.md", NOTICES];

/// Builds the working tree, and gives the folder with the results.
pub(crate) fn run(workspace: &Workspace) -> Result<PathBuf> {
    let (output, stage) = (workspace.path(OUTPUT), workspace.path(STAGE));
    for folder in [&output, &stage] {
        _ = fs::remove_dir_all(folder);
        fs::create_dir_all(folder)?;
    }
    fs::copy(workspace.path("xtask/dist/pyproject.toml"), stage.join("pyproject.toml"))?;
    fs::copy(workspace.path("LICENSE"), stage.join("LICENSE"))?;
    fs::copy(workspace.path("README.md"), stage.join("README.md"))?;
    fs::write(stage.join(NOTICES), notices::of(workspace, "wink-cli")?)?;

    let packages: &[&str] = if IS_LINUX { &[MATURIN, ZIG] } else { &[MATURIN] };
    let tools = venv::install(workspace, TOOLS, 9, packages)?;
    let places = places(workspace)?;
    process::run(maturin(workspace, &tools, &places)?.arg("--out").arg(&output))?;

    // The wheel waits in the output, so a binary that is refused must take it along.
    let packed = pack(workspace, &tools, &places);
    packed.inspect_err(|_| _ = fs::remove_dir_all(&output))?;
    for entry in fs::read_dir(&output)? {
        let entry = entry?;
        println!("{OUTPUT}/{}: {} bytes", entry.file_name().display(), entry.metadata()?.len());
    }
    Ok(output)
}

/// A folder of the build machine that compilers would name in the binary.
struct Place {
    folder: PathBuf,
    /// What they write in its place.
    alias: &'static str,
    /// Where it has source. The folder alone, such as `/src`, could match other text.
    sources: &'static [&'static str],
}

/// The last match counts, so the checkout comes first: it may hold the others.
fn places(workspace: &Workspace) -> Result<[Place; 3]> {
    let cargo = env::var_os("CARGO_HOME").map(PathBuf::from);
    let cargo = cargo.or_else(|| Some(env::home_dir()?.join(".cargo")));
    let cargo = cargo.context("cannot find cargo's folder: set CARGO_HOME")?;
    let rust = process::read(workspace.command("rustc").arg("--print=sysroot"))?;
    let root = workspace.path("").components().collect();
    Ok([
        Place { folder: root, alias: "wink", sources: &["crates/", ".local/"] },
        Place { folder: cargo, alias: "cargo", sources: &["registry/"] },
        Place { folder: rust.trim_end().into(), alias: "rust", sources: &["lib/rustlib/"] },
    ])
}

fn maturin(workspace: &Workspace, tools: &Path, places: &[Place]) -> Result<Command> {
    let mut maturin = workspace.command(tools.join("maturin"));
    maturin.current_dir(workspace.path(STAGE)).arg("build");
    maturin.arg("--target-dir").arg(workspace.path(TARGET));
    if IS_LINUX {
        maturin.args(["--zig", "--compatibility=manylinux2014"]);
    }
    // These replace the caller's flags, which could tie the binary to this processor.
    let maps = places.iter().map(|place| format!("{}={}", place.folder.display(), place.alias));
    let mut rust: Vec<_> = maps.clone().map(|map| format!("--remap-path-prefix={map}")).collect();
    if IS_LINUX {
        // glibc has `getrandom` only since 2.25. Without it the crate of that name opens
        // /dev/urandom, which the evaluator's worker may not. This has it ask the kernel.
        rust.push(r#"--cfg=getrandom_backend="linux_raw""#.to_owned());
    }
    let c: Vec<_> = maps.map(|map| format!("-ffile-prefix-map={map:?}")).collect();
    maturin.env("CARGO_ENCODED_RUSTFLAGS", rust.join("\x1f"));
    maturin.env("CFLAGS", c.join(" ")).env("CC_SHELL_ESCAPED_FLAGS", "1");
    // maturin finds zig through the first `python3`.
    maturin.env("PATH", process::path_with(tools)?);
    Ok(maturin)
}

/// Writes the archive and the checksums beside the wheel.
fn pack(workspace: &Workspace, tools: &Path, places: &[Place]) -> Result<()> {
    let (output, stage) = (workspace.path(OUTPUT), workspace.path(STAGE));
    let wheel = only(&output, ".whl")?;
    let unzipped = stage.join("wheel");
    let mut unzip = Command::new(tools.join("python3"));
    process::run(unzip.args(["-m", "zipfile", "--extract"]).args([&wheel, &unzipped]))?;
    let binary = only(&unzipped, ".data")?.join("scripts/wink");
    if let Some(path) = leaked_path(&fs::read(&binary)?, places) {
        bail!("the binary names {path}, a folder of this machine");
    }

    let name = format!("wink-{}-{}-{}", env!("CARGO_PKG_VERSION"), consts::ARCH, consts::OS);
    let folder = stage.join(&name);
    fs::create_dir(&folder)?;
    fs::set_permissions(&folder, Permissions::from_mode(0o755))?;
    let documents = DOCUMENTS.map(|name| (stage.join(name), name, 0o644));
    for (source, name, mode) in documents.into_iter().chain([(binary, "wink", 0o755)]) {
        fs::copy(source, folder.join(name))?;
        fs::set_permissions(folder.join(name), Permissions::from_mode(mode))?;
    }
    let archive = format!("{name}.tar.gz");
    let owner = if IS_LINUX { ["--owner=0", "--group=0"] } else { ["--uid=0", "--gid=0"] };
    let mut tar = Command::new("tar");
    // Without this variable, macOS adds a file of attributes for each file.
    tar.current_dir(&stage).env("COPYFILE_DISABLE", "1").args(owner).arg("--numeric-owner");
    process::run(tar.arg("-czf").arg(output.join(&archive)).arg(name))?;

    let sums = process::read(sha256sum(&output).arg(archive).args(wheel.file_name()))?;
    Ok(fs::write(output.join(SUMS), sums)?)
}

fn leaked_path(binary: &[u8], places: &[Place]) -> Option<String> {
    let text = String::from_utf8_lossy(binary);
    let paths =
        places.iter().flat_map(|place| place.sources.iter().map(|it| place.folder.join(it)));
    paths.map(|path| path.to_string_lossy().into_owned()).find(|path| text.contains(path))
}

/// The system's program for SHA-256 checksums, to run in `folder`.
pub(super) fn sha256sum(folder: &Path) -> Command {
    let mut command = Command::new(if IS_LINUX { "sha256sum" } else { "shasum" });
    command.current_dir(folder).args((!IS_LINUX).then_some(["-a", "256"]).into_iter().flatten());
    command
}

/// The one entry of `folder` whose name ends with `ending`.
pub(super) fn only(folder: &Path, ending: &str) -> Result<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        found.extend(Some(entry?.path()).filter(|it| it.to_string_lossy().ends_with(ending)));
    }
    match &found[..] {
        [path] => Ok(path.clone()),
        _ => bail!("{} must hold one *{ending}, and holds {}", folder.display(), found.len()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_of_the_build_machine_is_found_in_a_binary() {
        let places = [Place { folder: "/src".into(), alias: "wink", sources: &["crates/"] }];
        let leaked = leaked_path(b"\xff\0/src/crates/a/src/lib.rs", &places);
        assert_eq!(leaked.as_deref(), Some("/src/crates/"));
        assert_eq!(leaked_path(b"\xff\0wink/crates/a/src/lib.rs", &places), None);
    }
}
