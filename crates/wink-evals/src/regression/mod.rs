//! Turning a stored run into a sample, so that what went wrong once is tried in every eval.

mod leaks;
mod saving;

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use wink_core::{BoxError, Part};
use wink_fs::{MountOrigin, Uncommitted, Workspace};
use wink_internal::git::repository_top;
use wink_journal::Store;
use wink_mailbox::{Checkouts, Source};
use wink_runtime::StoredRun;

use crate::{EvalError, Result, Sample};

/// Ignored folders that a run's commands see, and that no sample has.
const DEPENDENCIES: [&str; 4] = ["node_modules", ".venv", "venv", "vendor"];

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
    start: Option<Start>,
}

/// The files that a run began with.
#[derive(Debug)]
struct Start {
    files: Workspace,
    /// Where the project is on this machine.
    folder: PathBuf,
    /// The commit whose whole tree `files` show, under their staged changes.
    commit: Option<Source>,
    /// The paths among them that the run could not see.
    hidden: Vec<PathBuf>,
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
        let mut this = Self { sample, notes: Vec::new(), start: None };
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
        let is_of_copies = matches!(requested, Some(Source::Copies { .. }));
        let requested = requested.filter(|it| folder.is_none() && matches!(it, Source::Git { .. }));
        let hidden = run
            .origin()
            .hidden()
            .iter()
            .filter_map(|path| path.strip_prefix(root.host_path()).ok());
        let hidden = hidden.map(Path::to_owned).collect();
        if run.origin().shown_at().is_some() {
            self.notes
                .push("its files are no longer at the path where its commands saw them".to_owned());
        }
        if let Some(commit) = requested {
            let folder = Checkouts::default().folder(&commit).await?;
            self.start = Some(Start {
                files: Workspace::open(&folder)?,
                folder,
                commit: Some(commit),
                hidden,
            });
            return Ok(());
        }
        let current = folder.map_or_else(|| Workspace::reopen(run.origin()), Workspace::open)?;
        let folder = folder.unwrap_or(root.host_path()).canonicalize()?;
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
        if checkout.is_some() {
            let now = Workspace::open(&folder)?.origin();
            let has_moved_on = now.mounts().iter().any(|it| it.commit() != root.commit());
            self.restore_uncommitted(run.uncommitted(store).await?, has_moved_on, &current, &files);
        } else {
            let note = "the files that the run did not change are copied as they are now, since the \
                        run's folder was in no git commit";
            self.notes.push(note.to_owned());
        }
        restore_originals(run, root, &files)?;
        for name in DEPENDENCIES.iter().filter(|it| folder.join(it).exists() && !files.exists(it)) {
            self.notes.push(format!("{name} is missing: have the agent's `setup` install it"));
        }
        if files.exists(".gitmodules") {
            self.notes.push("the submodules are missing".to_owned());
        }
        // A checkout of wink's own may be deleted at any time, so a sample cannot refer to it.
        let is_cached = is_of_copies || folder.iter().any(|name| name == ".wink");
        let commit =
            commit.filter(|_| checkout.is_some() && below.as_os_str().is_empty() && !is_cached);
        self.start = Some(Start { files, folder, commit, hidden });
        Ok(())
    }

    /// A run that changed no file has `recorded` none. Then today's work is taken, unless the project
    /// `has_moved_on` to another commit.
    fn restore_uncommitted(
        &mut self,
        recorded: Option<Uncommitted>,
        has_moved_on: bool,
        current: &Workspace,
        files: &Workspace,
    ) {
        let is_recorded = recorded.is_some();
        let Some(work) = recorded.or_else(|| (!has_moved_on).then(|| current.uncommitted())?)
        else {
            self.notes.push(
                "uncommitted work is missing, if there was any: the run recorded none".to_owned(),
            );
            return;
        };
        let lost = work.restore(files, Some(current));
        self.notes
            .extend(lost.iter().map(|path| format!("the uncommitted state of {path} is left out")));
        if !is_recorded && files.staged().changes_files() {
            self.notes.push(
                "the run did not record your uncommitted edits, so they are today's".to_owned(),
            );
        }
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
