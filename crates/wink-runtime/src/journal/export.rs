//! Exporting a child without the history of its first files.
//!
//! Its layers and its packed chains reach back to contents that were replaced before it began. So its
//! tree is copied with one layer in their place and with new chains, and the copy is exported.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::sync::Arc;

use wink_core::{Digest, RunId};
use wink_fs::{Blobs, ChangeSet, Manifest, Repacker, Unpacker};
use wink_journal::{Append, Epoch, MemoryStore, Query, Read, Record, Store, StoreError};
use wink_journal::{TransferError, run_tree};

use super::codec::{body_blobs, encode};
use super::files::damaged;
use super::layers::inherited_blob;
use super::packer::Packer;
use super::{Decoder, Entry, Layer, LayerCache, RunStarted};
use crate::ReadError;

/// Writes `run` and the runs below it to `out` as JSON Lines, for [`wink_journal::import`]. A fork is
/// written whole. A child is written with its files as it began with them, and no earlier version.
///
/// # Errors
///
/// Fails if the run is missing, damaged or too large to be imported, or if `out` fails.
pub async fn export(
    store: &dyn Store,
    run: &RunId,
    out: impl Write + Send,
) -> Result<(), TransferError> {
    match Box::pin(copy_of_child(store, run)).await {
        Ok(Some(copy)) => wink_journal::export(&copy, run, out).await,
        Ok(None) => wink_journal::export(store, run, out).await,
        Err(ReadError::Store(error)) => Err(error.into()),
        Err(error) => Err(StoreError::Damaged(error.to_string()).into()),
    }
}

/// The tree of `root` in a store of its own, if `root` is a child that began with a layer.
async fn copy_of_child(store: &dyn Store, root: &RunId) -> Result<Option<MemoryStore>, ReadError> {
    let first = store.read(Read::new(root.clone())).await?.into_iter().next();
    let Some(first) = first else { return Ok(None) };
    // What cannot be read here is exported as it is, if that is safe.
    let layer = match Decoder::default().decode(store, root, &first).await {
        Err(ReadError::Store(error)) => return Err(error.into()),
        decoded => decoded.ok().flatten().and_then(|entry| entry.layer()),
    };
    if layer.is_none() {
        return Ok(None);
    }
    let (copy, mut shared) = (MemoryStore::new(), Shared::default());
    for run in &run_tree(store, root).await? {
        let copier = Copier { store, run, shared: &mut shared, blobs: BTreeMap::new() };
        copy.append(copier.run(run == root).await?).await?;
    }
    Ok(Some(copy))
}

/// What the copies of all runs of a tree share.
#[derive(Default)]
struct Shared {
    unpacker: Unpacker,
    repacker: Repacker,
    /// The new digest of each layer, by its old one.
    layers: HashMap<Digest, Digest>,
}

/// Copies one run.
struct Copier<'a> {
    store: &'a dyn Store,
    run: &'a RunId,
    shared: &'a mut Shared,
    /// The blobs that the copied records need. No other is copied.
    blobs: BTreeMap<Digest, Arc<[u8]>>,
}

