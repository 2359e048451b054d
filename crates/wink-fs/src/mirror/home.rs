//! The temporary folder of a mirror, and clearing away those of killed processes.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const PREFIX: &str = "wink-mirror-";
const FILES: &str = "workspace";
const SCRATCH: &str = "scratch";
/// A file that no program in the copy can reach, so only a cleaner removes it.
const SENTINEL: &str = "in-use";
/// A folder with a longer path is moved up before it is emptied. macOS allows 1,024 bytes.
const LONG_PATH: usize = 500;

#[derive(Debug)]
pub(super) struct Home {
    path: PathBuf,
    /// Locked for as long as the folder is in use.
    lock: File,
}

impl Home {
    pub(super) fn new() -> io::Result<Self> {
        fs::create_dir_all(std::env::temp_dir())?;
        let mut builder = tempfile::Builder::new();
        let folder = builder.prefix(PREFIX).permissions(Permissions::from_mode(0o700)).tempdir()?;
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

/// Removes whatever is at `path`, even folders that a program has locked or nested without end.
/// `fs::remove_dir_all` would need a stack frame and an open file for each level.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(about) if about.is_dir() => {}
        Ok(_) => return fs::remove_file(path),
        Err(_) => return Ok(()),
    }
    let unlock = |folder: &Path| fs::set_permissions(folder, Permissions::from_mode(0o700));
    unlock(path)?;
    let mut pending = vec![path.to_owned()];
    let mut emptied = Vec::new();
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(&folder)?.collect::<io::Result<Vec<_>>>()? {
            let mut place = entry.path();
            if !entry.file_type()?.is_dir() {
                fs::remove_file(place)?;
                continue;
            }
            unlock(&place)?;
            if place.as_os_str().len() > LONG_PATH {
                place = tempfile::tempdir_in(path)?.keep();
                fs::rename(entry.path(), &place)?;
            }
            pending.push(place);
        }
        emptied.push(folder);
    }
    emptied.iter().rev().try_for_each(fs::remove_dir)
}
