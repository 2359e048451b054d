//! Host folders as the base of a workspace, and the way back to them.

mod apply;
mod branch;
mod builder;
mod commits;
mod disk;
mod folder;
pub(crate) mod git;
mod ignores;
mod locks;
mod merge;
mod mount;
mod mounted;
mod preflight;
mod rebase;
mod replace;
mod secrets;
mod system;
mod tracked;
mod tree;
mod work_tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use apply::{Applied, ApplyError, apply};
pub use branch::{Branch, BranchError, Committed};
pub use builder::WorkspaceBuilder;
pub(crate) use git::Placement;
#[cfg(feature = "mirror")]
pub(crate) use ignores::compile as compile_ignores;
pub use merge::merge;
pub use mount::Mount;
use parking_lot::Mutex;
pub(crate) use preflight::is_final;
pub use rebase::rebase;
pub use tracked::is_tracked;
pub use tree::write_tree;
pub(crate) use work_tree::{committed_text, uncommitted_paths};

use crate::base::{Base, Folder};
use crate::{MountError, Origin};

/// The mounts that a workspace shares with its forks.
#[derive(Debug)]
struct Host {
    mounts: Vec<Arc<mounted::Mounted>>,
    hidden: Mutex<Vec<PathBuf>>,
    shown_at: Mutex<Option<PathBuf>>,
    ignores: ignores::Cache,
}

impl Base for Host {
    fn root(self: Arc<Self>) -> Arc<dyn Folder> {
        Arc::new(folder::HostFolder::root(self))
    }

    fn origin(&self) -> Origin {
        let mounts = self.mounts.iter().map(|mount| mount.origin.clone()).collect();
        Origin {
            mounts,
            hidden: self.hidden.lock().clone(),
            shown_at: self.shown_at.lock().clone(),
        }
    }

    fn show_at(&self, path: &Path) {
        *self.shown_at.lock() = Some(path.to_owned());
    }

    fn take_loaded(&self) -> Vec<String> {
        self.mounts.iter().flat_map(|mount| mount.take_loaded()).collect()
    }

    fn hide(&self, host_path: &Path) {
        let Ok(path) = std::path::absolute(host_path) else { return };
        // If the path is a link, both it and the file that it leads to are hidden.
        let link = path.parent().zip(path.file_name());
        let link = link.map(|(folder, name)| disk::real_path(folder).join(name));
        // A path that is not UTF-8 is out of reach already, and could not be stored.
        let paths = link.into_iter().chain([disk::real_path(&path)]);
        let paths = paths.filter_map(|path| path.into_os_string().into_string().ok());
        let paths: Vec<_> = paths
            .flat_map(|path| {
                [""].into_iter()
                    .chain(wink_internal::git::STORE_SUFFIXES)
                    .map(move |end| format!("{path}{end}"))
            })
            .map(PathBuf::from)
            .collect();
        let mut hidden = self.hidden.lock();
        hidden.extend(paths);
        hidden.sort();
        hidden.dedup();
    }
}
