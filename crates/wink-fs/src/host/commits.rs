//! Building commits in an index of their own, so that the repository gains only objects.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::git::{self, Repository};
use super::system;
use crate::{BranchError, Mode, Version};

/// By their paths from the top of the repository. `None` is a deletion.
pub(super) type Files = BTreeMap<PathBuf, Option<Version>>;

/// Builds trees, each from the one before.
pub(super) struct Builder {
    pub(super) top: PathBuf,
    repository: Repository,
    filters: Vec<String>,
    scratch: tempfile::TempDir,
}

impl Builder {
    pub(super) fn new(folder: &Path, base: &str) -> Result<Self, BranchError> {
        let missing = || BranchError::MissingCommit {
            repository: folder.to_owned(),
            commit: base.to_owned(),
        };
        let (top, repository) = Repository::around(folder).ok_or_else(missing)?;
        let filters = repository.filter_settings(top);
        let builder =
            Self { top: top.to_owned(), repository, filters, scratch: tempfile::tempdir()? };
        if builder.git(&["cat-file", "--batch-check"], base)?.ends_with("missing") {
            return Err(missing());
        }
        builder.git(&["read-tree", base], "")?;
        Ok(builder)
    }

    fn command(&self, work_tree: &Path) -> Command {
        let mut git = git::command(work_tree, &self.repository.own);
        git.env("GIT_INDEX_FILE", self.scratch.path().join("index"));
        git.args(["-c", "core.sparseCheckout=false", "-c", "core.safecrlf=false"]);
        git
    }

    pub(super) fn git(&self, args: &[&str], input: &str) -> io::Result<String> {
        let printed = git::run(self.command(&self.top).args(args), input.as_bytes())?;
        Ok(String::from_utf8_lossy(&printed).trim().to_owned())
    }

    /// The last tree with `files`, as `git add` would store them.
    pub(super) fn tree(&self, files: &Files) -> io::Result<String> {
        self.tree_with(files, |name, version, filter| self.add_filtered(name, version, filter))
    }

    /// The same, but each file that has a filter is left to `add_filtered`.
    pub(super) fn tree_with<E: From<io::Error>>(
        &self,
        files: &Files,
        add_filtered: impl Fn(&Path, &Version, &str) -> Result<(), E>,
    ) -> Result<String, E> {
        let deleted = files.iter().filter(|(_, version)| version.is_none()).map(|(name, _)| name);
        let remove = ["update-index", "--force-remove", "-z", "--stdin"];
        git::run(self.command(&self.top).args(remove), &listed(deleted))?;

        let present = files.iter().filter_map(|(name, it)| Some((name, it.as_ref()?)));
        let (rules, others): (Vec<_>, Vec<_>) =
            present.partition(|(name, _)| name.ends_with(".gitattributes"));
        self.add_plain(&rules)?;
        // By the rules of the new tree, and by those of the user's work tree.
        let mut filters = self.filters_of(files, "--cached")?;
        filters.extend(self.filters_of(files, "--no-cached")?);
        let (filtered, plain): (Vec<_>, _) = others
            .into_iter()
            .partition(|(name, version)| filters.contains_key(*name) && !version.is_link());
        self.add_plain(&plain)?;
        filtered
            .into_iter()
            .try_for_each(|(name, version)| add_filtered(name, version, &filters[name]))?;
        Ok(self.git(&["write-tree"], "")?)
    }

    /// The filter of each of `files` that has one, as Git LFS and git-crypt give them.
    fn filters_of(&self, files: &Files, source: &str) -> io::Result<HashMap<PathBuf, String>> {
        let query = ["check-attr", source, "-z", "--stdin", "filter"];
        let answer = git::run(self.command(&self.top).args(query), &listed(files.keys()))?;
        let answer = String::from_utf8_lossy(&answer);
        let fields: Vec<_> = answer.split('\0').collect();
        let named = fields
            .as_chunks()
            .0
            .iter()
            .filter(|[_, _, value]| !matches!(*value, "unspecified" | "unset" | "set"));
        Ok(named.map(|&[name, _, filter]| (name.into(), filter.to_owned())).collect())
    }

    /// git reads them from a folder of their own, so its rules on line endings hold. No filter runs
    /// there, since the agent may have written its program.
    fn add_plain(&self, files: &[(&PathBuf, &Version)]) -> io::Result<()> {
        let work_tree = tempfile::tempdir_in(&self.scratch)?;
        // Every folder is made before any link, so that nothing is written through one.
        for (name, _) in files {
            work_tree.path().join(name).parent().map(fs::create_dir_all).transpose()?;
        }
        for (name, version) in files {
            let place = work_tree.path().join(name);
            if version.is_link() {
                system::link(version.bytes(), &place)?;
            } else {
                let fill = |file: &mut fs::File| file.write_all(version.bytes());
                system::create(&place, None, version.mode == Mode::Executable, true, fill)?;
            }
        }
        let mut git = self.command(work_tree.path());
        git::unset(&mut git, &self.filters).args(["update-index", "--add", "-z", "--stdin"]);
        git::run(&mut git, &listed(files.iter().map(|(name, _)| *name))).map(drop)
    }

    /// The filter runs in the user's work tree. It must succeed, or what it encrypts would go in as it is.
    fn add_filtered(&self, name: &Path, version: &Version, filter: &str) -> io::Result<()> {
        let rules = self.scratch.path().join("attributes");
        fs::write(&rules, format!("* filter={filter}\n"))?;
        let mut git = self.command(&self.top);
        git.env("WINK_RULES", rules).arg("--config-env=core.attributesFile=WINK_RULES");
        for (filter, kind) in self.filters.iter().filter_map(|key| key.rsplit_once('.')) {
            if matches!(kind, "clean" | "process") {
                git.args(["-c", &format!("{filter}.required=true")]);
            }
        }
        let id = git::run(
            git.args(["hash-object", "-w", "--stdin", "--path"]).arg(name),
            version.bytes(),
        )?;
        let mode = if version.mode == Mode::Executable { "100755" } else { "100644" };
        let entry = format!("{mode},{},{}", String::from_utf8_lossy(&id).trim(), name.display());
        self.git(&["update-index", "--add", "--cacheinfo", &entry], "").map(drop)
    }

    pub(super) fn has(&self, commit: &str, name: &Path) -> bool {
        self.git(&["cat-file", "-e", &format!("{commit}:{}", name.display())], "").is_ok()
    }

    pub(super) fn with_trailers(
        &self,
        message: &str,
        trailers: impl Iterator<Item = String>,
    ) -> io::Result<String> {
        let mut git = self.command(&self.top);
        git.args(["interpret-trailers", "--no-divider"])
            .args(trailers.map(|it| format!("--trailer={it}")));
        Ok(format!(
            "{}\n",
            String::from_utf8_lossy(&git::run(&mut git, message.as_bytes())?).trim_end()
        ))
    }

    /// Commits as the user or, where git knows of none, as wink.
    pub(super) fn commit(&self, tree: &str, parent: &str, message: &str) -> io::Result<String> {
        let has_user = ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"]
            .iter()
            .all(|who| self.git(&["var", who], "").is_ok());
        let nobody = ["-c", "user.name=wink", "-c", "user.email=wink@localhost"];
        let identity = if has_user { &[][..] } else { &nobody };
        self.git(&[identity, &["commit-tree", tree, "-p", parent]].concat(), message)
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a PathBuf>) -> Vec<u8> {
    names.flat_map(|name| name.as_os_str().as_encoded_bytes().iter().copied().chain([0])).collect()
}
