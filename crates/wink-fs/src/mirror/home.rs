//! The temporary folder of a mirror, and clearing away those of killed processes.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use wink_internal::folders::remove_all;

const PREFIX: &str = "wink-mirror-";
const FILES: &str = "workspace";
const SCRATCH: &str = "scratch";
/// A file that no program in the copy can reach, so only a cleaner removes it.
const SENTINEL: &str = "in-use";

#[derive(Debug)]
pub(super) struct Home {
    path: PathBuf,
    /// Locked for as long as the folder is in use.
    lock: File,
}

impl Home {
    pub(super) fn new(parent: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        let mut builder = tempfile::Builder::new();
        let folder =
            builder.prefix(PREFIX).permissions(Permissions::from_mode(0o700)).tempdir_in(parent)?;
        let lock = File::open(&folder)?;
        lock.lock()?;
        // Only now, as a folder without this is taken for one that is not locked yet.
        fs::create_dir(folder.path().join(FILES))?;
        fs::create_dir(folder.path().join(SCRATCH))?;
        File::create(folder.path().join(SENTINEL))?;
        let owner = lock.metadata()?.uid();
        let path = folder.path().canonicalize()?;
        let home = Self { path, lock };
        drop(folder.keep());
        home.sweep(owner);
        Ok(home)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn files(&self) -> PathBuf {
        self.path.join(FILES)
    }

    pub(super) fn scratch(&self) -> PathBuf {
        self.path.join(SCRATCH)
    }

    /// Whether something else, such as a cleaner of temporary files, has been removing it.
    pub(super) fn is_lost(&self) -> bool {
        let inode = |found: io::Result<fs::Metadata>| found.map(|found| found.ino()).ok();
        inode(self.path.metadata()) != inode(self.lock.metadata())
            || !self.scratch().is_dir()
            || !self.path.join(SENTINEL).exists()
            || self.files().symlink_metadata().is_err()
    }

    /// Whether `name` is this folder's own, which is random.
    pub(super) fn is_called(&self, name: &str) -> bool {
        self.path.ends_with(name) && !name.is_empty()
    }

    fn sweep(&self, owner: u32) {
        for entry in self.path.parent().into_iter().flat_map(fs::read_dir).flatten().flatten() {
            let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
                && entry.metadata().is_ok_and(|about| about.is_dir() && about.uid() == owner)
                && entry.path().join(FILES).exists();
            if is_ours && File::open(entry.path()).is_ok_and(|lock| lock.try_lock().is_ok()) {
                _ = remove_all(&entry.path());
            }
        }
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        _ = remove_all(&self.path);
    }
}
