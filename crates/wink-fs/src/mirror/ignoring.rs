//! Which of the files that programs make stay out of the workspace.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::Gitignore;
use wink_core::Digest;

use crate::artifacts::{CACHE_TAG, VENV_TAG};
use crate::resolve::LastLink;
use crate::view::View;
use crate::{Version, Workspace, artifacts, path};

pub(super) const RULES: &str = ".gitignore";

#[derive(Debug, Default)]
pub(super) struct Ignoring {
    paths: HashSet<String>,
    /// Staged `.gitignore` files, compiled.
    rules: HashMap<Digest, Gitignore>,
}

impl Ignoring {
    pub(super) fn add(&mut self, path: &str) {
        self.paths.insert(path.trim_start_matches("./").trim_matches('/').to_owned());
    }

    /// Whether `path` itself was [added](Self::add).
    pub(super) fn names(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    /// Whether `path`, which `workspace` does not show, is to stay out of it. That is so if it is
    /// out of reach, or if it or a folder above it is ignored. It lies in real folders below `root`.
    pub(super) fn covers(
        &mut self,
        workspace: &Workspace,
        root: &Path,
        path: &str,
        is_folder: bool,
    ) -> bool {
        let view = workspace.view();
        let mut parent = Arc::clone(&view.root);
        let mut is_covered = false;
        for folder in path::above(path) {
            let name = path::name(folder);
            is_covered = is_covered
                || parent.would_hide(name, true)
                || self.matches(&view, root, folder, true);
            parent = parent.enter(name);
            // A mount was asked for, whatever holds around it.
            is_covered &= !parent.is_mount_point();
        }
        is_covered
            || parent.would_hide(path::name(path), is_folder)
            || path::above(path).any(|folder| self.names(folder))
            || self.matches(&view, root, path, is_folder)
            || view.resolve(path, LastLink::Keep).is_err()
    }

    /// Whether `path` itself is ignored by anything other than the host's rules.
    fn matches(&mut self, view: &View, root: &Path, path: &str, is_folder: bool) -> bool {
        let mut deepest_first = path.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]);
        let verdict = deepest_first.find_map(|start| {
            let (folder, rest) = path.split_at(start);
            let file = view.staged.get(format!("{folder}{RULES}").as_str())?.after()?;
            let rules = self.rules.entry(file.digest()).or_insert_with(|| compile(file));
            let verdict = rules.matched(rest, is_folder);
            (!verdict.is_none()).then(|| verdict.is_ignore())
        });
        verdict == Some(true)
            || self.names(path)
            || is_folder && is_installed(root, path) && is_new(view, path)
            || is_folder && root.join(path).join(CACHE_TAG).symlink_metadata().is_ok()
            || is_folder
                && ignores_itself(&root.join(path))
                && view.entry(&path::join(path, RULES), LastLink::Keep).is_err()
                && is_new(view, path)
    }
}

/// Whether the mounts lack `path`.
fn is_new(view: &View, path: &str) -> bool {
    view.unstaged().entry(path, LastLink::Keep).is_err()
}

fn is_installed(root: &Path, path: &str) -> bool {
    artifacts::is_installed(root, path) || root.join(path).join(VENV_TAG).symlink_metadata().is_ok()
}

/// Whether the only rule in `folder` is `*`, as in a virtual environment. That covers the rules too.
fn ignores_itself(folder: &Path) -> bool {
    let rules = folder.join(RULES);
    let is_rule = |line: &&str| !line.is_empty() && !line.starts_with('#');
    rules.symlink_metadata().is_ok_and(|about| about.is_file() && about.len() < 4096)
        && fs::read_to_string(rules).is_ok_and(|text| text.lines().filter(is_rule).eq(["*"]))
}

fn compile(file: &Version) -> Gitignore {
    crate::host::compile_ignores(Path::new("."), &String::from_utf8_lossy(file.bytes()), false)
}
