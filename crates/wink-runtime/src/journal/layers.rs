//! The staged files that children begin with, stored once for all of them.
//!
//! Before a child starts, its parent stores a layer: a blob with what differs from an earlier layer. The
//! child's first record only names it. Layers are stored with the parent, because a run is never deleted
//! before its children, while any sibling may be.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wink_core::{Digest, RunId};
use wink_fs::{Blobs, ChangeSet, Manifest, Unpacker, Workspace};
use wink_journal::{Query, Store, StoreError};

use super::files::{check_import, damaged};
use super::{Entry, FlowNoted, Journal};
use crate::ReadError;
use crate::stored::annotations;

/// Its serde form is permanent.
#[derive(Serialize, Deserialize)]
pub(crate) struct Layer {
    /// The layer below it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) base: Option<Digest>,
    /// How files differ from their originals.
    pub(super) changes: Manifest,
    /// The files of lower layers that are as their originals again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) reverted: Vec<String>,
}

/// A stored layer, and the revision of the files that it holds.
#[derive(Clone, Copy)]
pub(crate) struct StoredLayer {
    pub(crate) digest: Digest,
    pub(crate) revision: Digest,
}

impl StoredLayer {
    /// The note by which it is found again.
    pub(crate) fn noted(self) -> FlowNoted {
        FlowNoted::new(Layer::note(self.revision), self.digest.to_string().into())
    }

    /// Adds that to the `notes` of a run, so that the layers of its children can build on this one.
    pub(crate) fn note_in(self, notes: &mut HashMap<String, Value>) {
        let FlowNoted { name, value, .. } = self.noted();
        notes.insert(name, value);
    }
}

impl Layer {
    /// The name of the note whose value is the layer that holds `revision`.
    pub(crate) fn note(revision: Digest) -> String {
        format!("{}files/{revision:.32}", annotations::PREFIX)
    }

    /// The layer that `noted` names, if it is such a note.
    pub(super) fn noted_in(noted: &FlowNoted) -> Option<Digest> {
        noted.name.strip_prefix(annotations::PREFIX)?.strip_prefix("files/")?;
        noted.value.as_str()?.parse().ok()
    }

    /// Reads the `bytes` of the blob `digest`, which `run` needs.
    pub(super) fn parse(run: &RunId, digest: Digest, bytes: &[u8]) -> Result<Self, ReadError> {
        serde_json::from_slice(bytes)
            .map_err(|cause| ReadError::damaged(run, format!("blob {digest}: {cause}")))
    }

    /// The digest of the layer that `files` add to `base`, and all the blobs to store for it.
    pub(crate) fn encode(
        files: &Workspace,
        base: Option<StoredLayer>,
    ) -> serde_json::Result<(Digest, Blobs)> {
        let (changes, mut reverted) = files.staged_since(base.map(|it| it.revision));
        // A first layer does not give away the names of files that have come and gone.
        reverted.retain(|path| base.is_some() || files.exists(path));
        Self::encode_changes(base.map(|it| it.digest), &changes, reverted)
    }

    /// As [`encode`](Self::encode), for what is known to differ from `base`.
    pub(super) fn encode_changes(
        base: Option<Digest>,
        changes: &ChangeSet,
        reverted: Vec<String>,
    ) -> serde_json::Result<(Digest, Blobs)> {
        let mut manifest = changes.manifest();
        let mut blobs = changes.pack(&mut manifest, |_| false);
        let bytes = serde_json::to_vec(&Self { base, changes: manifest, reverted })?;
        let digest = Digest::of(&bytes);
        blobs.push((digest, bytes.into()));
        Ok((digest, blobs))
    }
}

