//! Installing `wink`, and depending on one crate, from packages and from git: outside the checkout.
//!
//! The builds are unoptimised, and share a target folder, so that dependencies compile once.

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use anyhow::{Result, ensure};

use crate::cargo::Workspace;
use crate::process;

const REPLY: &str = r#"data: {"choices":[{"delta":{"content":"Installed."},"finish_reason":"stop"}]}

data: [DONE]

"#;

const PROGRAM: &str = r#"use wink_prompt::{Prompt, Section};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let prompt = Prompt::builder("a", "b").section(Section::new("c", "C", "Installed.")).build()?;
    println!("{}", prompt.render(())?.text());
    Ok(())
}
"#;

/// It tests the last commit, and so refuses changes that are not committed.
pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    let outside = Outside { workspace, folder: env::temp_dir().join("wink-install") };
    _ = fs::remove_dir_all(&outside.folder);
    fs::create_dir_all(&outside.folder)?;

    eprintln!("==> from packages");
    let patches = outside.unpack()?;
    let cli = outside.folder.join("wink-cli");
    outside.install("packages", &["--config", &patches, "--path", &cli.to_string_lossy()])?;
    outside.depend("packages", "\"*\"", &["--config", &patches])?;

    eprintln!("==> from git");
    let url = format!("file://{}", workspace.path("").display());
    outside.install("git", &["--locked", "--git", &url, "wink-cli"])?;
    outside.depend("git", &format!("{{ git = {url:?} }}"), &[])?;
    Ok(fs::remove_dir_all(&outside.folder)?)
}

struct Outside<'a> {
    workspace: &'a Workspace,
    folder: PathBuf,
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
        let mut cargo = self.cargo(&self.folder, &["install", "--debug", "--quiet", "--root"]);
        process::run(cargo.arg(&root).args(source))?;
        let project = root.join("project");
        fs::create_dir(&project)?;
        let wink = |args: &[&str]| {
            process::read(
                Command::new(root.join("bin/wink")).args(args).current_dir(&project).env_clear(),
            )
        };
        wink(&["init"])?;
        ensure!(wink(&["docs", "cli"])?.starts_with("# Command line"), "the manual is missing");
        ensure!(wink(&["docs", "--specs"])?.contains("\n# Runtime\n"), "the specs are missing");
        let answer =
            wink(&["run", "agent.toml", "--model", "chat:m", "--base-url", &answer_once()?])?;
        ensure!(answer == "Installed.\n", "the starter answered {answer:?}");
        Ok(())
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

/// The URL of a model that gives one reply.
fn answer_once() -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    thread::spawn(move || -> Result<()> {
        let mut stream = BufReader::new(listener.accept()?.0);
        let head =
            stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let lengths =
            head.filter_map(|line| line.strip_prefix("content-length: ")?.parse::<usize>().ok());
        let mut body = vec![0; lengths.sum()];
        stream.read_exact(&mut body)?;
        let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close";
        Ok(write!(stream.get_mut(), "{head}\r\n\r\n{REPLY}")?)
    });
    Ok(url)
}
