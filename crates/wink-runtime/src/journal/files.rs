//! Loading the file changes of a journal.
//!
//! Every blob is checked by its hash. Of the packed versions, only those that a run began and ended
//! with are rebuilt here, so the cost follows what is stored. An import is not trusted to have hashed
//! its contents honestly, so each of its versions is rebuilt once, and then dropped.

use std::collections::HashMap;

use wink_core::RunId;
use wink_fs::{Manifest, MissingBlob, Unpacker, Version, Workspace};
use wink_journal::{Store, is_imported};

use super::{Journal, Recorded};
use crate::ReadError;

/// The most that an import's files may unpack to: the largest version of each, and all versions.
const MAX_HELD_BYTES: u64 = 2 << 30;
const MAX_REBUILT_BYTES: u64 = 256 << 30;

impl Journal {
    pub(crate) async fn with_files(mut self, store: &dyn Store) -> Result<Self, ReadError> {
        let id = &self.ledger.summary.id;
        let mut unpacker = Unpacker::default();
        let mut is_packed = false;
        for manifest in self.entries.iter().filter_map(|it| it.entry.changes()) {
            unpacker.fetch(manifest, |digest| store.blob(id, digest)).await?;
            is_packed |= manifest.packed_blobs().next().is_some();
        }
        if is_packed {
            let manifests: Vec<_> =
                self.entries.iter().filter_map(|it| it.entry.changes()).collect();
            check_import(store, id, &unpacker, &manifests).await?;
        }
        for recorded in &mut self.entries {
            let Some(manifest) = recorded.entry.changes() else { continue };
            recorded.files = unpacker.changes(manifest).map_err(|missing| damaged(id, &missing))?;
        }
        if is_packed {
            rebuild_ends(&self.entries).map_err(|missing| damaged(id, &missing))?;
        }
        Ok(self)
    }
}

/// If the run `id` was imported, checks the size and the hashes of all versions in `manifests`.
pub(super) async fn check_import(
    store: &dyn Store,
    id: &RunId,
    unpacker: &Unpacker,
    manifests: &[&Manifest],
) -> Result<(), ReadError> {
    if is_imported(store, id).await? {
        check_size(id, unpacker, manifests)?;
        rebuild_all(unpacker, manifests).map_err(|missing| damaged(id, &missing))?;
    }
    Ok(())
}

pub(super) fn damaged(id: &RunId, missing: &MissingBlob) -> ReadError {
    ReadError::damaged(id, missing.to_string())
}

fn check_size(id: &RunId, unpacker: &Unpacker, manifests: &[&Manifest]) -> Result<(), ReadError> {
    let mut largest = HashMap::new();
    let mut rebuilt = 0;
    for manifest in manifests {
        for file in unpacker.changes(manifest).map_err(|missing| damaged(id, &missing))?.files() {
            let size = file.before().map(Version::size).max(file.after().map(Version::size));
            let size = size.unwrap_or(0) as u64;
            let most = largest.entry(file.path().to_owned()).or_insert(0);
            *most = size.max(*most);
            rebuilt += size;
        }
    }
    if largest.values().sum::<u64>() > MAX_HELD_BYTES || rebuilt > MAX_REBUILT_BYTES {
        let reason = format!(
            "its files unpack to more than an import may hold: {} GiB, or {} GiB in all versions",
            MAX_HELD_BYTES >> 30,
            MAX_REBUILT_BYTES >> 30
        );
        return Err(ReadError::damaged(id, reason));
    }
    Ok(())
}

fn rebuild_all(unpacker: &Unpacker, manifests: &[&Manifest]) -> Result<(), MissingBlob> {
    // It holds the latest version of each file, from which the next is rebuilt in one step.
    let latest = Workspace::new();
    for manifest in manifests {
        let files = unpacker.changes(manifest)?;
        files.unpack()?;
        latest.merge(&files);
    }
    Ok(())
}

fn rebuild_ends(entries: &[Recorded]) -> Result<(), MissingBlob> {
    entries.iter().take(1).try_for_each(|start| start.files.unpack())?;
    let workspace = Workspace::new();
    for recorded in entries {
        workspace.merge(&recorded.files);
    }
    workspace.staged().unpack()
}
