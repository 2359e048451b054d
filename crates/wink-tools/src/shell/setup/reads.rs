//! Finding out which of the workspace's files a setup reads, by their access times.

use std::fs::{self, File, FileTimes};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use wink_fs::{EntryKind, Workspace};

/// A copy of a workspace, none of whose files had been read when this was made.
pub(super) struct Reads {
    root: PathBuf,
    paths: Vec<String>,
    /// False on a file system that keeps no such times.
    is_recorded: bool,
}

impl Reads {
    pub(super) fn watch(root: &Path, workspace: &Workspace) -> io::Result<Self> {
        let reset = |file: &Path| {
            File::open(file)?.set_times(FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH))
        };
        let files = workspace
            .walk("")
            .unwrap_or_default()
            .into_iter()
            .filter(|it| it.kind() == EntryKind::File);
        let paths = files
            .map(|it| it.path().to_owned())
            .filter(|path| reset(&root.join(path)).is_ok())
            .collect();
        let probe = tempfile::NamedTempFile::new_in(root)?;
        fs::write(&probe, "?")
            .and_then(|()| reset(probe.path()))
            .and_then(|()| fs::read(&probe))?;
        Ok(Self { root: root.to_owned(), paths, is_recorded: is_read(probe.path()) })
    }

    /// Those that may have been read since.
    pub(super) fn finish(self) -> impl Iterator<Item = String> {
        self.paths
            .into_iter()
            .filter(move |path| !self.is_recorded || is_read(&self.root.join(path)))
    }
}

fn is_read(file: &Path) -> bool {
    !file
        .symlink_metadata()
        .and_then(|about| about.accessed())
        .is_ok_and(|at| at == SystemTime::UNIX_EPOCH)
}
