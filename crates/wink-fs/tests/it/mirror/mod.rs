//! The private copy of a workspace in which commands run.

mod changes;
mod ignored;
mod keeping;
mod overlay;
mod random;

use std::path::PathBuf;
use std::process::Command;

use wink_fs::{ChangeKind, Mirror, MirrorError, Version, Workspace};

use crate::fixture::{Tree, tree_at};

/// The workspace of a run, and its mirror.
struct Run {
    workspace: Workspace,
    mirror: Mirror,
}

impl Run {
    fn on(workspace: Workspace) -> Self {
        let mut run = Self { workspace, mirror: Mirror::new().unwrap() };
        run.update();
        run
    }

    fn update(&mut self) {
        self.mirror.update(&self.workspace).unwrap();
    }

    fn path(&self, path: &str) -> PathBuf {
        self.mirror.path().join(path)
    }

    /// Runs `script` in the folder as it is, and collects nothing.
    #[track_caller]
    fn sh(&self, script: &str) {
        let status = Command::new("sh").args(["-ec", script]).current_dir(self.path("")).status();
        assert!(status.unwrap().success(), "{script}");
    }

    /// Runs `script` as a call, and gives its fork.
    #[track_caller]
    fn attempt(&mut self, script: &str) -> Result<Workspace, MirrorError> {
        let call = self.workspace.fork();
        self.mirror.update(&call).unwrap();
        self.sh(script);
        self.mirror.collect(&call).map(|()| call)
    }

    /// Runs `script` as a call that succeeds, and gives what it changed: `+added ~changed -deleted`.
    #[track_caller]
    fn commit(&mut self, script: &str) -> String {
        let changes = self.attempt(script).unwrap().changes();
        self.workspace.merge(&changes);
        let words = changes.files().map(|file| match file.kind() {
            ChangeKind::Added => format!("+{}", file.path()),
            ChangeKind::Deleted => format!("-{}", file.path()),
            _ => format!("~{}", file.path()),
        });
        words.collect::<Vec<_>>().join(" ")
    }

    /// Updates the folder, checks that it shows the workspace, and gives the files it has besides.
    #[track_caller]
    fn extras(&mut self) -> Vec<String> {
        self.update();
        let mut on_disk = tree_at(self.mirror.path());
        for (path, version) in tree_of(&self.workspace) {
            assert_eq!(on_disk.remove(&path), Some(version), "{path}");
        }
        on_disk.into_keys().collect()
    }

    #[track_caller]
    fn agrees(&mut self) {
        assert_eq!(self.extras(), [""; 0]);
    }
}

fn tree_of(workspace: &Workspace) -> Tree {
    let files = workspace.walk("").unwrap().into_iter().map(|entry| {
        let (mut file, mut bytes) = (entry.open().unwrap(), Vec::new());
        std::io::copy(&mut file, &mut bytes).unwrap();
        (entry.path().to_owned(), Version::new(bytes, file.mode()))
    });
    files.collect()
}
