//! Turning a stored run into a sample, so that what went wrong once is tried in every eval.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use wink_core::{BoxError, Part};
use wink_fs::{EntryKind, Mode, MountOrigin, Workspace};
use wink_internal::git::repository_top;
use wink_journal::Store;
use wink_mailbox::{Checkouts, Source};
use wink_runtime::StoredRun;

use crate::{EvalError, Result, Sample, append};

/// The most that is copied beside a dataset for one sample.
const MAX_COPY_BYTES: u64 = 256 << 20;

/// A sample that gives an agent what a stored run was given: its params, its first message, and the
/// files at the root of its workspace as they were before it changed them.
///
/// ```no_run
/// # async fn example(store: wink_journal::MemoryStore) -> Result<(), Box<dyn std::error::Error>> {
/// use wink_evals::Regression;
///
/// let run = wink_runtime::StoredRun::load(&store, &"fix-7".parse()?).await?;
/// let mut regression = Regression::of(&run, &store, None).await?;
/// regression.sample.check = Some("cargo test".to_owned());
/// regression.add_to("regressions.jsonl".as_ref())?;
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Regression {
    /// The sample, with the run's id. Give it what is expected, or a check.
    pub sample: Sample,
    /// What the run was given and the sample lacks, in a sentence each.
    pub notes: Vec<String>,
    /// The files to copy beside the dataset, if no commit has them.
    files: Option<Workspace>,
}

impl Regression {
    /// The sample for `run`, which is in `store`. Its files are looked for in `folder`, or else where it had
    /// them. A repository is checked out under `.wink/checkouts`.
    ///
    /// # Errors
    ///
    /// Fails if the run's files cannot be found any more.
    pub async fn of(run: &StoredRun, store: &dyn Store, folder: Option<&Path>) -> Result<Self> {
        let id = &run.summary().id;
        let sample = Sample::new(id.as_str(), run.params().clone().into(), Value::Null);
        let mut this = Self { sample, notes: Vec::new(), files: None };
        if let [first, later @ ..] = run.user_messages() {
            this.sample.first_message = Some(first.text().into_owned());
            if first.parts().iter().any(|part| !matches!(part, Part::Text(_))) {
                this.notes.push("its images and documents are left out".to_owned());
            }
            if !later.is_empty() {
                this.notes
                    .push("only the first of the messages that it was sent is kept".to_owned());
            }
        }
        let is_root = |mount: &&MountOrigin| mount.at().is_empty() && !mount.is_file();
        if let Some(root) = run.origin().mounts().iter().find(is_root) {
            this.find_files(run, root, store, folder).await.map_err(|cause| {
                EvalError::Invalid(format!(
                    "cannot find the files that run `{id}` began with: {cause}"
                ))
            })?;
        }
        Ok(this)
    }

    async fn find_files(
        &mut self,
        run: &StoredRun,
        root: &MountOrigin,
        store: &dyn Store,
        folder: Option<&Path>,
    ) -> Result<(), BoxError> {
        // A worker's own checkout may be on another machine, so its request is asked first.
        let requested =
            run.labels().get("request").and_then(|it| Source::deserialize(&it["workspace"]).ok());
        if let Some(source @ Source::Git { .. }) = requested.filter(|_| folder.is_none()) {
            self.sample.workspace = Some(source);
            return Ok(());
        }
        let current = folder.map_or_else(|| Workspace::reopen(run.origin()), Workspace::open)?;
        let folder = folder.unwrap_or(root.host_path()).canonicalize()?;
        let now = Workspace::open(&folder)?.origin();
        let has_moved_on = now.mounts().iter().any(|it| it.commit() != root.commit());
        let uncommitted = run.uncommitted(store).await?;
        let is_recorded = uncommitted.is_some();
        let uncommitted = uncommitted.or_else(|| (!has_moved_on).then(|| current.uncommitted())?);

        let top = repository_top(&folder);
        let commit =
            top.zip(root.commit()).map(|(top, commit)| Source::git(top.to_string_lossy(), commit));
        let commit = commit.transpose()?;
        let below = top.and_then(|top| folder.strip_prefix(top).ok()).unwrap_or(Path::new(""));
        let checkout = match &commit {
            Some(commit) => Some(Checkouts::default().folder(commit).await?.join(below)),
            None => None,
        };
        // The commit has nothing of a folder that git ignores, or does not track yet.
        let checkout = checkout.filter(|folder| folder.is_dir());
        let files = Workspace::open(checkout.as_ref().unwrap_or(&folder))?;
        for path in run.origin().hidden() {
            files.hide_within(path.strip_prefix(root.host_path()).unwrap_or(path));
        }
        if let Some(uncommitted) = uncommitted.filter(|_| checkout.is_some()) {
            let lost = uncommitted.restore(&files, Some(&current));
            self.notes.extend(
                lost.iter().map(|path| format!("the uncommitted state of {path} is left out")),
            );
        }
        if checkout.is_none() {
            self.notes.push(
                "no commit has its files, so those that it did not change are today's".to_owned(),
            );
        } else if !is_recorded && files.staged().changes_files() {
            self.notes.push(
                "the run did not record your uncommitted edits, so they are today's".to_owned(),
            );
        }
        restore_originals(run, root, &files)?;

        if checkout.is_some() && below.as_os_str().is_empty() && !files.staged().changes_files() {
            self.sample.workspace = commit;
        } else {
            self.files = Some(files);
        }
        Ok(())
    }

    /// [Appends](append) the sample to the dataset in the file `path`. Files that no commit has are
    /// copied to `STEM/ID/workspace` beside it, where `STEM` is its name less the ending.
    ///
    /// # Errors
    ///
    /// As for [`append`], and if that folder exists, or the files come to over 256 MiB.
    pub fn add_to(&mut self, path: &Path) -> Result<()> {
        let Some(files) = &self.files else { return Ok(append(path, &self.sample)?) };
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
        let added =
            copy(files, &folder).map_err(unwritten).and_then(|()| Ok(append(path, &self.sample)?));
        added.inspect_err(|_| {
            _ = fs::remove_dir_all(&folder);
            _ = fs::remove_dir(&own);
        })
    }
}

/// Undoes in `files` what `run` changed below its `root`, which the host may have by now.
fn restore_originals(
    run: &StoredRun,
    root: &MountOrigin,
    files: &Workspace,
) -> Result<(), BoxError> {
    let is_own = |path: &str| run.origin().locate(path).is_some_and(|(mount, _)| mount == root);
    let changes = run.changes().clone().only(is_own);
    let initial = run.initial_changes().only(is_own);
    let originals = changes.files().map(|change| (change.path(), change.before()));
    for (path, version) in originals.chain(initial.files().map(|it| (it.path(), it.after()))) {
        match version {
            Some(version) => files.put(path, version.clone())?,
            None if files.exists(path) => _ = files.remove(path)?,
            None => {}
        }
    }
    Ok(())
}

fn copy(files: &Workspace, folder: &Path) -> Result<(), BoxError> {
    let entries = files.walk("")?;
    fs::create_dir_all(folder)?;
    let mut left = MAX_COPY_BYTES;
    for entry in entries.iter().filter(|entry| entry.kind() != EntryKind::Folder) {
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
