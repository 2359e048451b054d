//! The workspace, and what cargo can build in it and say about it.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::process;

/// The flags on which all checks agree, so that none undoes another's build.
pub(crate) const EVERYTHING: [&str; 3] = ["--workspace", "--all-features", "--locked"];

#[derive(Deserialize)]
pub(crate) struct Metadata {
    pub(crate) packages: Vec<Package>,
    pub(crate) target_directory: PathBuf,
}

/// The checkout that xtask works on.
pub(crate) struct Workspace {
    root: PathBuf,
}

/// A member of the workspace or a dependency, from `cargo metadata`.
#[derive(Default, Deserialize)]
pub(crate) struct Package {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) dependencies: Vec<Dependency>,
    pub(crate) features: BTreeMap<String, Vec<String>>,
    /// The registries that may have it, unless all may.
    pub(crate) publish: Option<Vec<String>>,
    pub(crate) manifest_path: PathBuf,
    pub(crate) description: Option<String>,
    pub(crate) rust_version: Option<String>,
    pub(crate) keywords: Vec<String>,
    pub(crate) categories: Vec<String>,
    pub(crate) authors: Vec<String>,
    pub(crate) license: Option<String>,
    /// Its registry or git repository, unless it is in a local folder.
    pub(crate) source: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Dependency {
    pub(crate) name: String,
    /// `dev`, `build`, or nothing for a normal dependency.
    pub(crate) kind: Option<String>,
}

/// A program that cargo built.
#[derive(Deserialize)]
pub(crate) struct Artifact {
    pub(crate) package_id: String,
    pub(crate) executable: PathBuf,
    pub(crate) profile: Profile,
}

#[derive(Deserialize)]
pub(crate) struct Profile {
    pub(crate) test: bool,
}

impl Workspace {
    pub(crate) fn new(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// A command that runs in the workspace's root.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root);
        command
    }

    pub(crate) fn cargo(&self, args: &[&str]) -> Command {
        let mut command = self.command(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        // `cargo run` describes xtask in these variables. Some build scripts watch them, and
        // would rebuild whenever a plain cargo command and xtask take turns.
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
                command.env_remove(name);
            }
        }
        command.args(args);
        command
    }

    pub(crate) fn packages(&self) -> Result<Vec<Package>> {
        Ok(self.metadata()?.packages)
    }

    pub(crate) fn published(&self) -> Result<Vec<Package>> {
        Ok(self.packages()?.into_iter().filter(|package| package.publish.is_none()).collect())
    }

    pub(crate) fn metadata(&self) -> Result<Metadata> {
        self.read_metadata("--no-deps")
    }

    /// The members, and all that they depend on with their default features.
    pub(crate) fn resolved(&self) -> Result<Vec<Package>> {
        Ok(self.read_metadata("--locked")?.packages)
    }

    fn read_metadata(&self, flag: &str) -> Result<Metadata> {
        let json = process::read(&mut self.cargo(&["metadata", flag, "--format-version=1"]))?;
        serde_json::from_str(&json).context("cannot read cargo metadata")
    }

    /// Runs a cargo command that builds, and gives the programs that it made or found fresh.
    pub(crate) fn artifacts(&self, args: &[&str]) -> Result<Vec<Artifact>> {
        let json = process::read(self.cargo(args).arg("--message-format=json-render-diagnostics"))?;
        // Messages about libraries and build scripts name no executable, and so do not parse.
        Ok(json.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
    }

    /// Builds one package on its own, so that it gets no other's features, and gives its binary.
    pub(crate) fn binary(&self, package: &str, name: &str, profile: &str) -> Result<PathBuf> {
        let args = ["build", "--locked", "--package", package, "--bin", name, "--profile", profile];
        let artifact = self.artifacts(&args)?.pop();
        Ok(artifact.with_context(|| format!("building {package} made no binary"))?.executable)
    }
}
