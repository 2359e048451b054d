//! What one command finds around it: where the workspace is, what else shows, and its variables.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use wink_fs::{Layers, Origin, WORKSPACE_ROOT};

use super::Bind;

pub(super) const HOME: &str = "/home/wink";
/// Where a sandbox shows wink's own files.
pub(super) const OWN: &str = "/run/wink";

/// The folders that a sandbox needs to be what they are.
const RESERVED: &str = "/bin /dev/shm /etc /lib /lib64 /proc /sbin /tmp /usr/bin /usr/lib";

#[derive(Debug, Default)]
pub(super) struct Layout {
    /// The host folder that has the workspace's files.
    pub(super) files: PathBuf,
    pub(super) scratch: PathBuf,
    /// Where the command sees the workspace's root.
    pub(super) root: PathBuf,
    /// The host's paths that show at their own place, read-only.
    pub(super) paths: Vec<PathBuf>,
    pub(super) binds: Vec<Bind>,
    pub(super) overlays: Vec<Layers>,
    pub(super) env: BTreeMap<OsString, OsString>,
    /// Lines for `/bin/sh` to run first, in the root.
    pub(super) preamble: Vec<String>,
}

impl Layout {
    pub(super) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.insert(name.into(), value.into());
    }

    pub(super) fn show(&mut self, source: PathBuf, target: impl Into<PathBuf>) {
        self.binds.push(Bind { source, target: target.into(), is_writable: false });
    }

    /// Shows `source` among wink's own files, and gives its path there.
    pub(super) fn show_own(&mut self, source: PathBuf, name: &str) -> String {
        let target = format!("{OWN}/{name}");
        self.show(source, &target);
        target
    }

    /// Shows the folders that are mounted below the root at their paths on the host as well.
    pub(super) fn show_mounts(&mut self, origin: &Origin) {
        let mounts = origin.mounts();
        for mount in mounts.iter().filter(|it| !it.at().is_empty() && !it.is_file()) {
            let target = mount.host_path();
            let overlaps = |other: &Path| other.starts_with(target) || target.starts_with(other);
            let mut others =
                mounts.iter().filter(|it| *it != mount).map(wink_fs::MountOrigin::host_path);
            let source = self.files.join(mount.at());
            let is_real =
                !self.overlays.is_empty() || source.canonicalize().is_ok_and(|it| it == source);
            if is_real
                && is_free(target)
                && !overlaps(Path::new(WORKSPACE_ROOT))
                && !others.any(overlaps)
            {
                self.binds.push(Bind { source, target: target.into(), is_writable: true });
            }
        }
    }
}

/// The path chosen for the workspace's root, or else that on the host, if a sandbox can show it there.
pub(super) fn root_of(origin: &Origin) -> PathBuf {
    let root = origin.mounts().iter().find(|mount| mount.at().is_empty() && !mount.is_file());
    let root = origin.shown_at().or(root.map(wink_fs::MountOrigin::host_path));
    let root = root.filter(|path| is_free(path));
    root.unwrap_or(Path::new(WORKSPACE_ROOT)).to_owned()
}

/// Whether a sandbox can show something of the host's at `path`.
pub(super) fn is_free(path: &Path) -> bool {
    let is_plain = path.to_str().is_some_and(|text| !text.contains([',', '"', '\n']));
    is_plain
        && RESERVED.split(' ').chain([HOME, OWN]).all(|own| !Path::new(own).starts_with(path))
        && [HOME, OWN, "/proc"].into_iter().all(|own| !path.starts_with(own))
}
