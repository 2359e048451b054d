//! From an agent file's mounts to a workspace.

use std::path::Path;

use wink_fs::{Mount, Workspace, WorkspaceBuilder};

use super::FileError;
use super::format::{self, Document};
use super::source::Source;

pub(super) fn workspace(
    document: &Document,
    source: &Source,
    root: Option<&Path>,
) -> Result<Workspace, FileError> {
    let roots = document.allowed_roots.iter().map(|root| source.resolve(root));
    let confined = roots.fold(Workspace::builder(), WorkspaceBuilder::allow_root);
    let mut all = confined.clone();
    let mut has_root = false;
    for entry in &document.mounts {
        let mut mount = mount(entry.get_ref(), &source.resolve(&entry.get_ref().path));
        // Each is tried alone first, to blame the right line and to learn where it lands.
        let alone = confined.clone().mount(mount.clone()).build();
        let origin = alone.map_err(|cause| source.error(entry.span(), cause))?.origin();
        if let Some(root) = root.filter(|_| origin.mounts().iter().any(|m| m.at().is_empty())) {
            (mount, has_root) = (self::mount(entry.get_ref(), root).at("/"), true);
        }
        all = all.mount(mount);
    }
    if let Some(root) = root {
        let mount = Mount::new(root).at("/");
        confined.mount(mount.clone()).build().map_err(|cause| FileError::whole(root, cause))?;
        if !has_root {
            all = all.mount(mount);
        }
    }
    all.build().map_err(|cause| source.error_somewhere(cause))
}

fn mount(entry: &format::Mount, host_path: &Path) -> Mount {
    let mut mount = Mount::new(host_path);
    // `.` has no name to be mounted under, though it gains one when joined to the file's folder.
    let root = entry.path.file_name().is_none().then_some("/");
    if let Some(at) = entry.at.as_deref().or(root) {
        mount = mount.at(at);
    }
    if let Some(bytes) = entry.max_bytes {
        mount = mount.max_bytes(bytes);
    }
    mount = entry.include.iter().fold(mount, Mount::include);
    entry.exclude.iter().fold(mount, Mount::exclude)
}
