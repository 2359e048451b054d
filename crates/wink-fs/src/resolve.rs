//! From a path as a caller wrote it to the place that it names.
//!
//! Links are followed here, a name at a time, and never by the operating system. Their targets
//! therefore meet the same rules as any other path, and staged links work like the host's.

use std::sync::Arc;

use crate::base::Folder;
use crate::view::View;
use crate::{Entry, EntryKind, FsErrorKind, path};

/// Linux gives up after as many.
const MAX_LINKS: usize = 40;

/// What to do when the last name of a path is a link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LastLink {
    Follow,
    Keep,
}

/// A place in the workspace, and what is there.
pub(crate) struct ResolvedPath {
    pub(crate) path: String,
    pub(crate) parent: Arc<dyn Folder>,
    pub(crate) entry: Option<Entry>,
}

impl View {
    /// The entry that `path` names.
    pub(crate) fn entry(&self, path: &str, last: LastLink) -> Result<Entry, FsErrorKind> {
        let entry = self.resolve(path, last)?.entry;
        entry.filter(|entry| !self.is_emptied(entry)).ok_or(FsErrorKind::NotFound)
    }

    /// The place that `path` names, whose folders need not exist.
    pub(crate) fn resolve(&self, path: &str, last: LastLink) -> Result<ResolvedPath, FsErrorKind> {
        let mut pending = Vec::new();
        push_names(&mut pending, &path::normalize(path)?);
        let mut trail: Vec<(String, Arc<dyn Folder>)> = Vec::new();
        let mut links = 0;
        while let Some(name) = pending.pop() {
            let (at, parent) = trail.last().map_or(("", &self.root), |(at, folder)| (at, folder));
            if name == ".." {
                if parent.is_mount_point() || trail.pop().is_none() {
                    return Err(FsErrorKind::Outside);
                }
                continue;
            }
            let path = path::join(at, path::check_name(&name)?);
            match self.find(parent, &path)? {
                Some(link @ Entry { kind: EntryKind::Link, .. })
                    if last == LastLink::Follow || !pending.is_empty() =>
                {
                    links += 1;
                    if links > MAX_LINKS {
                        return Err(FsErrorKind::LinkLoop);
                    }
                    let link = link.load()?;
                    let target = str::from_utf8(link.bytes()).or(Err(FsErrorKind::InvalidPath))?;
                    if target.starts_with('/') {
                        let located = parent.locate(target).ok_or(FsErrorKind::Outside)?;
                        push_names(&mut pending, &located);
                        trail.clear();
                    } else {
                        push_names(&mut pending, target);
                    }
                }
                entry if pending.is_empty() => {
                    return Ok(ResolvedPath { path, parent: Arc::clone(parent), entry });
                }
                Some(Entry { kind: EntryKind::File, .. }) => return Err(FsErrorKind::NotFolder),
                _ => trail.push((path, parent.enter(&name))),
            }
        }
        // The names ran out in a folder: the root, or where a link's `..` led.
        let path = trail.pop().map(|(path, _)| path).unwrap_or_default();
        let parent = trail.pop().map_or_else(|| Arc::clone(&self.root), |(_, folder)| folder);
        let entry = if path.is_empty() {
            let parent = Arc::clone(&parent);
            Some(Entry { path: String::new(), kind: EntryKind::Folder, parent, staged: None })
        } else {
            self.find(&parent, &path)?
        };
        Ok(ResolvedPath { path, parent, entry })
    }
}

/// Puts the names of `path` on a stack, the first on top.
fn push_names(stack: &mut Vec<String>, path: &str) {
    stack.extend(path.rsplit('/').filter(|name| !matches!(*name, "" | ".")).map(str::to_owned));
}
