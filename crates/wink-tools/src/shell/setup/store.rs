//! The results of setups, on disk. Each is whole or absent, and never changes.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use wink_core::Digest;
use wink_fs::{EntryKind, Workspace};
use wink_internal::folders::remove_all;
use wink_internal::private::create_private_folder;

use super::inputs::Inputs;
use crate::shell::execute::{IsUnwanted, TICK};

const RECORD: &str = "record.json";
/// A result that no run has used for so long is deleted.
const MAX_IDLE: Duration = Duration::from_hours(14 * 24);
const MAX_IDLE_FOR_CHECK: Duration = Duration::from_mins(10);
/// Downloads that have been installed, and so are not needed again.
const DOWNLOADS: [&str; 4] = [".npm/_cacache", ".cache/pip", ".cache/uv", ".cache/yarn"];

/// What a setup left. It is not deleted while this lives.
#[derive(Debug)]
pub(in crate::shell) struct Prepared {
    folder: PathBuf,
    pub(super) record: Record,
    _in_use: File,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Record {
    /// Where it saw the workspace.
    pub(super) root: PathBuf,
    /// The files and folders that it added there.
    pub(super) paths: Vec<String>,
    /// The hosts that it reached.
    pub(super) hosts: BTreeSet<String>,
    /// The workspace's files that it read.
    pub(super) read: Inputs,
    /// Whether it is for one state of a run's staged files, and so of no lasting use.
    pub(super) is_for_check: bool,
}

impl Prepared {
    pub(in crate::shell) fn files(&self) -> PathBuf {
        self.folder.join("files")
    }

    pub(in crate::shell) fn home(&self) -> PathBuf {
        self.folder.join("home")
    }

    pub(in crate::shell) fn root(&self) -> &Path {
        &self.record.root
    }

    pub(in crate::shell) fn paths(&self) -> &[String] {
        &self.record.paths
    }

    pub(in crate::shell) fn is_for_check(&self) -> bool {
        self.record.is_for_check
    }
}

#[derive(Debug)]
pub(super) struct Store(PathBuf);

impl Store {
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        let opened = create_private_folder(folder).and_then(|()| folder.canonicalize());
        let remedy = "set XDG_CACHE_HOME to a folder that can be written";
        opened.map(Self).map_err(|cause| {
            io::Error::other(format!(
                "cannot keep the setup in {}: {cause}; {remedy}",
                folder.display()
            ))
        })
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    pub(super) fn get(&self, key: Digest) -> Option<Prepared> {
        let folder = self.0.join(key.to_string());
        let file = File::open(folder.join(RECORD)).ok()?;
        file.lock_shared().ok()?;
        // By its path again, as it may have been deleted before it was locked.
        let record = serde_json::from_slice(&fs::read(folder.join(RECORD)).ok()?).ok()?;
        _ = file.set_modified(SystemTime::now());
        Some(Prepared { folder, record, _in_use: file })
    }

    /// Waits until no other process is making the result for `key`.
    pub(super) fn lock(&self, key: Digest, is_unwanted: IsUnwanted<'_>) -> io::Result<File> {
        let lock = File::create(self.0.join(format!("{key}.lock")))?;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) if !is_unwanted() => std::thread::sleep(TICK),
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Moves in what a setup added to a copy of `workspace` in `files`, and its `home`. Hold the lock.
    pub(super) fn put(
        &self,
        key: Digest,
        [files, home]: [PathBuf; 2],
        workspace: &Workspace,
        mut record: Record,
    ) -> io::Result<Prepared> {
        keep_added(&files, "", workspace, &mut record.paths)?;
        for folder in DOWNLOADS.map(|name| home.join(name)) {
            if folder.canonicalize().is_ok_and(|real| real == folder) {
                remove_all(&folder)?;
            }
        }
        let folder = self.0.join(key.to_string());
        remove_all(&folder)?;
        fs::create_dir(&folder)?;
        fs::rename(files, folder.join("files"))?;
        fs::rename(home, folder.join("home"))?;
        // The record comes last, and says that all before it is on the disk.
        #[cfg(target_os = "linux")]
        rustix::fs::syncfs(File::open(&folder)?)?;
        let record = serde_json::to_string(&record)?;
        wink_internal::text::replace_file(&folder.join(RECORD), &record)?;
        self.sweep();
        self.get(key).ok_or_else(|| io::Error::other("the setup's result was deleted"))
    }

    fn sweep(&self) {
        for folder in self.0.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            let Ok(record) = File::open(folder.join(RECORD)) else { continue };
            let idle = record
                .metadata()
                .ok()
                .and_then(|about| about.modified().ok()?.elapsed().ok())
                .unwrap_or_default();
            let is_spent = idle > MAX_IDLE_FOR_CHECK
                && (idle > MAX_IDLE
                    || serde_json::from_reader(io::BufReader::new(&record))
                        .is_ok_and(|it: Record| it.is_for_check));
            if is_spent && record.try_lock().is_ok() {
                _ = fs::remove_file(folder.join(RECORD)).and_then(|()| remove_all(&folder));
                _ = fs::remove_file(folder.with_extension("lock"));
            }
        }
    }
}

/// Whether `workspace` has files at `path`. A dependency that ignores its own contents shows as empty.
pub(super) fn has_files(workspace: &Workspace, path: &str) -> bool {
    workspace.entry(path).is_ok_and(|it| {
        it.kind() != EntryKind::Folder || workspace.list(path).is_ok_and(|it| !it.is_empty())
    })
}

/// Deletes from the copy's `folder` all that `workspace` has, and lists what is left.
fn keep_added(
    copy: &Path,
    folder: &str,
    workspace: &Workspace,
    added: &mut Vec<String>,
) -> io::Result<()> {
    let own = workspace.list(folder).unwrap_or_default();
    let own: std::collections::HashMap<_, _> =
        own.iter().map(|it| (it.name(), it.kind())).collect();
    for entry in copy.join(folder).read_dir()?.collect::<io::Result<Vec<_>>>()? {
        let name = entry.file_name().to_string_lossy().into_owned();
        let path = Path::new(folder).join(&name).to_string_lossy().into_owned();
        match own.get(&*name) {
            Some(EntryKind::Folder)
                if entry.file_type()?.is_dir() && has_files(workspace, &path) =>
            {
                keep_added(copy, &path, workspace, added)?;
                _ = fs::remove_dir(entry.path());
            }
            Some(EntryKind::Folder) if !has_files(workspace, &path) => {
                added.extend(fs::remove_dir(entry.path()).is_err().then_some(path));
            }
            None if ![".git", ".wink", "__pycache__"].contains(&&*name) => added.push(path),
            _ => remove_all(&entry.path())?,
        }
    }
    Ok(())
}
