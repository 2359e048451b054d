//! A temporary git repository, which is all that a delivery needs of a checkout.
//!
//! It starts empty and gains only objects from the forge, so no hook or setting of the run's own
//! repository can take effect. This file runs git there. Its modules say what for.

mod objects;
mod remote;

use std::io::{Seek, Write};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use tempfile::TempDir;
use wink_forge::Forge;
use wink_internal::redact::Redactor;

pub(crate) use self::objects::NewCommit;
use crate::{DeliveryError, Result};

/// No one command may take longer, since the run is held meanwhile.
const TIMEOUT: Duration = Duration::from_mins(15);

/// These outrank the user's own settings, which are kept for proxies and certificates.
const SETTINGS: &str = "
[core]
    attributesFile = /dev/null
    autocrlf = false
    eol = lf
    fsmonitor = false
    hooksPath = /dev/null
[gc]
    auto = 0
[http]
    lowSpeedLimit = 1
    lowSpeedTime = 120
[maintenance]
    auto = false
";

/// The variables with which the environment could point git to another repository.
const LOCATIONS: [&str; 7] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_WORK_TREE",
];

pub(crate) struct Repository<'a> {
    folder: TempDir,
    forge: &'a Forge,
    token: &'a Redactor,
}

impl<'a> Repository<'a> {
    /// An empty repository whose hashes are of the same kind as `commit`.
    pub(crate) async fn new(forge: &'a Forge, token: &'a Redactor, commit: &str) -> Result<Self> {
        const ACTION: &str = "make a temporary git repository";
        check_commit(commit)?;
        let unwritable = |cause| DeliveryError::local(ACTION, cause);
        let folder = tempfile::Builder::new().prefix("wink-delivery-").tempdir();
        let repository = Self { folder: folder.map_err(unwritable)?, forge, token };
        let format = if commit.len() == 64 { "sha256" } else { "sha1" };
        let format = format!("--object-format={format}");
        let init = repository.local(&["init", "--quiet", "--template=", &format]);
        repository.run(ACTION, init, &[]).await?;
        let config = repository.folder.path().join(".git/config");
        let config = std::fs::File::options().append(true).open(config);
        config.and_then(|mut file| file.write_all(SETTINGS.as_bytes())).map_err(unwritable)?;
        Ok(repository)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.current_dir(self.folder.path()).args(args).env("LC_ALL", "C");
        for variable in LOCATIONS {
            git.env_remove(variable);
        }
        git
    }

    /// A command that reaches no server, and reads none of the user's settings.
    fn local(&self, args: &[&str]) -> Command {
        let mut git = self.command(args);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        git.env_remove("GIT_CONFIG_COUNT").env_remove("GIT_CONFIG_PARAMETERS");
        git.env("GIT_ALLOW_PROTOCOL", "");
        git
    }

    /// What `git` prints when it is given `input`.
    async fn run(&self, action: &str, git: Command, input: &[u8]) -> Result<String> {
        let output = output(action, git, input).await?;
        if !output.status.success() {
            return Err(DeliveryError::local(action, self.said(&output)));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    }

    fn said(&self, output: &Output) -> String {
        self.token.quote_line(&String::from_utf8_lossy(&output.stderr))
    }
}

async fn output(action: &str, git: Command, input: &[u8]) -> Result<Output> {
    let unrun = |cause| DeliveryError::local(action, format!("cannot run git: {cause}"));
    let mut stdin = tempfile::tempfile().map_err(unrun)?;
    stdin.write_all(input).and_then(|()| stdin.rewind()).map_err(unrun)?;
    let mut git = tokio::process::Command::from(git);
    git.stdin(Stdio::from(stdin)).kill_on_drop(true);
    match tokio::time::timeout(TIMEOUT, git.output()).await {
        Ok(output) => output.map_err(unrun),
        Err(_) => Err(DeliveryError::Git {
            action: action.to_owned(),
            reason: format!("git took more than {} minutes", TIMEOUT.as_secs() / 60),
            is_transient: true,
        }),
    }
}

/// A hash may come from an imported run or a webhook, and goes onto git's command line.
fn check_commit(commit: &str) -> Result<()> {
    let is_hex = commit.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    if is_hex && matches!(commit.len(), 40 | 64) {
        Ok(())
    } else {
        Err(DeliveryError::NotACommit(commit.to_owned()))
    }
}
