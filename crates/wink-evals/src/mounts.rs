//! The files that a sample's run starts from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use wink_core::BoxError;
use wink_fs::Workspace;
use wink_mailbox::{Checkouts, Source};

use crate::Sample;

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
