//! What git ignores in a folder.
//!
//! Only the host's files count. Staging a change to `.gitignore` uncovers nothing.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git::{self, Repository};
use super::tracked::Tracked;
use super::{disk, lock};

#[derive(Clone, Debug, Default)]
pub(super) struct Ignores {
    /// Rule files, from the weakest to the strongest.
    rules: Vec<Arc<Gitignore>>,
    tracked: Option<Arc<Tracked>>,
    /// The folder is ignored, and is shown only for what is tracked in it.
    is_within_ignored: bool,
}

impl Ignores {
    pub(super) fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        self.matches(path, is_folder) && !self.tracks(path)
    }

    pub(super) fn tracks(&self, path: &Path) -> bool {
        self.tracked.as_ref().is_some_and(|tracked| tracked.holds(path))
    }

    fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.rules.iter().rev().map(|rules| rules.matched(path, is_folder));
        self.is_within_ignored
            || matches!(verdicts.find(|verdict| !verdict.is_none()), Some(Match::Ignore(_)))
    }
}

/// The text of a rule file, and its rules.
type Compiled = (String, Arc<Gitignore>);
/// The length of an index, and when it was written.
type Stamp = Option<(u64, SystemTime)>;

#[derive(Debug, Default)]
pub(super) struct Cache {
    /// By file and folder. Each is read every time, and compiled again only if its text changed.
    rules: Mutex<HashMap<(PathBuf, PathBuf), Compiled>>,
    tracked: Mutex<HashMap<PathBuf, (Stamp, Arc<Tracked>)>>,
    /// The user's own ignore file, for each top folder.
    global: Mutex<HashMap<PathBuf, Option<PathBuf>>>,
}

impl Cache {
    /// The rules in the top folder of a mount, with those of its parents up to the git root.
    pub(super) fn at_top(&self, folder: &Path) -> Ignores {
        let (top, repository) = Repository::around(folder).unzip();
        let top = top.unwrap_or(folder);
        let mut ignores = self.starting(top, repository);
        let below: Vec<_> = folder.ancestors().take_while(|up| *up != top).collect();
        for folder in below.into_iter().rev() {
            // A folder that its parents ignore was still asked for, so their rules end there.
            if ignores.matches(folder, true) {
                ignores.rules = self.global(folder, None).into_iter().collect();
            }
            ignores = self.inside(ignores, folder);
        }
        ignores
    }

    /// The rules in `folder`, whose parent has `outer`. Those end at a repository, as a submodule.
    pub(super) fn inside(&self, mut outer: Ignores, folder: &Path) -> Ignores {
        if let Some(repository) = Repository::at(folder) {
            return self.starting(folder, Some(repository));
        }
        outer.is_within_ignored = outer.matches(folder, true);
        outer.rules.extend(self.load(folder, folder.join(".gitignore")));
        outer
    }

    fn starting(&self, top: &Path, repository: Option<Repository>) -> Ignores {
        let files = repository.iter().map(Repository::exclude_file).chain([top.join(".gitignore")]);
        let own = files.filter_map(|file| self.load(top, file));
        let rules = self.global(top, repository.as_ref()).into_iter().chain(own).collect();
        let tracked = repository.map(|repository| self.tracked(top, repository));
        Ignores { rules, tracked, is_within_ignored: false }
    }

    fn global(&self, top: &Path, repository: Option<&Repository>) -> Option<Arc<Gitignore>> {
        let find = || git::global_ignore_file(repository);
        let file = lock(&self.global).entry(top.to_owned()).or_insert_with(find).clone()?;
        // Unlike a `.gitignore`, it may be a link.
        self.load(top, top.join(file).canonicalize().ok()?)
    }

    fn tracked(&self, top: &Path, repository: Repository) -> Arc<Tracked> {
        let index = repository.index_file().metadata().ok();
        let stamp = index.and_then(|index| Some((index.len(), index.modified().ok()?)));
        let mut known = lock(&self.tracked);
        if let Some((_, tracked)) = known.get(top).filter(|(known, _)| *known == stamp) {
            return Arc::clone(tracked);
        }
        let tracked = Arc::new(Tracked::new(top, repository));
        known.insert(top.to_owned(), (stamp, Arc::clone(&tracked)));
        tracked
    }

    fn load(&self, folder: &Path, file: PathBuf) -> Option<Arc<Gitignore>> {
        let (text, key) = (disk::text(&file)?, (file, folder.to_owned()));
        if let Some((known, rules)) = lock(&self.rules).get(&key)
            && *known == text
        {
            return Some(Arc::clone(rules));
        }
        let mut builder = GitignoreBuilder::new(folder);
        for line in text.trim_start_matches('\u{feff}').lines() {
            // Like git, pass over a line that is not a valid pattern.
            _ = builder.add_line(None, line);
        }
        let rules = Arc::new(builder.build().ok()?);
        lock(&self.rules).insert(key, (text, Arc::clone(&rules)));
        Some(rules)
    }
}