impl Copier<'_> {
    async fn run(mut self, is_root: bool) -> Result<Append, ReadError> {
        let (store, run) = (self.store, self.run);
        let mut decoder = Decoder::default();
        let mut records = store.read(Read::new(run.clone())).await?;
        for record in &mut records {
            let mut entry = decoder.decode(store, run, record).await?;
            let has_changed = match &mut entry {
                Some(Entry::RunStarted(started)) if is_root => {
                    self.flatten(started).await?;
                    true
                }
                Some(entry) => self.entry(entry).await?,
                None => false,
            };
            self.record(record, entry.filter(|_| has_changed)).await?;
        }
        let mut query = Query::default();
        query.run = Some(run.clone());
        let mut append = Append::new(run.clone(), Epoch::FIRST, 0, records);
        append.parent = store.list(query).await?.pop().and_then(|listing| listing.parent);
        (append.blobs, append.release) = (self.blobs.into_iter().collect(), true);
        Ok(append)
    }

    /// Copies the blobs of the body of `record`, or else makes it the record of a `changed` entry.
    async fn record(
        &mut self,
        record: &mut Record,
        changed: Option<Entry>,
    ) -> Result<(), ReadError> {
        let mut blobs = Blobs::new();
        if let Some(entry) = changed {
            *record = encode(&entry, record.at, &mut Packer::default(), &mut blobs)
                .map_err(|cause| self.unwritable(&cause))?;
        } else {
            let is_copied = |blob: &Digest| self.blobs.contains_key(blob);
            let unpacker = &mut self.shared.unpacker;
            blobs = body_blobs(self.store, self.run, record, unpacker, is_copied).await?;
        }
        self.blobs.extend(blobs);
        Ok(())
    }

    /// Gives the root one layer of its own, without what its first record replaces.
    async fn flatten(&mut self, started: &mut RunStarted) -> Result<(), ReadError> {
        let own = self.load(&started.changes).await?;
        let Some(layer) = started.child.as_mut().and_then(|child| child.files.as_mut()) else {
            return Ok(());
        };
        let files = LayerCache::default().load(self.store, self.run, *layer).await?;
        files.merge(&own);
        let own: Vec<_> = own.files().map(wink_fs::FileChange::path).collect();
        let is_own = |path: &str| own.binary_search(&path).is_ok();
        let inherited = files.staged().only(|path| !is_own(path));
        *layer = self.add_layer(*layer, None, inherited, Vec::new())?;
        started.changes = self.repack(files.staged().only(is_own))?;
        Ok(())
    }

    /// Copies the files that `entry` names, and says whether it now names other blobs.
    async fn entry(&mut self, entry: &mut Entry) -> Result<bool, ReadError> {
        let mut has_changed = entry.packed_blobs().next().is_some();
        if let Some(manifest) = entry.changes_mut() {
            let changes = self.load(manifest).await?;
            if has_changed {
                *manifest = self.repack(changes)?;
            } else {
                self.blobs.extend(changes.blobs());
            }
        }
        match entry {
            Entry::RunStarted(started) => {
                if let Some(layer) = started.child.as_mut().and_then(|child| child.files.as_mut()) {
                    *layer = self.copied_layer(*layer)?;
                    has_changed = true;
                }
            }
            Entry::FlowNoted(noted) => {
                if let Some(layer) = Layer::noted_in(noted) {
                    noted.value = self.copy_layer(layer).await?.to_string().into();
                    has_changed = true;
                }
            }
            _ => {}
        }
        Ok(has_changed)
    }

    /// Copies a layer that the run has stored for its children, and gives its new digest.
    async fn copy_layer(&mut self, digest: Digest) -> Result<Digest, ReadError> {
        let (_, bytes) = inherited_blob(self.store, self.run, digest).await?;
        let Layer { base, changes, reverted } = Layer::parse(self.run, digest, &bytes)?;
        let base = base.map(|base| self.copied_layer(base)).transpose()?;
        let changes = self.load(&changes).await?;
        self.add_layer(digest, base, changes, reverted)
    }

    /// Adds the layer that takes the place of `old`, and gives its digest.
    fn add_layer(
        &mut self,
        old: Digest,
        base: Option<Digest>,
        changes: ChangeSet,
        reverted: Vec<String>,
    ) -> Result<Digest, ReadError> {
        let changes = self.shared.repacker.changes(changes).map_err(|it| damaged(self.run, &it))?;
        let (new, blobs) =
            Layer::encode_changes(base, &changes, reverted).map_err(|it| self.unwritable(&it))?;
        self.blobs.extend(blobs);
        self.shared.layers.insert(old, new);
        Ok(new)
    }

    fn copied_layer(&self, old: Digest) -> Result<Digest, ReadError> {
        let lacking = || ReadError::damaged(self.run, format!("no run above it has blob {old}"));
        self.shared.layers.get(&old).copied().ok_or_else(lacking)
    }

    async fn load(&mut self, manifest: &Manifest) -> Result<ChangeSet, ReadError> {
        let (store, run, unpacker) = (self.store, self.run, &mut self.shared.unpacker);
        unpacker.fetch(manifest, |blob| store.blob(run, blob)).await?;
        unpacker.changes(manifest).map_err(|missing| damaged(run, &missing))
    }

    fn repack(&mut self, changes: ChangeSet) -> Result<Manifest, ReadError> {
        let changes = self.shared.repacker.changes(changes).map_err(|it| damaged(self.run, &it))?;
        let mut manifest = changes.manifest();
        let blobs = changes.pack(&mut manifest, |blob| self.blobs.contains_key(blob));
        self.blobs.extend(blobs);
        Ok(manifest)
    }

    fn unwritable(&self, cause: &serde_json::Error) -> StoreError {
        StoreError::Backend(format!("cannot encode a copy of run `{}`: {cause}", self.run))
    }
}
