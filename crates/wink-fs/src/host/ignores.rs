//! What git ignores in a folder.
//!
//! Only the host's files count. Staging a change to `.gitignore` uncovers nothing.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use dashmap::DashMap;
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use wink_internal::text::without_bom;

use super::disk;
use super::git::{self, Repository};
use super::tracked::Tracked;
use crate::artifacts::{TOOL_CACHES, VENV_TAG};

#[derive(Clone, Debug, Default)]
pub(super) struct Ignores {
    /// Rule files, from the weakest to the strongest.
    rules: Vec<Arc<Gitignore>>,
    tracked: Option<Arc<Tracked>>,
    /// The folder is ignored, and is shown only for what is tracked in it.
    is_within_ignored: bool,
    folds_case: bool,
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

#[derive(Debug)]
pub(super) struct Cache {
    /// By file and folder. Each is read every time, and compiled again only if its text changed.
    rules: DashMap<(PathBuf, PathBuf), Compiled>,
    tracked: DashMap<PathBuf, (Stamp, Arc<Tracked>)>,
    /// For each top folder.
    settings: DashMap<PathBuf, git::Settings>,
}

impl Default for Cache {
    fn default() -> Self {
        // Every run has a cache, and a map's usual size grows with the machine's cores.
        const SHARDS: usize = 2;
        Self {
            rules: DashMap::with_shard_amount(SHARDS),
            tracked: DashMap::with_shard_amount(SHARDS),
            settings: DashMap::with_shard_amount(SHARDS),
        }
    }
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
                ignores.rules = self.global(folder, &self.settings(folder, None));
            }
            ignores = self.by_rules(ignores, folder);
        }
        ignores
    }

    /// The rules in `folder`, whose parent has `outer`. Those end at a repository, as a submodule.
    pub(super) fn inside(&self, outer: Ignores, folder: &Path) -> Ignores {
        let mut ignores = self.by_rules(outer, folder);
        // A virtualenv ignores its own contents only from Python 3.13.
        let is_named = folder.file_name().is_some_and(|it| it.to_string_lossy().ends_with("env"));
        ignores.is_within_ignored |= is_named && folder.join(VENV_TAG).exists();
        ignores
    }

    fn by_rules(&self, mut outer: Ignores, folder: &Path) -> Ignores {
        if let Some(repository) = Repository::at(folder) {
            return self.starting(folder, Some(repository));
        }
        outer.is_within_ignored = outer.matches(folder, true);
        outer.rules.extend(self.load(folder, folder.join(".gitignore"), outer.folds_case));
        outer
    }

    fn starting(&self, top: &Path, repository: Option<Repository>) -> Ignores {
        let settings = self.settings(top, repository.as_ref());
        // Unlike a `.gitignore`, this and the global file may be links.
        let exclude = repository.as_ref().and_then(|it| it.exclude_file().canonicalize().ok());
        let files = exclude.into_iter().chain([top.join(".gitignore")]);
        let own = files.filter_map(|file| self.load(top, file, settings.folds_case));
        let rules = self.global(top, &settings).into_iter().chain(own).collect();
        let tracked = repository.map(|repository| self.tracked(top, repository));
        Ignores { rules, tracked, is_within_ignored: false, folds_case: settings.folds_case }
    }

    fn settings(&self, top: &Path, repository: Option<&Repository>) -> git::Settings {
        let read = || git::Settings::of(top, repository);
        self.settings.entry(top.to_owned()).or_insert_with(read).clone()
    }

    /// wink's own rules, and the user's.
    fn global(&self, top: &Path, settings: &git::Settings) -> Vec<Arc<Gitignore>> {
        // They are names, which match in any folder, so all workspaces share them.
        static OWN: LazyLock<Arc<Gitignore>> =
            LazyLock::new(|| Arc::new(compile(Path::new("."), TOOL_CACHES, false)));
        let file = settings.ignore_file.iter().flat_map(|file| top.join(file).canonicalize());
        let users = file.filter_map(|file| self.load(top, file, settings.folds_case));
        [Arc::clone(&OWN)].into_iter().chain(users).collect()
    }

    fn tracked(&self, top: &Path, repository: Repository) -> Arc<Tracked> {
        let index = repository.index_file().metadata().ok();
        let stamp = index.and_then(|index| Some((index.len(), index.modified().ok()?)));

        if let Some((known, tracked)) = self.tracked.get(top).as_deref()
            && *known == stamp
        {
            return Arc::clone(tracked);
        }
        let tracked = Arc::new(Tracked::new(top, repository));
        self.tracked.insert(top.to_owned(), (stamp, Arc::clone(&tracked)));
        tracked
    }

    fn load(&self, folder: &Path, file: PathBuf, folds_case: bool) -> Option<Arc<Gitignore>> {
        let text = disk::text(&file)?;
        let key = (file, folder.to_owned());
        if let Some((known, rules)) = self.rules.get(&key).as_deref()
            && *known == text
        {
            return Some(Arc::clone(rules));
        }
        let rules = Arc::new(compile(folder, &text, folds_case));
        self.rules.insert(key, (text, Arc::clone(&rules)));
        Some(rules)
    }
}

/// The rules of an ignore file in `folder`, as git reads them.
pub(crate) fn compile(folder: &Path, text: &str, folds_case: bool) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    _ = builder.case_insensitive(folds_case);
    for line in without_bom(text).lines() {
        // Git has no alternatives in braces, and passes over a line that is not a valid pattern.
        let line =
            line.replace("\\{", "{").replace("\\}", "}").replace('{', "\\{").replace('}', "\\}");
        _ = builder.add_line(None, &line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
