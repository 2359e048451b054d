//! Holding a resumed run to what is left of the `max_bytes` of its mounts.

use std::collections::HashSet;

use wink_fs::Workspace;
use wink_journal::{Store, StoreError};

use crate::ReadError;
use crate::catalogue::list_children;
use crate::journal::{Entry, Journal};

/// Counts against `workspace` the files that the run of `journal` and all below it have loaded.
pub(super) async fn recount(
    store: &dyn Store,
    journal: &Journal,
    workspace: &Workspace,
) -> Result<(), ReadError> {
    if !workspace.is_capped() {
        return Ok(());
    }
    let mut seen = HashSet::new();
    let mut pending = Vec::new();
    let mut below = None;
    loop {
        let Journal { ledger, entries, .. } = below.as_ref().unwrap_or(journal);
        for recorded in entries {
            if let Entry::ToolFinished(finished) = &recorded.entry {
                workspace.count_loaded(&finished.loaded);
            }
        }
        // A fork names the children of its original. A child that was killed may be unnamed.
        let found =
            list_children(store, &ledger.summary.id).await?.into_iter().map(|child| child.id);
        let all = found.chain(ledger.children.keys().cloned());
        pending.extend(all.filter(|id| seen.insert(id.clone())));
        below = None;
        while below.is_none() {
            let Some(id) = pending.pop() else { return Ok(()) };
            below = match Journal::read(store, &id).await {
                Err(ReadError::Store(StoreError::NotFound(_))) => None,
                read => Some(read?),
            };
        }
    }
}
