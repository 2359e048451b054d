//! Compiling `wink`, and depending on one crate, from `cargo package` output and from git.
//!
//! The builds are unoptimised, and share a target folder, so that dependencies compile once.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use fs_err as fs;

use super::trial;
use crate::cargo::Workspace;
use crate::process;

const PROGRAM: &str = r#"use wink_prompt::{Prompt, Section};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let prompt = Prompt::builder("a", "b").section(Section::new("c", "C", "Installed.")).build()?;
    println!("{}", prompt.render(())?.text());
    Ok(())
}
"#;

/// It tests the last commit, and so refuses changes that are not committed.
pub(super) fn run(workspace: &Workspace, folder: &Path) -> Result<()> {
    let outside = Outside { workspace, folder };

    eprintln!("==> from packages");
    let patches = outside.unpack()?;
    let cli = folder.join("wink-cli");
    outside.install("packages", &["--config", &patches, "--path", &cli.to_string_lossy()])?;
    outside.depend("packages", "\"*\"", &["--config", &patches])?;

    eprintln!("==> from git");
    let url = format!("file://{}", workspace.path("").display());
    outside.install("git", &["--locked", "--git", &url, "wink-cli"])?;
    outside.depend("git", &format!("{{ git = {url:?} }}"), &[])
}

struct Outside<'a> {
    workspace: &'a Workspace,
    folder: &'a Path,
}

impl Outside<'_> {
    fn cargo(&self, folder: &Path, args: &[&str]) -> Command {
        let mut cargo = self.workspace.cargo(args);
        cargo.env("CARGO_TARGET_DIR", self.workspace.path(".local/install")).current_dir(folder);
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo
    }

    /// Unpacks each crate, and gives the settings that put those in the registry's place.
    fn unpack(&self) -> Result<String> {
        let packages = self.workspace.published()?;
        let mut patches = "[patch.crates-io]\n".to_owned();
        let mut cargo = self
            .cargo(&self.workspace.path(""), &["package", "--locked", "--no-verify", "--quiet"]);
        process::run(cargo.args(packages.iter().flat_map(|it| ["--package", &it.name])))?;
        for package in packages {
            let name = &package.name;
            let folder = self.folder.join(&package.name);
            let archive = format!(".local/install/package/{name}-{}.crate", package.version);
            fs::create_dir(&folder)?;
            let mut tar = Command::new("tar");
            let archive = self.workspace.path(&archive);
            process::run(
                tar.args(["--strip-components=1", "-xmf"]).arg(archive).current_dir(&folder),
            )?;
            writeln!(patches, "{name} = {{ path = {:?} }}", folder.to_string_lossy())?;
        }
        let path = self.folder.join("patches.toml");
        fs::write(&path, patches)?;
        Ok(path.to_string_lossy().into_owned())
    }

    fn install(&self, name: &str, source: &[&str]) -> Result<()> {
        let root = self.folder.join(format!("from-{name}"));
        let mut cargo = self.cargo(self.folder, &["install", "--debug", "--quiet", "--root"]);
        process::run(cargo.arg(&root).args(source))?;
        trial::run(&root.join("bin/wink"), &root)
    }

    fn depend(&self, name: &str, source: &str, flags: &[&str]) -> Result<()> {
        let folder = self.folder.join(format!("user-of-{name}"));
        let manifest =
            "[package]\nname = \"user\"\nedition = \"2024\"\n\n[dependencies]\nwink-prompt";
        fs::create_dir_all(folder.join("src"))?;
        fs::write(folder.join("Cargo.toml"), format!("{manifest} = {source}\n"))?;
        fs::write(folder.join("src/main.rs"), PROGRAM)?;
        let printed = process::read(self.cargo(&folder, &["run", "--quiet"]).args(flags))?;
        ensure!(printed.ends_with("Installed.\n"), "the program printed {printed:?}");
        Ok(())
    }
}
