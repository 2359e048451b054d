//! Which of the files that programs make stay out of the workspace.

use std::collections::HashMap;
use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use wink_core::Digest;

use crate::resolve::LastLink;
use crate::{Version, Workspace, path};

/// Tools such as Cargo, pytest and mypy put this file in their caches.
const CACHE_TAG: &str = "CACHEDIR.TAG";

#[derive(Debug, Default)]
pub(super) struct Ignoring {
    paths: Vec<String>,
    /// Staged `.gitignore` files, compiled.
    rules: HashMap<Digest, Gitignore>,
}

impl Ignoring {
    pub(super) fn add(&mut self, path: &str) {
        self.paths.push(path.trim_start_matches("./").trim_matches('/').to_owned());
    }

    /// Whether `path`, which `workspace` does not show and which is at `place`, is to stay out of it.
    /// That is so if the host's rules or a staged `.gitignore` say so, or it is out of reach.
    pub(super) fn covers(
        &mut self,
        workspace: &Workspace,
        path: &str,
        place: &Path,
        is_folder: bool,
    ) -> bool {
        let view = workspace.view();
        let Ok(found) = view.resolve(path, LastLink::Keep) else { return true };
        let mut folders = std::iter::once(0).chain(path.match_indices('/').map(|(at, _)| at + 1));
        found.parent.would_hide(path::name(path), is_folder)
            || self
                .paths
                .iter()
                .any(|ignored| ignored == path || path::below(path, ignored).is_some())
            || is_folder && place.join(CACHE_TAG).symlink_metadata().is_ok()
            || folders.any(|start| {
                let (folder, rest) = path.split_at(start);
                let file = view.staged.get(format!("{folder}.gitignore").as_str());
                file.and_then(|file| file.after()).is_some_and(|file| {
                    let rules = self.rules.entry(file.digest()).or_insert_with(|| compile(file));
                    rules.matched(rest, is_folder).is_ignore()
                })
            })
    }
}

fn compile(file: &Version) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in String::from_utf8_lossy(file.bytes()).trim_start_matches('\u{feff}').lines() {
        // Like git, pass over a line that is not a valid pattern.
        _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
