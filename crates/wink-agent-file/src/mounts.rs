//! From an agent file's mounts to a workspace.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use wink_fs::{Mount, MountOrigin, Workspace, WorkspaceBuilder};

use crate::values::{Maybe, Spanned};
use crate::{AgentFile, FileError, Result, document, gates};

impl AgentFile {
    /// A workspace with the file's mounts. `root` is a folder to mount at the root, in place of
    /// the folder that the file mounts there, and with that mount's globs and cap. A flow with no
    /// mounts has its stages'. Either way their `allowed_roots` and `exclude` globs hold.
    ///
    /// # Errors
    ///
    /// Fails if a mount is missing, malformed or outside the file's `allowed_roots`.
    pub fn workspace(&self, root: Option<&Path>) -> Result<Workspace> {
        if self.stages.is_empty() {
            return workspace(self, root, &BTreeSet::new());
        }
        // Stages hand their files on, so one's gate would miss another's changes.
        if self.stages.iter().any(|stage| stage.file.changes_files) {
            let mut later = self.stages.iter().map(|stage| &stage.file);
            later.try_for_each(|file| gates::check(&file.document, &file.source))?;
        }
        of_flow(self, root)
    }
}

/// The one workspace of `flow`, within the roots and exclusions of all its stages.
fn of_flow(flow: &AgentFile, root: Option<&Path>) -> Result<Workspace> {
    let mut seen = HashSet::new();
    let distinct = flow.stages.iter().filter(|stage| seen.insert(&stage.path));
    let stages: Vec<_> = distinct.map(|stage| &*stage.file).collect();
    let borrowed = stages.iter().copied().filter(|it| !it.document.mounts.is_empty());
    let lenders: Vec<_> = borrowed.filter(|_| flow.document.mounts.is_empty()).collect();

    let owner = lenders.first().copied().unwrap_or(flow);
    let plain = workspace(owner, root, &BTreeSet::new())?.origin();
    let excluded: Vec<_> =
        stages.iter().flat_map(|stage| exclusions(stage, plain.mounts())).collect();
    let shared = workspace(owner, root, &excluded.iter().collect())?;
    if let [first, others @ ..] = &lenders[..] {
        let origin = |file| workspace(file, root, &BTreeSet::new()).map(|it| it.origin());
        let agreed = origin(first)?;
        for other in others {
            if origin(other)? != agreed {
                let fault = "its stages have different mounts, and share one workspace: give the flow its own";
                return Err(flow.source.error_somewhere(fault));
            }
        }
    }
    let files = stages.iter().copied().chain([flow]);
    for file in files.filter(|file| !file.document.allowed_roots.is_empty()) {
        allow(file, &shared)?;
    }
    stages.iter().try_for_each(|stage| keep_includes(stage, &shared))?;
    Ok(shared)
}

/// Each mount also leaves out what is `excluded`.
fn workspace(
    file: &AgentFile,
    root: Option<&Path>,
    excluded: &BTreeSet<&String>,
) -> Result<Workspace> {
    let (AgentFile { document, source, .. }, confined) = (file, confined(file));
    let narrowed = |mount, own: &[String]| {
        excluded.iter().copied().filter(|glob| !own.contains(glob)).fold(mount, Mount::exclude)
    };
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
        all = all.mount(narrowed(mount, &entry.get_ref().exclude));
    }
    if let Some(root) = root {
        let mount = Mount::new(root).at("/");
        confined.mount(mount.clone()).build().map_err(|cause| FileError::whole(root, cause))?;
        if !has_root {
            all = all.mount(narrowed(mount, &[]));
        }
    }
    all.build().map_err(|cause| source.error_somewhere(cause))
}

/// Fails if a mount of `workspace` is outside the file's `allowed_roots`.
fn allow(file: &AgentFile, workspace: &Workspace) -> Result<()> {
    workspace.origin().mounts().iter().try_for_each(|mount| {
        let alone = confined(file).mount(Mount::new(mount.host_path()).at("any"));
        alone.build().map(drop).map_err(|cause| file.source.error_somewhere(cause))
    })
}

fn confined(file: &AgentFile) -> WorkspaceBuilder {
    let roots = file.document.allowed_roots.iter().map(|root| file.source.resolve(root));
    roots.fold(Workspace::builder(), WorkspaceBuilder::allow_root)
}

fn mount(entry: &document::Mount, host_path: &Path) -> Mount {
    let mut mount = Mount::new(host_path);
    // `.` has no name to be mounted under, though it gains one when joined to the file's folder.
    let root = entry.path.file_name().is_none().then_some("/");
    if let Some(at) = entry.at.as_deref().or(root) {
        mount = mount.at(at);
    }
    mount = mount.maybe(entry.max_bytes, wink_fs::Mount::max_bytes);
    mount = entry.include.iter().fold(mount, Mount::include);
    entry.exclude.iter().fold(mount, Mount::exclude)
}

/// Refuses a shared workspace that shows more of a stage's mount than its `include` does.
fn keep_includes(stage: &AgentFile, shared: &Workspace) -> Result<()> {
    let origin = shared.origin();
    for entry in stage.document.mounts.iter().filter(|it| !it.get_ref().include.is_empty()) {
        let document::Mount { path, at, include, .. } = entry.get_ref();
        let own = stage.source.resolve(path).canonicalize().ok();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let at = at.as_deref().unwrap_or(&name).trim_matches('/');
        let overlaps = |mount: &&MountOrigin| {
            let is_nested = |own: &PathBuf| {
                own.starts_with(mount.host_path()) || mount.host_path().starts_with(own)
            };
            mount.at() == at || own.as_ref().is_some_and(is_nested)
        };
        let is_kept = |mount: &MountOrigin| {
            !mount.include().is_empty() && mount.include().iter().all(|glob| include.contains(glob))
        };
        let is_own = |mount: &MountOrigin| mount.at() == at && is_kept(mount);
        if !origin.mounts().iter().any(is_own)
            && !origin.mounts().iter().filter(overlaps).all(is_kept)
        {
            let fault = "the stages of a flow share its workspace, which shows more than this \
                         `include`: put the same `include` on the flow's mount, or remove it here";
            return Err(stage.source.error(entry.span(), fault));
        }
    }
    Ok(())
}

/// The `exclude` globs of `stage`, as written and as the `shared` mounts would have to write them.
fn exclusions(stage: &AgentFile, shared: &[MountOrigin]) -> Vec<String> {
    let mut globs = Vec::new();
    for entry in stage.document.mounts.iter().map(Spanned::get_ref) {
        let own = stage.source.resolve(&entry.path).canonicalize().unwrap_or_default();
        for glob in &entry.exclude {
            let whole = own.join(glob.trim_start_matches("./").trim_matches('/'));
            let moved =
                shared.iter().filter_map(|it| whole.strip_prefix(it.host_path()).ok()?.to_str());
            globs.extend(moved.filter(|it| !it.is_empty()).chain([&**glob]).map(str::to_owned));
        }
    }
    globs
}
