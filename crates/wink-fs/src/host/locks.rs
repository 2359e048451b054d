//! Making applies take turns, across processes.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;

use super::ApplyError;
use super::preflight::Step;

/// Waits until no other apply is at work in, above or below the mounts of `steps`, and keeps it so
/// while the result lives. The locks are on the folders themselves, so they leave no file behind.
pub(super) fn take(steps: &[Step]) -> Result<Vec<File>, ApplyError> {
    let mut folders = BTreeMap::new();
    for step in steps {
        let top = if step.target == step.top { step.top.parent() } else { Some(step.top) };
        if let Some(top) = top.filter(|top| !matches!(folders.get(top), Some((true, _)))) {
            folders.insert(top, (true, step));
            for above in top.ancestors() {
                folders.entry(above).or_insert((false, step));
            }
        }
    }
    // Everyone locks in the same order, so nobody waits in a circle.
    let locks = folders.into_iter().filter_map(|(folder, (is_own, step))| {
        lock(folder, is_own).map_err(|cause| ApplyError::io(step, cause)).transpose()
    });
    locks.collect()
}

/// A folder that is gone is a conflict later. One above that is closed to us is nobody's mount.
fn lock(folder: &Path, is_own: bool) -> io::Result<Option<File>> {
    let Some(file) = folder.is_dir().then(|| File::open(folder).ok()).flatten() else {
        return Ok(None);
    };
    if is_own {
        return file.lock().map(|()| Some(file));
    }
    Ok(file.lock_shared().ok().map(|()| file))
}
