//! Writing a regression sample into a dataset, with its files if no commit has them.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;
use wink_core::BoxError;
use wink_fs::{EntryKind, Mode, Workspace};
use wink_mailbox::Source;

use super::{Regression, Start, leaks};
use crate::answers::Answers;
use crate::{Dataset, EvalError, Result, append};

/// The most that is copied beside a dataset for one sample.
const MAX_COPY_BYTES: u64 = 256 << 20;

impl Regression {
    /// [Appends](append) the sample to the dataset in the file `path`. Files that no commit has are
    /// copied to `STEM/ID/workspace` beside it, where `STEM` is its name less the ending.
    ///
    /// # Errors
    ///
    /// As for [`append`], and if that folder exists, the files come to over 256 MiB, or an earlier
    /// sample's workspace has a copy of this one's hidden files or solution.
    pub fn add_to(&mut self, path: &Path) -> Result<()> {
        let dataset =
            Dataset::load(path).and_then(|it: Dataset| it.with_task_columns(&Value::Null)).ok();
        if let Some(dataset) = &dataset {
            leaks::check(dataset, &self.sample, self.start.as_ref().map(|it| it.folder.as_path()))?;
        }
        let Some(Start { files, folder: project, commit, hidden }) = &self.start else {
            return Ok(append(path, &self.sample)?);
        };
        // The dataset may lie in the project, and its answers must not be copied into a workspace.
        let known = dataset.as_ref().map(Answers::of);
        let own = [self.sample.hidden.clone(), self.sample.solution.clone(), Some(path.to_owned())];
        let all = known.iter().flat_map(Answers::paths).cloned().chain(own.into_iter().flatten());
        let copies =
            dataset.iter().flat_map(Dataset::samples).filter_map(|it| match &it.workspace {
                Some(Source::Folder { path: folder, .. }) => Some(folder.clone()),
                _ => None,
            });
        let stem = std::path::absolute(path.with_extension("")).map_err(EvalError::invalid)?;
        let within =
            |path: PathBuf| Some(path.canonicalize().ok()?.strip_prefix(project).ok()?.to_owned());
        let answers: Vec<_> =
            all.chain(copies.filter(|it| it.starts_with(&stem))).filter_map(within).collect();
        let is_among = |paths: &[PathBuf], file: &str| {
            paths.iter().any(|path| path.file_name().is_some() && Path::new(file).starts_with(path))
        };

        // An eval hides this dataset's answers from a commit, but not what else the run could not see.
        let mut unseen =
            hidden.iter().filter_map(|path| path.to_str()).filter(|path| files.exists(path));
        if commit.is_some()
            && files.staged().files().all(|change| is_among(&answers, change.path()))
            && unseen.all(|path| is_among(&answers, path))
        {
            self.sample.workspace.clone_from(commit);
            return Ok(append(path, &self.sample)?);
        }
        let is_left_out = |file: &str| is_among(&answers, file) || is_among(hidden, file);
        let name = self.sample.id.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
        let own = path.with_extension("").join(name);
        let folder = own.join("workspace");
        if folder.exists() {
            let folder = folder.display();
            return Err(EvalError::Invalid(format!("{folder} exists: give the sample another id")));
        }
        self.sample.workspace = Some(Source::folder(&folder).map_err(EvalError::invalid)?);
        let unwritten =
            |cause| EvalError::Invalid(format!("cannot write {}: {cause}", folder.display()));
        let added = copy(files, is_left_out, &folder)
            .map_err(unwritten)
            .and_then(|()| Ok(append(path, &self.sample)?));
        added.inspect_err(|_| {
            _ = fs::remove_dir_all(&folder);
            _ = fs::remove_dir(&own);
        })
    }
}

fn copy(
    files: &Workspace,
    is_left_out: impl Fn(&str) -> bool,
    folder: &Path,
) -> Result<(), BoxError> {
    let entries = files.walk("")?;
    fs::create_dir_all(folder)?;
    let mut left = MAX_COPY_BYTES;
    for entry in entries
        .iter()
        .filter(|entry| entry.kind() != EntryKind::Folder && !is_left_out(entry.path()))
    {
        let mut reader = entry.open_uncapped()?;
        left = left.checked_sub(reader.size()).ok_or("the files are over 256 MiB: commit them")?;
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes)?;
        let path = folder.join(entry.path());
        path.parent().map(fs::create_dir_all).transpose()?;
        write(&path, bytes, reader.mode())?;
    }
    Ok(())
}

#[cfg(unix)]
fn write(path: &Path, bytes: Vec<u8>, mode: Mode) -> io::Result<()> {
    use std::os::unix::ffi::OsStringExt;
    use std::os::unix::fs::{PermissionsExt, symlink};

    if mode == Mode::Symlink {
        return symlink(std::ffi::OsString::from_vec(bytes), path);
    }
    fs::write(path, bytes)?;
    if mode == Mode::Executable {
        fs::set_permissions(path, fs::Permissions::from_mode(0o755))?;
    }
    Ok(())
}

#[cfg(not(unix))]
fn write(path: &Path, bytes: Vec<u8>, _: Mode) -> io::Result<()> {
    fs::write(path, bytes)
}
