//! The temporary folder of a mirror, and clearing away those of killed processes.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const PREFIX: &str = "wink-mirror-";
const FILES: &str = "workspace";
const SCRATCH: &str = "scratch";

#[derive(Debug)]
pub(super) struct Home {
    path: PathBuf,
    /// Locked for as long as the folder is in use.
    _lock: File,
}

impl Home {
    pub(super) fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        let folder = builder.prefix(PREFIX).permissions(Permissions::from_mode(0o700)).tempdir()?;
        let lock = File::open(&folder)?;
        lock.lock()?;
        // Only now, as a folder without this is taken for one that is not locked yet.
        fs::create_dir(folder.path().join(FILES))?;
        fs::create_dir(folder.path().join(SCRATCH))?;
        let (owner, path) = (lock.metadata()?.uid(), folder.path().canonicalize()?);
        let home = Self { path, _lock: lock };
        drop(folder.keep());
        home.sweep(owner);
        Ok(home)
    }

    pub(super) fn files(&self) -> PathBuf {
        self.path.join(FILES)
    }

    pub(super) fn scratch(&self) -> PathBuf {
        self.path.join(SCRATCH)
    }

    fn sweep(&self, owner: u32) {
        for entry in self.path.parent().into_iter().flat_map(fs::read_dir).flatten().flatten() {
            let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
                && entry.metadata().is_ok_and(|about| about.is_dir() && about.uid() == owner)
                && entry.path().join(FILES).exists();
            if is_ours && File::open(entry.path()).is_ok_and(|lock| lock.try_lock().is_ok()) {
                _ = remove(&entry.path());
            }
        }
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        _ = remove(&self.path);
    }
}

/// Removes whatever is at `path`, even folders that a program has made read-only.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(about) if about.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            let mut folders = vec![path.to_owned()];
            while let Some(folder) = folders.pop() {
                fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
                let entries = fs::read_dir(folder)?.flatten();
                let below =
                    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
                folders.extend(below.map(|entry| entry.path()));
            }
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
