//! Host folders to test on.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use wink_fs::{Applied, ApplyError, FsError, FsErrorKind, Mode, Version, Workspace};

pub(crate) type Tree = BTreeMap<String, Version>;

/// A folder `repo`, with room beside it for what lies outside.
pub(crate) struct Host(TempDir);

impl Host {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let host = Self(tempfile::tempdir().unwrap());
        fs::create_dir(host.path("")).unwrap();
        for (path, text) in files {
            host.write(path, text);
        }
        host
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join("repo").join(path)
    }

    pub(crate) fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    pub(crate) fn link(&self, path: &str, target: impl AsRef<Path>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        symlink(target, self.path(path)).unwrap();
    }

    pub(crate) fn chmod(&self, path: &str, mode: u32) {
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    pub(crate) fn mode(&self, path: &str) -> u32 {
        self.path(path).metadata().unwrap().permissions().mode() & 0o7777
    }

    pub(crate) fn text(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub(crate) fn open(&self) -> Workspace {
        Workspace::open(self.path("")).unwrap()
    }

    pub(crate) fn git(&self, args: &[&str]) -> String {
        let output = Command::new("git")
            .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
            .args(args)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CEILING_DIRECTORIES", self.0.path())
            .current_dir(self.path(""))
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub(crate) fn tree(&self) -> Tree {
        tree_at(&self.path(""))
    }
}

/// Every file and link below `root`, read without the code under test.
pub(crate) fn tree_at(root: &Path) -> Tree {
    let (mut tree, mut pending) = (Tree::new(), vec![root.to_owned()]);
    while let Some(path) = pending.pop() {
        let name = path.strip_prefix(root).unwrap().to_str().unwrap().to_owned();
        if let Ok(target) = path.read_link() {
            tree.insert(name, Version::new(target.as_os_str().as_bytes(), Mode::Symlink));
        } else if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let is_executable = path.metadata().unwrap().permissions().mode() & 0o100 != 0;
            let mode = if is_executable { Mode::Executable } else { Mode::Regular };
            tree.insert(name, Version::new(fs::read(&path).unwrap(), mode));
        }
    }
    tree
}

pub(crate) fn walk(workspace: &Workspace) -> Vec<String> {
    workspace.walk("").unwrap().iter().map(|entry| entry.path().to_owned()).collect()
}

pub(crate) fn list(workspace: &Workspace, path: &str) -> Vec<String> {
    workspace.list(path).unwrap().iter().map(|entry| entry.name().to_owned()).collect()
}

pub(crate) fn fault<T: Debug>(result: Result<T, FsError>) -> FsErrorKind {
    result.unwrap_err().kind()
}

pub(crate) fn apply(workspace: &Workspace) -> Result<Applied, ApplyError> {
    wink_fs::apply(&workspace.origin(), &workspace.staged())
}

/// Checks that `path` can be neither read nor written, for the given reason.
#[track_caller]
pub(crate) fn assert_refused(workspace: &Workspace, path: &str, kind: FsErrorKind) {
    assert_eq!(fault(workspace.read(path)), kind, "reading {path}");
    assert_eq!(fault(workspace.write(path, "x")), kind, "writing {path}");
}
