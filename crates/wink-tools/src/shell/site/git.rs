//! Read-only git for commands.

use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use wink_fs::GitHistory;
use wink_internal::folders::remove_all;

use super::Call;
use crate::shell::layout::Layout;

/// The repositories of a workspace's mounts.
#[derive(Debug)]
pub(super) struct Repositories(Vec<Repository>);

#[derive(Debug)]
struct Repository {
    history: GitHistory,
    /// Once it is written: the host's folders of objects, by their names in it. `None` if that failed.
    objects: std::cell::OnceCell<Option<Vec<(PathBuf, PathBuf)>>>,
}

impl Repositories {
    pub(super) fn of(call: &Call<'_>) -> Self {
        let histories = GitHistory::of(call.workspace).into_iter().filter(|_| call.shell.discovers);
        Self(
            histories
                .map(|history| Repository { history, objects: std::cell::OnceCell::new() })
                .collect(),
        )
    }

    /// Shows each to the command, and names it in a `.git` file below `additions`.
    pub(super) fn lay_out(
        &self,
        call: &Call<'_>,
        additions: &Path,
        layout: &mut Layout,
    ) -> io::Result<()> {
        let mentions_git =
            call.invocation.argv.iter().any(|word| word.to_string_lossy().contains("git"));
        for (n, Repository { history, objects }) in self.0.iter().enumerate() {
            let name = format!("git-{n}");
            let folder = layout.scratch.join(&name);
            // Rewriting a history takes time, and most commands never look at it.
            if mentions_git || !history.is_filtered() {
                objects.get_or_init(|| history.write(call.workspace, &folder).ok());
            }
            let top = additions.join(history.at()).components().collect::<PathBuf>();
            let is_real = top.canonicalize().is_ok_and(|real| real == top);
            let Some(objects) = objects.get().and_then(Option::as_ref).filter(|_| is_real) else {
                continue;
            };
            let mut shown = folder.clone();
            if call.shell.sandbox.confines() {
                shown = layout.show_own(folder.clone(), &name).into();
            }
            for (source, name) in objects {
                if call.shell.sandbox.confines() {
                    fs::create_dir_all(folder.join(name))?;
                    layout.show(source.clone(), shown.join(name));
                } else if !folder.join(name).is_symlink() {
                    symlink(source, folder.join(name))?;
                }
            }
            remove_all(&top.join(".git"))?;
            fs::File::create_new(top.join(".git"))?
                .write_all(&[b"gitdir: ", shown.as_os_str().as_bytes()].concat())?;
            layout.set("GIT_OPTIONAL_LOCKS", "0");
        }
        Ok(())
    }
}