/// The blob `digest` of `run` or else of the nearest run above it, and the id of the run that has it.
pub(super) async fn inherited_blob(
    store: &dyn Store,
    run: &RunId,
    digest: Digest,
) -> Result<(RunId, Arc<[u8]>), StoreError> {
    // Imports could make a cycle of runs.
    let mut seen = HashSet::new();
    let mut next = Some(run.clone());
    while let Some(holder) = next.filter(|id| seen.insert(id.clone())) {
        match store.blob(&holder, digest).await {
            Ok(Some(bytes)) if Digest::of(&bytes) == digest => return Ok((holder, bytes)),
            Ok(_) => {}
            Err(StoreError::NotFound(_)) => break,
            Err(error) => return Err(error),
        }
        let mut query = Query::default();
        query.run = Some(holder);
        next = store.list(query).await?.pop().and_then(|listing| listing.parent);
    }
    Err(StoreError::Damaged(format!(
        "run `{run}` is damaged: blob {digest}, which lists files that it took from its parent, is \
         missing or altered; import its parent, or restore the store from a backup"
    )))
}

/// The files of the layers that have been read, so that the children of one run need not each read all.
/// Clones share them.
#[derive(Clone, Default)]
pub(crate) struct LayerCache(Arc<Mutex<HashMap<Digest, Workspace>>>);

impl LayerCache {
    /// A workspace without mounts, in which the layer `top` and all below it are staged.
    pub(super) async fn load(
        &self,
        store: &dyn Store,
        run: &RunId,
        top: Digest,
    ) -> Result<Workspace, ReadError> {
        let mut files = Workspace::new();
        let mut unread = Vec::new();
        let mut next = Some((run.clone(), top));
        while let Some((below, digest)) = next {
            if let Some(known) = self.0.lock().get(&digest) {
                files = known.fork();
                break;
            }
            let (holder, bytes) = inherited_blob(store, &below, digest).await?;
            let layer = Layer::parse(run, digest, &bytes)?;
            next = layer.base.map(|base| (holder.clone(), base));
            unread.push((digest, holder, layer));
        }
        unread.reverse();
        let mut unpacker = Unpacker::default();
        for (_, holder, layer) in &unread {
            unpacker.fetch(&layer.changes, |blob| store.blob(holder, blob)).await?;
        }
        for held in unread.chunk_by(|one, other| one.1 == other.1) {
            let manifests: Vec<_> = held.iter().map(|(.., layer)| &layer.changes).collect();
            if manifests.iter().any(|it| it.packed_blobs().next().is_some()) {
                check_import(store, &held[0].1, &unpacker, &manifests).await?;
            }
        }
        for (digest, _, layer) in unread {
            files.merge(&unpacker.changes(&layer.changes).map_err(|it| damaged(run, &it))?);
            layer.reverted.iter().for_each(|path| files.revert(path));
            self.0.lock().insert(digest, files.fork());
        }
        Ok(files)
    }
}

impl Entry {
    /// The layer that a child begins with, if this is its start and it has one.
    pub(super) fn layer(&self) -> Option<Digest> {
        let Self::RunStarted(started) = self else { return None };
        started.child.as_ref()?.files
    }
}

impl Journal {
    /// The layer that the run began with, if it is a child that has one.
    pub(crate) fn layer(&self) -> Option<Digest> {
        self.entries.first()?.entry.layer()
    }

    /// The files of that layer. The changes in the run's first record are laid over them.
    pub(crate) async fn inherited(
        &self,
        store: &dyn Store,
        cache: &LayerCache,
    ) -> Result<Workspace, ReadError> {
        match self.layer() {
            Some(layer) => cache.load(store, &self.ledger.summary.id, layer).await,
            None => Ok(Workspace::new()),
        }
    }

    /// Adds the files of its layer to those of its first record, which must be [loaded](Self::with_files).
    pub(crate) async fn with_inherited(mut self, store: &dyn Store) -> Result<Self, ReadError> {
        if self.layer().is_some() {
            let files = self.inherited(store, &LayerCache::default()).await?;
            for first in self.entries.iter_mut().take(1) {
                files.merge(&first.files);
                first.files = files.staged();
            }
        }
        Ok(self)
    }
}
