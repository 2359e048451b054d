//! Finding a new sample's answers in the workspaces of earlier samples.
//!
//! An eval hides a folder of answers by its path, and so does not hide a copy of it.

use std::fs;
use std::path::{Path, PathBuf};

use wink_mailbox::Source;

use crate::answers::Answers;
use crate::{Dataset, EvalError, Result, Sample, host_files};

/// Fails if a workspace in `dataset` shows a copy of the hidden files or the solution of `sample`, whose
/// own files come from the folder `project`.
pub(super) fn check(dataset: &Dataset, sample: &Sample, project: Option<&Path>) -> Result<()> {
    let own = [&sample.hidden, &sample.solution].into_iter().flatten();
    let own: Vec<_> = own.filter_map(|folder| folder.canonicalize().ok()).collect();
    let known = Answers::of(dataset);
    let is_hidden = |copy: &Path| known.paths().chain(&own).any(|it| copy.starts_with(it));
    let mut found = Vec::new();
    for earlier in dataset.samples() {
        let Some(Source::Folder { path: workspace, .. }) = &earlier.workspace else { continue };
        let copies = own.iter().flat_map(|answers| copies(answers, workspace, project));
        for copy in copies.filter(|copy| !is_hidden(copy)) {
            found.push(format!("\n  {} (sample {:?})", copy.display(), earlier.id));
        }
    }
    if found.is_empty() {
        return Ok(());
    }
    Err(EvalError::Invalid(format!(
        "the runs of earlier samples would see this one's answers: delete these copies, and add it again{}",
        found.concat()
    )))
}

/// The copies of the folder `answers` in `workspace`. At its place in the `project`, one file of the
/// same name is enough, since it may have been edited. Under another end of its path, all must be equal.
fn copies(answers: &Path, workspace: &Path, project: Option<&Path>) -> Vec<PathBuf> {
    let roots = answers.ancestors().skip(1);
    let copies = roots.filter_map(|root| {
        let copy = workspace.join(answers.strip_prefix(root).ok()?).canonicalize().ok()?;
        let pairs = host_files::list(answers, &[]).filter_map(|file| {
            Some((copy.join(file.path().strip_prefix(answers).ok()?), file.into_path()))
        });
        let pairs: Vec<_> = pairs.collect();
        let is_copy = if Some(root) == project {
            // An empty file, such as `__init__.py`, gives nothing away.
            pairs.iter().any(|(copy, _)| contents(copy).is_some_and(|it| !it.is_empty()))
        } else {
            !pairs.is_empty() && pairs.iter().all(|(copy, file)| contents(copy) == contents(file))
        };
        is_copy.then_some(copy)
    });
    copies.collect()
}

fn contents(file: &Path) -> Option<Vec<u8>> {
    file.is_file().then(|| fs::read(file).ok())?
}
