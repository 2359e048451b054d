//! A host folder and a shell, with calls that commit as a run's would.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use test_support::require_program;
use tokio::runtime::Runtime;
use wink_agents::fs::Workspace;
use wink_agents::prompt::resources::{Binding, Resources, Scope};
use wink_agents::prompt::{Context, Toolset};
use wink_agents::session::Session;
use wink_agents::tools::shell::{Bubblewrap, Podman, Shell, Site, Unconfined};

use crate::project::{Project, Ran};

const IMAGE: &str = "localhost/wink-test-busybox";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Backend {
    Bubblewrap,
    Podman,
    Unconfined,
}

impl Backend {
    /// The real ones that this machine has.
    pub(super) fn both() -> impl Iterator<Item = Self> {
        let has_podman = require_program("podman") && require_program("busybox");
        let found = [(Self::Bubblewrap, require_program("bwrap")), (Self::Podman, has_podman)];
        found.into_iter().filter_map(|(backend, is_here)| is_here.then_some(backend))
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        Self::both().chain([Self::Unconfined])
    }

    pub(super) fn shell(self) -> Shell {
        println!("on {self:?}");
        match self {
            Self::Bubblewrap => Shell::new(Bubblewrap::new()),
            Self::Podman => Shell::new(Podman::new(image())),
            Self::Unconfined => Shell::new(Unconfined::new()),
        }
    }

    /// The head of a `[sandbox]` table.
    pub(super) fn table(self) -> String {
        println!("on {self:?}");
        match self {
            Self::Bubblewrap => "[sandbox]\n".into(),
            Self::Podman => format!("[sandbox]\nbackend = 'podman'\nimage = '{}'\n", image()),
            Self::Unconfined => "[sandbox]\nbackend = 'unconfined'\n".into(),
        }
    }
}

/// An image of this machine's static busybox, so that no registry is needed.
fn image() -> &'static str {
    static IMPORTED: LazyLock<()> = LazyLock::new(|| {
        if Command::new("podman").args(["image", "exists", IMAGE]).status().unwrap().success() {
            return;
        }
        let root = Project::empty();
        let busybox = Ran::from(root.command("sh").args(["-c", "command -v busybox"])).stdout;
        fs::create_dir_all(root.path("root/bin")).unwrap();
        fs::copy(busybox.trim(), root.path("root/bin/busybox")).unwrap();
        for applet in Ran::from(root.command("busybox").arg("--list")).stdout.lines() {
            _ = symlink("busybox", root.path("root/bin").join(applet));
        }
        let pack = ["--owner=0", "--group=0", "-cf", "root.tar", "-C", "root", "."];
        Ran::from(root.command("tar").args(pack)).exits(0);
        let mut import = Command::new("podman");
        import.args(["import", "--change", "ENV PATH=/bin"]).arg(root.path("root.tar")).arg(IMAGE);
        Ran::from(&mut import).exits(0);
    });
    LazyLock::force(&IMPORTED);
    IMAGE
}

pub(super) struct Lab {
    pub(super) host: Project,
    pub(super) workspace: Workspace,
    pub(super) shell: Shell,
    pub(super) runtime: Runtime,
    resources: Scope,
}

impl Lab {
    pub(super) fn new(shell: Shell, files: &[(&str, &str)]) -> Self {
        let host = Project::empty();
        for (path, text) in files {
            host.write(path, text);
        }
        let resources = Resources::new().bind(Binding::singleton(|_| Ok(Site::new())));
        Self {
            workspace: Workspace::open(host.path("")).unwrap(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
            resources: resources.open().unwrap(),
            host,
            shell,
        }
    }

    /// Calls the one tool of `set`. It commits even a failed call, which must have staged nothing.
    pub(super) async fn calling(&self, set: &Toolset, arguments: Value) -> Result<String, String> {
        let context = Context::builder(&Session::default(), &self.workspace);
        let context = context.resources(&self.resources).build();
        let result = set.iter().next().unwrap().call(arguments, context.clone()).await;
        self.workspace.merge(&context.finish().1);
        result.map(|output| output.content().text().into_owned()).map_err(|e| e.to_string())
    }

    pub(super) fn call(&self, arguments: Value) -> Result<String, String> {
        self.runtime.block_on(self.calling(&self.shell.tools(), arguments))
    }

    pub(super) fn sh(&self, script: &str) -> Result<String, String> {
        self.call(sh(script))
    }

    /// The stdout of a script that must succeed.
    #[track_caller]
    pub(super) fn out(&self, script: &str) -> String {
        let text = self.sh(script).unwrap();
        let Some(rest) = text.strip_prefix("Exit code 0.") else { panic!("{text}") };
        rest.split("\nstderr:\n").next().unwrap().trim_start_matches("\nstdout:\n").to_owned()
    }

    /// The paths that are staged.
    pub(super) fn staged(&self) -> Vec<String> {
        self.workspace.staged().files().map(|change| change.path().to_owned()).collect()
    }
}

pub(super) fn sh(script: &str) -> Value {
    json!({"command": ["sh", "-c", script]})
}

/// A `sleep` that the host can tell from every other.
pub(super) struct Sleeper(u32);

impl Sleeper {
    pub(super) fn new() -> Self {
        Self(fastrand::u32(100_000_000..1_000_000_000))
    }

    pub(super) fn command(&self) -> String {
        format!("sleep 100.{}", self.0)
    }

    pub(super) fn is_alive(&self) -> bool {
        let wanted = format!("sleep\x00100.{}\0", self.0);
        let mut all = fs::read_dir("/proc").unwrap().flatten();
        all.any(|at| fs::read(at.path().join("cmdline")).is_ok_and(|it| it == wanted.as_bytes()))
    }
}
