//! Which handles of a store are alive.
//!
//! A handle that holds runs keeps one file locked, named after it, in a folder beside the store.
//! The system drops the lock with the process, so death shows at once and needs no timeout.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use wink_core::RunId;

#[derive(Debug)]
pub(super) struct Live {
    folder: PathBuf,
    /// Its ending tells the triggers in `spend.sql` that this handle writes entries.
    name: String,
    lock: OnceCell<File>,
}

impl Live {
    pub(super) fn new(store: &Path) -> io::Result<Self> {
        // Every name of the store must lead to the same folder.
        let mut folder = store.canonicalize()?.into_os_string();
        folder.push("-live");
        let name = format!("{}-sums", RunId::random()?);
        Ok(Self { folder: folder.into(), name, lock: OnceCell::new() })
    }

    /// This handle, as a run's `holder`.
    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// Shows that this handle is alive, and sweeps up after dead ones. Call it inside a write
    /// transaction, so that no sweep meets a file that is made and not yet locked.
    pub(super) fn announce(&self) -> io::Result<()> {
        if self.lock.get().is_some() {
            return Ok(());
        }
        // A handle that is closing may remove the folder between these two steps.
        let create = || {
            wink_internal::private::create_private_folder(&self.folder)?;
            File::create(self.folder.join(self.name()))
        };
        let file = (0..8).fold(create(), |made, _| made.or_else(|_| create()))?;
        file.lock()?;
        _ = self.lock.set(file);
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if entry.file_name().to_str().is_some_and(|name| !self.is_alive(name)) {
                _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }

    /// A handle whose file cannot be examined counts as alive.
    pub(super) fn is_alive(&self, name: &str) -> bool {
        // The name comes from the store, and an id cannot lead out of the folder.
        name == self.name()
            || name.parse::<RunId>().is_ok()
                && match File::open(self.folder.join(name)) {
                    // Shared, so that two who ask at once do not take each other for the holder.
                    Ok(file) => file.try_lock_shared().is_err(),
                    Err(error) => error.kind() != ErrorKind::NotFound,
                }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        if self.lock.take().is_some() {
            _ = fs::remove_file(self.folder.join(self.name()));
            _ = fs::remove_dir(&self.folder);
        }
    }
}
