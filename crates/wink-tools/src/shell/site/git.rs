//! Read-only git for commands.

use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use wink_fs::{EntryKind, GitHistory, Installed};
use wink_internal::folders::remove_all;

use super::Call;
use crate::shell::layout::Layout;

/// The git folder that commands get for one folder of the workspace.
#[derive(Debug)]
pub(super) struct Repository {
    at: String,
    /// Its name in the scratch folder.
    name: String,
    /// The host's folders of objects, each with its name in this.
    objects: Vec<(PathBuf, PathBuf)>,
}

impl Repository {
    /// Writes one in `scratch` for each repository that git can read. What is `prepared` counts as ignored.
    pub(super) fn write_all(
        call: &Call<'_>,
        installed: &Installed,
        scratch: &Path,
        prepared: &[String],
    ) -> Vec<Self> {
        if !call.shell.discovers {
            return Vec::new();
        }
        let write = |(n, history): (usize, GitHistory)| {
            let name = format!("git-{n}");
            let objects = history.write(call.workspace, installed, &scratch.join(&name))?;
            let mut rules =
                fs::File::options().append(true).open(scratch.join(&name).join("info/exclude"))?;
            for path in
                prepared.iter().filter_map(|it| Path::new(it).strip_prefix(history.at()).ok())
            {
                write!(rules, "\n/{}", path.display())?;
            }
            io::Result::Ok(Self { at: history.at().to_owned(), name, objects })
        };
        GitHistory::of(call.workspace).into_iter().enumerate().flat_map(write).collect()
    }

    /// Shows it to the command, and names it in a `.git` file below `additions`.
    pub(super) fn lay_out(
        &self,
        call: &Call<'_>,
        additions: &Path,
        layout: &mut Layout,
    ) -> io::Result<()> {
        // A command may have put a link in place of the folder.
        if !call
            .workspace
            .entry(&self.at)
            .is_ok_and(|it| it.kind() == EntryKind::Folder && it.path() == self.at)
        {
            return Ok(());
        }
        let top: PathBuf = additions.join(&self.at).components().collect();
        let made = top.ancestors().find(|it| it.symlink_metadata().is_ok()).unwrap_or(&top);
        if made.canonicalize().ok().is_none_or(|real| real != made) {
            return Ok(());
        }
        let folder = layout.scratch.join(&self.name);
        let is_confined = call.shell.sandbox.confines();
        let shown = if is_confined {
            layout.show_own(folder.clone(), &self.name).into()
        } else {
            folder.clone()
        };
        for (source, name) in &self.objects {
            if is_confined {
                fs::create_dir_all(folder.join(name))?;
                layout.show(source.clone(), shown.join(name));
            } else if !folder.join(name).is_symlink() {
                symlink(source, folder.join(name))?;
            }
        }
        layout.set("GIT_OPTIONAL_LOCKS", "0");
        fs::create_dir_all(&top).and_then(|()| remove_all(&top.join(".git")))?;
        fs::File::create_new(top.join(".git"))?
            .write_all(&[b"gitdir: ", shown.as_os_str().as_bytes()].concat())
    }
}
