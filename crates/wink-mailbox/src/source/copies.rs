//! Filling a folder with copies of parts of another.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;
use wink_core::Digest;

use crate::{MailboxError, Result};

pub(super) fn check(copies: &[(PathBuf, PathBuf)]) -> Result<()> {
    let stays = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    let mut paths = copies.iter().flat_map(|(from, to)| [from, to]);
    paths.find(|path| !path.components().all(stays)).map_or(Ok(()), |path| {
        let path = path.display();
        Err(MailboxError::Invalid(format!(
            "cannot copy `{path}`: give a relative path with no `..`"
        )))
    })
}

/// The files that some copies come to.
pub(super) struct Listing {
    /// The host's file for each path of the new folder.
    files: BTreeMap<PathBuf, PathBuf>,
    /// Of their paths, permissions and contents.
    pub(super) digest: Digest,
}

impl Listing {
    /// A link counts as what it leads to, which must be within `folder` too.
    pub(super) fn new(folder: &Path, copies: &[(PathBuf, PathBuf)]) -> io::Result<Self> {
        let folder = folder.canonicalize()?;
        let mut files = BTreeMap::new();
        for (from, to) in copies {
            let start = folder.join(from);
            let entries = WalkDir::new(&start).follow_links(true).into_iter();
            // A repository's own settings name programs for git to run.
            for entry in entries.filter_entry(|entry| entry.file_name() != ".git") {
                let entry = entry?;
                if !entry.path().canonicalize()?.starts_with(&folder) {
                    let link = entry.path().display();
                    return Err(io::Error::other(format!(
                        "{link} leads out of it: remove that link"
                    )));
                }
                if let Ok(rest) = entry.path().strip_prefix(&start)
                    && entry.file_type().is_file()
                {
                    files.insert(to.iter().chain(rest).collect::<PathBuf>(), entry.into_path());
                }
            }
        }
        let mut listing = String::new();
        for (path, file) in &files {
            let about = (path, file.metadata()?.permissions());
            _ = writeln!(listing, "{about:?} {}", Digest::of(fs::read(file)?));
        }
        Ok(Self { files, digest: Digest::of(listing) })
    }

    pub(super) fn write(&self, folder: &Path) -> io::Result<()> {
        for (path, file) in &self.files {
            let copy = folder.join(path);
            copy.parent().map(fs::create_dir_all).transpose()?;
            fs::copy(file, copy)?;
        }
        Ok(())
    }
}
