//! From an agent file's mounts to a workspace.

use std::collections::BTreeSet;
use std::path::Path;

use wink_fs::{Mount, Workspace, WorkspaceBuilder};

use super::FileError;
use super::format::{self, Document};
use super::source::Source;

/// Each mount also leaves out what is `excluded`.
pub(super) fn workspace(
    document: &Document,
    source: &Source,
    root: Option<&Path>,
    excluded: &BTreeSet<&String>,
) -> Result<Workspace, FileError> {
    let confined = confined(document, source);
    let narrowed = |mount| excluded.iter().copied().fold(mount, Mount::exclude);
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
        let own = &entry.get_ref().exclude;
        let more = excluded.iter().copied().filter(|glob| !own.contains(glob));
        all = all.mount(more.fold(mount, Mount::exclude));
    }
    if let Some(root) = root {
        let mount = Mount::new(root).at("/");
        confined.mount(mount.clone()).build().map_err(|cause| FileError::whole(root, cause))?;
        if !has_root {
            all = all.mount(narrowed(mount));
        }
    }
    all.build().map_err(|cause| source.error_somewhere(cause))
}

/// Fails if a mount of `workspace` is outside the file's `allowed_roots`.
pub(super) fn allow(
    document: &Document,
    source: &Source,
    workspace: &Workspace,
) -> Result<(), FileError> {
    workspace.origin().mounts().iter().try_for_each(|mount| {
        let alone = confined(document, source).mount(Mount::new(mount.host_path()).at("any"));
        alone.build().map(drop).map_err(|cause| source.error_somewhere(cause))
    })
}

fn confined(document: &Document, source: &Source) -> WorkspaceBuilder {
    let roots = document.allowed_roots.iter().map(|root| source.resolve(root));
    roots.fold(Workspace::builder(), WorkspaceBuilder::allow_root)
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
