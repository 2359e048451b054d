//! The files that a sample's run starts from, and those that it may not see.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wink_core::BoxError;
use wink_fs::Workspace;
use wink_mailbox::{Checkouts, Source};

use crate::{Dataset, Sample};

/// Each run keeps its list of hidden paths, so a long one is paid for many times.
const MAX_HIDDEN: usize = 2000;

type Open = dyn Fn(&Path) -> Result<Workspace, BoxError> + Send + Sync;

/// How the [workspace of a sample](Sample#structfield.workspace) is mounted.
#[derive(Clone, derive_more::Debug)]
#[debug("Mounts({checkouts:?})")]
#[must_use]
pub struct Mounts {
    open: Arc<Open>,
    checkouts: Arc<Checkouts>,
}

/// A sample's folder is the root, and there is no other mount.
impl Default for Mounts {
    fn default() -> Self {
        Self::new(|folder| Ok(Workspace::open(folder)?))
    }
}

impl Mounts {
    /// `open` gives a workspace that has a sample's folder at its root.
    pub fn new(
        open: impl Fn(&Path) -> Result<Workspace, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self { open: Arc::new(open), checkouts: Arc::default() }
    }

    /// Keeps git checkouts in `folder`, in place of `.wink/checkouts`.
    pub fn with_checkouts(self, folder: impl Into<PathBuf>) -> Self {
        Self { checkouts: Arc::new(Checkouts::new(folder)), ..self }
    }

    pub(crate) fn open(&self, folder: &Path) -> Result<Workspace, BoxError> {
        (self.open)(folder)
    }

    /// The files of `source`, as the commands of `sample` see them.
    pub(crate) async fn mount(
        &self,
        source: &Source,
        sample: &Sample,
    ) -> Result<Workspace, BoxError> {
        let files = self.open(&self.checkouts.folder(source).await?)?;
        sample.harbor.iter().for_each(|task| files.show_at(&task.workdir));
        Ok(files)
    }
}

/// The places that hold a dataset's answers: its file, and every sample's hidden files and solution.
pub(crate) struct Answers(BTreeSet<PathBuf>);

impl Answers {
    pub(crate) fn of(dataset: &Dataset) -> Self {
        let folders = dataset.samples().iter().flat_map(|it| [&it.hidden, &it.solution]);
        let paths = folders.chain([&dataset.file]).flatten();
        Self(paths.filter_map(|path| path.canonicalize().ok()).collect())
    }

    /// Those that `files` would show.
    pub(crate) fn among(&self, files: &Workspace) -> Result<Vec<PathBuf>, String> {
        let origin = files.origin();
        let mounts = origin.mounts().iter().map(wink_fs::MountOrigin::host_path);
        limited(mounts.flat_map(|folder| self.below(folder)).cloned())
    }

    /// Those that a checkout of the repository at `url` may have, each from the checkout's root.
    pub(crate) fn in_repository(&self, url: &str) -> Result<Vec<PathBuf>, String> {
        let Ok(top) = Path::new(url.trim_start_matches("file://")).canonicalize() else {
            return Ok(Vec::new());
        };
        limited(self.below(&top).filter_map(|path| Some(path.strip_prefix(&top).ok()?.to_owned())))
    }

    fn below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        let from = self.0.range::<Path, _>((Bound::Included(folder), Bound::Unbounded));
        from.take_while(move |path| path.starts_with(folder))
    }

    /// Whether `folder` is one of them.
    pub(crate) fn has(&self, folder: &Path) -> bool {
        folder.canonicalize().is_ok_and(|folder| self.0.contains(&folder))
    }
}

fn limited(paths: impl Iterator<Item = PathBuf>) -> Result<Vec<PathBuf>, String> {
    let paths: Vec<_> = paths.take(MAX_HIDDEN + 1).collect();
    if paths.len() > MAX_HIDDEN {
        return Err(format!(
            "the workspace holds over {MAX_HIDDEN} folders of hidden files and solutions: move them out of it"
        ));
    }
    Ok(paths)
}
