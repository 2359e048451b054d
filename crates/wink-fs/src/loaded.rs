//! Carrying what counts against the `max_bytes` of mounts from one process to the next.

use crate::Workspace;
use crate::base::Access;

impl Workspace {
    /// Whether any mount has a `max_bytes`.
    pub fn is_capped(&self) -> bool {
        self.origin().mounts.iter().any(|mount| mount.max_bytes.is_some())
    }

    /// The files that have come to count since this was last asked, of any workspace on these mounts.
    pub fn take_loaded(&self) -> Vec<String> {
        self.base.as_ref().map(|base| base.take_loaded()).unwrap_or_default()
    }

    /// Counts again the `paths` that [`take_loaded`](Self::take_loaded) gave.
    pub fn count_loaded(&self, paths: &[String]) {
        let host = self.pristine().revealed();
        for path in paths {
            _ = host.entry(path).map(|entry| entry.reader(Access::Recount));
        }
    }
}
