//! The `.gitignore` rules in force in a folder.
//!
//! Only the host's files count. Staging a change to `.gitignore` uncovers nothing.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git::Repository;
use super::{disk, lock};

/// Rule files, from the weakest to the strongest.
#[derive(Clone, Debug, Default)]
pub(super) struct Ignores(Vec<Arc<Gitignore>>);

impl Ignores {
    pub(super) fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.0.iter().rev().map(|rules| rules.matched(path, is_folder));
        matches!(verdicts.find(|verdict| !verdict.is_none()), Some(Match::Ignore(_)))
    }
}

/// Compiled rule files. Each is read every time, and compiled again only if its text changed.
#[derive(Debug, Default)]
pub(super) struct Cache(Mutex<HashMap<PathBuf, (String, Arc<Gitignore>)>>);

impl Cache {
    /// The rules in the top folder of a mount, with those of its parents up to the git root.
    pub(super) fn at_top(&self, folder: &Path) -> Ignores {
        let top = Repository::around(folder).map_or(folder, |(top, _)| top);
        let folders: Vec<_> = folder.ancestors().take_while(|up| up.starts_with(top)).collect();
        // A folder that its parents ignore was still asked for, so their rules end there.
        folders.iter().rfold(Ignores::default(), |outer, folder| {
            self.inside(if outer.ignore(folder, true) { Ignores::default() } else { outer }, folder)
        })
    }

    /// `outer` and the rules that `folder` adds.
    pub(super) fn inside(&self, mut outer: Ignores, folder: &Path) -> Ignores {
        let exclude = Repository::at(folder).map(|repository| repository.exclude_file());
        let files = exclude.into_iter().chain([folder.join(".gitignore")]);
        outer.0.extend(files.filter_map(|file| self.load(folder, file)));
        outer
    }

    fn load(&self, folder: &Path, file: PathBuf) -> Option<Arc<Gitignore>> {
        let text = disk::text(&file)?;
        if let Some((known, rules)) = lock(&self.0).get(&file)
            && *known == text
            && rules.path() == folder
        {
            return Some(Arc::clone(rules));
        }
        let mut builder = GitignoreBuilder::new(folder);
        for line in text.trim_start_matches('\u{feff}').lines() {
            // Like git, pass over a line that is not a valid pattern.
            _ = builder.add_line(None, line);
        }
        let rules = Arc::new(builder.build().ok()?);
        lock(&self.0).insert(file, (text, Arc::clone(&rules)));
        Some(rules)
    }
}
